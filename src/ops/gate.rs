//! The node gate: whether agents should be told that there is no monitoring cluster.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::RwLock;
use tokio_util::task::AbortOnDropHandle;

use crate::k8s::watch::{Event, watch};
use crate::k8s::{Kube, Query};
use crate::model::kinds;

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
        Self { installs: Installs::watch(Kube::new(client), namespace), cluster: cluster.to_owned() }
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
    known: Arc<RwLock<Option<HashSet<String>>>>,
    _watch: AbortOnDropHandle<()>,
}

impl Installs {
    pub(super) fn watch(kube: Kube, namespace: &str) -> Self {
        let known = Arc::new(RwLock::new(None));
        let published = Arc::clone(&known);
        let (mut names, mut trusted) = (HashSet::new(), false);
        let handler = move |event: Event| {
            match event {
                Event::Put(item) => {
                    let resource = item.object(kinds::MONITORING_CLUSTER);
                    let is_off = resource.is_terminating() || resource.json["spec"]["prometheus"]["enabled"] == false;
                    if is_off {
                        names.remove(&item.name)
                    } else {
                        names.insert(item.name)
                    };
                }
                Event::Remove(item) => drop(names.remove(&item.name)),
                // What was known stands until the list is complete. A watch that broke has already withdrawn it.
                Event::Listing => return (names, trusted) = (HashSet::new(), false),
                Event::Synced(_) | Event::Resumed => trusted = true,
                Event::Broken => {
                    trusted = false;
                    *published.write() = None;
                }
            }
            if trusted {
                *published.write() = Some(names.clone());
            }
        };
        let task = tokio::spawn(watch(kube, Query::within(kinds::MONITORING_CLUSTER, namespace), handler));
        Self { known, _watch: AbortOnDropHandle::new(task) }
    }

    pub(super) fn check(&self, cluster: &str) -> Result<(), NodeRefused> {
        if self.known.read().as_ref().is_none_or(|names| names.contains(cluster)) { Ok(()) } else { Err(NodeRefused) }
    }
}
