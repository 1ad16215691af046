//! While the hub is away, and afterwards.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::hub::{Hub, bucket, join, on_volume, own_series};
use crate::certificates::Pair;
use crate::fixtures::*;
use crate::support::*;

pub fn a_hub_misses_no_sample() {
    outage(on_volume, Duration::from_secs(20));
}

pub fn a_bucket_hub_misses_no_sample() {
    outage(bucket, Duration::from_secs(20));
}

pub fn ten_minutes_lose_no_sample() {
    outage(on_volume, Duration::from_secs(600));
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// Values by their times.
type Samples = BTreeMap<String, Value>;

/// Every raw sample between two times, by its series' own labels. Copies are merged here, because Thanos Query skips a
/// few samples whenever it changes from one to another.
fn samples(source: &Endpoint, matchers: &str, [from, to]: [u64; 2]) -> Result<BTreeMap<String, Samples>, String> {
    let added = ["cluster", "prometheus", "prometheus_replica", "receive_replica"];
    let query = encode(&format!("{{{matchers}}}[{}s]", to - from));
    let mut all = BTreeMap::<_, Samples>::new();
    for series in source.api(&format!("query?dedup=false&time={to}&query={query}"))?["result"].items() {
        let mut labels = series["metric"].as_object().unwrap().clone();
        labels.retain(|name, _| !added.contains(&&**name));
        let values = series["values"].items().iter().map(|sample| (sample[0].to_string(), sample[1].clone()));
        all.entry(json!(labels).to_string()).or_default().extend(values);
    }
    Ok(all)
}

/// Waits until the hub has, timestamp by timestamp and value by value, what the member has scraped since `from`.
pub fn assert_caught_up(hub: &Hub, name: &str, member: &World, from: u64) {
    let period = [from, now() - 3];
    let own = samples(&member.prometheus(), r#"job="prometheus""#, period).unwrap();
    let count: usize = own.values().map(Samples::len).sum();
    assert!(own.len() > 100 && count > 100 * (period[1] - from) as usize / 2, "{} series", own.len());
    eventually("the hub to have every sample", || {
        let of_hub = samples(&hub.query(), &format!(r#"job="prometheus", cluster="{name}""#), period)?;
        match own.iter().find(|(series, values)| of_hub.get(*series) != Some(values)) {
            None if of_hub.len() == own.len() => Ok(()),
            None => Err(format!("{} series in place of {}", of_hub.len(), own.len())),
            Some((series, values)) => Err(format!("{series}: {:?} in place of {values:?}", of_hub.get(series))),
        }
    });
    println!("{name}: {count} samples of {} series over {} s are equal", own.len(), period[1] - from);
}

fn outage(spec: fn(&World) -> Value, length: Duration) {
    let (w, east) = (World::new(), World::new());
    let server = east.serve();
    server.configure(quiet(&east, json!({})));
    let hub = Hub::install(&w, spec(&w));
    join(&east, &server, &hub.invite("east"), &[]).success();
    let (from, pod) = (now(), pod_uid(&east, "main-prometheus-0"));
    let key = || decoded(&east.get("secret", "main-upstream"), "key");
    let hashes = || w.get("fleetmember", "east")["spec"]["identity"]["keys"].take();
    let (old_key, old_hashes) = (key(), hashes());

    hub.link.cut();
    let end = now() + length.as_secs();
    server.wait_condition("UpstreamReady", "False", "HubUnreachable");
    let progress = || yaml(&decoded(&east.get("secret", "main-upstream"), "progress-v1.json"));
    let mut aged = progress();
    aged["keyMade"] = json!("2020-01-01T00:00:00Z");
    east.patch("secret", "main-upstream", json!({"stringData": {"progress-v1.json": aged.to_string()}}));
    eventually("a new key to be stored", || progress()["nextKey"].is_string());
    let alert = json!({"groups": [{"name": "own", "rules": [{"alert": "StillHere", "expr": "vector(1)"}]}]});
    east.apply(monitor("PrometheusRule", "own", alert));
    east.prometheus().wait_for(r#"ALERTS{alertname="StillHere", alertstate="firing"}"#);
    server.restart();
    server.wait_installed();
    hub.intake_pods().iter().for_each(|pod| w.delete("pod", pod.name()));
    sleep(Duration::from_secs(end.saturating_sub(now())));
    assert_eq!((key(), hashes()), (old_key.clone(), old_hashes.clone()));
    if length > Duration::from_secs(200) {
        assert_contains(hub.wait_member("east", "Silent")["cause"].text(), "can't reach the intake");
        hub.query().wait_for(r#"ALERTS{alertname="MemberSilent", member="east"}"#);
    }

    hub.link.mend();
    eventually("the old key to be retired", || hashes().items().len() == 1 && hashes() != old_hashes);
    assert_ne!(key(), old_key);
    join(&east, &server, &hub.invite("east"), &[]).success();
    // Now the store is away, and the intake is not.
    let store = if w.try_get("pod", "main-thanos-ingester-0").is_some() {
        "main-thanos-ingester-0"
    } else {
        "main-prometheus-0"
    };
    let stopped = pod_uid(&w, store);
    w.delete("pod", store);
    w.wait("pod", store, |pod| pod["metadata"]["uid"] != stopped && pod.condition("Ready")["status"] == "True");
    assert_caught_up(&hub, "east", &east, from);
    assert_eq!(pod_uid(&east, "main-prometheus-0"), pod);
    a_new_authority_arrives_before_its_certificate(&hub, &east, &server);
}

fn a_new_authority_arrives_before_its_certificate(hub: &Hub, east: &World, server: &Server) {
    let (w, url) = (hub.w, format!("https://{}", hub.link.address));
    let generated = || decoded(&w.get("secret", &format!("{}-intake-tls", w.ns)), "ca.crt");
    let (old, new) = (generated(), Pair::authority(w, "new"));
    let trusted = || decoded(&east.get("secret", "main-upstream"), "ca.crt");
    let [new_ca, _] = new.pem();
    hub.upgrade("https://renamed.test", json!({"ca": new_ca}));
    assert_eq!(generated(), old, "another name keeps the CA");
    server.wait_condition("UpstreamSettingsReady", "False", "AuthoritiesRefused");
    assert_eq!(trusted(), old);

    let both = format!("{old}{new_ca}");
    w.patch("configmap", &format!("{}-intake-ca", w.ns), json!({"data": {"ca.crt": both}}));
    hub.intake_pods().iter().for_each(|pod| w.delete("pod", pod.name()));
    eventually_eq("the authorities", both.clone(), trusted);
    let [certificate, key] = Pair::new(w, "own", "/CN=intake", &format!("IP:{}", testbed::NODE_IP), Some(&new)).pem();
    w.secret("own", json!({"tls.crt": certificate, "tls.key": key}));
    hub.upgrade(&url, json!({"secretName": "own", "ca": both}));
    eventually("the new certificate alone", || {
        json!(hub.intake_pods()).to_string().matches("-intake-tls").count() == 0
    });
    let changed = now();
    hub.query().wait_for(&format!("timestamp({}) > {changed}", own_series("east")));
    server.wait_condition("UpstreamReady", "True", "");
}
