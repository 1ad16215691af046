//! What Kubernetes refuses or fails to do for delivery, and when to try again.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Time;
use crate::compile::EntryId;
use crate::compile::layout::Destination;
use crate::compile::versions::Versions;
use crate::k8s::retry::WORTH_REPORTING;
use crate::model::status::{Problem, Severity};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// With shards, each try at a blocked slot can write and undo the Secrets that Kubernetes does accept.
const WHILE_BLOCKED: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));

#[derive(Default)]
pub struct Obstacles {
    /// By slot and workload, the Secrets that Kubernetes refuses.
    blocked: BTreeMap<(usize, String), Problem>,
    /// Entries whose credentials could not be read.
    postponed: BTreeMap<EntryId, Failure>,
    /// A write that fails, and holds up its turn.
    failing: Option<Failure>,
    retry_at: Option<Time>,
    /// When the current run of refusals began, and when its last one came.
    refusals: (Time, Time),
}

struct Failure {
    problem: Problem,
    since: Time,
}

impl Obstacles {
    pub fn is_blocked(&self, slot: usize, destination: &Destination) -> bool {
        self.blocked.keys().any(|(blocked, workload)| *blocked == slot && *workload == destination.workload)
    }

    pub fn is_postponed(&self, id: &EntryId) -> bool {
        self.postponed.contains_key(id)
    }

    pub fn holds_up_the_spec(&self) -> bool {
        self.is_postponed(&EntryId::Main)
            || self.is_postponed(&EntryId::Additional)
            || self.blocked.keys().any(|(slot, _)| *slot == 0)
    }

    pub fn is_clear(&self) -> bool {
        self.blocked.is_empty() && self.postponed.is_empty() && self.failing.is_none()
    }

    pub fn block(&mut self, slot: usize, destination: &Destination, problem: Problem, now: Time) {
        self.failing = None;
        self.blocked.insert((slot, destination.workload.clone()), problem);
        let ((first, last), (shortest, longest)) = (self.refusals, WHILE_BLOCKED);
        let first = if now < last + longest * 2 { first } else { now };
        self.refusals = (first, now);
        self.retry_at.get_or_insert(now + (now.saturating_sub(first) / 4).clamp(shortest, longest));
    }

    pub fn compiled(&mut self, id: &EntryId, failure: Option<Problem>, now: Time) {
        let known = self.postponed.remove(id);
        if let Some(problem) = failure {
            let failure = Failure::after(known, problem, now);
            self.retry_at.get_or_insert(failure.retry_at(now));
            self.postponed.insert(id.clone(), failure);
        }
    }

    pub fn wrote(&mut self) {
        self.failing = None;
    }

    /// Returns when to try again.
    pub fn write_failed(&mut self, problem: Problem, now: Time) -> Time {
        let failure = Failure::after(self.failing.take(), problem, now);
        self.failing.insert(failure).retry_at(now)
    }

    pub fn retry_at(&self) -> Option<Time> {
        self.retry_at
    }

    /// Makes what was blocked or postponed due again, if its time has come.
    pub fn retry(&mut self, versions: &mut Versions, now: Time) {
        if self.retry_at.take_if(|time| *time <= now).is_some() {
            self.blocked.clear();
            versions.reopen();
            versions.due.extend(self.postponed.keys().cloned());
        }
    }

    /// What the status should say. A failure that may pass is given time to.
    pub fn worst(&self, now: Time) -> Option<&Problem> {
        let is_worth_telling =
            |failure: &&Failure| failure.problem.severity == Severity::Stalled || now > failure.since + WORTH_REPORTING;
        let failures = self.failing.iter().chain(self.postponed.values()).filter(is_worth_telling);
        self.blocked.values().chain(failures.map(|failure| &failure.problem)).next()
    }
}

impl Failure {
    fn after(known: Option<Self>, problem: Problem, now: Time) -> Self {
        Self { problem, since: known.map_or(now, |known| known.since) }
    }

    fn retry_at(&self, now: Time) -> Time {
        now + now.saturating_sub(self.since).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_secret_is_tried_again_soon_and_then_twice_a_minute() {
        let (mut obstacles, mut now) = (Obstacles::default(), Time::from_secs(1000));
        let destination = Destination::all(&Default::default()).remove(0);
        let mut pause = |_| {
            obstacles.block(1, &destination, Problem::stalled("", "", ""), now);
            let before = std::mem::replace(&mut now, obstacles.retry_at().unwrap());
            obstacles.retry(&mut Versions::default(), now);
            (now - before).as_secs()
        };
        let pauses = Vec::from_iter((0..30).map(&mut pause));
        assert_eq!([pauses[0], pauses[3], pauses[29]], [2, 2, 30]);
    }
}
