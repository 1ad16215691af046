//! Everything but Narthex: the tenants' objects, the Secrets and the pods.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::objects::{Nature, Objects};
use super::prometheus::Pace;
use super::replica::Replica;
use super::scenario::{Fault, Scenario};
use super::secrets::Files;
use crate::compile::EntryId;
use crate::compile::layout::Destination;
use crate::controller::delivery::machine::Time;

pub const START: Time = Time::from_secs(1_000_000);
const SLOW_RELOAD: Duration = Duration::from_secs(12);

pub struct Cluster {
    pub now: Time,
    pub rng: Rng,
    pub objects: Objects,
    pub destinations: Vec<Destination>,
    /// By destination.
    pub secrets: Vec<Files>,
    pub replicas: Vec<Replica>,
    pub faults: Vec<Fault>,
    pace: Pace,
    is_traced: bool,
}

impl Cluster {
    pub fn new(scenario: &Scenario, rng: Rng, is_traced: bool) -> Self {
        let Scenario { shards, replicas, pace, .. } = *scenario;
        let destinations =
            Destination::all(&serde_json::from_value(json!({"prometheus": {"shards": shards}})).unwrap());
        let mut objects = Objects::default();
        objects.write(&EntryId::Main, Nature::Good, 1000);
        let replica = |number: usize| {
            let (index, ordinal) = (number / replicas, number % replicas);
            let destination: &Destination = &destinations[index];
            Replica::new(format!("{}-{ordinal}", destination.workload), index, destination.is_ruler(), START)
        };
        Self {
            now: START,
            rng,
            objects,
            secrets: vec![Files::default(); destinations.len()],
            replicas: (0..destinations.len() * replicas).map(replica).collect(),
            destinations,
            faults: Vec::new(),
            pace,
            is_traced,
        }
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
    }

    pub fn pace(&self) -> Pace {
        if self.has(Fault::SlowReloads) { Pace { reload: SLOW_RELOAD, ..self.pace } } else { self.pace }
    }

    pub fn trace(&self, what: impl FnOnce() -> String) {
        if self.is_traced {
            println!("{:9.3} {}", (self.now - START).as_secs_f64(), what());
        }
    }

    pub fn advance_replicas(&mut self) {
        let (pace, now) = (self.pace(), self.now);
        for replica in self.replicas.iter_mut().filter(|replica| replica.next_event() <= now) {
            replica.advance(&self.secrets[replica.destination], pace, now);
        }
    }
}
