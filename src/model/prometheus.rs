//! The section `prometheus`.

use serde_json::Value;

use super::jobs::BuiltInJobs;
use super::web::Ingress;
use super::workload::{Embedded, section, workload_section};
use super::{StringMap, is_default};
use crate::syntax::size;

workload_section! {
    Prometheus {
        /// Default true. Off withdraws Prometheus and keeps its volumes.
        enabled: bool = true,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// Targets are split by hash over this many Prometheus groups, up to 64. Default 1.
        shards: u32 = 1,
        /// Of each shard, up to 9. Default: 1, or 2 with the mode HighlyAvailable.
        #[serde(skip_serializing_if = "is_default")]
        replicas: u32,
        /// For jobs that set none. Default 30s.
        scrape_interval: String = "30s".into(),
        /// Beside prometheus_replica, and prometheus, which is NAMESPACE/NAME unless you replace it.
        #[serde(skip_serializing_if = "is_default")]
        external_labels: StringMap,
        /// Entries in the shape of prometheus-operator's RemoteWriteSpec.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        remote_write: Vec<Value>,
        /// A Secret whose every key holds hand-written scrape configs.
        #[serde(skip_serializing_if = "is_default")]
        additional_scrape_configs_secret: String,
        /// The jobs that need no monitor.
        #[serde(skip_serializing_if = "is_default")]
        scrape: BuiltInJobs,
        /// The http or https address at which people reach it, for links. It may have a port and a path, under which it
        /// then serves, but no user or query.
        #[serde(skip_serializing_if = "is_default")]
        external_url: String,
        #[serde(skip_serializing_if = "is_default")]
        ingress: Ingress,
        /// For rule groups that set none. Default: scrapeInterval.
        #[serde(skip_serializing_if = "is_default")]
        evaluation_interval: String,
        /// For jobs that set none, and at most scrapeInterval. Default 10s, or the interval if that is shorter.
        #[serde(skip_serializing_if = "is_default")]
        scrape_timeout: String,
        /// Names of Prometheus's feature flags, besides those that Narthex needs.
        #[serde(skip_serializing_if = "is_default")]
        enable_features: Vec<String>,
        /// How long samples stay on the volumes: at least 2h, or 6h with a bucket. 0s means no time limit. Default:
        /// storage.retentionPeriod.
        #[serde(skip_serializing_if = "is_default")]
        retention: String,
        /// How much of a volume is filled, such as 80Gi or 80GB: at least 128Mi, and less than storage.volumeSize. A
        /// change restarts the pods. Default: 80% of the smallest volume.
        #[serde(skip_serializing_if = "is_default")]
        retention_size: String,
        /// Lets whoever reaches Prometheus delete series and take snapshots. Default false.
        #[serde(rename = "enableAdminAPI", skip_serializing_if = "is_default")]
        enable_admin_api: bool,
        /// Lets whoever reaches Prometheus write samples to /api/v1/write. Default false.
        #[serde(skip_serializing_if = "is_default")]
        enable_remote_write_receiver: bool,
        /// Entries in the shape of prometheus-operator's RemoteReadSpec.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        remote_read: Vec<Value>,
        /// For Prometheus's own queries, and not for Thanos Query's. Zero or absent means Prometheus's default.
        #[serde(skip_serializing_if = "is_default")]
        query: QueryLimits,
        /// How far a sample may lie before its series' newest one.
        #[serde(skip_serializing_if = "is_default")]
        out_of_order_time_window: String,
        /// Relabelings of alerts on their way to Alertmanager, as in a ServiceMonitor.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        alert_relabelings: Vec<Value>,
    }
}

section! {
    /// Zero or absent means Prometheus's default.
    QueryLimits {
        /// The most samples that one query may hold in memory.
        #[serde(skip_serializing_if = "is_default")]
        max_samples: u32,
        /// Queries at one time.
        #[serde(skip_serializing_if = "is_default")]
        max_concurrency: u32,
        /// For one query.
        #[serde(skip_serializing_if = "is_default")]
        timeout: String,
        /// How far back a query looks for a sample.
        #[serde(skip_serializing_if = "is_default")]
        lookback_delta: String,
    }
}

impl Prometheus {
    /// None when it is not set. It may be spelt as Kubernetes or as Prometheus would.
    pub fn retention_bytes(&self) -> Option<u64> {
        let text = Some(self.retention_size.as_str()).filter(|text| !text.is_empty())?;
        size::quantity_bytes(text).or_else(|_| size::prometheus_bytes(text)).ok()
    }
}
