//! What a cluster has that people look for: its pages and its volumes.

use super::audience::Audience;
use super::{Error, Ops, Result};
use crate::k8s::Query;
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::object::Object;
use crate::render::Link;

impl Ops {
    pub async fn links(&self, id: &ClusterId) -> Result<Vec<Link>> {
        Ok(self.running(id, &Audience::Platform).await?.stack(id, &self.mirror).links())
    }

    /// The claims that a purge would delete, and whether samples are in a bucket too.
    pub async fn volumes(&self, id: &ClusterId) -> Result<(Vec<Object>, bool)> {
        let stored = self.stored(id).await?.ok_or_else(|| Error::not_installed(id))?;
        let claims = self.kube.list(&Query::within(kinds::CLAIM, &id.namespace).labels(id.selector())).await?;
        Ok((claims, stored.spec.storage.has_bucket()))
    }
}
