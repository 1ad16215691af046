//! Objects of the cluster `ns/main`, whose uid is `uid`, for unit tests.

use serde_json::{Value, json};

use super::cluster::ClusterId;
use super::kinds::{self, Kind};
use super::object::Object;

pub fn cluster() -> ClusterId {
    ClusterId::new("ns", "main")
}

/// A labelled and owned child named `main-<suffix>`.
pub fn child(kind: Kind, component: &str, suffix: &str, body: Value) -> Object {
    cluster().object("uid", kind, component, suffix, body)
}

/// An observed StatefulSet whose current revision is `new`.
pub fn stateful_set(component: &str, replicas: u32) -> Object {
    let status = json!({"observedGeneration": 0, "updateRevision": "new"});
    child(kinds::STATEFUL_SET, component, component, json!({"spec": {"replicas": replicas}, "status": status}))
}

/// A pod of that StatefulSet's current revision, with no owner. Its name is its uid.
pub fn pod(component: &str, ordinal: u32, status: Value) -> Object {
    let mut pod = cluster().object("", kinds::POD, component, &format!("{component}-{ordinal}"), json!({}));
    let name = pod.name().to_owned();
    pod.json["metadata"]["uid"] = json!(name);
    pod.json["status"] = status;
    pod.with_label("statefulset.kubernetes.io/pod-name", &name).with_label("controller-revision-hash", "new")
}

/// The status of a pod that serves.
pub fn ready() -> Value {
    json!({"conditions": [{"type": "Ready", "status": "True"}]})
}

/// The status of a pod whose container, started at second 100, has exited with code 1.
pub fn crashed(container: &str, log: &str) -> Value {
    let ended = json!({"exitCode": 1, "message": log, "startedAt": "1970-01-01T00:01:40Z"});
    json!({"containerStatuses": [{"name": container, "ready": false, "lastState": {"terminated": ended}}]})
}

/// A Prometheus claim of the class `local`. It is bound when it has a capacity.
pub fn claim(requested: &str, capacity: Option<&str>) -> Object {
    let spec = json!({
        "storageClassName": "local",
        "resources": {"requests": {"storage": requested}},
        "volumeName": capacity.map(|_| "volume"),
    });
    child(kinds::CLAIM, "prometheus", "data", json!({"spec": spec, "status": {"capacity": {"storage": capacity}}}))
}
