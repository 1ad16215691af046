//! Kubernetes events. They are a courtesy: one that can't be written is only logged.

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tracing::debug;

use crate::k8s::Kube;
use crate::model::object::{Key, Object};
use crate::model::{clip, kinds, labels, short_hash};

pub struct Event<'a> {
    pub about: &'a Key,
    pub uid: &'a str,
    pub warning: bool,
    pub reason: &'a str,
    pub message: &'a str,
    /// Events with the same object, message and occasion are written once, also across restarts.
    pub occasion: &'a str,
}

pub async fn publish(kube: &Kube, event: Event<'_>) {
    let Event { about, uid, warning, reason, message, occasion } = event;
    let name = format!("narthex.{}", short_hash(format!("{uid}\n{occasion}\n{message}"), 24));
    let now = format!("{:.0}", Timestamp::now());
    let body = json!({
        "involvedObject": {
            "apiVersion": about.kind.api_version, "kind": about.kind.name,
            "namespace": about.namespace, "name": about.name, "uid": uid,
        },
        "type": if warning { "Warning" } else { "Normal" },
        "reason": reason,
        "message": clip(message, 1000),
        "source": {"component": labels::NARTHEX},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    if let Err(error) = kube.create(&Object::new(&Key::new(kinds::EVENT, &about.namespace, &name), body)).await {
        debug!(%error, object = %about, "event not written");
    }
}
