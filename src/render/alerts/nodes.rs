//! The alerts for nodes and their kubelets.

use super::alert::{Alert, WARNING};

pub const KUBELETS: &[Alert] = &[
    Alert {
        name: "KubeletNearPodLimit",
        expr: r#"max by (node) (kubelet_running_pods) / max by (node) (kube_node_status_capacity{resource="pods"}) > $THRESHOLD"#,
        threshold: Some(0.95),
        summary: "Node {{ $labels.node }} runs {{ $value | humanizePercentage }} of the pods that it can.",
        action: "Add nodes, or raise maxPods.",
        ..WARNING
    },
    Alert {
        name: "KubeletRuntimeSlow",
        expr: "histogram_quantile(0.99, sum by (node, le) (rate(kubelet_pleg_relist_duration_seconds_bucket[5m]))) > $THRESHOLD",
        threshold: Some(5.0),
        summary: "The container runtime on {{ $labels.node }} takes {{ $value | humanizeDuration }} to list its containers.",
        action: "Check the load and the disk of the node, and the log of the runtime.",
        ..WARNING
    },
    Alert {
        name: "KubeletEvictingPods",
        pending: "1m",
        expr: "sum by (node, eviction_signal) (increase(kubelet_evictions[15m])) > 0",
        summary: "The kubelet on {{ $labels.node }} evicts pods for lack of {{ $labels.eviction_signal }}.",
        action: "Give pods requests and limits that match what they use, or add capacity.",
        ..WARNING
    },
];

pub const NODES: &[Alert] = &[
    Alert {
        name: "NodeUnderPressure",
        pending: "10m",
        expr: r#"max by (node, condition) (kube_node_status_condition{condition=~"(Disk|Memory|PID)Pressure", status="true"}) == 1"#,
        summary: "Node {{ $labels.node }} has {{ $labels.condition }}.",
        action: "Free that resource on the node. It evicts pods and takes no new ones.",
        ..WARNING
    },
    Alert {
        name: "NodeCpuSaturated",
        severity: "info",
        pending: "20m",
        expr: r#"1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[5m])) > $THRESHOLD"#,
        threshold: Some(0.95),
        summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its CPU.",
        action: "Find the pods that use more than they request on the Node dashboard.",
    },
    Alert {
        name: "NodeDiskFillingUp",
        pending: "20m",
        expr: "predict_linear(node_filesystem_avail_bytes[6h], $THRESHOLD) < 0 and node_filesystem_avail_bytes / node_filesystem_size_bytes < 0.2 and node_filesystem_readonly == 0",
        threshold: Some(86400.0),
        summary: "At this rate {{ $labels.mountpoint }} on {{ $labels.instance }} will soon be full.",
        action: "Find what writes there, or grow the disk.",
        ..WARNING
    },
    Alert {
        name: "NodeInodesLow",
        expr: "node_filesystem_files_free / (node_filesystem_files > 0) < $THRESHOLD and node_filesystem_readonly == 0",
        threshold: Some(0.05),
        summary: "{{ $labels.mountpoint }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} of its inodes left.",
        action: "Find the directory with very many small files, and remove them.",
        ..WARNING
    },
    Alert {
        name: "NodeClockUnsynchronized",
        // The kernel raises the error to 16 s when nothing corrects the clock.
        expr: "node_timex_sync_status == 0 and node_timex_maxerror_seconds >= 16",
        summary: "The clock of {{ $labels.instance }} is not synchronized.",
        action: "Check its NTP client. Certificates and samples depend on the time.",
        ..WARNING
    },
    Alert {
        name: "NodeNetworkErrors",
        expr: "(rate(node_network_receive_errs_total[5m]) + rate(node_network_transmit_errs_total[5m])) / (rate(node_network_receive_packets_total[5m]) + rate(node_network_transmit_packets_total[5m])) > $THRESHOLD",
        threshold: Some(0.01),
        summary: "{{ $value | humanizePercentage }} of the packets of {{ $labels.device }} on {{ $labels.instance }} have errors.",
        action: "Check the link, the driver and the MTU.",
        ..WARNING
    },
    Alert {
        name: "NodeConnectionTableAlmostFull",
        expr: "node_nf_conntrack_entries / (node_nf_conntrack_entries_limit > 0) > $THRESHOLD",
        threshold: Some(0.85),
        summary: "{{ $labels.instance }} tracks {{ $value | humanizePercentage }} of the connections that it can.",
        action: "Raise nf_conntrack_max, or find the pod that opens so many.",
        ..WARNING
    },
];
