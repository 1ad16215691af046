//! All that one Secret holds, so that another process can go on exactly where this one stops.

use serde::{Deserialize, Serialize};

use super::{Change, Confirmed, Publication, Refusal, Versions};
use crate::compile::entry::{EntryId, Version};

#[derive(Clone, Default)]
pub struct Snapshot {
    pub entries: Vec<(EntryId, Version, Vec<Change>)>,
    pub notes: Notes,
    /// Only the first Secret has these two.
    pub refusals: Vec<(EntryId, Refusal)>,
    pub nudges: u64,
}

/// How far delivery had come when a Secret last changed. Its serde names are a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    pub publication: Publication,
    pub confirmed: Confirmed,
    /// Whether a replica that shows this publication's markers must have loaded all of it.
    pub is_conclusive: bool,
}

impl Versions {
    /// Notes the publication in the slots that it changes.
    pub fn stamp(&mut self, is_conclusive: bool) {
        let notes = Notes { publication: self.publication, confirmed: self.confirmed, is_conclusive };
        for slot in &self.changed {
            self.slots.entry(*slot).or_default().notes = notes;
        }
        if self.changed.iter().any(|slot| self.slot(*slot).next().is_none()) {
            // The Secret of an empty slot is deleted, and its notes with it.
            self.slots.entry(0).or_default().notes = notes;
            self.dirty.insert(0);
        }
    }

    pub fn latest_notes(&self) -> Notes {
        self.slots.values().map(|slot| slot.notes).max_by_key(|notes| notes.publication).unwrap_or_default()
    }

    pub fn snapshot(&self, slot: usize) -> Snapshot {
        let entry = |(id, version): (&EntryId, &Version)| {
            (id.clone(), version.clone(), self.changes.get(id).cloned().unwrap_or_default())
        };
        let notes = self.slots.get(&slot).map(|slot| slot.notes).unwrap_or_default();
        let mut snapshot = Snapshot { entries: self.slot(slot).map(entry).collect(), notes, ..Snapshot::default() };
        if slot == 0 {
            for (id, refusals) in &self.refusals {
                snapshot.refusals.extend(refusals.iter().map(|refusal| (id.clone(), refusal.clone())));
            }
            snapshot.refusals.extend(self.held.iter().map(|id| (id.clone(), Refusal::default())));
            snapshot.nudges = self.nudges;
        }
        snapshot
    }

    pub fn restore(&mut self, slot: usize, snapshot: Snapshot) {
        for (id, version, changes) in snapshot.entries {
            // A move that was cut short leaves an entry in two Secrets.
            let age = |last: Option<&Change>| last.map(|change| change.publication);
            if self.get(&id).is_some() && age(self.last_change(&id)) > age(changes.last()) {
                continue;
            }
            self.vacate(&id);
            self.occupy(&id, slot, version);
            self.changes.remove(&id);
            self.changes.extend((!changes.is_empty()).then_some((id, changes)));
        }
        for (id, refusal) in snapshot.refusals {
            if refusal.certain {
                self.refusals.entry(id).or_default().push(refusal);
            } else {
                self.guarded.insert(id.owner());
                self.held.insert(id);
            }
        }
        self.confirm(snapshot.notes.confirmed);
        self.publication = self.publication.max(snapshot.notes.publication);
        self.nudges = self.nudges.max(snapshot.nudges);
        self.slots.entry(slot).or_default().notes = snapshot.notes;
        self.dirty.insert(slot);
    }
}
