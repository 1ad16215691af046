//! What costs Prometheus or the API server too much is refused, unless that is waived. Large real objects are not.

use super::*;
use crate::syntax::testing::{metric_names, tall_regex};
use MonitorKind::{PodMonitor, Probe, PrometheusRule, ScrapeConfig, ServiceMonitor};

fn compiled(kind: MonitorKind, spec: &Value, is_lenient: bool) -> Result<Compiled, Faults> {
    let cluster = Cluster::default();
    let context = Context { is_lenient, references: &Unchecked, ..cluster.context(false) };
    compile(kind, "shop", "web", &spec.to_string(), &context)
}

/// The object has this one fault, and none when costs are waived.
#[track_caller]
fn assert_too_costly(kind: MonitorKind, spec: Value, path: &str, message: &str) {
    let faults = compiled(kind, &spec, false).map(drop).unwrap_err();
    let found: Vec<_> = faults.iter().map(|fault| (fault.path.as_str(), fault.message.contains(message))).collect();
    assert_eq!(found, [(path, true)], "{faults}");
    assert_eq!(compiled(kind, &spec, true).err(), None);
}

fn drops(pattern: &str, count: usize) -> Value {
    vec![json!({"action": "drop", "sourceLabels": ["a"], "regex": pattern}); count].into()
}

/// A regex that takes most of an object's budget.
fn heavy_regex() -> String {
    "x{0,1000}".repeat(70)
}

fn group(rules: Vec<Value>) -> Value {
    json!({"groups": [{"name": "g", "rules": rules}]})
}

fn records(expr: &str, count: usize) -> Value {
    group(vec![json!({"record": "a", "expr": expr}); count])
}

fn alerts(section: &str, text: &str, count: usize) -> Value {
    group(vec![json!({"alert": "A", "expr": "up", section: {"a": text}}); count])
}

#[test]
fn all_relabelings_of_an_object_share_one_budget() {
    let one = drops(&heavy_regex(), 1);
    let monitor = json!({"selector": {}, "endpoints": [{"relabelings": one}, {"metricRelabelings": one}]});
    assert_too_costly(ServiceMonitor, monitor, "spec.endpoints[1].metricRelabelings[0].regex", "32 MiB");
    let config = json!({"relabelings": one, "metricRelabelings": one});
    assert_too_costly(ScrapeConfig, config, "spec.relabelings[0].regex", "32 MiB");
    let targets = json!({"staticConfig": {"static": ["a"], "relabelingConfigs": one}});
    let probe = json!({"prober": {"url": "a:1"}, "metricRelabelings": one, "targets": targets});
    assert_too_costly(Probe, probe, "spec.targets.staticConfig.relabelingConfigs[0].regex", "32 MiB");

    let cluster = Cluster::default();
    let entries = ["http://a", "http://b"].map(|url| json!({"url": url, "writeRelabelConfigs": one}));
    assert_eq!(remote_write(&entries, "w", "shop", &cluster.context(false)).err(), None);
    let jobs = ["a", "b"]
        .map(|name| json!({"job_name": name, "relabel_configs": [{"action": "drop", "regex": heavy_regex()}]}));
    assert_refused(compile_additional(json!(jobs).to_string().as_bytes(), &cluster.context(false)), "32 MiB");
}

#[test]
fn a_selector_counts_once_for_each_job() {
    let values: Vec<_> = (0..15).map(|number| format!("{number:x}").repeat(60)).collect();
    let selector = json!({"matchExpressions": vec![json!({"key": "a", "operator": "In", "values": values}); 100]});
    let monitor = |count| json!({"selector": selector, "podMetricsEndpoints": vec![json!({}); count]});
    assert_eq!(compiled(PodMonitor, &monitor(2), false).err(), None);
    assert_too_costly(PodMonitor, monitor(4), "spec.podMetricsEndpoints[2]", "repeats the selector");
}

#[test]
fn a_selector_past_the_limit_on_size_has_only_that_fault() {
    let selector =
        json!({"matchExpressions": [{"key": "a", "operator": "In", "values": vec!["b".repeat(60); 15_000]}]});
    let faults = compiled(PodMonitor, &json!({"selector": selector, "podMetricsEndpoints": [{}]}), false).unwrap_err();
    assert_eq!(faults.iter().count(), 1, "{faults}");
    assert!(faults.to_string().contains("512 KiB"), "{faults}");
}

#[test]
fn regexes_in_promql_share_the_budget() {
    let expr = format!("up{{a=~'{}'}}", heavy_regex());
    assert_too_costly(PrometheusRule, records(&expr, 3), "spec.groups[0].rules[1].expr", "32 MiB");
    let expr = format!("label_replace(up, 'a', 'b', 'c', '{}')", heavy_regex());
    assert_too_costly(PrometheusRule, records(&expr, 3), "spec.groups[0].rules[1].expr", "32 MiB");
}

#[test]
fn regexes_that_are_slow_to_compile_are_refused() {
    let config =
        |ranges, count| json!({"relabelings": drops(&format!("(?i){}", r"[B-\x{1e942}]".repeat(ranges)), count)});
    assert_too_costly(ScrapeConfig, config(70, 1), "spec.relabelings[0].regex", "under (?i)");
    assert_too_costly(ScrapeConfig, config(7, 40), "spec.relabelings[34].regex", "3 s to compile");
}

#[test]
fn a_regex_that_go_nests_too_deep_is_refused_wherever_it_is() {
    let (pattern, message) = (tall_regex(30, 25), "1000 levels");
    assert_too_costly(ScrapeConfig, json!({"relabelings": drops(&pattern, 1)}), "spec.relabelings[0].regex", message);
    let rules = records(&format!("up{{a=~'{pattern}'}}"), 1);
    assert_too_costly(PrometheusRule, rules, "spec.groups[0].rules[0].expr", message);
    let mut faults = Faults::default();
    check_relabelings(drops(&pattern, 1).as_array().unwrap(), "r", &mut faults);
    assert_refused(faults.or(()), message);
}

#[test]
fn long_expressions_are_limited_alone_and_together() {
    let sum = |operators| format!("1{}", "+1".repeat(operators));
    assert_too_costly(
        PrometheusRule,
        records(&sum(12_000), 1),
        "spec.groups[0].rules[0].expr",
        "2000 binary operators",
    );
    assert_too_costly(PrometheusRule, records(&sum(2000), 25), "spec.groups[0].rules[19].expr", "1 s to load");
}

#[test]
fn groups_that_are_slow_to_load_are_refused() {
    assert_too_costly(PrometheusRule, records("a", 2000), "spec.groups[0].rules", "1 s to load");
    let mut copied = records("up", 1000);
    copied["groups"][0]["labels"] = json!({"a": "b".repeat(100_000)});
    assert_too_costly(PrometheusRule, copied, "spec.groups[0].rules", "1 s to load");
    let annotations: BTreeMap<_, _> = (0..15_000).map(|number| (format!("a{number}"), "")).collect();
    let wide = group(vec![json!({"alert": "A", "expr": "up", "annotations": annotations})]);
    assert_too_costly(PrometheusRule, wide, "spec.groups[0].rules[0].annotations", "1 s to load");
}

#[test]
fn long_loops_are_limited_alone_and_together() {
    let endless = "{{ range 9000000000000000 }}{{ end }}";
    for section in ["labels", "annotations"] {
        let path = format!("spec.groups[0].rules[0].{section}.a");
        assert_too_costly(PrometheusRule, alerts(section, endless, 1), &path, "100000 steps");
    }
    let many = alerts("labels", "{{ range 45000 }}{{ end }}", 20);
    assert_too_costly(PrometheusRule, many, "spec.groups[0].rules[11].labels.a", "1000000 steps");

    let with_label = |mut spec: Value| {
        spec["groups"][0]["labels"] = json!({"b": endless});
        spec
    };
    assert_too_costly(PrometheusRule, with_label(alerts("labels", "", 1)), "spec.groups[0].labels.b", "100000 steps");
    assert_eq!(compiled(PrometheusRule, &with_label(records("up", 1)), false).err(), None);
}

/// Client settings that name `distinct` Secrets, each twice.
fn naming_secrets(distinct: usize) -> Value {
    let selectors: Vec<_> = (0..2 * distinct).map(|n| json!({"name": format!("s{}", n / 2), "key": "k"})).collect();
    json!({"proxyUrl": "http://a", "proxyConnectHeader": {"a": selectors}})
}

#[test]
fn the_resolver_is_never_asked_for_more_than_the_limit() {
    let cluster = Cluster::default();
    let faults = compile(ScrapeConfig, "shop", "web", &naming_secrets(1000).to_string(), &cluster.context(false));
    assert_eq!(faults.unwrap_err().iter().count(), 1);
    assert_eq!(cluster.0.take().len(), 200);

    assert_eq!(compiled(ScrapeConfig, &naming_secrets(200), false).err(), None);
    assert_too_costly(ScrapeConfig, naming_secrets(201), "spec.proxyConnectHeader.a[400]", "more than 200 Secrets");
}

#[test]
fn reading_stops_once_the_secrets_are_too_large_together() {
    struct Large;
    impl Resolver for Large {
        fn get(&self, _: &Reference) -> Lookup {
            Lookup::Found(Arc::new([("k".into(), vec![b'a']), ("other".into(), vec![0; 1 << 20])].into()))
        }
    }
    let compiled = |count, is_lenient| {
        let cluster = Cluster::default();
        let context = Context { is_lenient, references: &Large, ..cluster.context(false) };
        compile(ScrapeConfig, "shop", "web", &naming_secrets(count).to_string(), &context).map(drop)
    };
    assert_eq!([compiled(8, false), compiled(9, true)], [Ok(()), Ok(())]);
    assert_refused(compiled(9, false), "hold more than 8 MiB");
}

#[test]
fn the_longest_lists_of_names_fit() {
    let monitor =
        json!({"selector": {}, "endpoints": vec![json!({"metricRelabelings": drops(&metric_names(2000), 1)}); 9]});
    assert!(compiled(ServiceMonitor, &monitor, false).unwrap().size() > 450_000);
}

#[test]
fn half_a_megabyte_of_slo_rules_fits_even_in_one_group() {
    let objective = |number: usize| {
        let windows = ["5m", "30m", "1h", "2h", "6h", "1d", "3d"];
        let selector = format!("job='s{number}', path=~'/api/v[12]/(users|orders)/.+'");
        let ratio = |window| {
            let rate = |code| format!("sum(rate(http_requests_total{{{selector}, code=~'{code}'}}[{window}]))");
            json!({"record": format!("slo:errors:{window}"), "expr": format!("{} / {}", rate("(5..|429)"), rate(".+"))})
        };
        let burns = windows.map(|window| format!("slo:errors:{window}{{job='s{number}'}} > 14.4 * 0.001")).join(" or ");
        let summary = "{{ range query `topk(3, up)` }}{{ .Labels.pod }}: {{ .Value | humanize }}{{ end }}";
        let alert = json!({"alert": "Burn", "expr": burns, "annotations": {"summary": summary}});
        windows.map(ratio).into_iter().chain([alert])
    };
    let spec = group((0..235).flat_map(objective).collect());
    let size = compiled(PrometheusRule, &spec, false).unwrap().size();
    assert!(size > 490_000, "{size}");
}
