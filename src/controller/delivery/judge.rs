//! Draws the conclusions from what the replicas have loaded or refused.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::markers::Progress;
use crate::compile::{EntryId, Publication, Versions};

/// How long a restored config has to arrive before a failing replica counts against it.
const GRACE: Duration = Duration::from_secs(30);
/// A container that starts this soon after a restore may still read the refused config.
const REFRESH: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Judge {
    /// The spec's generation, and the publication that first carries it.
    generation: i64,
    first_published_in: Publication,
    loaded_generation: i64,
    /// When the last loaded config was last restored.
    restored: Option<Timestamp>,
    /// No config has been loaded everywhere since then.
    is_recovering: bool,
}

impl Judge {
    pub fn expect(&mut self, generation: i64, versions: &Versions) {
        self.generation = generation;
        self.first_published_in = versions.next_publication();
    }

    pub fn loaded_generation(&self) -> i64 {
        self.loaded_generation
    }

    /// A crash before this time was not the current config's doing.
    pub fn crashes_count_from(&self) -> Timestamp {
        self.restored.map_or(Timestamp::UNIX_EPOCH, |restored| restored + REFRESH)
    }

    /// A replica refuses the config. Returns the entries to hold back, or None while an earlier restore gets its time.
    pub fn refused(&mut self, versions: &mut Versions, now: Timestamp) -> Option<Vec<EntryId>> {
        let is_overdue = self.restored.is_some_and(|restored| now > restored + GRACE);
        if self.is_recovering && !(is_overdue && versions.has_suspects()) {
            return None;
        }
        self.restored = Some(now);
        self.is_recovering = true;
        Some(versions.refuse())
    }

    /// No replica refuses, and all have come this far. Returns the suspects that get their next trial, which waits
    /// until nothing else is on its way.
    pub fn loaded(&mut self, versions: &mut Versions, progress: Progress, has_unpublished: bool) -> Vec<EntryId> {
        let loaded = progress.last_of(versions.published());
        versions.confirm(loaded);
        if loaded >= self.first_published_in && !versions.is_refused(&EntryId::Main) {
            self.loaded_generation = self.generation;
        }
        if progress != Progress::Current || has_unpublished {
            return Vec::new();
        }
        self.is_recovering = false;
        versions.next_trial()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::testing::{admit, id};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn publish(versions: &mut Versions, monitors: &[usize]) {
        monitors.iter().for_each(|number| admit(versions, *number, "/metrics").unwrap());
        versions.written(Default::default());
    }

    #[test]
    fn a_generation_is_loaded_with_the_publication_that_carries_it() {
        let (mut judge, versions) = (Judge::default(), &mut Versions::default());
        publish(versions, &[]);
        judge.expect(7, versions);
        judge.loaded(versions, Progress::Current, true);
        assert_eq!(judge.loaded_generation(), 0);
        publish(versions, &[]);
        publish(versions, &[0]);
        judge.loaded(versions, Progress::Through(1), false);
        assert_eq!(judge.loaded_generation(), 0);
        judge.loaded(versions, Progress::Through(2), false);
        assert_eq!(judge.loaded_generation(), 7);
    }

    #[test]
    fn what_was_loaded_is_no_suspect_and_a_trial_waits_for_calm() {
        let (mut judge, versions) = (Judge::default(), &mut Versions::default());
        publish(versions, &[0]);
        judge.loaded(versions, Progress::Current, false);
        publish(versions, &[1, 2]);
        assert_eq!(judge.refused(versions, at(100)), Some(vec![id(1), id(2)]));
        assert_eq!(judge.loaded(versions, Progress::Through(1), false), []);
        assert_eq!(judge.loaded(versions, Progress::Current, true), []);
        assert_eq!(judge.loaded(versions, Progress::Current, false), [id(1)]);
    }

    #[test]
    fn one_restore_gets_time_to_arrive_before_the_next() {
        let (mut judge, versions) = (Judge::default(), &mut Versions::default());
        assert_eq!(judge.refused(versions, at(100)), Some(Vec::new()));
        assert_eq!(judge.refused(versions, at(131)), None);
        publish(versions, &[0]);
        assert_eq!(judge.refused(versions, at(130)), None);
        assert_eq!(judge.refused(versions, at(131)), Some(vec![id(0)]));
        judge.loaded(versions, Progress::Current, false);
        assert_eq!(judge.crashes_count_from(), at(133));
        assert!(judge.refused(versions, at(132)).is_some());
    }
}
