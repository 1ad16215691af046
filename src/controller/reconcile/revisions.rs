//! Records each generation of the spec, and removes the oldest records.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use crate::controller::write::Writer;
use crate::k8s::Result;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::{kinds, revision};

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
        writer.remove(&too_old(store.list(kinds::CONTROLLER_REVISION, &ClusterId::of(resource)), resource.uid())).await
    }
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
    fn the_lowest_numbers_of_this_install_go() {
        let revision = |number| child(kinds::CONTROLLER_REVISION, "history", "revision", json!({"revision": number}));
        let revisions: Vec<_> = (1..=23).rev().map(|number| Arc::new(Live::new(revision(number)))).collect();
        let removed = too_old(revisions.clone(), "uid");
        assert_eq!(Vec::from_iter(removed.iter().map(|revision| &revision.json["revision"])), [1, 2]);
        assert!(too_old(revisions, "another install").is_empty());
    }
}
