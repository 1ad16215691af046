//! The server's guards, limits, shutdown and lease.

mod http2;
mod memory;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use self::memory::*;
use crate::certificates::{Pair, curl};
use crate::support::*;

tests! {
    unsafe_flags_are_refused: offline,
    without_authentication_web_pages_are_kept_out,
    a_failed_review_denies_and_a_client_certificate_names_the_caller,
    past_a_limit_the_answer_is_resource_exhausted,
    an_unread_reply_keeps_its_place_until_it_is_given_up,
    strangers_starve_neither_probes_nor_callers,
    large_and_dense_bodies_stay_within_the_memory,
    headers_past_the_limit_are_refused,
    one_connection_carries_every_call_and_watch_at_once,
    readiness_waits_for_the_watches_and_goes_first_on_sigterm,
    a_leader_that_cannot_renew_stops_writing,
}

const HEALTH: &str = "grpc.health.v1.Health/Check";

/// Sends the head of a POST and the start of its body.
fn begin(address: &str, path: &str, length: usize, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(180))).unwrap();
    let head = format!("POST {path} HTTP/1.1\r\nhost: {address}\r\ncontent-length: {length}\r\n\r\n{start}");
    stream.write_all(head.as_bytes()).unwrap();
    stream
}

fn status_line(mut stream: &TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line).into_owned()
}

fn unsafe_flags_are_refused() {
    for flag in ["--grpc-address", "--http-address"] {
        assert_contains(narthex(&["serve", flag, "0.0.0.0:0"]).failure(), "--insecure-allow-remote");
    }
    assert_contains(narthex(&["serve", "--authenticate"]).failure(), "--tls-cert");
    assert_contains(narthex(&["serve", "--allow-origin", "*"]).failure(), "no path or wildcard");
    let empty = ["serve", "--tls-cert", "/dev/null", "--tls-key", "/dev/null"];
    assert_contains(narthex(&empty).failure(), "--tls-cert: must hold certificates");
    let plain = format!("http://{}", free_address());
    assert_contains(narthex(&["status", "--address", &plain, "--token", "t"]).failure(), "only over TLS");
}

fn without_authentication_web_pages_are_kept_out() {
    let w = World::new();
    let s = w.server().args(&["--allow-origin", "https://ui.test", "--allow-host", "narthex.test"]).start();
    for header in [("Origin", "https://page.test"), ("Origin", "null"), ("Host", "page.test:11080")] {
        let reply = s.http("POST", "/CortexOps/configure", &[header, ("Content-Type", "text/plain")], "{}");
        assert_eq!((reply.status, reply.header("access-control-allow-origin")), (403, None), "{header:?}");
    }
    for flags in [["-authority", "page.test"], ["-H", "Origin: https://page.test"]] {
        let client = Grpcurl::new(&s.grpc_address, &[&flags[..], &["-plaintext"]].concat());
        assert_contains(client.call("ConfigureCluster", json!({})).unwrap_err(), "--allow-");
    }
    assert_eq!(w.try_get("monitoringcluster", "main"), None);

    let listed =
        s.http("GET", "/CortexOps/configuration", &[("Origin", "https://ui.test"), ("Host", "narthex.test")], "");
    assert_eq!((listed.status, listed.header("access-control-allow-origin")), (404, Some("https://ui.test")));
    assert_eq!(s.http("GET", "/CortexOps/status", &[("Host", "localhost")], "").json()["state"], "NotInstalled");
    assert_eq!(s.http("GET", "/CortexOps/uninstall", &[], "").status, 405);
    assert_eq!(s.http("GET", "/CortexOps/other", &[], "").json()["code"], 5);

    status_line(&begin(&s.grpc_address, "/made.Up/Method", 0, ""));
    let metrics = s.http("GET", "/metrics", &[], "").body;
    assert_contains(&metrics, r#"{method="cortexops.CortexOps/ConfigureCluster",code="PermissionDenied"} 3"#);
    assert_contains(&metrics, r#"{method="unknown",code="Unimplemented"} 1"#);
}

fn a_failed_review_denies_and_a_client_certificate_names_the_caller() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let ca = Pair::authority(&w, "ca");
    let own = Pair::new(&w, "server", "/CN=narthex", "IP:127.0.0.1", Some(&ca));
    let flags =
        ["--authenticate", "--tls-cert", &own.certificate, "--tls-key", &own.key, "--client-ca", &ca.certificate];
    let s = w.server().api_server(&proxy.url).args(&flags).spawn();
    let is_ready = || curl(&["--cacert", &ca.certificate, &format!("https://{}/readyz", s.http_address)]).0 == 200;
    eventually("readiness", is_ready);

    let header = format!("Authorization: Bearer {}", kube().token(&w.ns, &s.account));
    let client = Grpcurl::new(&s.grpc_address, &["-cacert", &ca.certificate, "-H", &header]);
    for review in ["/tokenreviews", "/subjectaccessreviews"] {
        proxy.fail(move |line| line.contains(review).then_some(Fault::Status(500)));
        let codes = ["ConfigureCluster", "CheckNode"].map(|method| client.call(method, json!({})).unwrap_err().code);
        assert_eq!(codes, ["UNAVAILABLE", "INTERNAL"], "{review}");
    }
    proxy.heal();
    assert_eq!(client.call("GetClusterConfiguration", json!({})).unwrap_err().code, "NOT_FOUND");

    let status_as = |issuer: &Pair| {
        let Pair { certificate, key } = Pair::new(&w, "dave", "/CN=dave", "DNS:dave.test", Some(issuer));
        s.cli(&["status", "--ca", &ca.certificate, "--client-cert", &certificate, "--client-key", &key]).failure()
    };
    assert_contains(status_as(&ca), "dave may not get");
    assert_contains(status_as(&Pair::authority(&w, "unknown")), "a client certificate that it doesn't trust");

    w.file("server.key", "half a rotation");
    eventually("the warning", || s.log().contains("keeping the previous TLS certificate"));
    assert!(is_ready());
}

fn past_a_limit_the_answer_is_resource_exhausted() {
    let w = World::new();
    let s = w.serve();
    let huge = json!({"grafana": {"hostname": "a".repeat(3 << 20)}});
    assert_eq!(s.try_configure(huge.clone()).unwrap_err().code, "RESOURCE_EXHAUSTED");
    assert_eq!(s.http("POST", "/CortexOps/configure", &[], &huge.to_string()).json()["code"], 8);

    let status = || s.http("GET", "/CortexOps/status", &[], "").status;
    let stall = || begin(&s.http_address, "/CortexOps/configure", 2, "{");
    let mut slow: Vec<_> = (0..255).map(|_| stall()).collect();
    // A probe can take the place that a slow call was meant to get, so each is followed by another.
    eventually_eq("the answer", 429, || {
        let answer = status();
        slow.push(stall());
        answer
    });
    assert_eq!(s.http("GET", "/readyz", &[], "").status, 200);
    assert_eq!(status_line(&slow[0]), "HTTP/1.1 504");
    eventually_eq("the answer", 200, status);
    drop(slow);

    let watch = || {
        let stream = begin(&s.grpc_address, "/narthex.v1.Monitoring/WatchClusterStatus", 5, "\0\0\0\0\0");
        assert_eq!(status_line(&stream), "HTTP/1.1 200");
        stream
    };
    let unread: Vec<_> = (0..512).map(|_| watch()).collect();
    assert_eq!(s.grpc("WatchClusterStatus", json!({})).unwrap_err().code, "RESOURCE_EXHAUSTED");
    s.status();
    drop(unread);
    s.cli(&["status", "--wait"]).success();

    let silent: Vec<_> = (0..1100).map(|_| TcpStream::connect(&s.http_address).unwrap()).collect();
    assert_eq!(status(), 200);
    assert!(silent.iter().all(|mut stream| stream.read(&mut [0]).is_ok_and(|length| length == 0)));
}

fn readiness_waits_for_the_watches_and_goes_first_on_sigterm() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    proxy.fail(|line| line.contains("/podmonitors?").then_some(Fault::Status(500)));
    let s = w.server().api_server(&proxy.url).args(&["--shutdown-delay", "4s"]).spawn();
    let readiness =
        || http("GET", &format!("http://{}/readyz", s.http_address), &[], "").map(|reply| reply.status).ok();
    eventually_eq("readiness", Some(503), readiness);
    assert_eq!(s.grpc(HEALTH, json!({})), Ok(json!({"status": "NOT_SERVING"})));
    assert_eq!(s.grpc("ConfigureCluster", json!({"dryRun": true})).unwrap_err().code, "UNAVAILABLE");
    proxy.heal();
    s.wait_ready();
    w.wait("lease", "narthex", |lease| lease["spec"]["holderIdentity"].is_string());

    let streams = ["WatchClusterStatus", "grpc.health.v1.Health/Watch"].map(|method| s.grpc_stream(method, json!({})));
    eventually("the streams", || streams.iter().all(|stream| !stream.messages().is_empty()));
    let mut in_flight = begin(&s.http_address, "/CortexOps/configure", 2, "{");
    s.signal("TERM");
    eventually_eq("readiness", Some(503), readiness);
    eventually_eq("readiness", None, readiness);
    assert_eq!(w.get("lease", "narthex")["spec"]["holderIdentity"], Value::Null);
    in_flight.write_all(b"}").unwrap();
    assert_eq!(status_line(&in_flight), "HTTP/1.1 200");
    eventually_eq("the exit code", Some(0), || s.exit_code());
    assert_eq!(streams[1].messages(), [json!({"status": "SERVING"}), json!({"status": "NOT_SERVING"})]);
    assert_eq!(streams.map(|stream| stream.finish().unwrap_err().code), ["UNAVAILABLE"; 2]);
    assert_lacks(s.log(), "cut off");
}

fn a_leader_that_cannot_renew_stops_writing() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let leader = w.server().api_server(&proxy.url).start();
    let wait_for_holder = |s: &Server| {
        w.wait("lease", "narthex", |lease| lease["spec"]["holderIdentity"].text().ends_with(&s.grpc_address))
    };
    wait_for_holder(&leader);
    let other = w.serve();

    // Only the lease is cut off, so the old leader still sees everything, and could write.
    let writes = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&writes);
    proxy.fail(move |line| {
        seen.lock().unwrap().extend((!line.starts_with("GET ") && !line.contains("/leases")).then(|| line.to_owned()));
        line.contains("/leases").then_some(Fault::Silence)
    });
    wait_for_holder(&other);
    assert_contains(leader.log(), "lost the lease");
    w.apply_cluster("main", crate::fixtures::quiet(&w, json!({})));
    w.wait_installed("main");
    assert_eq!(leader.status()["state"], "INSTALL_STATE_INSTALLED");
    assert_eq!(*writes.lock().unwrap(), [""; 0]);

    proxy.heal();
    assert_eq!(other.terminate(), 0);
    wait_for_holder(&leader);
}
