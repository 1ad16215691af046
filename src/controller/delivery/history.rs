//! The markers that each Secret of a destination has had, to tell how far a replica has come. Pure.

use std::collections::BTreeMap;

use super::layout::Markers;

#[derive(Default)]
pub struct MarkerHistory {
    /// For each bucket, its publications in order. No marker means that the Secret was deleted.
    buckets: BTreeMap<usize, Vec<(u64, Option<String>)>>,
}

/// Bounds the history while no replica loads anything.
const LONGEST: usize = 64;

impl MarkerHistory {
    pub fn publish(&mut self, publication: u64, bucket: usize, marker: Option<String>) {
        let history = self.buckets.entry(bucket).or_default();
        if history.last().and_then(|(_, last)| last.as_ref()) == marker.as_ref() {
            return;
        }
        history.push((publication, marker));
        if history.len() > LONGEST {
            history.remove(0);
        }
    }

    pub fn current(&self) -> Markers {
        self.buckets.iter().filter_map(|(bucket, history)| Some((*bucket, history.last()?.1.clone()?))).collect()
    }

    /// The last publication that a replica with these markers has loaded whole. Under steady edits a replica is
    /// never up to date, and this is how older changes still come to count as loaded.
    pub fn loaded(&self, markers: &Markers) -> u64 {
        if markers.keys().any(|bucket| self.buckets.get(bucket).is_none_or(Vec::is_empty)) {
            return 0;
        }
        let first_missing = |(bucket, history): (&usize, &Vec<(u64, Option<String>)>)| {
            let found = history.iter().rposition(|(_, marker)| marker.as_ref() == markers.get(bucket));
            match found {
                None if markers.contains_key(bucket) => Some(1),
                _ => history.get(found.map_or(0, |index| index + 1)).map(|(publication, _)| *publication),
            }
        };
        self.buckets.iter().filter_map(first_missing).min().map_or(u64::MAX, |publication| publication - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_has_loaded_up_to_its_first_missing_change() {
        let mut history = MarkerHistory::default();
        for (publication, bucket, marker) in [(1, 0, Some("a")), (2, 1, Some("b")), (3, 0, Some("c")), (4, 1, None)] {
            history.publish(publication, bucket, marker.map(String::from));
        }
        let loaded = |markers: &[(usize, &str)]| {
            history.loaded(&markers.iter().map(|(bucket, hash)| (*bucket, hash.to_string())).collect())
        };
        assert_eq!(loaded(&[]), 0);
        assert_eq!(loaded(&[(0, "a"), (1, "b")]), 2);
        assert_eq!(loaded(&[(0, "c"), (1, "b")]), 3);
        assert_eq!(loaded(&[(0, "c")]), u64::MAX);
        assert_eq!(loaded(&[(0, "c"), (1, "edited")]), 0);
        assert_eq!(loaded(&[(0, "c"), (9, "foreign")]), 0);
    }
}
