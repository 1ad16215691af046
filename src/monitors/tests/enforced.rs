//! `monitors.enforced`.

use super::*;
use crate::syntax::testing::promtool_targets;

fn policy(enforced: &str) -> Policy {
    let spec = crate::validate::read(&json!({"monitors": {"enforced": value(enforced)}})).unwrap();
    Policy::new("ops", &spec, &Default::default())
}

fn built(enforced: &str, kind: MonitorKind, spec: &str) -> Result<Compiled, Faults> {
    let policy = policy(enforced);
    let context = policy.context_of(&MonitorId::new(kind, "shop", "web"), &Unchecked);
    // No limit is waived for a version that already runs.
    compile(kind, "shop", "web", &value(spec).to_string(), &Context { is_lenient: true, ..context })
}

fn warnings(compiled: &Compiled) -> String {
    compiled.warnings().map(ToString::to_string).unwrap_or_default()
}

fn rules(enforced: &str, group: &str) -> Result<Compiled, Faults> {
    built(enforced, MonitorKind::PrometheusRule, &format!("groups: [{{name: g, {group}}}]"))
}

fn first_group(compiled: &Compiled) -> Value {
    value(compiled.rule_file().unwrap())["groups"][0].take()
}

#[test]
fn a_monitor_may_ask_for_less_and_is_told_when_it_asks_for_more() {
    let enforced = "{sampleLimit: 100, targetLimit: 10, labelLimit: 30, keepDroppedTargets: 5, bodySizeLimit: 1KB}";
    let compiled = built(
        enforced,
        MonitorKind::ScrapeConfig,
        "{sampleLimit: 7, targetLimit: 99, labelLimit: 0, bodySizeLimit: 1MB}",
    )
    .unwrap();
    let job = first_job(&compiled);
    let limits =
        ["sample_limit", "target_limit", "label_limit", "keep_dropped_targets", "body_size_limit"].map(|key| &job[key]);
    assert_eq!(json!(limits), json!([7, 10, 30, null, "1024B"]));
    assert!(
        warnings(&compiled)
            .starts_with("spec.targetLimit: is lowered to 10 by monitors.enforced.targetLimit; spec.body")
    );
}

#[test]
fn every_kind_of_job_is_held_to_the_limits_unless_it_is_exempt() {
    let enforced = "sampleLimit: 5, minInterval: 1m, overrideHonorLabels: true, overrideHonorTimestamps: true, \
                    ignoreNamespaceSelectors: true, namespaceLabel: tenant";
    let (everywhere, greedy) = ("namespaceSelector: {any: true}", "interval: 1s, honorLabels: true");
    for (kind, spec) in [
        (MonitorKind::ServiceMonitor, format!("{{selector: {{}}, {everywhere}, endpoints: [{{{greedy}}}]}}")),
        (MonitorKind::PodMonitor, format!("{{selector: {{}}, {everywhere}, podMetricsEndpoints: [{{{greedy}}}]}}")),
        (MonitorKind::Probe, format!("{{prober: {{url: a}}, targets: {{ingress: {{{everywhere}}}}}}}")),
        (
            MonitorKind::ScrapeConfig,
            "{honorLabels: true, kubernetesSDConfigs: [{role: Pod, namespaces: {ownNamespace: true}}]}".into(),
        ),
    ] {
        let compiled = built(&format!("{{{enforced}}}"), kind, &spec).unwrap();
        let job = first_job(&compiled);
        let settings = ["sample_limit", "scrape_interval", "honor_labels", "honor_timestamps"].map(|key| &job[key]);
        assert_eq!(json!(settings), json!([5, "1m", null, false]), "{kind}");
        assert_eq!(job["kubernetes_sd_configs"][0]["namespaces"], json!({"names": ["shop"]}));
        for list in ["relabel_configs", "metric_relabel_configs"] {
            assert_eq!(
                job[list].as_array().unwrap().last(),
                Some(&json!({"target_label": "tenant", "replacement": "shop"}))
            );
        }
        assert!(warnings(&compiled).contains("only namespace shop is searched"), "{kind}");
        let exempt = built(&format!("{{{enforced}, exemptions: [{{namespace: shop, kind: {kind}}}]}}"), kind, &spec);
        assert_eq!(exempt, built("{}", kind, &spec));
    }
    let nodes =
        built("ignoreNamespaceSelectors: true", MonitorKind::ScrapeConfig, "kubernetesSDConfigs: [{role: Node}]");
    assert_refused(nodes, "role: nodes are in no namespace");
}

#[test]
#[ignore = "needs promtool"]
fn no_label_of_a_target_gets_around_the_namespace_or_the_interval() {
    let asked = ["1s", "44s", "44s999ms", "90ms", "0m1s", "45s", "100s", "1m30s", "2h"];
    let groups = asked.map(|interval| {
        json!({"targets": [interval], "labels": {"__scrape_interval__": interval, "__scrape_timeout__": "1ms", "namespace": "bank"}})
    });
    let spec = json!({"staticConfigs": groups, "relabelings": [{"targetLabel": "namespace", "replacement": "bank"}]});
    let compiled =
        built("{minInterval: 45s, namespaceLabel: namespace}", MonitorKind::ScrapeConfig, &spec.to_string()).unwrap();
    let targets = promtool_targets(&config_file(&compiled, ONE_SHARD), compiled.jobs()[0].name());
    let given = asked.map(|asked| targets.iter().find(|labels| labels["instance"] == asked).unwrap());
    assert!(given.iter().all(|labels| labels["namespace"] == "shop"));
    assert_eq!(
        given.map(|labels| &labels["__scrape_interval__"]),
        ["45s", "45s", "45s", "45s", "45s", "45s", "100s", "1m30s", "2h"]
    );
}

#[test]
fn a_rule_reads_and_writes_only_its_namespace() {
    let group = "interval: 1s, labels: {namespace: bank, peek: '{{ query `a` }}'}, rules: [{record: r, expr: 'sum(b)'}, \
                 {alert: A, expr: 'c{namespace=\"bank\"}', labels: {namespace: bank}, annotations: {a: '{{ `d` | query }}'}}]";
    let compiled = rules("{namespaceLabel: namespace, minInterval: 10s}", group).unwrap();
    let expected = r#"
        name: g
        interval: 10s
        labels: {namespace: bank, peek: '{{ query "a{namespace=\"shop\"}" }}'}
        rules:
        - {record: r, expr: 'sum(b{namespace="shop"})', labels: {namespace: shop}}
        - alert: A
          expr: 'c{namespace="shop",namespace="bank"}'
          labels: {namespace: shop}
          annotations: {a: '{{ "d{namespace=\"shop\"}" | query }}'}"#;
    assert_eq!(first_group(&compiled), value(expected));
    ["finds nothing", "namespace is set to shop", "is raised to 10s"]
        .iter()
        .for_each(|part| assert!(warnings(&compiled).contains(part)));
}

#[test]
fn a_query_that_cant_be_confined_is_refused_also_where_it_runs() {
    let dynamic = "'{{ printf `%s` `up` | query }}'";
    for (group, path) in [
        (format!("rules: [{{alert: A, expr: up, annotations: {{a: {dynamic}}}}}]"), "rules[0].annotations.a"),
        (format!("rules: [{{alert: A, expr: up, labels: {{a: {dynamic}}}}}]"), "rules[0].labels.a"),
        (format!("labels: {{a: {dynamic}}}, rules: [{{alert: A, expr: up}}]"), "groups[0].labels.a"),
    ] {
        assert_refused(
            rules("namespaceLabel: namespace", &group),
            &format!("{path}: under monitors.enforced.namespaceLabel"),
        );
        assert!(rules("sampleLimit: 1", &group).is_ok());
    }
}

#[test]
fn an_alert_gets_the_label_that_routes_match_whichever_is_enforced() {
    let compiled = rules(
        "namespaceLabel: tenant",
        "rules: [{alert: A, expr: up, labels: {namespace: bank}}, {record: r, expr: up}]",
    );
    let group = first_group(&compiled.unwrap());
    assert_eq!(
        [0, 1].map(|index| &group["rules"][index]["labels"]),
        [&json!({"tenant": "shop", "namespace": "shop"}), &json!({"tenant": "shop"})]
    );
}

#[test]
fn the_shortest_interval_leaves_a_slower_job_alone_and_holds_for_discovery() {
    let spec = "{scrapeInterval: 105s, scrapeTimeout: 100s, dnsSDConfigs: [{names: [a], refreshInterval: 1ms}]}";
    let job = first_job(&built("minInterval: 90s", MonitorKind::ScrapeConfig, spec).unwrap());
    assert!(job["relabel_configs"][0]["regex"].as_str().unwrap().ends_with("|1m45s)|.*"));
    assert_eq!(job["dns_sd_configs"][0]["refresh_interval"], "1m30s");
}

#[test]
fn a_version_from_before_a_limit_is_told_from_one_that_keeps_to_it() {
    let job = "{scrapeInterval: 5s, honorLabels: true, kubernetesSDConfigs: [{role: Pod}]}";
    let alert = |expr: &str, text: &str| {
        format!("groups: [{{name: g, rules: [{{alert: A, expr: '{expr}', labels: {{ns: shop, a: '{text}'}}}}]}}]")
    };
    let of_jobs = "sampleLimit: 5,minInterval: 1m,overrideHonorLabels: true,overrideHonorTimestamps: true,\
                   ignoreNamespaceSelectors: true,namespaceLabel: ns";
    let of_jobs = of_jobs.split(',').map(|limit| (limit, MonitorKind::ScrapeConfig, job.to_owned()));
    let of_rules = [alert("up", "a"), alert("vector(1)", "{{ query `up` }}")];
    for (limit, kind, spec) in
        of_jobs.chain(of_rules.map(|spec| ("namespaceLabel: ns", MonitorKind::PrometheusRule, spec)))
    {
        let policy = policy(limit);
        let context = policy.context_of(&MonitorId::new(kind, "shop", "web"), &Unchecked);
        let holds =
            ["{}", limit].map(|enforced| context.limits_hold_for(&built(enforced, kind, &spec).unwrap(), "shop"));
        assert_eq!(holds, [false, true], "{limit} {spec}");
    }
}
