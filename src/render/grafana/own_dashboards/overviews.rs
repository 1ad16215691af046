//! The dashboards for the whole cluster, and for the stack itself.

use super::board::{Board, Graph, PLAIN};

pub const CLUSTER: Board =
    Board { uid: "narthex-cluster", title: "Cluster resources", graphs: &[CLUSTER_GRAPHS], ..PLAIN };

pub const STACK: Board = Board { uid: "narthex-stack", title: "Monitoring health", graphs: &[STACK_GRAPHS], ..PLAIN };

#[rustfmt::skip]
const CLUSTER_GRAPHS: &[Graph] = &[
    ["CPU cores used, by node", "short", "{{node}}",
     r#"sum by (node) (rate(container_cpu_usage_seconds_total{job="kubelet", id="/", SCOPE}[$__rate_interval]))"#],
    ["Memory used, by node", "bytes", "{{node}}",
     r#"sum by (node) (container_memory_working_set_bytes{job="kubelet", id="/", SCOPE})"#],
    ["CPU cores used, by namespace", "short", "{{namespace}}",
     r#"sum by (namespace) (rate(container_cpu_usage_seconds_total{job="kubelet", container!="", SCOPE}[$__rate_interval]))"#],
    ["Memory used, by namespace", "bytes", "{{namespace}}",
     r#"sum by (namespace) (container_memory_working_set_bytes{job="kubelet", container!="", SCOPE})"#],
    ["Pods that use the most CPU", "short", "{{namespace}}/{{pod}}",
     r#"topk(10, sum by (namespace, pod) (rate(container_cpu_usage_seconds_total{job="kubelet", container!="", SCOPE}[$__rate_interval])))"#],
    ["Pods that use the most memory", "bytes", "{{namespace}}/{{pod}}",
     r#"topk(10, sum by (namespace, pod) (container_memory_working_set_bytes{job="kubelet", container!="", SCOPE}))"#],
    ["Running pods, by node", "short", "{{node}}",
     r#"sum by (node) (kubelet_running_pods{job="kubelet", SCOPE})"#],
    ["Fullest volumes", "percentunit", "{{namespace}}/{{persistentvolumeclaim}}",
     "topk(10, max by (namespace, persistentvolumeclaim) (kubelet_volume_stats_used_bytes{SCOPE} / kubelet_volume_stats_capacity_bytes))"],
    ["Share of CPU and memory requested (needs kube-state-metrics)", "percentunit", "{{resource}}",
     r#"sum by (resource) (kube_pod_container_resource_requests{resource=~"cpu|memory", SCOPE} and on (cluster, namespace, pod) kube_pod_status_phase{phase="Running", SCOPE} == 1) / sum by (resource) (kube_node_status_allocatable{SCOPE})"#],
    ["Container restarts in an hour (needs kube-state-metrics)", "short", "{{namespace}}",
     "sum by (namespace) (increase(kube_pod_container_status_restarts_total{SCOPE}[1h]))"],
];

#[rustfmt::skip]
const STACK_GRAPHS: &[Graph] = &[
    ["Targets up, by job", "short", "{{job}}", "sum by (job) (up{SCOPE})"],
    ["Targets down, by job", "short", "{{job}}", "sum by (job) (1 - up{SCOPE})"],
    ["Active series", "short", "{{pod}}", r#"sum by (pod) (prometheus_tsdb_head_series{job="prometheus", SCOPE})"#],
    ["Samples stored each second", "short", "{{pod}}",
     r#"sum by (pod) (rate(prometheus_tsdb_head_samples_appended_total{job="prometheus", SCOPE}[$__rate_interval]))"#],
    ["Share of the size limit used", "percentunit", "{{pod}}",
     r#"max by (pod) ((prometheus_tsdb_storage_blocks_bytes{job="prometheus", SCOPE} + prometheus_tsdb_wal_storage_size_bytes) / prometheus_tsdb_retention_limit_bytes)"#],
    ["Memory of the stack", "bytes", "{{pod}} {{container}}",
     r#"sum by (pod, container) (process_resident_memory_bytes{job=~"prometheus|alertmanager|grafana|narthex|thanos-.+", SCOPE})"#],
    ["Failed rule evaluations each second", "short", "{{pod}}",
     "sum by (pod) (rate(prometheus_rule_evaluation_failures_total{SCOPE}[$__rate_interval]))"],
    ["Firing alerts", "short", "{{alertname}}", r#"count by (alertname) (ALERTS{alertstate="firing", SCOPE})"#],
    ["Failed notifications each second", "short", "{{integration}}",
     "sum by (integration) (rate(alertmanager_notifications_failed_total{SCOPE}[$__rate_interval])) > 0"],
    ["Failed bucket operations each second", "short", "{{job}}",
     "sum by (job) (rate(thanos_objstore_bucket_operation_failures_total{SCOPE}[$__rate_interval]))"],
    ["Samples waiting for remote write", "short", "{{pod}} {{remote_name}}",
     "sum by (pod, remote_name) (prometheus_remote_storage_samples_pending{SCOPE})"],
    ["Monitors and rules, by state", "short", "{{cluster}} {{exported_cluster}} {{state}}", "max by (cluster, exported_cluster, state) (narthex_monitors{SCOPE})"],
];
