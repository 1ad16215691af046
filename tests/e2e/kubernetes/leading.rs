//! Leading and writing under admission webhooks, and without the right to the Lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::listeners::Https;
use crate::fixtures::*;
use crate::support::*;

/// Registers a fail-open webhook for writes in the world's namespace. Returns its delay in seconds, for changing.
fn slow_webhook(w: &World, resources: &[&str]) -> Arc<AtomicU64> {
    let (delay, calls) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let (seconds, count) = (Arc::clone(&delay), Arc::clone(&calls));
    let webhook = Https::start(w, move |_, review| {
        count.fetch_add(1, Ordering::Relaxed);
        sleep(Duration::from_secs(seconds.load(Ordering::Relaxed)));
        let mut review: Value = serde_json::from_str(review).unwrap_or_default();
        review["response"] = json!({"uid": review["request"]["uid"], "allowed": true});
        (200, review)
    });
    let resources = [resources, &["podtemplates"]].concat();
    w.apply(json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": w.ns},
        "webhooks": [{
            "name": "slow.example.test",
            "clientConfig": {"url": webhook.url, "caBundle": webhook.ca},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": resources}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": w.ns}},
            "failurePolicy": "Ignore",
            "timeoutSeconds": 30,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }],
    }));
    eventually("the webhook to be called", || {
        w.apply("{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: a, image: a}]}}}");
        calls.load(Ordering::Relaxed) > 0
    });
    delay
}

fn leads(s: &Server) -> bool {
    s.http("GET", "/metrics", &[], "").body.contains("\nnarthex_leader 1")
}

pub fn one_replica_leads_under_a_slow_webhook() {
    let w = World::new();
    let delay = slow_webhook(&w, &["leases"]);
    delay.store(3, Ordering::Relaxed);
    let replicas = [w.server().spawn(), w.server().spawn()];
    replicas.iter().for_each(Server::wait_ready);
    let has_leader = || {
        let [first, second] = [&replicas[0], &replicas[1]].map(leads);
        assert!(!(first && second), "both lead");
        first || second
    };
    eventually("a leader", has_leader);
    consistently("a leader", 11, has_leader);

    // This is longer than the usual term.
    delay.store(11, Ordering::Relaxed);
    eventually("the term to end", || !has_leader());
    eventually("a leader", has_leader);
    consistently("a leader", 12, has_leader);
    assert!(w.get("lease", "narthex")["spec"]["leaseDurationSeconds"].as_u64().unwrap() > 30);
    assert_contains(replicas.each_ref().map(Server::log).concat(), "Look for a slow admission webhook");
}

pub fn writes_outlast_a_webhook_that_times_out() {
    let w = World::new();
    let s = w.serve();
    s.configure(quiet(&w, json!({"suspend": true})));
    let delay = slow_webhook(&w, &["statefulsets", "monitoringclusters"]);
    s.terminate();
    w.patch("monitoringcluster", "main", json!({"spec": {"suspend": false}}));
    delay.store(60, Ordering::Relaxed);

    // The controller's write and the API's wait side by side.
    let started = Instant::now();
    s.restart();
    s.cli(&["configure", "--cluster", "other", "--set", "suspend=true"]).success();
    assert!(started.elapsed() >= Duration::from_secs(30));
    w.wait("statefulset", "main-prometheus", |_| true);
    assert_lacks(s.log(), "no reply");
}

pub fn a_server_that_cannot_lead_says_why() {
    let w = World::new();
    let leader = w.serve();
    let standby = leader.replica();
    leader.configure(json!({"suspend": true}));
    leader.wait_condition("Ready", "False", "Suspended");
    let readiness = |s: &Server, query: &str| s.http("GET", &format!("/readyz{query}"), &[], "");
    assert_eq!((leads(&standby), readiness(&standby, "").status), (false, 200));

    let rules = w.get("role", &leader.account)["rules"].take();
    let mut fewer = rules.clone();
    let for_leases = fewer.as_array_mut().unwrap().iter_mut().find(|rule| rule["resources"][0] == "leases");
    for_leases.unwrap()["verbs"] = json!(["get"]);
    w.patch("role", &leader.account, json!({"rules": fewer}));
    let cause = r#"cannot update resource "leases""#;
    for s in [&leader, &standby] {
        eventually_eq("readiness", 503, || readiness(s, "").status);
        eventually("the cause", || readiness(s, "").body.contains(cause));
        assert_contains(s.log(), cause);
        assert_contains(s.cli(&["status"]).success(), cause);
        assert_eq!(readiness(s, "?leader=once").status, 200);
    }
    eventually("an event", || kube().events(&w.ns, "main").iter().any(|event| event["reason"] == "NoLeader"));

    // A replica that has never seen a leader is not ready by any measure, though the Lease still names one.
    standby.terminate();
    standby.launch();
    let url = format!("http://{}/readyz?leader=once", standby.http_address);
    eventually("the cause", || {
        http("GET", &url, &[], "").is_ok_and(|reply| {
            assert_eq!(reply.status, 503);
            reply.body.contains(cause)
        })
    });

    w.patch("role", &leader.account, json!({"rules": rules}));
    [&leader, &standby].into_iter().for_each(Server::wait_ready);
    assert_lacks(leader.cli(&["status"]).success(), "lead");
}
