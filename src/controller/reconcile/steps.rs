//! The steps that carry out a valid spec, and what they remember from one pass to the next.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::alertmanager::ConfigTrial;
use super::routing::Routing;
use super::takeover::{self, Handover};
use super::{revisions, rollout, trials, volumes};
use crate::controller::delivery::{Delivery, Report};
use crate::controller::status::bucket::BucketWatch;
use crate::controller::status::health;
use crate::controller::status::members::{MemberWatch, RECOUNT};
use crate::controller::status::remote_write::RemoteWriteWatch;
use crate::controller::status::summary::Findings;
use crate::controller::upstream::{self, Uplink};
use crate::controller::write::apply::Applier;
use crate::controller::write::{Writer, are_independent};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::status::{Problem, Severity, UPSTREAM};
use crate::model::{kinds, labels};
use crate::monitors::Reader;
use crate::plan::{self, Guards, Plan, fleet, surplus};
use crate::render::Stack;

#[derive(Clone, Copy)]
enum Step {
    Deliver,
    Plan,
    Claim,
    Apply,
    Resize,
    Roll,
    Prune,
    TellTeams,
    Assess,
    CheckBucket,
    CheckRemoteWrite,
    CountMembers,
}

/// The first error ends the list, so each step can rely on those before it.
const STEPS: [Step; 12] = [
    Step::Deliver,
    Step::Plan,
    Step::Claim,
    Step::Apply,
    Step::Resize,
    Step::Roll,
    Step::Prune,
    Step::TellTeams,
    Step::Assess,
    Step::CheckBucket,
    Step::CheckRemoteWrite,
    Step::CountMembers,
];

pub struct Steps {
    writer: Writer,
    wake: Arc<Notify>,
    applier: Applier,
    delivery: Option<Delivery>,
    is_without_prometheus: bool,
    trial: ConfigTrial,
    routing: Routing,
    bucket: BucketWatch,
    remote_write: RemoteWriteWatch,
    members: MemberWatch,
    uplink: Option<Uplink>,
    guards: Guards,
}

pub struct Converged {
    pub findings: Findings,
    /// When a step wants to look again, even if nothing changes.
    pub again: Option<Duration>,
}

/// What the steps of one pass hand on.
#[derive(Default)]
struct Run {
    plan: Plan,
    /// The components that were not applied whole.
    blocked: BTreeSet<String>,
    findings: Findings,
    timers: Vec<Duration>,
}

impl Steps {
    pub fn new(writer: Writer, wake: Arc<Notify>) -> Self {
        Self {
            applier: Applier::new(writer.clone()),
            writer,
            wake,
            delivery: None,
            is_without_prometheus: false,
            trial: ConfigTrial::default(),
            routing: Routing::default(),
            bucket: BucketWatch::default(),
            remote_write: RemoteWriteWatch::default(),
            members: MemberWatch::default(),
            uplink: None,
            guards: Guards::default(),
        }
    }

    /// What the last plan was made from.
    pub fn guards(&self) -> &Guards {
        &self.guards
    }

    /// For a cluster that goes.
    pub fn stop(&mut self, id: &ClusterId) {
        (self.delivery, self.uplink) = (None, None);
        (self.routing, self.members) = Default::default();
        self.writer.verdicts.withdraw(id);
    }

    pub fn stop_delivery_unless_it_serves(&mut self, resource: &Object) {
        self.delivery.take_if(|delivery| resource.is_suspended() || !delivery.serves(resource));
        self.uplink.take_if(|_| resource.is_suspended());
    }

    /// Under an invalid spec, delivery goes on with the last valid one, so a typo doesn't stop monitors from flowing.
    /// Nor does it cut a member off from its hub, whose replies still reach Prometheus.
    pub fn keep_delivering(&mut self, resource: &Object) {
        if self.delivery.is_some() && self.uplink.is_none() {
            return;
        }
        let (id, mirror) = (ClusterId::of(resource), Arc::clone(&self.writer.mirror));
        let Some((generation, mut spec)) = revisions::last_carried_out(&mirror, resource) else { return };
        self.keep_uplink(resource, &spec);
        if Component::Prometheus.runs(&spec) {
            spec.takeover.side_by_side |=
                !spec.takeover.claims.is_empty() && !takeover::has_switched(&mirror.store, &id);
            self.hand_to_delivery(resource, generation, &spec);
        }
    }

    fn hand_to_delivery(&mut self, resource: &Object, generation: i64, spec: &Spec) {
        let start = || Delivery::start(&self.writer, resource, generation, spec, Arc::clone(&self.wake));
        self.delivery.get_or_insert_with(start).update(generation, spec);
    }

    /// Returns its problems.
    fn keep_uplink(&mut self, resource: &Object, spec: &Spec) -> Vec<Problem> {
        self.uplink.take_if(|uplink| !uplink.serves(resource, &spec.upstream));
        if !spec.upstream.is_set() {
            return Vec::new();
        }
        let start = || Uplink::start(&self.writer, resource, &spec.upstream, Arc::clone(&self.wake));
        self.uplink.get_or_insert_with(start).problems()
    }

    /// Likewise for Alertmanager's config. Returns when to come back even if nothing changes.
    pub async fn keep_routing(&mut self, id: &ClusterId, resource: &Object) -> Result<Option<Duration>> {
        let mirror = Arc::clone(&self.writer.mirror);
        let last =
            revisions::last_carried_out(&mirror, resource).filter(|(_, spec)| Component::Alertmanager.runs(spec));
        let Some((_, spec)) = last else { return Ok(None) };
        let stack = Stack { id, uid: resource.uid(), spec: &spec, environment: &mirror.environment };
        let mut draft = plan::alertmanager::alone(&mirror, &stack).await?;
        let mut timers = Vec::from_iter(self.trial.advance(&self.writer, &stack, &mut draft).await?);
        for secret in draft.inputs.alertmanager.secrets(&stack) {
            self.applier.apply(&secret).await?;
        }
        self.guards = draft.guards.waking(&self.wake);
        if let Some(objects) = draft.routing {
            timers.extend(self.routing.tell(&self.writer, id, objects).await);
        }
        Ok(timers.into_iter().min())
    }

    pub fn delivery_report(&self) -> Option<Report> {
        let report = match &self.delivery {
            Some(delivery) => delivery.report()?,
            None if self.is_without_prometheus && !self.routing.selected.is_empty() => Report::default(),
            None => return None,
        };
        Some(report.with(self.routing.selected.iter().map(|routed| &routed.report)))
    }

    /// Leaves `spec` as it was carried out, with a hub's settings, and during a takeover side by side for longer.
    pub async fn run(&mut self, resource: &Object, spec: &mut Spec) -> Result<Converged> {
        let (id, mirror) = (ClusterId::of(resource), Arc::clone(&self.writer.mirror));
        let of_hub = self.keep_uplink(resource, spec).into_iter().chain(fleet::lay_over(&mirror, &id, spec));
        if !spec.upstream.is_set() {
            upstream::mark_as_left(&self.writer, &id).await?;
        }
        let Handover { problems, is_held, frozen } = takeover::advance(&self.writer, &id, spec).await?;
        let stack = &Stack { id: &id, uid: resource.uid(), spec, environment: &mirror.environment };
        // The generation that switches over must not count as loaded before it does.
        let generation = resource.generation() - i64::from(is_held);
        let mut run = Run::default();
        (run.findings.problems, run.plan.frozen) = (problems, frozen);
        run.findings.problems.extend(of_hub);
        // So that UpstreamReady is there also when nothing is wrong.
        run.findings.pod_counts.extend(spec.upstream.is_set().then(|| (UPSTREAM.to_owned(), Default::default())));
        for step in STEPS {
            match step {
                Step::Deliver => self.deliver(resource, generation, stack).await?,
                Step::Plan => self.plan(stack, &mut run).await?,
                Step::Claim => volumes::claim_early(&self.writer, &run.plan).await,
                Step::Apply => self.apply(stack, &mut run).await?,
                Step::Resize => self.resize(stack, &mut run).await?,
                Step::Roll => self.roll(stack, &run).await?,
                Step::Prune => self.prune(stack, &run).await?,
                Step::TellTeams => self.tell_teams(stack, &mut run).await,
                Step::Assess => self.assess(stack, &mut run).await?,
                Step::CheckBucket => self.check_bucket(stack, &mut run).await,
                Step::CheckRemoteWrite => self.check_remote_write(stack, &mut run).await,
                Step::CountMembers => self.count_members(stack, &mut run).await,
            }
        }
        for problem in &mut run.findings.problems {
            problem.message = run.plan.credentials.redact(&problem.message);
        }
        Ok(Converged { findings: run.findings, again: run.timers.into_iter().min() })
    }

    async fn plan(&mut self, stack: &Stack<'_>, run: &mut Run) -> Result<()> {
        let mirror = &self.writer.mirror;
        let mut draft = plan::gather(mirror, stack, None).await?;
        run.timers.extend(self.trial.advance(&self.writer, stack, &mut draft).await?);
        draft.frozen.append(&mut run.plan.frozen);
        let (plan, guards) = Plan::render(mirror, stack, draft);
        self.guards = guards.waking(&self.wake);
        run.findings.problems.extend_from_slice(&plan.problems);
        run.plan = plan;
        Ok(())
    }

    async fn deliver(&mut self, resource: &Object, generation: i64, stack: &Stack<'_>) -> Result<()> {
        self.is_without_prometheus = !Component::Prometheus.runs(stack.spec);
        if self.is_without_prometheus {
            self.delivery = None;
            self.writer.verdicts.post(stack.id, Reader::Prometheus, Default::default());
            return self.writer.remove(&self.writer.mirror.store.secrets(stack.id, labels::ROLE_CONFIG)).await;
        }
        self.hand_to_delivery(resource, generation, stack.spec);
        Ok(())
    }

    /// After one blocked object the rest of its component is left, so that nothing is bound to, or built on, an
    /// object that isn't ours.
    async fn apply(&mut self, stack: &Stack<'_>, run: &mut Run) -> Result<()> {
        let Run { plan, blocked, findings, timers } = run;
        blocked.clone_from(&plan.frozen);
        let unfrozen = plan.objects.iter().filter(|object| !blocked.contains(&object.component()));
        let untried = trials::untried(&self.writer.mirror.store, unfrozen);
        trials::clear_away(&self.writer, stack, &untried).await?;
        let (waiting, others): (Vec<_>, Vec<_>) =
            verdicts_first(&plan.objects).into_iter().partition(|object| trials::waits(object, &untried));
        self.apply_all(&others, blocked, findings).await?;
        // By now a trial pod finds its ServiceAccount and its files.
        let mut held = Vec::new();
        for (component, workloads) in untried {
            if !blocked.contains(&component)
                && let Some(problem) = trials::advance(&self.writer, stack, workloads[0]).await?
            {
                let is_waiting = problem.severity == Severity::Waiting;
                timers.push(if is_waiting { trials::STEADY / 2 } else { trials::RECHECK });
                findings.problems.push(problem);
                blocked.insert(component.clone());
                held.push(component);
            }
        }
        self.apply_all(&waiting, blocked, findings).await?;
        // The old pods may need what the new ones don't.
        plan.frozen.extend(held);
        let wanted: HashSet<_> = plan.objects.iter().map(Object::key).collect();
        self.applier.retain(|key| wanted.contains(key));
        Ok(())
    }

    async fn apply_all(
        &self,
        objects: &[&Object],
        blocked: &mut BTreeSet<String>,
        findings: &mut Findings,
    ) -> Result<()> {
        for alike in objects.chunk_by(|one, next| are_independent(one, next)) {
            let component = alike[0].component();
            if !blocked.contains(&component)
                && let Some(problem) = self.applier.apply_together(alike).await?
            {
                blocked.insert(component);
                findings.problems.push(problem);
            }
        }
        Ok(())
    }

    async fn resize(&self, stack: &Stack<'_>, run: &mut Run) -> Result<()> {
        let mut problems = Vec::new();
        for set in run.applied_sets() {
            problems.extend(volumes::resize(&self.writer, set).await?);
        }
        if Component::Prometheus.runs(stack.spec) {
            let claims = self.writer.mirror.store.list(kinds::CLAIM, stack.id);
            problems.extend(volumes::removed_shards(&claims, stack.spec.prometheus.shards));
        }
        run.findings.problems.extend(problems);
        Ok(())
    }

    async fn roll(&self, stack: &Stack<'_>, run: &Run) -> Result<()> {
        for set in run.applied_sets() {
            rollout::advance(&self.writer, stack.id, &set.key()).await?;
        }
        Ok(())
    }

    async fn prune(&self, stack: &Stack<'_>, run: &Run) -> Result<()> {
        self.writer.remove(&surplus::of_plan(&run.plan, self.writer.mirror.store.children(stack.id))).await
    }

    async fn tell_teams(&mut self, stack: &Stack<'_>, run: &mut Run) {
        if let Some(objects) = run.plan.routing.take() {
            run.timers.extend(self.routing.tell(&self.writer, stack.id, objects).await);
        }
    }

    async fn assess(&self, stack: &Stack<'_>, run: &mut Run) -> Result<()> {
        let (mirror, findings) = (&self.writer.mirror, &mut run.findings);
        findings.pod_counts.extend(health::assess(mirror, stack.id, &run.plan.objects, &mut findings.problems).await?);
        findings.problems.extend(mirror.watches.blind_spots(&stack.id.namespace));
        findings.problems.extend(self.delivery.as_ref().and_then(Delivery::start_trouble));
        findings.delivery = self.delivery_report();
        let pods = mirror.store.list(kinds::POD, stack.id);
        findings.has_prometheus_pods = pods.iter().any(|pod| pod.component() == Component::Prometheus.name());
        Ok(())
    }

    async fn check_bucket(&mut self, stack: &Stack<'_>, run: &mut Run) {
        let problems = &mut run.findings.problems;
        run.timers.extend(self.bucket.check(&self.writer.mirror, stack, &run.plan.credentials, problems).await);
    }

    async fn check_remote_write(&mut self, stack: &Stack<'_>, run: &mut Run) {
        run.timers.extend(self.remote_write.check(&self.writer.mirror, stack, &mut run.findings.problems).await);
    }

    async fn count_members(&mut self, stack: &Stack<'_>, run: &mut Run) {
        run.findings.members = self.members.count(&self.writer.mirror, stack, &mut run.findings.problems).await;
        run.timers.extend(stack.spec.hub.enabled.then_some(RECOUNT));
    }
}

impl Run {
    fn applied_sets(&self) -> impl Iterator<Item = &Object> {
        let sets = self.plan.objects.iter().filter(|object| object.kind == kinds::STATEFUL_SET);
        sets.filter(|set| !self.blocked.contains(&set.component()))
    }
}

/// Alertmanager's Secrets hold the verdicts on its config, which an error with another object must not delay.
fn verdicts_first(objects: &[Object]) -> Vec<&Object> {
    let holds_verdict =
        |object: &Object| object.kind == kinds::SECRET && object.component() == Component::Alertmanager.name();
    let mut ordered: Vec<_> = objects.iter().collect();
    ordered.sort_by_key(|object| !holds_verdict(object));
    ordered
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::Inputs;
    use crate::render::testing::rendered_with;

    #[test]
    fn alertmanagers_secrets_are_applied_first_and_the_rest_in_order() {
        let mut inputs = Inputs::default();
        inputs.alertmanager.last_good = Some(inputs.alertmanager.fallback());
        let objects = rendered_with(json!({"alerting": {"enabled": true}}), &inputs);
        let ordered = verdicts_first(&objects);
        assert_eq!(
            [ordered[0].name(), ordered[1].name()],
            ["main-alertmanager-last-good", "main-alertmanager-mounted"]
        );
        assert_eq!(ordered[2..], Vec::from_iter(objects.iter().filter(|object| object.kind != kinds::SECRET)));
    }
}
