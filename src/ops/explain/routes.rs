//! The steps of an AlertmanagerConfig.

use super::{Step, absent, first_steps, is_well};
use crate::model::component::Component;
use crate::model::kinds;
use crate::monitors::routing::Part;
use crate::monitors::{MonitorId, MonitorReport};
use crate::ops::audience::Audience;
use crate::ops::{Error, Ops, Result};
use crate::plan::alertmanager::UNLISTED;
use crate::render::Stack;
use crate::render::alertmanager::copy::{ConfigCopy, config_hash, has_loaded};

impl Ops {
    pub(super) async fn explain_routes(
        &self,
        stack: &Stack<'_>,
        id: &MonitorId,
        audience: &Audience,
    ) -> Result<(MonitorReport, Vec<Step>)> {
        let routing = self.routing(stack).await?;
        let objects = routing.objects.ok_or_else(|| Error::Precondition(UNLISTED.into()))?;
        let report = objects.into_iter().find(|it| it.report.id == *id).ok_or_else(|| absent(id))?.report;
        let contents = routing.config.parts.get(id).map(|version| contents(&version.part)).unwrap_or_default();
        let mut steps = first_steps(stack, &report, contents, audience);
        if is_well(&steps) {
            steps.push(self.loaded_step(stack, &routing.config, id).await);
        }
        Ok((report, steps))
    }

    async fn loaded_step(&self, stack: &Stack<'_>, config: &ConfigCopy, id: &MonitorId) -> Step {
        // Another object's change may be on trial, so two configs may have it.
        let bundles = config.last_good.iter().chain(&config.in_copy);
        let hashes = Vec::from_iter(bundles.filter(|it| it.parts.get(id) == config.parts.get(id)).map(config_hash));
        let set = stack.id.child(kinds::STATEFUL_SET, Component::Alertmanager.name());
        let pods = self.mirror.store.serving_pods_of(stack.id, &set);
        if pods.is_empty() {
            return Step::not_loaded(format!("{set} has no ready pod"));
        }
        for pod in pods {
            match self.mirror.pods.get(&pod, pod.alertmanager_port(), "/metrics").await {
                Ok(metrics) if hashes.iter().any(|hash| has_loaded(&String::from_utf8_lossy(&metrics), *hash)) => {}
                Ok(_) => return Step::not_loaded(format!("pod {} has not loaded the current config", pod.name())),
                Err(why) => return Step::unreachable("loaded", "Alertmanager", why),
            }
        }
        Step::loaded()
    }
}

fn contents(part: &Part) -> String {
    format!("receivers: {}, inhibit rules: {}", part.receiver_count(), part.inhibit_rule_count())
}
