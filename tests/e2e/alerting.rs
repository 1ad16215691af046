//! Alerts, from a rule to a webhook, and Alertmanager's config.

use crate::fixtures::*;
use crate::support::*;

tests! {
    an_ha_pair_notifies_once_also_with_a_replica_killed,
    a_bad_config_never_stays_and_alerting_runs_alone,
    files_are_found_where_prometheus_operator_has_them_or_named,
    new_replicas_have_the_silences_before_they_notify,
}

/// It sends at once, and would send a duplicate as a notification of its own.
pub fn routes(receiver: &Receiver, path: &str) -> String {
    let route = json!({"receiver": "hook", "group_by": ["..."], "group_wait": "1s"});
    json!({"route": route, "receivers": [{"name": "hook", "webhook_configs": [{"url": receiver.url(path)}]}]})
        .to_string()
}

pub fn alert(name: &str, expr: &str) -> Value {
    let groups = json!([{"name": name, "rules": [{"alert": name, "expr": expr}]}]);
    monitor("PrometheusRule", &name.to_lowercase(), json!({"groups": groups}))
}

/// The path and the labels of each notification of an alert.
pub fn notified(receiver: &Receiver, name: &str) -> Vec<(String, Value)> {
    let all = receiver.requests().into_iter().map(|request| (request.json()["commonLabels"].take(), request.path));
    all.filter(|(labels, _)| labels["alertname"] == name).map(|(labels, path)| (path, labels)).collect()
}

pub fn raise(alertmanager: &Endpoint, name: &str) {
    let (headers, body) =
        ([("Content-Type", "application/json")], json!([{"labels": {"alertname": name}}]).to_string());
    eventually("Alertmanager", || alertmanager.request("POST", "/api/v2/alerts", &headers, &body)?.into_result());
}

fn alertmanager_api(w: &World, method: &str, path: &str, body: &str) -> Value {
    let (alertmanager, headers) = (w.pod("main-alertmanager-0", 9093), [("Content-Type", "application/json")]);
    let reply =
        eventually(path, || alertmanager.request(method, &format!("/api/v2/{path}"), &headers, body)?.into_result());
    serde_json::from_str(&reply).unwrap()
}

pub fn silence(w: &World, alert: &str) {
    let silence = json!({
        "matchers": [{"name": "alertname", "value": alert, "isRegex": false}],
        "startsAt": "2020-01-01T00:00:00Z",
        "endsAt": "2100-01-01T00:00:00Z",
        "createdBy": "e2e",
        "comment": "maintenance",
    });
    alertmanager_api(w, "POST", "silences", &silence.to_string());
}

pub fn silences(w: &World) -> Value {
    alertmanager_api(w, "GET", "silences", "")
}

fn an_ha_pair_notifies_once_also_with_a_replica_killed() {
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    w.secret("routes", json!({"alertmanager.yaml": routes(&receiver, "/hook")}));
    let alerting = json!({"enabled": true, "configSecret": "routes", "retention": "3d"});
    s.install(quiet(&w, json!({"mode": "HighlyAvailable", "alerting": alerting})));
    s.wait_condition("Ready", "True", "");
    assert_contains(&w.get("pod", "main-alertmanager-0")["spec"]["containers"][0]["args"], "--data.retention=72h");
    for index in 0..3 {
        let member = w.pod(&format!("main-alertmanager-{index}"), 9093);
        eventually("a settled cluster", || {
            let status: Value = serde_json::from_str(&member.get("/api/v2/status")?).unwrap();
            let cluster = &status["cluster"];
            (cluster["status"] == "ready" && cluster["peers"].items().len() == 3)
                .then_some(())
                .ok_or(cluster.to_string())
        });
    }
    for pod in ["main-prometheus-0", "main-prometheus-1"] {
        let found = || w.pod(pod, 9090).api("alertmanagers").map(|all| all["activeAlertmanagers"].items().len());
        eventually_eq("the Alertmanagers that it knows", Ok(3), found);
    }

    w.apply(alert("First", "vector(1)"));
    for pod in ["main-prometheus-0", "main-prometheus-1"] {
        w.pod(pod, 9090).wait_for(r#"ALERTS{alertname="First"}"#);
    }
    eventually("the first notification", || non_empty(notified(&receiver, "First")));
    // The first member is the one that notifies.
    w.delete("pod", "main-prometheus-0");
    w.delete("pod", "main-alertmanager-0");
    w.apply(alert("Second", "vector(1)"));
    eventually("the second notification", || non_empty(notified(&receiver, "Second")));
    // The third member would send 30 s after the first.
    consistently("one notification of each", 35, || match receiver.requests().len() {
        2 => Ok(()),
        _ => Err(format!("{:?}", ["First", "Second"].map(|name| notified(&receiver, name)))),
    });
    let labels = json!({"alertname": "First", "prometheus": format!("{}/main", w.ns)});
    assert_eq!(notified(&receiver, "First"), [("/hook".to_owned(), labels)]);
}

fn a_bad_config_never_stays_and_alerting_runs_alone() {
    const SECRET: &str = "hunter2";
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    let alertmanager = w.service("main-alertmanager", 9093);
    let refused = |cause: &str, meanwhile: &str| {
        let condition = eventually(cause, || {
            let condition = s.wait_condition("AlertmanagerReady", "False", "ConfigRefused");
            condition["message"].text().contains(cause).then(|| condition.clone()).ok_or(condition)
        });
        assert_contains(&condition["message"], meanwhile);
    };
    let accepted = |path: &str| {
        eventually("the new config", || {
            let kept = w.try_get("secret", "main-alertmanager-last-good");
            kept.is_some_and(|kept| decoded(&kept, "alertmanager.yaml").contains(path))
        });
        s.wait_condition("Ready", "True", "");
    };
    let arrives = |name: &str, path: &str| {
        raise(&alertmanager, name);
        assert_eq!(eventually(name, || non_empty(notified(&receiver, name)))[0].0, path);
    };

    // The very first config crashes the pod.
    w.secret("routes", json!({"alertmanager.yaml": format!("route: {{receiver: a}}\nreceivers: {SECRET}\n")}));
    let alerting = json!({"enabled": true, "configSecret": "routes"});
    s.configure(json!({"prometheus": {"enabled": false}, "alerting": alerting}));
    refused("a value has the wrong type (line 2)", "no receivers");
    w.wait_ready("main-alertmanager-0");
    assert_eq!(names(&w.list("statefulset", "")), ["main-alertmanager"]);

    let pod = pod_uid(&w, "main-alertmanager-0");
    let with_templates = routes(&receiver, "/one").replacen('{', r#"{"templates": ["*.tmpl"], "#, 1);
    w.secret("routes", json!({"alertmanager.yaml": with_templates, "a.tmpl": "fine"}));
    accepted("/one");
    arrives("One", "/one");

    // Only a file beside the main one changes.
    w.secret("routes", json!({"alertmanager.yaml": with_templates, "a.tmpl": format!("{{{{ {SECRET} }}}}")}));
    refused("a template is not valid", "last good config");
    assert_eq!(pod_uid(&w, "main-alertmanager-0"), pod);
    assert_lacks(w.get("monitoringcluster", "main"), SECRET);

    // The verdict outlasts Narthex, the copy is repaired, and a new pod starts from it.
    s.restart();
    w.delete("secret", "main-alertmanager-mounted");
    w.wait("secret", "main-alertmanager-mounted", |copy| decoded(copy, "a.tmpl") == "fine");
    w.delete("pod", "main-alertmanager-0");
    w.wait("pod", "main-alertmanager-0", |new| new["metadata"]["uid"] != pod);
    w.wait_ready("main-alertmanager-0");
    refused("a template is not valid", "last good config");
    arrives("StillOne", "/one");
    assert_settles(&s, 3);

    w.delete("secret", "routes");
    s.wait_condition("AlertmanagerReady", "False", "ConfigMissing");
    w.secret("routes", json!({"alertmanager.yaml": routes(&receiver, "/two")}));
    accepted("/two");
    arrives("Two", "/two");
    assert_lacks(s.log() + &Value::from(w.list("event", "")).to_string(), SECRET);

    // To another cluster, this one's Alertmanager is an existing one.
    let existing = json!({"alertmanagers": [{"name": "main-alertmanager", "port": "web"}]});
    w.apply_cluster("other", quiet(&w, json!({"alerting": existing})));
    w.apply(alert("Three", "vector(1)"));
    eventually("the other cluster's alert", || non_empty(notified(&receiver, "Three")));

    s.configure(json!({"alerting": {"enabled": false}, "grafana": {"enabled": true}}));
    let left = || {
        let mut left = inventory(&w);
        left.retain(|name| name.contains("main-") && !name.starts_with("controllerrevision/"));
        left
    };
    eventually_eq("what is left", ["persistentvolumeclaim/data-main-alertmanager-0"], left);
}

fn files_are_found_where_prometheus_operator_has_them_or_named() {
    let (w, receiver) = (World::new(), Receiver::answering(|_| (200, "ok".into())));
    let s = w.serve();
    let store = |receiver: Value| {
        let config = json!({
            "templates": ["/etc/alertmanager/config/*.tmpl"],
            "route": {"receiver": "chat", "group_by": ["..."], "group_wait": "1s"},
            "receivers": [receiver],
        });
        let template = r#"{{ define "floor.text" }}Look at {{ .CommonLabels.alertname }}{{ end }}"#;
        w.secret("routes", json!({"alertmanager.yaml": config.to_string(), "floor.tmpl": template}));
    };
    let chat =
        json!({"api_url": receiver.url("/chat"), "channel": "floor", "text": r#"{{ template "floor.text" . }}"#});
    store(json!({"name": "chat", "slack_configs": [chat]}));
    s.configure(json!({"prometheus": {"enabled": false}, "alerting": {"enabled": true, "configSecret": "routes"}}));
    s.wait_condition("Ready", "True", "");
    raise(&w.service("main-alertmanager", 9093), "Bell");
    let message = eventually("the message", || receiver.requests().pop());
    assert_eq!(message.json()["attachments"][0]["text"], "Look at Bell");

    store(json!({"name": "chat", "webhook_configs": [{"url_file": "/etc/alertmanager/secrets/hook/url"}]}));
    let condition = s.wait_condition("AlertmanagerReady", "False", "FileMissing");
    assert_contains(&condition["message"], "/etc/alertmanager/secrets/hook/url");

    // Alertmanager reads a CA as it loads the config, so the refusal must end with the mount.
    let client = json!({"tls_config": {"ca_file": "/etc/alertmanager/secrets/trust/ca.pem"}});
    store(json!({"name": "chat", "webhook_configs": [{"url": receiver.url("/trusted"), "http_config": client}]}));
    w.wait("monitoringcluster", "main", |cluster| cluster["status"].to_string().contains("last good config"));
    w.secret("trust", json!({"ca.pem": w.get("configmap", "kube-root-ca.crt")["data"]["ca.crt"]}));
    s.configure(json!({"alerting": {"secrets": ["trust"]}}));
    s.wait_condition("Ready", "True", "");
    raise(&w.service("main-alertmanager", 9093), "Trusted");
    assert_eq!(eventually("the alert", || non_empty(notified(&receiver, "Trusted")))[0].0, "/trusted");
}

fn new_replicas_have_the_silences_before_they_notify() {
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    w.secret("routes", json!({"alertmanager.yaml": routes(&receiver, "/hook")}));
    s.configure(json!({"prometheus": {"enabled": false}, "alerting": {"enabled": true, "configSecret": "routes"}}));
    s.wait_condition("Ready", "True", "");
    silence(&w, "Silenced");

    s.configure(json!({"mode": "HighlyAvailable"}));
    s.wait_condition("AlertmanagerReady", "False", "SharingSilences");
    // Prometheus too sends to a replica as soon as it answers.
    for pod in ["main-alertmanager-1", "main-alertmanager-2"] {
        raise(&w.pod(pod, 9093), "Silenced");
    }
    raise(&w.pod("main-alertmanager-2", 9093), "Heard");
    eventually("a notification", || non_empty(notified(&receiver, "Heard")));
    assert_eq!(notified(&receiver, "Silenced"), []);
    for pod in ["main-alertmanager-1", "main-alertmanager-2"] {
        assert_contains(w.pod(pod, 9093).get("/api/v2/silences").unwrap(), "Silenced");
    }
}
