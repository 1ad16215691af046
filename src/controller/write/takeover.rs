//! Server-side apply leaves alone what someone else added. Claiming those fields makes the next apply remove them.

use serde_json::{Map, Value, json};

use crate::model::labels;
use crate::model::object::{Object, text};

/// Controllers whose additions are part of their job.
const WELCOME: [&str; 3] = ["kube-controller-manager", "keda", "openshift"];
const CONTENT: [&str; 5] = ["f:spec", "f:data", "f:binaryData", "f:rules", "f:subjects"];

/// A merge patch that moves other managers' content fields to us, or None when they have none.
pub fn claim_foreign_fields(object: &Object) -> Option<Value> {
    let mut entries = object.managed_fields().to_vec();
    let is_ours = |entry: &Value| entry["manager"] == labels::CONTROLLER_MANAGER && entry["operation"] == "Apply";
    let mut claimed = json!({});
    for entry in &mut entries {
        let welcome = WELCOME.iter().any(|prefix| text(&entry["manager"]).starts_with(prefix));
        if is_ours(entry) || welcome || entry["subresource"].is_string() {
            continue;
        }
        let Some(fields) = entry["fieldsV1"].as_object_mut() else { continue };
        let mut content: Map<_, _> = CONTENT.iter().filter_map(|name| fields.remove_entry(*name)).collect();
        if let Some(spared) = content.get_mut("f:spec").and_then(take_spared) {
            fields.insert("f:spec".into(), spared);
        }
        content.retain(|_, fields| *fields != json!({}));
        union(&mut claimed, Value::Object(content));
    }
    if claimed == json!({}) {
        return None;
    }
    union(&mut entries.iter_mut().find(|entry| is_ours(entry))?["fieldsV1"], claimed);
    entries.retain(|entry| entry["fieldsV1"] != json!({}));
    Some(json!({"metadata": {"resourceVersion": object.resource_version(), "managedFields": entries}}))
}

/// An apply that shares the replica count with another manager, or None when it isn't ours. Without it, an apply that
/// leaves the count to an autoscaler would reset it to one.
pub fn share_replicas(live: &Object) -> Option<Object> {
    let holds_count = |entry: &Value| {
        entry["manager"] == labels::CONTROLLER_MANAGER && entry["fieldsV1"]["f:spec"]["f:replicas"].is_object()
    };
    live.managed_fields().iter().any(holds_count).then(|| {
        let mut count = Object::new(&live.key(), json!({"spec": {"replicas": live.spec()["replicas"]}}));
        count.json["metadata"]["resourceVersion"] = json!(live.resource_version());
        count
    })
}

/// Splits off what others may set: the replica count, and the annotation of `kubectl rollout restart`.
fn take_spared(spec: &mut Value) -> Option<Value> {
    let restart = ["f:template", "f:metadata", "f:annotations", "f:kubectl.kubernetes.io/restartedAt"];
    let mut spared = json!({});
    for path in [&["f:replicas"][..], &restart] {
        if remove(spec, path) {
            union(&mut spared, path.iter().rev().fold(json!({}), |inner, name| json!({*name: inner})));
        }
    }
    (spared != json!({})).then_some(spared)
}

/// Removes a leaf, and the parents that it leaves empty.
fn remove(fields: &mut Value, path: &[&str]) -> bool {
    let (Some((name, rest)), Some(fields)) = (path.split_first(), fields.as_object_mut()) else { return false };
    let Some(child) = fields.get_mut(*name) else { return false };
    let removed = rest.is_empty() || remove(child, rest);
    if removed && child.as_object().is_some_and(|child| child.keys().all(|key| key == ".")) {
        fields.remove(*name);
    }
    removed
}

fn union(into: &mut Value, from: Value) {
    if let (Some(into), Value::Object(from)) = (into.as_object_mut(), from) {
        for (name, fields) in from {
            union(into.entry(name).or_insert_with(|| json!({})), fields);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kinds;
    use crate::model::object::items;

    fn edited(fields: Value) -> Option<Value> {
        let entries = json!([
            {"manager": "narthex", "operation": "Apply", "fieldsV1": {"f:spec": {"f:selector": {}}}},
            {"manager": "kubectl-edit", "operation": "Update", "fieldsV1": fields},
        ]);
        claim_foreign_fields(&Object::of(kinds::STATEFUL_SET, json!({"metadata": {"managedFields": entries}})))
    }

    #[test]
    fn an_added_field_is_claimed() {
        let patch = edited(json!({"f:spec": {"f:minReadySeconds": {}}})).unwrap();
        let entries = items(&patch["metadata"]["managedFields"]);
        assert_eq!(entries.len(), 1);
        assert_eq!(entries[0]["fieldsV1"], json!({"f:spec": {"f:selector": {}, "f:minReadySeconds": {}}}));
    }

    #[test]
    fn labels_replicas_and_restarts_are_left() {
        let restart = json!({"f:metadata": {"f:annotations": {".": {}, "f:kubectl.kubernetes.io/restartedAt": {}}}});
        assert_eq!(
            edited(json!({"f:metadata": {"f:labels": {}}, "f:spec": {"f:replicas": {}, "f:template": restart}})),
            None
        );
    }
}
