use std::process::Command;

use super::super::testing::with_stack;
use super::*;

/// An alert, and its input series, each with its values when healthy and when not.
type Case = (&'static str, &'static [[&'static str; 3]]);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("TargetDown", &[[r#"up{job="a"}"#, "1 0 0 1x40", "0x40"]]),
    ("MonitorsRejected", &[
        [r#"narthex_monitors{cluster="ns/main",state="rejected"}"#, "0x40", "2x40"],
        [r#"narthex_monitors{cluster="ns/main",state="active"}"#, "5x40", "5x40"],
        [r#"narthex_monitors{cluster="ns/other",state="rejected"}"#, "5x40", "5x40"],
    ]),
    ("PrometheusReloadFailing", &[[r#"prometheus_config_last_reload_successful{job="prometheus"}"#, "1x40", "0x40"]]),
    ("PrometheusCompactionFailing", &[[r#"prometheus_tsdb_compactions_failed_total{job="prometheus"}"#, "3x40", "0+1x40"]]),
    ("RuleEvaluationFailing", &[["prometheus_rule_evaluation_failures_total", "0x12 1x28", "0+1x40"]]),
    ("RemoteWriteBehind", &[
        ["prometheus_remote_storage_queue_highest_sent_timestamp_seconds", "0+60x40", "0x40"],
        ["prometheus_remote_storage_samples_pending", "5x40", "5x40"],
    ]),
    // When healthy, it filters everything out.
    ("RemoteWriteBehind", &[
        ["prometheus_remote_storage_highest_timestamp_in_seconds", "0+60x40", "0+60x40"],
        ["prometheus_remote_storage_queue_highest_sent_timestamp_seconds", "0x40", "0+60x40"],
        ["prometheus_remote_storage_samples_pending", "0x40", "0x40"],
        ["prometheus_remote_storage_samples_failed_total", "0x5 9x35", "0+9x40"],
    ]),
    ("AlertDeliveryFailing", &[["prometheus_notifications_errors_total", "3x40", "0+1x40"]]),
    ("AlertDeliveryFailing", &[["thanos_alert_sender_errors_total", "3x40", "0+1x40"]]),
    ("NotificationsFailing", &[["alertmanager_notifications_failed_total", "3x40", "0+1x40"]]),
    ("BucketOperationsFailing", &[["thanos_objstore_bucket_operation_failures_total", "3x40", "0+1x40"]]),
    ("CompactorHalted", &[["thanos_compact_halted", "0x40", "1x40"]]),
    ("NodeNotReady", &[
        [r#"kube_node_status_condition{node="n",condition="Ready",status="true"}"#, "1x40", "0x40"],
        [r#"kube_node_status_condition{node="n",condition="Ready",status="false"}"#, "0x40", "1x40"],
    ]),
    ("NodeMemoryLow", &[["node_memory_MemAvailable_bytes", "6x40", "4x40"], ["node_memory_MemTotal_bytes", "100x40", "100x40"]]),
    ("NodeDiskAlmostFull", &[
        ["node_filesystem_avail_bytes", "0x40", "0x40"],
        ["node_filesystem_size_bytes", "100x40", "100x40"],
        ["node_filesystem_readonly", "1x40", "0x40"],
    ]),
    ("VolumeAlmostFull", &[
        ["kubelet_volume_stats_available_bytes", "15x40", "4x40"],
        ["kubelet_volume_stats_capacity_bytes", "100x40", "100x40"],
    ]),
    ("PodCrashLooping", &[[
        r#"kube_pod_container_status_waiting_reason{reason="CrashLoopBackOff"}"#, "1x3 stale", "1x20 stale 1x20",
    ]]),
    ("DeploymentDegraded", &[
        ["kube_deployment_spec_replicas", "2x40", "2x40"],
        ["kube_deployment_status_replicas_available", "2x20 1x20", "1x40"],
    ]),
    ("StatefulSetDegraded", &[
        ["kube_statefulset_replicas", "2x40", "2x40"],
        ["kube_statefulset_status_replicas_ready", "2x40", "1x40"],
    ]),
];

#[test]
#[ignore = "needs promtool"]
fn each_alert_fires_on_its_fault_and_on_nothing_else() {
    assert!(names().iter().all(|name| CASES.iter().any(|(tested, _)| tested == name)));
    let test = |(name, series): &Case, faulty: bool| {
        let input: Vec<_> = series
            .iter()
            .map(|series| json!({"series": series[0], "values": series[1 + usize::from(faulty)]}))
            .collect();
        let firing = faulty.then(|| json!({"labels": format!(r#"{{alertname="{name}"}}"#), "value": 1}));
        let expr = r#"count by (alertname) (ALERTS{alertstate="firing"})"#;
        let check = json!({"expr": expr, "eval_time": "30m", "exp_samples": Vec::from_iter(firing)});
        json!({"name": format!("{name} {faulty}"), "interval": "1m", "input_series": input, "promql_expr_test": [check]})
    };
    let tests: Vec<_> = CASES.iter().flat_map(|case| [test(case, false), test(case, true)]).collect();
    let directory = tempfile::tempdir().unwrap();
    let write = |name, content: Value| std::fs::write(directory.path().join(name), content.to_string()).unwrap();
    write("rules.yaml", with_stack(json!({}), default_alerts).unwrap());
    write("tests.yaml", json!({"rule_files": ["rules.yaml"], "tests": tests}));
    let run = Command::new("promtool").args(["test", "rules", "tests.yaml"]).current_dir(&directory).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&[run.stdout, run.stderr].concat()));
}

#[test]
fn alerts_are_switched_off_singly_or_all_at_once() {
    let with = |settings: Value| with_stack(json!({"alerting": {"defaultAlerts": settings}}), default_alerts);
    let rest = with(json!({"disabled": ["TargetDown"]})).unwrap().to_string();
    assert!(names().iter().all(|name| rest.contains(name) == (*name != "TargetDown")));
    assert_eq!((with(json!({"enabled": false})), with(json!({"disabled": names()}))), (None, None));
}
