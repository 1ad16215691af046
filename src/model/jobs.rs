//! The section `prometheus.scrape`: the jobs that need no monitor.

use std::collections::BTreeMap;

use serde_json::Value;

use super::is_default;
use super::workload::{Embedded, section};

pub const SYSTEM_NAMESPACE: &str = "kube-system";

/// The keys of `metricRelabelings`.
pub const RELABELLED: [&str; 12] = [
    "prometheus",
    "apiServer",
    "kubelet",
    "cadvisor",
    "probes",
    "coreDns",
    "kubeProxy",
    "scheduler",
    "controllerManager",
    "etcd",
    "kubeStateMetrics",
    "nodeExporter",
];

section! {
    /// The built-in scrape jobs. The first five are on by default.
    BuiltInJobs {
        /// Prometheus itself. Default true.
        prometheus: bool = true,
        /// The API server. Default true.
        api_server: bool = true,
        /// Each kubelet's /metrics. Default true.
        kubelet: bool = true,
        /// Each kubelet's /metrics/cadvisor. Default true.
        cadvisor: bool = true,
        /// Narthex itself, when it runs in the cluster. Default true.
        narthex: bool = true,
        /// Each kubelet's /metrics/probes. Default: recommended.
        #[serde(skip_serializing_if = "is_default")]
        probes: Option<bool>,
        #[serde(skip_serializing_if = "is_default")]
        core_dns: SystemJob,
        #[serde(skip_serializing_if = "is_default")]
        kube_proxy: SystemJob,
        #[serde(skip_serializing_if = "is_default")]
        scheduler: SystemJob,
        #[serde(skip_serializing_if = "is_default")]
        controller_manager: SystemJob,
        #[serde(skip_serializing_if = "is_default")]
        etcd: SystemJob,
        /// Drops large series of the API server, the kubelets and cAdvisor that few use. Default: recommended.
        #[serde(skip_serializing_if = "is_default")]
        drop_rarely_used: Option<bool>,
        /// Lists of metric relabelings as in a ServiceMonitor, by the name of the job's field.
        #[schemars(with = "Embedded")]
        #[serde(skip_serializing_if = "is_default")]
        metric_relabelings: BTreeMap<String, Vec<Value>>,
    }
}

section! {
    /// A job for one of Kubernetes's own programs.
    SystemJob {
        /// Default: true with endpoints, and for CoreDNS with recommended.
        #[serde(skip_serializing_if = "is_default")]
        enabled: Option<bool>,
        /// Addresses or host names, without a port. Default: the program's pods in kube-system.
        #[serde(skip_serializing_if = "is_default")]
        endpoints: Vec<String>,
        /// Default: the program's usual one.
        #[serde(skip_serializing_if = "is_default")]
        port: u32,
        /// http or https. Default: https with a tlsConfig, and otherwise the program's usual one.
        #[serde(skip_serializing_if = "is_default")]
        scheme: String,
        /// As in a ServiceMonitor, with Secrets of the cluster's namespace.
        #[schemars(with = "Embedded")]
        #[serde(skip_serializing_if = "is_default")]
        tls_config: Option<Value>,
    }
}

/// A system job's settings, with what is known of its program.
pub struct System<'a> {
    pub field: &'static str,
    /// Its `job` label.
    pub name: &'static str,
    /// Finds its pods where kubeadm or its like has made them.
    pub selector: &'static str,
    /// It serves only over TLS, and has Kubernetes check the caller's token.
    pub takes_token: bool,
    pub settings: &'a SystemJob,
    default_port: u32,
}

impl BuiltInJobs {
    pub fn system(&self) -> [System<'_>; 5] {
        let plain = |field, name, selector, default_port, settings| System {
            field,
            name,
            selector,
            takes_token: false,
            settings,
            default_port,
        };
        let guarded = |job| System { takes_token: true, ..job };
        let manager = "component=kube-controller-manager";
        [
            plain("coreDns", "coredns", "k8s-app=kube-dns", 9153, &self.core_dns),
            plain("kubeProxy", "kube-proxy", "k8s-app=kube-proxy", 10249, &self.kube_proxy),
            guarded(plain("scheduler", "kube-scheduler", "component=kube-scheduler", 10259, &self.scheduler)),
            guarded(plain("controllerManager", "kube-controller-manager", manager, 10257, &self.controller_manager)),
            plain("etcd", "kube-etcd", "component=etcd", 2381, &self.etcd),
        ]
    }

    pub fn relabelings_of(&self, field: &str) -> &[Value] {
        self.metric_relabelings.get(field).map_or(&[], Vec::as_slice)
    }
}

impl System<'_> {
    pub fn path(&self) -> String {
        format!("prometheus.scrape.{}", self.field)
    }

    /// The others are not recommended, because most clusters must be changed before they can be scraped.
    pub fn is_on(&self, recommended: bool) -> bool {
        let SystemJob { enabled, endpoints, .. } = self.settings;
        enabled.unwrap_or(!endpoints.is_empty() || (recommended && self.field == "coreDns"))
    }

    pub fn port(&self) -> u32 {
        if self.settings.port == 0 { self.default_port } else { self.settings.port }
    }

    pub fn is_https(&self) -> bool {
        match self.settings.scheme.as_str() {
            "" => self.takes_token || self.settings.tls_config.is_some(),
            scheme => scheme == "https",
        }
    }
}
