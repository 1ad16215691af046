//! A user's own per-node exporter.

use k8s_openapi::api::core::v1::{Container, EnvVar, SecurityContext, Volume, VolumeMount};
use serde_json::Value;

use super::is_default;
use super::workload::{Embedded, workload_section};
use crate::syntax::selector::Selector;

workload_section! {
    Exporter {
        /// Required.
        name: String,
        /// Default true. Off removes the exporter's objects and keeps the entry.
        enabled: bool = true,
        /// Required.
        image: String,
        /// Of the container exporter.
        #[serde(skip_serializing_if = "is_default")]
        image_pull_policy: String,
        /// Required. The port that serves metrics.
        port: u32,
        /// Default /metrics.
        #[serde(skip_serializing_if = "is_default")]
        path: String,
        /// Runs the exporter only on nodes with a matching pod of the cluster's namespace. Without it the exporter is a
        /// DaemonSet.
        #[serde(skip_serializing_if = "is_default")]
        follow_pods: Option<Selector>,
        /// Of the container exporter.
        #[serde(skip_serializing_if = "is_default")]
        command: Vec<String>,
        /// Of the container exporter.
        #[serde(skip_serializing_if = "is_default")]
        args: Vec<String>,
        /// Of the container exporter.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        env: Vec<EnvVar>,
        /// The exporter container's security context. The default meets the restricted Pod Security level.
        #[schemars(with = "Embedded")]
        #[serde(skip_serializing_if = "is_default")]
        security_context: Option<SecurityContext>,
        /// A token is mounted only when this is set.
        #[serde(skip_serializing_if = "is_default")]
        service_account_name: String,
        /// As in a pod.
        #[serde(skip_serializing_if = "is_default")]
        share_process_namespace: bool,
        /// As in a pod.
        #[serde(skip_serializing_if = "is_default")]
        host_network: bool,
        /// As in a pod.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        volumes: Vec<Volume>,
        /// Of the container exporter.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        volume_mounts: Vec<VolumeMount>,
        /// As in a pod.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        init_containers: Vec<Container>,
        /// As in a pod.
        #[schemars(with = "Vec<Embedded>")]
        #[serde(skip_serializing_if = "is_default")]
        sidecars: Vec<Container>,
        /// As in a pod.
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
