//! Stacks without a chart, and input that can't be imported.

use serde_json::{Value, json};

use super::{attempt, bare, imported, resource};

#[test]
fn a_bare_prometheus_gets_the_operators_defaults_and_nothing_new_that_pages() {
    let expected = json!({
        "alerting": {"defaultAlerts": {"enabled": false}},
        "monitors": {"selectors": []},
        "prometheus": {
            "retention": "24h",
            "externalLabels": {"prometheus": "watch/old"},
            "scrape": {"apiServer": false, "kubelet": false, "cadvisor": false},
        },
        "takeover": {"sideBySide": true},
    });
    let outcome = bare(json!({}));
    assert_eq!((&outcome.spec, outcome.copies.len()), (&expected, 0));
    outcome.assert_says(&["warning", "samples can't be taken over"]);
}

#[test]
fn a_retention_is_never_shorter_unannounced() {
    assert_eq!(bare(json!({"retentionSize": "40GB"})).spec["storage"]["volumeSize"], "50Gi");
    assert_eq!(bare(json!({"retentionSize": "40GB"})).spec["prometheus"]["retention"], Value::Null);
    let storage = json!({"volumeClaimTemplate": {"spec": {"resources": {"requests": {"storage": "10Gi"}}}}});
    bare(json!({"storage": storage})).assert_says(&["warning", "retention is shorter", "8192 MiB"]);
    let outcome = bare(json!({"storage": storage, "retentionSize": "10GB", "retention": "1h"}));
    outcome.assert_says(&["warning", "retention is shorter", "9728MB"]);
    assert_eq!(["retentionSize", "retention"].map(|field| &outcome.spec["prometheus"][field]), ["9728MB", "2h"]);
}

#[test]
fn an_alertmanager_that_would_get_no_alerts_is_not_called_carried() {
    let outcome = bare(json!({"alerting": {"alertmanagers": [{"name": "central", "port": 9093}]}}));
    outcome.assert_says(&["not carried", "alertmanagers[central].name", "the name of port 9093"]);
    assert!(!outcome.says(&["carried over", "central"]));
}

#[test]
fn no_command_removes_a_release_that_owns_its_namespace() {
    let labels = json!({"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "all"});
    let mut prometheus = resource("Prometheus", "old", json!({}));
    prometheus["metadata"]["labels"] = labels.clone();
    let outcome =
        imported(vec![prometheus, json!({"kind": "Namespace", "metadata": {"name": "watch", "labels": labels}})]);
    outcome.assert_says(&["Stop: the release owns Namespace watch"]);
    assert!(!outcome.says(&["helm uninstall"]));
}

#[test]
fn what_narthex_refuses_is_left_out_whole_and_named() {
    let writes = json!([{"url": "http://a.test", "writeRelabelConfigs": [{"regex": "("}]}, {"url": "http://b.test"}]);
    let outcome = bare(json!({"version": "v2.55.1", "remoteWrite": writes}));
    assert_eq!(outcome.spec["prometheus"]["remoteWrite"], json!([{"url": "http://b.test"}]));
    outcome.assert_says(&["not carried", "spec.version", "use 3.5.0 or later"]);
    outcome.assert_says(&["not carried", "a part of spec.remoteWrite", "regex"]);
}

#[test]
fn a_rulers_rules_stay_selected() {
    let of = |team: &str| json!({"matchLabels": {"team": team}});
    let outcome = imported(vec![
        resource("Prometheus", "old", json!({"ruleSelector": of("a"), "ruleNamespaceSelector": {}})),
        resource(
            "ThanosRuler",
            "old",
            json!({"ruleSelector": of("b"), "ruleNamespaceSelector": of("c"), "retention": "1d"}),
        ),
    ]);
    let both = json!([{"selector": of("a")}, {"selector": of("b"), "namespaceSelector": of("c")}]);
    assert_eq!(outcome.spec["monitors"]["kinds"]["PrometheusRule"], both);
    outcome.assert_says(&["patch thanosruler/old", r#""replicas":0"#]);
}

#[test]
fn kube_prometheus_is_known_by_its_label_and_no_old_service_gets_our_pods() {
    let part = |mut object: Value| {
        object["metadata"]["labels"] = json!({"app.kubernetes.io/part-of": "kube-prometheus"});
        object
    };
    let of_adapter = |kind: &str| {
        let labels = json!({"app.kubernetes.io/part-of": "kube-prometheus", "app.kubernetes.io/name": "adapter"});
        json!({"kind": kind, "metadata": {"name": "adapter", "labels": labels}})
    };
    let pods = json!({"labels": {"app.kubernetes.io/part-of": "kube-prometheus", "team": "a"}});
    let rule = json!({"alert": "Down", "expr": r#"up{job="alertmanager-main"} == 0"#});
    let outcome = imported(vec![
        of_adapter("Deployment"),
        of_adapter("ServiceAccount"),
        part(resource("Prometheus", "k8s", json!({"ruleSelector": {}}))),
        part(resource("Alertmanager", "main", json!({"podMetadata": pods}))),
        part(resource("PrometheusRule", "rules", json!({"groups": [{"name": "a", "rules": [rule]}]}))),
    ]);
    assert_eq!(outcome.copies[0]["spec"]["groups"][0]["rules"][0]["expr"], r#"up{job="alertmanager"} == 0"#);
    outcome.assert_says(&["ServiceAccount watch/adapter", "keep it"]);
    assert_eq!(outcome.spec["alerting"]["labels"], json!({"team": "a"}));
}

#[test]
fn without_exactly_one_prometheus_it_asks() {
    let several = || Vec::from(["a", "b"].map(|name| resource("Prometheus", name, json!({}))));
    let error = |objects, choice| attempt(objects, choice).err().unwrap();
    assert!(error(vec![resource("Alertmanager", "a", json!({}))], "").contains("no Prometheus resource"));
    assert!(error(several(), "").ends_with("Give --prometheus with one of watch/a, watch/b"));
    assert!(error(several(), "c").ends_with("name one of watch/a, watch/b"));
    attempt(several(), "watch/b").unwrap().assert_says(&["not carried", "Prometheus watch/a"]);
    let misspelt = resource("Prometheus", "a", json!({"ruleSelector": {"team": "a"}}));
    assert!(error(vec![misspelt], "").contains("spec.ruleSelector: must be a label selector"));
}
