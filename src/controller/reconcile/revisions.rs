//! Records each generation of the spec, and removes the oldest records.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use crate::compile::layout::Destination;
use crate::controller::write::Writer;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::environment::Environment;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::revision::{self, Revision};
use crate::model::spec::Spec;
use crate::plan::fleet;
use crate::validate;

#[derive(Default)]
pub struct Revisions {
    /// Generations seen since the last pass, so that history misses none of a quick series of edits.
    unrecorded: BTreeMap<i64, Arc<Live>>,
}

impl Revisions {
    pub fn saw(&mut self, resource: Arc<Live>) {
        self.unrecorded.entry(resource.generation()).or_insert(resource);
    }

    /// The generations whose revisions have yet to be written.
    pub fn unrecorded(&self) -> Vec<Arc<Live>> {
        self.unrecorded.values().cloned().collect()
    }

    pub async fn keep(&mut self, writer: &Writer, resource: &Arc<Live>) -> Result<()> {
        let store = &writer.mirror.store;
        self.unrecorded.retain(|_, seen| seen.uid() == resource.uid() && !seen.is_terminating());
        self.saw(Arc::clone(resource));
        for seen in self.unrecorded.values() {
            let revision = revision::object(seen, Timestamp::now());
            if store.get(&revision.key()).is_none()
                && let Some(created) = writer.kube.create_if_absent(&revision).await?
            {
                store.record(created);
            }
        }
        self.unrecorded.clear();
        let mut old = too_old(store.list(kinds::CONTROLLER_REVISION, &ClusterId::of(resource)), resource.uid());
        if !old.is_empty()
            && let Some((needed, _)) = last_carried_out(&writer.mirror, resource)
        {
            old.retain(|revision| revision.json["revision"] != needed);
        }
        writer.remove(&old).await
    }
}

/// The newest valid spec that the running StatefulSets can have come from, with its generation.
pub fn last_carried_out(mirror: &Mirror, resource: &Object) -> Option<(i64, Spec)> {
    let id = ClusterId::of(resource);
    let stored = mirror.store.list(kinds::CONTROLLER_REVISION, &id);
    let own = stored.iter().filter(|revision| revision.is_owned_by(resource.uid()));
    let exists = |destination: &Destination| mirror.store.get(&destination.stateful_set(&id)).is_some();
    let revisions = own.map(|revision| Revision::stored_in(revision)).collect();
    let (generation, spec) = newest_runnable(revisions, &mirror.environment, exists)?;
    Some((generation, fleet::carried_out(mirror, &id, spec)))
}

fn newest_runnable(
    mut revisions: Vec<Revision>,
    environment: &Environment,
    exists: impl Fn(&Destination) -> bool,
) -> Option<(i64, Spec)> {
    revisions.sort_by_key(|revision| Reverse(revision.number));
    let parse = |revision: Revision| Some((revision.number, validate::parse(&revision.spec, environment).ok()?));
    let can_be_running =
        |spec: &Spec| !spec.suspend && (!spec.prometheus.enabled || Destination::all(spec).iter().all(&exists));
    revisions.into_iter().filter_map(parse).find(|(_, spec)| can_be_running(spec))
}

/// One more than `KEPT` stays, so that the oldest listed revision can say what it changed.
fn too_old(mut revisions: Vec<Arc<Live>>, owner: &str) -> Vec<Arc<Live>> {
    revisions.retain(|revision| revision.is_owned_by(owner));
    revisions.sort_by_key(|revision| revision.json["revision"].as_i64());
    revisions.truncate(revisions.len().saturating_sub(revision::KEPT + 1));
    revisions
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::child;

    #[test]
    fn delivery_goes_on_with_the_newest_spec_that_can_be_running() {
        let shards = json!({"prometheus": {"shards": 2}});
        let specs = [json!({}), json!({}), shards, json!({"suspend": true}), json!({"mode": "Both"})];
        let revision = |(number, spec)| Revision { number, spec, ..Revision::default() };
        let revisions: Vec<_> = (1..).zip(specs).map(revision).collect();
        let newest = |has_ruler: bool| {
            let exists = |destination: &Destination| has_ruler || !destination.is_ruler();
            newest_runnable(revisions.clone(), &Environment::default(), exists).map(|(number, _)| number)
        };
        assert_eq!([newest(true), newest(false)], [Some(3), Some(2)]);
    }

    #[test]
    fn the_lowest_numbers_of_this_install_go() {
        let revision = |number| child(kinds::CONTROLLER_REVISION, "history", "revision", json!({"revision": number}));
        let revisions: Vec<_> = (1..=23).rev().map(|number| Arc::new(Live::new(revision(number)))).collect();
        let removed = too_old(revisions.clone(), "uid");
        assert_eq!(Vec::from_iter(removed.iter().map(|revision| &revision.json["revision"])), [1, 2]);
        assert!(too_old(revisions, "another install").is_empty());
    }
}
