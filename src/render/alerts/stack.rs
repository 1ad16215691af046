//! The alerts for the monitoring stack itself.

use super::alert::{Alert, WARNING};

pub const STACK: &[Alert] = &[
    Alert {
        name: "TargetDown",
        pending: "10m",
        expr: "up == 0",
        summary: "Target {{ $labels.instance }} of job {{ $labels.job }} can't be scraped.",
        action: "Run narthex explain on its monitor, which has the error.",
        ..WARNING
    },
    Alert {
        name: "MonitorsRejected",
        expr: r#"max by (cluster, state) (narthex_monitors{cluster="$CLUSTER", state!="active"}) > 0"#,
        summary: "{{ $value }} monitors or rules are {{ $labels.state }}. Run narthex monitors.",
        action: "Correct the objects that narthex monitors --state stale,rejected lists.",
        ..WARNING
    },
    Alert {
        name: "PrometheusReloadFailing",
        pending: "10m",
        expr: r#"prometheus_config_last_reload_successful{job="prometheus"} == 0"#,
        summary: "{{ $labels.pod }} can't load its config.",
        action: "Run narthex status, and read the log of the pod.",
        ..WARNING
    },
    Alert {
        name: "PrometheusCompactionFailing",
        expr: r#"increase(prometheus_tsdb_compactions_failed_total{job="prometheus"}[10m]) > 0"#,
        summary: "{{ $labels.pod }} can't write blocks to its volume.",
        action: "Check that the volume has room, and read the log of the pod.",
        ..WARNING
    },
    Alert {
        name: "RuleEvaluationFailing",
        expr: "increase(prometheus_rule_evaluation_failures_total[10m]) > 0",
        summary: "{{ $labels.pod }} can't evaluate a rule of {{ $labels.rule_group }}.",
        action: "Run narthex monitors --unhealthy to find the rule, and narthex explain for its error.",
        ..WARNING
    },
    Alert {
        name: "RemoteWriteBehind",
        // A refused sample counts as sent. A write that filters everything out has sent none, and has none pending.
        expr: "increase(prometheus_remote_storage_samples_failed_total[5m]) > 0 \
               or (time() - prometheus_remote_storage_queue_highest_sent_timestamp_seconds > $THRESHOLD \
               and prometheus_remote_storage_samples_pending > 0)",
        summary: "Remote write {{ $labels.remote_name }} of {{ $labels.pod }} loses samples, or is behind. Run narthex status.",
        threshold: Some(300.0),
        action: "Correct the cause that status names, or give the receiver more capacity.",
        ..WARNING
    },
    Alert {
        name: "AlertDeliveryFailing",
        severity: "critical",
        expr: "increase(prometheus_notifications_errors_total[10m]) > 0 or increase(thanos_alert_sender_errors_total[10m]) > 0",
        summary: "{{ $labels.pod }} can't send alerts to {{ $labels.alertmanager }}.",
        action: "Check that the Alertmanager runs, and that no NetworkPolicy blocks it.",
        ..WARNING
    },
    Alert {
        name: "NotificationsFailing",
        severity: "critical",
        expr: "sum by (namespace, pod, integration) (increase(alertmanager_notifications_failed_total[10m])) > 0",
        summary: "{{ $labels.pod }} can't notify through {{ $labels.integration }}.",
        action: "Read the log of the pod, and check the address and credentials of the receiver.",
        ..WARNING
    },
    Alert {
        name: "BucketOperationsFailing",
        severity: "critical",
        expr: "sum by (namespace, pod) (increase(thanos_objstore_bucket_operation_failures_total[10m])) > 0",
        summary: "{{ $labels.pod }} can't use the bucket.",
        action: "Run narthex status, and check that the key may read and write.",
        ..WARNING
    },
    Alert {
        name: "CompactorHalted",
        severity: "critical",
        pending: "5m",
        expr: "thanos_compact_halted == 1",
        summary: "{{ $labels.pod }} has halted, so retention is not enforced. See its log.",
        action: "Repair or remove the blocks that its log names, and restart it.",
        ..WARNING
    },
];

/// The name is the one that routes to a dead man's switch commonly match.
pub const HEARTBEAT: &[Alert] = &[Alert {
    name: "Watchdog",
    severity: "none",
    pending: "0s",
    expr: "vector(1)",
    summary: "Alerting works. This alert always fires.",
    action: "Route it to a service that notifies you when it stops arriving.",
    ..WARNING
}];
