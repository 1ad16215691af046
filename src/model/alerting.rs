//! The section `alerting`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::web::Ingress;
use super::workload::{Embedded, section, workload_section};
use super::{StringMap, is_default};

workload_section! {
    Alerting {
        /// Runs a managed Alertmanager. Default false.
        enabled: bool,
        /// Replaces the image's tag.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// Up to 9. Several form a cluster. Default: 1, or 3 with the mode HighlyAvailable.
        #[serde(skip_serializing_if = "is_default")]
        replicas: u32,
        /// A Secret with the key alertmanager.yaml. Its other keys are placed beside that file. Default: no receivers.
        #[serde(skip_serializing_if = "is_default")]
        config_secret: String,
        #[serde(skip_serializing_if = "is_default")]
        alertmanager_configs: AlertmanagerConfigs,
        /// How long Alertmanager keeps silences and its notification log. Default 120h.
        #[serde(skip_serializing_if = "is_default")]
        retention: String,
        /// Existing Alertmanagers that also receive alerts.
        #[serde(skip_serializing_if = "is_default")]
        alertmanagers: Vec<AlertmanagerService>,
        #[serde(skip_serializing_if = "is_default")]
        default_alerts: DefaultAlerts,
        /// The http or https address at which people reach it, for links. It may have a port and a path, under which it
        /// then serves, but no user or query.
        #[serde(skip_serializing_if = "is_default")]
        external_url: String,
        #[serde(skip_serializing_if = "is_default")]
        ingress: Ingress,
        /// Of each volume, at least 256Mi. Default 1Gi.
        #[serde(skip_serializing_if = "is_default")]
        volume_size: String,
        /// Default: storage.storageClass.
        #[serde(skip_serializing_if = "is_default")]
        storage_class: String,
        /// The folder of each volume that holds the silences. Default: its root.
        #[serde(skip_serializing_if = "is_default")]
        sub_path: String,
    }
}

section! {
    /// How the AlertmanagerConfigs that monitors selects are merged into the config.
    AlertmanagerConfigs {
        /// Default true, but false for an Alertmanager that was installed by a release that ignored them.
        #[serde(skip_serializing_if = "is_default")]
        enabled: Option<bool>,
        /// Which alerts an object's route gets: OnNamespace (default), OnNamespaceExceptForAlertmanagerNamespace or None.
        #[serde(skip_serializing_if = "is_default")]
        matcher_strategy: String,
        /// Keeps an alert that an object's route takes from the root's receiver, as prometheus-operator does. Default
        /// false.
        #[serde(skip_serializing_if = "is_default")]
        skip_default_receiver: bool,
    }
}

impl AlertmanagerConfigs {
    pub const STRATEGIES: [&str; 3] = ["OnNamespace", "OnNamespaceExceptForAlertmanagerNamespace", "None"];

    /// Whether an object in `namespace` is held to that namespace's alerts. `home` is the cluster's.
    pub fn confines(&self, namespace: &str, home: &str) -> bool {
        let [_, except_at_home, never] = Self::STRATEGIES;
        self.matcher_strategy != never && !(self.matcher_strategy == except_at_home && namespace == home)
    }
}

section! {
    AlertmanagerService {
        /// Default: the cluster's namespace.
        #[serde(skip_serializing_if = "is_default")]
        namespace: String,
        /// Its Service's name.
        name: String,
        /// The name of the Service's port.
        port: String,
        /// http (default) or https.
        #[serde(skip_serializing_if = "is_default")]
        scheme: String,
        /// The path under which it serves.
        #[serde(skip_serializing_if = "is_default")]
        path_prefix: String,
        /// As in a ServiceMonitor, with Secrets of the cluster's namespace.
        #[schemars(with = "Embedded")]
        #[serde(skip_serializing_if = "is_default")]
        tls_config: Option<Value>,
        /// As in a ServiceMonitor. Give one of basicAuth and authorization at most.
        #[schemars(with = "Embedded")]
        #[serde(skip_serializing_if = "is_default")]
        basic_auth: Option<Value>,
        /// As in a ServiceMonitor. Give one of basicAuth and authorization at most.
        #[schemars(with = "Embedded")]
        #[serde(skip_serializing_if = "is_default")]
        authorization: Option<Value>,
    }
}

section! {
    /// Narthex's own alerts for the stack and the cluster.
    DefaultAlerts {
        /// Default true. Off leaves all of them out.
        enabled: bool = true,
        /// Names of alerts to leave out.
        #[serde(skip_serializing_if = "is_default")]
        disabled: Vec<String>,
        /// Switches a group of alerts on or off, by its name. stack, cluster and on a hub fleet are on, and the others
        /// follow recommended.
        #[serde(skip_serializing_if = "is_default")]
        groups: BTreeMap<String, bool>,
        /// Added to every default alert. Not alertname or severity.
        #[serde(skip_serializing_if = "is_default")]
        labels: StringMap,
        /// By the alert's name.
        #[serde(skip_serializing_if = "is_default")]
        overrides: BTreeMap<String, AlertOverride>,
    }
}

section! {
    AlertOverride {
        /// In the unit of the alert's own threshold.
        #[serde(skip_serializing_if = "is_default")]
        threshold: Option<f64>,
        /// How long the fault must last.
        #[serde(rename = "for", skip_serializing_if = "is_default")]
        pending: String,
        /// The label severity.
        #[serde(skip_serializing_if = "is_default")]
        severity: String,
    }
}
