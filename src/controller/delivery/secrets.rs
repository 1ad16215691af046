//! Writes the config Secrets, notices when someone else changes them, and removes those that nothing mounts.

use std::collections::HashSet;

use super::machine::Machine;
use crate::compile::layout::{self, Destination, Markers};
use crate::compile::versions::Versions;
use crate::controller::write::Writer;
use crate::controller::write::apply::Applier;
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::labels;
use crate::model::object::Key;
use crate::model::status::Problem;
use crate::render::Stack;
use crate::render::prometheus_config::CONFIG_SECRETS;

pub struct Secrets {
    writer: Writer,
    id: ClusterId,
    applier: Applier,
    may_have_surplus: bool,
}

/// A Secret that is as it should be.
pub struct Stored {
    /// None when there is no such Secret.
    pub marker: Option<String>,
    pub was_altered: bool,
}

impl Secrets {
    pub fn new(writer: Writer, id: ClusterId) -> Self {
        Self { applier: Applier::new(writer.clone()), writer, id, may_have_surplus: true }
    }

    pub fn markers(&self, destination: &Destination) -> Markers {
        let marker = |slot| {
            let secret = self.writer.mirror.store.get(&destination.secret_key(&self.id, slot))?;
            Some((slot, secret.annotation(labels::MARKER).to_owned()))
        };
        (0..CONFIG_SECRETS).filter_map(marker).collect()
    }

    /// The inner error is what keeps the Secret from being written. The outer one is worth a retry.
    pub async fn write(
        &mut self,
        stack: &Stack<'_>,
        destination: &Destination,
        slot: usize,
        versions: &Versions,
    ) -> Result<std::result::Result<Stored, Problem>> {
        let key = destination.secret_key(&self.id, slot);
        let Some(secret) = layout::secret(stack, destination, slot, versions) else {
            self.writer.remove(self.writer.mirror.store.get(&key).as_slice()).await?;
            self.applier.retain(|known| *known != key);
            return Ok(Ok(Stored { marker: None, was_altered: false }));
        };
        let was_altered = self.applier.has_drifted(&key);
        let problem = self.applier.apply(&secret.object).await?;
        Ok(problem.map_or(Ok(Stored { marker: Some(secret.marker), was_altered }), Err))
    }

    /// Takes in a change to one of the cluster's Secrets or StatefulSets. None means that any may have changed.
    pub fn saw(&mut self, changed: Option<&Key>, machine: &mut Machine) {
        if changed.is_some_and(|key| self.applier.is_intact(key)) {
            // The echo of our own write.
            return;
        }
        self.may_have_surplus = true;
        let mut drifted = Vec::new();
        for (destination, markers) in machine.published() {
            let has_drifted = |slot: &usize| self.applier.has_drifted(&destination.secret_key(&self.id, *slot));
            drifted.extend(markers.keys().copied().filter(has_drifted));
        }
        machine.versions.make_dirty(drifted);
    }

    /// For when the destinations may have changed.
    pub fn expect_surplus(&mut self) {
        self.may_have_surplus = true;
    }

    /// Removes the Secrets that are in no destination's config, once everything is written.
    pub async fn tidy(&mut self, machine: &Machine) -> Result<()> {
        if !self.may_have_surplus || !machine.is_written() {
            return Ok(());
        }
        let store = &self.writer.mirror.store;
        let mut wanted = HashSet::new();
        for (destination, markers) in machine.published() {
            let slots = machine.versions.slots().filter(|slot| markers.contains_key(slot));
            wanted.extend(slots.map(|slot| destination.secret_key(&self.id, slot)));
        }
        let sets: Vec<_> = machine.destinations().map(|destination| destination.stateful_set(&self.id)).collect();
        let mut surplus = store.secrets(&self.id, labels::ROLE_CONFIG);
        surplus.retain(|secret| is_surplus(&secret.key(), &wanted, &sets, |set| store.get(set).is_some()));
        self.writer.remove(&surplus).await?;
        self.applier.retain(|key| wanted.contains(key));
        self.may_have_surplus = false;
        Ok(())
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
