//! Finds a Secret for each entry, and keeps one owner from taking all the room.

use std::collections::{BTreeMap, BTreeSet};

use super::Versions;
use crate::compile::entry::{EntryId, Owner};
use crate::render::prometheus_config::CONFIG_SECRETS;

/// Secrets are filled to this size first. It is what one edit costs to write.
const COMFORTABLE: usize = 300_000;
/// Kubernetes refuses a Secret above 1 MiB. The rest is for the marker and for the way back.
const FULL: usize = 950_000;
/// An owner may grow to this many times the room that is still free, so some is always left for the others.
const SHARE: usize = 10;

#[derive(Default)]
pub(super) struct Room {
    taken: BTreeMap<Owner, usize>,
    /// Entries that found no room.
    pub crowded: BTreeSet<EntryId>,
    pub is_freed: bool,
    /// The slots that entries have moved out of, and into, since the last write. No slot is in both, so that some
    /// order of writes always adds an entry before it removes it.
    left: BTreeSet<usize>,
    pub entered: BTreeSet<usize>,
    /// Slots whose Secrets can't be written, and why.
    closed: BTreeMap<usize, String>,
}

impl Room {
    pub fn take(&mut self, id: &EntryId, weight: usize) {
        *self.taken.entry(id.owner()).or_default() += weight;
    }

    pub fn give_back(&mut self, id: &EntryId, weight: usize) {
        let owner = id.owner();
        match self.taken.get_mut(&owner) {
            Some(taken) if *taken > weight => *taken -= weight,
            _ => drop(self.taken.remove(&owner)),
        }
    }

    pub fn moved(&mut self, from: usize, to: usize) {
        self.left.insert(from);
        self.entered.insert(to);
        self.is_freed = true;
    }

    /// After a write: the entries that are worth another try because room was freed.
    pub fn settle(&mut self) -> BTreeSet<EntryId> {
        self.left.clear();
        self.entered.clear();
        if std::mem::take(&mut self.is_freed) { std::mem::take(&mut self.crowded) } else { BTreeSet::new() }
    }
}

impl Versions {
    pub fn is_closed(&self, slot: usize) -> bool {
        self.room.closed.contains_key(&slot)
    }

    /// A slot's Secret can't be written. What was about to change in it is undone, and returned to be offered again.
    pub fn close(&mut self, slot: usize, why: &str) -> Vec<EntryId> {
        self.room.closed.insert(slot, why.to_owned());
        let is_unwritten =
            |id: &&EntryId| self.last_change(id).is_some_and(|last| last.publication == self.publication);
        let undone: Vec<_> = self.slot(slot).map(|(id, _)| id).filter(is_unwritten).cloned().collect();
        undone.iter().for_each(|id| self.undo_unwritten(id));
        undone
    }

    /// Has the closed slots tried again, and the entries that wait for them.
    pub fn reopen(&mut self) {
        self.dirty.extend(std::mem::take(&mut self.room.closed).into_keys());
        self.due.extend(std::mem::take(&mut self.room.crowded));
    }

    pub(super) fn find_room(&self, id: &EntryId, weight: usize) -> Result<usize, String> {
        let own = if *id == EntryId::Main { Some(0) } else { self.slot_of(id) };
        if let Some(why) = own.and_then(|slot| self.room.closed.get(&slot)) {
            return Err(why.clone());
        }
        if *id == EntryId::Main {
            return Ok(0);
        }
        let growth = weight.saturating_sub(self.get(id).map_or(0, |running| running.weight));
        let free: usize = self.open_slots().map(|slot| FULL.saturating_sub(self.weight_of(slot))).sum();
        let taken = self.room.taken.get(&id.owner()).copied().unwrap_or_default();
        let is_fair = growth == 0 || taken + growth <= SHARE * free.saturating_sub(growth);
        let slot = if is_fair { self.slot_for(id, weight) } else { None };
        slot.ok_or_else(|| match self.room.closed.values().next() {
            Some(why) => format!("it fits in no Secret that can be written: {why}"),
            None if !is_fair => "the config is full, apart from room that is kept for other namespaces. \
                                 Remove objects of this namespace, or make them smaller"
                .into(),
            None => format!("the config is full: its {CONFIG_SECRETS} Secrets hold no more. Select fewer objects"),
        })
    }

    /// An entry stays in its Secret while it fits, so that an edit rewrites only that one.
    pub(super) fn slot_for(&self, id: &EntryId, weight: usize) -> Option<usize> {
        let own = self.slot_of(id).zip(self.get(id));
        if let Some((slot, running)) = own {
            if slot == 0 || weight <= running.weight || self.weight_of(slot) - running.weight + weight <= FULL {
                return Some(slot);
            }
            if self.room.entered.contains(&slot) {
                return None;
            }
        }
        // Room that an entry has just left stays free until that is written, in case it must come back.
        let others = || self.open_slots().filter(|slot| !self.room.left.contains(slot));
        let fits = |limit: usize| move |slot: &usize| self.weight_of(*slot) + weight <= limit;
        let emptiest = || others().min_by_key(|slot| self.weight_of(*slot)).filter(fits(FULL));
        others().find(fits(COMFORTABLE)).or_else(emptiest)
    }

    /// While one Secret is refused no new one is begun, since the cause is likely a quota.
    fn open_slots(&self) -> impl Iterator<Item = usize> {
        let closed = &self.room.closed;
        (1..CONFIG_SECRETS).filter(|slot| closed.is_empty() || (self.weight_of(*slot) > 0 && !self.is_closed(*slot)))
    }

    fn weight_of(&self, slot: usize) -> usize {
        self.slots.get(&slot).map_or(0, |slot| slot.weight)
    }
}
