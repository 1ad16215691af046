//! The identity of a MonitoringCluster, and the names and labels that follow from it.

use std::fmt;

use serde_json::{Value, json};

use super::kinds::{self, Kind};
use super::object::{Key, Object};
use super::{StringMap, labels, short_hash};

/// Leaves room for `-prometheus-shard-NN` and the revision hash inside a 63-character pod label.
pub const MAX_NAME: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterId {
    pub namespace: String,
    pub name: String,
}

impl ClusterId {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn of(resource: &Object) -> Self {
        Self::new(resource.namespace(), resource.name())
    }

    /// The cluster that an object's labels name.
    pub fn labelled_on(object: &Object) -> Option<Self> {
        let id = Self::new(object.label(labels::NAMESPACE), object.label(labels::INSTANCE));
        let ours = object.label(labels::MANAGED_BY) == labels::NARTHEX;
        (ours && !id.namespace.is_empty() && !id.name.is_empty()).then_some(id)
    }

    pub fn key(&self) -> Key {
        Key::new(kinds::MONITORING_CLUSTER, &self.namespace, &self.name)
    }

    pub fn child_name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.name)
    }

    /// A cluster-scoped name carries a hash, so that `a-b/c` and `a/b-c` never collide.
    pub fn child(&self, kind: Kind, suffix: &str) -> Key {
        let name = if kind.namespaced {
            self.child_name(suffix)
        } else {
            format!("narthex-{}-{suffix}-{}", self.name, short_hash(self.to_string(), 10))
        };
        Key::new(kind, &self.namespace, &name)
    }

    pub fn labels(&self, component: &str) -> StringMap {
        [
            (labels::MANAGED_BY, labels::NARTHEX),
            (labels::COMPONENT, component),
            (labels::INSTANCE, &self.name),
            (labels::NAMESPACE, &self.namespace),
        ]
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
    }

    /// The label selector for everything of this cluster.
    pub fn selector(&self) -> String {
        format!("{},{}={},{}={}", labels::OURS, labels::INSTANCE, self.name, labels::NAMESPACE, self.namespace)
    }

    /// The label selector for this cluster's objects of one `labels::ROLE_*`.
    pub fn role_selector(&self, role: &str) -> String {
        format!("{},{}={role}", self.selector(), labels::ROLE)
    }

    /// Children block their owner's deletion, so Kubernetes completes an uninstall without us.
    pub fn owner_reference(&self, uid: &str) -> Value {
        json!({
            "apiVersion": kinds::MONITORING_CLUSTER.api_version, "kind": kinds::MONITORING_CLUSTER.name,
            "name": self.name, "uid": uid, "controller": true, "blockOwnerDeletion": true,
        })
    }

    /// A labelled child, owned when it is namespaced and the resource exists (`uid` is not empty).
    pub fn object(&self, uid: &str, kind: Kind, component: &str, suffix: &str, body: Value) -> Object {
        let mut object = Object::new(&self.child(kind, suffix), body);
        object.json["metadata"]["labels"] = json!(self.labels(component));
        if kind.namespaced && !uid.is_empty() {
            object.json["metadata"]["ownerReferences"] = json!([self.owner_reference(uid)]);
        }
        object
    }

    /// Whether a Secret's name is one that the API gives to the credentials it writes.
    pub fn wrote_credentials(&self, secret: &str) -> bool {
        let suffix = secret.strip_prefix(&self.child_name("credentials-"));
        suffix.is_some_and(|suffix| suffix.len() == 12 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
