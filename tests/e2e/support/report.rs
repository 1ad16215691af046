//! What a failed test tells: its panic, and the state of its worlds at that moment.

use std::any::Any;
use std::cell::RefCell;
use std::fmt::Write;

use serde_json::Value;

use super::{Json, kube};

thread_local! {
    static SECTIONS: RefCell<String> = const { RefCell::new(String::new()) };
}

pub fn failure(panic: &(dyn Any + Send)) -> String {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("{}\n{}", message.unwrap_or("panicked"), SECTIONS.take())
}

/// Adds the last `limit` lines of `text` to the failure report.
pub fn section(title: &str, text: &str, limit: usize) {
    let lines: Vec<&str> = text.lines().collect();
    if !lines.is_empty() {
        let tail = lines[lines.len().saturating_sub(limit)..].join("\n");
        SECTIONS.with_borrow_mut(|sections| writeln!(sections, "\n--- {title}\n{tail}").unwrap());
    }
}

/// Runs during a panic, so it must not panic itself.
pub fn namespace(ns: &str) {
    let list = |kind| kube().try_list(kind, ns, "").unwrap_or_default();
    for cluster in list("monitoringclusters") {
        let title =
            format!("MonitoringCluster {ns}/{}, generation {}", cluster.name(), cluster["metadata"]["generation"]);
        section(&title, &format!("{:#}", cluster["status"]), 200);
    }
    for pod in list("pods").iter().take(20) {
        describe_pod(ns, pod);
    }
    let mut events = list("events");
    events.sort_by_key(|event| event["metadata"]["creationTimestamp"].to_string());
    let lines = events.iter().map(|event| {
        let object = &event["involvedObject"];
        let (kind, name) = (object["kind"].text(), object["name"].text());
        format!("{} {kind}/{name} {}: {}\n", event["type"].text(), event["reason"].text(), event["message"].text())
    });
    section(&format!("events in {ns}"), &lines.collect::<String>(), 25);
}

fn describe_pod(ns: &str, pod: &Value) {
    let status = &pod["status"];
    let containers = || status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
    let mut text = format!("{}\n", status["phase"].text());
    for container in containers() {
        let (name, ready, restarts) = (container["name"].text(), &container["ready"], &container["restartCount"]);
        writeln!(text, "{name}: ready {ready}, {restarts} restarts, {}", container["state"]).unwrap();
    }
    section(&format!("pod {ns}/{}", pod.name()), &text, 20);
    for container in containers().map(|container| container["name"].text()) {
        let log = kube().logs(ns, pod.name(), Some(container)).unwrap_or_default();
        section(&format!("log of {}/{container}", pod.name()), &log, 8);
    }
}
