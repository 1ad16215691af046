//! The limits on memory hold, and leave room for probes and for callers.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;

use super::http2::{self, DATA, END_HEADERS, END_STREAM, HEADERS, Http2, RESET, tcp};
use super::{begin, status_line};
use crate::certificates::{Pair, curl};
use crate::fixtures::*;
use crate::support::*;

const STATUS: &str = "/narthex.v1.Monitoring/GetClusterStatus";
const WATCH: &str = "/narthex.v1.Monitoring/WatchClusterStatus";
const CONFIGURE: &str = "/narthex.v1.Monitoring/ConfigureCluster";

/// The most that the server has had resident, in MiB.
fn peak(s: &Server) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", s.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() >> 10
}

#[track_caller]
fn assert_grew_less(s: &Server, before: usize, limit: usize, what: &str) {
    let growth = peak(s) - before;
    eprintln!("after {what}, the peak is {growth} MiB above the {before} MiB at the start");
    assert!(growth < limit, "{what} took {growth} MiB");
}

pub fn an_unread_reply_keeps_its_place_until_it_is_given_up() {
    let w = World::new();
    let s = w.serve();
    let status = || s.http("GET", "/CortexOps/status", &[], "").status;

    let mut pipeline = tcp(&s.http_address);
    pipeline.set_nonblocking(true).unwrap();
    let requests = "GET /metrics HTTP/1.1\r\nhost: localhost\r\n\r\n".repeat(100);
    // Until both directions are full, because no reply is read.
    while pipeline.write_all(requests.as_bytes()).is_ok() {}

    // The server has queued the whole of this reply, and can send one byte of it.
    let mut begun = Http2::new(tcp(&s.grpc_address), 1);
    begun.call(STATUS, &[]);
    begun.next(1, DATA).unwrap();

    let mut client = Http2::new(tcp(&s.grpc_address), 0);
    let watch = client.call(WATCH, &[]);
    client.allow(watch, 60_000);
    client.next(1, DATA).unwrap();
    for _ in 0..300 {
        client.call(STATUS, &[]);
    }
    let refused = client.next(300, HEADERS).unwrap().iter().filter(|head| head.flags & END_STREAM != 0).count();
    assert_eq!(refused, 300 - 255);
    assert_eq!((status(), s.http("GET", "/healthz", &[], "").status), (429, 200));

    const CANCEL: [u8; 4] = [0, 0, 0, 8];
    for _ in 0..255 {
        assert_ne!(client.until(|frame| frame.kind == RESET && frame.payload == CANCEL).unwrap().stream, watch);
    }
    assert_eq!(begun.until(|_| false).err().unwrap().kind(), ErrorKind::UnexpectedEof);
    eventually("the end of the pipeline", || pipeline.take_error().unwrap());
    assert_eq!(status(), 200);
    s.configure(suspended(json!({})));
    assert_eq!(client.next(1, DATA).unwrap()[0].stream, watch);
}

pub fn strangers_starve_neither_probes_nor_callers() {
    let w = World::new();
    let ca = Pair::authority(&w, "ca");
    let own = Pair::new(&w, "server", "/CN=narthex", "IP:127.0.0.1", Some(&ca));
    let s = w.server().args(&["--authenticate", "--tls-cert", &own.certificate, "--tls-key", &own.key]).spawn();
    let token = format!("Authorization: Bearer {}", kube().token(&w.ns, &s.account));
    let get = |path: &str, header: &str| {
        curl(&["--cacert", &ca.certificate, "-H", header, &format!("https://{}{path}", s.http_address)]).0
    };
    eventually_eq("readiness", 200, || get("/readyz", "Accept: */*"));
    let caller = Grpcurl::new(&s.grpc_address, &["-cacert", &ca.certificate, "-H", &token]);
    let watch = caller.stream("WatchClusterStatus", json!({}));
    eventually("the first status", || non_empty(watch.messages()));

    let before = peak(&s);
    let assert_unharmed = |what: &str| {
        assert_eq!(["/healthz", "/readyz"].map(|path| get(path, "Accept: */*")), [200; 2], "{what}");
        assert_eq!(get("/CortexOps/status", &token), 200, "{what}");
        caller.call("GetClusterStatus", json!({})).unwrap();
        assert_grew_less(&s, before, 100, what);
    };
    let config = http2::trusting(&ca.certificate);
    // The server closes many of these connections, so errors are expected.
    let crowd = |address: &str, connections: usize, replies: usize, ask: &dyn Fn(&mut Http2<_>, usize)| {
        let connect = |number| {
            let mut client = Http2::new(http2::tls(address, &config), 0);
            ask(&mut client, number);
            let _ = client.settle().and_then(|_| client.next(replies, HEADERS));
            client
        };
        (0..connections).map(connect).collect::<Vec<_>>()
    };

    let metrics = http2::head("GET", "/metrics", &[]);
    let _held = crowd(&s.http_address, 15, 1000, &|client, _| {
        for _ in 0..1000 {
            client.open(END_HEADERS | END_STREAM, &metrics);
        }
    });
    assert_unharmed("unread metrics");

    // Each of these bytes is a whole header.
    let dense = [metrics, vec![0x90; 1000]].concat();
    let _held = crowd(&s.http_address, 1100, 0, &|client, _| _ = client.open(0, &dense));
    assert_unharmed("unfinished heads");

    let _held = crowd(&s.grpc_address, 1100, 1, &|client, _| _ = client.call("/grpc.health.v1.Health/Watch", &[]));
    assert_unharmed("a port full of health watches");

    let _held = crowd(&s.grpc_address, 1, 1, &|client, _| {
        for number in 0..600 {
            client.call(STATUS, &[("authorization", &format!("Bearer made-up-{number}"))]);
        }
    });
    assert_unharmed("made-up tokens");

    caller.call("ConfigureCluster", json!({"configuration": suspended(json!({}))})).unwrap();
    eventually("the watch to show the change", || watch.messages().len() > 1);
}

/// A field of a protobuf message that has a length.
fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let mut field = vec![number << 3 | 2];
    prost::encode_length_delimiter(content.len(), &mut field).unwrap();
    [&field, content].concat()
}

/// Returns the reply's head.
fn configure_over_grpc(s: &Server, message: &[u8]) -> String {
    let mut stream = begin(&s.grpc_address, CONFIGURE, message.len() + 5, "\0");
    stream.write_all(&[&(message.len() as u32).to_be_bytes(), message].concat()).unwrap();
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    String::from_utf8(head).unwrap().replace("%20", " ")
}

fn at_once<T: Send>(count: usize, call: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(&call)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn large_and_dense_bodies_stay_within_the_memory() {
    let w = World::new();
    let s = w.serve();
    let (before, limit) = (peak(&s), 160);
    let post = |body: &str| s.http("POST", "/CortexOps/configure", &[], body);

    let large = json!({"grafana": {"hostname": "a".repeat(2_000_000)}}).to_string();
    let (start, end) = large.split_at(large.len() - 1);
    let mut held: Vec<TcpStream> =
        (0..200).map(|_| begin(&s.http_address, "/CortexOps/configure", large.len(), start)).collect();
    assert_eq!(s.http("GET", "/CortexOps/status", &[], "").status, 200);
    held.iter_mut().for_each(|stream| stream.write_all(end.as_bytes()).unwrap());
    let answers: Vec<_> = held.iter().map(status_line).collect();
    assert!(answers.iter().filter(|line| *line == "HTTP/1.1 400").count() <= 16, "{answers:?}");
    assert!(answers.contains(&"HTTP/1.1 429".into()), "{answers:?}");
    assert_contains(post(&large).body, "larger than 256 KiB");
    assert_grew_less(&s, before, limit, "large bodies");

    assert_contains(post(&format!(r#"{{"mode": [{}0]}}"#, r#"{"":0},"#.repeat(290_000))).body, "limit of 64 MiB");
    let tolerations = |count| field(3, &field(4, &field(11, &field(1, &field(2, &[8, 0]))).repeat(count)));
    assert_contains(configure_over_grpc(&s, &tolerations(250_000)), "limit of 64 MiB");
    let unknown = Value::from_iter((0..90_000).map(|number| (format!("k{number}"), 0)));
    assert_contains(post(&unknown.to_string()).body, "and 89980 more");
    // Nearly the most that one request may take.
    let heaviest = tolerations(14_000);
    let answers = at_once(8, || configure_over_grpc(&s, &heaviest));
    assert!(answers.iter().any(|head| head.contains("has 14000 entries")), "{answers:?}");
    assert_grew_less(&s, before, limit, "dense bodies");

    let mode = field(3, &field(2, &[b'a'; 100_000]));
    let mask = field(4, &field(1, b"mode").repeat(10_000));
    assert_contains(configure_over_grpc(&s, &[mode, mask].concat()), "grpc-status: 3");
    assert_grew_less(&s, before, limit, "a mask that repeats itself");

    let env: Vec<_> = (0..30).map(|number| json!({"name": format!("N{number}"), "value": "v"})).collect();
    let exporter = |number| json!({"name": format!("e{number}"), "image": "exporter", "port": 9100, "env": env});
    s.configure(json!({"suspend": true, "exporters": (0..240).map(exporter).collect::<Vec<_>>()}));
    assert_grew_less(&s, before, limit, "nearly the largest configuration");
}

pub fn headers_past_the_limit_are_refused() {
    let w = World::new();
    let s = w.serve();
    for address in [&s.http_address, &s.grpc_address] {
        for (length, is_refused) in [(65_000, false), (66_000, true), (100_000, true)] {
            let mut stream = tcp(address);
            let head = format!("GET /healthz HTTP/1.1\r\nhost: localhost\r\nx: {}\r\n\r\n", "a".repeat(length));
            // The server may answer and close before it has read everything.
            let _ = stream.write_all(head.as_bytes());
            assert_eq!(status_line(&stream), if is_refused { "HTTP/1.1 431" } else { "HTTP/1.1 200" }, "{length}");
        }
    }
    let large = format!("x: {}", "a".repeat(60_000));
    Grpcurl::new(&s.grpc_address, &["-plaintext", "-H", &large]).call("GetClusterStatus", json!({})).unwrap();
}

pub fn one_connection_carries_every_call_and_watch_at_once() {
    let w = World::new();
    let s = w.serve();
    let mut client = Http2::new(tcp(&s.grpc_address), 60_000);
    client.allow(0, 1 << 20);
    for path in [WATCH, WATCH, STATUS].repeat(256) {
        client.call(path, &[]);
    }
    assert_eq!(client.next(768, DATA).unwrap().len(), 768);
}
