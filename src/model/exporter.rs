//! A user's own per-node exporter.

use k8s_openapi::api::core::v1::{Container, EnvVar, SecurityContext, Volume, VolumeMount};
use serde_json::Value;

use super::is_default;
use super::workload::{Embedded, workload_section};
use crate::syntax::selector::Selector;

workload_section! {
    Exporter {
        name: String,
        /// Default true.
        enabled: bool = true,
        image: String,
        #[serde(skip_serializing_if = "is_default")]
        image_pull_policy: String,
        /// The port that serves metrics.
        port: u32,
        /// Default /metrics.
        #[serde(skip_serializing_if = "is_default")]
        path: String,
        /// Runs the exporter only on nodes with a matching pod of the cluster's namespace.
        #[serde(skip_serializing_if = "is_default")]
        follow_pods: Option<Selector>,
        #[serde(skip_serializing_if = "is_default")]
        command: Vec<String>,
        #[serde(skip_serializing_if = "is_default")]
        args: Vec<String>,
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        env: Vec<EnvVar>,
        /// The exporter container's security context. The default meets the restricted Pod Security level.
        #[schemars(with = "Embedded")]
        #[serde(skip_serializing_if = "is_default")]
        security_context: Option<SecurityContext>,
        #[serde(skip_serializing_if = "is_default")]
        service_account_name: String,
        #[serde(skip_serializing_if = "is_default")]
        share_process_namespace: bool,
        #[serde(skip_serializing_if = "is_default")]
        host_network: bool,
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        volumes: Vec<Volume>,
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        volume_mounts: Vec<VolumeMount>,
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        init_containers: Vec<Container>,
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        sidecars: Vec<Container>,
        #[serde(skip_serializing_if = "is_default")]
        termination_grace_period_seconds: Option<u32>,
        /// Default: prometheus.scrapeInterval.
        #[serde(skip_serializing_if = "is_default")]
        scrape_interval: String,
        /// Target relabelings, as in a ServiceMonitor.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        relabelings: Vec<Value>,
        /// Metric relabelings, as in a ServiceMonitor.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        metric_relabelings: Vec<Value>,
    }
}
