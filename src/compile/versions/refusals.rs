//! Versions that are kept out of the config: held while they are suspected, and refused once they are found out.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Publication, Versions};
use crate::compile::entry::{EntryId, Owner};

pub(super) const HELD: &str = "held back: Prometheus failed on a config with changes from this namespace, so these \
                               are tried apart from the others";
/// For one entry. Its current version, and its last good one after a rotation, can both be refused.
const MOST_REFUSALS: usize = 4;

/// What a version did to Prometheus. Its serde names are a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Harm {
    #[default]
    Refused,
    Hung,
    Looped,
    Crashed,
    OutOfMemory,
}

/// A version that is kept out of the config. Its serde names are a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Refusal {
    pub hash: u64,
    /// False for an entry that is only held.
    pub certain: bool,
    pub harm: Harm,
    /// The images and memory limits that it was found with. Empty when they are not known.
    pub runtime: String,
}

impl Harm {
    fn explain(self) -> &'static str {
        match self {
            Self::Refused => "Prometheus refused the config with this version in it. Its log says why",
            Self::Hung => "Prometheus hung while it loaded the config with this version in it. Make it smaller",
            Self::Looped => {
                "Prometheus hung while it evaluated this version: an alert's template doesn't end. Remove the loop \
                 from its labels and annotations"
            }
            Self::Crashed => "Prometheus crashed with this version in it, and runs without it. Its log says why",
            Self::OutOfMemory => {
                "Prometheus ran out of memory with this version in it, and runs without it. Make it smaller, or \
                 raise Prometheus's memory limit"
            }
        }
    }
}

impl Versions {
    pub fn held(&self) -> &BTreeSet<EntryId> {
        &self.held
    }

    /// From now on, the changes of just these owners are held instead of admitted.
    pub fn guard(&mut self, owners: BTreeSet<Owner>) {
        self.guarded = owners;
    }

    /// Undoes an entry's changes from this publication on, and holds it. Returns the hash of the version that left.
    pub fn take_back(&mut self, id: &EntryId, from: Publication) -> Option<u64> {
        let hash = self.get(id)?.hash;
        self.undo(id, from);
        self.hold(id);
        self.set_fault(id, Some(HELD.into()));
        Some(hash)
    }

    /// Keeps a version out of the config until the entry gets another, or the runtime changes.
    pub fn refuse(&mut self, id: &EntryId, hash: u64, harm: Harm, runtime: &str) {
        let refusals = self.refusals.entry(id.clone()).or_default();
        refusals.retain(|refusal| refusal.hash != hash);
        refusals.insert(0, Refusal { hash, certain: true, harm, runtime: runtime.to_owned() });
        refusals.truncate(MOST_REFUSALS);
        if self.get(id).is_some_and(|running| running.hash == hash) {
            self.undo(id, Publication::MAX);
            self.set_fault(id, Some(harm.explain().into()));
        }
        self.dirty.insert(0);
        self.due.extend([id.clone()]);
    }

    /// Has every version tried again that was refused with other images or memory limits than these.
    pub fn pardon_for(&mut self, runtime: &str) {
        let mut pardoned = Vec::new();
        for (id, refusals) in &mut self.refusals {
            for refusal in refusals {
                if refusal.runtime.is_empty() {
                    refusal.runtime = runtime.to_owned();
                } else if refusal.runtime != runtime {
                    pardoned.push(id.clone());
                }
            }
        }
        pardoned.iter().for_each(|id| self.pardon(id));
        self.due.extend(pardoned);
    }

    pub fn refuses(&self, id: &EntryId) -> bool {
        self.refusals.contains_key(id)
    }

    pub(super) fn refusal_of(&self, id: &EntryId, hash: u64) -> Option<&Refusal> {
        self.refusals.get(id)?.iter().find(|refusal| refusal.hash == hash)
    }

    /// Says why a new version may not go in now.
    pub(super) fn check_standing(&mut self, id: &EntryId, hash: u64) -> Result<(), String> {
        if let Some(refusal) = self.refusal_of(id, hash) {
            return Err(refusal.harm.explain().into());
        }
        if self.guarded.contains(&id.owner()) {
            self.hold(id);
            return Err(HELD.into());
        }
        Ok(())
    }

    fn hold(&mut self, id: &EntryId) {
        self.held.insert(id.clone());
        self.dirty.insert(0);
    }

    pub(super) fn release(&mut self, id: &EntryId) {
        if self.held.remove(id) {
            self.dirty.insert(0);
        }
    }

    pub(super) fn pardon(&mut self, id: &EntryId) {
        if self.refusals.remove(id).is_some() {
            self.dirty.insert(0);
        }
    }

    /// For when an entry's current version is in the config. A refused version on its way back must stay refused.
    pub(super) fn pardon_replaced(&mut self, id: &EntryId) {
        let mut way_back = self.changes.get(id).into_iter().flatten().filter_map(|change| change.replaced.as_ref());
        if !way_back.any(|version| self.refusal_of(id, version.hash).is_some()) {
            self.pardon(id);
        }
    }
}
