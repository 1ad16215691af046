//! Makes one object as it should be, without a write when it already is.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tracing::{debug, info};

use super::events::{self, Event, EventType};
use super::{WRITES_AT_ONCE, Writer, takeover};
use crate::k8s::{Error, Propagation, Result};
use crate::mirror::store::{Live, fingerprint};
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object, items, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};

/// What the API server says when only a new object can take a change.
const IMMUTABLE: [&str; 4] =
    ["updates to statefulset spec", "field is immutable", "cannot change roleRef", "may not change once set"];

/// Remembers what the API server made of each apply. Defaults and admission webhooks alter objects, so comparing
/// the desired object with the live one would either miss edits or never settle.
pub struct Applier {
    writer: Writer,
    applied: Mutex<HashMap<Key, Applied>>,
}

struct Applied {
    desired: u64,
    result: u64,
    metadata: Value,
}

/// What to do about an object that is not known to be as desired.
#[derive(Debug, PartialEq)]
enum Action {
    /// It is as desired, as after a restart of Narthex.
    Keep,
    Write,
    Report(Problem),
}

impl Applier {
    pub fn new(writer: Writer) -> Self {
        Self { writer, applied: Mutex::default() }
    }

    /// Whether the object is still as we last applied it.
    pub fn is_intact(&self, key: &Key) -> bool {
        let applied = self.applied.lock();
        let both = applied.get(key).zip(self.writer.mirror.store.get(key));
        both.is_some_and(|(applied, live)| applied.result == live.fingerprint && has_metadata(&live, &applied.metadata))
    }

    /// Whether someone has changed or deleted the object since we last applied it.
    pub fn has_drifted(&self, key: &Key) -> bool {
        let was_applied = self.applied.lock().contains_key(key);
        was_applied && !self.is_intact(key)
    }

    /// Returns what keeps the object from being as desired, if anything does. An error is worth a retry.
    pub async fn apply(&self, desired: &Object) -> Result<Option<Problem>> {
        let key = desired.key();
        let (hash, metadata) = (fingerprint(desired), &desired.json["metadata"]);
        let is_unchanged = |applied: &Applied| applied.desired == hash && applied.metadata == *metadata;
        let was_applied = self.applied.lock().get(&key).is_some_and(is_unchanged);
        if was_applied && self.is_intact(&key) {
            return Ok(None);
        }
        let live = self.find(desired).await?;
        let result = match decide(desired, hash, live.as_ref()) {
            Action::Report(problem) => return Ok(Some(problem)),
            Action::Keep => hash,
            Action::Write => match self.write(desired).await {
                Ok(written) => {
                    let written = self.writer.mirror.store.record(written);
                    if let Some(what) = undone(live.as_ref(), &written, metadata).filter(|_| was_applied) {
                        self.tell_of_undoing(&written, what).await;
                    }
                    written.fingerprint
                }
                Err(error) => return self.recover(desired, live, error).await.map(Some),
            },
        };
        self.applied.lock().insert(key, Applied { desired: hash, result, metadata: metadata.clone() });
        Ok(None)
    }

    /// Applies objects that don't depend on each other, several at a time. It stops at the first problem.
    pub async fn apply_together(&self, objects: &[&Object]) -> Result<Option<Problem>> {
        let Some((first, others)) = objects.split_first() else { return Ok(None) };
        // What Kubernetes refuses of one it most likely refuses of all.
        if let Some(problem) = self.apply(first).await? {
            return Ok(Some(problem));
        }
        let applies = Vec::from_iter(others.iter().map(|object| self.apply(object)));
        let mut outcomes = futures::stream::iter(applies).buffered(WRITES_AT_ONCE);
        while let Some(outcome) = outcomes.try_next().await? {
            if outcome.is_some() {
                return Ok(outcome);
            }
        }
        Ok(None)
    }

    /// At most one event a minute for each object, in case another controller keeps editing it.
    async fn tell_of_undoing(&self, object: &Live, what: &str) {
        let cluster = object.cluster.as_ref().and_then(|id| self.writer.mirror.store.get(&id.key()));
        let about = cluster.as_deref().unwrap_or(object);
        let advice = "Change the MonitoringCluster instead, or set its suspend first";
        let event = Event {
            about: about.key(),
            uid: about.uid().to_owned(),
            event_type: EventType::Warning,
            reason: "Reverted".into(),
            message: format!("{} was {what} by someone else, and is put back. {advice}", object.key()),
            occasion: (Timestamp::now().as_second() / 60).to_string(),
        };
        events::publish(&self.writer.kube, event).await;
    }

    /// The mirror holds only what carries our labels, so it can't tell that a name is free.
    async fn find(&self, desired: &Object) -> Result<Option<Found>> {
        if let Some(live) = self.writer.mirror.store.get(&desired.key()).filter(|live| is_ours(live, desired)) {
            return Ok(Some(Found { live, is_ours: true }));
        }
        let found = self.writer.kube.get(&desired.key()).await?;
        Ok(found.map(|object| Found::new(object, desired)))
    }

    async fn write(&self, desired: &Object) -> Result<Object> {
        let (kube, key) = (&self.writer.kube, desired.key());
        debug!(object = %key, "applying");
        if desired.kind == kinds::DEPLOYMENT
            && desired.replicas().is_none()
            && let Some(count) = kube.get(&key).await?.as_ref().and_then(takeover::share_replicas)
        {
            kube.as_manager("narthex-handover").apply(&count).await?;
        }
        let written = kube.apply(desired).await?;
        let Some(patch) = takeover::claim_foreign_fields(&written) else { return Ok(written) };
        info!(object = %key, "removing fields that someone else added");
        kube.merge(&key, &patch).await?;
        kube.apply(desired).await
    }

    async fn recover(&self, desired: &Object, found: Option<Found>, error: Error) -> Result<Problem> {
        let key = desired.key();
        match found {
            Some(Found { live, .. }) if needs_new_object(&error) => {
                info!(object = %key, "replacing, because an immutable field changed");
                // The pods keep running, and the new StatefulSet adopts them. A crash in between loses nothing.
                let propagation =
                    if live.kind == kinds::STATEFUL_SET { Propagation::Orphan } else { Propagation::Background };
                self.writer.delete(&live, propagation).await?;
                Ok(Problem::waiting(desired.component(), "Replacing", format!("replacing {key}")))
            }
            _ if error.is_permanent() => {
                Ok(Problem::stalled(desired.component(), "Refused", format!("Kubernetes refused {key}: {error}")))
            }
            _ => Err(error),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Key) -> bool) {
        self.applied.get_mut().retain(|key, _| keep(key));
    }
}

/// The object that has the desired one's name.
struct Found {
    live: Arc<Live>,
    is_ours: bool,
}

impl Found {
    /// Ownership is judged first, because a `Live` has no managed fields.
    fn new(object: Object, desired: &Object) -> Self {
        Self { is_ours: is_ours(&object, desired), live: Arc::new(Live::new(object)) }
    }
}

/// `hash` is the desired object's fingerprint.
fn decide(desired: &Object, hash: u64, found: Option<&Found>) -> Action {
    let Some(Found { live, is_ours }) = found else { return Action::Write };
    if live.is_terminating() {
        Action::Report(terminating(desired, live))
    } else if !is_ours {
        let message =
            format!("{} exists and was not made by Narthex for this cluster. Delete or rename it", live.key());
        Action::Report(Problem::stalled(desired.component(), "NameTaken", message))
    } else if live.fingerprint == hash && has_metadata(live, &desired.json["metadata"]) {
        Action::Keep
    } else {
        Action::Write
    }
}

/// What a write has undone. It leaves some edits alone, such as an autoscaler's.
fn undone(before: Option<&Found>, after: &Live, metadata: &Value) -> Option<&'static str> {
    let Some(Found { live, .. }) = before else { return Some("deleted") };
    (live.fingerprint != after.fingerprint || !has_metadata(live, metadata)).then_some("edited")
}

fn needs_new_object(error: &Error) -> bool {
    error.code() == Some(422) && IMMUTABLE.iter().any(|phrase| error.to_string().contains(phrase))
}

/// Any one mark will do, because an edit may have removed the others.
fn is_ours(live: &Object, desired: &Object) -> bool {
    let owner = desired.controller().map(|owner| (&owner["kind"], &owner["name"]));
    if let Some(controller) = live.controller() {
        return owner == Some((&controller["kind"], &controller["name"]));
    }
    match ClusterId::labelled_on(live) {
        Some(cluster) => Some(cluster) == ClusterId::labelled_on(desired),
        None => live.managed_fields().iter().any(|entry| entry["manager"] == labels::CONTROLLER_MANAGER),
    }
}

/// Others may add labels, annotations and owners. Ours must be there, unchanged.
fn has_metadata(live: &Object, wanted: &Value) -> bool {
    let has_all = |field: &str| {
        wanted[field].as_object().into_iter().flatten().all(|(key, value)| live.json["metadata"][field][key] == *value)
    };
    let owned = items(&wanted["ownerReferences"]).iter().all(|owner| live.owners().contains(owner));
    let has_no_old_ones =
        live.annotation(labels::GIVEN_ANNOTATIONS) == text(&wanted["annotations"][labels::GIVEN_ANNOTATIONS]);
    has_all("labels") && has_all("annotations") && has_no_old_ones && owned && !live.is_terminating()
}

fn terminating(desired: &Object, live: &Object) -> Problem {
    let finalizers = &live.json["metadata"]["finalizers"];
    let held = if finalizers.is_null() { String::new() } else { format!(", held by the finalizers {finalizers}") };
    Problem::waiting(desired.component(), "Terminating", format!("waiting for the old {} to go{held}", live.key()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::child;

    /// What is done about a live object that differs from the desired one by this edit.
    fn decided(edit: impl FnOnce(&mut Value)) -> String {
        let desired = child(kinds::CONFIG_MAP, "grafana", "files", json!({"data": {"a": "1"}}));
        let mut live = desired.clone();
        edit(&mut live.json);
        match decide(&desired, fingerprint(&desired), Some(&Found::new(live, &desired))) {
            Action::Report(problem) => problem.reason.to_owned(),
            action => format!("{action:?}"),
        }
    }

    #[test]
    fn only_a_change_to_what_we_set_is_written() {
        assert_eq!(decided(|live| live["metadata"]["labels"]["theirs"] = json!("1")), "Keep");
        assert_eq!(decided(|live| live["metadata"]["labels"] = json!({})), "Write");
        assert_eq!(decided(|live| live["data"]["a"] = json!("2")), "Write");
        assert_eq!(decided(|live| live["metadata"]["deletionTimestamp"] = json!("now")), "Terminating");
    }

    #[test]
    fn an_object_with_none_of_our_marks_is_never_written() {
        let with_only = |manager: &str| {
            decided(|live| live["metadata"] = json!({"name": "main-files", "managedFields": [{"manager": manager}]}))
        };
        assert_eq!([with_only("narthex"), with_only("helm")], ["Write", "NameTaken"]);
        assert_eq!(decided(|live| live["metadata"]["ownerReferences"][0]["name"] = json!("other")), "NameTaken");
    }
}
