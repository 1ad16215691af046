//! Which version of each entry is in the config, in which Secret, and why no newer one is. It does no I/O.
//!
//! A version leaves the config only for a newer one, because its object or its credentials are gone, or because it is
//! taken back. Whatever keeps a newer version out leaves the old one as it is.

mod changes;
mod refusals;
mod room;
mod snapshot;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use self::changes::{Change, Confirmed};
pub use self::refusals::{Harm, Refusal};
pub use self::snapshot::{Notes, Snapshot};
pub use super::due::{Due, Ticket};
use super::entry::{EntryId, Owner, Version};
use crate::monitors::Source;

/// One write of the config, named by its time in milliseconds since the epoch. Later ones are greater.
pub type Publication = u64;

/// What an entry's owner wants in the config.
pub enum Wanted {
    /// It is deleted, or not selected.
    Nothing,
    /// There is no source to compile, for this reason.
    Unreadable(String),
    Version(Version),
    Invalid {
        source: Arc<Source>,
        why: String,
    },
}

/// What one Secret holds. Writing it looks at no other, so that its cost doesn't grow with the cluster.
#[derive(Default)]
struct Slot {
    entries: BTreeMap<EntryId, Version>,
    weight: usize,
    notes: Notes,
}

#[derive(Default)]
pub struct Versions {
    pub due: Due,
    slots: BTreeMap<usize, Slot>,
    /// The slot of each entry.
    places: BTreeMap<EntryId, usize>,
    /// The entries whose version `may_loop`.
    looping: BTreeSet<EntryId>,
    room: room::Room,

    /// The way back: each entry's changes that are unconfirmed or recent, oldest first.
    changes: BTreeMap<EntryId, Vec<Change>>,
    /// Entries that may have a change in this publication.
    changing: BTreeSet<EntryId>,
    /// When entries last went back to an earlier version.
    undone: BTreeMap<EntryId, Publication>,
    confirmed: Confirmed,
    last_sweep: changes::Sweep,
    /// The publication that changes belong to now.
    publication: Publication,

    refusals: BTreeMap<EntryId, Vec<Refusal>>,
    /// Entries with a change that waits for a trial of its own.
    held: BTreeSet<EntryId>,
    /// Owners whose changes are held.
    guarded: BTreeSet<Owner>,
    /// Counts forced reloads, and is part of the config.
    nudges: u64,

    /// Why an entry's current version is not in the config.
    faults: BTreeMap<EntryId, String>,
    /// For each fault that has changed since they were last taken, what it was.
    earlier_faults: BTreeMap<EntryId, Option<String>>,
    /// Entries whose version or fault may have changed since they were last taken.
    touched: BTreeSet<EntryId>,

    /// Slots whose Secrets are out of date, if only in their records.
    dirty: BTreeSet<usize>,
    /// Those of them that have something new for the replicas to load.
    changed: BTreeSet<usize>,
}

impl Versions {
    pub fn get(&self, id: &EntryId) -> Option<&Version> {
        self.slots.get(&self.slot_of(id)?)?.entries.get(id)
    }

    pub fn slot_of(&self, id: &EntryId) -> Option<usize> {
        self.places.get(id).copied()
    }

    /// Every entry that anything is known of. Some come twice.
    pub fn ids(&self) -> impl Iterator<Item = &EntryId> {
        self.places.keys().chain(self.refusals.keys()).chain(&self.held).chain(self.faults.keys())
    }

    pub fn monitor_count(&self) -> usize {
        self.places.len() - self.places.keys().take_while(|id| id.monitor().is_none()).count()
    }

    pub fn looping(&self) -> &BTreeSet<EntryId> {
        &self.looping
    }

    pub fn slot(&self, slot: usize) -> impl Iterator<Item = (&EntryId, &Version)> {
        self.slots.get(&slot).into_iter().flat_map(|slot| &slot.entries)
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.slots.keys().copied()
    }

    pub fn faults(&self) -> &BTreeMap<EntryId, String> {
        &self.faults
    }

    /// The entries with a fault that they didn't have when this was last called. One that is only held has none yet.
    pub fn take_newly_faulty(&mut self) -> Vec<EntryId> {
        let earlier = std::mem::take(&mut self.earlier_faults);
        let is_new = |id: &EntryId, old: Option<&String>| self.faults.get(id).is_some_and(|fault| Some(fault) != old);
        let new = earlier.into_iter().filter(|(id, old)| is_new(id, old.as_ref()));
        new.map(|(id, _)| id).filter(|id| self.faults.get(id).is_some_and(|fault| fault != refusals::HELD)).collect()
    }

    pub fn take_touched(&mut self) -> BTreeSet<EntryId> {
        std::mem::take(&mut self.touched)
    }

    /// Takes in what an entry compiles to now. Where that can't go into the config, it returns the source of the last
    /// good version, for `offer_last_good`.
    pub fn offer(&mut self, id: &EntryId, wanted: Wanted) -> Option<Arc<Source>> {
        self.due.remove(id);
        self.room.crowded.remove(id);
        self.release(id);
        let (source, why) = match wanted {
            Wanted::Nothing => return self.forget(id, None),
            Wanted::Unreadable(why) => return self.forget(id, Some(why)),
            Wanted::Invalid { source, why } => (source, why),
            Wanted::Version(version) => match self.admit(id, &version) {
                Ok(()) => {
                    self.pardon_replaced(id);
                    self.set_fault(id, None);
                    return None;
                }
                // The last good version would compile to the same.
                Err(why) if self.get(id).is_some_and(|running| running.source == version.source) => {
                    self.set_fault(id, Some(why));
                    return None;
                }
                Err(why) => (version.source, why),
            },
        };
        self.set_fault(id, Some(why));
        let running = Arc::clone(&self.get(id)?.source);
        if running.uid != source.uid {
            // An object that was deleted and made again inherits nothing.
            self.withdraw(id);
            return None;
        }
        Some(running)
    }

    /// A last good version is compiled afresh, so that it follows rotations. None means that it no longer compiles,
    /// as when its credentials are gone.
    pub fn offer_last_good(&mut self, id: &EntryId, version: Option<Version>) {
        match version {
            // The entry has a fault already, and what runs stays if this fails.
            Some(version) => drop(self.admit(id, &version)),
            None => self.withdraw(id),
        }
    }

    /// Puts a version into the config, or says why not.
    fn admit(&mut self, id: &EntryId, version: &Version) -> Result<(), String> {
        let running = self.get(id).cloned();
        if running.as_ref().is_some_and(|running| running.hash == version.hash && running.source == version.source) {
            return Ok(());
        }
        let is_new = running.as_ref().is_none_or(|running| running.hash != version.hash);
        if is_new {
            self.check_standing(id, version.hash)?;
        }
        let slot = self.find_room(id, version.weight).inspect_err(|_| self.room.crowded.extend([id.clone()]))?;
        if is_new || self.slot_of(id) != Some(slot) {
            self.note_change(id, running.filter(|running| running.source.uid == version.source.uid));
        }
        self.place(id, slot, version.clone());
        Ok(())
    }

    fn forget(&mut self, id: &EntryId, fault: Option<String>) -> Option<Arc<Source>> {
        self.withdraw(id);
        self.pardon(id);
        self.set_fault(id, fault);
        None
    }

    /// Takes an entry out of the config, with its way back. There is no config without a main file.
    fn withdraw(&mut self, id: &EntryId) {
        if *id == EntryId::Main {
            return;
        }
        self.changes.remove(id);
        if let Some((slot, _)) = self.vacate(id) {
            self.changed.insert(slot);
            self.dirty.insert(slot);
            self.room.is_freed = true;
        }
    }

    fn place(&mut self, id: &EntryId, slot: usize, version: Version) {
        match self.vacate(id) {
            Some((from, before)) if from == slot => {
                self.room.is_freed |= before.weight > version.weight;
                self.changed.extend((before.hash != version.hash).then_some(slot));
            }
            Some((from, _)) => {
                self.room.moved(from, slot);
                self.changed.extend([from, slot]);
                self.dirty.insert(from);
            }
            None => self.changed.extend([slot]),
        }
        self.dirty.insert(slot);
        self.occupy(id, slot, version);
    }

    fn occupy(&mut self, id: &EntryId, slot: usize, version: Version) {
        self.touched.insert(id.clone());
        self.places.insert(id.clone(), slot);
        self.looping.extend(version.may_loop.then(|| id.clone()));
        self.room.take(id, version.weight);
        let slot = self.slots.entry(slot).or_default();
        slot.weight += version.weight;
        slot.entries.insert(id.clone(), version);
    }

    fn vacate(&mut self, id: &EntryId) -> Option<(usize, Version)> {
        let number = self.places.remove(id)?;
        self.touched.insert(id.clone());
        let slot = self.slots.get_mut(&number)?;
        let version = slot.entries.remove(id)?;
        slot.weight -= version.weight;
        self.room.give_back(id, version.weight);
        self.looping.remove(id);
        Some((number, version))
    }

    fn set_fault(&mut self, id: &EntryId, fault: Option<String>) {
        // The same fault may be of another generation.
        self.touched.insert(id.clone());
        if self.faults.get(id) == fault.as_ref() {
            return;
        }
        let earlier = match fault {
            Some(fault) => self.faults.insert(id.clone(), fault),
            None => self.faults.remove(id),
        };
        self.earlier_faults.entry(id.clone()).or_insert(earlier);
    }

    /// Changes from now on belong to this publication.
    pub fn begin(&mut self, publication: Publication) {
        self.publication = publication;
    }

    pub fn has_dirty(&self) -> bool {
        !self.dirty.is_empty()
    }

    pub fn changed(&self) -> &BTreeSet<usize> {
        &self.changed
    }

    pub fn make_dirty(&mut self, slots: impl IntoIterator<Item = usize>) {
        self.dirty.extend(slots);
    }

    /// For when the same versions are written otherwise, as for another number of shards.
    pub fn change_everything(&mut self) {
        self.changed.extend(self.slots.keys());
    }

    /// Makes the replicas reload. Prometheus doesn't reload files that equal the last good ones, even when a failed
    /// reload has half replaced them.
    pub fn nudge(&mut self) {
        self.nudges += 1;
        self.changed.insert(0);
        self.dirty.insert(0);
    }

    pub fn nudges(&self) -> u64 {
        self.nudges
    }

    /// The slots to write, in order. An entry that moves is written to its new slot before it leaves the old one.
    /// The first slot comes last: a new pod waits for it, and so never starts on part of a config.
    pub fn take_dirty(&mut self) -> Vec<usize> {
        let mut order: Vec<_> = std::mem::take(&mut self.dirty).into_iter().rev().collect();
        order.sort_by_key(|slot| !self.room.entered.contains(slot));
        order
    }

    /// Takes in that the dirty slots were written.
    pub fn written(&mut self) {
        self.changed.clear();
        let uncrowded = self.room.settle();
        self.due.extend(uncrowded);
    }
}

#[cfg(test)]
mod tests;
