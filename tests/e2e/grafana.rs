//! Grafana and kube-state-metrics can't run here. The API server judges their objects, and Prometheus their queries.

use crate::fixtures::*;
use crate::support::*;

tests! {
    objects_are_accepted_and_dashboard_queries_run,
}

pub fn dashboard(name: &str, content: &str) -> Value {
    let metadata = json!({"name": name, "labels": {"grafana_dashboard": "1"}});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"board.json": content}})
}

fn mounted_dashboards(w: &World) -> Vec<String> {
    let mut carriers = w.list("configmap", "app.kubernetes.io/name=grafana");
    carriers.retain(|carrier| carrier.name().starts_with("main-grafana-dashboards-"));
    let mut files: Vec<_> =
        carriers.iter().flat_map(|carrier| carrier["data"].as_object().unwrap().keys().cloned()).collect();
    files.sort();
    files
}

/// The query as Grafana sends it once a viewer has chosen Prometheus's own pod.
fn with_choices(w: &World, query: &str) -> String {
    let choices = [
        ("$__rate_interval", "2m"),
        ("$cluster", ".*"),
        ("$namespace", &w.ns),
        ("$workload", "main-prometheus"),
        ("$pod", "main-prometheus-0"),
        ("$node", testbed::NODE_NAME),
    ];
    choices.iter().fold(query.to_owned(), |query, (variable, choice)| query.replace(variable, choice))
}

fn objects_are_accepted_and_dashboard_queries_run() {
    let w = World::new();
    let s = w.serve();
    let grafana = json!({"enabled": true, "hostname": "https://G.example.test/", "tlsSecret": "cert"});
    let prometheus = json!({"scrapeInterval": "5s", "scrape": {}, "resources": {"limits": {"cpu": "2"}}});
    let spec = json!({"grafana": grafana, "kubeStateMetrics": {"enabled": true}, "prometheus": prometheus, "recommended": true});
    let cluster = s.install(quiet(&w, spec));

    // Their pods exist, so they meet the restricted Pod Security level.
    let pod_of = |name| eventually(name, || w.list("pod", &format!("app.kubernetes.io/name={name}")).pop());
    assert_contains(&pod_of("grafana")["spec"]["containers"][0]["env"], "https://g.example.test/");
    pod_of("kube-state-metrics");
    assert_eq!(
        w.get("ingress", "main-grafana")["spec"]["tls"],
        json!([{"hosts": ["g.example.test"], "secretName": "cert"}])
    );
    let sources = yaml(w.get("configmap", "main-grafana-datasources")["data"]["narthex.yaml"].text());
    assert_eq!(sources["datasources"][0]["url"], cluster["status"]["queryUrl"]);
    let token = format!("Bearer {}", kube().token(&w.ns, "main-kube-state-metrics"));
    let list = |kind| http("GET", &format!("{}/api/v1/{kind}?limit=1", kube().url()), &[("Authorization", &token)], "");
    assert_eq!(["nodes", "secrets", "configmaps"].map(|kind| list(kind).unwrap().status), [200, 403, 403]);

    let password = || decoded(&w.get("secret", "main-grafana-admin"), "password");
    let generation = || w.get("deployment", "main-grafana")["metadata"]["generation"].clone();
    let first = password();
    assert_eq!(first.len(), 32);
    s.restart();
    let rival = r#"{"uid": "a", "title": "Another"}"#;
    for (name, content) in [("a", r#"{"uid": "a"}"#), ("b", r#"{"uid": "b"}"#), ("c", rival), ("d", "{")] {
        w.apply(dashboard(name, content));
    }
    eventually_eq("the dashboards", ["a_board.json", "b_board.json"], || mounted_dashboards(&w));
    w.wait("monitoringcluster", "main", |cluster| {
        let status = cluster["status"].to_string();
        status.contains("ConfigMap c is left out: it has the same uid") && status.contains("ConfigMap d is left out")
    });
    w.delete("configmap", "a");
    eventually_eq("the dashboards", ["b_board.json", "c_board.json"], || mounted_dashboards(&w));
    assert_eq!((password(), generation()), (first, json!(1)));
    w.patch("secret", "main-grafana-admin", json!({"stringData": {"password": "my own"}}));
    eventually_eq("a restart for the new password", json!(2), generation);
    assert_eq!(password(), "my own");

    let (shop, with_boards) = (w.namespace("shop"), json!({"boards": w.ns}));
    kube().apply(&shop, dashboard("sales", r#"{"uid": "sales"}"#));
    s.configure(json!({"grafana": {"dashboards": {"namespaceSelector": {"matchLabels": with_boards}}}}));
    let has_sales = || mounted_dashboards(&w).iter().any(|file| file.contains("sales"));
    consistently("no dashboard of an unselected namespace", 1, || !has_sales());
    kube().patch("namespace", "", &shop, json!({"metadata": {"labels": with_boards}}));
    eventually("the dashboard of the labelled namespace", has_sales);

    let labels = json!({"pod-security.kubernetes.io/enforce": "privileged"});
    kube().patch("namespace", "", &w.ns, json!({"metadata": {"labels": labels}}));
    s.configure(json!({"nodeExporter": {"enabled": true, "port": 9177, "collectors": {"enabled": ["processes"]}}}));
    let prometheus = w.prometheus();
    prometheus.wait_for("node_processes_pids");
    let absent = ["kube_", "kubelet_volume", "ALERTS", "alertmanager_", "thanos_", "remote_storage", "narthex_"];
    for file in w.get("configmap", "main-grafana-own-dashboards")["data"].as_object().unwrap().values() {
        let board: Value = serde_json::from_str(file.text()).unwrap();
        for variable in board["templating"]["list"].items() {
            let query = variable["query"].text().strip_prefix("query_result").unwrap();
            let (name, query) = (variable["name"].text(), with_choices(&w, query));
            let offers = |choice: &Value| choice["metric"][name] == with_choices(&w, &format!("${name}"));
            // Only Thanos shows a cluster's label.
            eventually(&query, || {
                prometheus.query(&query).is_ok_and(|all| name == "cluster" || all.iter().any(offers))
            });
        }
        assert!(board["panels"].items().len() >= 6);
        for panel in board["panels"].items() {
            let query = with_choices(&w, panel["targets"][0]["expr"].text());
            if absent.iter().any(|source| query.contains(source)) {
                eventually(&query, || prometheus.query(&query));
            } else {
                prometheus.wait_for(&query);
            }
        }
    }
    eventually("the default alerts to be quiet", || {
        let rules = prometheus.rules()?;
        let alerts: Vec<_> = rules.iter().filter(|rule| rule["type"] == "alerting").collect();
        // The node is the machine that runs the tests, and may really be full or busy. So an alert may be pending.
        let is_quiet =
            |rule: &&Value| rule["health"] == "ok" && (rule["state"] != "firing" || rule["name"] == "Watchdog");
        (alerts.len() > 10 && alerts.iter().all(is_quiet)).then_some(()).ok_or(format!("{alerts:?}"))
    });
}
