//! What a change would do, for a dry run. It plans as the controller does, and writes nothing.

mod fleet;
mod losses;
mod stops;

use std::collections::BTreeMap;

use self::stops::Running;
use super::audience::Audience;
use super::configure::Change;
use super::secrets::Resolved;
use super::{Ops, Result, Stored};
use crate::compile::Preview;
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object, text};
use crate::model::spec::Spec;
use crate::model::{kinds, labels};
use crate::plan::fleet::carried_out;
use crate::plan::{Plan, surplus};
use crate::render::{Stack, trial};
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
        change: &Change,
        stored: Option<&Stored>,
        spec: &Spec,
        resolved: Resolved,
    ) -> Result<Effects> {
        let id = &change.id;
        let spec = &carried_out(&self.mirror, id, spec.clone());
        let running = match stored {
            Some(stored) => self.running_spec(id, &stored.resource).await?,
            None => None,
        };
        let (mirror, uid) = (&self.mirror, stored.map_or("", |stored| stored.resource.uid()));
        let earlier = running.as_ref().or(stored.map(|stored| &stored.spec));
        let has_volumes = !mirror.store.list(kinds::CLAIM, id).is_empty();
        let mut effects = Effects { data_loss: losses::of_samples(earlier, spec, has_volumes), ..Effects::default() };
        effects.warnings.extend(earlier.into_iter().flat_map(|earlier| losses::of_remote_writes(earlier, spec)));
        if spec.suspend {
            effects.warnings.push("reconciling is suspended, so nothing changes until it resumes".into());
            return Ok(effects);
        }
        let stack = |spec| Stack { id, uid, spec, environment: &mirror.environment };
        let before = match &running {
            Some(running) => Plan::make(mirror, &stack(running), None).await?,
            None => Plan::default(),
        };
        let plan = Plan::make(mirror, &stack(spec), resolved.credentials).await?;
        effects.data_loss.extend(losses::of_size_limit(before.size_limit, plan.size_limit));
        let before: BTreeMap<Key, Object> = before.objects.into_iter().map(|object| (object.key(), object)).collect();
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
        if let Some(running) = &running {
            effects.warnings.extend(fleet::warnings(id, running, spec, &effects.restarted_pods));
        }
        effects.warnings.extend(self.refusals(&plan).await);
        let surplus = surplus::of_plan(&plan, mirror.store.children(id));
        effects.deleted = surplus.iter().map(|live| live.key().to_string()).collect();
        if let Some(before) = running.as_ref().map(stack) {
            let (before, after) = (self.routing(&before).await?.objects, self.routing(&stack(spec)).await?.objects);
            effects.warnings.extend(stops::of_routes(&before.unwrap_or_default(), &after.unwrap_or_default()));
        }
        effects.warnings.extend(plan.problems.iter().map(|problem| problem.message.clone()));
        let before = running.as_ref().map(stack).filter(|before| before.spec.prometheus.enabled);
        if change.warnings_only && before.is_none() {
            effects.warnings.extend(self.first_warnings(&stack(spec)).await?);
        } else {
            self.config_effects(before, &stack(spec), &mut effects).await?;
        }
        if change.warnings_only {
            return Ok(Effects { data_loss: effects.data_loss, warnings: effects.warnings, ..Effects::default() });
        }
        if resolved.is_new {
            effects.created.push(format!("{}*", id.child(kinds::SECRET, "credentials-")));
        }
        Ok(effects)
    }

    /// What the API server says of the pods of templates that need a trial. One speaks for its component.
    async fn refusals(&self, plan: &Plan) -> Vec<String> {
        let is_new = |workload: &&Object| {
            let hash = workload.annotation(labels::TRIED_TEMPLATE);
            let live = self.mirror.store.get(&workload.key());
            hash != live.as_ref().map_or("", |live| live.annotation(labels::TRIED_TEMPLATE))
        };
        let workloads = plan.objects.iter().filter(|object| object.is_workload()).filter(is_new);
        let mut refusals = Vec::new();
        for workload in BTreeMap::from_iter(workloads.map(|workload| (workload.component(), workload))).into_values() {
            let mut pod = trial::specimen(workload);
            let account = Key::new(kinds::SERVICE_ACCOUNT, pod.namespace(), text(&pod.spec()["serviceAccountName"]));
            if self.mirror.store.get(&account).is_none() && plan.objects.iter().any(|object| object.key() == account) {
                pod.json["spec"]["serviceAccountName"].take();
            }
            if let Err(error) = self.kube.rehearse(&pod).await
                && !trial::lacks_quota(&error.to_string())
            {
                let verdict = if error.is_permanent() { "would refuse" } else { "can't be asked about" };
                refusals.push(format!("Kubernetes {verdict} the pods of {}: {error}", workload.key()));
            }
        }
        refusals
    }

    /// The spec that the objects were last made from. A suspended or invalid one has not been carried out.
    pub(super) async fn running_spec(&self, id: &ClusterId, resource: &Object) -> Result<Option<Spec>> {
        let earlier = self.revisions(id, resource).await?;
        let mut specs =
            earlier.iter().filter_map(|revision| validate::parse(&revision.spec, &self.mirror.environment).ok());
        Ok(specs.find(|spec| !spec.suspend).map(|spec| carried_out(&self.mirror, id, spec)))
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

    /// Where no Prometheus runs, no monitor can stop. So an install need not wait for all of them to be compiled.
    async fn first_warnings(&self, stack: &Stack<'_>) -> Result<Vec<String>> {
        if !stack.spec.prometheus.enabled {
            return Ok(Vec::new());
        }
        let preview = Preview::without_monitors(&self.mirror, stack).await?;
        Ok(Running::default().stopped_by(&Running::of_spec(&preview)))
    }

    async fn config_effects(&self, before: Option<Stack<'_>>, stack: &Stack<'_>, effects: &mut Effects) -> Result<()> {
        let _compiling = self.compiles.take(&Audience::Platform).await;
        let running = match before {
            Some(before) => Running::in_preview(&Preview::of(&self.mirror, &before).await?),
            None => Running::default(),
        };
        let (mut wanted, mut then) = (BTreeMap::new(), Running::default());
        if stack.spec.prometheus.enabled {
            let preview = Preview::of(&self.mirror, stack).await?;
            wanted.extend(preview.secrets().map(|secret| (secret.key(), secret.annotation(labels::MARKER).to_owned())));
            then = Running::in_preview(&preview);
        }
        effects.warnings.extend(running.stopped_by(&then));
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
