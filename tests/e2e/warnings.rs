//! `diff` and `configure` name what a change stops.

use crate::fixtures::*;
use crate::isolation::{listed, wait_counts};
use crate::support::*;

tests! {
    diff_and_configure_name_what_a_change_stops,
    set_reaches_keys_and_items,
    wait_ends_on_an_invalid_spec_and_monitors_still_answers,
    the_size_limit_follows_a_claim_that_was_made_ahead,
}

fn diff_and_configure_name_what_a_change_stops() {
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    w.apply(static_job("slow", "127.0.0.1:9090", json!({"scrapeTimeout": "8s"})));
    w.apply(service_monitor(
        "token",
        "web",
        json!({"bearerTokenFile": "/var/run/secrets/kubernetes.io/serviceaccount/token"}),
    ));
    w.apply(recording("floor", "vector(1)"));
    let writes = json!([{"name": "paid", "url": receiver.url("/")}]);
    s.install(quiet(&w, json!({"prometheus": {"scrapeInterval": "10s", "remoteWrite": writes}})));
    wait_counts(&w, 3, 0, 0);
    let diff = |setting: &str| s.cli(&["diff", "--set", setting]).success();
    let object = |kind: &str, name: &str| format!("{kind} {}/{name} would", w.ns);

    assert_lacks(diff("prometheus.scrapeInterval=9s"), "Warnings");
    let deselected = diff("monitors.selectors=[{matchLabels: {team: a}}]");
    for (kind, name) in [("ScrapeConfig", "slow"), ("ServiceMonitor", "token"), ("PrometheusRule", "floor")] {
        assert_contains(&deselected, &format!("{} no longer be selected", object(kind, name)));
    }
    let sharded = diff("prometheus.shards=2");
    assert_contains(&sharded, &object("PrometheusRule", "floor"));
    assert_contains(&sharded, "no longer reach any remote write");
    assert_contains(diff("prometheus.remoteWrite=[]"), r#"no series would reach remote write "paid""#);
    assert_contains(diff("storage.retentionPeriod=3h"), "samples older than 3h will be deleted");
    let bucket = w.file("bucket.json", json!({"storage": s3("secret")}));
    let with_bucket = s.cli(&["diff", "-f", &bucket, "--retention", "90d"]).success();
    assert_contains(with_bucket, "already holds, the Compactor will delete those older than 90d");

    // The job's timeout is now above the interval that it inherits. It is named, and goes on.
    let lower = "prometheus.scrapeInterval=2s";
    let warning = diff(lower).lines().find(|line| line.contains(&object("ScrapeConfig", "slow"))).unwrap().to_owned();
    assert_contains(s.cli(&["configure", "--set", lower, "--wait"]).success(), &warning);
    assert_eq!(listed(&s, &w.ns, "slow").0, "ACTIVE");
    assert_contains(s.cli(&["monitors", "--in", &w.ns, "--unhealthy"]).success(), "scrapeTimeout");
    eventually("the new interval beside the job's own", || {
        let targets = w.prometheus().targets().unwrap_or_default();
        let has =
            |interval| targets.iter().any(|target| target["scrapeInterval"] == interval && target["health"] == "up");
        has("2s") && has("8s")
    });
}

fn set_reaches_keys_and_items() {
    let w = World::new();
    let s = w.serve();
    let prometheus = json!({
        "resources": {"limits": {"cpu": "2"}},
        "remoteWrite": [{"url": "http://127.0.0.1:9", "name": "first"}],
    });
    s.configure(json!({"suspend": true, "prometheus": prometheus}));
    let settings = [
        "prometheus.resources.limits.memory=2Gi",
        "prometheus.nodeSelector.kubernetes.io/os=linux",
        "prometheus.externalLabels.zone=1",
        "prometheus.remoteWrite[0].queueConfig.capacity=5000",
    ];
    let flags = settings.into_iter().flat_map(|setting| ["--set", setting]);
    s.cli(&Vec::from_iter(["configure"].into_iter().chain(flags))).success();
    let stored = || w.get("monitoringcluster", "main")["spec"]["prometheus"].take();
    let expected = json!({
        "resources": {"limits": {"cpu": "2", "memory": "2Gi"}},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "externalLabels": {"zone": "1"},
        "remoteWrite": [{"url": "http://127.0.0.1:9", "name": "first", "queueConfig": {"capacity": 5000}}],
    });
    expected.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(stored()[field], *value));

    s.cli(&["configure", "--unset", "prometheus.resources.limits.cpu"]).success();
    assert_eq!(stored()["resources"], json!({"limits": {"memory": "2Gi"}}));
    assert_contains(s.cli(&["configure", "--set", "prometheus.resourcs.limits.cpu=1"]).failure(), "resources");
}

fn wait_ends_on_an_invalid_spec_and_monitors_still_answers() {
    let w = World::new();
    let s = w.serve();
    w.apply(recording("kept", "vector(1)"));
    s.install(quiet(&w, json!({})));
    w.patch("monitoringcluster", "main", json!({"spec": {"storage": {"retentionPeriod": "1h"}}}));
    s.wait_condition("Stalled", "True", "InvalidSpec");
    assert_eq!(listed(&s, &w.ns, "kept").0, "ACTIVE");
    s.cli(&["explain", &format!("PrometheusRule/{}/kept", w.ns)]).success();
    let waited = s.cli(&["status", "--wait", "--timeout", "1h"]);
    assert_contains(waited.failure(), "storage.retentionPeriod");
    s.cli(&["configure", "--retention", "30d", "--wait"]).success();
}

fn the_size_limit_follows_a_claim_that_was_made_ahead() {
    let w = World::new();
    let s = w.serve();
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "100Gi"}}});
    let metadata = json!({"name": "data-main-prometheus-0"});
    w.apply(json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}));
    s.install(quiet(&w, json!({"storage": {"volumeSize": "10Gi"}})));
    assert_contains(
        &eventually("the retention", || w.prometheus().api("status/runtimeinfo"))["storageRetention"],
        "80GiB",
    );
}
