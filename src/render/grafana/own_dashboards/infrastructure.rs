//! The dashboards for a node and for the API server.

use super::board::{Board, Graph, PLAIN};

pub const NODE: Board = Board {
    uid: "narthex-node",
    title: "Node",
    variables: &[["node", r#"up{cluster=~"$cluster", job=~"kubelet|node-exporter"}"#]],
    graphs: &[NODE_GRAPHS],
    scope: r#"cluster=~"$cluster", node="$node""#,
    ..PLAIN
};

pub const API_SERVER: Board = Board {
    uid: "narthex-api-server",
    title: "API server",
    graphs: &[API_SERVER_GRAPHS],
    scope: r#"cluster=~"$cluster", job="apiserver""#,
    ..PLAIN
};

#[rustfmt::skip]
const NODE_GRAPHS: &[Graph] = &[
    ["Share of CPU time, by mode", "percentunit", "{{mode}}",
     r#"avg by (mode) (rate(node_cpu_seconds_total{mode!="idle", SCOPE}[$__rate_interval]))"#],
    ["Load over five minutes, for each core", "short", "load",
     r#"max(node_load5{SCOPE}) / count(node_cpu_seconds_total{mode="idle", SCOPE})"#],
    ["Share of memory in use", "percentunit", "memory",
     r#"1 - max(node_memory_MemAvailable_bytes{SCOPE} / node_memory_MemTotal_bytes)"#],
    ["Share of each file system used", "percentunit", "{{mountpoint}}",
     r#"1 - max by (mountpoint) (node_filesystem_avail_bytes{SCOPE} / (node_filesystem_size_bytes > 0))"#],
    ["Share of time that each disk is busy", "percentunit", "{{device}}",
     r#"max by (device) (rate(node_disk_io_time_seconds_total{SCOPE}[$__rate_interval]))"#],
    ["Bytes written to each disk each second", "Bps", "{{device}}",
     r#"max by (device) (rate(node_disk_written_bytes_total{SCOPE}[$__rate_interval]))"#],
    ["Bytes received each second", "Bps", "{{device}}",
     r#"max by (device) (rate(node_network_receive_bytes_total{device!="lo", SCOPE}[$__rate_interval]))"#],
    ["Bytes sent each second", "Bps", "{{device}}",
     r#"max by (device) (rate(node_network_transmit_bytes_total{device!="lo", SCOPE}[$__rate_interval]))"#],
    ["Pods that use the most CPU", "short", "{{namespace}}/{{pod}}",
     r#"topk(10, sum by (namespace, pod) (rate(container_cpu_usage_seconds_total{job="kubelet", container!="", SCOPE}[$__rate_interval])))"#],
    ["Pods that use the most memory", "bytes", "{{namespace}}/{{pod}}",
     r#"topk(10, sum by (namespace, pod) (container_memory_working_set_bytes{job="kubelet", container!="", SCOPE}))"#],
];

#[rustfmt::skip]
const API_SERVER_GRAPHS: &[Graph] = &[
    ["Requests each second, by verb", "reqps", "{{verb}}",
     r#"sum by (verb) (rate(apiserver_request_total{SCOPE}[$__rate_interval]))"#],
    ["Requests each second, by reply", "reqps", "{{code}}",
     r#"sum by (code) (rate(apiserver_request_total{SCOPE}[$__rate_interval]))"#],
    ["Time within which 99% are answered, by verb", "s", "{{verb}}",
     r#"histogram_quantile(0.99, sum by (verb, le) (rate(apiserver_request_sli_duration_seconds_bucket{verb!~"WATCH|CONNECT", SCOPE}[$__rate_interval])))"#],
    ["Resources that are asked for most", "reqps", "{{resource}}",
     r#"topk(10, sum by (resource) (rate(apiserver_request_total{resource!="", SCOPE}[$__rate_interval])))"#],
    ["Requests in flight", "short", "{{request_kind}}",
     r#"sum by (request_kind) (apiserver_current_inflight_requests{SCOPE})"#],
    ["Open watches", "short", "{{resource}}",
     r#"topk(10, sum by (resource) (apiserver_longrunning_requests{verb="WATCH", SCOPE}))"#],
    ["Requests that wait, by priority level", "short", "{{priority_level}}",
     r#"sum by (priority_level) (apiserver_flowcontrol_current_inqueue_requests{SCOPE})"#],
    ["Mean time of a call to etcd", "s", "{{operation}}",
     r#"sum by (operation) (rate(etcd_request_duration_seconds_sum{SCOPE}[$__rate_interval])) / sum by (operation) (rate(etcd_request_duration_seconds_count{SCOPE}[$__rate_interval]))"#],
    ["CPU cores used", "short", "{{instance}}",
     r#"sum by (instance) (rate(process_cpu_seconds_total{SCOPE}[$__rate_interval]))"#],
    ["Memory used", "bytes", "{{instance}}",
     r#"sum by (instance) (process_resident_memory_bytes{SCOPE})"#],
];
