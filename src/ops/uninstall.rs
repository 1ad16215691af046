//! Deletes the resource in the foreground, so that Kubernetes removes the rest even when Narthex is down.

use serde_json::json;
use tracing::{info, warn};

use super::{Error, Ops, Result};
use crate::k8s::{Propagation, Query};
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object};
use crate::model::{kinds, labels};

impl Ops {
    pub async fn uninstall(&self, id: &ClusterId, purge: bool, caller: &str) -> Result<()> {
        let resource = self.resource(id).await?.ok_or_else(|| Error::not_installed(id))?;
        if purge {
            self.refuse_while_an_old_claim_waits(id).await?;
        }
        let outcome = self.delete(id, &resource, purge).await;
        match &outcome {
            Ok(()) => info!(cluster = %id, caller, purge, "uninstalling"),
            // Left owned, the volumes would go with a later `kubectl delete`.
            Err(_) if purge => self.own_claims(id, &resource, false).await.unwrap_or_else(|error| {
                warn!(%error, cluster = %id, "a purge failed halfway, and the cluster may still own its claims");
            }),
            Err(_) => {}
        }
        outcome
    }

    /// Its owner still counts on getting the volume back.
    async fn refuse_while_an_old_claim_waits(&self, id: &ClusterId) -> Result<()> {
        for claim in self.kube.list(&Query::within(kinds::CLAIM, &id.namespace).labels(id.selector())).await? {
            let old =
                self.kube.get(&Key::new(kinds::CLAIM, &id.namespace, claim.annotation(labels::TAKEN_FROM))).await?;
            if let Some(old) =
                old.filter(|old| old.volume_name() == claim.volume_name() && claim.status()["phase"] != "Lost")
            {
                return Err(Error::Precondition(format!(
                    "a purge would delete the volume of the old claim {}. Hand it back with takeover.sideBySide, or \
                     delete that claim first",
                    old.name()
                )));
            }
        }
        Ok(())
    }

    async fn delete(&self, id: &ClusterId, resource: &Object, purge: bool) -> Result<()> {
        if purge || !resource.is_terminating() {
            self.own_claims(id, resource, purge).await?;
        }
        self.kube.delete(resource, Propagation::Foreground).await?;
        Ok(())
    }

    async fn own_claims(&self, id: &ClusterId, resource: &Object, owned: bool) -> Result<()> {
        for claim in self.kube.list(&Query::within(kinds::CLAIM, &id.namespace).labels(id.selector())).await? {
            if claim.is_owned_by(resource.uid()) == owned {
                continue;
            }
            let mut ours = id.owner_reference(resource.uid());
            ours["controller"] = json!(false);
            let others = claim.owners().iter().filter(|owner| owner["uid"] != resource.uid());
            let owners: Vec<_> = others.chain(owned.then_some(&ours)).collect();
            self.kube.merge(&claim.key(), &json!({"metadata": {"ownerReferences": owners}})).await?;
        }
        Ok(())
    }
}
