//! The last revisions of a spec, each a ControllerRevision. A revision's number is the resource's generation.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Mirror, prune};
use crate::k8s::{Kube, Result};
use crate::model::cluster::ClusterId;
use crate::model::object::{Object, items, text};
use crate::model::{kinds, labels, short_hash};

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
    pub fn of(resource: &Object) -> Self {
        let number = resource.generation();
        let (author, time) = if resource.annotation(labels::CHANGED_GENERATION) == number.to_string() {
            (resource.annotation(labels::CHANGED_BY), resource.annotation(labels::CHANGED_AT))
        } else {
            // Kubernetes records the program that made an edit, not the person.
            let editors = items(&resource.json["metadata"]["managedFields"]).iter();
            let editors =
                editors.filter(|entry| entry["fieldsV1"]["f:spec"].is_object() && entry["manager"] != Kube::API);
            let last = editors.max_by_key(|entry| text(&entry["time"]));
            last.map_or(("unknown", ""), |entry| (text(&entry["manager"]), text(&entry["time"])))
        };
        let time = format!("{:.0}", time.parse().unwrap_or_else(|_| Timestamp::now()));
        Self { number, time, author: author.to_owned(), spec: resource.json["spec"].clone() }
    }

    pub fn stored_in(object: &Object) -> Self {
        Self::deserialize(&object.json["data"]).unwrap_or_default()
    }
}

fn object(resource: &Object) -> Object {
    let revision = Revision::of(resource);
    // The uid keeps a reinstall's revisions apart from those that the garbage collector has yet to remove.
    let suffix = format!("revision-{}-{}", short_hash(resource.uid(), 6), revision.number);
    let body = json!({"revision": revision.number, "data": revision});
    let object = ClusterId::of(resource).object(resource.uid(), kinds::CONTROLLER_REVISION, "history", &suffix, body);
    object.with_label(labels::ROLE, labels::ROLE_HISTORY)
}

/// Records the resource's current generation. The API and the controller both do, and the second finds it there.
pub async fn record(mirror: &Mirror, resource: &Object) -> Result<()> {
    let revision = object(resource);
    if mirror.store.get(&revision.key()).is_none() {
        match mirror.kube.create(&revision).await {
            Ok(created) => drop(mirror.store.record(created)),
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// One more than `KEPT` stays, so that the oldest listed revision can say what it changed.
pub async fn trim(mirror: &Mirror, resource: &Object) -> Result<()> {
    let mut revisions = mirror.store.list(kinds::CONTROLLER_REVISION, &ClusterId::of(resource));
    revisions.retain(|revision| revision.is_owned_by(resource.uid()));
    revisions.sort_by_key(|revision| revision.json["revision"].as_i64());
    prune::remove(mirror, &revisions[..revisions.len().saturating_sub(KEPT + 1)]).await
}
