//! One pass over one cluster: its steps, its chores, and the one exit that writes the status.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tracing::warn;

use super::failures::{Failure, Failures, Work};
use super::revisions::Revisions;
use super::steps::Steps;
use super::{credentials, prune};
use crate::controller::status::publish;
use crate::controller::status::summary::{self, Findings};
use crate::controller::write::Writer;
use crate::k8s::{Error, Result};
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::environment::Environment;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::status::{Problem, Severity, State, Status};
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
    crd_trouble: watch::Receiver<Option<Problem>>,
}

/// How far the spec was carried out.
enum Outcome {
    Converged(Box<Spec>, Findings),
    /// What ran before runs on.
    Halted(Problem),
    /// By an error that a retry may mend. The status stays as it is.
    Interrupted,
}

/// What one pass has found, besides its outcome.
#[derive(Default)]
struct Pass {
    /// Of work that goes on whatever the outcome.
    side_problems: Vec<Problem>,
    /// When to come back even if nothing changes.
    again: Option<Duration>,
    /// An error that is too young for the status.
    to_retry: Option<Error>,
}

impl Reconciler {
    /// `wake` is notified whenever there is news for another pass.
    pub fn new(
        writer: Writer,
        id: ClusterId,
        wake: Arc<Notify>,
        crd_trouble: watch::Receiver<Option<Problem>>,
    ) -> Self {
        Self {
            steps: Steps::new(writer.clone(), wake),
            revisions: Revisions::default(),
            failures: Failures::default(),
            writer,
            id,
            crd_trouble,
        }
    }

    pub fn uses(&self, reference: &Reference) -> bool {
        self.steps.uses(reference)
    }

    pub fn saw(&mut self, resource: Arc<Live>) {
        self.revisions.saw(resource);
    }

    /// Returns when to come back even if nothing changes.
    pub async fn pass(&mut self) -> Result<Option<Duration>> {
        let resource = self.writer.mirror.store.get(&self.id.key());
        let Some(resource) = resource.filter(|resource| !resource.is_terminating()) else {
            self.steps.stop_delivery();
            prune::sweep(&self.writer, &self.id).await?;
            return Ok(Some(credentials::RECHECK));
        };
        let mut pass = Pass::default();
        let outcome = self.converge(&resource, &mut pass).await;
        self.do_chores(&resource, &mut pass).await;
        self.report(&resource, outcome, &mut pass).await;
        pass.to_retry.map_or(Ok(pass.again), Err)
    }

    async fn converge(&mut self, resource: &Object, pass: &mut Pass) -> Outcome {
        self.steps.stop_delivery_unless_it_serves(resource);
        let environment = &self.writer.mirror.environment;
        let spec = match spec_to_carry_out(resource, environment) {
            Ok(spec) => spec,
            Err(problem) => {
                self.failures.end(Work::Converging);
                return Outcome::Halted(problem);
            }
        };
        let stack = Stack { id: &self.id, uid: resource.uid(), spec: &spec, environment };
        match self.steps.run(resource, &stack).await {
            Ok(converged) => {
                self.failures.end(Work::Converging);
                pass.come_back(converged.again);
                pass.come_back(recheck(&converged.findings.problems));
                Outcome::Converged(Box::new(spec), converged.findings)
            }
            Err(error) => self.failed(Work::Converging, error, pass).map_or(Outcome::Interrupted, Outcome::Halted),
        }
    }

    /// These need no valid spec, and one that fails stops nothing else.
    async fn do_chores(&mut self, resource: &Arc<Live>, pass: &mut Pass) {
        let history = self.revisions.keep(&self.writer, resource).await.map(|()| None);
        let credentials = credentials::collect(&self.writer, resource).await;
        for (work, result) in [(Work::History, history), (Work::Credentials, credentials)] {
            match result {
                Ok(again) => {
                    self.failures.end(work);
                    pass.come_back(again);
                }
                Err(error) => {
                    let problem = self.failed(work, error, pass);
                    pass.side_problems.extend(problem);
                }
            }
        }
        pass.side_problems.extend(self.crd_trouble.borrow().clone());
    }

    async fn report(&mut self, resource: &Object, outcome: Outcome, pass: &mut Pass) {
        let (generation, previous, now) = (resource.generation(), Status::of(resource), Timestamp::now());
        let halted = |cause: &Problem, others: &[Problem]| {
            summary::halted(generation, &previous, state_while_halted(cause, generation, &previous), cause, others, now)
        };
        let status = match outcome {
            Outcome::Interrupted => return,
            Outcome::Halted(cause) => halted(&cause, &pass.side_problems),
            Outcome::Converged(spec, mut findings) => {
                findings.problems.extend_from_slice(&pass.side_problems);
                let environment = &self.writer.mirror.environment;
                let stack = Stack { id: &self.id, uid: resource.uid(), spec: &spec, environment };
                summary::of_pass(&stack, generation, &previous, findings, now)
            }
        };
        let Err(error) = publish::status(&self.writer, resource, &previous, &status).await else {
            return self.failures.end(Work::Status);
        };
        if let Some(cause) = self.failed(Work::Status, error, pass) {
            // What was refused may be this status, and not every one.
            if publish::status(&self.writer, resource, &previous, &halted(&cause, &[])).await.is_err() {
                publish::warning(&self.writer, resource, cause.reason, &cause.message).await;
            }
        }
    }

    /// Returns what the status should say of an error, if anything.
    fn failed(&mut self, work: Work, error: Error, pass: &mut Pass) -> Option<Problem> {
        match self.failures.judge(work, &error, Instant::now()) {
            Failure::Passing => {
                pass.to_retry.get_or_insert(error);
                None
            }
            Failure::Reported(problem) => {
                warn!(%error, ?work, "reconcile keeps failing");
                pass.come_back(Some(WHILE_STALLED));
                Some(problem)
            }
        }
    }
}

impl Pass {
    fn come_back(&mut self, within: Option<Duration>) {
        self.again = self.again.into_iter().chain(within).min();
    }
}

fn spec_to_carry_out(resource: &Object, environment: &Environment) -> std::result::Result<Spec, Problem> {
    if resource.is_suspended() {
        return Err(Problem::waiting("spec", "Suspended", "reconciling is paused by spec.suspend"));
    }
    validate::parse(resource.spec(), environment)
        .map_err(|faults| Problem::stalled("spec", "InvalidSpec", faults.to_string()))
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
