//! Adopts and collects the credentials Secrets that the API wrote.

use std::collections::HashSet;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{Mirror, prune};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::object::{Object, items, text};
use crate::model::{kinds, labels};

/// The API writes credentials before the resource that names them, so a young Secret may be about to be used.
pub const GRACE: Duration = Duration::from_secs(600);

/// Adopts the credentials that the API wrote, and collects the old ones that nothing names. Returns whether any
/// unnamed one is still too young.
pub async fn tend(mirror: &Mirror, id: &ClusterId, resource: &Object) -> Result<bool> {
    let holders = [kinds::CONTROLLER_REVISION, kinds::POD].map(|kind| mirror.store.list(kind, id)).concat();
    let named: HashSet<_> = holders.iter().map(|live| &***live).chain([resource]).flat_map(named_by).collect();
    let mut secrets = mirror.store.list(kinds::SECRET, id);
    secrets.retain(|secret| secret.label(labels::ROLE) == labels::ROLE_CREDENTIALS && !secret.is_terminating());
    let (unused, mut kept): (Vec<_>, Vec<_>) =
        secrets.into_iter().partition(|secret| !named.contains(secret.name()) && is_past_grace(secret));
    let waiting = kept.iter().any(|secret| !named.contains(secret.name()));
    kept.retain(|secret| !secret.is_owned_by(resource.uid()));
    if unused.is_empty() && kept.is_empty() {
        return Ok(waiting);
    }
    // The mirror may lag behind a reinstall, and Kubernetes deletes a Secret that is given to an owner that is gone.
    let is_current = |live: Object| {
        (live.uid(), live.generation()) == (resource.uid(), resource.generation()) && !live.is_terminating()
    };
    if mirror.kube.get(&id.key()).await?.is_some_and(is_current) {
        prune::remove(mirror, &unused).await?;
        let patch = json!({"metadata": {"ownerReferences": [id.owner_reference(resource.uid())]}});
        for secret in kept {
            mirror.store.record(mirror.kube.merge(&secret.key(), &patch).await?);
        }
    }
    Ok(waiting)
}

/// The Secrets that a resource, a revision or a pod may still need.
fn named_by(holder: &Object) -> Vec<&str> {
    let spec = &holder.json["spec"];
    match holder.kind {
        kinds::POD => items(&spec["volumes"]).iter().map(|volume| text(&volume["secret"]["secretName"])).collect(),
        kinds::CONTROLLER_REVISION => vec![text(&holder.json["data"]["spec"]["storage"]["credentialsSecret"])],
        _ => vec![text(&spec["storage"]["credentialsSecret"])],
    }
}

pub fn is_past_grace(secret: &Object) -> bool {
    secret.created().is_some_and(|created| created + GRACE < Timestamp::now())
}
