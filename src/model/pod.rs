//! What is read of a pod.

use serde_json::Value;

use super::kinds;
use super::object::{Key, Object, items, text};

impl Object {
    pub fn is_serving(&self) -> bool {
        self.is_true("Ready") && !self.is_terminating()
    }

    /// The StatefulSet that a pod's name comes from, whether or not it owns the pod now.
    pub fn stateful_set(&self) -> Option<Key> {
        let (set, _) = self.label("statefulset.kubernetes.io/pod-name").rsplit_once('-')?;
        Some(Key::new(kinds::STATEFUL_SET, self.namespace(), set))
    }

    /// Whether a pod was made from an earlier template of its StatefulSet.
    pub fn is_outdated(&self, set: &Object) -> bool {
        self.label("controller-revision-hash") != text(&set.status()["updateRevision"])
    }

    pub fn node_name(&self) -> &str {
        text(&self.spec()["nodeName"])
    }

    pub fn volumes(&self) -> &[Value] {
        items(&self.spec()["volumes"])
    }

    pub fn container_statuses(&self) -> &[Value] {
        items(&self.status()["containerStatuses"])
    }

    pub fn restarts(&self) -> u64 {
        self.container_statuses().iter().filter_map(|container| container["restartCount"].as_u64()).sum()
    }

    /// How each container ended that is down after a failure.
    pub fn crashes(&self) -> impl Iterator<Item = &Value> {
        self.container_statuses().iter().filter_map(crash_of)
    }
}

/// How a container ended, while it is down after a failure.
pub fn crash_of(container: &Value) -> Option<&Value> {
    let endings = [&container["state"]["terminated"], &container["lastState"]["terminated"]];
    let ended = endings.into_iter().find(|ended| ended.is_object())?;
    (container["ready"] != true && ended["reason"] != "Completed").then_some(ended)
}
