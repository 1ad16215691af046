//! The spec of a MonitoringCluster. Values are kept as written; `crate::validate` judges them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::alerting::Alerting;
use super::autoscaler::Autoscaler;
use super::exporter::Exporter;
use super::fleet::{Hub, REPLICATION, Upstream};
use super::grafana::Grafana;
use super::jobs::System;
use super::monitors::Monitors;
use super::prometheus::Prometheus;
use super::storage::Storage;
use super::takeover::Takeover;
use super::thanos::{Resolutions, Thanos};
use super::workload::{section, workload_section};
use super::{is_default, normalise_duration};
use crate::syntax::duration;

section! {
    /// The monitoring stack to run. An empty spec gives one Prometheus on a volume.
    Spec {
        /// Pauses reconciling and config delivery. What runs keeps running. Default false.
        #[serde(skip_serializing_if = "is_default")]
        suspend: bool,
        /// AllInOne (default) runs one replica of everything, HighlyAvailable several.
        mode: Mode,
        /// Prometheus's volumes, and a bucket for the long term.
        storage: Storage,
        /// What scrapes and evaluates.
        prometheus: Prometheus,
        monitors: Monitors,
        /// Where alerts go, and the default alerts.
        alerting: Alerting,
        /// One Grafana, with a data source and dashboards for the cluster.
        grafana: Grafana,
        #[serde(skip_serializing_if = "is_default")]
        thanos: Thanos,
        /// The metrics of each node.
        #[serde(skip_serializing_if = "is_default")]
        node_exporter: NodeExporter,
        /// The metrics of Kubernetes's objects.
        #[serde(skip_serializing_if = "is_default")]
        kube_state_metrics: KubeStateMetrics,
        /// Programs that run on each node, or on the nodes of certain pods, and are scraped.
        #[serde(skip_serializing_if = "is_default")]
        exporters: Vec<Exporter>,
        /// Scale workloads by CPU or by a query.
        #[serde(skip_serializing_if = "is_default")]
        autoscalers: Vec<Autoscaler>,
        /// Names of Secrets with which every pod pulls its images.
        #[serde(skip_serializing_if = "is_default")]
        image_pull_secrets: Vec<String>,
        /// Switches on every group of default alerts, the jobs probes and coreDns, and dropRarelyUsed. Each of those
        /// can still be set by itself, and that wins. Default false.
        #[serde(skip_serializing_if = "is_default")]
        recommended: bool,
        #[serde(skip_serializing_if = "is_default")]
        prometheus_adapter: Adapter,
        #[serde(skip_serializing_if = "is_default")]
        takeover: Takeover,
        #[serde(skip_serializing_if = "is_default")]
        hub: Hub,
        #[serde(skip_serializing_if = "is_default")]
        upstream: Upstream,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    AllInOne,
    HighlyAvailable,
    // Kept, so that the validator can report it together with every other fault.
    #[serde(untagged)]
    #[schemars(skip)]
    Unknown(String),
}

workload_section! {
    NodeExporter {
        /// Default false.
        enabled: bool,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// The port on each node. Default 9100.
        port: u32 = 9100,
        #[serde(skip_serializing_if = "is_default")]
        collectors: Collectors,
    }
}

section! {
    /// Changes to node-exporter's default collectors, by name.
    Collectors {
        /// Those to add.
        #[serde(skip_serializing_if = "is_default")]
        enabled: Vec<String>,
        /// Those to leave out.
        #[serde(skip_serializing_if = "is_default")]
        disabled: Vec<String>,
    }
}

workload_section! {
    KubeStateMetrics {
        /// Default false.
        enabled: bool,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// The Kubernetes labels that become series, each entry as in pods=[team,app].
        #[serde(skip_serializing_if = "is_default")]
        metric_labels_allowlist: Vec<String>,
        /// The Kubernetes annotations that become series, each entry as in pods=[owner].
        #[serde(skip_serializing_if = "is_default")]
        metric_annotations_allowlist: Vec<String>,
    }
}

workload_section! {
    /// The one prometheus-adapter. Only a cluster in the server's first namespace can set this.
    Adapter {
        /// For an API server that can't reach pods. Default false.
        #[serde(skip_serializing_if = "is_default")]
        host_network: bool,
        /// Where it listens. Choose one that the API server may reach, and with hostNetwork one that is free on the
        /// node. Default 6443.
        #[serde(skip_serializing_if = "is_default")]
        port: u32,
    }
}

impl Spec {
    pub fn is_highly_available(&self) -> bool {
        self.mode == Mode::HighlyAvailable
    }

    /// What the mode gives a component that can have several.
    pub fn replicas(&self) -> u32 {
        if self.is_highly_available() { 2 } else { 1 }
    }

    /// Of each shard.
    pub fn prometheus_replicas(&self) -> u32 {
        if self.prometheus.replicas == 0 { self.replicas() } else { self.prometheus.replicas }
    }

    pub fn alertmanager_replicas(&self) -> u32 {
        match self.alerting.replicas {
            0 if self.is_highly_available() => 3,
            0 => 1,
            replicas => replicas,
        }
    }

    /// With Prometheus and alerting both off, nothing of the stack runs.
    pub fn is_withdrawn(&self) -> bool {
        !self.prometheus.enabled && !self.alerting.enabled
    }

    pub fn uses_object_storage(&self) -> bool {
        self.prometheus.enabled && self.storage.has_bucket() && !self.takeover.side_by_side
    }

    pub fn uses_compactor(&self) -> bool {
        self.uses_object_storage() && self.thanos.compactor.enabled.unwrap_or(true)
    }

    /// A hub with a bucket takes its members' samples into Thanos Receive.
    pub fn uses_receive(&self) -> bool {
        self.hub.enabled && self.uses_object_storage()
    }

    pub fn ingesters(&self) -> u32 {
        match self.hub.ingesters {
            0 if self.is_highly_available() => REPLICATION,
            0 => 1,
            ingesters => ingesters,
        }
    }

    /// With several shards or with Receive no Prometheus sees all the data, so Thanos Ruler evaluates the rules.
    pub fn uses_ruler(&self) -> bool {
        (self.prometheus.enabled && self.prometheus.shards > 1) || self.uses_receive()
    }

    pub fn uses_thanos(&self) -> bool {
        self.uses_object_storage() || self.uses_ruler()
    }

    pub fn scrape_interval(&self) -> Duration {
        duration::parse_lenient(&self.prometheus.scrape_interval).unwrap_or(Duration::from_secs(30))
    }

    pub fn evaluation_interval(&self) -> Duration {
        duration::parse_lenient(&self.prometheus.evaluation_interval).unwrap_or(self.scrape_interval())
    }

    /// On the volumes. None means no time limit.
    pub fn local_retention(&self) -> Option<Duration> {
        self.retention_or_default(&self.prometheus.retention)
    }

    /// In the bucket: of raw samples, and at five minutes and one hour.
    pub fn bucket_retentions(&self) -> [Option<Duration>; 3] {
        let Resolutions { raw, five_minutes, one_hour } = &self.thanos.compactor.retention;
        [raw, five_minutes, one_hour].map(|period| self.retention_or_default(period))
    }

    /// Blocks are downsampled at these ages, and the Compactor refuses to start if they would be gone by then.
    pub fn downsamples(&self) -> bool {
        let ages = [40, 10 * 24].map(|hours| Duration::from_secs(hours * 3600));
        self.bucket_retentions().into_iter().zip(ages).all(|(period, age)| period.is_none_or(|period| period >= age))
    }

    fn retention_or_default(&self, period: &str) -> Option<Duration> {
        duration::parse_lenient(period).ok().or(self.storage.retention()).filter(|period| !period.is_zero())
    }

    pub fn takes_samples_out_of_order(&self) -> bool {
        duration::parse_lenient(&self.prometheus.out_of_order_time_window).is_ok_and(|window| !window.is_zero())
    }

    pub fn scrapes_probes(&self) -> bool {
        self.prometheus.scrape.probes.unwrap_or(self.recommended)
    }

    /// Those that are on.
    pub fn system_jobs(&self) -> impl Iterator<Item = System<'_>> {
        self.prometheus.scrape.system().into_iter().filter(|job| job.is_on(self.recommended))
    }

    /// Gives equal settings one spelling, so that `720h` after `30d` is no change. Bad values stay as they are.
    pub fn normalise(&mut self) {
        self.storage.normalise();
        let (prometheus, bucket) = (&mut self.prometheus, &mut self.thanos.compactor.retention);
        let durations = [
            &mut prometheus.scrape_interval,
            &mut prometheus.evaluation_interval,
            &mut prometheus.scrape_timeout,
            &mut prometheus.retention,
            &mut prometheus.out_of_order_time_window,
            &mut prometheus.query.timeout,
            &mut prometheus.query.lookback_delta,
            &mut self.monitors.enforced.min_interval,
            &mut self.alerting.retention,
            &mut self.hub.member_defaults.scrape_interval,
            &mut bucket.raw,
            &mut bucket.five_minutes,
            &mut bucket.one_hour,
        ];
        let overridden = self.alerting.default_alerts.overrides.values_mut().map(|change| &mut change.pending);
        durations.into_iter().chain(overridden).for_each(normalise_duration);
        let urls = [
            &mut prometheus.external_url,
            &mut self.alerting.external_url,
            &mut self.thanos.query.external_url,
            &mut self.grafana.external_url,
        ];
        urls.into_iter().for_each(|url| *url = url.trim().trim_end_matches('/').to_owned());
        self.thanos.query.grpc_hostname = bare_hostname(&self.thanos.query.grpc_hostname);
        self.grafana.hostname = bare_hostname(&self.grafana.hostname);
    }
}

/// People paste URLs where a hostname is asked for.
pub fn bare_hostname(text: &str) -> String {
    let text = text.trim();
    let host = text.split_once("://").map_or(text, |(_, rest)| rest);
    host.trim_end_matches('/').to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn normalised(spec: Value) -> Spec {
        let mut spec: Spec = serde_json::from_value(spec).unwrap();
        spec.normalise();
        spec
    }

    #[test]
    fn equal_settings_compare_equal_however_they_are_spelt() {
        let short = normalised(json!({"storage": {"retentionPeriod": "30d"}, "grafana": {"hostname": "g.test"}}));
        let long = normalised(json!({
            "mode": "AllInOne",
            "storage": {"retentionPeriod": "720h", "filesystem": {"directory": "/data"}},
            "grafana": {"hostname": " https://G.test/ "},
        }));
        assert_eq!(short, long);
        assert_eq!(normalised(json!({"storage": {"retentionPeriod": "0s"}})), normalised(json!({})));
    }

    #[test]
    fn no_selectors_differs_from_the_default() {
        assert_eq!(normalised(json!({"monitors": {}})).monitors.selectors.len(), 1);
        let none = normalised(json!({"monitors": {"selectors": []}}));
        assert_eq!(json!(none)["monitors"]["selectors"], json!([]));
    }
}
