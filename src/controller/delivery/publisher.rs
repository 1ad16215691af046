//! Writes the config Secrets, and steps back when Prometheus refuses them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::time::{Instant, timeout};
use tracing::warn;

use super::judge::Judge;
use super::replicas::Replicas;
use super::report::{Faulty, Report, Situation};
use crate::compile::layout::{self, Destination};
use crate::compile::loaded::{Observation, probe};
use crate::compile::{Compiler, Publication};
use crate::controller::write::Writer;
use crate::controller::write::apply::Applier;
use crate::k8s::Result;
use crate::metrics::METRICS;
use crate::model::cluster::ClusterId;
use crate::model::labels;
use crate::model::object::Key;
use crate::model::spec::Spec;
use crate::model::status::Problem;

const USUAL_DELIVERY: Duration = Duration::from_secs(4);
const FIRST_LOOK: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Settings {
    pub generation: i64,
    pub spec: Arc<Spec>,
}

pub struct Publisher {
    writer: Writer,
    id: ClusterId,
    compiler: Compiler,
    applier: Applier,
    judge: Judge,
    /// What keeps a Secret from being written.
    obstacle: Option<Problem>,
    may_have_surplus: bool,
    /// The first publication that is not loaded yet, and when it was written.
    in_flight: Option<(Publication, Instant)>,
}

impl Publisher {
    /// It publishes nothing useful until it is configured.
    pub fn new(writer: Writer, compiler: Compiler) -> Self {
        Self {
            applier: Applier::new(writer.clone()),
            id: compiler.stack().id.clone(),
            writer,
            compiler,
            judge: Judge::default(),
            obstacle: None,
            may_have_surplus: true,
            in_flight: None,
        }
    }

    pub fn compiler(&mut self) -> &mut Compiler {
        &mut self.compiler
    }

    pub fn configure(&mut self, settings: &Settings, replicas: &mut Replicas) {
        self.compiler.set_spec(Arc::clone(&settings.spec));
        let versions = self.compiler.versions_mut();
        self.judge.expect(settings.generation, versions);
        let destinations = Destination::all(&settings.spec);
        if !replicas.destinations().eq(&destinations) {
            let slots: Vec<_> = versions.slots().collect();
            versions.make_dirty(slots);
            replicas.set_destinations(destinations);
            self.may_have_surplus = true;
        }
    }

    /// A Secret is not rewritten when Prometheus loads it, so its record may still call a version unconfirmed. This
    /// asks the replicas, before a newer change takes that version's place.
    pub async fn confirm_restored(&mut self, replicas: &Replicas) {
        let mirror = &self.writer.mirror;
        let mut loaded: Vec<_> = self.compiler.versions().slots().collect();
        for destination in replicas.destinations() {
            let pods = mirror.store.pods_of(&self.id, &destination.stateful_set(&self.id));
            let Some(pod) = pods.iter().find(|pod| pod.is_serving()) else { return };
            let observation = timeout(FIRST_LOOK, probe(&mirror.pods, pod, destination, None)).await;
            let Ok(Some(Observation::Loaded(markers))) = observation else { return };
            loaded.retain(|slot| {
                let stored = mirror.store.get(&destination.secret_key(&self.id, *slot));
                let stored_marker = stored.as_ref().map(|secret| secret.annotation(labels::MARKER));
                stored_marker == markers.get(slot).map(String::as_str)
            });
        }
        for slot in loaded {
            self.compiler.versions_mut().confirm_slot(slot);
        }
    }

    /// Takes in a change to one of the cluster's Secrets or StatefulSets. None means that any may have changed.
    pub fn saw(&mut self, changed: Option<&Key>, replicas: &Replicas) {
        if changed.is_some_and(|key| self.applier.is_intact(key)) {
            // The echo of our own write.
            return;
        }
        self.may_have_surplus = true;
        for (destination, markers) in replicas.published() {
            let has_drifted = |slot: &usize| !self.applier.is_intact(&destination.secret_key(&self.id, *slot));
            self.compiler.versions_mut().make_dirty(markers.into_keys().filter(has_drifted));
        }
    }

    /// Whether a write is on its way to the replicas, and not yet overdue.
    pub fn has_just_written(&self) -> bool {
        self.in_flight.is_some_and(|(_, written)| written.elapsed() < USUAL_DELIVERY)
    }

    pub fn has_published(&self) -> bool {
        self.compiler.versions().published() > 0
    }

    pub fn has_work(&self) -> bool {
        self.compiler.has_due() || !self.compiler.versions().dirty().is_empty()
    }

    pub fn is_blocked(&self) -> bool {
        self.obstacle.is_some()
    }

    /// It stands until the next attempt to publish, or until there is nothing to publish.
    pub fn block(&mut self, obstacle: Problem) {
        self.obstacle = Some(obstacle);
    }

    pub async fn publish(&mut self, replicas: &mut Replicas) -> Result<()> {
        self.compiler.catch_up().await?;
        self.obstacle = None;
        let destinations: Vec<_> = replicas.destinations().cloned().collect();
        let mut blocked = BTreeSet::new();
        // The first Secret comes last. A new pod waits for it, and so never starts on part of a config.
        for slot in self.compiler.versions().dirty().clone().into_iter().rev() {
            for destination in &destinations {
                if let Some(problem) = self.write(destination, slot, replicas).await? {
                    self.obstacle = Some(problem);
                    blocked.insert(slot);
                }
            }
        }
        self.compiler.versions_mut().written(blocked);
        Ok(())
    }

    async fn write(
        &mut self,
        destination: &Destination,
        slot: usize,
        replicas: &mut Replicas,
    ) -> Result<Option<Problem>> {
        let key = destination.secret_key(&self.id, slot);
        let before = self.writer.mirror.store.get(&key);
        let has_drifted = self.applier.has_drifted(&key);
        let secret = layout::secret(&self.compiler.stack(), destination, slot, self.compiler.versions());
        if let Some(secret) = &secret {
            if let Some(problem) = self.applier.apply(&secret.object).await? {
                return Ok(Some(problem));
            }
        } else {
            self.writer.remove(before.as_slice()).await?;
        }
        let marker = secret.map(|secret| secret.marker);
        // A write that only updates the record of sources is nothing for the pods to load.
        let is_new = before.as_ref().map(|live| live.annotation(labels::MARKER)) != marker.as_deref();
        let publication = self.compiler.versions().next_publication();
        replicas.record(destination, publication, slot, marker);
        if is_new || has_drifted {
            replicas.expect_reload(destination, Instant::now());
            self.in_flight.get_or_insert((publication, Instant::now()));
        }
        Ok(None)
    }

    /// For when everything is published: removes the Secrets that are in no destination's config.
    pub async fn tidy(&mut self, replicas: &Replicas) -> Result<()> {
        self.obstacle = None;
        if !self.may_have_surplus {
            return Ok(());
        }
        let store = &self.writer.mirror.store;
        let mut wanted = HashSet::new();
        for (destination, markers) in replicas.published() {
            wanted.extend(markers.into_keys().map(|slot| destination.secret_key(&self.id, slot)));
        }
        let sets: Vec<_> = replicas.destinations().map(|destination| destination.stateful_set(&self.id)).collect();
        let mut surplus = store.secrets(&self.id, labels::ROLE_CONFIG);
        surplus.retain(|secret| is_surplus(&secret.key(), &wanted, &sets, |set| store.get(set).is_some()));
        self.writer.remove(&surplus).await?;
        self.applier.retain(|key| wanted.contains(key));
        self.may_have_surplus = false;
        Ok(())
    }

    /// Takes in what the replicas have loaded or refused.
    pub fn conclude(&mut self, replicas: &Replicas, now: Instant) {
        let has_work = self.has_work();
        let versions = self.compiler.versions_mut();
        if let Some(pod) = replicas.refusing(self.judge.crashes_count_from(), now) {
            if let Some(suspects) = self.judge.refused(versions, Timestamp::now()) {
                let held_back = suspects.len();
                warn!(pod, held_back, "a replica refused its config, restoring the last one it loaded");
                self.compiler.make_due(suspects);
            }
            return;
        }
        let progress = replicas.progress(now);
        let loaded = progress.last_of(versions.published());
        if let Some((_, written)) = self.in_flight.take_if(|(publication, _)| loaded >= *publication) {
            METRICS.delivery_seconds.observe((now - written).as_secs_f64());
        }
        let to_try = self.judge.loaded(versions, progress, has_work);
        self.compiler.make_due(to_try);
    }

    pub fn report(&self, replicas: &Replicas, now: Instant) -> Report {
        let versions = self.compiler.versions();
        let faults = self.compiler.faults().iter();
        let faults = faults.map(|(id, why)| Faulty { id, why, has_last_good: versions.get(id).is_some() });
        Report::of(Situation {
            loaded_generation: self.judge.loaded_generation(),
            obstacle: self.obstacle.as_ref(),
            progress: replicas.progress(now),
            refusing: replicas.refusing(self.judge.crashes_count_from(), now),
            unreachable: replicas.unreachable(now),
            replicas: replicas.statuses(now),
            monitors_in_config: versions.monitor_count(),
            faults: faults.collect(),
            remote_write_faults: self.compiler.remote_write_faults(),
        })
    }
}

/// The pods of a destination that was removed need their config for as long as its StatefulSet exists.
fn is_surplus(secret: &Key, wanted: &HashSet<Key>, destinations: &[Key], exists: impl Fn(&Key) -> bool) -> bool {
    let set = layout::mounted_by(secret);
    !wanted.contains(secret) && (destinations.contains(&set) || !exists(&set))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kinds;
    use crate::model::testing::cluster;

    #[test]
    fn a_removed_shard_keeps_its_config_until_its_stateful_set_is_gone() {
        let secret = |suffix| cluster().child(kinds::SECRET, suffix);
        let wanted = [secret("prometheus-config-00")].into();
        let destinations = [cluster().child(kinds::STATEFUL_SET, "prometheus")];
        let surplus =
            |suffix| [true, false].map(|exists| is_surplus(&secret(suffix), &wanted, &destinations, |_| exists));
        assert_eq!(surplus("prometheus-config-00"), [false, false]);
        assert_eq!(surplus("prometheus-config-01"), [true, true]);
        assert_eq!(surplus("prometheus-shard-1-config-00"), [false, true]);
    }
}
