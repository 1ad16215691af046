//! The links in notifications, and programs that serve under a path.

use crate::alerting::alert;
use crate::fixtures::*;
use crate::support::*;

tests! {
    links_answer_by_default_and_under_a_path,
    links_lead_to_thanos_query_with_shards: thanos,
}

/// Routes to a webhook whose address is in a mounted Secret.
fn alerting(w: &World, receiver: &Receiver) -> Value {
    let hook = json!({"name": "hook", "webhook_configs": [{"url_file": "/etc/alertmanager/secrets/hook/url"}]});
    let routes = json!({"route": {"receiver": "hook", "group_by": ["..."], "group_wait": "1s"}, "receivers": [hook]});
    w.secret("routes", json!({"alertmanager.yaml": routes.to_string()}));
    w.secret("hook", json!({"url": receiver.url("/hook")}));
    json!({"enabled": true, "configSecret": "routes", "secrets": ["hook"]})
}

/// Fires an alert, and returns its notification's links to the query and to Alertmanager.
fn links(w: &World, receiver: &Receiver, name: &str) -> [String; 2] {
    w.apply(alert(name, "vector(1)"));
    let notifications = || receiver.requests().into_iter().map(|request| request.json());
    let sent = eventually(name, || notifications().find(|sent| sent["commonLabels"]["alertname"] == name));
    // Debian's Alertmanager lacks its pages, so the API behind them stands in.
    [sent["alerts"][0]["generatorURL"].text().to_owned(), format!("{}/api/v2/alerts", sent["externalURL"].text())]
}

/// Asks the Service for the link's path, as a resolver or an Ingress would.
#[track_caller]
fn assert_opens(link: &str, origin: &str, service: &Endpoint) {
    let path = link.strip_prefix(origin).unwrap_or_else(|| panic!("{link} is not at {origin}"));
    let reply = eventually(link, || service.request("GET", path, &[], ""));
    assert!(reply.status < 400, "{link} answers {}", reply.status);
}

/// Only recent samples count, because those of replaced pods linger.
#[track_caller]
fn wait_scraped(service: &Endpoint, prefix: &str, jobs: &[&str]) {
    let path = format!("{prefix}/api/v1/query?query={}", encode("sum by (job) (min_over_time(up[6s])) > 0"));
    eventually("the stack to be scraped", || {
        let reply = service.get(&path)?;
        jobs.iter().all(|job| reply.contains(&format!(r#""job":"{job}""#))).then_some(()).ok_or(reply)
    });
}

fn links_answer_by_default_and_under_a_path() {
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    let (prometheus, alertmanager) = (w.service("main-prometheus", 9090), w.service("main-alertmanager", 9093));
    let mut alerting = alerting(&w, &receiver);
    s.install(quiet(&w, json!({"alerting": alerting})));
    let [query, silence] = links(&w, &receiver, "Inside");
    assert_opens(&query, &format!("http://main-prometheus.{}.svc:9090", w.ns), &prometheus);
    assert_opens(&silence, &format!("http://main-alertmanager.{}.svc:9093", w.ns), &alertmanager);

    const ORIGIN: &str = "https://ops.example.test";
    let ingress = json!({"enabled": true, "className": "inner", "tlsSecret": "cert"});
    alerting["externalUrl"] = json!(format!("{ORIGIN}/alerts/"));
    let settings = json!({"externalUrl": format!("{ORIGIN}/prom"), "ingress": ingress});
    let cluster = s.install(quiet(&w, json!({"alerting": alerting, "prometheus": settings})));
    s.wait_condition("Ready", "True", "");
    assert_eq!(cluster["status"]["queryUrl"], format!("http://main-prometheus.{}.svc:9090/prom", w.ns));
    let [query, silence] = links(&w, &receiver, "Outside");
    assert!(query.contains("/prom/") && silence.contains("/alerts/api"), "{query} {silence}");
    assert_opens(&query, ORIGIN, &prometheus);
    assert_opens(&silence, ORIGIN, &alertmanager);
    let rule = &w.get("ingress", "main-prometheus")["spec"]["rules"][0];
    assert_eq!([&rule["host"], &rule["http"]["paths"][0]["path"]], ["ops.example.test", "/prom"]);

    // Delivery, explain and the stack's own scrapes all follow the path.
    s.wait_condition("ConfigLoaded", "True", "Loaded");
    assert_lacks(explained(&s, &format!("PrometheusRule/{}/outside", w.ns), "loaded"), "FAILED");
    wait_scraped(&prometheus, "/prom", &["alertmanager", "prometheus"]);
}

fn links_lead_to_thanos_query_with_shards() {
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    let cluster = s.install(quiet(
        &w,
        json!({
            "alerting": alerting(&w, &receiver),
            "prometheus": {"shards": 2, "externalUrl": "https://ops.example.test/prom"},
            "thanos": {"query": {"externalUrl": "https://ops.example.test/thanos"}},
        }),
    ));
    assert_eq!(cluster["status"]["queryUrl"], format!("http://main-thanos-query.{}.svc:10902/thanos", w.ns));
    let [link, _] = links(&w, &receiver, "Sharded");
    assert_contains(&link, "/thanos/graph");
    let query = w.service("main-thanos-query", 10902);
    assert_opens(&link, "https://ops.example.test", &query);
    wait_scraped(&query, "/thanos", &["alertmanager", "prometheus", "thanos-query", "thanos-ruler", "thanos-sidecar"]);
    s.wait_condition("Ready", "True", "");
}
