//! The markers that each Secret of a destination has had, to tell how far a replica has come.

use std::collections::BTreeMap;

use crate::compile::Publication;
use crate::compile::layout::Markers;

/// Bounds the history while no replica loads anything.
const LONGEST: usize = 64;

/// How much of the config a replica has loaded. More is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// Nothing that this process has published.
    Nothing,
    /// This publication and all before it, but not the next.
    Through(Publication),
    /// Everything that is in the Secrets.
    Current,
}

#[derive(Default)]
pub struct MarkerHistory {
    /// For each slot, its writes in order.
    slots: BTreeMap<usize, Vec<Write>>,
}

struct Write {
    publication: Publication,
    /// None when the Secret was deleted.
    marker: Option<String>,
}

impl Progress {
    /// The last whole publication that it includes, or 0.
    pub fn last_of(self, published: Publication) -> Publication {
        match self {
            Self::Nothing => 0,
            Self::Through(publication) => publication.min(published),
            Self::Current => published,
        }
    }

    fn before(publication: Publication) -> Self {
        if publication > 1 { Self::Through(publication - 1) } else { Self::Nothing }
    }
}

impl MarkerHistory {
    pub fn publish(&mut self, publication: Publication, slot: usize, marker: Option<String>) {
        let writes = self.slots.entry(slot).or_default();
        if writes.last().and_then(|last| last.marker.as_ref()) == marker.as_ref() {
            return;
        }
        writes.push(Write { publication, marker });
        if writes.len() > LONGEST {
            writes.remove(0);
        }
    }

    pub fn current(&self) -> Markers {
        self.slots.iter().filter_map(|(slot, writes)| Some((*slot, writes.last()?.marker.clone()?))).collect()
    }

    /// Under steady edits a replica is never up to date, and this is how older changes still come to count as loaded.
    pub fn progress(&self, loaded: &Markers) -> Progress {
        if loaded.keys().any(|slot| !self.slots.contains_key(slot)) {
            return Progress::Nothing;
        }
        let of_slots = self.slots.iter().map(|(slot, writes)| progress_in(writes, loaded.get(slot)));
        of_slots.min().unwrap_or(Progress::Current)
    }
}

fn progress_in(writes: &[Write], loaded: Option<&String>) -> Progress {
    let first_missing = match writes.iter().rposition(|write| write.marker.as_ref() == loaded) {
        Some(index) => writes.get(index + 1),
        None if loaded.is_none() => writes.first(),
        // A marker that we never wrote.
        None => return Progress::Nothing,
    };
    first_missing.map_or(Progress::Current, |write| Progress::before(write.publication))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_has_loaded_up_to_its_first_missing_change() {
        let mut history = MarkerHistory::default();
        for (publication, slot, marker) in [(1, 0, Some("a")), (2, 1, Some("b")), (3, 0, Some("c")), (4, 1, None)] {
            history.publish(publication, slot, marker.map(String::from));
        }
        let progress = |markers: &[(usize, &str)]| {
            history.progress(&markers.iter().map(|(slot, hash)| (*slot, hash.to_string())).collect())
        };
        assert_eq!(progress(&[]), Progress::Nothing);
        assert_eq!(progress(&[(0, "a"), (1, "b")]), Progress::Through(2));
        assert_eq!(progress(&[(0, "c"), (1, "b")]), Progress::Through(3));
        assert_eq!(progress(&[(0, "c")]), Progress::Current);
        assert_eq!(progress(&[(0, "c"), (1, "edited")]), Progress::Nothing);
        assert_eq!(progress(&[(0, "c"), (9, "foreign")]), Progress::Nothing);
    }
}
