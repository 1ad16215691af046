//! The cheaper ways to find targets give the same targets as the plain one.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::fixtures::*;
use crate::support::*;

tests! {
    merged_jobs_and_server_side_selectors_change_no_target,
}

const SERVICES: usize = 24;
const MONITORS: usize = 60;
const VALUES: [&str; 6] = ["a", "a.b", "a-b", "null", "1", ""];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Nothing listens at its ports. Its EndpointSlice has none of its labels, as one that is written by hand.
fn add_service(w: &World, rng: &mut Rng, number: usize) {
    let name = format!("service-{number}");
    let mut service = bare_service(&name, json!({"clusterIP": "None"}));
    for key in ["app", "example.test/tier"].into_iter().take(rng.usize(1..3)) {
        service["metadata"]["labels"][key] = json!(pick(rng, &VALUES));
    }
    service["metadata"]["annotations"] = json!({"note": name});
    w.apply(service);
    w.apply(json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [testbed::NODE_IP], "conditions": {"ready": rng.bool()}}],
        "ports": [{"name": "web", "port": 700 + number}, {"name": "admin", "port": 800 + number}],
    }));
}

fn seeded_monitor(rng: &mut Rng, number: usize) -> Value {
    let [app, tier, other] = [(); 3].map(|()| pick(rng, &VALUES));
    let among = |operator| json!([{"key": "example.test/tier", "operator": operator, "values": [tier, other]}]);
    let selectors = [
        json!({"matchLabels": {"app": app}}),
        json!({"matchLabels": {"app": app}}),
        json!({"matchLabels": {"app": app, "example.test/tier": tier}}),
        json!({"matchLabels": {"app": app}, "matchExpressions": among("In")}),
        json!({"matchLabels": {"app": app}, "matchExpressions": among("NotIn")}),
    ];
    let endpoints = [
        json!({"port": "web"}),
        json!({"port": "web"}),
        json!({"path": "/every-port"}),
        json!({"port": "admin", "relabelings": [{"action": "labelmap", "regex": "__meta_kubernetes_(.+)"}]}),
        json!({"port": "web", "relabelings": [{"sourceLabels": ["__tmp_prometheus_job_name"], "targetLabel": "pool"}]}),
    ];
    let spec = json!({"selector": pick(rng, &selectors), "endpoints": [pick(rng, &endpoints)]});
    monitor("ServiceMonitor", &format!("monitor-{number}"), spec)
}

/// Each target's URL and labels, with its pool if `with_pool`.
fn described(targets: &[Value], with_pool: bool) -> BTreeSet<String> {
    let pool = |target: &Value| if with_pool { target["scrapePool"].clone() } else { Value::Null };
    targets.iter().map(|target| json!([pool(target), target["scrapeUrl"], target["labels"]]).to_string()).collect()
}

fn merged_jobs_and_server_side_selectors_change_no_target() {
    let seed = std::env::var("NARTHEX_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (w, mut rng) = (World::new(), Rng::with_seed(seed));
    let s = w.serve();
    (0..SERVICES).for_each(|number| add_service(&w, &mut rng, number));
    (0..MONITORS).for_each(|number| drop(w.apply(seeded_monitor(&mut rng, number))));
    let of_pods = |mechanism: &str| {
        let spec = json!({"selector": {"matchLabels": {"app": "till"}}, "podMetricsEndpoints": [{}], "selectorMechanism": mechanism});
        w.apply(monitor("PodMonitor", "till", spec));
    };
    of_pods("RelabelConfig");
    for app in ["till", "shelf"] {
        w.target_in(&w.ns, app, "orders 1");
        w.apply(service_monitor(app, app, json!({"port": "metrics"})));
    }
    w.apply(service_monitor("astray", "absent", json!({"port": "metrics"})));
    s.install(quiet(&w, json!({})));
    w.prometheus().wait_for("count(orders) == 3");
    let raw = || described(&w.prometheus().targets().unwrap(), false);
    let listed = || described(s.cli(&["targets", "-o", "json"]).json()["targets"].items(), true);
    let totals = || {
        let monitors = s.cli(&["monitors", "-o", "json"]).json();
        // The list also has other tests' monitors, as not selected.
        let own = monitors["monitors"].items().iter().filter(|it| it["namespace"] == w.ns);
        Vec::from_iter(own.map(|it| json!([it["name"], it["targets"]["total"]])))
    };
    let (plain, pools) = ((raw(), listed(), totals()), w.prometheus().jobs().unwrap().len());
    assert!(plain.0.len() > SERVICES, "the seed gives too few targets");
    assert_eq!(plain.2.len(), MONITORS + 4);

    of_pods("RoleSelector");
    s.configure(json!({"monitors": {"mergeJobs": true}}));
    s.wait_installed();
    let is_merged = |target: &Value| target["scrapePool"].text().contains("/(merged)/");
    eventually("merged pools", || w.prometheus().targets().is_ok_and(|targets| targets.iter().any(is_merged)));
    assert!(w.prometheus().jobs().unwrap().len() < pools * 3 / 4);
    eventually_eq("the same targets", plain.clone(), || (raw(), listed(), totals()));
    assert_contains(decoded(&w.get("secret", "main-prometheus-config-01"), "jobs-01.yaml"), r#"label: "app=till""#);
    explained(&s, &format!("ServiceMonitor/{}/shelf", w.ns), "1 of 1 targets are up");
    explained(&s, &format!("ServiceMonitor/{}/astray", w.ns), "no Service in namespace");

    // A new leader reads the merged files back as they are, and an answer about a stored object reads no Secret.
    s.restart();
    s.wait_installed();
    assert_settles(&s, 2);
    let reads = || s.requests().iter().filter(|it| it.verb == "get" && it.name.contains("-config-")).count();
    let before = reads();
    assert_eq!(totals(), plain.2);
    explained(&s, &format!("ServiceMonitor/{}/shelf", w.ns), "1 of 1 targets are up");
    assert_eq!(reads(), before);

    // While nothing is delivered, targets still go by the config that runs, and nothing new counts as loaded.
    s.configure(json!({"suspend": true, "monitors": {"mergeJobs": false}}));
    w.wait("monitoringcluster", "main", |cluster| cluster["status"].to_string().contains("Suspended"));
    w.apply(service_monitor("shelf", "shelf", json!({"port": "metrics", "path": "/other"})));
    explained(&s, &format!("ServiceMonitor/{}/till", w.ns), "has not loaded the current config");
    assert_eq!((listed(), totals()), (plain.1, plain.2));
    w.apply(service_monitor("shelf", "shelf", json!({"port": "metrics"})));
    s.configure(json!({"suspend": false, "monitors": {"mergeJobs": true}}));

    w.delete("servicemonitor", "till");
    let is_of_till = |target: &String| target.contains(r#""service":"till""#);
    let others = BTreeSet::from_iter(plain.0.into_iter().filter(|target| !is_of_till(target)));
    eventually_eq("the others' targets", others.clone(), raw);

    s.configure(json!({"monitors": {"mergeJobs": false}}));
    eventually("plain pools", || w.prometheus().targets().is_ok_and(|targets| !targets.iter().any(is_merged)));
    eventually_eq("the same targets again", others, raw);
}
