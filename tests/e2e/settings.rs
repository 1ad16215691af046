//! Prometheus's typed settings, the jobs for Kubernetes's own programs, and existing Alertmanagers.

use crate::alerting::alert;
use crate::fixtures::*;
use crate::support::*;

tests! {
    the_production_example_passes_through_the_api_whole,
    typed_settings_reach_prometheus,
    the_control_plane_is_scraped_and_every_alert_evaluates,
    an_existing_alertmanager_gets_credentials_and_relabelled_alerts,
}

#[track_caller]
fn assert_holds(whole: &Value, part: &Value, path: &str) {
    match part.as_object() {
        Some(fields) => fields.iter().for_each(|(name, it)| assert_holds(&whole[name], it, &format!("{path}.{name}"))),
        None if part.is_number() => assert_eq!(whole.as_f64(), part.as_f64(), "{path}"),
        None => assert_eq!(whole, part, "{path}"),
    }
}

fn the_production_example_passes_through_the_api_whole() {
    let w = World::privileged();
    let s = w.serve();
    w.secret("thanos-objstore", json!({"objstore.yml": "{type: FILESYSTEM, config: {directory: /tmp}}"}));
    w.secret("grafana-oidc", json!({"OIDC_CLIENT_SECRET": "hunter2"}));
    let mut spec = yaml(include_str!("../../examples/production.yaml"))["spec"].take();
    let file = w.file("production.json", &spec);
    let dry_run = s.cli(&["diff", "-f", &file]);
    assert_contains(&dry_run.stdout, "StatefulSet");
    assert_lacks(format!("{}{}", dry_run.stdout, dry_run.stderr), "would refuse");

    s.cli(&["configure", "-f", &file, "--set", "suspend=true"]).success();
    spec["storage"]["retentionPeriod"] = json!("365d");
    assert_holds(&w.get("monitoringcluster", "main")["spec"], &spec, "spec");
    let read_back = s.cli(&["get"]).success();
    assert_holds(&yaml(&read_back), &spec, "reply");
}

fn typed_settings_reach_prometheus() {
    let (w, archive) = (World::new(), Receiver::start());
    let s = w.serve();
    let settings = json!({
        "evaluationInterval": "7s",
        "scrapeTimeout": "1s",
        "enableFeatures": ["exemplar-storage"],
        "retention": "2d",
        "retentionSize": "2GB",
        "enableAdminAPI": true,
        "enableRemoteWriteReceiver": true,
        "remoteRead": [{"url": archive.url("/read"), "readRecent": true, "requiredMatchers": {"from": "archive"}}],
        "query": {"maxSamples": 123_456, "maxConcurrency": 7, "timeout": "1m", "lookbackDelta": "10m"},
        "outOfOrderTimeWindow": "10m",
    });
    s.install(quiet(&w, json!({"prometheus": settings})));
    let prometheus = w.prometheus();
    let flags = eventually("the flags", || prometheus.api("status/flags"));
    for (flag, value) in [
        ("storage.tsdb.retention.time", "2d"),
        ("storage.tsdb.retention.size", "2GiB"),
        ("web.enable-admin-api", "true"),
        ("web.enable-remote-write-receiver", "true"),
        ("query.max-samples", "123456"),
        ("query.max-concurrency", "7"),
        ("query.timeout", "1m"),
        ("query.lookback-delta", "10m"),
    ] {
        assert_eq!(flags[flag], value, "{flag}");
    }
    assert_contains(&w.get("pod", "main-prometheus-0")["spec"], "--enable-feature=exemplar-storage");
    let config = yaml(prometheus.api("status/config").unwrap()["yaml"].text());
    assert_eq!([&config["global"]["evaluation_interval"], &config["global"]["scrape_timeout"]], ["7s", "1s"]);
    assert_contains(&config["storage"]["tsdb"], "600000");
    eventually("a remote read", || {
        drop(prometheus.query(r#"up{from="archive"}"#));
        archive.requests().iter().any(|request| request.path == "/read")
    });
    let change = s.cli(&["diff", "--set", "prometheus.query.timeout=2m"]).stdout;
    assert_contains(change, "prometheus.query.timeout");
}

fn the_control_plane_is_scraped_and_every_alert_evaluates() {
    let w = World::new();
    let s = w.serve();
    let here = json!({"endpoints": [testbed::NODE_IP]});
    let scrape = json!({
        "coreDns": here, "kubeProxy": here, "scheduler": here, "controllerManager": here, "etcd": here,
        "metricRelabelings": {"etcd": [{"action": "drop", "sourceLabels": ["__name__"], "regex": "go_.+"}]},
    });
    let alerts =
        json!({"labels": {"team": "platform"}, "overrides": {"EtcdAlmostFull": {"threshold": 0, "for": "0s"}}});
    let prometheus = json!({"scrapeInterval": "5s", "scrape": scrape});
    s.install(quiet(&w, json!({"recommended": true, "prometheus": prometheus, "alerting": {"defaultAlerts": alerts}})));
    let prometheus = w.prometheus();
    for series in [
        r#"coredns_build_info{job="coredns"}"#,
        r#"kubeproxy_sync_proxy_rules_last_timestamp_seconds{job="kube-proxy"}"#,
        r#"scheduler_schedule_attempts_total{job="kube-scheduler"}"#,
        r#"workqueue_depth{job="kube-controller-manager"}"#,
        r#"etcd_server_has_leader{job="kube-etcd"}"#,
        r#"prober_probe_total{job="kubelet", metrics_path="/metrics/probes"}"#,
        r#"apiserver_request_duration_seconds_count{job="apiserver"}"#,
        r#"ALERTS{alertname="Watchdog", alertstate="firing", team="platform"}"#,
        r#"ALERTS{alertname="EtcdAlmostFull", alertstate="firing"}"#,
    ] {
        prometheus.wait_for(series);
    }
    for dropped in [r#"go_goroutines{job="kube-etcd"}"#, "apiserver_request_duration_seconds_bucket"] {
        assert_eq!(prometheus.query(dropped), Ok(Vec::new()), "{dropped}");
    }
    eventually("every alert to evaluate", || {
        let mut rules = prometheus.rules()?;
        assert!(rules.len() > 50);
        rules.retain(|rule| rule["type"] == "alerting" && rule["health"] != "ok");
        rules.is_empty().then_some(()).ok_or(format!("{rules:?}"))
    });

    // Like a managed control plane, the testbed has no pod for its scheduler.
    s.cli(&["configure", "--set", "prometheus.scrape.scheduler={enabled: true}"]).success();
    eventually("the notice", || {
        s.cli(&["status"]).stdout.contains("prometheus.scrape.scheduler: no pod in kube-system")
    });
    s.wait_installed();
}

fn an_existing_alertmanager_gets_credentials_and_relabelled_alerts() {
    let (w, alertmanager) = (World::new(), Receiver::start());
    let s = w.serve();
    let ports = json!([{"name": "web", "port": alertmanager.address.port()}]);
    let subsets = json!([{"addresses": [{"ip": alertmanager.address.ip()}], "ports": ports}]);
    w.apply(bare_service("theirs", json!({"ports": ports})));
    w.apply(json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "theirs"}, "subsets": subsets}));
    w.apply(alert("Always", "vector(1)"));
    let authorization = json!({"credentials": {"name": "login", "key": "token"}});
    let alerting = json!({"alertmanagers": [{"name": "theirs", "port": "web", "authorization": authorization}]});
    let relabelings = json!([{"targetLabel": "site", "replacement": "eu"}]);
    s.configure(quiet(&w, json!({"alerting": alerting, "prometheus": {"alertRelabelings": relabelings}})));
    eventually("the missing Secret to be named", || s.cli(&["status"]).stdout.contains("login"));

    w.secret("login", json!({"token": "hunter2"}));
    let sent = eventually("an alert", || alertmanager.requests().pop());
    assert_eq!(sent.headers["authorization"], "Bearer hunter2");
    assert_eq!(sent.json()[0]["labels"]["site"], "eu");
    s.wait_condition("Ready", "True", "");
    assert_lacks(format!("{}{}", w.get("monitoringcluster", "main"), s.log()), "hunter2");
}
