use std::process::Command;

use super::super::testing::with_stack;
use super::*;
use crate::model::object::items;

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
    ("ApiServerErrors", &[
        [r#"apiserver_request_total{job="apiserver",code="500"}"#, "0+1x40", "0+10x40"],
        [r#"apiserver_request_total{job="apiserver",code="200"}"#, "0+100x40", "0+100x40"],
    ]),
    ("ApiServerSlow", &[
        [r#"apiserver_request_sli_duration_seconds_bucket{job="apiserver",verb="GET",le="1"}"#, "0+60x40", "0x40"],
        [r#"apiserver_request_sli_duration_seconds_bucket{job="apiserver",verb="GET",le="5"}"#, "0+60x40", "0+60x40"],
        [r#"apiserver_request_sli_duration_seconds_bucket{job="apiserver",verb="GET",le="+Inf"}"#, "0+60x40", "0+60x40"],
    ]),
    ("ApiServerRejecting", &[
        [r#"apiserver_flowcontrol_rejected_requests_total{job="apiserver"}"#, "0+1x40", "0+120x40"],
    ]),
    ("AggregatedApiUnavailable", &[
        [r#"aggregator_unavailable_apiservice{job="apiserver",name="a"}"#, "0x40", "1x40"],
    ]),
    ("WebhookUnreachable", &[
        [r#"apiserver_admission_webhook_rejection_count{job="apiserver",error_type="calling_webhook_error"}"#, "3x40", "0+1x40"],
        [r#"apiserver_admission_webhook_rejection_count{job="apiserver",error_type="no_error"}"#, "0+1x40", "0x40"],
    ]),
    ("EtcdWithoutLeader", &[
        [r#"etcd_server_has_leader{job="kube-etcd"}"#, "1x40", "0x40"],
    ]),
    ("EtcdLeaderUnstable", &[
        [r#"etcd_server_leader_changes_seen_total{job="kube-etcd"}"#, "1x15 2x25", "0+1x40"],
    ]),
    ("EtcdDiskSlow", &[
        [r#"etcd_disk_wal_fsync_duration_seconds_bucket{job="kube-etcd",le="0.008"}"#, "0+60x40", "0x40"],
        [r#"etcd_disk_wal_fsync_duration_seconds_bucket{job="kube-etcd",le="1.024"}"#, "0+60x40", "0+60x40"],
        [r#"etcd_disk_wal_fsync_duration_seconds_bucket{job="kube-etcd",le="+Inf"}"#, "0+60x40", "0+60x40"],
    ]),
    ("EtcdAlmostFull", &[
        [r#"etcd_mvcc_db_total_size_in_bytes{job="kube-etcd"}"#, "50x40", "90x40"],
        [r#"etcd_server_quota_backend_bytes{job="kube-etcd"}"#, "100x40", "100x40"],
    ]),
    ("SchedulerFailing", &[
        [r#"scheduler_schedule_attempts_total{job="kube-scheduler",result="error"}"#, "2x40", "0+1x40"],
        [r#"scheduler_schedule_attempts_total{job="kube-scheduler",result="unschedulable"}"#, "0+1x40", "0x40"],
    ]),
    ("ControllerBehind", &[
        [r#"workqueue_depth{job="kube-controller-manager",name="a"}"#, "5x40", "500x40"],
    ]),
    ("CoreDnsFailing", &[
        [r#"coredns_dns_responses_total{job="coredns",rcode="SERVFAIL"}"#, "0+1x40", "0+10x40"],
        [r#"coredns_dns_responses_total{job="coredns",rcode="NXDOMAIN"}"#, "0+100x40", "0+100x40"],
    ]),
    ("KubeProxyBehind", &[
        [r#"kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds{job="kube-proxy"}"#, "0+60x40", "0+60x40"],
        [r#"kubeproxy_sync_proxy_rules_last_timestamp_seconds{job="kube-proxy"}"#, "1+60x40", "0x40"],
    ]),
    ("ClientCertificateExpiring", &[
        [r#"apiserver_client_certificate_expiration_seconds_bucket{job="apiserver",le="345600"}"#, "0x40", "0+60x40"],
        [r#"apiserver_client_certificate_expiration_seconds_bucket{job="apiserver",le="2592000"}"#, "0x40", "0+60x40"],
        [r#"apiserver_client_certificate_expiration_seconds_bucket{job="apiserver",le="7776000"}"#, "0+60x40", "0+60x40"],
        [r#"apiserver_client_certificate_expiration_seconds_bucket{job="apiserver",le="+Inf"}"#, "0+60x40", "0+60x40"],
    ]),
    ("KubeletCertificateExpiring", &[
        ["kubelet_certificate_manager_client_ttl_seconds", "9000000x40", "9000000x40"],
        ["kubelet_certificate_manager_server_ttl_seconds", "9000000x40", "3600x40"],
    ]),
    ("KubeletCertificateRenewalFailing", &[
        ["kubelet_server_expiration_renew_errors", "2x40", "0+1x40"],
    ]),
    ("KubeletNearPodLimit", &[
        [r#"kubelet_running_pods{node="n"}"#, "50x40", "109x40"],
        [r#"kube_node_status_capacity{node="n",resource="pods"}"#, "110x40", "110x40"],
    ]),
    ("KubeletRuntimeSlow", &[
        [r#"kubelet_pleg_relist_duration_seconds_bucket{le="1"}"#, "0+60x40", "0x40"],
        [r#"kubelet_pleg_relist_duration_seconds_bucket{le="10"}"#, "0+60x40", "0+60x40"],
        [r#"kubelet_pleg_relist_duration_seconds_bucket{le="+Inf"}"#, "0+60x40", "0+60x40"],
    ]),
    ("KubeletEvictingPods", &[
        ["kubelet_evictions", "1x40", "1x20 2x20"],
    ]),
    ("NodeUnderPressure", &[
        [r#"kube_node_status_condition{node="n",condition="DiskPressure",status="true"}"#, "0x40", "1x40"],
        [r#"kube_node_status_condition{node="n",condition="DiskPressure",status="false"}"#, "1x40", "0x40"],
    ]),
    ("NodeCpuSaturated", &[
        [r#"node_cpu_seconds_total{mode="idle"}"#, "0+30x40", "0+1x40"],
    ]),
    ("NodeDiskFillingUp", &[
        ["node_filesystem_avail_bytes", "150x40", "190-1x40"],
        ["node_filesystem_size_bytes", "1000x40", "1000x40"],
        ["node_filesystem_readonly", "0x40", "0x40"],
    ]),
    ("NodeInodesLow", &[
        ["node_filesystem_files_free", "50x40", "1x40"],
        ["node_filesystem_files", "100x40", "100x40"],
        ["node_filesystem_readonly", "0x40", "0x40"],
    ]),
    ("NodeClockUnsynchronized", &[
        ["node_timex_sync_status", "0x40", "0x40"],
        ["node_timex_maxerror_seconds", "1x40", "16x40"],
    ]),
    ("NodeNetworkErrors", &[
        ["node_network_receive_errs_total", "3x40", "0+9x40"],
        ["node_network_transmit_errs_total", "0x40", "0x40"],
        ["node_network_receive_packets_total", "0+100x40", "0+100x40"],
        ["node_network_transmit_packets_total", "0+100x40", "0+100x40"],
    ]),
    ("NodeConnectionTableAlmostFull", &[
        ["node_nf_conntrack_entries", "10x40", "90x40"],
        ["node_nf_conntrack_entries_limit", "100x40", "100x40"],
    ]),
    ("PodNotStarting", &[
        [r#"kube_pod_status_phase{phase="Pending"}"#, "0x40", "1x40"],
        [r#"kube_pod_status_phase{phase="Running"}"#, "1x40", "0x40"],
    ]),
    ("ContainerOutOfMemory", &[
        ["kube_pod_container_status_restarts_total", "1x40", "1x20 2x20"],
        [r#"kube_pod_container_status_last_terminated_reason{reason="OOMKilled"}"#, "1x40", "1x40"],
    ]),
    ("ContainerThrottled", &[
        [r#"container_cpu_cfs_throttled_periods_total{container="a"}"#, "0+10x40", "0+80x40"],
        [r#"container_cpu_cfs_periods_total{container="a"}"#, "0+100x40", "0+100x40"],
    ]),
    ("DaemonSetDegraded", &[
        ["kube_daemonset_status_number_unavailable", "0x20 1x20", "1x40"],
    ]),
    ("RolloutStuck", &[
        [r#"kube_deployment_status_condition{condition="Progressing",status="false"}"#, "0x40", "1x40"],
    ]),
    ("AutoscalerAtMaximum", &[
        ["kube_horizontalpodautoscaler_status_current_replicas", "3x40", "3x40"],
        ["kube_horizontalpodautoscaler_spec_max_replicas", "3x40", "3x40"],
        ["kube_horizontalpodautoscaler_spec_min_replicas", "3x40", "1x40"],
    ]),
    ("DisruptionBudgetBroken", &[
        ["kube_poddisruptionbudget_status_desired_healthy", "2x40", "2x40"],
        ["kube_poddisruptionbudget_status_current_healthy", "2x40", "1x40"],
    ]),
    ("JobFailed", &[
        [r#"kube_job_failed{condition="true"}"#, "0x40", "1x40"],
        [r#"kube_job_failed{condition="false"}"#, "1x40", "0x40"],
    ]),
    ("JobRunningLong", &[
        ["kube_job_status_start_time", "-50000x40", "-50000x40"],
        ["kube_job_status_active", "0x40", "1x40"],
    ]),
    ("CronJobLate", &[
        ["kube_cronjob_next_schedule_time", "-5000x40", "-5000x40"],
        ["kube_cronjob_spec_suspend", "1x40", "0x40"],
    ]),
    ("VolumeFillingUp", &[
        ["kubelet_volume_stats_available_bytes", "140x40", "140-1x40"],
        ["kubelet_volume_stats_capacity_bytes", "1000x40", "1000x40"],
    ]),
    ("VolumeInodesLow", &[
        ["kubelet_volume_stats_inodes_free", "0x40", "1x40"],
        ["kubelet_volume_stats_inodes", "0x40", "100x40"],
    ]),
    ("ClaimLost", &[
        [r#"kube_persistentvolumeclaim_status_phase{phase="Lost"}"#, "0x40", "1x40"],
    ]),
    ("VolumeFailed", &[
        [r#"kube_persistentvolume_status_phase{phase="Failed"}"#, "0x40", "1x40"],
    ]),
    ("QuotaAlmostUsed", &[
        [r#"kube_resourcequota{type="used"}"#, "5x40", "95x40"],
        [r#"kube_resourcequota{type="hard"}"#, "100x40", "100x40"],
    ]),
    ("ClusterAlmostFull", &[
        [r#"kube_pod_container_resource_requests{resource="cpu"}"#, "95x40", "95x40"],
        [r#"kube_pod_status_phase{phase="Running"}"#, "0x40", "1x40"],
        [r#"kube_node_status_allocatable{resource="cpu"}"#, "100x40", "100x40"],
    ]),
];

const INTAKE_UP: [&str; 3] = [r#"up{job="narthex-intake"}"#, "1x40", "1x40"];

#[rustfmt::skip]
const CASES_OF_A_HUB: &[Case] = &[
    ("IntakeDown", &[[r#"up{job="narthex-intake"}"#, "1x40", "1x5"], [r#"up{job="narthex-intake",cluster="a"}"#, "0x40", "1x40"]]),
    ("MemberSilent", &[
        INTAKE_UP,
        [r#"narthex_intake_member_state{member="a",state="Silent"}"#, "1x3", "1x40"],
        [r#"narthex_intake_member_state{member="b",state="Suspended"}"#, "1x40", "1x40"],
    ]),
    ("MemberSilent", &[INTAKE_UP, [r#"narthex_intake_member_state{member="a",state="Conflict"}"#, "1x3", "1x40"]]),
    ("MemberWritesRefused", &[
        INTAKE_UP,
        [r#"narthex_intake_refusals_total{member="a",reason="WrongLabel"}"#, "0x25 3x15", "0+1x40"],
        [r#"narthex_intake_refusals_total{member="a",reason="WrongKey"}"#, "0+1x40", "0x40"],
    ]),
    // When healthy, only a member's target is down.
    ("TargetDown", &[INTAKE_UP, [r#"up{job="a",cluster="east"}"#, "0x40", "1x40"], [r#"up{job="a"}"#, "1x40", "0x40"]]),
    ("MonitorsRejected", &[INTAKE_UP, [r#"narthex_monitors{cluster="ns/main",state="rejected"}"#, "0x40", "2x40"]]),
];

#[test]
#[ignore = "needs promtool"]
fn each_alert_fires_on_its_fault_and_on_nothing_else() {
    let is_tested = |name: &&str| CASES.iter().chain(CASES_OF_A_HUB).any(|(tested, _)| tested == name);
    assert!(names().iter().all(|name| *name == "Watchdog" || is_tested(name)));
    assert_fire(json!({"recommended": true}), CASES);
    assert_fire(json!({"recommended": true, "hub": {"enabled": true}}), CASES_OF_A_HUB);
}

#[test]
fn a_hubs_alerts_read_only_its_own_series() {
    let file = with_stack(json!({"recommended": true, "hub": {"enabled": true}}), default_alerts).unwrap();
    let rules = items(&file["groups"]).iter().flat_map(|group| items(&group["rules"]));
    let unconfined = rules.filter(|rule| !rule["expr"].as_str().unwrap().contains(r#"cluster="""#));
    assert_eq!(Vec::from_iter(unconfined.map(|rule| &rule["alert"])), ["MonitorsRejected", "Watchdog"]);
}

fn assert_fire(spec: Value, cases: &[Case]) {
    let test = |(name, series): &Case, faulty: bool| {
        let input: Vec<_> = series
            .iter()
            .map(|series| json!({"series": series[0], "values": series[1 + usize::from(faulty)]}))
            .collect();
        let firing = faulty.then(|| json!({"labels": format!(r#"{{alertname="{name}"}}"#), "value": 1}));
        let heartbeat = json!({"labels": r#"{alertname="Watchdog"}"#, "value": 1});
        let expr = r#"count by (alertname) (ALERTS{alertstate="firing"})"#;
        let check = json!({"expr": expr, "eval_time": "30m", "exp_samples": Vec::from_iter(firing.into_iter().chain([heartbeat]))});
        json!({"name": format!("{name} {faulty}"), "interval": "1m", "input_series": input, "promql_expr_test": [check]})
    };
    let tests: Vec<_> = cases.iter().flat_map(|case| [test(case, false), test(case, true)]).collect();
    let directory = tempfile::tempdir().unwrap();
    let write = |name, content: Value| std::fs::write(directory.path().join(name), content.to_string()).unwrap();
    write("rules.yaml", with_stack(spec, default_alerts).unwrap());
    write("tests.yaml", json!({"rule_files": ["rules.yaml"], "tests": tests}));
    let run = Command::new("promtool").args(["test", "rules", "tests.yaml"]).current_dir(&directory).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&[run.stdout, run.stderr].concat()));
}

fn with(recommended: bool, settings: Value) -> Vec<Value> {
    let spec = json!({"recommended": recommended, "alerting": {"defaultAlerts": settings}});
    let file = with_stack(spec, default_alerts).unwrap_or_default();
    items(&file["groups"]).iter().flat_map(|group| items(&group["rules"])).cloned().collect()
}

#[test]
fn alerts_are_switched_singly_in_groups_or_all_at_once() {
    let all = names().len() - fleet::FLEET.len();
    let count = |recommended, settings| with(recommended, settings).len();
    assert_eq!([count(false, json!({})), count(true, json!({}))], [17, all]);
    assert!(with(false, json!({"disabled": ["TargetDown"]})).iter().all(|rule| rule["alert"] != "TargetDown"));
    assert_eq!(count(false, json!({"groups": {"heartbeat": true}})), 18);
    assert_eq!(count(true, json!({"groups": {"heartbeat": false}})), all - 1);
    assert_eq!([count(true, json!({"enabled": false})), count(true, json!({"disabled": names()}))], [0, 0]);
}

#[test]
fn one_alert_is_changed_and_all_get_the_labels() {
    let change = json!({"threshold": 0.2, "for": "1h", "severity": "page"});
    let rules = with(true, json!({"labels": {"team": "{{ a"}, "overrides": {"NodeMemoryLow": change}}));
    assert!(
        rules.iter().all(|rule| rule["labels"]["team"] == r#"{{"{{"}} a"# && rule["annotations"]["description"] != "")
    );
    let changed = Vec::from_iter(rules.iter().filter(|rule| rule["labels"]["severity"] == "page"));
    let [rule] = changed[..] else { panic!("{changed:?}") };
    assert!(rule["for"] == "1h" && rule["expr"].as_str().unwrap().ends_with("MemTotal_bytes < 0.2"));
    assert!(
        groups().flat_map(|group| group.1).all(|alert| alert.expr.contains("$THRESHOLD") == alert.threshold.is_some())
    );
}

#[test]
fn only_alerts_that_were_asked_for_miss_their_exporters() {
    let lacking = |spec: Value| with_stack(spec, |stack| lacking_exporters(stack.spec));
    assert!(lacking(json!({})).is_empty());
    assert_eq!(lacking(json!({"recommended": true, "nodeExporter": {"enabled": true}})), ["kubeStateMetrics"]);
    assert!(lacking(json!({"alerting": {"defaultAlerts": {"groups": {"certificates": true}}}})).is_empty());
}
