//! Any Kubernetes object, as JSON. The API server holds what we write to its schema.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::kinds::{self, Kind};
use super::{Data, StringMap, labels};

/// Names one object. The namespace is empty for a cluster-scoped kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: if kind.namespaced { namespace } else { "" }.to_owned(), name: name.to_owned() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind.name, self.namespace, self.name)
    }
}

#[derive(Clone, PartialEq)]
pub struct Object {
    pub kind: Kind,
    pub json: Value,
}

/// The text of a JSON string, or "" for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a JSON list, or none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn time(value: &Value) -> Option<Timestamp> {
    text(value).parse().ok()
}

impl Object {
    /// `body` holds the top-level fields besides `apiVersion`, `kind` and `metadata`.
    pub fn new(key: &Key, body: Value) -> Self {
        let mut object = Self::of(key.kind, body);
        object.json["metadata"] = json!({"name": key.name});
        if key.kind.namespaced {
            object.json["metadata"]["namespace"] = json!(key.namespace);
        }
        object
    }

    /// Items of a list come without their type, so it is filled in.
    pub fn of(kind: Kind, json: Value) -> Self {
        let mut json = if json.is_object() { json } else { json!({}) };
        json["apiVersion"] = json!(kind.api_version);
        json["kind"] = json!(kind.name);
        Self { kind, json }
    }

    pub fn key(&self) -> Key {
        Key::new(self.kind, self.namespace(), self.name())
    }

    pub fn name(&self) -> &str {
        text(&self.json["metadata"]["name"])
    }

    pub fn namespace(&self) -> &str {
        text(&self.json["metadata"]["namespace"])
    }

    pub fn uid(&self) -> &str {
        text(&self.json["metadata"]["uid"])
    }

    pub fn resource_version(&self) -> &str {
        text(&self.json["metadata"]["resourceVersion"])
    }

    pub fn generation(&self) -> i64 {
        self.json["metadata"]["generation"].as_i64().unwrap_or_default()
    }

    pub fn spec(&self) -> &Value {
        &self.json["spec"]
    }

    pub fn status(&self) -> &Value {
        &self.json["status"]
    }

    /// Of a MonitoringCluster, whether or not the rest of its spec can be read.
    pub fn is_suspended(&self) -> bool {
        self.spec()["suspend"] == true
    }

    /// Of a pod or a claim.
    pub fn is_pending(&self) -> bool {
        self.status()["phase"] == "Pending"
    }

    /// How many pods a workload asks for.
    pub fn replicas(&self) -> Option<u64> {
        self.spec()["replicas"].as_u64()
    }

    pub fn managed_fields(&self) -> &[Value] {
        items(&self.json["metadata"]["managedFields"])
    }

    pub fn finalizers(&self) -> &[Value] {
        items(&self.json["metadata"]["finalizers"])
    }

    /// Whether its status is about its current spec.
    pub fn is_observed(&self) -> bool {
        self.status()["observedGeneration"] == self.generation()
    }

    pub fn created(&self) -> Option<Timestamp> {
        time(&self.json["metadata"]["creationTimestamp"])
    }

    pub fn is_terminating(&self) -> bool {
        self.json["metadata"]["deletionTimestamp"].is_string()
    }

    pub fn label(&self, key: &str) -> &str {
        text(&self.json["metadata"]["labels"][key])
    }

    pub fn labels(&self) -> StringMap {
        StringMap::deserialize(&self.json["metadata"]["labels"]).unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> &str {
        text(&self.json["metadata"]["annotations"][key])
    }

    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        self.json["metadata"]["labels"][key] = json!(value);
        self
    }

    pub fn with_annotation(mut self, key: &str, value: &str) -> Self {
        self.json["metadata"]["annotations"][key] = json!(value);
        self
    }

    pub fn owners(&self) -> &[Value] {
        items(&self.json["metadata"]["ownerReferences"])
    }

    /// The owner reference that has `controller: true`.
    pub fn controller(&self) -> Option<&Value> {
        self.owners().iter().find(|owner| owner["controller"] == true)
    }

    /// Whether a MonitoringCluster is its controller. Labels alone prove nothing, because people copy them.
    pub fn is_rendered(&self) -> bool {
        self.controller().is_some_and(|owner| owner["kind"] == kinds::MONITORING_CLUSTER.name)
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.owners().iter().any(|owner| owner["uid"] == uid)
    }

    /// The name under which status reports this object's component: `grafana`, or `exporter/disk`.
    pub fn component(&self) -> String {
        match self.label(labels::ENTRY) {
            "" => self.label(labels::COMPONENT).to_owned(),
            entry => format!("{}/{entry}", self.label(labels::COMPONENT)),
        }
    }

    pub fn is_workload(&self) -> bool {
        [kinds::STATEFUL_SET, kinds::DEPLOYMENT, kinds::DAEMON_SET].contains(&self.kind)
    }

    /// Whether a pod has the labels of this workload's selector.
    pub fn selects(&self, pod: &Object) -> bool {
        self.spec()["selector"]["matchLabels"]
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, value)| pod.label(key) == *value)
    }

    pub fn condition(&self, kind: &str) -> Option<&Value> {
        items(&self.status()["conditions"]).iter().find(|condition| condition["type"] == kind)
    }

    pub fn is_true(&self, condition: &str) -> bool {
        self.condition(condition).is_some_and(|condition| condition["status"] == "True")
    }

    /// The content of a Secret or ConfigMap.
    pub fn data(&self) -> Data {
        let entries = |field: &str, encoded: bool| {
            self.json[field].as_object().into_iter().flatten().map(move |(key, value)| {
                let bytes = if encoded { BASE64.decode(text(value)).unwrap_or_default() } else { text(value).into() };
                (key.clone(), bytes)
            })
        };
        entries("data", self.kind == kinds::SECRET).chain(entries("binaryData", true)).collect()
    }
}

/// The `data` field of a Secret.
pub fn encode_data(data: &Data) -> Value {
    Value::Object(data.iter().map(|(key, value)| (key.clone(), BASE64.encode(value).into())).collect())
}

impl Serialize for Object {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

/// Only the key, because an object may be a Secret.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.key())
    }
}
