//! Delivery's first three rules on real pods, so that the simulation's model stays true.

use crate::fixtures::*;
use crate::isolation::{has_rule, listed, misleading_version, too_new, wait_counts};
use crate::support::*;

tests! {
    a_refusal_behind_unreachable_pods_is_unconfirmed_and_then_found,
    an_endless_template_is_named_and_the_replicas_are_replaced_in_turn,
    a_job_that_hangs_a_reload_is_named,
    a_rule_that_uses_up_the_memory_is_named,
    a_firing_alert_outlives_restarts_a_refusal_and_an_invalid_spec,
    an_object_that_a_quota_keeps_from_moving_goes_on_running,
}

const PODS: [&str; 2] = ["main-prometheus-0", "main-prometheus-1"];

fn rule_in(name: &str, rule: Value) -> Value {
    monitor("PrometheusRule", name, json!({"groups": [{"name": name, "interval": "2s", "rules": [rule]}]}))
}

/// A search can take longer than one wait, so this first waits for its first step.
fn wait_verdict(w: &World, s: &Server, name: &str) -> String {
    eventually("the object to be taken out", || listed(s, &w.ns, name).0 == "REJECTED");
    eventually("the verdict", || rejections(w, name).pop())
}

fn a_refusal_behind_unreachable_pods_is_unconfirmed_and_then_found() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    s.install(quiet(&w, misleading_version()));
    let loaded_generation = || w.get("monitoringcluster", "main")["status"]["loadedGeneration"].clone();
    let loaded_before = loaded_generation();

    proxy.fail(|line| line.contains("/proxy/").then_some(Fault::Status(503)));
    w.apply(too_new("culprit"));
    s.wait_condition("ConfigLoaded", "Unknown", "Unreachable");
    w.apply(recording("bystander", "vector(1)"));
    s.install(json!({"prometheus": {"scrapeInterval": "3s"}}));
    assert_contains(&s.wait_condition("DeliveryReady", "True", "ConfigUnconfirmed")["message"], PODS[0]);
    assert_eq!(loaded_generation(), loaded_before);

    proxy.heal();
    assert_contains(wait_verdict(&w, &s, "culprit"), "Prometheus refused");
    wait_counts(&w, 1, 0, 1);
    assert!(has_rule(&w, "bystander") && rejections(&w, "bystander").is_empty());
    eventually("the generation to be loaded", || loaded_generation() != loaded_before);
}

fn an_endless_template_is_named_and_the_replicas_are_replaced_in_turn() {
    let w = World::new();
    let s = w.serve();
    s.install(quiet(&w, json!({"mode": "HighlyAvailable"})));
    let first_uids = PODS.map(|pod| pod_uid(&w, pod));
    let endless = json!({"summary": "{{ range (toTime 9000000000).UnixNano }}{{ end }}"});
    w.apply(rule_in("endless", json!({"alert": "Endless", "expr": "vector(1)", "annotations": endless})));
    eventually("the rule to load", || has_rule(&w, "Endless"));
    w.apply(recording("bystander", "vector(1)"));
    assert_contains(wait_verdict(&w, &s, "endless"), "template doesn't end");

    let mut were_both_down = false;
    eventually("both pods to be replaced", || {
        let pods = w.list("pod", "app.kubernetes.io/name=prometheus");
        let serves =
            |pod: &Value| pod.condition("Ready")["status"] == "True" && pod["metadata"]["deletionTimestamp"].is_null();
        were_both_down |= !pods.iter().any(serves);
        pods.iter().filter(|pod| serves(pod) && !first_uids.contains(&pod["metadata"]["uid"])).count() == 2
    });
    assert!(!were_both_down);
    wait_counts(&w, 1, 0, 1);
    assert!(has_rule(&w, "bystander") && !has_rule(&w, "Endless"));
}

fn a_job_that_hangs_a_reload_is_named() {
    let w = World::new();
    let s = w.serve();
    let jobs = |text: &str| {
        w.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "jobs"}, "stringData": {"a": text}}))
    };
    jobs("- job_name: fine");
    s.install(quiet(&w, json!({"prometheus": {"additionalScrapeConfigsSecret": "jobs"}})));
    let first_uid = pod_uid(&w, PODS[0]);

    // Discovery reads its CA during the reload, and a new terminal never has anything to read.
    jobs("- {job_name: stuck, http_sd_configs: [{url: 'https://127.0.0.1:9', tls_config: {ca_file: /dev/ptmx}}]}");
    s.wait_condition("DeliveryReady", "False", "LoadingConfig");
    w.apply(recording("bystander", "vector(1)"));
    eventually("the verdict", || w.get("monitoringcluster", "main")["status"].to_string().contains("Prometheus hung"));
    eventually("the other change", || has_rule(&w, "bystander"));
    assert_ne!(pod_uid(&w, PODS[0]), first_uid);
    wait_counts(&w, 1, 0, 0);
}

fn a_rule_that_uses_up_the_memory_is_named() {
    let w = World::new();
    let s = w.serve();
    w.apply(recording("bystander", "vector(1)"));
    s.install(quiet(
        &w,
        json!({"prometheus": {"resources": {"limits": {"memory": "200Mi"}, "requests": {"memory": "100Mi"}}}}),
    ));
    w.apply(rule_in("greedy", json!({"record": "greedy", "expr": "count_over_time(vector(1)[1y:1s])"})));
    assert_contains(wait_verdict(&w, &s, "greedy"), "out of memory");
    wait_counts(&w, 1, 0, 1);
    assert!(has_rule(&w, "bystander") && rejections(&w, "bystander").is_empty());
}

fn a_firing_alert_outlives_restarts_a_refusal_and_an_invalid_spec() {
    let w = World::new();
    let s = w.serve();
    s.install(quiet(&w, misleading_version()));
    w.apply(rule_in("firing", json!({"alert": "Firing", "expr": "vector(1)", "for": "2s"})));
    let firing_since = || {
        let rule = w.prometheus().rules().ok()?.into_iter().find(|rule| rule["state"] == "firing")?;
        Some(rule["alerts"][0]["activeAt"].clone())
    };
    let since = eventually("the alert to fire", firing_since);
    wait_counts(&w, 1, 0, 0);

    w.apply(too_new("culprit"));
    w.wait("secret", "main-prometheus-config-01", |secret| secret["data"].to_string().contains("_culprit.yaml"));
    s.kill();
    s.restart();
    assert_contains(wait_verdict(&w, &s, "culprit"), "Prometheus refused");

    w.patch("monitoringcluster", "main", json!({"spec": {"prometheus": {"scrapeInterval": "0s"}}}));
    w.wait_condition("main", "Stalled", "True", "InvalidSpec");
    s.restart();
    w.apply(recording("later", "vector(1)"));
    wait_counts(&w, 2, 0, 1);
    assert!(has_rule(&w, "later"));
    assert_eq!(firing_since(), Some(since));
}

fn an_object_that_a_quota_keeps_from_moving_goes_on_running() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    // A Secret is begun for the second only once the first has outgrown their shared one.
    let sized = |name: &str, kilobytes: usize| {
        let mut rng = fastrand::Rng::with_seed(1);
        let text: String = (0..kilobytes * 1000).map(|_| rng.alphanumeric()).collect();
        rule_in(name, json!({"alert": name, "expr": "vector(0) > 1", "annotations": {"text": text}}))
    };
    w.apply(sized("moving", 1));
    w.apply(sized("neighbour", 130));
    s.install(quiet(&w, json!({})));
    wait_counts(&w, 2, 0, 0);

    let is_refused = |line: &str| line.starts_with("PATCH") && line.contains("/secrets/main-prometheus-config-02");
    proxy.fail(move |line| is_refused(line).then_some(Fault::Status(403)));
    w.apply(sized("moving", 440));
    s.wait_condition("ConfigLoaded", "False", "Blocked");
    w.apply(recording("meanwhile", "vector(1)"));
    eventually("another change", || has_rule(&w, "meanwhile"));
    assert!(has_rule(&w, "moving"));
    assert_eq!(listed(&s, &w.ns, "moving").0, "STALE");

    proxy.heal();
    wait_counts(&w, 3, 0, 0);
    assert!(w.try_get("secret", "main-prometheus-config-02").is_some());
}
