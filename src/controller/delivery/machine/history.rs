//! The configs that one destination has had, to tell from a replica's markers how far it has come.

use std::collections::VecDeque;

use super::Time;
use crate::compile::layout::Markers;
use crate::compile::versions::Publication;

/// Bounds the history while a replica loads nothing.
const LONGEST: usize = 64;

/// A publication that changed this destination's config.
#[derive(Clone, Default)]
pub struct Published {
    pub publication: Publication,
    pub markers: Markers,
    /// When its last Secret was written, or later.
    pub written: Time,
    /// No reload can have read one part before it and another after it. So its markers alone show that it is loaded.
    pub is_conclusive: bool,
    /// How many of this destination's entries it gave a new version.
    pub changes: usize,
    /// It changed nothing but a marker.
    pub is_empty: bool,
    /// An earlier process wrote it.
    pub is_restored: bool,
}

#[derive(Default)]
pub struct History {
    earlier: VecDeque<Published>,
    latest: Published,
}

impl History {
    pub fn latest(&self) -> &Published {
        &self.latest
    }

    pub fn push(&mut self, published: Published) {
        self.earlier.push_back(std::mem::replace(&mut self.latest, published));
        if self.earlier.len() > LONGEST {
            self.earlier.pop_front();
        }
    }

    pub fn forget_before(&mut self, publication: Publication) {
        self.earlier.retain(|earlier| earlier.publication >= publication);
    }

    /// None for a mix of two configs, and for one from before this process.
    pub fn with(&self, markers: &Markers) -> Option<&Published> {
        self.newest_first().find(|published| published.markers == *markers)
    }

    pub fn changes_in(&self, publication: Publication) -> usize {
        let published = self.newest_first().find(|published| published.publication == publication);
        published.map_or(0, |published| published.changes)
    }

    /// The last publication that was whole at this time, or 0.
    pub fn written_by(&self, time: Time) -> Publication {
        self.newest_first().find(|published| published.written <= time).map_or(0, |published| published.publication)
    }

    /// A replica with this publication also has the later ones that left its destination as it was. This is the last.
    pub fn through(&self, publication: Publication) -> Publication {
        if publication == 0 {
            return 0;
        }
        let later = self.newest_first().take_while(|published| published.publication > publication);
        later.last().map_or(Publication::MAX, |next| next.publication - 1)
    }

    fn newest_first(&self) -> impl Iterator<Item = &Published> {
        [&self.latest].into_iter().chain(self.earlier.iter().rev())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_has_come_up_to_its_first_missing_change() {
        let markers = |first: &str, second: &str| Markers::from([(0, first.into()), (1, second.into())]);
        let mut history = History::default();
        for (publication, markers) in [(10, markers("a", "b")), (20, markers("c", "d"))] {
            history.push(Published { publication, markers, ..Published::default() });
        }
        let through = |markers| history.with(&markers).map(|published| history.through(published.publication));
        assert_eq!(through(markers("a", "b")), Some(19));
        assert_eq!(through(markers("c", "d")), Some(Publication::MAX));
        assert_eq!(through(markers("a", "d")), None);
        assert_eq!(through(Markers::new()), Some(0));
    }
}
