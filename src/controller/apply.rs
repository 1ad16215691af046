//! Makes one object as it should be, without a write when it already is.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use tracing::{debug, info};

use super::store::{Live, fingerprint};
use super::{Mirror, takeover};
use crate::k8s::{Error, Kube, Propagation, Result};
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::object::{Key, Object, items};
use crate::model::status::Problem;

/// What the API server says when only a new object can take a change.
const IMMUTABLE: [&str; 4] =
    ["updates to statefulset spec", "field is immutable", "cannot change roleRef", "may not change once set"];

/// Remembers what the API server made of each apply. Defaults and admission webhooks alter objects, so comparing
/// the desired object with the live one would either miss edits or never settle.
pub struct Applier {
    mirror: Arc<Mirror>,
    applied: HashMap<Key, Applied>,
}

struct Applied {
    desired: u64,
    result: u64,
    metadata: Value,
}

impl Applier {
    pub fn new(mirror: Arc<Mirror>) -> Self {
        Self { mirror, applied: HashMap::new() }
    }

    /// Whether the object is still as we last applied it.
    pub fn is_intact(&self, key: &Key) -> bool {
        let both = self.applied.get(key).zip(self.mirror.store.get(key));
        both.is_some_and(|(applied, live)| applied.result == live.fingerprint && has_metadata(&live, &applied.metadata))
    }

    pub fn has_applied(&self, key: &Key) -> bool {
        self.applied.contains_key(key)
    }

    /// Returns what keeps the object from being as desired, if anything does. An error is worth a retry.
    pub async fn apply(&mut self, desired: &Object) -> Result<Option<Problem>> {
        let key = desired.key();
        let (hash, metadata) = (fingerprint(desired), &desired.json["metadata"]);
        let is_unchanged = |applied: &Applied| applied.desired == hash && applied.metadata == *metadata;
        if self.applied.get(&key).is_some_and(is_unchanged) && self.is_intact(&key) {
            return Ok(None);
        }
        let mirrored = self.mirror.store.get(&key).filter(|live| is_ours(live, desired));
        let live = match mirrored {
            Some(live) => Some(live),
            // The mirror holds only what carries our labels, so it can't tell that a name is free.
            None => match self.mirror.kube.get(&key).await? {
                Some(found) if !found.is_terminating() && !is_ours(&found, desired) => {
                    let message =
                        format!("{key} exists and was not made by Narthex for this cluster. Delete or rename it");
                    return Ok(Some(Problem::stalled(desired.component(), "NameTaken", message)));
                }
                found => found.map(|found| Arc::new(Live::new(found))),
            },
        };
        let result = match live {
            Some(live) if live.is_terminating() => return Ok(Some(terminating(desired, &live))),
            Some(live) if live.fingerprint == hash && has_metadata(&live, metadata) => live.fingerprint,
            live => match self.write(desired).await {
                Ok(written) => self.mirror.store.record(written).fingerprint,
                Err(error) => return self.recover(desired, live, error).await.map(Some),
            },
        };
        self.applied.insert(key, Applied { desired: hash, result, metadata: metadata.clone() });
        Ok(None)
    }

    async fn write(&self, desired: &Object) -> Result<Object> {
        debug!(object = %desired.key(), "applying");
        if desired.kind == kinds::DEPLOYMENT
            && desired.json["spec"]["replicas"].is_null()
            && let Some(count) = self.mirror.kube.get(&desired.key()).await?.as_ref().and_then(takeover::share_replicas)
        {
            self.mirror.kube.as_manager("narthex-handover").apply(&count).await?;
        }
        let written = self.mirror.kube.apply(desired).await?;
        let Some(patch) = takeover::claim_foreign_fields(&written) else { return Ok(written) };
        info!(object = %desired.key(), "removing fields that someone else added");
        self.mirror.kube.merge(&desired.key(), &patch).await?;
        self.mirror.kube.apply(desired).await
    }

    async fn recover(&mut self, desired: &Object, live: Option<Arc<Live>>, error: Error) -> Result<Problem> {
        let message = error.to_string();
        let needs_new = error.code() == Some(422) && IMMUTABLE.iter().any(|phrase| message.contains(phrase));
        match live {
            Some(live) if needs_new => {
                info!(object = %desired.key(), "replacing, because an immutable field changed");
                // The pods keep running, and the new StatefulSet adopts them. A crash in between loses nothing.
                let propagation =
                    if live.kind == kinds::STATEFUL_SET { Propagation::Orphan } else { Propagation::Background };
                self.mirror.delete(&live, propagation).await?;
                Ok(Problem::waiting(desired.component(), "Replacing", format!("replacing {}", desired.key())))
            }
            _ if error.is_permanent() => {
                let message = format!("Kubernetes refused {}: {message}", desired.key());
                Ok(Problem::stalled(desired.component(), "Refused", message))
            }
            _ => Err(error),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Key) -> bool) {
        self.applied.retain(|key, _| keep(key));
    }
}

impl Mirror {
    /// Deletes an object and tells the mirror, so that the next pass doesn't delete it again.
    pub(super) async fn delete(&self, object: &Object, propagation: Propagation) -> Result<()> {
        match self.kube.delete(object, propagation).await? {
            Some(terminating) => drop(self.store.record(terminating)),
            None => self.store.forget(object),
        }
        Ok(())
    }
}

/// Any one mark will do, because an edit may have removed the others.
fn is_ours(live: &Object, desired: &Object) -> bool {
    let owner = desired.controller().map(|owner| (&owner["kind"], &owner["name"]));
    if let Some(controller) = live.controller() {
        return owner == Some((&controller["kind"], &controller["name"]));
    }
    match ClusterId::labelled_on(live) {
        Some(cluster) => Some(cluster) == ClusterId::labelled_on(desired),
        None => items(&live.json["metadata"]["managedFields"]).iter().any(|entry| entry["manager"] == Kube::CONTROLLER),
    }
}

/// Others may add labels, annotations and owners. Ours must be there, unchanged.
fn has_metadata(live: &Object, wanted: &Value) -> bool {
    let has_all = |field: &str| {
        wanted[field].as_object().into_iter().flatten().all(|(key, value)| live.json["metadata"][field][key] == *value)
    };
    let owned = items(&wanted["ownerReferences"]).iter().all(|owner| live.owners().contains(owner));
    has_all("labels") && has_all("annotations") && owned && !live.is_terminating()
}

fn terminating(desired: &Object, live: &Object) -> Problem {
    let finalizers = &live.json["metadata"]["finalizers"];
    let held = if finalizers.is_null() { String::new() } else { format!(", held by the finalizers {finalizers}") };
    Problem::waiting(desired.component(), "Terminating", format!("waiting for the old {} to go{held}", live.key()))
}
