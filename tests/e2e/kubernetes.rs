//! Kubernetes as it really is: behind proxies, with slow webhooks, throttled, incomplete, and restored from a backup.

mod access;
mod bindings;
mod control_plane;
mod leading;
mod listeners;
mod storage;

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use self::access::{proxies_and_oidc_serve_the_cli, proxies_and_oidc_serve_the_server};
use self::bindings::a_status_subresource_gets_bindings_unless_prometheus_operator_runs;
use self::leading::{
    a_server_that_cannot_lead_says_why, one_replica_leads_under_a_slow_webhook, writes_outlast_a_webhook_that_times_out,
};
use self::storage::{
    an_absent_api_is_awaited_and_a_deleted_one_is_empty, edits_are_carried_out_after_a_restore_of_etcd,
};
use crate::faults::secret_text;
use crate::fixtures::*;
use crate::support::*;

tests! {
    one_replica_leads_under_a_slow_webhook,
    writes_outlast_a_webhook_that_times_out,
    a_server_that_cannot_lead_says_why,
    a_404_from_a_proxy_costs_nothing,
    retry_after_is_obeyed,
    an_absent_api_is_awaited_and_a_deleted_one_is_empty,
    edits_are_carried_out_after_a_restore_of_etcd,
    a_status_subresource_gets_bindings_unless_prometheus_operator_runs,
    proxies_and_oidc_serve_the_server,
    proxies_and_oidc_serve_the_cli,
}

const CONFIG: &str = "narthex.dev/role=config";

fn stored_config(w: &World) -> String {
    w.list("secret", CONFIG).iter().map(secret_text).collect()
}

fn a_404_from_a_proxy_costs_nothing() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    w.secret("login", json!({"token": "first"}));
    let endpoint = json!({"authorization": {"credentials": {"name": "login", "key": "token"}}});
    w.apply(service_monitor("guarded", "nothing", endpoint));
    s.install(quiet(&w, json!({})));
    let (config, objects) = (stored_config(&w), inventory(&w));
    assert_contains(&config, "/guarded/0");
    let is_as_before = || stored_config(&w) == config && inventory(&w) == objects;

    for part in ["/servicemonitors", "/monitoringclusters", "/secrets/login", "/"] {
        proxy.fail(move |line| (line.starts_with("GET ") && line.contains(part)).then_some(Fault::NoRoute));
        proxy.cut();
        // Only a change makes the server read the Secret again.
        w.patch("secret", "login", json!({"metadata": {"annotations": {"touched": part}}}));
        consistently(&format!("no change while {part} answers 404"), 4, is_as_before);
    }
    assert_eq!(s.grpc("GetClusterStatus", json!({})).unwrap_err().code, "UNAVAILABLE");
    proxy.heal();
    w.secret("login", json!({"token": "second"}));
    eventually("the rotated token", || {
        let now = stored_config(&w);
        assert_contains(&now, "/guarded/0");
        now.contains("second")
    });
    assert!(!s.writes().iter().any(|write| write.verb == "delete"), "{:#?}", s.writes());
}

fn retry_after_is_obeyed() {
    const SECONDS: u32 = 8;
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&requests);
    proxy.fail(move |line| {
        seen.lock().unwrap().push((Instant::now(), line.to_owned()));
        Some(Fault::Throttled(SECONDS))
    });
    proxy.cut();
    sleep(Duration::from_secs(1));
    assert_contains(s.cli(&["status"]).failure(), "injected 429");
    sleep(Duration::from_secs(5));
    proxy.heal();

    // Requests for one resource can be under way together when the first is refused.
    let requests = requests.lock().unwrap().clone();
    for resource in ["/leases", "/monitoringclusters", "/secrets", "/servicemonitors"] {
        let times = Vec::from_iter(requests.iter().filter(|(_, line)| line.contains(resource)).map(|(time, _)| *time));
        let too_soon = Duration::from_secs(1)..Duration::from_secs(SECONDS.into());
        assert!(!times.is_empty() && !times.iter().any(|time| too_soon.contains(&(*time - times[0]))), "{requests:#?}");
    }
    w.apply_cluster("main", json!({"suspend": true}));
    s.wait_condition("Ready", "False", "Suspended");

    // A short delay is waited out within the call.
    let mut refusals = 0..2;
    proxy.fail(move |line| {
        (line.starts_with("PUT /apis/narthex") && refusals.next().is_some()).then_some(Fault::Throttled(1))
    });
    let started = Instant::now();
    s.configure(json!({"mode": "HighlyAvailable"}));
    assert!(started.elapsed() >= Duration::from_secs(2));
}
