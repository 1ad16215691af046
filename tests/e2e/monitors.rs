//! Monitors and rules give the targets and rules that they should, in a real Prometheus.

use std::process::Command;

use base64::Engine;

use crate::fixtures::*;
use crate::support::*;

tests! {
    targets_equal_prometheus_operators: exclusive,
    all_of_kube_prometheus_loads: kube_prometheus,
    a_tls_and_basic_auth_target_is_scraped_and_its_secret_followed,
    selectors_are_text_and_each_object_loads_once,
    hand_written_jobs_remote_write_and_external_labels_work,
    five_thousand_monitors_load: exclusive,
}

fn in_namespace(mut object: Value, ns: &str) -> Value {
    object["metadata"]["namespace"] = json!(ns);
    object
}

/// The recorded targets name the namespaces `shop` and `ops`, and any other test's Services would show among them.
fn targets_equal_prometheus_operators() {
    let w = World::new();
    let s = w.serve();
    for ns in ["shop", "ops"] {
        eventually("an earlier run's namespace to go", || kube().try_get("namespace", "", ns).is_none());
    }
    // Prometheus leaves out a pod's other ports if it sees the endpoint before the pod's address, and doesn't look again.
    for pod in w.apply(include_str!("../conformance/world.yaml")).iter().filter(|object| object["kind"] == "Pod") {
        let [ns, name] = ["namespace", "name"].map(|field| pod["metadata"][field].as_str().unwrap());
        eventually("the pod's address", || kube().get("pod", ns, name)["status"]["podIP"].is_string());
    }
    w.apply(include_str!("../conformance/monitors.yaml"));
    let monitors = json!({"namespaceSelector": {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["shop", "ops"]}]}});
    let cluster = s.install(json!({"monitors": monitors}));
    assert_eq!(cluster["status"]["monitors"], json!({"active": 21, "stale": 0, "rejected": 0}));
    let url = format!("http://{}", w.prometheus().address().unwrap());
    let kubeconfig = testbed::state().unwrap().join("kubeconfig");
    let compare = |recorded: &str| {
        let mut compare = Command::new("python3");
        compare.args(["tests/conformance/compare.py", &url, recorded]).env("KUBECONFIG", &kubeconfig);
        assert_contains(eventually("no difference", || run_command(&mut compare, "").into_result()), "0 of ");
    };
    compare("tests/conformance/expected.json");

    let mut with_classes = documents(include_str!("../conformance/classes.yaml"));
    let mut monitors = with_classes.remove(0);
    with_classes.iter().for_each(|object| drop(w.apply(object)));
    monitors["selectors"] = json!([{"matchLabels": {"set": "classes"}}]);
    s.configure(json!({"monitors": monitors}));
    compare("tests/conformance/classes.json");
}

fn all_of_kube_prometheus_loads() {
    let w = World::new();
    let s = w.serve();
    for path in std::fs::read_dir(testbed::kube_prometheus_dir()).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "yaml") {
            narthex(&["check", path.to_str().unwrap()]).success();
            kube().apply(&w.ns, in_namespace(yaml(&std::fs::read_to_string(path).unwrap()), &w.ns));
        }
    }
    let spec =
        quiet(&w, json!({"prometheus": {"scrapeInterval": "30s"}, "alerting": {"defaultAlerts": {"enabled": false}}}));
    assert_eq!(s.install(spec)["status"]["monitors"], json!({"active": 21, "stale": 0, "rejected": 0}));
    let rules = eventually("the rules", || w.prometheus().rules());
    assert_eq!(rules.iter().filter(|rule| rule["name"] != "narthex_config_marker").count(), 234);
}

fn a_tls_and_basic_auth_target_is_scraped_and_its_secret_followed() {
    let w = World::new();
    let s = w.serve();
    let identity = rcgen::generate_simple_self_signed(["guarded.test".to_owned()]).unwrap();
    // The bcrypt hash of "open sesame".
    let users = json!({"scraper": "$2b$04$5Ah6Uz3clz4GGelL3voSseWCScoKxX1o5nXhm8Ht3S8gd7WZYvjfy"});
    let web = json!({"tls_server_config": {"cert_file": "cert", "key_file": "key"}, "basic_auth_users": users});
    w.secret(
        "web",
        json!({"web.yaml": web.to_string(), "cert": identity.cert.pem(), "key": identity.signing_key.serialize_pem()}),
    );
    let mut pod =
        shell_pod("guarded", "exec node_exporter --collector.disable-defaults --web.config.file=/web/web.yaml");
    pod["spec"]["volumes"] = json!([{"name": "web", "secret": {"secretName": "web"}}]);
    let container = &mut pod["spec"]["containers"][0];
    container["image"] = json!(testbed::image("node-exporter"));
    container["ports"] = json!([{"name": "https", "containerPort": 9100}]);
    container["volumeMounts"] = json!([{"name": "web", "mountPath": "/web"}]);
    w.apply(pod);
    w.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ca"}, "data": {"ca.crt": identity.cert.pem()}}));
    let endpoint = json!({
        "port": "https",
        "scheme": "https",
        "tlsConfig": {"ca": {"configMap": {"name": "ca", "key": "ca.crt"}}, "serverName": "guarded.test"},
        "basicAuth": {"username": {"name": "login", "key": "user"}, "password": {"name": "login", "key": "password"}},
    });
    w.apply(monitor(
        "PodMonitor",
        "guarded",
        json!({"selector": {"matchLabels": {"app": "guarded"}}, "podMetricsEndpoints": [endpoint]}),
    ));
    s.install(quiet(&w, json!({})));
    assert_contains(s.wait_condition("MonitorsValid", "False", "Rejected"), "login");

    let explain = || s.cli(&["explain", &format!("podmonitor/{}/guarded", w.ns)]).stdout;
    w.secret("login", json!({"user": "scraper", "password": "wrong-password"}));
    eventually("the refusal", || {
        Some(explain()).filter(|text| text.contains("401") && text.contains("Check basicAuth"))
    });
    w.secret("login", json!({"user": "scraper", "password": "open sesame"}));
    w.prometheus().wait_for(r#"node_exporter_build_info{pod="guarded"}"#);
    assert_contains(explain(), "1 of 1 targets are up");

    w.delete("secret", "login");
    eventually_eq("the jobs", Ok(vec!["prometheus".to_owned()]), || w.prometheus().jobs());
    let shown = json!([s.log(), s.status(), explain(), w.list("event", "")]);
    for secret in ["wrong-password", "open sesame"] {
        assert_lacks(&shown, secret);
        assert_lacks(&shown, &base64::engine::general_purpose::STANDARD.encode(secret));
    }
}

fn selectors_are_text_and_each_object_loads_once() {
    let w = World::new();
    let s = w.serve();
    w.target("web", "answer 42");
    for (name, labels) in [("dot", json!({"version": "1.2", "watched": ""})), ("dash", json!({"version": "1-2"}))] {
        let spec = json!({"selector": {"app": "web"}, "ports": [{"name": "metrics", "port": 9100}]});
        w.apply(
            json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "labels": labels}, "spec": spec}),
        );
    }
    let labelled = |name: &str, selects: Value, labels: Value| {
        let mut object = monitor(
            "ServiceMonitor",
            name,
            json!({"selector": {"matchLabels": selects}, "endpoints": [{"port": "metrics"}]}),
        );
        object["metadata"]["labels"] = labels;
        w.apply(object);
    };
    labelled("by-version", json!({"version": "1.2"}), json!({"team": "a", "tier": "b"}));
    labelled("by-empty", json!({"watched": ""}), json!({"tier": "b"}));
    labelled("unselected", json!({"app": "web"}), json!({}));
    s.install(quiet(
        &w,
        json!({"monitors": {"selectors": [{"matchLabels": {"team": "a"}}, {"matchLabels": {"tier": "b"}}]}}),
    ));
    let targets = || {
        let targets = w.prometheus().targets().unwrap_or_default();
        let mut found: Vec<_> = targets
            .iter()
            .filter_map(|target| {
                Some(format!(
                    "{} {}",
                    target["scrapePool"].text().split('/').nth(2)?,
                    target["labels"]["service"].text()
                ))
            })
            .collect();
        found.sort();
        found
    };
    eventually_eq("the targets", ["by-empty dot", "by-version dot"], targets);
    w.prometheus().wait_for("answer == 42");

    w.patch("servicemonitor", "by-empty", json!({"metadata": {"labels": null}}));
    eventually_eq("the targets", ["by-version dot"], targets);
    kube().patch("namespace", "", &w.ns, json!({"metadata": {"labels": {WORLD_LABEL: "other"}}}));
    eventually_eq("the targets", [""; 0], targets);
    eventually_eq("the config Secrets", ["main-prometheus-config-00"], || names(&w.list("secret", "")));
}

fn hand_written_jobs_remote_write_and_external_labels_work() {
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    w.target("web", "answer 42");
    w.apply(service_monitor("ignored", "web", json!({"port": "metrics"})));
    w.secret(
        "my-jobs",
        json!({"jobs.yaml": "\u{feff}- job_name: by-hand\r\n  static_configs: [{targets: ['web:9100']}]\r\n"}),
    );
    w.secret("sender", json!({"token": "t0ken"}));
    let theirs = w.get("secret", "my-jobs");
    let sending = |path: &str, secret: &str| json!({"url": receiver.url(path), "authorization": {"credentials": {"name": secret, "key": "token"}}, "queueConfig": {"batchSendDeadline": "1s"}});
    let prometheus = json!({
        "additionalScrapeConfigsSecret": "my-jobs",
        "externalLabels": {"note": "costs $5: \"${HOME}\" #1"},
        "remoteWrite": [sending("/never", "absent"), sending("/write", "sender")],
    });
    s.install(quiet(&w, json!({"prometheus": prometheus, "monitors": {"selectors": []}})));
    assert_eq!(w.prometheus().wait_for("answer")[0]["metric"]["job"], "by-hand");
    assert_eq!(w.prometheus().jobs().unwrap(), ["by-hand", "prometheus"]);
    let federated = w.prometheus().get("/federate?match[]=answer").unwrap();
    assert_contains(&federated, r#"note="costs $5: \"${HOME}\" #1""#);
    assert_contains(&federated, r#"prometheus_replica="main-prometheus-0""#);
    let sent = eventually("a remote write", || receiver.requests().into_iter().next());
    assert_eq!((&*sent.path, &*sent.headers["authorization"]), ("/write", "Bearer t0ken"));
    assert_contains(s.wait_condition("RemoteWriteReady", "False", ""), "prometheus.remoteWrite[0]");
    assert_eq!(w.get("secret", "my-jobs"), theirs);

    w.secret("my-jobs", json!({"jobs.yaml": "- {job_name: by-hand, scrape_interval: 1.5s}"}));
    let condition = s.wait_condition("AdditionalScrapeConfigsReady", "False", "Rejected");
    assert_contains(&condition, "jobs.yaml: scrape_configs[0].scrape_interval");
    assert_contains(&condition, "last good version keeps running");
    s.cli(&["uninstall", "--wait"]).success();
    assert_eq!(names(&w.list("secret", "")), ["my-jobs", "sender"]);
}

fn five_thousand_monitors_load() {
    const COUNT: usize = 5000;
    let w = World::new();
    let s = w.serve();
    let path = format!("/apis/monitoring.coreos.com/v1/namespaces/{}/servicemonitors", w.ns);
    std::thread::scope(|scope| {
        for part in 0..4 {
            let path = &path;
            scope.spawn(move || {
                for number in (part..COUNT).step_by(4) {
                    let object =
                        service_monitor(&format!("m{number}"), &format!("app-{number}"), json!({"port": "metrics"}));
                    kube().request("POST", path, "application/json", &object.to_string()).unwrap();
                }
            });
        }
    });
    let cluster = s.install(quiet(&w, json!({"prometheus": {"scrapeInterval": "1m"}})));
    assert_eq!(cluster["status"]["monitors"]["active"], COUNT);
    eventually_eq("the jobs", Ok(COUNT + 1), || w.prometheus().jobs().map(|jobs| jobs.len()));
    let metrics = w.prometheus().get("/metrics").unwrap();
    let watches = metrics.lines().filter(|line| line.starts_with("prometheus_sd_kubernetes_workqueue_depth")).count();
    assert!(watches <= 3, "{watches} kinds of discovery");

    let (pod, writes) = (pod_uid(&w, "main-prometheus-0"), s.writes().len());
    w.apply(recording("fresh", "vector(1)"));
    eventually("the rule", || {
        w.prometheus().rules().is_ok_and(|rules| rules.iter().any(|rule| rule["name"] == "fresh"))
    });
    assert_eq!(s.writes()[writes..].iter().filter(|write| write.resource == "secrets").count(), 1);
    assert_eq!(pod_uid(&w, "main-prometheus-0"), pod);
    s.kill();
    kube().request("DELETE", &path, "application/json", "").unwrap();
}
