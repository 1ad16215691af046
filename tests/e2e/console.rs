//! REST and the web console. The scripts in tests/console do the calling and the clicking.

use std::process::Command;

use crate::chart::release::Release;
use crate::fixtures::*;
use crate::fleet::hub::{Hub, join, on_volume};
use crate::support::*;

tests! {
    each_kind_of_user_is_served_over_rest_and_in_a_browser,
    a_clusters_life_goes_through_narthex_ui,
    a_watch_is_a_stream_of_events_until_the_server_stops,
}

/// tests/console/setup.js has the same.
const MARKUP: &str = "<img src=x onerror=alert(1)>";

/// Chromium drops its requests whenever an interface comes or goes, as one does for each pod. So the script has a
/// network of its own, where `port` on loopback leads to `address` through a Unix socket.
#[track_caller]
fn run_script(name: &str, address: &str, port: &str, setup: &Value) {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("relay");
    let ends = [format!("UNIX-LISTEN:{},fork,backlog=64", socket.display()), format!("TCP:{address}")];
    let _relay = Process::spawn(Command::new("socat").args(ends), "");
    eventually("the relay", || socket.exists());
    let script = format!("{}/tests/console/{name}.js", env!("CARGO_MANIFEST_DIR"));
    let mut node = Command::new("unshare");
    node.args(["--net", "sh", "-c", r#"ip link set lo up && exec node "$0""#, &script]);
    node.env("CONSOLE_SETUP", setup.to_string()).env("RELAY_SOCKET", socket).env("RELAY_PORT", port);
    run_command(&mut node, "").success();
}

/// A team's four objects: one that works, one whose target is down, one that is rejected, and an alert that fires.
fn stock(w: &World, shop: &str) {
    let orders = String::from_iter((0..400).map(|shelf| format!("orders{{shelf=\"{shelf}\"}} 1\n")));
    w.target_in(shop, "checkout", &orders);
    let refused = json!([{"targetLabel": "__address__", "replacement": "127.0.0.1:9"}]);
    let alert = json!({
        "alert": "CheckoutSlow",
        "expr": "vector(1)",
        "labels": {"severity": "warning", "note": MARKUP},
        "annotations": {"summary": format!("Checkout is slow {MARKUP}")},
    });
    let broken = json!({"alert": "Broken", "expr": format!("up {MARKUP:?}")});
    for object in [
        service_monitor("checkout", "checkout", json!({"port": "metrics"})),
        service_monitor("payments", "checkout", json!({"port": "metrics", "relabelings": refused})),
        monitor("PrometheusRule", "latency", json!({"groups": [{"name": "latency", "rules": [alert]}]})),
        monitor("PrometheusRule", "broken", json!({"groups": [{"name": "broken", "rules": [broken]}]})),
    ] {
        kube().apply(shop, object);
    }
    for number in 0..60 {
        w.apply(monitor("PrometheusRule", &format!("filler-{number:02}"), json!({"groups": []})));
    }
}

fn team_token(w: &World, release: &Release, shop: &str) -> String {
    let rules = json!([{"apiGroups": ["monitoring.coreos.com"], "resources": ["*"], "verbs": ["get", "list"]}]);
    let metadata = json!({"name": format!("{}-team", w.ns)});
    w.apply(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": rules}));
    release.account("team", "team", shop)
}

fn each_kind_of_user_is_served_over_rest_and_in_a_browser() {
    let (w, east) = (World::new(), World::new());
    let shop = w.namespace("shop");
    let mut spec = on_volume(&w);
    spec["prometheus"]["externalUrl"] = json!("https://ops.example.test/prom");
    // A hub's default selector takes only what is labelled for a hub.
    spec["monitors"]["selectors"] = json!([{"matchExpressions": [{"key": "absent", "operator": "DoesNotExist"}]}]);
    spec["alerting"] = json!({"enabled": true});
    let (hub, member) = (Hub::install(&w, spec), east.serve());
    stock(&w, &shop);
    member.configure(quiet(&east, json!({})));
    join(&east, &member, &hub.invite("east"), &[]).success();
    hub.wait_member("east", "Sending");
    w.wait_condition("main", "AlertmanagerReady", "True", "");
    eventually("the team's targets and alert", || {
        let (targets, alerts) = (hub.cli(&["targets", "--in", &shop]).stdout, hub.cli(&["alerts"]).stdout);
        let is_ready = targets.contains("1 of 2 are up") && !targets.contains("unknown");
        if is_ready && alerts.contains("CheckoutSlow") { Ok(()) } else { Err(targets + &alerts) }
    });

    let release = &hub.release;
    let mut tokens = json!({"team": team_token(&w, release, &shop)});
    for role in ["admin", "viewer", "querier"] {
        tokens[role] = json!(release.account(role, role, &w.ns));
    }
    let (url, address) = ("https://127.0.0.1:11080", w.service(&w.ns, 11080).address().unwrap());
    let setup = json!({"url": url, "host": release.host(), "ca": release.ca(), "tokens": tokens, "namespace": w.ns, "shop": shop});
    for script in ["every-route", "rights", "reading"] {
        run_script(script, &address, "11080", &setup);
    }
    hub.assert_nothing_was_forbidden();
    assert_lacks(hub.log(), "hunter2");
}

fn a_clusters_life_goes_through_narthex_ui() {
    let w = World::new();
    let s = w.serve();
    let mut ui = Process::spawn(&mut s.cli_command(&["ui", "--no-browser"]), "");
    let url = eventually("the console's address", || ui.stdout().strip_suffix('\n').map(String::from));
    let ((origin, _), (_, key)) = (url.split_once("/ui/").unwrap(), url.split_once("key=").unwrap());
    let bearer = format!("Bearer {key}");
    let status = |headers: &[(&str, &str)]| http("GET", &format!("{origin}/v1/caller"), headers, "").unwrap().status;
    assert_eq!([status(&[]), status(&[("Authorization", &bearer)])], [401, 200]);
    for foreign in [("Origin", "http://127.0.0.1:1"), ("Host", "page.test")] {
        assert_eq!(status(&[("Authorization", &bearer), foreign]), 403, "{foreign:?}");
    }
    s.restart();
    eventually_eq("the connection to come back", 200, || status(&[("Authorization", &bearer)]));

    let address = origin.trim_start_matches("http://");
    run_script(
        "changing",
        address,
        address.split_once(':').unwrap().1,
        &json!({"ui": url, "uiPid": ui.id(), "namespace": w.ns, "monitors": w.own_monitors()}),
    );
    ui.wait().success();
    eventually("the purge", || w.list("persistentvolumeclaim", "").is_empty());
    assert_lacks(s.log(), "hunter2");
}

fn a_watch_is_a_stream_of_events_until_the_server_stops() {
    let w = World::new();
    let s = w.serve();
    let path = format!("/v1/namespaces/{}/clusters/main", w.ns);
    let url = format!("http://{}{path}/status/watch", s.http_address);
    let mut watch = Process::spawn(Command::new("curl").args(["--silent", "--no-buffer", "--noproxy", "*", &url]), "");
    eventually("the first event", || watch.stdout().contains("NOT_INSTALLED"));
    let own = format!("http://{}", s.http_address);
    let change = json!({"configuration": {"suspend": true}}).to_string();
    assert_eq!(s.http("PATCH", &path, &[("Origin", "http://127.0.0.1:1")], &change).status, 403);
    assert_eq!(s.http("PATCH", &path, &[("Origin", &own)], &change).json()["revision"], "1");
    eventually("the change", || watch.stdout().contains(r#""revision":"1""#));
    let resume =
        |uid: &Value| json!({"configuration": {"suspend": false}, "revision": "1", "uid": uid, "dryRun": true});
    let uids = [json!("of-an-earlier-cluster"), s.http("GET", &path, &[], "").json()["uid"].clone()];
    assert_eq!(uids.map(|uid| s.http("PATCH", &path, &[], &resume(&uid).to_string()).status), [409, 200]);

    assert_eq!(s.http("PUT", &path, &[], "").header("allow"), Some("GET, PATCH, DELETE"));
    assert_contains(s.http("GET", "/ui/", &[], "").header("content-security-policy").unwrap(), "default-src 'none'");
    assert_eq!(s.http("GET", "/ui/../Cargo.toml", &[], "").status, 404);
    assert_contains(s.http("GET", "/metrics", &[], "").body, "narthex.v1.Monitoring/ConfigureCluster");
    s.terminate();
    assert_contains(watch.wait().success(), "event: error\ndata: {\"code\":14,");
}
