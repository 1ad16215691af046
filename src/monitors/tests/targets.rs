//! Runs the generated relabelings in promtool, with static targets in place of Kubernetes's.

use super::*;
use crate::syntax::testing::promtool_targets;

/// The labels of what the job keeps of `discovered`, whose label names lack the prefix `__meta_kubernetes_`.
fn kept(kind: MonitorKind, spec: &str, discovered: &str) -> Vec<Value> {
    let group = |(index, labels): (usize, &Value)| {
        let labels = labels
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (format!("__meta_kubernetes_{name}"), value.clone()));
        json!({"targets": [format!("t{index}")], "labels": Value::from_iter(labels)})
    };
    let groups = Value::from_iter(value(discovered).as_array().unwrap().iter().enumerate().map(group));
    let rules = first_job(&build(kind, spec).unwrap())["relabel_configs"].take();
    let config = json!({"scrape_configs": [{"job_name": "a", "static_configs": groups, "relabel_configs": rules}]});
    let mut targets = promtool_targets(&yaml::to_flow(&config), "a");
    for labels in &mut targets {
        labels.as_object_mut().unwrap().retain(|name, _| !name.starts_with("__"));
    }
    targets
}

#[test]
#[ignore = "needs promtool"]
fn selectors_match_text_exactly_and_tell_absent_from_empty() {
    let spec = "{selector: {matchLabels: {watched: '', version: '1.2'}}, endpoints: [{}]}";
    let discovered = "[{service_label_version: '1.2', service_labelpresent_watched: 'true'}, \
                       {service_label_version: '1-2', service_labelpresent_watched: 'true'}, \
                       {service_label_version: '1.2'}, \
                       {service_label_version: '1.2', service_labelpresent_watched: 'true', service_label_watched: a}]";
    assert_eq!(kept(MonitorKind::ServiceMonitor, spec, discovered), [json!({"instance": "t0"})]);
}

#[test]
#[ignore = "needs promtool"]
fn a_service_monitors_targets_get_the_operators_labels_and_the_endpoints_apis() {
    let spec = "
selector: {}
jobLabel: absent
targetLabels: [a.b/team]
endpoints:
- port: stats
  relabelings:
  - {sourceLabels: [__meta_kubernetes_endpoint_node_name, __meta_kubernetes_endpoints_label_tier], targetLabel: old}
  - {sourceLabels: [__tmp_prometheus_job_name], targetLabel: pool}";
    let discovered = "
- &target {namespace: shop, service_name: web, pod_name: web-0, pod_container_name: app, service_label_a_b_team: pay,
    endpointslice_port_name: stats, endpointslice_endpoint_node_name: node-1, endpointslice_label_tier: gold}
- {<<: *target, endpointslice_port_name: http}
- {<<: *target, pod_phase: Succeeded}";
    let expected = "{instance: t0, job: web, namespace: shop, service: web, pod: web-0, container: app, endpoint: stats, \
                    a_b_team: pay, old: 'node-1;gold', pool: a}";
    assert_eq!(kept(MonitorKind::ServiceMonitor, spec, discovered), [value(expected)]);
}

#[test]
#[ignore = "needs promtool"]
fn each_target_is_in_exactly_one_shard() {
    let mut targets: Vec<_> = (0..30).map(|index| format!("host-{index}:80")).collect();
    targets.sort();
    let native = json!({"job_name": "a", "static_configs": [{"targets": targets}]});
    let probe = json!({"prober": {"url": "prober:9115"}, "targets": {"staticConfig": {"static": targets}}});
    let kinds = [
        build(MonitorKind::Probe, &probe.to_string()).unwrap(),
        build(MonitorKind::ScrapeConfig, &json!({"staticConfigs": [{"targets": targets}]}).to_string()).unwrap(),
        compile_additional(json!([native]).to_string().as_bytes(), &Cluster::default().context(false)).unwrap(),
        jobs_from(vec![native]),
    ];
    for compiled in &kinds {
        let shards = std::thread::scope(|scope| {
            let run =
                |index| promtool_targets(&config_file(compiled, Shard { index, count: 3 }), compiled.jobs()[0].name());
            [0, 1, 2].map(|index| scope.spawn(move || run(index))).map(|thread| thread.join().unwrap())
        });
        assert!(shards.iter().all(|shard| !shard.is_empty()));
        let mut found: Vec<_> = shards.iter().flatten().map(|labels| labels["instance"].as_str().unwrap()).collect();
        found.sort();
        assert_eq!(found, targets);
    }
}
