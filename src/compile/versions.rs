//! Which version of each object is in the config, in which Secret, and whether Prometheus has loaded it.

mod refusals;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::entry::{EntryId, Output};
use super::stored::{self, Record, Records, Refusal};
use crate::mirror::monitors::Source;
use crate::render::prometheus_config::CONFIG_SECRETS;

/// Secrets are filled to this size first. It is what one edit costs to write.
const COMFORTABLE: usize = 300_000;
/// Kubernetes refuses a Secret above 1 MiB. The rest is for the marker and for sources kept during a change.
const FULL: usize = 950_000;

/// Numbers the writes of the config since this process began to deliver it, from 1.
pub type Publication = u64;

pub struct Entry {
    pub slot: usize,
    pub source: Arc<Source>,
    /// None for a restored entry until it has been compiled again.
    pub output: Option<Output>,
    hash: u64,
    weight: usize,
}

/// What one Secret holds. Writing it looks at no other, so that its cost doesn't grow with the cluster.
#[derive(Default)]
struct Slot {
    entries: BTreeMap<EntryId, Entry>,
    weight: usize,
}

/// A change that Prometheus has not been seen to load.
struct Pending {
    publication: Publication,
    /// What it last loaded, with that output's hash.
    loaded: Option<(Arc<Source>, u64)>,
}

#[derive(Default)]
pub struct Versions {
    slots: BTreeMap<usize, Slot>,
    /// The slot of each entry.
    places: BTreeMap<EntryId, usize>,
    pending: HashMap<EntryId, Pending>,
    /// The last publication that is known to be loaded.
    confirmed: Publication,
    refused: BTreeMap<EntryId, Refusal>,
    /// Groups of suspects to try again, one group at a time.
    trials: Vec<Vec<EntryId>>,
    /// Objects that found no room.
    crowded: BTreeSet<EntryId>,
    has_freed_room: bool,
    /// Counts restores. It is part of the config, because Prometheus doesn't reload files that equal the last good
    /// ones, even when a failed reload has half replaced them.
    restores: u64,
    /// The number of the last publication. Changes since then belong to the next.
    published: Publication,
    /// Slots whose Secrets are out of date.
    dirty: BTreeSet<usize>,
}

impl Versions {
    pub(super) fn restore(&mut self, slot: usize, records: Records) {
        for Record { id, source, hash, pending, loaded } in records.entries {
            self.vacate(&id);
            if pending {
                self.pending.insert(id.clone(), Pending { publication: 1, loaded });
            }
            self.occupy(id, Entry { slot, source, output: None, hash, weight: 0 });
        }
        let suspects: Vec<_> =
            records.refused.iter().filter(|(_, refusal)| !refusal.certain).map(|(id, _)| id.clone()).collect();
        if !suspects.is_empty() {
            self.trials.push(suspects);
        }
        self.refused.extend(records.refused);
        self.restores = self.restores.max(records.restores);
        self.dirty.insert(slot);
    }

    pub(super) fn records(&self, slot: usize) -> Records {
        let record = |(id, entry): (&EntryId, &Entry)| {
            let pending = self.pending.get(id);
            let loaded = pending.and_then(|pending| pending.loaded.clone());
            Record {
                id: id.clone(),
                source: Arc::clone(&entry.source),
                hash: entry.hash,
                pending: pending.is_some(),
                loaded,
            }
        };
        let mut records = Records { entries: self.slot(slot).map(record).collect(), ..Records::default() };
        if slot == 0 {
            records.refused = self.refused.iter().map(|(id, refusal)| (id.clone(), *refusal)).collect();
            records.restores = self.restores;
        }
        records
    }

    pub fn get(&self, id: &EntryId) -> Option<&Entry> {
        self.slots.get(self.places.get(id)?)?.entries.get(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &EntryId> {
        self.places.keys().chain(self.refused.keys())
    }

    pub fn monitor_count(&self) -> usize {
        self.places.len()
            - [EntryId::Main, EntryId::Additional].iter().filter(|id| self.places.contains_key(id)).count()
    }

    pub fn slot(&self, slot: usize) -> impl Iterator<Item = (&EntryId, &Entry)> {
        self.slots.get(&slot).into_iter().flat_map(|slot| &slot.entries)
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.slots.keys().copied()
    }

    /// The versions to try in order: the current one, the one in the config, and the one last loaded.
    pub(super) fn candidates(&self, id: &EntryId, current: &Arc<Source>) -> Vec<Arc<Source>> {
        let published = self.get(id).map(|entry| &entry.source);
        let loaded = self.pending.get(id).and_then(|pending| pending.loaded.as_ref()).map(|(source, _)| source);
        let mut candidates: Vec<_> = [Some(current), published, loaded].into_iter().flatten().cloned().collect();
        // An object that was deleted and made again inherits nothing.
        candidates.retain(|source| source.uid == current.uid);
        candidates.dedup();
        candidates
    }

    /// Puts a version into the config, or says why not.
    pub(super) fn admit(
        &mut self,
        id: &EntryId,
        source: Arc<Source>,
        output: Output,
        is_current: bool,
    ) -> Result<(), String> {
        let hash = output.stored_hash();
        match self.refused.get(id) {
            Some(refusal) if refusal.hash == hash => return Err(refusals::explain(*refusal).into()),
            Some(_) if is_current => self.pardon(id),
            _ => {}
        }
        let weight = output.size() + stored::weight(&source);
        let Some(slot) = self.find_room(id, weight) else {
            self.crowded.insert(id.clone());
            return Err(format!("the config is full: its {CONFIG_SECRETS} Secrets hold no more. Select fewer objects"));
        };
        if is_current {
            self.crowded.remove(id);
        }
        self.replace(id, Entry { slot, source, output: Some(output), hash, weight });
        Ok(())
    }

    fn replace(&mut self, id: &EntryId, entry: Entry) {
        match self.vacate(id) {
            None => {
                self.mark_pending(id, None);
                self.dirty.insert(entry.slot);
            }
            Some(before) => {
                if (before.hash, before.slot, &before.source) != (entry.hash, entry.slot, &entry.source) {
                    self.dirty.extend([before.slot, entry.slot]);
                }
                self.has_freed_room |= before.weight > entry.weight;
                if before.hash != entry.hash {
                    self.mark_pending(id, Some((before.source, before.hash)));
                }
            }
        }
        self.occupy(id.clone(), entry);
    }

    /// A version that was itself still pending is not what Prometheus last loaded, so the one before it stays.
    fn mark_pending(&mut self, id: &EntryId, replaced: Option<(Arc<Source>, u64)>) {
        let publication = self.next_publication();
        let pending = self.pending.entry(id.clone()).or_insert(Pending { publication, loaded: replaced });
        pending.publication = publication;
    }

    /// Takes an object out of the config.
    pub(super) fn withdraw(&mut self, id: &EntryId) {
        self.pending.remove(id);
        if let Some(entry) = self.vacate(id) {
            self.dirty.insert(entry.slot);
            self.has_freed_room = true;
        }
    }

    /// Forgets an object that is deleted or no longer selected.
    pub(super) fn remove(&mut self, id: &EntryId) {
        self.withdraw(id);
        self.pardon(id);
        self.crowded.remove(id);
    }

    /// The objects that are worth another try because room was freed.
    pub(super) fn take_crowded(&mut self) -> BTreeSet<EntryId> {
        if std::mem::take(&mut self.has_freed_room) { std::mem::take(&mut self.crowded) } else { BTreeSet::new() }
    }

    pub fn restores(&self) -> u64 {
        self.restores
    }

    pub fn published(&self) -> Publication {
        self.published
    }

    pub fn next_publication(&self) -> Publication {
        self.published + 1
    }

    pub fn dirty(&self) -> &BTreeSet<usize> {
        &self.dirty
    }

    pub fn make_dirty(&mut self, slots: impl IntoIterator<Item = usize>) {
        self.dirty.extend(slots);
    }

    /// Takes in that every dirty slot was written, apart from the `blocked` ones. Only a whole write is a publication.
    pub fn written(&mut self, blocked: BTreeSet<usize>) {
        if blocked.is_empty() {
            self.published += 1;
        }
        self.dirty = blocked;
    }

    /// Notes that a restored slot is loaded as it was stored.
    pub fn confirm_slot(&mut self, slot: usize) {
        let members = self.slots.get(&slot).into_iter().flat_map(|slot| slot.entries.keys());
        for id in members {
            self.pending.remove(id);
        }
    }

    pub fn confirm(&mut self, loaded: Publication) {
        // While no replica is ready, every entry is pending.
        if loaded > self.confirmed {
            self.confirmed = loaded;
            self.pending.retain(|_, pending| pending.publication > loaded);
            self.pending.shrink_to_fit();
        }
    }

    /// An object stays in its Secret while it fits, so that an edit rewrites only that one.
    fn find_room(&self, id: &EntryId, weight: usize) -> Option<usize> {
        if *id == EntryId::Main {
            return Some(0);
        }
        let own = self.get(id);
        let used = |slot: usize| {
            let without = own.filter(|own| own.slot == slot).map_or(0, |own| own.weight);
            self.slots.get(&slot).map_or(0, |slot| slot.weight) - without
        };
        let fits = |limit: usize| move |slot: &usize| used(*slot) + weight <= limit;
        let stay = own.map(|own| own.slot).filter(fits(FULL));
        let emptiest = || (1..CONFIG_SECRETS).min_by_key(|slot| used(*slot)).filter(fits(FULL));
        stay.or_else(|| (1..CONFIG_SECRETS).find(fits(COMFORTABLE))).or_else(emptiest)
    }

    fn occupy(&mut self, id: EntryId, entry: Entry) {
        self.places.insert(id.clone(), entry.slot);
        let slot = self.slots.entry(entry.slot).or_default();
        slot.weight += entry.weight;
        slot.entries.insert(id, entry);
    }

    fn vacate(&mut self, id: &EntryId) -> Option<Entry> {
        let slot = self.slots.get_mut(&self.places.remove(id)?)?;
        slot.entries.remove(id).inspect(|entry| slot.weight -= entry.weight)
    }
}

#[cfg(test)]
mod tests;
