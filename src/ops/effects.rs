//! What a change would do, for a dry run. It plans as the controller does, and writes nothing.

use std::collections::BTreeMap;

use super::secrets::Resolved;
use super::{Ops, Result, Stored};
use crate::compile::Preview;
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object};
use crate::model::spec::Spec;
use crate::model::{kinds, labels};
use crate::plan::{Plan, surplus};
use crate::render::Stack;
use crate::syntax::duration;
use crate::validate;

#[derive(Debug, Default)]
pub struct Effects {
    pub created: Vec<String>,
    pub changed: Vec<String>,
    pub deleted: Vec<String>,
    pub restarted_pods: Vec<String>,
    pub data_loss: Vec<String>,
    pub warnings: Vec<String>,
}

impl Ops {
    pub(super) async fn effects(
        &self,
        id: &ClusterId,
        stored: Option<&Stored>,
        spec: &Spec,
        resolved: Resolved,
    ) -> Result<Effects> {
        let mut effects = Effects {
            data_loss: stored.map(|stored| data_loss(&stored.spec, spec)).unwrap_or_default(),
            ..Effects::default()
        };
        if spec.suspend {
            effects.warnings.push("reconciling is suspended, so nothing changes until it resumes".into());
            return Ok(effects);
        }
        let (mirror, uid) = (&self.mirror, stored.map_or("", |stored| stored.resource.uid()));
        let stack = |spec| Stack { id, uid, spec, environment: &mirror.environment };
        let running = self.running_spec(id, stored).await?;
        let before = match &running {
            Some(running) => Plan::make(mirror, &stack(running), None).await?.objects,
            None => Vec::new(),
        };
        let before: BTreeMap<Key, Object> = before.into_iter().map(|object| (object.key(), object)).collect();
        let plan = Plan::make(mirror, &stack(spec), resolved.credentials).await?;
        for object in plan.objects.iter().filter(|object| !plan.frozen.contains(&object.component())) {
            let (key, old) = (object.key(), before.get(&object.key()));
            if mirror.store.get(&key).is_none() {
                effects.created.push(key.to_string());
            } else if old != Some(object) {
                effects.changed.push(key.to_string());
                if object.is_workload() && old.is_none_or(|old| old.spec()["template"] != object.spec()["template"]) {
                    effects.restarted_pods.extend(self.surviving_pods(id, object));
                }
            }
        }
        let surplus = surplus::of_plan(&plan, mirror.store.children(id));
        effects.deleted = surplus.iter().map(|live| live.key().to_string()).collect();
        effects.warnings.extend(plan.problems.iter().map(|problem| problem.message.clone()));
        self.config_effects(&stack(spec), &mut effects).await?;
        if resolved.is_new {
            effects.created.push(format!("{}*", id.child(kinds::SECRET, "credentials-")));
        }
        Ok(effects)
    }

    /// The spec that the objects were last made from. A suspended or invalid one has not been carried out.
    async fn running_spec(&self, id: &ClusterId, stored: Option<&Stored>) -> Result<Option<Spec>> {
        let Some(stored) = stored else { return Ok(None) };
        let earlier = self.revisions(id, &stored.resource).await?;
        let mut specs =
            earlier.iter().filter_map(|revision| validate::parse(&revision.spec, &self.mirror.environment).ok());
        Ok(specs.find(|spec| !spec.suspend))
    }

    /// A workload's pods, without those that a smaller replica count removes for good.
    fn surviving_pods(&self, id: &ClusterId, workload: &Object) -> Vec<String> {
        let replicas = if workload.kind == kinds::STATEFUL_SET { workload.replicas() } else { None };
        let survives = |name: &str| {
            replicas.is_none_or(|count| (0..count).any(|ordinal| name == format!("{}-{ordinal}", workload.name())))
        };
        let mut pods = self.mirror.store.list(kinds::POD, id);
        pods.retain(|pod| workload.selects(pod) && !pod.is_terminating() && survives(pod.name()));
        pods.iter().map(|pod| pod.name().to_owned()).collect()
    }

    async fn config_effects(&self, stack: &Stack<'_>, effects: &mut Effects) -> Result<()> {
        let _compiling = self.compiles.acquire().await;
        let mut wanted = BTreeMap::new();
        if stack.spec.prometheus.enabled {
            let preview = Preview::of(&self.mirror, stack).await?;
            wanted.extend(preview.secrets().map(|secret| (secret.key(), secret.annotation(labels::MARKER).to_owned())));
        }
        for live in self.mirror.store.secrets(stack.id, labels::ROLE_CONFIG) {
            match wanted.remove(&live.key()) {
                None => effects.deleted.push(live.key().to_string()),
                Some(marker) if marker != live.annotation(labels::MARKER) => {
                    effects.changed.push(live.key().to_string())
                }
                Some(_) => {}
            }
        }
        effects.created.extend(wanted.keys().map(Key::to_string));
        Ok(())
    }
}

fn data_loss(before: &Spec, after: &Spec) -> Vec<String> {
    let mut losses = Vec::new();
    let (old, new) = (&before.storage, &after.storage);
    if let Some(period) = new.retention().filter(|period| old.retention().is_none_or(|old| *period < old)) {
        losses.push(format!("samples older than {} will be deleted", duration::format(period)));
    }
    if let Some(bucket) = old.bucket().filter(|bucket| new.bucket().as_ref() != Some(bucket)) {
        losses.push(format!("the samples in {bucket} stay there, and are no longer queried"));
    }
    if old.bucket().is_none() && new.bucket().is_some() {
        losses.push("samples already on the volumes may not be uploaded, and then go with local retention".into());
    }
    if after.prometheus.shards < before.prometheus.shards {
        losses.push("the recent samples of removed shards stay on their volumes, and are no longer queried".into());
    }
    losses
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn only_a_shorter_retention_or_another_bucket_loses_data() {
        let lost = |before: Value, after: Value| {
            data_loss(
                &validate::read(&json!({"storage": before})).unwrap(),
                &validate::read(&json!({"storage": after})).unwrap(),
            )
        };
        assert_eq!(lost(json!({}), json!({"retentionPeriod": "720h"})), ["samples older than 30d will be deleted"]);
        assert!(lost(json!({"retentionPeriod": "1d"}), json!({})).is_empty());
        assert!(lost(json!({"backend": "gcs", "gcs": {"bucketName": "old"}}), json!({}))[0].contains("gcs bucket old"));
    }
}
