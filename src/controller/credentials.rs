//! Adopts and collects the credentials Secrets that the API wrote.

use std::collections::HashSet;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{Shared, prune};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::object::{Object, items, text};
use crate::model::{kinds, labels};

/// The API writes credentials before the resource that names them, so a young Secret may be about to be used.
pub const GRACE: Duration = Duration::from_secs(600);

/// Adopts the credentials that the API wrote, and collects the old ones that nothing names. Returns whether any
/// unnamed one is still too young.
pub async fn tend(shared: &Shared, id: &ClusterId, resource: &Object) -> Result<bool> {
    let named_by = |spec: &serde_json::Value| text(&spec["storage"]["credentialsSecret"]).to_owned();
    let mut named = HashSet::from([named_by(&resource.json["spec"])]);
    for revision in shared.store.list(kinds::CONTROLLER_REVISION, id) {
        named.insert(named_by(&revision.json["data"]["spec"]));
    }
    for pod in shared.store.list(kinds::POD, id) {
        named.extend(
            items(&pod.json["spec"]["volumes"]).iter().map(|volume| text(&volume["secret"]["secretName"]).into()),
        );
    }
    let mut waiting = false;
    for secret in shared.store.list(kinds::SECRET, id) {
        if secret.label(labels::ROLE) != labels::ROLE_CREDENTIALS || secret.is_terminating() {
            continue;
        }
        let is_named = named.contains(secret.name());
        if !is_named && is_past_grace(&secret) {
            prune::remove(shared, &[secret]).await?;
            continue;
        }
        waiting |= !is_named;
        if !secret.is_owned_by(resource.uid()) {
            let patch = json!({"metadata": {"ownerReferences": [id.owner_reference(resource.uid())]}});
            shared.store.record(shared.kube.merge(&secret.key(), &patch).await?);
        }
    }
    Ok(waiting)
}

pub fn is_past_grace(secret: &Object) -> bool {
    secret.created().is_some_and(|created| created + GRACE < Timestamp::now())
}
