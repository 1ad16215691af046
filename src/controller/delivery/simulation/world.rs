//! The loop that lets time jump from one event to the next.

use std::time::Duration;

use fastrand::Rng;

use super::checks::Checks;
use super::cluster::{Cluster, START};
use super::narthex::{Narthex, Sabotage};
use super::replica::Replica;
use super::scenario::{Event, Fault, Scenario};
use crate::compile::versions::Harm;
use crate::controller::delivery::machine::Time;

/// An offender's next trial can be half an hour away.
const LONGEST_RUN: Duration = Duration::from_secs(4 * 3600);

pub struct World {
    cluster: Cluster,
    events: Vec<(Time, Event)>,
    narthex: Option<Narthex>,
    sabotage: Option<Sabotage>,
    checks: Checks,
}

impl World {
    pub fn new(seed: u64, sabotage: Option<Sabotage>, is_traced: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let scenario = Scenario::draw(&mut rng, START);
        let (cluster, events) = (Cluster::new(&scenario, rng, is_traced), scenario.events);
        Self { cluster, events, narthex: None, sabotage, checks: Checks::default() }
    }

    pub fn run(mut self) -> Result<(), String> {
        while self.cluster.now < START + LONGEST_RUN {
            self.step().map_err(|why| format!("after {:.3?}, {why}", self.cluster.now - START))?;
            if self.events.is_empty() && self.checks.has_stayed_converged(&self.cluster, self.narthex.as_ref()) {
                return Ok(());
            }
            let replicas = self.cluster.replicas.iter().map(Replica::next_event);
            let others = [self.events.last().map(|(time, _)| *time), self.narthex.as_ref().map(Narthex::next_event)];
            self.cluster.now = replicas.chain(others.into_iter().flatten()).min().unwrap().max(self.cluster.now);
        }
        Err(format!("it never converged: {}", self.checks.divergence))
    }

    fn step(&mut self) -> Result<(), String> {
        while let Some((_, event)) = self.events.pop_if(|(time, _)| *time <= self.cluster.now) {
            self.cluster.trace(|| format!("== {event:?}"));
            self.happen(&event);
            self.checks.note(&event, &self.cluster);
        }
        self.cluster.advance_replicas();
        if self.cluster.has(Fault::NarthexDown) {
            self.narthex = None;
        } else {
            self.narthex.get_or_insert_with(|| Narthex::start(&self.cluster, self.sabotage)).step(&mut self.cluster)?;
        }
        self.checks.check(&self.cluster, self.narthex.as_mut())
    }

    fn happen(&mut self, event: &Event) {
        let Cluster { objects, replicas, faults, now, .. } = &mut self.cluster;
        let count = replicas.len();
        match event {
            Event::Write(id, nature, weight) => objects.write(id, *nature, *weight),
            Event::RotateToken(id) => objects.rotate_token(id),
            Event::Delete(id) => drop(objects.current.remove(id)),
            Event::Begin(fault) => faults.push(*fault),
            Event::End(fault) => drop(faults.remove(faults.iter().position(|found| found == fault).unwrap())),
            Event::DeletePod(pod) => replicas[pod % count].delete(Duration::from_secs(30), *now),
            // A chance crash in the very seconds of a trial can't be told from a guilty one.
            Event::CrashPod(_) if self.narthex.as_ref().is_some_and(|narthex| narthex.machine.is_trying()) => {}
            Event::CrashPod(pod) => replicas[pod % count].crash(Harm::Crashed, *now),
        }
        for (index, replica) in replicas.iter_mut().enumerate() {
            let cuts_off =
                |fault: &Fault| matches!(fault, Fault::Unreachable(pod) if pod.is_none_or(|pod| pod % count == index));
            replica.is_reachable = !faults.iter().any(cuts_off);
            replica.is_stale = faults.contains(&Fault::StaleVolumes);
        }
        if let (Event::Write(id, ..) | Event::RotateToken(id) | Event::Delete(id), Some(narthex)) =
            (event, &mut self.narthex)
        {
            narthex.hear_of(id, *now);
        }
    }
}
