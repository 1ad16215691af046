//! Writes the config Secrets, and steps back when Prometheus refuses them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;
use tracing::warn;

use super::compiler::Compiler;
use super::fleet::Replicas;
use super::layout::{self, Destination};
use super::probe::{Observation, probe};
use super::{Settings, secrets};
use crate::controller::apply::Applier;
use crate::controller::{prune, rollout};
use crate::k8s::Result;
use crate::metrics::METRICS;
use crate::model::object::Key;
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::prometheus_config::secret_suffix;

/// How long a restored config has to arrive before a failing replica counts against it.
const RESTORE_GRACE: Duration = Duration::from_secs(30);
const USUAL_DELIVERY: Duration = Duration::from_secs(4);
const FIRST_LOOK: Duration = Duration::from_secs(5);

pub struct Publisher {
    pub compiler: Compiler,
    pub fleet: Replicas,
    applier: Applier,
    /// The spec's generation, and the publication that first carries it.
    generation: (i64, u64),
    pub loaded_generation: i64,
    /// What keeps a Secret from being written.
    pub obstacle: Option<Problem>,
    may_have_surplus: bool,
    /// When the config was last restored, while no replica has loaded one since.
    restored: Option<Timestamp>,
    /// A crash before this time was not the current config's doing.
    crashes_count_from: Timestamp,
    /// The first publication that is not loaded yet, and when it was written.
    in_flight: Option<(u64, Instant)>,
}

impl Publisher {
    pub fn new(compiler: Compiler, settings: &Settings) -> Self {
        let mut publisher = Self {
            applier: Applier::new(Arc::clone(&compiler.mirror)),
            compiler,
            fleet: Replicas::default(),
            generation: (0, 0),
            loaded_generation: 0,
            obstacle: None,
            may_have_surplus: true,
            restored: None,
            crashes_count_from: Timestamp::UNIX_EPOCH,
            in_flight: None,
        };
        publisher.configure(settings);
        publisher
    }

    pub fn configure(&mut self, settings: &Settings) {
        self.compiler.set_spec(Arc::clone(&settings.spec));
        let ledger = &mut self.compiler.ledger;
        self.generation = (settings.generation, ledger.published + 1);
        let destinations = Destination::all(&settings.spec);
        if !self.fleet.destinations.iter().map(|(destination, _)| destination).eq(&destinations) {
            let buckets: Vec<_> = ledger.buckets().collect();
            ledger.dirty.extend(buckets);
            self.fleet.set_destinations(destinations);
            self.may_have_surplus = true;
        }
    }

    fn key(&self, destination: &Destination, bucket: usize) -> Key {
        self.compiler.id.child(kinds::SECRET, &secret_suffix(&destination.workload, bucket))
    }

    /// A Secret is not rewritten when Prometheus loads it, so its record may still call a version unconfirmed. This
    /// asks the replicas, before a newer change takes that version's place.
    pub async fn confirm_restored(&mut self) {
        let (mirror, id) = (Arc::clone(&self.compiler.mirror), &self.compiler.id);
        let mut loaded: Vec<_> = self.compiler.ledger.buckets().collect();
        for (destination, _) in &self.fleet.destinations {
            let pods = rollout::pods_of(&mirror, id, &id.child(kinds::STATEFUL_SET, &destination.workload));
            let Some(pod) = pods.iter().find(|pod| rollout::is_serving(pod)) else { return };
            let observation = tokio::time::timeout(FIRST_LOOK, probe(&mirror.pods, pod, destination, None)).await;
            let Ok(Some(Observation::Loaded(markers))) = observation else { return };
            loaded.retain(|bucket| {
                let stored = mirror.store.get(&self.key(destination, *bucket));
                stored.as_ref().map(|secret| secret.annotation(labels::MARKER))
                    == markers.get(bucket).map(String::as_str)
            });
        }
        loaded.into_iter().for_each(|bucket| self.compiler.ledger.confirm_bucket(bucket));
    }

    /// Takes in a change to one of the cluster's Secrets or StatefulSets. None means that any may have changed.
    pub fn saw(&mut self, changed: Option<&Key>) {
        if changed.is_some_and(|key| self.applier.is_intact(key)) {
            // The echo of our own write.
            return;
        }
        self.may_have_surplus = true;
        for (destination, history) in &self.fleet.destinations {
            let has_drifted = |bucket: &usize| !self.applier.is_intact(&self.key(destination, *bucket));
            let drifted: Vec<_> = history.current().into_keys().filter(has_drifted).collect();
            self.compiler.ledger.dirty.extend(drifted);
        }
    }

    /// Whether a write is on its way to the replicas, and not yet overdue.
    pub fn has_just_written(&self) -> bool {
        self.in_flight.is_some_and(|(_, written)| written.elapsed() < USUAL_DELIVERY)
    }

    pub fn has_work(&self) -> bool {
        !self.compiler.due.is_empty() || !self.compiler.ledger.dirty.is_empty()
    }

    pub async fn publish(&mut self) -> Result<()> {
        self.compiler.catch_up().await?;
        let publication = self.compiler.ledger.published + 1;
        let mut blocked = BTreeSet::new();
        self.obstacle = None;
        // The first Secret comes last. A new pod waits for it, and so never starts on part of a config.
        for bucket in self.compiler.ledger.dirty.clone().into_iter().rev() {
            for index in 0..self.fleet.destinations.len() {
                if let Some(problem) = self.write(index, bucket, publication).await? {
                    self.obstacle = Some(problem);
                    blocked.insert(bucket);
                }
            }
        }
        self.compiler.ledger.dirty = blocked;
        if self.obstacle.is_none() {
            self.compiler.ledger.published = publication;
        }
        Ok(())
    }

    async fn write(&mut self, index: usize, bucket: usize, publication: u64) -> Result<Option<Problem>> {
        let (mirror, destination) = (Arc::clone(&self.compiler.mirror), self.fleet.destinations[index].0.clone());
        let key = self.key(&destination, bucket);
        let before = mirror.store.get(&key);
        let drifted = self.applier.has_applied(&key) && !self.applier.is_intact(&key);
        let marker = match layout::secret(&self.compiler.stack(), &destination, bucket, &self.compiler.ledger) {
            Some((secret, marker)) => match self.applier.apply(&secret).await? {
                None => Some(marker),
                problem => return Ok(problem),
            },
            None => {
                prune::remove(&mirror, before.as_slice()).await?;
                None
            }
        };
        // A write that only updates the record of sources is nothing for the pods to load.
        let is_new = before.as_ref().map(|live| live.annotation(labels::MARKER)) != marker.as_deref();
        self.fleet.destinations[index].1.publish(publication, bucket, marker);
        if is_new || drifted {
            self.fleet.written(&destination.workload);
            self.in_flight.get_or_insert((publication, Instant::now()));
        }
        Ok(None)
    }

    /// Removes Secrets that are in no destination's config, once their workload is gone.
    pub async fn prune(&mut self) -> Result<()> {
        if !self.may_have_surplus {
            return Ok(());
        }
        let (mirror, id) = (&self.compiler.mirror, &self.compiler.id);
        let mut wanted = HashSet::new();
        for (destination, history) in &self.fleet.destinations {
            wanted.extend(history.current().into_keys().map(|bucket| self.key(destination, bucket)));
        }
        let is_current = |set: &str| {
            self.fleet.destinations.iter().any(|(destination, _)| id.child_name(&destination.workload) == set)
        };
        let mut surplus = secrets(mirror, id);
        surplus.retain(|secret| {
            let set = secret.name().rsplit_once("-config-").map_or("", |(set, _)| set);
            let unused =
                is_current(set) || mirror.store.get(&Key::new(kinds::STATEFUL_SET, &id.namespace, set)).is_none();
            unused && !wanted.contains(&secret.key())
        });
        prune::remove(mirror, &surplus).await?;
        self.applier.retain(|key| wanted.contains(key));
        self.may_have_surplus = false;
        Ok(())
    }

    pub fn refusing(&self) -> Option<&str> {
        self.fleet.refusing(self.crashes_count_from)
    }

    /// Draws the conclusions from what the replicas have loaded or refused.
    pub fn judge(&mut self) {
        let (now, loaded) = (Timestamp::now(), self.fleet.loaded());
        let refusing = self.refusing().map(str::to_owned);
        let has_work = self.has_work();
        let ledger = &mut self.compiler.ledger;
        let all_loaded = loaded == u64::MAX;
        let loaded = loaded.min(ledger.published);
        if let Some(pod) = refusing {
            let may_restore =
                self.restored.is_none_or(|restored| now > restored + RESTORE_GRACE && ledger.has_suspects());
            if may_restore {
                let suspects = ledger.refuse();
                warn!(
                    pod,
                    held_back = suspects.len(),
                    "a replica refused its config, restoring the last one it loaded"
                );
                self.compiler.due.extend(suspects);
                (self.restored, self.crashes_count_from) = (Some(now), now + Duration::from_secs(2));
            }
            return;
        }
        ledger.confirm(loaded);
        if loaded >= self.generation.1 && !ledger.is_refused(&super::ledger::EntryId::Main) {
            self.loaded_generation = self.generation.0;
        }
        if let Some((_, written)) = self.in_flight.take_if(|(publication, _)| loaded >= *publication) {
            METRICS.delivery_seconds.observe(written.elapsed().as_secs_f64());
        }
        if all_loaded && !has_work {
            self.restored = None;
            while ledger.has_trials() && self.compiler.due.is_empty() {
                self.compiler.due.extend(ledger.next_trial());
            }
        }
    }
}
