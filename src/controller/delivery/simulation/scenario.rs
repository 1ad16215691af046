//! What happens in one run, drawn from its seed.

use std::time::Duration;

use fastrand::Rng;

use super::objects::Nature;
use super::prometheus::Pace;
use crate::compile::EntryId;
use crate::compile::testing::{job, rule};
use crate::controller::delivery::machine::Time;

/// Its objects never do harm.
pub const BYSTANDER: &str = "bystander";
const TENANTS: [&str; 3] = ["a", "b", BYSTANDER];
/// From the install until the trouble begins. After the longer time, nothing of the install is recent.
const CALMS: [Duration; 2] = [Duration::from_secs(20), Duration::from_secs(400)];
const STORM: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub enum Event {
    Write(EntryId, Nature, usize),
    RotateToken(EntryId),
    Delete(EntryId),
    Begin(Fault),
    End(Fault),
    DeletePod(usize),
    /// For no reason in the config.
    CrashPod(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    NarthexDown,
    /// A failed write may still have happened.
    RequestsFail,
    /// No new Secret can be made.
    Quota,
    /// One pod, or all.
    Unreachable(Option<usize>),
    SlowReloads,
    /// The kubelets don't refresh the volumes of running pods.
    StaleVolumes,
}

pub struct Scenario {
    pub shards: u32,
    pub replicas: usize,
    pub pace: Pace,
    /// The last comes first.
    pub events: Vec<(Time, Event)>,
}

impl Scenario {
    /// Each run has only some kinds of trouble, so that the deadlines that hold without the others are checked too.
    pub fn draw(rng: &mut Rng, start: Time) -> Self {
        let replay = if rng.usize(..12) == 0 { millis(rng, 200_000..400_000) } else { millis(rng, 200..4000) };
        let mut draft = Draft { storm: start + replay + rng.choice(CALMS).unwrap(), rng, events: Vec::new() };
        for tenant in TENANTS {
            for id in [job(tenant, 0), rule(tenant, 0)] {
                let weight = draft.weight();
                draft.events.push((start, Event::Write(id, Nature::Good, weight)));
            }
        }
        (0..draft.rng.usize(2..10)).for_each(|_| draft.edit());
        let harms = [Nature::Refused, Nature::Hangs, Nature::Loops, Nature::Crashes, Nature::Bloats];
        for _ in 0..draft.rng.usize(0..4) {
            let nature = if draft.rng.bool() { Nature::Refused } else { draft.rng.choice(harms).unwrap() };
            draft.harm(nature);
        }
        if draft.rng.usize(..4) == 0 {
            draft.burst();
        }
        if draft.rng.usize(..3) > 0 {
            (0..draft.rng.usize(1..5)).for_each(|_| draft.fault());
        }
        let Draft { rng, mut events, .. } = draft;
        events.sort_by_key(|(time, _)| *time);
        events.reverse();
        let pace = Pace { replay, reload: millis(rng, 5..400), harm: millis(rng, 500..20_000) };
        Self { shards: if rng.usize(..6) == 0 { 2 } else { 1 }, replicas: rng.usize(1..3), pace, events }
    }
}

struct Draft<'a> {
    rng: &'a mut Rng,
    storm: Time,
    events: Vec<(Time, Event)>,
}

impl Draft<'_> {
    /// Half of all events come within moments of another, where the races are.
    fn time(&mut self) -> Time {
        let other = self.events[self.rng.usize(..self.events.len())].0;
        if other > self.storm && self.rng.bool() {
            other + millis(self.rng, 0..2500)
        } else {
            self.storm + millis(self.rng, 0..STORM.as_millis() as u64)
        }
    }

    fn weight(&mut self) -> usize {
        self.rng.choice([1000, 1000, 1000, 200_000, 800_000]).unwrap()
    }

    fn object(&mut self, tenants: &[&str]) -> EntryId {
        let (tenant, number) = (self.rng.choice(tenants).unwrap(), self.rng.usize(..2));
        if self.rng.bool() { job(tenant, number) } else { rule(tenant, number) }
    }

    fn edit(&mut self) {
        let (time, id) = (self.time(), self.object(&TENANTS));
        let event = match self.rng.usize(..10) {
            0 => Event::Delete(id),
            1 => Event::Write(id, Nature::Invalid, 1000),
            2 => Event::Write(EntryId::Main, Nature::Good, 1000),
            3 | 4 if id.has_jobs() => Event::RotateToken(id),
            _ => Event::Write(id, Nature::Good, self.weight()),
        };
        self.events.push((time, event));
    }

    fn harm(&mut self, nature: Nature) {
        let (time, mut id) = (self.time(), self.object(&TENANTS[..2]));
        if nature == Nature::Loops {
            id = rule(TENANTS[0], 1);
        }
        self.events.push((time, Event::Write(id, nature, 1000)));
    }

    /// One tenant edits twice a second, while the bystander makes a change of its own.
    fn burst(&mut self) {
        let (start, id) = (self.time(), self.object(&TENANTS[..2]));
        let natures = if self.rng.bool() { [Nature::Good; 2] } else { [Nature::Good, Nature::Refused] };
        for edit in 0..self.rng.u32(5..40) {
            let nature = self.rng.choice(natures).unwrap();
            self.events.push((start + Duration::from_millis(500) * edit, Event::Write(id.clone(), nature, 1000)));
        }
        let own = self.object(&[BYSTANDER]);
        self.events.push((start + millis(self.rng, 0..3000), Event::Write(own, Nature::Good, 1000)));
    }

    fn fault(&mut self) {
        let (time, pod) = (self.time() - millis(self.rng, 0..1500), self.rng.usize(..6));
        let (fault, longest) = match self.rng.usize(..11) {
            0 => return self.events.push((time, Event::DeletePod(pod))),
            1 => return self.events.push((time, Event::CrashPod(pod))),
            2..5 => (Fault::NarthexDown, 15_000),
            5 => (Fault::RequestsFail, 30_000),
            6 => (Fault::Quota, 60_000),
            7 => (Fault::SlowReloads, 40_000),
            8 => (Fault::StaleVolumes, 300_000),
            _ => (Fault::Unreachable(self.rng.bool().then_some(pod)), 90_000),
        };
        self.events.push((time, Event::Begin(fault)));
        self.events.push((time + millis(self.rng, 100..longest), Event::End(fault)));
    }
}

pub fn millis(rng: &mut Rng, range: std::ops::Range<u64>) -> Duration {
    Duration::from_millis(rng.u64(range))
}
