//! The commands of daily work: targets, query, alerts and silences.

use crate::alerting::alert;
use crate::fixtures::*;
use crate::support::*;

tests! {
    replicas_answer_as_one,
    shards_answer_as_one_and_a_missing_one_is_named: thanos,
}

fn listed(s: &Server, args: &[&str]) -> Result<Vec<Value>, String> {
    let reply: Value =
        serde_json::from_str(&s.cli(&[args, &["-o", "json"]].concat()).into_result().map_err(|it| it.stderr)?).unwrap();
    Ok(reply[args[0]].as_array().unwrap().clone())
}

#[track_caller]
fn wait_for_one(s: &Server, args: &[&str]) -> Value {
    eventually(&format!("one of {args:?}"), || match &listed(s, args)?[..] {
        [one] => Ok(one.clone()),
        others => Err(format!("{others:?}")),
    })
}

/// Every loopback address leads a Prometheus to itself, and nothing listens on port 9.
fn start<'w>(w: &'w World, prometheus: Value) -> Server<'w> {
    let s = w.serve();
    let keep_nothing = json!([{"action": "drop", "sourceLabels": ["__name__"], "regex": ".+"}]);
    let mut many = static_job("many", "", json!({"jobName": "many", "metricRelabelings": keep_nothing}));
    many["spec"]["staticConfigs"][0]["targets"] = (1..=12).map(|host| format!("127.0.0.{host}:9090")).collect();
    w.apply(many);
    w.apply(static_job("dead", "127.0.0.1:9", json!({"params": {"key": ["hunter2"]}})));
    w.apply(alert("Always", "vector(1)"));
    s.install(quiet(w, json!({"prometheus": prometheus, "alerting": {"enabled": true, "replicas": 2}})));
    s.wait_condition("AlertmanagerReady", "True", "");
    s
}

fn assert_targets_and_queries(s: &Server) {
    eventually_eq("each target once", Ok(12), || {
        listed(s, &["targets", "--job", "many", "--health", "up"]).map(|all| all.len())
    });
    let dead = wait_for_one(s, &["targets", "--down", "dead"]);
    assert_contains(&dead["error"], "connection refused");
    let table = s.cli(&["targets"]).success();
    assert_contains(&table, "Nothing listens there");
    assert_lacks(table + &dead.to_string(), "hunter2");

    let count = r#"count(up{job="many"})"#;
    eventually_eq("each series once", json!([12]), || {
        s.cli(&["query", count, "-o", "json"]).json()["series"][0]["values"].clone()
    });
    assert_contains(s.cli(&["query", count, "--range", "1m"]).success(), "max 12");
    assert_eq!(s.cli(&["query", "-1 / 4"]).success(), "-0.25\n");
    assert_eq!(s.cli(&["query", "no_such_metric"]).success(), "No series.\n");
    assert_contains(s.cli(&["query", "sum("]).failure(), "query: ");
    assert_contains(s.cli(&["query", "up", "--range", "30d", "--step", "1s"]).failure(), "step: gives more than");
}

fn assert_a_silence_holds_an_alert_back(s: &Server) {
    let firing = wait_for_one(s, &["alerts", "alertname=Always", "--state", "firing"]);
    assert_eq!(firing["labels"].get("region"), None);
    let id = s.cli(&["silences", "add", "alertname=~Alw.*", "-c", "a \"test\"\n", "-d", "1h"]).success();
    let silences = listed(s, &["silences"]).unwrap();
    assert_eq!((silences.len(), &silences[0]["matchers"]), (1, &json!([r#"alertname=~"Alw.*""#])));
    assert_eq!(wait_for_one(s, &["alerts", "--state", "silenced"])["silencedBy"], json!([id.trim()]));

    s.cli(&["silences", "expire", id.trim()]).success();
    assert_eq!(s.cli(&["silences"]).success(), "No silences.\n");
    assert_eq!(wait_for_one(s, &["silences", "--expired"])["state"], "expired");
    wait_for_one(s, &["alerts", "alertname=Always", "--state", "firing"]);
    assert_contains(s.cli(&["silences", "expire", "00000000-0000-4000-8000-000000000000"]).failure(), "has no silence");
    assert_contains(s.cli(&["silences", "expire", "../status"]).failure(), "id: must be");
    assert_contains(s.cli(&["silences", "add", "a=~.*", "-c", "all"]).failure(), "matchers: needs one");
}

fn replicas_answer_as_one() {
    let w = World::new();
    let s = start(&w, json!({"replicas": 2, "externalLabels": {"region": "east"}}));
    assert_targets_and_queries(&s);
    assert_a_silence_holds_an_alert_back(&s);
    s.configure(json!({"alerting": {"enabled": false}}));
    assert_contains(s.cli(&["silences"]).failure(), "Set alerting.enabled");
}

fn shards_answer_as_one_and_a_missing_one_is_named() {
    let w = World::new();
    let s = start(&w, json!({"shards": 2, "externalLabels": {"region": "east"}}));
    s.install(json!({"thanos": {"query": {"externalUrl": "https://ops.example.test/thanos"}}}));
    assert_targets_and_queries(&s);
    assert_a_silence_holds_an_alert_back(&s);

    s.configure(json!({"suspend": true}));
    s.wait_condition("Ready", "False", "Suspended");
    w.patch("statefulset", "main-prometheus-shard-1", json!({"spec": {"replicas": 0}}));
    w.wait_gone("pod", "main-prometheus-shard-1-0");
    let targets = s.cli(&["targets"]);
    assert!(targets.code == 1 && targets.stdout.contains("are up"), "{targets:?}");
    assert_contains(targets.stderr, "main-prometheus-shard-1 has no ready pod");
    assert_contains(s.cli(&["query", "up"]).stderr, "warning: ");
}
