//! The last revisions of a spec, each a ControllerRevision. A revision's number is the resource's generation.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cluster::ClusterId;
use super::object::{Object, text};
use super::{kinds, labels, short_hash};

pub const KEPT: usize = 20;

/// The `data` of a ControllerRevision. This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    pub number: i64,
    pub time: String,
    pub author: String,
    pub spec: Value,
}

impl Revision {
    /// `now` stands in where the resource doesn't say when it changed.
    pub fn of(resource: &Object, now: Timestamp) -> Self {
        let (author, time) = last_edit(resource);
        Self {
            number: resource.generation(),
            time: format!("{:.0}", time.parse().unwrap_or(now)),
            author: author.to_owned(),
            spec: resource.spec().clone(),
        }
    }

    pub fn stored_in(object: &Object) -> Self {
        Self::deserialize(&object.json["data"]).unwrap_or_default()
    }
}

/// Who made the current generation, and when.
fn last_edit(resource: &Object) -> (&str, &str) {
    if resource.annotation(labels::CHANGED_GENERATION) == resource.generation().to_string() {
        return (resource.annotation(labels::CHANGED_BY), resource.annotation(labels::CHANGED_AT));
    }
    // Kubernetes records the program that made an edit, not the person.
    let is_editor = |entry: &&Value| entry["fieldsV1"]["f:spec"].is_object() && entry["manager"] != labels::API_MANAGER;
    let last = resource.managed_fields().iter().filter(is_editor).max_by_key(|entry| text(&entry["time"]));
    last.map_or(("unknown", ""), |entry| (text(&entry["manager"]), text(&entry["time"])))
}

/// The ControllerRevision of the resource's current generation. The API and the controller both create it, and the
/// second finds it there.
pub fn object(resource: &Object, now: Timestamp) -> Object {
    let revision = Revision::of(resource, now);
    // The uid keeps a reinstall's revisions apart from those that the garbage collector has yet to remove.
    let suffix = format!("revision-{}-{}", short_hash(resource.uid(), 6), revision.number);
    let body = json!({"revision": revision.number, "data": revision});
    let object = ClusterId::of(resource).object(resource.uid(), kinds::CONTROLLER_REVISION, "history", &suffix, body);
    object.with_label(labels::ROLE, labels::ROLE_HISTORY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_apis_caller_is_the_author_only_of_the_generation_that_it_made() {
        let author = |generation: i64| {
            let edit = |manager, time| json!({"manager": manager, "time": time, "fieldsV1": {"f:spec": {}}});
            let metadata = json!({
                "generation": generation,
                "annotations": {labels::CHANGED_GENERATION: "2", labels::CHANGED_BY: "admin"},
                "managedFields": [edit("helm", "1"), edit("kubectl", "2"), edit(labels::API_MANAGER, "3")],
            });
            let resource = Object::of(kinds::MONITORING_CLUSTER, json!({"metadata": metadata}));
            Revision::stored_in(&object(&resource, Timestamp::UNIX_EPOCH)).author
        };
        assert_eq!([author(2), author(3)], ["admin", "kubectl"]);
    }
}
