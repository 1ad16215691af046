//! What the intake needs to know of its hub.

use std::sync::Arc;

use http::Uri;
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::k8s::snapshot::Follower;
use crate::k8s::watch::watch;
use crate::k8s::{Query, Reader};
use crate::model::cluster::ClusterId;
use crate::model::fleet::Hub;
use crate::model::fleet::settings::MemberSettings;
use crate::model::kinds;
use crate::model::object::{Object, text};
use crate::ops::gate::NodeGate;

pub struct HubWatch {
    id: ClusterId,
    gate: NodeGate,
    /// None until the watch has synced.
    seen: Arc<RwLock<Option<Seen>>>,
    _watch: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Seen {
    /// None while the cluster doesn't exist.
    section: Option<Hub>,
    store: Option<Uri>,
}

fn extract(cluster: &Object) -> Option<Value> {
    Some(json!({"hub": cluster.spec()["hub"], "writeUrl": cluster.status()["writeUrl"]}))
}

impl HubWatch {
    pub fn start(reader: &Reader, id: &ClusterId, store: Option<Uri>) -> Self {
        let query =
            Query::within(kinds::MONITORING_CLUSTER, &id.namespace).fields(format!("metadata.name={}", id.name));
        let (seen, mut follower) = (Arc::new(RwLock::new(None)), Follower::new(&query, extract));
        let published = Arc::clone(&seen);
        let task = tokio::spawn(watch(reader.clone(), query, move |event| {
            if follower.follow(event)
                && let Some(snapshot) = follower.snapshot()
            {
                let hub = snapshot.by_name.values().next();
                *published.write() = Some(Seen {
                    section: hub.map(|hub| Hub::deserialize(&hub["hub"]).unwrap_or_default()),
                    store: store.clone().or_else(|| text(&hub?["writeUrl"]).parse().ok()),
                });
            }
        }));
        Self { id: id.clone(), gate: NodeGate::of(reader.clone(), id), seen, _watch: AbortOnDropHandle::new(task) }
    }

    pub fn has_synced(&self) -> bool {
        self.seen.read().is_some()
    }

    /// Why no member should send, if none should.
    pub fn closure(&self) -> Option<String> {
        let (id, seen) = (&self.id, self.seen.read());
        let is_enabled = seen.as_ref()?.section.as_ref().map(|section| section.enabled);
        if self.gate.should_disable_node().is_err() || is_enabled.is_none() {
            return Some(format!("the hub {id} is not installed"));
        }
        (is_enabled == Some(false)).then(|| format!("cluster {id} is no hub; set hub.enabled on it"))
    }

    /// None until the hub's status names it.
    pub fn store(&self) -> Option<Uri> {
        self.seen.read().as_ref()?.store.clone()
    }

    /// None while the hub doesn't exist.
    pub fn defaults(&self) -> Option<MemberSettings> {
        Some(self.seen.read().as_ref()?.section.as_ref()?.member_defaults.clone())
    }
}
