//! The spec of a MonitoringCluster. Values are kept as written; `crate::validate` judges them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::autoscaler::Autoscaler;
use super::exporter::Exporter;
use super::storage::Storage;
use super::workload::{Embedded, section, workload_section};
use super::{StringMap, is_default, normalise_duration};
use crate::syntax::duration;
use crate::syntax::selector::Selector;

section! {
    /// The monitoring stack to run. An empty spec gives one Prometheus on a volume.
    Spec {
        /// Pauses reconciling. What runs keeps running.
        #[serde(skip_serializing_if = "is_default")]
        suspend: bool,
        /// AllInOne (default) runs one replica of everything, HighlyAvailable several.
        mode: Mode,
        storage: Storage,
        prometheus: Prometheus,
        monitors: Monitors,
        alerting: Alerting,
        grafana: Grafana,
        #[serde(skip_serializing_if = "is_default")]
        thanos: Thanos,
        #[serde(skip_serializing_if = "is_default")]
        node_exporter: NodeExporter,
        #[serde(skip_serializing_if = "is_default")]
        kube_state_metrics: KubeStateMetrics,
        #[serde(skip_serializing_if = "is_default")]
        exporters: Vec<Exporter>,
        #[serde(skip_serializing_if = "is_default")]
        autoscalers: Vec<Autoscaler>,
        /// Names of Secrets with which every pod pulls its images.
        #[serde(skip_serializing_if = "is_default")]
        image_pull_secrets: Vec<String>,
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
    Prometheus {
        /// Default true. Off withdraws Prometheus and keeps its volumes.
        enabled: bool = true,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// Targets are split by hash over this many Prometheus groups. Default 1.
        shards: u32 = 1,
        /// The default interval of scrapes and of rule evaluation. Default 30s.
        scrape_interval: String = "30s".into(),
        #[serde(skip_serializing_if = "is_default")]
        external_labels: StringMap,
        /// Entries in the shape of prometheus-operator's RemoteWriteSpec.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        remote_write: Vec<Value>,
        /// A Secret whose every key holds hand-written scrape configs.
        #[serde(skip_serializing_if = "is_default")]
        additional_scrape_configs_secret: String,
        #[serde(skip_serializing_if = "is_default")]
        scrape: BuiltInJobs,
    }
}

section! {
    /// The built-in scrape jobs. All are on by default.
    BuiltInJobs {
        prometheus: bool = true,
        api_server: bool = true,
        kubelet: bool = true,
        cadvisor: bool = true,
        /// Narthex itself, when it runs in the cluster.
        narthex: bool = true,
    }
}

section! {
    /// Which ServiceMonitors, PodMonitors, Probes, ScrapeConfigs and PrometheusRules are loaded.
    Monitors {
        /// An object is loaded when any selector matches its labels. The default is everything; [] selects nothing.
        selectors: Vec<Selector> = vec![Selector::default()],
        /// Matches the labels of the object's namespace. The default is every namespace.
        #[serde(skip_serializing_if = "is_default")]
        namespace_selector: Selector,
        /// Namespaces, besides the cluster's own, whose monitors may name files in the Prometheus pod.
        #[serde(skip_serializing_if = "is_default")]
        file_access_namespaces: Vec<String>,
    }
}

workload_section! {
    Alerting {
        /// Runs a managed Alertmanager. Default false.
        enabled: bool,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// A Secret with the key alertmanager.yaml. Its other keys are placed beside that file.
        #[serde(skip_serializing_if = "is_default")]
        config_secret: String,
        /// How long Alertmanager keeps silences and its notification log. Default 120h.
        #[serde(skip_serializing_if = "is_default")]
        retention: String,
        /// Existing Alertmanagers that also receive alerts.
        #[serde(skip_serializing_if = "is_default")]
        alertmanagers: Vec<AlertmanagerService>,
        #[serde(skip_serializing_if = "is_default")]
        default_alerts: DefaultAlerts,
    }
}

section! {
    AlertmanagerService {
        /// Default: the cluster's namespace.
        #[serde(skip_serializing_if = "is_default")]
        namespace: String,
        name: String,
        /// The name of the Service's port.
        port: String,
        /// http (default) or https.
        #[serde(skip_serializing_if = "is_default")]
        scheme: String,
        #[serde(skip_serializing_if = "is_default")]
        path_prefix: String,
    }
}

section! {
    /// Narthex's own alerts for the stack and the cluster.
    DefaultAlerts {
        /// Default true.
        enabled: bool = true,
        /// Names of alerts to leave out.
        #[serde(skip_serializing_if = "is_default")]
        disabled: Vec<String>,
    }
}

workload_section! {
    Grafana {
        /// Default false.
        enabled: bool,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// The host of Grafana's root URL and Ingress. Without it there is no Ingress.
        #[serde(skip_serializing_if = "is_default")]
        hostname: String,
        #[serde(skip_serializing_if = "is_default")]
        ingress_class_name: String,
        /// A TLS Secret for the Ingress. With it the root URL is https.
        #[serde(skip_serializing_if = "is_default")]
        tls_secret: String,
    }
}

workload_section! {
    /// Settings of the Thanos components, which run with object storage or more than one shard.
    Thanos {
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
    }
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
    }
}

workload_section! {
    KubeStateMetrics {
        /// Default false.
        enabled: bool,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
    }
}

impl Spec {
    pub fn is_highly_available(&self) -> bool {
        self.mode == Mode::HighlyAvailable
    }

    /// Prometheus replicas of each shard.
    pub fn replicas(&self) -> u32 {
        if self.is_highly_available() { 2 } else { 1 }
    }

    /// With Prometheus and alerting both off, nothing of the stack runs.
    pub fn is_withdrawn(&self) -> bool {
        !self.prometheus.enabled && !self.alerting.enabled
    }

    pub fn uses_object_storage(&self) -> bool {
        self.prometheus.enabled && self.storage.backend.is_bucket()
    }

    /// With several shards no Prometheus sees all the data, so Thanos Ruler evaluates the rules.
    pub fn uses_ruler(&self) -> bool {
        self.prometheus.enabled && self.prometheus.shards > 1
    }

    pub fn uses_thanos(&self) -> bool {
        self.uses_object_storage() || self.uses_ruler()
    }

    pub fn scrape_interval(&self) -> Duration {
        duration::parse_lenient(&self.prometheus.scrape_interval).unwrap_or(Duration::from_secs(30))
    }

    /// Gives equal settings one spelling, so that `720h` after `30d` is no change. Bad values stay as they are.
    pub fn normalise(&mut self) {
        self.storage.normalise();
        normalise_duration(&mut self.prometheus.scrape_interval);
        normalise_duration(&mut self.alerting.retention);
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
    use serde_json::json;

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
