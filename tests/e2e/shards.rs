//! Several shards: who scrapes what, and rules over all of them.

use crate::alerting::{alert, notified, routes};
use crate::fixtures::*;
use crate::support::*;

tests! {
    each_target_is_in_exactly_one_shard,
    rules_see_all_shards_and_a_removed_shard_returns: thanos,
    an_autoscaler_gets_no_answer_while_a_shard_is_down: thanos,
}

const SHARDS: [&str; 3] = ["main-prometheus-0", "main-prometheus-shard-1-0", "main-prometheus-shard-2-0"];

/// Thirty targets for each kind. Every loopback address leads a Prometheus to itself.
fn monitors(w: &World) {
    let addresses: Vec<_> = (1..=30).map(|host| format!("127.0.0.{host}:9090")).collect();
    let keep_nothing = json!([{"action": "drop", "sourceLabels": ["__name__"], "regex": ".+"}]);
    let common = |job: &str| json!({"jobName": job, "metricRelabelings": keep_nothing});
    let (mut scrape, mut probe) = (common("static"), common("probe"));
    scrape["staticConfigs"] = json!([{"targets": addresses}]);
    scrape["scrapeInterval"] = json!("10s");
    probe["prober"] = json!({"url": "127.0.0.1:9090", "path": "/metrics"});
    probe["targets"] = json!({"staticConfig": {"static": addresses}});
    probe["interval"] = json!("10s");
    w.apply(monitor("ScrapeConfig", "static", scrape));
    w.apply(monitor("Probe", "probe", probe));
}

/// It asks each Prometheus directly, so the Thanos containers needn't start.
fn each_target_is_in_exactly_one_shard() {
    let w = World::new();
    let s = w.serve();
    monitors(&w);
    s.configure(quiet(&w, json!({"prometheus": {"shards": 3}})));
    for job in ["static", "probe"] {
        let instances = |pod: &str| {
            eventually(&format!("targets of {job} in {pod}"), || {
                let targets = w.pod(pod, 9090).targets()?;
                let of_job = targets.iter().map(|target| &target["labels"]).filter(|labels| labels["job"] == job);
                non_empty(of_job.map(|labels| labels["instance"].text().to_owned()).collect()).ok_or("none".to_owned())
            })
        };
        let mut all = SHARDS.map(instances).concat();
        assert_eq!(all.len(), 30, "{all:?}");
        all.sort();
        all.dedup();
        assert_eq!(all.len(), 30, "{all:?}");
    }
}

fn rules_see_all_shards_and_a_removed_shard_returns() {
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    monitors(&w);
    w.secret("routes", json!({"alertmanager.yaml": routes(&receiver, "/hook")}));
    let spec = |shards: u32| {
        let prometheus = json!({"shards": shards, "externalLabels": {"region": "$(POD_NAME) \"é\""}});
        quiet(&w, json!({"prometheus": prometheus, "alerting": {"enabled": true, "configSecret": "routes"}}))
    };
    let cluster = s.install(spec(3));
    assert_eq!(cluster["status"]["queryUrl"], format!("http://main-thanos-query.{}.svc:10902", w.ns));
    let query = w.service("main-thanos-query", 10902);
    // Without deduplication, a target that two shards scrape would count twice.
    let raw = || query.api("query?dedup=false&query=count(up%7Bjob=~%22static%7Cprobe%22%7D==1)");
    eventually_eq("the scraped targets", Ok(json!("60")), || raw().map(|data| data["result"][0]["value"][1].clone()));

    w.apply(recording("targets", r#"count(up{job="static"})"#));
    w.apply(alert("OneMissing", r#"absent(up{job="static", instance="127.0.0.1:9090"})"#));
    w.apply(alert("Missing", r#"absent(up{job="x"})"#));
    eventually_eq("the recorded series", Ok(30.0), || query.value("targets"));
    let labels = json!({"alertname": "Missing", "job": "x", "prometheus": format!("{}/main", w.ns), "region": "$(POD_NAME) \"é\""});
    assert_eq!(eventually("the alert", || non_empty(notified(&receiver, "Missing"))), [("/hook".to_owned(), labels)]);
    assert_eq!(w.pod(SHARDS[1], 9090).rules().unwrap().iter().filter(|rule| rule["type"] == "alerting").count(), 0);

    // While a shard is down, rules fail. They don't see a part of the data.
    s.kill();
    w.patch("statefulset", "main-prometheus-shard-1", json!({"spec": {"replicas": 0}}));
    let ruler = w.pod("main-thanos-ruler-0", 10902);
    let is_failing =
        || ruler.rules().is_ok_and(|all| all.iter().any(|rule| rule["name"] == "targets" && rule["health"] == "err"));
    eventually("the rule to fail", is_failing);
    consistently("the rule to fail", 15, is_failing);
    // So they do while the shared Query is down.
    w.patch("deployment", "main-thanos-query", json!({"spec": {"replicas": 0}}));
    eventually("Query to go", || w.list("pod", "app.kubernetes.io/name=thanos-query").is_empty());
    consistently("the rule to fail", 10, is_failing);
    s.restart();
    eventually_eq("the rule to recover", Ok(1.0), || query.value("time() - timestamp(targets) < bool 5"));
    assert_eq!(query.value("min_over_time(targets[30m])"), Ok(30.0));
    assert_eq!(notified(&receiver, "OneMissing"), []);

    let then = eventually("the time", || query.value("vector(time())"));
    let old_targets = || query.value(&format!(r#"count(last_over_time(up{{job="static"}}[10m] @ {then}))"#));
    s.install(spec(2));
    assert_contains(&s.wait_condition("VolumesReady", "True", "ShardRemoved")["message"], SHARDS[2]);
    eventually("the third shard's samples to go", || old_targets().is_ok_and(|count| count < 30.0));
    s.install(spec(3));
    eventually_eq("the old samples", Ok(30.0), old_targets);
}

fn an_autoscaler_gets_no_answer_while_a_shard_is_down() {
    let w = World::new();
    let s = w.serve();
    monitors(&w);
    let expr = r#"count(up{job="static"})"#;
    let entry = json!({"name": "web", "type": "keda", "target": {"name": "web"}, "query": expr, "threshold": "1"});
    s.configure(quiet(&w, json!({"prometheus": {"shards": 2}, "autoscalers": [entry]})));
    let (shared, strict) = (w.service("main-thanos-query", 10902), w.service("main-thanos-query", 10912));
    eventually_eq("every target", Ok(30.0), || strict.value(expr));

    s.kill();
    w.patch("statefulset", "main-prometheus-shard-1", json!({"spec": {"replicas": 0}}));
    let is_whole_or_refused = || match strict.value(expr) {
        Ok(count) if count < 30.0 => Err(format!("a partial count of {count}")),
        _ => Ok(()),
    };
    eventually("dashboards to get a part", || {
        is_whole_or_refused().unwrap();
        shared.value(expr).is_ok_and(|count| count < 30.0)
    });
    consistently("no partial answer", 40, is_whole_or_refused);
    s.restart();
    eventually_eq("every target", Ok(30.0), || strict.value(expr));
}
