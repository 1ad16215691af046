//! A hub's dashboard, with one line for each member.

use super::board::{Board, Graph, PLAIN};

pub const FLEET: Board = Board {
    uid: "narthex-fleet",
    title: "Fleet",
    graphs: &[FLEET_GRAPHS],
    scope: r#"cluster=~"$cluster", cluster!="""#,
    ..PLAIN
};

#[rustfmt::skip]
const FLEET_GRAPHS: &[Graph] = &[
    ["Members, by state", "short", "{{state}}",
     r#"count by (state) (group by (member, state) (narthex_intake_member_state{cluster="", member=~"$cluster"}))"#],
    ["Samples accepted each second", "short", "{{member}}",
     r#"sum by (member) (rate(narthex_intake_samples_total{cluster="", member=~"$cluster"}[$__rate_interval]))"#],
    ["Time since the last accepted write", "s", "{{member}}",
     r#"time() - max by (member) (narthex_intake_last_write_timestamp_seconds{cluster="", member=~"$cluster"})"#],
    ["Requests refused each second", "reqps", "{{member}} {{reason}}",
     r#"sum by (member, reason) (rate(narthex_intake_refusals_total{cluster="", member=~"$cluster"}[$__rate_interval]))"#],
    ["Targets down", "short", "{{cluster}}", "sum by (cluster) (1 - up{SCOPE})"],
    ["Firing alerts", "short", "{{cluster}}", r#"count by (cluster) (ALERTS{alertstate="firing", SCOPE})"#],
    ["CPU cores used", "short", "{{cluster}}",
     r#"sum by (cluster) (rate(container_cpu_usage_seconds_total{job="kubelet", id="/", SCOPE}[$__rate_interval]))"#],
    ["Memory used", "bytes", "{{cluster}}",
     r#"sum by (cluster) (container_memory_working_set_bytes{job="kubelet", id="/", SCOPE})"#],
    ["Running pods", "short", "{{cluster}}", r#"sum by (cluster) (kubelet_running_pods{job="kubelet", SCOPE})"#],
    ["Active series", "short", "{{cluster}}", r#"sum by (cluster) (prometheus_tsdb_head_series{job="prometheus", SCOPE})"#],
];
