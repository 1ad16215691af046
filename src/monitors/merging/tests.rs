use serde_json::{Value, json};

use super::*;
use crate::model::object::{items, text};
use crate::monitors::tests::Cluster;
use crate::monitors::{Compiled, MonitorKind, compile};
use crate::syntax::testing::HOSTILE;
use crate::syntax::yaml;

const WHOLE: Shard = Shard { index: 0, count: 1 };

fn monitor(namespace: &str, name: &str, spec: &Value) -> Option<Compiled> {
    let cluster = Cluster::default();
    compile(MonitorKind::ServiceMonitor, namespace, name, &spec.to_string(), &cluster.context(false)).ok()
}

fn selecting(app: &str, endpoint: Value) -> Value {
    json!({"selector": {"matchLabels": {"app": app}}, "endpoints": [endpoint]})
}

fn file(monitors: &[Compiled], shard: Shard) -> String {
    let mut out = String::new();
    write(&Vec::from_iter(monitors.iter().flat_map(Compiled::jobs)), 7, shard, &mut out);
    out
}

fn jobs_in(file: &str) -> Vec<Value> {
    items(&yaml::documents(file.as_bytes()).unwrap()[0]).to_vec()
}

#[test]
fn alike_jobs_of_one_namespace_share_a_pool_whose_name_outlasts_its_members() {
    let alike = |namespace, app| monitor(namespace, app, &selecting(app, json!({"port": "web"}))).unwrap();
    let jobs = jobs_in(&file(&[alike("shop", "a"), alike("bank", "a"), alike("shop", "b.c")], WHOLE));
    assert_eq!(jobs.len(), 2);
    assert_eq!(jobs[0]["relabel_configs"][0]["regex"], r"(?:a)|(?:b\.c)");
    assert!(text(&jobs[0]["job_name"]).starts_with("serviceMonitor/shop/(merged)/07-"));
    assert_eq!(jobs_in(&file(&[alike("shop", "other")], WHOLE))[0]["job_name"], jobs[0]["job_name"]);
}

#[test]
fn a_job_that_a_pool_would_change_stays_alone() {
    let reads_its_name = json!([{"sourceLabels": ["__tmp_prometheus_job_name"], "targetLabel": "pool"}]);
    for spec in [
        selecting("a", json!({"relabelings": reads_its_name})),
        selecting("a", json!({"params": {"token": ["t"]}})),
        selecting("a", json!({"tlsConfig": {"insecureSkipVerify": true}})),
        selecting("", json!({})),
        json!({"selector": {"matchLabels": {"app": "a"}}, "targetLimit": 5, "endpoints": [{}]}),
        json!({"selector": {}, "endpoints": [{}]}),
    ] {
        let jobs = jobs_in(&file(&[monitor("shop", "web", &spec).unwrap()], WHOLE));
        assert_eq!(jobs[0]["job_name"], "serviceMonitor/shop/web/0", "{spec}");
    }
}

#[test]
fn every_job_is_read_back_and_no_text_leaves_its_field() {
    let lookalikes = [",relabel_configs: [{action: keep,regex: a,", "job_name: x,", "(merged)", ")|(?:"];
    let texts = Vec::from_iter(HOSTILE.iter().copied().chain(lookalikes));
    let mut merged = 0;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (path, shard) =
            (format!("/{}", texts[random.usize(..texts.len())]), Shard { index: 0, count: random.u32(1..3) });
        let mut value = || ["a", "a.b", "null", "1", "a-b", "true"][random.usize(..6)];
        let monitors = Vec::from_iter((0..4).filter_map(|number| {
            let tiers = json!({"key": "tier", "operator": "In", "values": [value(), value()]});
            let selector = json!({"matchLabels": {"app": value()}, "matchExpressions": [tiers]});
            let relabelings = json!([{"targetLabel": "note", "replacement": path}]);
            let endpoints = json!([{"path": path, "relabelings": relabelings}, {"params": {"a": [path]}}]);
            monitor("shop", &format!("m{number}"), &json!({"selector": selector, "endpoints": endpoints}))
        }));
        let (own, file) = (Vec::from_iter(monitors.iter().flat_map(Compiled::jobs)), file(&monitors, shard));
        for (job, line) in own.iter().zip(split(file.lines(), own.iter().map(|job| job.name()))) {
            let mut alone = String::new();
            job.write(shard, &mut alone);
            assert_eq!(alone.trim_end_matches('\n'), line);
        }
        if own.len() == 8 {
            let jobs = jobs_in(&file);
            assert!(jobs.len() == 5 && jobs[0]["metrics_path"] == path, "{file}");
            merged += 1;
        }
    }
    assert!(merged > 0);
}
