//! Narthex's own alerts. None uses `absent`, so one whose component doesn't run stays silent.

use serde_json::{Value, json};

use super::stack::Stack;
use crate::model::spec::Spec;

struct Alert {
    name: &'static str,
    severity: &'static str,
    pending: &'static str,
    /// `$CLUSTER` stands for the cluster's namespace and name.
    expr: &'static str,
    summary: &'static str,
}

const STACK: &[Alert] = &[
    Alert {
        name: "TargetDown",
        severity: "warning",
        pending: "10m",
        expr: "up == 0",
        summary: "Target {{ $labels.instance }} of job {{ $labels.job }} can't be scraped.",
    },
    Alert {
        name: "MonitorsRejected",
        severity: "warning",
        pending: "15m",
        expr: r#"max by (cluster, state) (narthex_monitors{cluster="$CLUSTER", state!="active"}) > 0"#,
        summary: "{{ $value }} monitors or rules are {{ $labels.state }}. Run narthex monitors.",
    },
    Alert {
        name: "PrometheusReloadFailing",
        severity: "warning",
        pending: "10m",
        expr: r#"prometheus_config_last_reload_successful{job="prometheus"} == 0"#,
        summary: "{{ $labels.pod }} can't load its config.",
    },
    Alert {
        name: "PrometheusCompactionFailing",
        severity: "warning",
        pending: "15m",
        expr: r#"increase(prometheus_tsdb_compactions_failed_total{job="prometheus"}[10m]) > 0"#,
        summary: "{{ $labels.pod }} can't write blocks to its volume.",
    },
    Alert {
        name: "RuleEvaluationFailing",
        severity: "warning",
        pending: "15m",
        expr: "increase(prometheus_rule_evaluation_failures_total[10m]) > 0",
        summary: "{{ $labels.pod }} can't evaluate a rule of {{ $labels.rule_group }}.",
    },
    Alert {
        name: "RemoteWriteBehind",
        severity: "warning",
        pending: "15m",
        // A refused sample counts as sent. A write that filters everything out has sent none, and has none pending.
        expr: "increase(prometheus_remote_storage_samples_failed_total[5m]) > 0 \
               or (time() - prometheus_remote_storage_queue_highest_sent_timestamp_seconds > 300 \
               and prometheus_remote_storage_samples_pending > 0)",
        summary: "Remote write {{ $labels.remote_name }} of {{ $labels.pod }} loses samples, or is over five minutes \
                  behind. Run narthex status.",
    },
    Alert {
        name: "AlertDeliveryFailing",
        severity: "critical",
        pending: "15m",
        expr: "increase(prometheus_notifications_errors_total[10m]) > 0 or increase(thanos_alert_sender_errors_total[10m]) > 0",
        summary: "{{ $labels.pod }} can't send alerts to {{ $labels.alertmanager }}.",
    },
    Alert {
        name: "NotificationsFailing",
        severity: "critical",
        pending: "15m",
        expr: "sum by (namespace, pod, integration) (increase(alertmanager_notifications_failed_total[10m])) > 0",
        summary: "{{ $labels.pod }} can't notify through {{ $labels.integration }}.",
    },
    Alert {
        name: "BucketOperationsFailing",
        severity: "critical",
        pending: "15m",
        expr: "sum by (namespace, pod) (increase(thanos_objstore_bucket_operation_failures_total[10m])) > 0",
        summary: "{{ $labels.pod }} can't use the bucket.",
    },
    Alert {
        name: "CompactorHalted",
        severity: "critical",
        pending: "5m",
        expr: "thanos_compact_halted == 1",
        summary: "{{ $labels.pod }} has halted, so retention is not enforced. See its log.",
    },
];

const CLUSTER: &[Alert] = &[
    Alert {
        name: "NodeNotReady",
        severity: "critical",
        pending: "10m",
        expr: r#"max by (node) (kube_node_status_condition{condition="Ready", status="true"}) == 0"#,
        summary: "Node {{ $labels.node }} is not ready.",
    },
    Alert {
        name: "NodeMemoryLow",
        severity: "warning",
        pending: "15m",
        expr: "node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes < 0.05",
        summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its memory left.",
    },
    Alert {
        name: "NodeDiskAlmostFull",
        severity: "warning",
        pending: "15m",
        expr: "node_filesystem_avail_bytes / node_filesystem_size_bytes < 0.05 and node_filesystem_readonly == 0",
        summary: "{{ $labels.mountpoint }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} left.",
    },
    Alert {
        name: "VolumeAlmostFull",
        severity: "warning",
        pending: "15m",
        expr: "min by (namespace, persistentvolumeclaim) \
               (kubelet_volume_stats_available_bytes / kubelet_volume_stats_capacity_bytes) < 0.05",
        summary: "Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} has {{ $value | humanizePercentage }} left.",
    },
    Alert {
        name: "PodCrashLooping",
        severity: "warning",
        pending: "15m",
        // The reason is gone for a moment at each restart.
        expr: r#"max by (namespace, pod, container) (max_over_time(kube_pod_container_status_waiting_reason{reason="CrashLoopBackOff"}[5m])) == 1"#,
        summary: "Container {{ $labels.container }} of {{ $labels.namespace }}/{{ $labels.pod }} keeps crashing.",
    },
    Alert {
        name: "DeploymentDegraded",
        severity: "warning",
        pending: "15m",
        expr: "max by (namespace, deployment) (kube_deployment_spec_replicas - kube_deployment_status_replicas_available) > 0",
        summary: "Deployment {{ $labels.namespace }}/{{ $labels.deployment }} lacks {{ $value }} of its pods.",
    },
    Alert {
        name: "StatefulSetDegraded",
        severity: "warning",
        pending: "15m",
        expr: "max by (namespace, statefulset) (kube_statefulset_replicas - kube_statefulset_status_replicas_ready) > 0",
        summary: "StatefulSet {{ $labels.namespace }}/{{ $labels.statefulset }} lacks {{ $value }} of its pods.",
    },
];

pub fn names() -> Vec<&'static str> {
    STACK.iter().chain(CLUSTER).map(|alert| alert.name).collect()
}

pub fn enabled_names(spec: &Spec) -> Vec<&'static str> {
    let settings = &spec.alerting.default_alerts;
    names().into_iter().filter(|name| settings.enabled && !settings.disabled.iter().any(|off| off == name)).collect()
}

/// The spec of a PrometheusRule, or None when every alert is switched off.
pub fn default_alerts(stack: &Stack) -> Option<Value> {
    let enabled = enabled_names(stack.spec);
    let is_on = |alert: &&Alert| enabled.contains(&alert.name);
    let rule = |alert: &Alert| {
        json!({
            "alert": alert.name,
            "expr": alert.expr.replace("$CLUSTER", &stack.id.to_string()),
            "for": alert.pending,
            "labels": {"severity": alert.severity},
            "annotations": {"summary": alert.summary},
        })
    };
    let group = |(name, alerts): (&str, &[Alert])| {
        let rules: Vec<_> = alerts.iter().filter(is_on).map(rule).collect();
        (!rules.is_empty()).then(|| json!({"name": name, "interval": "30s", "rules": rules}))
    };
    let groups: Vec<_> =
        [("narthex-stack", STACK), ("narthex-cluster", CLUSTER)].into_iter().filter_map(group).collect();
    (!groups.is_empty()).then(|| json!({"groups": groups}))
}

#[cfg(test)]
mod tests;
