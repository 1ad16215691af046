//! The spec that a cluster runs with, for the operations that tell what it makes of monitors.

use super::audience::{Audience, FOR_THE_PLATFORM};
use super::{Error, Ops, Result};
use crate::compile::{Preview, layout};
use crate::mirror::Mirror;
use crate::model::cluster::ClusterId;
use crate::model::labels;
use crate::model::spec::Spec;
use crate::model::status::{BLOCKED, CONFIG_LOADED, Status};
use crate::monitors::pools::Pools;
use crate::monitors::{MonitorId, MonitorKind};
use crate::plan::fleet::carried_out;
use crate::render::Stack;
use crate::validate;

pub(super) struct Running {
    uid: String,
    pub spec: Spec,
    /// Why Prometheus's config can't be written now.
    obstacle: Option<String>,
}

impl Running {
    pub fn stack<'a>(&'a self, id: &'a ClusterId, mirror: &'a Mirror) -> Stack<'a> {
        Stack { id, uid: &self.uid, spec: &self.spec, environment: &mirror.environment }
    }
}

impl Ops {
    /// Under an invalid spec, delivery goes on with the last valid one, and so does this.
    pub(super) async fn running(&self, id: &ClusterId, audience: &Audience) -> Result<Running> {
        let resource = self.resource(id).await?.ok_or_else(|| Error::not_installed(id))?;
        let told = |why: String| if audience.team().is_some() { FOR_THE_PLATFORM.into() } else { why };
        let spec = match validate::parse(resource.spec(), &self.mirror.environment) {
            Ok(spec) => carried_out(&self.mirror, id, spec),
            Err(faults) => self.running_spec(id, &resource).await?.ok_or_else(|| {
                Error::Precondition(format!(
                    "the configuration of cluster {id} is invalid: {}",
                    told(faults.to_string())
                ))
            })?,
        };
        let status = Status::of(&resource);
        let blocked = status.condition(CONFIG_LOADED).filter(|condition| condition.reason == BLOCKED);
        let obstacle = blocked.map(|condition| match audience.team() {
            Some(_) => format!("changes don't reach Prometheus now; {FOR_THE_PLATFORM}"),
            None => condition.message.clone(),
        });
        Ok(Running { uid: resource.uid().to_owned(), spec, obstacle })
    }

    pub(super) async fn preview(&self, id: &ClusterId, running: &Running, monitors: &[MonitorId]) -> Result<Preview> {
        if !running.spec.prometheus.enabled {
            return Err(Error::Precondition(format!(
                "cluster {id} loads no monitors while prometheus.enabled is false"
            )));
        }
        let preview = Preview::of_some(&self.mirror, &running.stack(id, &self.mirror), monitors).await?;
        Ok(preview.behind(running.obstacle.clone()))
    }

    /// Of every monitor that the audience sees.
    pub(super) async fn pools(&self, stack: &Stack<'_>, audience: &Audience) -> Result<Pools> {
        if !self.has_merged_jobs(stack.id) {
            return Ok(Pools::default());
        }
        let _compiling = self.compiles.take(audience).await;
        self.pools_of(stack, |id| audience.sees(id)).await
    }

    /// For a caller who has a turn to compile.
    pub(super) async fn pools_of(&self, stack: &Stack<'_>, is_wanted: impl Fn(&MonitorId) -> bool) -> Result<Pools> {
        let mut monitors = if self.has_merged_jobs(stack.id) { self.mirror.catalog.ids() } else { Vec::new() };
        monitors.retain(|id| id.kind == MonitorKind::ServiceMonitor && is_wanted(id));
        if monitors.is_empty() {
            return Ok(Pools::default());
        }
        Ok(Preview::of_some(&self.mirror, stack, &monitors).await?.pools(&monitors))
    }

    fn has_merged_jobs(&self, id: &ClusterId) -> bool {
        self.mirror.store.secrets(id, labels::ROLE_CONFIG).iter().any(|secret| layout::has_merged_jobs(secret))
    }
}
