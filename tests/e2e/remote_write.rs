//! A remote write that fails is named, and one that works is left in peace.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::fixtures::*;
use crate::support::*;

tests! {
    a_failing_remote_write_is_named_until_it_recovers,
    exemplars_are_sent,
}

fn sending(url: &str, mut more: Value) -> Value {
    more["url"] = json!(url);
    more["queueConfig"] = json!({"batchSendDeadline": "1s"});
    more
}

fn keeping(name: &str) -> Value {
    json!([{"action": "keep", "sourceLabels": ["__name__"], "regex": name}])
}

fn a_failing_remote_write_is_named_until_it_recovers() {
    const SECRET: &str = "hunter2";
    let is_healed = Arc::new(AtomicBool::new(false));
    let receiver = Receiver::answering({
        let is_healed = is_healed.clone();
        move |request| match request.path.starts_with("/wrong") && !is_healed.load(Ordering::Relaxed) {
            true => (404, format!("no tenant {SECRET}")),
            false => (200, String::new()),
        }
    });
    let w = World::new();
    let s = w.serve();
    let healthy = [
        sending(&receiver.url("/fine"), json!({"name": "fine", "writeRelabelConfigs": keeping("up")})),
        sending(&receiver.url("/filtered"), json!({"name": "filtered", "writeRelabelConfigs": keeping("nothing")})),
    ];
    let wrong = sending(&receiver.url(&format!("/wrong?key={SECRET}")), json!({"name": "archive"}));
    let closed = sending("http://127.0.0.1:9/push", json!({}));
    let configure = |more: &[&Value]| {
        let writes = Vec::from_iter(healthy.iter().chain(more.iter().copied()));
        s.configure(quiet(&w, json!({"prometheus": {"remoteWrite": writes}})));
    };
    configure(&[&wrong, &closed]);
    let message = eventually("both to be named", || {
        let message = s.wait_condition("RemoteWriteReady", "False", "SamplesFailing")["message"].text().to_owned();
        if message.contains("HTTP 404") && message.contains("connection refused") { Ok(message) } else { Err(message) }
    });
    assert_contains(&message, &format!(r#"remote write "archive" ({}) fail: it answers HTTP 404"#, receiver.address));
    assert_contains(&message, "remote write 127.0.0.1:9 fail: connection refused");
    assert_eq!(message.matches("samples for").count(), 2, "{message}");
    let status = s.cli(&["status"]).stdout;
    assert_contains(&status, "HTTP 404");
    assert_lacks(format!("{status}{}{:?}", s.log(), w.list("event", "")), SECRET);

    is_healed.store(true, Ordering::Relaxed);
    configure(&[&wrong]);
    s.wait_condition("Ready", "True", "");
    // It goes on looking, more than once in this time, and writes nothing.
    assert_settles(&s, 35);
}

fn exemplars_are_sent() {
    // Compression leaves text that repeats nothing as it is.
    const TRACE: &str = "QZXJVKWY";
    let metrics = format!("# TYPE orders counter\norders_total 7 # {{trace_id=\"{TRACE}\"}} 1\n# EOF\n");
    let (target, receiver) = (Receiver::answering(move |_| (200, metrics.clone())), Receiver::start());
    let w = World::new();
    let s = w.serve();
    w.apply(static_job("traced", target.address, json!({})));
    let write =
        sending(&receiver.url("/"), json!({"sendExemplars": true, "writeRelabelConfigs": keeping("orders_total")}));
    s.install(quiet(&w, json!({"prometheus": {"remoteWrite": [write]}})));
    let has_trace = |request: &Received| String::from_utf8_lossy(&request.body).contains(TRACE);
    eventually("the exemplar", || receiver.requests().iter().any(has_trace));
}
