//! The writes that every part of the controller makes.

pub mod apply;
pub mod events;
mod takeover;
pub mod verdicts;

use std::sync::Arc;

use futures::future::try_join_all;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tracing::info;

use self::verdicts::Verdicts;
use crate::k8s::{Kube, Propagation, Result};
use crate::mirror::Mirror;
use crate::mirror::store::Live;
use crate::model::object::Object;
use crate::model::{kinds, labels};

/// Of one cluster. More would only wait in the API server's queue, ahead of the Lease.
const WRITES_AT_ONCE: usize = 16;

/// A client that can write, with the mirror that must hear of its writes.
#[derive(Clone)]
pub struct Writer {
    pub kube: Kube,
    pub mirror: Arc<Mirror>,
    pub verdicts: Verdicts,
}

impl Writer {
    /// Deletes an object and tells the mirror, so that the next pass doesn't delete it again.
    pub async fn delete(&self, object: &Object, propagation: Propagation) -> Result<()> {
        if let Some(terminating) = self.kube.delete(object, propagation).await? {
            self.mirror.store.record(terminating);
        } else {
            self.mirror.store.forget(object);
        }
        Ok(())
    }

    /// Deletes objects that are no longer wanted.
    pub async fn remove(&self, objects: &[Arc<Live>]) -> Result<()> {
        let remove = async |object: &Live| {
            info!(object = %object.key(), "removing");
            self.delete(object, Propagation::Background).await
        };
        for alike in objects.chunk_by(|one, next| are_independent(one, next)) {
            for some in alike.chunks(WRITES_AT_ONCE) {
                try_join_all(some.iter().map(|object| remove(object))).await?;
            }
        }
        Ok(())
    }

    /// Makes the kubelet refresh a pod's volumes now, instead of within a minute or two.
    pub async fn refresh_volumes(&self, pod: &Object) -> Result<()> {
        let patch = json!({"metadata": {"annotations": {labels::REFRESH: Timestamp::now().to_string()}}});
        match self.kube.merge(&pod.key(), &patch).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }
}

/// As are the Deployments of an exporter that has one for each node.
pub fn are_independent(one: &Object, other: &Object) -> bool {
    one.kind == kinds::DEPLOYMENT && other.kind == one.kind && one.component() == other.component()
}
