//! The way back: what each change replaced, kept until the change has been loaded and has run for a while.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Publication, Versions};
use crate::compile::entry::{EntryId, Version};

#[derive(Clone)]
pub struct Change {
    pub publication: Publication,
    /// None when the entry was new.
    pub replaced: Option<Version>,
    /// The slot that the entry was in.
    pub slot: Option<usize>,
}

/// The last publication that every ready replica was seen to load. Jobs and rules can have different replicas. Its
/// serde names are a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Confirmed {
    pub jobs: Publication,
    pub rules: Publication,
}

impl Confirmed {
    pub fn includes(self, id: &EntryId, publication: Publication) -> bool {
        (!id.has_jobs() || publication <= self.jobs) && (!id.has_rules() || publication <= self.rules)
    }
}

/// What decides which changes are given up. The same again would give up no more.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Sweep {
    trusted: Publication,
    confirmed: Confirmed,
    /// Where new changes begin. Past what is confirmed it makes no difference, as none of those is given up.
    current: Publication,
}

impl Versions {
    pub fn confirmed(&self) -> Confirmed {
        self.confirmed
    }

    pub fn confirm(&mut self, loaded: Confirmed) {
        let known = self.confirmed;
        self.confirmed = Confirmed { jobs: known.jobs.max(loaded.jobs), rules: known.rules.max(loaded.rules) };
    }

    /// Gives up the way back from the confirmed changes up to this publication.
    pub fn trust_through(&mut self, publication: Publication) {
        let confirmed = self.confirmed;
        self.undone.retain(|id, undone| !confirmed.includes(id, *undone));
        // After an install every entry has a change, and going through them all is a third of what an edit costs.
        let current = self.publication.min(confirmed.jobs.max(confirmed.rules).saturating_add(1));
        let sweep = Sweep { trusted: publication, confirmed, current };
        if std::mem::replace(&mut self.last_sweep, sweep) == sweep {
            return;
        }
        self.changes.retain(|id, changes| {
            changes.retain(|change| change.publication > publication || !confirmed.includes(id, change.publication));
            !changes.is_empty()
        });
    }

    /// Each entry that has a way back, with the publication of its last change.
    pub fn last_changes(&self) -> impl Iterator<Item = (&EntryId, Publication)> {
        self.changes.iter().filter_map(|(id, changes)| Some((id, changes.last()?.publication)))
    }

    /// The entries whose last change is in this publication. Call it once, at its end.
    pub fn take_published(&mut self) -> BTreeSet<EntryId> {
        let mut entries = std::mem::take(&mut self.changing);
        entries.retain(|id| self.last_change(id).is_some_and(|last| last.publication == self.publication));
        entries
    }

    /// A replica that has loaded this publication or a later one has the entry's version that is in the config.
    #[cfg(test)]
    pub fn in_config_since(&self, id: &EntryId) -> Publication {
        let changed = self.last_change(id).map(|last| last.publication);
        changed.max(self.undone.get(id).copied()).unwrap_or_default()
    }

    /// The version that a publication had, going by the way back. For 0, which is unknown, the current one.
    pub fn as_of(&self, id: &EntryId, publication: Publication) -> Option<&Version> {
        let mut changes = self.changes.get(id).into_iter().flatten().filter(|_| publication > 0);
        changes.find(|change| change.publication > publication).map_or(self.get(id), |next| next.replaced.as_ref())
    }

    pub fn was_undone_after(&self, id: &EntryId, publication: Publication) -> bool {
        self.undone.get(id).is_some_and(|undone| *undone > publication)
    }

    pub(super) fn last_change(&self, id: &EntryId) -> Option<&Change> {
        self.changes.get(id)?.last()
    }

    /// Whether an entry's last change can be undone. There is no config without a main file.
    pub fn can_take_back(&self, id: &EntryId) -> bool {
        let has_way_back = self.last_change(id).is_some_and(|last| last.replaced.is_some() || *id != EntryId::Main);
        has_way_back && self.slot_of(id).is_some_and(|slot| !self.is_closed(slot))
    }

    /// However often an entry is edited, three versions are kept at most: the one before this change, the last that
    /// was confirmed, and the last that was trusted.
    pub(super) fn note_change(&mut self, id: &EntryId, replaced: Option<Version>) {
        let change = Change { publication: self.publication, replaced, slot: self.slot_of(id) };
        let is_confirmed = |change: &Change| self.confirmed.includes(id, change.publication);
        let mut changes = self.changes.remove(id).unwrap_or_default();
        changes.dedup_by(|later, earlier| {
            let are_alike = is_confirmed(later) == is_confirmed(earlier);
            if are_alike {
                earlier.publication = later.publication;
            }
            are_alike
        });
        // A version that is replaced before it was seen to load must never pass for confirmed.
        if let Some(unseen) = changes.last_mut().filter(|last| !is_confirmed(last)) {
            unseen.publication = self.publication;
        }
        changes.reserve_exact(1);
        changes.push(change);
        self.changes.insert(id.clone(), changes);
        self.changing.insert(id.clone());
    }

    /// Undoes an entry's changes from this publication on, and at least its last. It passes over refused versions,
    /// but never takes the entry out for being unconfirmed: that version gets a step of its own.
    pub(super) fn undo(&mut self, id: &EntryId, from: Publication) {
        let mut undone = self.pop_change(id);
        while let Some(version) = undone.as_ref().and_then(|change| change.replaced.as_ref())
            && (self.refusal_of(id, version.hash).is_some()
                || self.last_change(id).is_some_and(|last| last.publication >= from && last.replaced.is_some()))
        {
            undone = self.pop_change(id);
        }
        // A version that was replaced before it was seen to load shares its successor's publication.
        let unseen_from = undone.as_ref().map_or(from, |change| change.publication.min(from));
        let restored = undone.and_then(|change| change.replaced);
        if let Some(unseen) = self.changes.get_mut(id).and_then(|changes| changes.last_mut())
            && unseen.publication >= unseen_from
        {
            unseen.publication = self.publication;
            self.changing.insert(id.clone());
        }
        match restored.and_then(|version| Some((self.slot_for(id, version.weight)?, version))) {
            Some((slot, version)) => self.place(id, slot, version),
            None => self.withdraw(id),
        }
        self.undone.insert(id.clone(), self.publication);
    }

    /// Puts an entry back to where the Secrets still have it.
    pub(super) fn undo_unwritten(&mut self, id: &EntryId) {
        if self.last_change(id).is_some_and(|last| last.replaced.is_none() && *id == EntryId::Main) {
            return;
        }
        match self.pop_change(id).and_then(|change| change.slot.zip(change.replaced)) {
            Some((slot, version)) => self.place(id, slot, version),
            None => self.withdraw(id),
        }
        // What is left of its changes has been written.
        if let Some(last) = self.changes.get_mut(id).and_then(|changes| changes.last_mut()) {
            last.publication = last.publication.min(self.publication - 1);
        }
    }

    fn pop_change(&mut self, id: &EntryId) -> Option<Change> {
        let changes = self.changes.get_mut(id)?;
        let last = changes.pop();
        if changes.is_empty() {
            self.changes.remove(id);
        }
        last
    }
}
