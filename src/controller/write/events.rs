//! Kubernetes events. They are a courtesy: one that can't be written is only logged.

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tracing::debug;

use crate::k8s::Kube;
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object};
use crate::model::{clip, kinds, labels, short_hash};
use crate::monitors::{MonitorId, Source};

pub struct Event {
    pub about: Key,
    pub uid: String,
    pub event_type: EventType,
    pub reason: String,
    pub message: String,
    /// Events with the same object, message and occasion are written once, also across restarts.
    pub occasion: String,
}

#[derive(serde::Serialize)]
pub enum EventType {
    Normal,
    Warning,
}

impl Event {
    /// Tells the owner of a monitor or rule.
    pub fn rejection(cluster: &ClusterId, id: &MonitorId, source: &Source, fault: &str) -> Self {
        Self {
            about: id.key(),
            uid: source.uid.to_string(),
            event_type: EventType::Warning,
            reason: "Rejected".into(),
            message: format!("rejected by MonitoringCluster {cluster}: {fault}"),
            occasion: source.generation.to_string(),
        }
    }
}

pub async fn publish(kube: &Kube, event: Event) {
    let Event { about, uid, event_type, reason, message, occasion } = event;
    let name = format!("narthex.{}", short_hash(format!("{uid}\n{occasion}\n{message}"), 24));
    let now = format!("{:.0}", Timestamp::now());
    let body = json!({
        "involvedObject": {
            "apiVersion": about.kind.api_version, "kind": about.kind.name,
            "namespace": about.namespace, "name": about.name, "uid": uid,
        },
        "type": event_type,
        "reason": reason,
        "message": clip(&message, 1000),
        "source": {"component": labels::NARTHEX},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    if let Err(error) = kube.create(&Object::new(&Key::new(kinds::EVENT, &about.namespace, &name), body)).await {
        debug!(%error, object = %about, "event not written");
    }
}
