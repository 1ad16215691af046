use serde_json::{Value, from_value, json};

use super::*;
use crate::model::testing::cluster;

fn compared(old: Value, ours: Value) -> Comparison {
    let excluded = ["kubelet", "prometheus"].map(|name| format!("ServiceMonitor/ns/{name}"));
    let spec = from_value(json!({"monitors": {"excluded": excluded}})).unwrap();
    compare(&from_value(old).unwrap(), &from_value(ours).unwrap(), &cluster(), &spec)
}

fn target(pool: &str, url: &str, labels: Value, health: &str) -> Value {
    json!({"scrapePool": pool, "scrapeUrl": url, "labels": labels, "health": health})
}

#[test]
fn a_users_target_must_have_the_same_labels_and_health() {
    let of = |url: &str, pod: &str, health| target("serviceMonitor/shop/tills/0", url, json!({"pod": pod}), health);
    let old = json!({"targets": [of("same", "a", "up"), of("ill", "b", "up"), of("renamed", "c", "up"), of("gone", "d", "up")]});
    let ours = json!({"targets": [of("same", "a", "up"), of("ill", "b", "down"), of("renamed", "x", "up"), of("new", "e", "up")]});
    let expected = [
        r#"target ill {pod="b"} is up in the old and down in ours"#,
        r#"target renamed {pod="c"} has other labels in ours: pod "c" -> "x""#,
        r#"target gone {pod="d"} is only in the old"#,
        r#"target new {pod="e"} is only in ours, and up"#,
    ];
    assert_eq!(compared(old.clone(), ours).differences, expected);
    assert!(compared(old.clone(), old).differences.is_empty());
}

#[test]
fn each_stacks_own_pods_are_expected_while_they_have_a_healthy_successor() {
    let old = json!({"targets": [
        target("serviceMonitor/ns/kubelet/0", "node", json!({"job": "kubelet", "service": "old"}), "up"),
        target("serviceMonitor/ns/prometheus/0", "old", json!({"job": "old-prometheus"}), "up"),
        target("serviceMonitor/ns/prometheus/1", "old:8080", json!({"container": "config-reloader"}), "up"),
    ]});
    let kubelet = target("kubelet", "node", json!({"job": "kubelet"}), "up");
    let with =
        |health| json!({"targets": [kubelet, target("prometheus", "new", json!({"job": "prometheus"}), health)]});
    let healthy = compared(old.clone(), with("up"));
    assert_eq!((healthy.differences.len(), healthy.expected.len()), (0, 4));
    assert!(compared(old.clone(), with("down")).differences[0].ends_with("is only in ours, and down"));
    assert_eq!(compared(old, json!({})).differences.len(), 2);
}

#[test]
fn rules_count_by_name_and_alerts_by_their_labels() {
    let rule = |name: &str, health: &str| json!({"group": "g", "name": name, "health": health});
    let alert = |name: &str, state: &str| json!({"labels": {"alertname": name}, "state": state});
    let of_operator = json!({"name": "Busy", "query": "prometheus_operator_ready == 0"});
    let old = json!({
        "rules": [rule("Twice", "ok"), rule("Ill", "ok"), of_operator],
        "alerts": [alert("Late", "firing"), alert("Gone", "firing"), alert("Soon", "pending")],
    });
    let ours = json!({"rules": [rule("Twice", "ok"), rule("Twice", "ok"), rule("Ill", "err")], "alerts": [alert("Late", "pending")]});
    let expected = [
        "rule Ill of group g is ok in the old and err in ours",
        "rule Twice of group g is only in ours, and ok",
        r#"alert {alertname="Late"} is firing in the old and pending in ours"#,
        r#"alert {alertname="Gone"} fires only in the old"#,
    ];
    assert_eq!(compared(old, ours).differences, expected);
}

#[test]
fn a_retention_is_held_to_what_the_old_volume_has() {
    let warnings = |days: u64, gibibytes: u64| {
        let metrics = format!(
            "prometheus_tsdb_lowest_timestamp_seconds 0\nprometheus_tsdb_storage_blocks_bytes {}",
            gibibytes << 30
        );
        let spec = from_value(json!({"prometheus": {"retention": "10d"}})).unwrap();
        retention_warnings(&metrics, &spec, Duration::from_secs(days * 24 * 3600)).join(" ")
    };
    assert_eq!(warnings(11, 7), "");
    assert!(warnings(12, 7).contains("288 hours") && warnings(1, 9).contains("9216 MiB"));
}

#[test]
fn each_node_needs_its_exporter_and_its_alerts_may_name_another_pod() {
    let exporter = |pool: &str, url: &str| target(pool, url, json!({"job": "node-exporter"}), "up");
    let alerts =
        |pod: &str| json!([{"labels": {"alertname": "Full", "job": "node-exporter", "pod": pod}, "state": "firing"}]);
    let old = ["a", "b"].map(|url| exporter("serviceMonitor/ns/prometheus/0", url));
    let ours = json!({"targets": [exporter("serviceMonitor/ns/main-node-exporter/0", "c")], "alerts": alerts("new")});
    let found = compared(json!({"targets": old, "alerts": alerts("old")}), ours).differences;
    assert_eq!(found, [r#"target b {job="node-exporter"} is only in the old"#]);
}
