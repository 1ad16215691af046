//! The config Secrets, as the API server has them and as a pod's volume does.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::objects::{Content, Nature};
use crate::compile::EntryId;
use crate::compile::layout::{Destination, Markers};
use crate::compile::versions::{Snapshot, Versions};

pub struct Secret {
    pub marker: String,
    pub entries: Vec<(EntryId, Content)>,
    pub records: Snapshot,
}

/// One destination's Secrets, by slot.
#[derive(Clone, Default)]
pub struct Files(pub BTreeMap<usize, Rc<Secret>>);

impl Secret {
    /// As `layout::secret` makes it.
    pub fn of(destination: &Destination, keeps_records: bool, slot: usize, versions: &Versions) -> Option<Self> {
        let loaded = versions.slot(slot).filter(|(id, _)| destination.loads(id));
        let entries: Vec<_> = loaded.map(|(id, version)| (id.clone(), Content(version.hash))).collect();
        let records = if keeps_records { versions.snapshot(slot) } else { Snapshot::default() };
        let mut hasher = DefaultHasher::new();
        (&entries, (slot == 0).then(|| versions.nudges())).hash(&mut hasher);
        let is_needed = slot == 0 || !entries.is_empty() || !records.entries.is_empty();
        is_needed.then(|| Self { marker: hasher.finish().to_string(), entries, records })
    }
}

impl Files {
    pub fn markers(&self) -> Markers {
        self.0.iter().map(|(slot, secret)| (*slot, secret.marker.clone())).collect()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.0.values().map(|secret| &secret.marker).eq(other.0.values().map(|secret| &secret.marker))
    }

    pub fn entries(&self) -> impl Iterator<Item = &(EntryId, Content)> {
        self.0.values().flat_map(|secret| &secret.entries)
    }

    pub fn get(&self, id: &EntryId) -> Option<Content> {
        self.entries().find(|(found, _)| found == id).map(|(_, content)| *content)
    }

    pub fn jobs(&self) -> impl Iterator<Item = &(EntryId, Content)> {
        self.entries().filter(|(id, _)| id.has_jobs())
    }

    pub fn rules(&self) -> impl Iterator<Item = &(EntryId, Content)> {
        self.entries().filter(|(id, _)| !id.has_jobs())
    }
}

/// The first of these that a reload can't get past.
pub fn first_obstacle<'a>(entries: impl Iterator<Item = &'a (EntryId, Content)>) -> Option<Nature> {
    let mut seen = Vec::new();
    for (id, content) in entries {
        // An entry that is moving can be in two Secrets. Two jobs can't have one name, and two rule files are one.
        if id.has_jobs() && seen.contains(&id) {
            return Some(Nature::Refused);
        } else if matches!(content.nature(), Nature::Refused | Nature::Hangs | Nature::Crashes) {
            return Some(content.nature());
        }
        seen.push(id);
    }
    None
}
