//! What `monitors`, `explain` and the status say of objects that are loaded and don't work.

use crate::fixtures::*;
use crate::grafana::dashboard;
use crate::isolation::{listed, wait_counts};
use crate::support::*;

tests! {
    monitors_shows_targets_and_failing_rules_and_filters,
    explain_says_why_a_target_is_dropped_and_who_else_scrapes_it,
    a_file_that_no_pod_has_and_a_field_that_no_alert_has_are_named,
    objects_that_nothing_reads_are_named,
}

fn monitors_shows_targets_and_failing_rules_and_filters() {
    let w = World::new();
    let shop = w.namespace("shop");
    let s = w.serve();
    w.apply(static_job("healthy", "127.0.0.1:9090", json!({})));
    w.apply(static_job("down", "127.0.0.1:9", json!({})));
    w.apply(service_monitor("lonely", "absent", json!({"port": "metrics"})));
    w.apply(recording("failing", "up + on () up"));
    kube().apply(&shop, recording("fine", "vector(1)"));
    kube().apply(&shop, recording("invalid", "sum("));
    s.install(quiet(&w, json!({})));

    let rows = |args: &[&str]| {
        let reply = s.cli(&[&["monitors", "-o", "json"], args].concat()).json();
        let row = |monitor: &Value| {
            let (targets, failing) = (&monitor["targets"], &monitor["failingRules"]["names"]);
            let counts = ["up", "total"].map(|count| targets[count].as_u64().unwrap_or_default());
            let health =
                if targets.is_null() { format!("{} failing", failing.items().len()) } else { format!("{counts:?}") };
            format!("{} {health}", monitor["name"].text())
        };
        let mut rows = Vec::from_iter(reply["monitors"].items().iter().map(row));
        rows.sort();
        rows
    };
    let all = ["down [0, 1]", "failing 1 failing", "healthy [1, 1]", "lonely [0, 0]"];
    eventually_eq("the list", all, || rows(&["--in", &w.ns]));
    eventually_eq("the unhealthy", [all[0], all[1], all[3]], || rows(&["--in", &w.ns, "--unhealthy"]));
    assert_eq!(rows(&["--in", &shop, "--state", "rejected,stale"]), ["invalid 0 failing"]);
    assert_eq!(rows(&["-n", &shop]), ["fine 0 failing", "invalid 0 failing"]);
    let table = s.cli(&["monitors", "--in", &w.ns]).success();
    for part in ["0/1", "1 of 1 targets are down", "it has no targets", "failing rules: failing"] {
        assert_contains(&table, part);
    }
    assert_settles(&s, 0);
}

fn explain_says_why_a_target_is_dropped_and_who_else_scrapes_it() {
    let w = World::new();
    let s = w.serve();
    w.target("web", "answer 42");
    let keep = json!({"action": "keep", "sourceLabels": ["__meta_kubernetes_pod_label_app"], "regex": "shop"});
    w.apply(service_monitor("picky", "web", json!({"port": "metrics", "relabelings": [keep]})));
    w.apply(service_monitor("first", "web", json!({"port": "metrics"})));
    w.apply(service_monitor("second", "web", json!({"port": "metrics"})));
    s.install(quiet(&w, json!({})));
    let explained = |name: &str, part: &str| explained(&s, &format!("ServiceMonitor/{}/{name}", w.ns), part);
    let why = r#"is dropped by spec.endpoints[0].relabelings[0]: __meta_kubernetes_pod_label_app is "web""#;
    assert_contains(explained("picky", why), "(pod web)");
    let both = format!("jobs serviceMonitor/{0}/first/0 and serviceMonitor/{0}/second/0 both scrape", w.ns);
    assert_contains(explained("first", &both), "FAILED");

    w.delete("servicemonitor", "second");
    assert_lacks(explained("first", "1 of 1 targets are up"), "both scrape");
}

fn a_file_that_no_pod_has_and_a_field_that_no_alert_has_are_named() {
    let w = World::new();
    let s = w.serve();
    let with_ca = |name: &str, path: &str| service_monitor(name, "web", json!({"tlsConfig": {"caFile": path}}));
    w.apply(with_ca("mounted", "/etc/prometheus/secrets/keystore/ca.pem"));
    w.apply(with_ca("unlikely", "/opt/ca.pem"));
    w.apply(with_ca("present", "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"));
    let rule = json!({"alert": "StockLow", "expr": "vector(1)", "labels": {"severity": "{{ .Values.level }}"}});
    w.apply(monitor("PrometheusRule", "stock", json!({"groups": [{"name": "stock", "rules": [rule]}]})));
    s.install(quiet(&w, json!({})));
    wait_counts(&w, 2, 0, 2);

    let (state, why) = listed(&s, &w.ns, "mounted");
    assert_eq!(state, "REJECTED");
    assert_contains(
        &why,
        r#"tlsConfig.caFile: no Prometheus pod has the file "/etc/prometheus/secrets/keystore/ca.pem""#,
    );
    assert_contains(&why, "tlsConfig.ca.secret");
    assert_contains(listed(&s, &w.ns, "stock").1, "Values");
    explained(&s, &format!("ServiceMonitor/{}/unlikely", w.ns), "/opt/ca.pem");
    let status = s.cli(&["status"]).stdout;
    assert_contains(&status, "/opt/ca.pem");
    assert_contains(&status, "/etc/prometheus/secrets/keystore/ca.pem");
    assert_lacks(&status, "/present");
}

fn objects_that_nothing_reads_are_named() {
    let w = World::new();
    let shop = w.namespace("shop");
    let s = w.serve();
    kube().apply(&shop, dashboard("sales", "{}"));
    s.configure(quiet(&w, json!({"grafana": {"enabled": true}})));
    let names = |object: String| s.cli(&["status"]).stdout.contains(&format!("ignored: {object}"));
    eventually("the dashboard", || names(format!("dashboard ConfigMap {shop}/sales")));

    kube().delete("configmap", &shop, "sales");
    eventually("the dashboard to go", || !names("dashboard".into()));
}
