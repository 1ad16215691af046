//! The writes that every part of the controller makes.

pub mod apply;
pub mod events;
mod takeover;
pub mod verdicts;

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tracing::info;

use self::verdicts::Verdicts;
use crate::k8s::{Kube, Propagation, Result};
use crate::mirror::Mirror;
use crate::mirror::store::Live;
use crate::model::labels;
use crate::model::object::Object;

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
        for object in objects {
            info!(object = %object.key(), "removing");
            self.delete(object, Propagation::Background).await?;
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
