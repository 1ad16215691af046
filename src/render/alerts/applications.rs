//! The alerts for workloads, Jobs, volumes and quotas.

use super::alert::{Alert, WARNING};

pub const WORKLOADS: &[Alert] = &[
    Alert {
        name: "PodNotStarting",
        expr: r#"max by (namespace, pod, phase) (kube_pod_status_phase{phase=~"Pending|Unknown"}) == 1"#,
        summary: "Pod {{ $labels.namespace }}/{{ $labels.pod }} stays {{ $labels.phase }}.",
        action: "Run kubectl describe pod, and read its events.",
        ..WARNING
    },
    Alert {
        name: "ContainerOutOfMemory",
        pending: "1m",
        expr: r#"max by (namespace, pod, container) (increase(kube_pod_container_status_restarts_total[15m])) > 0 and on (namespace, pod, container) kube_pod_container_status_last_terminated_reason{reason="OOMKilled"} == 1"#,
        summary: "Container {{ $labels.container }} of {{ $labels.namespace }}/{{ $labels.pod }} ran out of memory.",
        action: "Raise its memory limit, or find what it leaks.",
        ..WARNING
    },
    Alert {
        name: "ContainerThrottled",
        severity: "info",
        expr: r#"sum by (namespace, pod, container) (rate(container_cpu_cfs_throttled_periods_total{container!=""}[5m])) / sum by (namespace, pod, container) (rate(container_cpu_cfs_periods_total{container!=""}[5m])) > $THRESHOLD"#,
        threshold: Some(0.5),
        summary: "Container {{ $labels.container }} of {{ $labels.namespace }}/{{ $labels.pod }} hits its CPU limit {{ $value | humanizePercentage }} of the time.",
        action: "Raise or remove its CPU limit.",
        ..WARNING
    },
    Alert {
        name: "DaemonSetDegraded",
        expr: "max by (namespace, daemonset) (kube_daemonset_status_number_unavailable) > $THRESHOLD",
        threshold: Some(0.0),
        summary: "DaemonSet {{ $labels.namespace }}/{{ $labels.daemonset }} lacks {{ $value }} of its pods.",
        action: "Run kubectl describe on its pods that are not ready.",
        ..WARNING
    },
    Alert {
        name: "RolloutStuck",
        pending: "5m",
        expr: r#"max by (namespace, deployment) (kube_deployment_status_condition{condition="Progressing", status="false"}) == 1"#,
        summary: "The rollout of Deployment {{ $labels.namespace }}/{{ $labels.deployment }} has missed its deadline.",
        action: "Find why its new pods fail, or run kubectl rollout undo.",
        ..WARNING
    },
    Alert {
        name: "AutoscalerAtMaximum",
        expr: "max by (namespace, horizontalpodautoscaler) (kube_horizontalpodautoscaler_status_current_replicas >= kube_horizontalpodautoscaler_spec_max_replicas > kube_horizontalpodautoscaler_spec_min_replicas)",
        summary: "Autoscaler {{ $labels.namespace }}/{{ $labels.horizontalpodautoscaler }} stays at its maximum.",
        action: "Raise maxReplicas, or find where the load comes from.",
        ..WARNING
    },
    Alert {
        name: "DisruptionBudgetBroken",
        expr: "max by (namespace, poddisruptionbudget) (kube_poddisruptionbudget_status_desired_healthy - kube_poddisruptionbudget_status_current_healthy) > 0",
        summary: "Budget {{ $labels.namespace }}/{{ $labels.poddisruptionbudget }} lacks {{ $value }} healthy pods.",
        action: "Repair its pods. Until then their nodes can't be drained.",
        ..WARNING
    },
];

pub const JOBS: &[Alert] = &[
    Alert {
        name: "JobFailed",
        pending: "5m",
        expr: r#"max by (namespace, job_name) (kube_job_failed{condition="true"}) == 1"#,
        summary: "Job {{ $labels.namespace }}/{{ $labels.job_name }} has failed.",
        action: "Read the logs of its pods, and delete the Job to end this alert.",
        ..WARNING
    },
    Alert {
        name: "JobRunningLong",
        expr: "time() - max by (namespace, job_name) (kube_job_status_start_time and kube_job_status_active > 0) > $THRESHOLD",
        threshold: Some(43200.0),
        summary: "Job {{ $labels.namespace }}/{{ $labels.job_name }} has run for {{ $value | humanizeDuration }}.",
        action: "Check whether it hangs, and give it activeDeadlineSeconds.",
        ..WARNING
    },
    Alert {
        name: "CronJobLate",
        expr: "time() - max by (namespace, cronjob) (kube_cronjob_next_schedule_time and kube_cronjob_spec_suspend == 0) > $THRESHOLD",
        threshold: Some(3600.0),
        summary: "CronJob {{ $labels.namespace }}/{{ $labels.cronjob }} is {{ $value | humanizeDuration }} late.",
        action: "Run kubectl describe cronjob. An earlier run that has not ended may hold it back.",
        ..WARNING
    },
];

pub const VOLUMES: &[Alert] = &[
    Alert {
        name: "VolumeFillingUp",
        pending: "20m",
        expr: "min by (namespace, persistentvolumeclaim) (predict_linear(kubelet_volume_stats_available_bytes[6h], $THRESHOLD) < 0 and kubelet_volume_stats_available_bytes / kubelet_volume_stats_capacity_bytes < 0.15)",
        threshold: Some(259200.0),
        summary: "At this rate claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} will soon be full.",
        action: "Grow the claim, or shorten what its application keeps.",
        ..WARNING
    },
    Alert {
        name: "VolumeInodesLow",
        expr: "min by (namespace, persistentvolumeclaim) (kubelet_volume_stats_inodes_free / (kubelet_volume_stats_inodes > 0)) < $THRESHOLD",
        threshold: Some(0.05),
        summary: "Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} has {{ $value | humanizePercentage }} of its inodes left.",
        action: "Remove small files, or grow the claim.",
        ..WARNING
    },
    Alert {
        name: "ClaimLost",
        severity: "critical",
        pending: "5m",
        expr: r#"max by (namespace, persistentvolumeclaim) (kube_persistentvolumeclaim_status_phase{phase="Lost"}) == 1"#,
        summary: "Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} has lost its volume.",
        action: "Restore the PersistentVolume under its old name, or make the claim anew.",
        ..WARNING
    },
    Alert {
        name: "VolumeFailed",
        expr: r#"max by (persistentvolume) (kube_persistentvolume_status_phase{phase="Failed"}) == 1"#,
        summary: "Volume {{ $labels.persistentvolume }} can't be reclaimed.",
        action: "Run kubectl describe pv, and read the log of its storage driver.",
        ..WARNING
    },
];

pub const QUOTAS: &[Alert] = &[
    Alert {
        name: "QuotaAlmostUsed",
        expr: r#"max by (namespace, resourcequota, resource) (kube_resourcequota{type="used"}) / max by (namespace, resourcequota, resource) (kube_resourcequota{type="hard"} > 0) > $THRESHOLD"#,
        threshold: Some(0.9),
        summary: "Namespace {{ $labels.namespace }} uses {{ $value | humanizePercentage }} of its quota of {{ $labels.resource }}.",
        action: "Raise the quota, or remove what is no longer needed. A rollout needs room too.",
        ..WARNING
    },
    Alert {
        name: "ClusterAlmostFull",
        expr: r#"sum by (resource) (kube_pod_container_resource_requests{resource=~"cpu|memory"} and on (namespace, pod) kube_pod_status_phase{phase=~"Pending|Running"} == 1) / sum by (resource) (kube_node_status_allocatable) > $THRESHOLD"#,
        threshold: Some(0.9),
        summary: "Pods request {{ $value | humanizePercentage }} of the {{ $labels.resource }} of the cluster.",
        action: "Add nodes, or lower requests that are not used.",
        ..WARNING
    },
];
