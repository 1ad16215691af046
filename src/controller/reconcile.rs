//! One pass over one cluster: plan, apply, roll, prune, report.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;
use tracing::{info, warn};

use super::alerting::{self, ConfigTrial};
use super::apply::Applier;
use super::bucket::BucketWatch;
use super::delivery::{self, Delivery};
use super::outage::Outage;
use super::plan::Plan;
use super::references::ReferenceGuards;
use super::status::{self, Findings};
use super::store::Live;
use super::views::WatchGuards;
use super::{Mirror, credentials, events, health, history, prune, rollout, volumes};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::status::{Problem, READY, STALLED, Severity, State, Status};
use crate::model::{kinds, labels};
use crate::monitors::Reference;
use crate::render::Stack;
use crate::validate;

/// Some causes pass without an event that we watch: a foreign object goes, a StorageClass appears.
const WHILE_WAITING: Duration = Duration::from_secs(1);
const WHILE_STALLED: Duration = Duration::from_secs(5);

pub struct Reconciler {
    mirror: Arc<Mirror>,
    id: ClusterId,
    wake: Arc<Notify>,
    applier: Applier,
    delivery: Option<Delivery>,
    courier: ConfigTrial,
    bucket: BucketWatch,
    outage: Outage,
    held: ReferenceGuards,
    viewed: WatchGuards,
    /// Generations seen since the last pass, so that history misses none of a quick series of edits.
    unrecorded: BTreeMap<i64, Arc<Live>>,
}

impl Reconciler {
    pub fn new(mirror: Arc<Mirror>, id: ClusterId) -> Self {
        let applier = Applier::new(Arc::clone(&mirror));
        Self {
            mirror,
            id,
            wake: Arc::default(),
            applier,
            delivery: None,
            courier: ConfigTrial::default(),
            bucket: BucketWatch::default(),
            outage: Outage::default(),
            held: ReferenceGuards::default(),
            viewed: WatchGuards::default(),
            unrecorded: BTreeMap::new(),
        }
    }

    /// Asks for another pass.
    pub fn waker(&self) -> Arc<Notify> {
        Arc::clone(&self.wake)
    }

    pub fn uses(&self, reference: &Reference) -> bool {
        self.held.contains(reference)
    }

    pub fn saw(&mut self, resource: Arc<Live>) {
        self.unrecorded.entry(resource.generation()).or_insert(resource);
    }

    /// Returns when to come back even if nothing changes.
    pub async fn pass(&mut self) -> Result<Option<Duration>> {
        let Some(resource) = self.mirror.store.get(&self.id.key()).filter(|resource| !resource.is_terminating()) else {
            self.delivery = None;
            prune::sweep(&self.mirror, &self.id).await?;
            return Ok(Some(credentials::GRACE / 10));
        };
        self.delivery.take_if(|delivery| !delivery.serves(&resource));
        let previous = Status::of(&resource);
        let halted = |state, problem| status::halted(resource.generation(), &previous, state, problem);
        let (status, again) = match validate::parse(&resource.json["spec"], &self.mirror.environment) {
            _ if resource.json["spec"]["suspend"] == true => {
                self.delivery = None;
                let problem = Problem::waiting("spec", "Suspended", "reconciling is paused by spec.suspend");
                (halted(previous.state, problem), None)
            }
            // Delivery goes on with the last valid spec, so a typo here doesn't stop monitors from flowing.
            Err(faults) => (halted(State::Updating, Problem::stalled("spec", "InvalidSpec", faults.to_string())), None),
            Ok(spec) => {
                let outcome = self.converge(&resource, spec, &previous).await;
                // Retrying alone would leave the status saying nothing, for ever.
                match (self.outage.lasts(outcome.is_err()), outcome) {
                    (_, Err(error)) if error.code() == Some(403) => {
                        let problem =
                            Problem::stalled("spec", "Forbidden", format!("Kubernetes refused Narthex: {error}"));
                        (halted(State::Updating, problem), Some(WHILE_STALLED))
                    }
                    (true, Err(error)) => {
                        warn!(%error, "reconcile keeps failing");
                        let is_carried_out = previous.observed_generation == resource.generation();
                        let problem = Problem::waiting("spec", "Retrying", format!("a request keeps failing: {error}"));
                        (
                            halted(if is_carried_out { previous.state } else { State::Updating }, problem),
                            Some(WHILE_STALLED),
                        )
                    }
                    (_, outcome) => outcome?,
                }
            }
        };
        self.report(&resource, &previous, &status).await?;
        self.keep_history(&resource).await?;
        let credentials_waiting = credentials::tend(&self.mirror, &self.id, &resource).await?;
        Ok(again.or(credentials_waiting.then_some(credentials::GRACE / 10)))
    }

    async fn converge(
        &mut self,
        resource: &Object,
        spec: Spec,
        previous: &Status,
    ) -> Result<(Status, Option<Duration>)> {
        let (mirror, id) = (Arc::clone(&self.mirror), self.id.clone());
        let stack = Stack { id: &id, uid: resource.uid(), spec: &spec, environment: &mirror.environment };
        let mut plan = Plan::make(&mirror, &stack, None).await?;
        self.held = std::mem::take(&mut plan.held);
        self.viewed = std::mem::take(&mut plan.viewed).waking(&self.wake);
        let next_reload = self.courier.tend(&mirror, &stack, &mut plan).await?;
        let mut problems = std::mem::take(&mut plan.problems);
        problems.extend(mirror.blind_spots(&id.namespace));
        self.deliver(resource, &spec).await?;
        volumes::claim_early(&mirror, &plan).await;
        let blocked = self.apply(&plan, &mut problems).await?;
        for set in
            plan.objects.iter().filter(|set| set.kind == kinds::STATEFUL_SET && !blocked.contains(&set.component()))
        {
            volumes::tend(&mirror, set, &mut problems).await?;
            if let Some(live) = mirror.store.get(&set.key()) {
                rollout::advance(&mirror, &id, &live).await?;
            }
        }
        prune::remove(&mirror, &prune::surplus(&mirror, &id, &plan)).await?;
        if spec.prometheus.enabled {
            problems.extend(volumes::removed_shards(&mirror, &id, spec.prometheus.shards));
        }
        let replicas = health::assess(&mirror, &id, &plan.objects, &mut problems).await?;
        alerting::conceal(&mut problems);
        let next_check = self.bucket.check(&mirror, &stack, &plan.inputs.credentials, &mut problems).await;
        for problem in &mut problems {
            problem.message = plan.inputs.credentials.redact(&problem.message);
        }
        let severities = || problems.iter().map(|problem| problem.severity);
        let again = [(Severity::Waiting, WHILE_WAITING), (Severity::Stalled, WHILE_STALLED)]
            .into_iter()
            .find_map(|(severity, delay)| severities().any(|found| found == severity).then_some(delay));
        let again = [again, next_reload, next_check].into_iter().flatten().min();
        let report = self.delivery.as_ref().and_then(Delivery::report);
        let pods = mirror.store.list(kinds::POD, &id);
        let prometheus_pods = pods
            .iter()
            .filter(|pod| pod.label(labels::COMPONENT) == crate::model::component::Component::Prometheus.name())
            .count();
        let findings = Findings { replicas, problems, delivery: report.as_ref(), prometheus_pods };
        Ok((status::of_pass(&stack, resource.generation(), previous, findings), again))
    }

    async fn deliver(&mut self, resource: &Object, spec: &Spec) -> Result<()> {
        if !spec.prometheus.enabled {
            self.delivery = None;
            return prune::remove(&self.mirror, &delivery::secrets(&self.mirror, &self.id)).await;
        }
        match &self.delivery {
            Some(delivery) => delivery.update(resource.generation(), spec),
            None => self.delivery = Some(Delivery::start(&self.mirror, resource, spec, self.waker())),
        }
        Ok(())
    }

    /// Returns the components that could not be applied whole. After one blocked object the rest of its component
    /// is left, so that nothing is bound to, or built on, an object that isn't ours.
    async fn apply(&mut self, plan: &Plan, problems: &mut Vec<Problem>) -> Result<BTreeSet<String>> {
        let mut blocked = plan.frozen.clone();
        for object in &plan.objects {
            if !blocked.contains(&object.component())
                && let Some(problem) = self.applier.apply(object).await?
            {
                blocked.insert(object.component());
                problems.push(problem);
            }
        }
        let wanted: HashSet<_> = plan.objects.iter().map(Object::key).collect();
        self.applier.retain(|key| wanted.contains(key));
        Ok(blocked)
    }

    async fn report(&self, resource: &Object, previous: &Status, status: &Status) -> Result<()> {
        if status == previous {
            return Ok(());
        }
        let key = resource.key();
        self.mirror.store.record(self.mirror.kube.set_status(&key, resource.uid(), json!(status)).await?);
        let ready = status.condition(READY).map_or("", |ready| &ready.message);
        if status.state != previous.state || previous.observed_generation == 0 {
            let state = format!("{:?}", status.state);
            info!(state, "{ready}");
            self.publish(resource, false, &state, &format!("{state}: {ready}")).await;
        }
        let was = previous.condition(STALLED).map(|stalled| &stalled.reason);
        if let Some(stalled) = status.condition(STALLED).filter(|stalled| Some(&stalled.reason) != was) {
            warn!(reason = stalled.reason, "{}", stalled.message);
            self.publish(resource, true, &stalled.reason, &stalled.message).await;
        }
        Ok(())
    }

    async fn publish(&self, resource: &Object, warning: bool, reason: &str, message: &str) {
        let (about, occasion) = (&resource.key(), resource.resource_version());
        events::publish(
            &self.mirror.kube,
            events::Event { about, uid: resource.uid(), warning, reason, message, occasion },
        )
        .await;
    }

    async fn keep_history(&mut self, resource: &Arc<Live>) -> Result<()> {
        self.saw(Arc::clone(resource));
        self.unrecorded.retain(|_, seen| seen.uid() == resource.uid() && !seen.is_terminating());
        for seen in self.unrecorded.values() {
            history::record(&self.mirror, seen).await?;
        }
        self.unrecorded.clear();
        history::trim(&self.mirror, resource).await
    }
}
