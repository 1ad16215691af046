//! Finds, by halving, the versions that made Prometheus refuse a config.

use super::Versions;
use crate::compile::entry::EntryId;
use crate::compile::stored::Refusal;

pub(super) fn explain(refusal: Refusal) -> &'static str {
    if refusal.certain {
        "Prometheus refused the config with this version in it. Its log says why"
    } else {
        "held back: Prometheus refused a config in which this had changed, and the cause is being narrowed down"
    }
}

impl Versions {
    pub fn is_refused(&self, id: &EntryId) -> bool {
        self.refused.contains_key(id)
    }

    /// Held back only for having changed together with something that was refused.
    pub fn is_suspected(&self, id: &EntryId) -> bool {
        self.refused.get(id).is_some_and(|refusal| !refusal.certain)
    }

    /// Lets every refused version be tried again, as after a change of Prometheus's version.
    pub fn pardon_all(&mut self) {
        self.trials.clear();
        if !self.refused.is_empty() {
            self.refused.clear();
            self.dirty.insert(0);
        }
    }

    pub(super) fn pardon(&mut self, id: &EntryId) {
        if self.refused.remove(id).is_some() {
            self.dirty.insert(0);
        }
    }

    /// The published versions that differ from what Prometheus last loaded, with their hashes.
    fn suspects(&self) -> impl Iterator<Item = (EntryId, u64)> {
        self.pending.iter().filter_map(|(id, pending)| {
            let hash = self.get(id)?.hash;
            // There is no config without a main file, so a first one can't be held back.
            let can_go_back = pending.loaded.is_some() || *id != EntryId::Main;
            let differs = pending.loaded.as_ref().is_none_or(|(_, loaded)| *loaded != hash);
            (can_go_back && differs && pending.publication <= self.published).then(|| (id.clone(), hash))
        })
    }

    pub fn has_suspects(&self) -> bool {
        self.suspects().next().is_some()
    }

    /// Prometheus refused the config: holds back everything that changed since it last loaded one, and returns it.
    pub fn refuse(&mut self) -> Vec<EntryId> {
        let mut suspects: Vec<_> = self.suspects().collect();
        suspects.sort();
        let certain = suspects.len() == 1;
        self.refused.extend(suspects.iter().map(|(id, hash)| (id.clone(), Refusal { hash: *hash, certain })));
        let suspects: Vec<_> = suspects.into_iter().map(|(id, _)| id).collect();
        if suspects.len() > 1 {
            self.trials.extend(suspects.chunks(suspects.len().div_ceil(2)).rev().map(<[EntryId]>::to_vec));
        }
        self.restores += 1;
        self.dirty.insert(0);
        suspects
    }

    /// Releases the next group of suspects. Halving the refused groups finds the culprits and frees the rest.
    pub fn next_trial(&mut self) -> Vec<EntryId> {
        let group = self.trials.pop().unwrap_or_default();
        group.iter().for_each(|id| self.pardon(id));
        group
    }
}
