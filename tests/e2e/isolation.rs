//! No object can break another, and none fails silently.

use crate::fixtures::*;
use crate::support::*;

tests! {
    bad_objects_are_rejected_alone_and_a_last_good_version_outlives_a_restart,
    what_prometheus_refuses_is_held_back_while_other_changes_flow,
    a_first_config_that_stops_prometheus_is_taken_back,
    unreachable_pods_leave_the_config_unknown,
    explain_names_the_first_step_that_fails,
}

pub fn has_rule(w: &World, name: &str) -> bool {
    w.prometheus().rules().is_ok_and(|rules| rules.iter().any(|rule| rule["name"] == name))
}

pub fn listed(s: &Server, ns: &str, name: &str) -> (String, String) {
    let all = s.cli(&["monitors", "-o", "json"]).json();
    let found =
        all["monitors"].items().iter().find(|monitor| monitor["namespace"] == ns && monitor["name"] == name).unwrap();
    (found["state"].text().replace("MONITOR_STATE_", ""), found["message"].text().to_owned())
}

pub fn wait_counts(w: &World, active: u32, stale: u32, rejected: u32) {
    let expected = json!({"active": active, "stale": stale, "rejected": rejected});
    w.wait("monitoringcluster", "main", |cluster| {
        cluster["status"]["monitors"] == expected && cluster.condition("ConfigLoaded")["status"] == "True"
    });
}

fn bad_objects_are_rejected_alone_and_a_last_good_version_outlives_a_restart() {
    let w = World::new();
    let tenant = w.namespace("tenant");
    let s = w.serve();
    s.install(quiet(&w, json!({"prometheus": {"scrapeInterval": "30s"}})));
    let endpoint = |name: &str, endpoint: Value| service_monitor(name, "web", endpoint);
    let alert = |name: &str, summary: &str| {
        monitor(
            "PrometheusRule",
            name,
            json!({"groups": [{"name": "g", "rules": [{"alert": name, "expr": "vector(1)", "annotations": {"summary": summary}}]}]}),
        )
    };
    let relabeling = |rule: Value| json!({"relabelings": [rule]});
    let deep = (0..110).fold(json!(1), |inner, _| json!([inner]));
    let bad = [
        (endpoint("timeout", json!({"interval": "20s", "scrapeTimeout": "45s"})), vec!["45s", "20s"]),
        (endpoint("inherited", json!({"scrapeTimeout": "45s"})), vec!["45s", "30s"]),
        (endpoint("overflow", json!({"interval": "999y"})), vec!["spec.endpoints[0].interval"]),
        (endpoint("flag", relabeling(json!({"action": "keep", "regex": "(?x)a"}))), vec!["relabelings[0].regex"]),
        (endpoint("repeat", relabeling(json!({"action": "keep", "regex": "a{2000}"}))), vec!["relabelings[0].regex"]),
        (alert("template", "{{ shout $value }}"), vec!["shout"]),
        (
            monitor("ServiceMonitor", "shapeless", json!({"endpoints": "many", "selector": deep})),
            vec!["spec.endpoints"],
        ),
        (monitor("ScrapeConfig", "cloud", json!({"ec2SDConfigs": [{"zone": "eu"}]})), vec!["ec2SDConfigs[0].region"]),
    ];
    let good = [
        endpoint("equal", json!({"interval": "1m", "scrapeTimeout": "60s"})),
        endpoint(
            "labelmap",
            relabeling(json!({"action": "labelmap", "regex": "shop_(.+)", "replacement": "store_${1}"})),
        ),
        monitor(
            "Probe",
            "ipv6",
            json!({"prober": {"url": "[::1]:9115"}, "targets": {"staticConfig": {"static": ["a"]}}}),
        ),
        alert("humanize", "{{ humanize $value }}"),
        recording("edited", "vector(1)"),
    ];
    bad.iter().map(|(object, _)| object).chain(&good).for_each(|object| drop(w.apply(object)));
    kube().apply(
        &tenant,
        endpoint("thief", json!({"bearerTokenFile": "/var/run/secrets/kubernetes.io/serviceaccount/token"})),
    );
    wait_counts(&w, 5, 0, 9);
    eventually_eq("the jobs", Ok(4), || w.prometheus().jobs().map(|jobs| jobs.len()));
    for (object, parts) in &bad {
        let [event] = eventually("an event", || non_empty(rejections(&w, object.name()))).try_into().unwrap();
        parts.iter().for_each(|part| assert_contains(&event, part));
    }
    assert_contains(listed(&s, &tenant, "thief").1, "bearerTokenFile");
    s.install(json!({"monitors": {"fileAccessNamespaces": [tenant]}}));
    wait_counts(&w, 6, 0, 8);

    w.apply(recording("edited", "sum("));
    wait_counts(&w, 5, 1, 8);
    s.kill();
    w.apply(recording("meanwhile", "vector(2)"));
    s.restart();
    wait_counts(&w, 6, 1, 8);
    assert!(has_rule(&w, "edited") && has_rule(&w, "meanwhile"));
    assert_eq!(listed(&s, &w.ns, "edited").0, "STALE");
    w.delete("prometheusrule", "edited");
    eventually("the stale rule to go", || !has_rule(&w, "edited"));
    let states = kube().events(&w.ns, "main").into_iter().filter(|event| event["reason"] == "Updating").count();
    assert!(states <= 2, "an edit to a monitor changed the state");
}

/// The image claims a version that knows the template function `toDuration`, and holds one that doesn't.
pub fn misleading_version() -> Value {
    testbed::tag(&testbed::image("prometheus"), "quay.io/prometheus/prometheus:v3.13.90");
    json!({"prometheus": {"version": "v3.13.90"}})
}

pub fn too_new(name: &str) -> Value {
    let rule = json!({"alert": name, "expr": "vector(1)", "annotations": {"summary": "{{ toDuration $value }}"}});
    monitor("PrometheusRule", name, json!({"groups": [{"name": "g", "rules": [rule]}]}))
}

fn what_prometheus_refuses_is_held_back_while_other_changes_flow() {
    let w = World::new();
    let s = w.serve();
    w.apply(recording("culprit", "vector(1)"));
    s.install(quiet(&w, misleading_version()));
    s.kill();
    w.apply(too_new("culprit"));
    w.apply(recording("bystander", "vector(1)"));
    s.restart();
    eventually("the culprit's event", || non_empty(rejections(&w, "culprit")));
    wait_counts(&w, 1, 1, 0);
    assert_contains(listed(&s, &w.ns, "culprit").1, "Prometheus refused");
    assert!(has_rule(&w, "bystander") && rejections(&w, "bystander").is_empty());

    s.restart();
    w.apply(recording("later", "vector(1)"));
    wait_counts(&w, 2, 1, 0);
    w.delete("pod", "main-prometheus-0");
    w.wait("pod", "main-prometheus-0", |pod| pod["metadata"]["deletionTimestamp"].is_null());
    eventually("a new pod to start on that config", || has_rule(&w, "later") && has_rule(&w, "culprit"));
    w.apply(recording("culprit", "vector(2)"));
    wait_counts(&w, 3, 0, 0);
}

fn a_first_config_that_stops_prometheus_is_taken_back() {
    let w = World::new();
    let s = w.serve();
    w.secret("my-jobs", json!({"jobs.yaml": "- {job_name: typo, consul_sd_configs: [{sevrer: '127.0.0.1:9'}]}"}));
    w.apply(recording("bystander", "vector(1)"));
    s.install(quiet(&w, json!({"prometheus": {"additionalScrapeConfigsSecret": "my-jobs"}})));
    eventually("the bystander", || has_rule(&w, "bystander"));
    eventually("the verdict", || {
        s.wait_condition("AdditionalScrapeConfigsReady", "False", "")["message"]
            .text()
            .contains("with this version in it")
    });
    wait_counts(&w, 1, 0, 0);
}

fn unreachable_pods_leave_the_config_unknown() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    proxy.fail(|line| line.contains("/proxy/").then_some(Fault::Status(503)));
    let s = w.server().api_server(&proxy.url).start();
    assert_eq!(s.install(quiet(&w, json!({}))).condition("ConfigLoaded")["status"], "Unknown");
    w.apply(recording("blind", "vector(1)"));
    eventually("the rule", || has_rule(&w, "blind"));
    assert_settles(&s, 5);
}

fn explain_names_the_first_step_that_fails() {
    let w = World::new();
    let elsewhere = w.namespace("elsewhere");
    let s = w.serve();
    w.target("web", "answer 42");
    w.apply("{apiVersion: v1, kind: Service, metadata: {name: empty, labels: {app: empty}}, spec: {selector: {a: b}, ports: [{name: http, port: 80}, {name: stats, port: 81}]}}");
    let mut ignored = service_monitor("ignored", "web", json!({}));
    ignored["metadata"]["labels"] = json!({"skip": "yes"});
    for object in [
        ignored,
        service_monitor("invalid", "web", json!({"interval": "soon"})),
        service_monitor("no-match", "nothing", json!({})),
        service_monitor("wrong-port", "empty", json!({"port": "metrics"})),
        service_monitor("wrong-target-port", "web", json!({"targetPort": 1234})),
        service_monitor("no-pods", "empty", json!({"port": "http"})),
        service_monitor("down", "web", json!({"port": "metrics", "scheme": "https", "params": {"token": ["hush"]}})),
        service_monitor("fine", "web", json!({"port": "metrics"})),
        recording(
            "fails",
            r#"label_replace(label_replace(vector(1), "a", "1", "", "") or label_replace(vector(1), "a", "2", "", ""), "a", "", "a", ".*")"#,
        ),
    ] {
        w.apply(object);
    }
    kube().apply(&elsewhere, service_monitor("other-namespace", "web", json!({})));
    s.install(quiet(
        &w,
        json!({"monitors": {"selectors": [{"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]}]}}),
    ));
    let ns = &w.ns;
    for (object, step, text) in [
        (format!("ServiceMonitor/{ns}/ignored"), "selected", "match none of monitors.selectors".to_owned()),
        (format!("ServiceMonitor/{ns}/invalid"), "valid", "spec.endpoints[0].interval".to_owned()),
        (
            format!("ServiceMonitor/{ns}/no-match"),
            "matched",
            format!("no Service in namespace {ns} has the labels app=nothing"),
        ),
        (
            format!("ServiceMonitor/{elsewhere}/other-namespace"),
            "matched",
            "Add its namespace to spec.namespaceSelector".to_owned(),
        ),
        (
            format!("ServiceMonitor/{ns}/wrong-port"),
            "port",
            format!("Service {ns}/empty has no port named metrics; it has http, stats"),
        ),
        (
            format!("ServiceMonitor/{ns}/wrong-target-port"),
            "port",
            format!("Pod {ns}/web has no container port 1234; it has 9100"),
        ),
        (format!("ServiceMonitor/{ns}/no-pods"), "targets", "has no targets".to_owned()),
        (format!("ServiceMonitor/{ns}/down"), "targets", "Set scheme to http".to_owned()),
        (format!("PrometheusRule/{ns}/fails"), "rules", "same labelset".to_owned()),
    ] {
        let last = eventually(&object, || {
            let last = s.cli(&["explain", &object, "-o", "json"]).stdout.parse::<Value>().unwrap()["steps"]
                .items()
                .last()
                .cloned()
                .unwrap();
            if last["name"] == step && last["passed"] == false && last.to_string().contains(&text) {
                Ok(last)
            } else {
                Err(last)
            }
        });
        assert_lacks(last, "hush");
    }
    assert_contains(
        eventually("every step to pass", || s.cli(&["explain", &format!("smon/{ns}/fine")]).into_result()),
        "1 of 1 targets are up",
    );
    assert_eq!(s.grpc("ExplainMonitor", json!({"monitor": "Probe/a/b"})).unwrap_err().code, "NOT_FOUND");
    assert_eq!(s.grpc("ExplainMonitor", json!({"monitor": "web"})).unwrap_err().fields(), ["monitor"]);
}
