//! The alerts for the API server, the rest of the control plane, and certificates.

use super::alert::{Alert, WARNING};

pub const API_SERVER: &[Alert] = &[
    Alert {
        name: "ApiServerErrors",
        severity: "critical",
        pending: "10m",
        expr: r#"sum(rate(apiserver_request_total{job="apiserver", code=~"5.."}[5m])) / sum(rate(apiserver_request_total{job="apiserver"}[5m])) > $THRESHOLD"#,
        threshold: Some(0.05),
        summary: "The API server fails {{ $value | humanizePercentage }} of its requests.",
        action: "Check etcd, and which resources fail on the API server dashboard.",
    },
    Alert {
        name: "ApiServerSlow",
        expr: r#"histogram_quantile(0.99, sum by (verb, le) (rate(apiserver_request_sli_duration_seconds_bucket{job="apiserver", verb=~"GET|POST|PUT|PATCH|DELETE"}[5m]))) > $THRESHOLD"#,
        threshold: Some(2.0),
        summary: "One in a hundred {{ $labels.verb }} requests to the API server takes over {{ $value | humanizeDuration }}.",
        action: "Check the disks of etcd, and look for a client that lists too much.",
        ..WARNING
    },
    Alert {
        name: "ApiServerRejecting",
        expr: r#"sum by (priority_level) (rate(apiserver_flowcontrol_rejected_requests_total{job="apiserver"}[5m])) > $THRESHOLD"#,
        threshold: Some(1.0),
        summary: "The API server turns away requests of priority level {{ $labels.priority_level }}.",
        action: "Slow the client down, or give that level a larger share.",
        ..WARNING
    },
    Alert {
        name: "AggregatedApiUnavailable",
        expr: r#"max by (name) (aggregator_unavailable_apiservice{job="apiserver"}) == 1"#,
        summary: "The APIService {{ $labels.name }} doesn't answer.",
        action: "Repair its backend, or delete the APIService. Until then no namespace can be deleted.",
        ..WARNING
    },
    Alert {
        name: "WebhookUnreachable",
        expr: r#"sum by (name) (increase(apiserver_admission_webhook_rejection_count{job="apiserver", error_type="calling_webhook_error"}[10m])) > 0"#,
        summary: "Writes fail because the webhook {{ $labels.name }} can't be called.",
        action: "Repair its pods or its certificate, or remove the webhook.",
        ..WARNING
    },
];

pub const CONTROL_PLANE: &[Alert] = &[
    Alert {
        name: "EtcdWithoutLeader",
        severity: "critical",
        pending: "2m",
        expr: r#"etcd_server_has_leader{job="kube-etcd"} == 0"#,
        summary: "The etcd member {{ $labels.instance }} has no leader.",
        action: "Bring back the members that are down, and check the network between them.",
        ..WARNING
    },
    Alert {
        name: "EtcdLeaderUnstable",
        pending: "5m",
        expr: r#"max(increase(etcd_server_leader_changes_seen_total{job="kube-etcd"}[15m])) > $THRESHOLD"#,
        threshold: Some(4.0),
        summary: "etcd keeps electing new leaders.",
        action: "Check the disks and the CPU of its members, and the network between them.",
        ..WARNING
    },
    Alert {
        name: "EtcdDiskSlow",
        expr: r#"histogram_quantile(0.99, sum by (instance, le) (rate(etcd_disk_wal_fsync_duration_seconds_bucket{job="kube-etcd"}[5m]))) > $THRESHOLD"#,
        threshold: Some(0.25),
        summary: "The etcd member {{ $labels.instance }} waits {{ $value | humanizeDuration }} for its disk.",
        action: "Give etcd a faster disk, or one of its own.",
        ..WARNING
    },
    Alert {
        name: "EtcdAlmostFull",
        severity: "critical",
        expr: r#"etcd_mvcc_db_total_size_in_bytes{job="kube-etcd"} / etcd_server_quota_backend_bytes > $THRESHOLD"#,
        threshold: Some(0.85),
        summary: "The etcd member {{ $labels.instance }} has used {{ $value | humanizePercentage }} of its quota.",
        action: "Defragment it, remove objects, or raise the quota. At the quota it takes no writes.",
        ..WARNING
    },
    Alert {
        name: "SchedulerFailing",
        expr: r#"sum(increase(scheduler_schedule_attempts_total{job="kube-scheduler", result="error"}[10m])) > 0"#,
        summary: "The scheduler keeps failing on pods.",
        action: "Read its log. A pod that merely fits no node is not counted.",
        ..WARNING
    },
    Alert {
        name: "ControllerBehind",
        expr: r#"max by (name) (workqueue_depth{job="kube-controller-manager"}) > $THRESHOLD"#,
        threshold: Some(100.0),
        summary: "{{ $value }} items wait for the controller {{ $labels.name }}.",
        action: "Read the log of the controller manager, and check whether it is throttled.",
        ..WARNING
    },
    Alert {
        name: "CoreDnsFailing",
        severity: "critical",
        pending: "10m",
        expr: r#"sum(rate(coredns_dns_responses_total{job="coredns", rcode="SERVFAIL"}[5m])) / sum(rate(coredns_dns_responses_total{job="coredns"}[5m])) > $THRESHOLD"#,
        threshold: Some(0.03),
        summary: "CoreDNS fails {{ $value | humanizePercentage }} of its queries.",
        action: "Read its log, and check the upstream resolvers.",
    },
    Alert {
        name: "KubeProxyBehind",
        expr: r#"max by (instance) (kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds{job="kube-proxy"} - kubeproxy_sync_proxy_rules_last_timestamp_seconds) > $THRESHOLD"#,
        threshold: Some(120.0),
        summary: "kube-proxy at {{ $labels.instance }} is {{ $value | humanizeDuration }} behind the Services.",
        action: "Read its log. Traffic from that node may go to pods that are gone.",
        ..WARNING
    },
];

pub const CERTIFICATES: &[Alert] = &[
    Alert {
        name: "ClientCertificateExpiring",
        expr: r#"histogram_quantile(0.01, sum by (le) (rate(apiserver_client_certificate_expiration_seconds_bucket{job="apiserver"}[5m]))) < $THRESHOLD"#,
        threshold: Some(604800.0),
        summary: "A client's certificate for the API server expires in about {{ $value | humanizeDuration }}.",
        action: "Renew the certificates of the control plane and of kubeconfigs; kubeadm certs check-expiration lists them.",
        ..WARNING
    },
    Alert {
        name: "KubeletCertificateExpiring",
        expr: "min by (node) (kubelet_certificate_manager_client_ttl_seconds < $THRESHOLD or kubelet_certificate_manager_server_ttl_seconds < $THRESHOLD)",
        threshold: Some(604800.0),
        summary: "A certificate of the kubelet on {{ $labels.node }} expires in {{ $value | humanizeDuration }}.",
        action: "Run kubectl get csr, and approve its request.",
        ..WARNING
    },
    Alert {
        name: "KubeletCertificateRenewalFailing",
        expr: "sum by (node) (increase(kubelet_certificate_manager_client_expiration_renew_errors[20m]) > 0 or increase(kubelet_server_expiration_renew_errors[20m]) > 0)",
        summary: "The kubelet on {{ $labels.node }} can't renew a certificate.",
        action: "Read its log, and check that something signs its requests.",
        ..WARNING
    },
];
