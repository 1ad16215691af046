//! Removes what is no longer wanted. Volumes are never among it.

use std::collections::HashSet;
use std::sync::Arc;

use tracing::info;

use super::plan::Plan;
use super::store::Live;
use super::{Mirror, credentials};
use crate::k8s::{Propagation, Result};
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object};
use crate::model::{kinds, labels};

/// Objects with our labels that another controller owns, such as KEDA's HPA, are that controller's to remove.
fn is_ours_to_remove(live: &Object) -> bool {
    let controlled_by_us = live.controller().is_none() || live.is_rendered();
    controlled_by_us && !live.is_terminating() && live.kind != kinds::CLAIM
}

/// The rendered objects that a plan no longer has.
pub fn surplus(mirror: &Mirror, id: &ClusterId, plan: &Plan) -> Vec<Arc<Live>> {
    let wanted: HashSet<Key> = plan.objects.iter().map(Object::key).collect();
    let mut children = mirror.store.children(id);
    children.retain(|live| {
        let unwanted = match live.kind {
            // A pod is without an owner while its StatefulSet is being replaced.
            kinds::POD => super::rollout::stateful_set_of(live).is_some_and(|set| !wanted.contains(&set)),
            // Users copy our labels onto their own objects. Ours have the owner too, where they can have one.
            kind => {
                kinds::RENDERED.contains(&kind)
                    && !wanted.contains(&live.key())
                    && (live.controller().is_some() || !kind.namespaced)
            }
        };
        unwanted
            && is_ours_to_remove(live)
            && live.label(labels::ROLE).is_empty()
            && !plan.frozen.contains(&live.component())
    });
    children
}

pub async fn remove(mirror: &Mirror, objects: &[Arc<Live>]) -> Result<()> {
    for object in objects {
        info!(object = %object.key(), "removing");
        mirror.delete(object, Propagation::Background).await?;
    }
    Ok(())
}

/// What the garbage collector won't remove when a cluster goes: cluster-scoped objects, pods without a
/// StatefulSet, and credentials that were never adopted.
pub fn leftovers(mirror: &Mirror, id: &ClusterId) -> Vec<Arc<Live>> {
    let mut children = mirror.store.children(id);
    children.retain(|live| {
        let stray_pod = live.kind == kinds::POD && super::rollout::stateful_set_of(live).is_some();
        let ownerless = !live.kind.namespaced || stray_pod || live.label(labels::ROLE) == labels::ROLE_CREDENTIALS;
        ownerless && live.owners().is_empty() && is_ours_to_remove(live)
    });
    children
}

/// Removes the leftovers of a cluster that is gone or going.
pub async fn sweep(mirror: &Mirror, id: &ClusterId) -> Result<()> {
    let mut due = leftovers(mirror, id);
    due.retain(|live| live.label(labels::ROLE) != labels::ROLE_CREDENTIALS || credentials::is_past_grace(live));
    // The mirror may lag behind a reinstall.
    if due.is_empty() || mirror.kube.get(&id.key()).await?.is_some_and(|resource| !resource.is_terminating()) {
        return Ok(());
    }
    remove(mirror, &due).await
}
