//! The node gate: whether agents should be told that there is no monitoring cluster.

use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::k8s::snapshot::{Follower, Snapshot};
use crate::k8s::watch::{WatchEvent, watch};
use crate::k8s::{Query, Reader};
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::object::{Object, text};

/// Tells a gateway whether to disable monitoring on a node. It answers from a watch, which ends when it is dropped.
///
/// ```no_run
/// # async fn sync(client: kube::Client) -> Result<(), tonic::Status> {
/// let gate = narthex::NodeGate::watch(client, "monitoring", "main");
/// gate.should_disable_node()?;
/// # Ok(())
/// # }
/// ```
pub struct NodeGate {
    installs: Installs,
    cluster: String,
}

/// The cluster is NotInstalled or Uninstalling. As a [`tonic::Status`] it is UNAVAILABLE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the monitoring cluster is not installed")]
#[non_exhaustive]
pub struct NodeRefused;

impl From<NodeRefused> for tonic::Status {
    fn from(refused: NodeRefused) -> Self {
        Self::unavailable(refused.to_string())
    }
}

impl NodeGate {
    /// Starts watching. The client must be allowed to list and watch `monitoringclusters` in the namespace.
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    pub fn watch(client: kube::Client, namespace: &str, cluster: &str) -> Self {
        Self::of(Reader::new(client), &ClusterId::new(namespace, cluster))
    }

    pub(super) fn of(reader: Reader, id: &ClusterId) -> Self {
        Self { installs: Installs::watch(reader, &id.namespace), cluster: id.name.clone() }
    }

    /// Refuses when the cluster is known to be NotInstalled or Uninstalling. It allows in every other case, also
    /// before the watch has synced and while it is broken. It makes no request and allocates nothing.
    pub fn should_disable_node(&self) -> Result<(), NodeRefused> {
        self.installs.check(&self.cluster)
    }
}

/// The clusters of one namespace that run Prometheus, or are about to.
pub(super) struct Installs {
    /// None while that is unknown.
    known: Arc<RwLock<Option<Arc<Snapshot>>>>,
    _watch: AbortOnDropHandle<()>,
}

impl Installs {
    pub(super) fn watch(reader: Reader, namespace: &str) -> Self {
        let known = Arc::new(RwLock::new(None));
        let published = Arc::clone(&known);
        let query = Query::within(kinds::MONITORING_CLUSTER, namespace);
        let (mut follower, mut is_broken) = (Follower::new(&query, if_installed), false);
        let handler = move |event: WatchEvent| {
            match event {
                WatchEvent::Broken => is_broken = true,
                WatchEvent::Synced(_) | WatchEvent::Resumed => is_broken = false,
                _ => {}
            }
            follower.follow(event);
            *published.write() = if is_broken { None } else { follower.snapshot() };
        };
        let task = tokio::spawn(watch(reader, query, handler));
        Self { known, _watch: AbortOnDropHandle::new(task) }
    }

    pub(super) fn check(&self, cluster: &str) -> Result<(), NodeRefused> {
        let allows = self.known.read().as_ref().is_none_or(|known| known.by_name.contains_key(cluster));
        if allows { Ok(()) } else { Err(NodeRefused) }
    }
}

fn if_installed(resource: &Object) -> Option<Value> {
    // A hub may have switched a managed member's Prometheus on or off, which only the status shows.
    let is_off = if resource.spec()["upstream"]["managed"] == true && resource.is_observed() {
        ["NotInstalled", "Uninstalling"].contains(&text(&resource.status()["state"]))
    } else {
        resource.spec()["prometheus"]["enabled"] == false
    };
    (!is_off && !resource.is_terminating()).then_some(Value::Null)
}
