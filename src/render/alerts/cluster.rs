//! The few alerts for the Kubernetes cluster that are always on.

use super::alert::{Alert, WARNING};

pub const CLUSTER: &[Alert] = &[
    Alert {
        name: "NodeNotReady",
        severity: "critical",
        pending: "10m",
        expr: r#"max by (node) (kube_node_status_condition{condition="Ready", status="true"}) == 0"#,
        summary: "Node {{ $labels.node }} is not ready.",
        action: "Run kubectl describe node, and check its kubelet and its network.",
        ..WARNING
    },
    Alert {
        name: "NodeMemoryLow",
        expr: "node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes < $THRESHOLD",
        summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its memory left.",
        threshold: Some(0.05),
        action: "Find the pods that use more than they request, and give them limits.",
        ..WARNING
    },
    Alert {
        name: "NodeDiskAlmostFull",
        expr: "node_filesystem_avail_bytes / node_filesystem_size_bytes < $THRESHOLD and node_filesystem_readonly == 0",
        summary: "{{ $labels.mountpoint }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} left.",
        threshold: Some(0.05),
        action: "Remove unused images and logs, or grow the disk.",
        ..WARNING
    },
    Alert {
        name: "VolumeAlmostFull",
        expr: "min by (namespace, persistentvolumeclaim) \
               (kubelet_volume_stats_available_bytes / kubelet_volume_stats_capacity_bytes) < $THRESHOLD",
        summary: "Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} has {{ $value | humanizePercentage }} left.",
        threshold: Some(0.05),
        action: "Grow the claim, or remove data.",
        ..WARNING
    },
    Alert {
        name: "PodCrashLooping",
        // The reason is gone for a moment at each restart.
        expr: r#"max by (namespace, pod, container) (max_over_time(kube_pod_container_status_waiting_reason{reason="CrashLoopBackOff"}[5m])) == 1"#,
        summary: "Container {{ $labels.container }} of {{ $labels.namespace }}/{{ $labels.pod }} keeps crashing.",
        action: "Run kubectl logs --previous on the container.",
        ..WARNING
    },
    Alert {
        name: "DeploymentDegraded",
        expr: "max by (namespace, deployment) (kube_deployment_spec_replicas - kube_deployment_status_replicas_available) > $THRESHOLD",
        summary: "Deployment {{ $labels.namespace }}/{{ $labels.deployment }} lacks {{ $value }} of its pods.",
        threshold: Some(0.0),
        action: "Run kubectl describe on its pods that are not ready.",
        ..WARNING
    },
    Alert {
        name: "StatefulSetDegraded",
        expr: "max by (namespace, statefulset) (kube_statefulset_replicas - kube_statefulset_status_replicas_ready) > $THRESHOLD",
        summary: "StatefulSet {{ $labels.namespace }}/{{ $labels.statefulset }} lacks {{ $value }} of its pods.",
        threshold: Some(0.0),
        action: "Run kubectl describe on its pods that are not ready.",
        ..WARNING
    },
];
