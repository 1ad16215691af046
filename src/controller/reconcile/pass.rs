//! One pass over one cluster: its steps, its chores, and the one exit that writes the status.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::Instant;
use tracing::warn;

use super::failures::{Failure, Failures, Work};
use super::revisions::Revisions;
use super::steps::Steps;
use super::{credentials, prune};
use crate::controller::delivery;
use crate::controller::status::publish;
use crate::controller::status::summary::{self, Findings, Halt};
use crate::controller::write::Writer;
use crate::k8s::Error;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::environment::Environment;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::status::{INVALID_SPEC, Problem, Severity, State, Status, UPSTREAM};
use crate::monitors::Reference;
use crate::render::Stack;
use crate::validate;

/// Some causes pass without an event that we watch: a foreign object goes, a StorageClass appears.
const WHILE_WAITING: Duration = Duration::from_secs(1);
const WHILE_STALLED: Duration = Duration::from_secs(5);

pub struct Reconciler {
    writer: Writer,
    id: ClusterId,
    steps: Steps,
    revisions: Revisions,
    failures: Failures,
}

/// How far the spec was carried out.
enum Outcome {
    Converged(Box<Spec>, Findings),
    /// What ran before runs on.
    Halted(Problem),
    /// By an error that a retry may mend. The status stays as it is.
    Interrupted,
}

/// What follows a pass.
#[derive(Default)]
pub struct Ending {
    /// When to come back even if nothing changes.
    pub again: Option<Duration>,
    /// An error that the status doesn't show, for which the next pass should back off.
    pub to_retry: Option<Error>,
    pub has_failed: bool,
}

impl Reconciler {
    /// `wake` is notified whenever there is news for another pass.
    pub fn new(writer: Writer, id: ClusterId, wake: Arc<Notify>) -> Self {
        let steps = Steps::new(writer.clone(), wake);
        Self { writer, id, steps, revisions: Revisions::default(), failures: Failures::default() }
    }

    pub fn uses(&self, reference: &Reference) -> bool {
        self.steps.guards().references.contains(reference)
    }

    pub fn uses_labels_of(&self, namespace: &str) -> bool {
        self.steps.guards().namespaces.contains(namespace)
    }

    pub fn saw(&mut self, resource: Arc<Live>) {
        self.revisions.saw(resource);
    }

    pub async fn pass(&mut self) -> Ending {
        let resource = self.writer.mirror.store.get(&self.id.key());
        let Some(resource) = resource.filter(|resource| !resource.is_terminating()) else {
            self.steps.stop(&self.id);
            delivery::export(&self.id, None);
            let to_retry = prune::sweep(&self.writer, &self.id).await.err();
            return Ending { again: Some(credentials::RECHECK), has_failed: to_retry.is_some(), to_retry };
        };
        let mut ending = Ending::default();
        let outcome = self.converge(&resource, &mut ending).await;
        let mut side_problems = self.do_chores(&resource, &mut ending).await;
        side_problems.extend(self.writer.mirror.crd_trouble.get());
        delivery::export(&self.id, self.steps.delivery_report().map(|report| report.monitors).as_ref());
        self.report(&resource, outcome, side_problems, &mut ending).await;
        ending
    }

    async fn converge(&mut self, resource: &Object, ending: &mut Ending) -> Outcome {
        self.steps.stop_delivery_unless_it_serves(resource);
        let environment = &self.writer.mirror.environment;
        let mut spec = match spec_to_carry_out(resource, environment) {
            Ok(spec) => spec,
            Err(problem) => {
                if !resource.is_suspended() {
                    self.steps.keep_delivering(resource);
                    match self.steps.keep_routing(&self.id, resource).await {
                        Ok(again) => ending.come_back(again),
                        Err(error) => (ending.has_failed, ending.to_retry) = (true, Some(error)),
                    }
                }
                self.failures.end(Work::Converging);
                return Outcome::Halted(problem);
            }
        };
        match self.steps.run(resource, &mut spec).await {
            Ok(converged) => {
                self.failures.end(Work::Converging);
                ending.come_back(converged.again);
                ending.come_back(recheck(&converged.findings.problems));
                Outcome::Converged(Box::new(spec), converged.findings)
            }
            Err(error) => self.failed(Work::Converging, error, ending).map_or(Outcome::Interrupted, Outcome::Halted),
        }
    }

    /// These need no valid spec, and one that fails stops nothing else.
    async fn do_chores(&mut self, resource: &Arc<Live>, ending: &mut Ending) -> Vec<Problem> {
        let history = self.revisions.keep(&self.writer, resource).await.map(|()| None);
        let credentials = credentials::collect(&self.writer, resource, self.revisions.unrecorded()).await;
        let mut problems = Vec::new();
        for (work, result) in [(Work::History, history), (Work::Credentials, credentials)] {
            match result {
                Ok(again) => {
                    self.failures.end(work);
                    ending.come_back(again);
                }
                Err(error) => problems.extend(self.failed(work, error, ending)),
            }
        }
        problems
    }

    async fn report(&mut self, resource: &Object, outcome: Outcome, side_problems: Vec<Problem>, ending: &mut Ending) {
        let (generation, previous, now) = (resource.generation(), Status::of(resource), Timestamp::now());
        let halted = |cause, others, delivery| {
            let halt = Halt { state: state_while_halted(&cause, generation, &previous), cause, others, delivery };
            summary::halted(generation, &previous, halt, now)
        };
        let status = match outcome {
            Outcome::Interrupted => return,
            Outcome::Halted(cause) => halted(cause, side_problems, self.steps.delivery_report()),
            Outcome::Converged(spec, mut findings) => {
                findings.problems.extend(side_problems);
                let environment = &self.writer.mirror.environment;
                let stack = Stack { id: &self.id, uid: resource.uid(), spec: &spec, environment };
                summary::of_pass(&stack, generation, &previous, findings, now)
            }
        };
        let Err(error) = publish::status(&self.writer, resource, &previous, &status).await else {
            return self.failures.end(Work::Status);
        };
        ending.to_retry = Some(error.clone());
        if let Some(cause) = self.failed(Work::Status, error, ending) {
            // What was refused may be this status, and not every one.
            let bare = halted(cause.clone(), Vec::new(), None);
            if publish::status(&self.writer, resource, &previous, &bare).await.is_err() {
                publish::warning(&self.writer, resource, cause.reason, &cause.message).await;
            }
        }
    }

    /// Returns what the status should say of an error, if anything.
    fn failed(&mut self, work: Work, error: Error, ending: &mut Ending) -> Option<Problem> {
        ending.has_failed = true;
        match self.failures.judge(work, &error, Instant::now()) {
            Failure::Passing => {
                ending.to_retry.get_or_insert(error);
                None
            }
            Failure::Reported(problem) => {
                warn!(%error, ?work, "reconcile keeps failing");
                ending.come_back(Some(WHILE_STALLED));
                Some(problem)
            }
        }
    }
}

impl Drop for Reconciler {
    /// A replica that no longer leads must not go on counting monitors.
    fn drop(&mut self) {
        delivery::export(&self.id, None);
    }
}

impl Ending {
    fn come_back(&mut self, within: Option<Duration>) {
        self.again = self.again.into_iter().chain(within).min();
    }
}

fn spec_to_carry_out(resource: &Object, environment: &Environment) -> Result<Spec, Problem> {
    if resource.is_suspended() {
        return Err(Problem::waiting("spec", "Suspended", "reconciling is paused by spec.suspend"));
    }
    validate::parse(resource.spec(), environment)
        .map_err(|faults| Problem::stalled("spec", INVALID_SPEC, faults.to_string()))
}

/// Installed is kept only where nothing is known against it.
fn state_while_halted(cause: &Problem, generation: i64, previous: &Status) -> State {
    let is_carried_out = previous.observed_generation == generation;
    match cause.severity {
        Severity::Stalled => State::Updating,
        _ if is_carried_out || cause.reason == "Suspended" => previous.state,
        _ => State::Updating,
    }
}

fn recheck(problems: &[Problem]) -> Option<Duration> {
    let delay = |problem: &Problem| match problem.severity {
        // Its task says when that changes.
        _ if problem.component == UPSTREAM => None,
        Severity::Notice => None,
        Severity::Waiting => Some(WHILE_WAITING),
        Severity::Stalled => Some(WHILE_STALLED),
    };
    problems.iter().filter_map(delay).min()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::kinds;

    #[test]
    fn a_suspended_spec_is_not_judged() {
        let reason = |spec| {
            let resource = Object::of(kinds::MONITORING_CLUSTER, json!({"spec": spec}));
            spec_to_carry_out(&resource, &Environment::default()).err().map(|problem| problem.reason)
        };
        assert_eq!(reason(json!({})), None);
        assert_eq!(reason(json!({"mode": "Both"})), Some("InvalidSpec"));
        assert_eq!(reason(json!({"mode": "Both", "suspend": true})), Some("Suspended"));
    }

    #[test]
    fn a_change_that_was_not_carried_out_is_not_installed() {
        let previous = Status { observed_generation: 1, state: State::Installed, ..Status::default() };
        let states = |cause: Problem| [1, 2].map(|generation| state_while_halted(&cause, generation, &previous));
        assert_eq!(states(Problem::waiting("spec", "Retrying", "")), [State::Installed, State::Updating]);
        assert_eq!(states(Problem::stalled("spec", "Forbidden", "")), [State::Updating; 2]);
        assert_eq!(states(Problem::waiting("spec", "Suspended", "")), [State::Installed; 2]);
    }

    #[test]
    fn a_notice_alone_calls_for_no_further_pass() {
        let problems = [Problem::notice("", "", ""), Problem::stalled("", "", ""), Problem::waiting("", "", "")];
        assert_eq!(
            [1, 2, 3].map(|count| recheck(&problems[..count])),
            [None, Some(WHILE_STALLED), Some(WHILE_WAITING)]
        );
    }
}
