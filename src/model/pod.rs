//! What is read of a pod.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::component::{Component, Port};
use super::kinds;
use super::object::{Key, Object, items, text, time};

impl Object {
    pub fn is_serving(&self) -> bool {
        self.is_true("Ready") && !self.is_terminating()
    }

    /// Where the pod doesn't say since when it is ready, that counts as long enough.
    pub fn has_served_for(&self, period: Duration, now: Timestamp) -> bool {
        let since = self.condition("Ready").and_then(|ready| time(&ready["lastTransitionTime"]));
        self.is_serving() && since.is_none_or(|since| now.duration_since(since).unsigned_abs() >= period)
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

    pub fn uses_claim(&self, claim: &str) -> bool {
        self.volumes().iter().any(|volume| volume["persistentVolumeClaim"]["claimName"] == claim)
    }

    pub fn container_statuses(&self) -> &[Value] {
        items(&self.status()["containerStatuses"])
    }

    /// One container's part of the spec.
    pub fn container(&self, name: &str) -> Option<&Value> {
        items(&self.spec()["containers"]).iter().find(|container| container["name"] == name)
    }

    /// Where an Alertmanager pod serves, which during a takeover the spec can't tell.
    pub fn alertmanager_port(&self) -> u16 {
        let ports = self.container(Component::Alertmanager.name()).into_iter().flat_map(|it| items(&it["ports"]));
        let is_quiet = ports.into_iter().any(|port| port["name"] == Port::QUIET_ALERTMANAGER.name);
        if is_quiet { Port::QUIET_ALERTMANAGER.number } else { Port::ALERTMANAGER.number }
    }

    pub fn mount_paths(&self, container: &str) -> impl Iterator<Item = &str> {
        let mounts = self.container(container).into_iter().flat_map(|container| items(&container["volumeMounts"]));
        mounts.map(|mount| text(&mount["mountPath"]))
    }

    pub fn container_status(&self, name: &str) -> Option<&Value> {
        self.container_statuses().iter().find(|container| container["name"] == name)
    }
}

/// How a container ended, while it is down after a failure.
pub fn crash_of(container: &Value) -> Option<&Value> {
    let endings = [&container["state"]["terminated"], &container["lastState"]["terminated"]];
    let ended = endings.into_iter().find(|ended| ended.is_object())?;
    (container["ready"] != true && ended["reason"] != "Completed").then_some(ended)
}
