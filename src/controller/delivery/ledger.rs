//! Which version of each object is in the config, in which Secret, and whether Prometheus has loaded it. Pure.

mod refusals;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::refusals::Refusal;
use super::record::{self, Record, Records};
use crate::controller::catalog::{MonitorId, Source};
use crate::monitors::Compiled;
use crate::render::prometheus_config::CONFIG_SECRETS;

/// Secrets are filled to this size first. It is what one edit costs to write.
const COMFORTABLE: usize = 300_000;
/// Kubernetes refuses a Secret above 1 MiB. The rest is for the marker and for sources kept during a change.
const FULL: usize = 950_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum EntryId {
    /// The main file, with the built-in jobs and alerts. It has the first Secret to itself.
    Main,
    /// The user's hand-written scrape configs.
    Additional,
    Monitor(MonitorId),
}

#[derive(Default, Hash)]
pub struct Output {
    pub main_file: Option<String>,
    pub parts: Vec<Compiled>,
}

pub struct Entry {
    pub bucket: usize,
    pub source: Arc<Source>,
    /// None for a restored entry until it has been compiled again.
    pub output: Option<Output>,
    hash: u64,
    weight: usize,
}

/// What one Secret holds. Writing it looks at no other, so that its cost doesn't grow with the cluster.
#[derive(Default)]
struct Bucket {
    entries: BTreeMap<EntryId, Entry>,
    weight: usize,
}

/// A change that Prometheus has not been seen to load.
struct Pending {
    publication: u64,
    /// What it last loaded, with that output's hash.
    loaded: Option<(Arc<Source>, u64)>,
}

#[derive(Default)]
pub struct Versions {
    buckets: BTreeMap<usize, Bucket>,
    /// The bucket of each entry.
    places: BTreeMap<EntryId, usize>,
    pending: HashMap<EntryId, Pending>,
    /// The last publication that is known to be loaded.
    confirmed: u64,
    refused: BTreeMap<EntryId, Refusal>,
    /// Groups of suspects to try again, one group at a time.
    trials: Vec<Vec<EntryId>>,
    /// Objects that found no room, and whether some has been freed since.
    crowded: (BTreeSet<EntryId>, bool),
    /// Counts restores. It is part of the config, because Prometheus doesn't reload files that equal the last good
    /// ones, even when a failed reload has half replaced them.
    pub restores: u64,
    /// The number of the last publication. Changes since then belong to the next.
    pub published: u64,
    /// Buckets whose Secrets are out of date.
    pub dirty: BTreeSet<usize>,
}

impl Versions {
    pub fn restore(&mut self, bucket: usize, records: Records) {
        for Record { id, source, hash, pending, loaded } in records.entries {
            self.vacate(&id);
            if pending {
                self.pending.insert(id.clone(), Pending { publication: 1, loaded });
            }
            self.occupy(id, Entry { bucket, source, output: None, hash, weight: 0 });
        }
        let suspects: Vec<_> =
            records.refused.iter().filter(|(_, refusal)| !refusal.certain).map(|(id, _)| id.clone()).collect();
        self.trials.extend((!suspects.is_empty()).then_some(suspects));
        self.refused.extend(records.refused);
        self.restores = self.restores.max(records.restores);
        self.dirty.insert(bucket);
    }

    pub fn records(&self, bucket: usize) -> Records {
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
        let mut records = Records { entries: self.bucket(bucket).map(record).collect(), ..Records::default() };
        if bucket == 0 {
            records.refused = self.refused.iter().map(|(id, refusal)| (id.clone(), *refusal)).collect();
            records.restores = self.restores;
        }
        records
    }

    pub fn get(&self, id: &EntryId) -> Option<&Entry> {
        self.buckets.get(self.places.get(id)?)?.entries.get(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &EntryId> {
        self.places.keys().chain(self.refused.keys())
    }

    pub fn monitor_count(&self) -> usize {
        self.places.len()
            - [EntryId::Main, EntryId::Additional].iter().filter(|id| self.places.contains_key(id)).count()
    }

    pub fn bucket(&self, bucket: usize) -> impl Iterator<Item = (&EntryId, &Entry)> {
        self.buckets.get(&bucket).into_iter().flat_map(|bucket| &bucket.entries)
    }

    pub fn buckets(&self) -> impl Iterator<Item = usize> {
        self.buckets.keys().copied()
    }

    /// The versions to try in order: the current one, the one in the config, and the one last loaded.
    pub fn candidates(&self, id: &EntryId, current: &Arc<Source>) -> Vec<Arc<Source>> {
        let published = self.get(id).map(|entry| &entry.source);
        let loaded = self.pending.get(id).and_then(|pending| pending.loaded.as_ref()).map(|(source, _)| source);
        let mut candidates: Vec<_> = [Some(current), published, loaded].into_iter().flatten().cloned().collect();
        // An object that was deleted and made again inherits nothing.
        candidates.retain(|source| source.uid == current.uid);
        candidates.dedup();
        candidates
    }

    /// Puts a version into the config, or says why not.
    pub fn admit(&mut self, id: &EntryId, source: Arc<Source>, output: Output, is_current: bool) -> Result<(), String> {
        let mut hasher = DefaultHasher::new();
        output.hash(&mut hasher);
        let hash = hasher.finish();
        match self.refused.get(id) {
            Some(refusal) if refusal.hash == hash => return Err(refusal.explain()),
            Some(_) if is_current => self.pardon(id),
            _ => {}
        }
        let weight = output.size() + record::weight(&source);
        let Some(bucket) = self.find_room(id, weight) else {
            self.crowded.0.insert(id.clone());
            return Err(format!("the config is full: its {CONFIG_SECRETS} Secrets hold no more. Select fewer objects"));
        };
        if is_current {
            self.crowded.0.remove(id);
        }
        let before = self.vacate(id);
        if before.as_ref().is_none_or(|before| before.hash != hash) {
            let loaded = before.as_ref().map(|before| (Arc::clone(&before.source), before.hash));
            self.pending.entry(id.clone()).or_insert(Pending { publication: 0, loaded }).publication =
                self.published + 1;
        }
        if before.as_ref().is_none_or(|before| (before.hash, before.bucket, &before.source) != (hash, bucket, &source))
        {
            self.dirty.extend(before.as_ref().map(|before| before.bucket).into_iter().chain([bucket]));
        }
        self.crowded.1 |= before.is_some_and(|before| before.weight > weight);
        self.occupy(id.clone(), Entry { bucket, source, output: Some(output), hash, weight });
        Ok(())
    }

    /// Takes an object out of the config.
    pub fn withdraw(&mut self, id: &EntryId) {
        self.pending.remove(id);
        if let Some(entry) = self.vacate(id) {
            self.dirty.insert(entry.bucket);
            self.crowded.1 = true;
        }
    }

    /// Forgets an object that is deleted or no longer selected.
    pub fn remove(&mut self, id: &EntryId) {
        self.withdraw(id);
        self.pardon(id);
        self.crowded.0.remove(id);
    }

    /// The objects that are worth another try because room was freed.
    pub fn take_crowded(&mut self) -> BTreeSet<EntryId> {
        if std::mem::take(&mut self.crowded.1) { std::mem::take(&mut self.crowded.0) } else { BTreeSet::new() }
    }

    /// Notes that a restored bucket is loaded as it was stored.
    pub fn confirm_bucket(&mut self, bucket: usize) {
        let members = self.buckets.get(&bucket).into_iter().flat_map(|bucket| bucket.entries.keys());
        members.for_each(|id| drop(self.pending.remove(id)));
    }

    pub fn confirm(&mut self, loaded: u64) {
        // While no replica is ready, every entry is pending.
        if loaded > self.confirmed {
            self.confirmed = loaded;
            self.pending.retain(|_, pending| pending.publication > loaded);
            self.pending.shrink_to_fit();
        }
    }

    /// An object stays in its Secret while it fits, so that an edit rewrites only that one.
    fn find_room(&self, id: &EntryId, weight: usize) -> Option<usize> {
        let own = self.get(id).map(|entry| (entry.bucket, entry.weight));
        let used = |bucket: usize| {
            let without = own.filter(|(own, _)| *own == bucket).map_or(0, |(_, weight)| weight);
            self.buckets.get(&bucket).map_or(0, |bucket| bucket.weight) - without
        };
        let fits = |limit: usize| move |bucket: &usize| used(*bucket) + weight <= limit;
        if *id == EntryId::Main {
            return Some(0);
        }
        let stay = own.map(|(bucket, _)| bucket).filter(fits(FULL));
        let emptiest = || (1..CONFIG_SECRETS).min_by_key(|bucket| used(*bucket)).filter(fits(FULL));
        stay.or_else(|| (1..CONFIG_SECRETS).find(fits(COMFORTABLE))).or_else(emptiest)
    }

    fn occupy(&mut self, id: EntryId, entry: Entry) {
        self.places.insert(id.clone(), entry.bucket);
        let bucket = self.buckets.entry(entry.bucket).or_default();
        bucket.weight += entry.weight;
        bucket.entries.insert(id, entry);
    }

    fn vacate(&mut self, id: &EntryId) -> Option<Entry> {
        let bucket = self.buckets.get_mut(&self.places.remove(id)?)?;
        bucket.entries.remove(id).inspect(|entry| bucket.weight -= entry.weight)
    }
}

impl Output {
    fn size(&self) -> usize {
        self.main_file.as_ref().map_or(0, String::len) + self.parts.iter().map(Compiled::size).sum::<usize>()
    }
}

#[cfg(test)]
mod tests;
