//! The dashboards for a namespace, a workload and a pod.

use super::board::{Board, Graph};

const NAMESPACES: [&str; 2] =
    ["namespace", r#"container_memory_working_set_bytes{cluster=~"$cluster", container!=""}"#];
const PODS: [&str; 2] = ["pod", r#"container_memory_working_set_bytes{cluster=~"$cluster", namespace="$namespace"}"#];
/// A pod's name is its workload's, and then an ordinal or what Kubernetes has drawn from letters that spell no word.
const WORKLOADS: [&str; 2] = [
    "workload",
    r#"label_replace(container_memory_working_set_bytes{cluster=~"$cluster", namespace="$namespace"}, "workload", "$1", "pod", "(.+?)-([0-9]+|([b-df-hj-np-tv-z0-9]{5,10}-)?[b-df-hj-np-tv-z0-9]{5})")"#,
];

pub const NAMESPACE: Board = Board {
    uid: "narthex-namespace",
    title: "Namespace",
    variables: &[NAMESPACES],
    graphs: &[USAGE, NAMESPACE_GRAPHS],
    part: "pod",
    scope: r#"cluster=~"$cluster", namespace="$namespace""#,
};

pub const WORKLOAD: Board = Board {
    uid: "narthex-workload",
    title: "Workload",
    variables: &[NAMESPACES, WORKLOADS],
    graphs: &[USAGE, WORKLOAD_GRAPHS],
    part: "pod",
    scope: r#"cluster=~"$cluster", namespace="$namespace", pod=~"$workload-([0-9]+|([b-df-hj-np-tv-z0-9]{5,10}-)?[b-df-hj-np-tv-z0-9]{5})""#,
};

pub const POD: Board = Board {
    uid: "narthex-pod",
    title: "Pod",
    variables: &[NAMESPACES, PODS],
    graphs: &[USAGE, POD_GRAPHS],
    part: "container",
    scope: r#"cluster=~"$cluster", namespace="$namespace", pod="$pod""#,
};

#[rustfmt::skip]
const USAGE: &[Graph] = &[
    ["CPU cores used", "short", "{{PART}}",
     r#"sum by (PART) (rate(container_cpu_usage_seconds_total{job="kubelet", container!="", SCOPE}[$__rate_interval]))"#],
    ["Memory used", "bytes", "{{PART}}",
     r#"sum by (PART) (container_memory_working_set_bytes{job="kubelet", container!="", SCOPE})"#],
    ["CPU used, as a share of the request", "percentunit", "{{PART}}",
     r#"sum by (PART) (rate(container_cpu_usage_seconds_total{job="kubelet", container!="", SCOPE}[$__rate_interval])) / sum by (PART) (kube_pod_container_resource_requests{resource="cpu", SCOPE})"#],
    ["Memory used, as a share of the limit", "percentunit", "{{PART}}",
     r#"sum by (PART) (container_memory_working_set_bytes{job="kubelet", container!="", SCOPE}) / sum by (PART) (kube_pod_container_resource_limits{resource="memory", SCOPE})"#],
    ["Share of periods in which the CPU limit was hit", "percentunit", "{{PART}}",
     r#"sum by (PART) (rate(container_cpu_cfs_throttled_periods_total{job="kubelet", container!="", SCOPE}[$__rate_interval])) / sum by (PART) (rate(container_cpu_cfs_periods_total{job="kubelet", container!="", SCOPE}[$__rate_interval]))"#],
    ["Restarts in an hour", "short", "{{PART}}",
     r#"sum by (PART) (increase(kube_pod_container_status_restarts_total{SCOPE}[1h]))"#],
    ["Bytes received each second", "Bps", "{{pod}}",
     r#"sum by (pod) (rate(container_network_receive_bytes_total{job="kubelet", SCOPE}[$__rate_interval]))"#],
    ["Bytes sent each second", "Bps", "{{pod}}",
     r#"sum by (pod) (rate(container_network_transmit_bytes_total{job="kubelet", SCOPE}[$__rate_interval]))"#],
];

#[rustfmt::skip]
const NAMESPACE_GRAPHS: &[Graph] = &[
    ["Pods, by phase", "short", "{{phase}}",
     r#"sum by (phase) (kube_pod_status_phase{SCOPE})"#],
    ["Share of each quota used", "percentunit", "{{resourcequota}} {{resource}}",
     r#"max by (resourcequota, resource) (kube_resourcequota{type="used", SCOPE}) / max by (resourcequota, resource) (kube_resourcequota{type="hard", SCOPE} > 0)"#],
    ["Share of each volume used", "percentunit", "{{persistentvolumeclaim}}",
     r#"max by (persistentvolumeclaim) (kubelet_volume_stats_used_bytes{SCOPE} / kubelet_volume_stats_capacity_bytes)"#],
    ["Firing alerts", "short", "{{alertname}}",
     r#"count by (alertname) (ALERTS{alertstate="firing", SCOPE})"#],
];

#[rustfmt::skip]
const WORKLOAD_GRAPHS: &[Graph] = &[
    ["Ready pods", "short", "ready",
     r#"sum(kube_pod_status_ready{condition="true", SCOPE})"#],
    ["Pods, by node", "short", "{{node}}",
     r#"count by (node) (kube_pod_info{SCOPE})"#],
];

#[rustfmt::skip]
const POD_GRAPHS: &[Graph] = &[
    ["Why containers wait", "short", "{{container}} {{reason}}",
     r#"max by (container, reason) (kube_pod_container_status_waiting_reason{SCOPE})"#],
    ["Processes", "short", "{{container}}",
     r#"sum by (container) (container_processes{job="kubelet", container!="", SCOPE})"#],
];
