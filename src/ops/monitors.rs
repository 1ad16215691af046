//! The state of each monitor and rule object. Any replica can tell: it compiles as the controller does, starting
//! from the stored config.

use super::{Error, Ops, Result};
use crate::compile::{MonitorReport, Preview};
use crate::model::cluster::ClusterId;
use crate::model::status::{BLOCKED, CONFIG_LOADED, Status};
use crate::render::Stack;
use crate::validate;

impl Ops {
    pub async fn monitors(&self, id: &ClusterId) -> Result<Vec<MonitorReport>> {
        let _compiling = self.compiles.acquire().await;
        let preview = self.preview(id).await?;
        Ok(self.mirror.catalog.ids().into_iter().filter_map(|monitor| preview.report(monitor)).collect())
    }

    pub(super) async fn preview(&self, id: &ClusterId) -> Result<Preview> {
        let resource = self.resource(id).await?.ok_or_else(|| Error::not_installed(id))?;
        let spec = validate::parse(resource.spec(), &self.mirror.environment)
            .map_err(|faults| Error::Precondition(format!("the configuration of cluster {id} is invalid: {faults}")))?;
        if !spec.prometheus.enabled {
            return Err(Error::Precondition(format!(
                "cluster {id} loads no monitors while prometheus.enabled is false"
            )));
        }
        let stack = Stack { id, uid: resource.uid(), spec: &spec, environment: &self.mirror.environment };
        let status = Status::of(&resource);
        let obstacle = status.condition(CONFIG_LOADED).filter(|condition| condition.reason == BLOCKED);
        Ok(Preview::of(&self.mirror, &stack).await?.behind(obstacle.map(|condition| condition.message.clone())))
    }
}
