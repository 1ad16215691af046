//! Who is tried apart from the others, in what order, and how long an offender waits.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use super::Time;
use crate::compile::versions::Harm;
use crate::compile::{EntryId, Owner};

/// An owner's changes are tried apart for this long after one of them did harm.
const REMEMBERED: Duration = Duration::from_secs(3600);

/// Held entries that are tried together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    pub entries: Vec<EntryId>,
    /// For suspects of a crash: how long Prometheus must run with them.
    pub watch: Option<Duration>,
}

struct Offender {
    watch: Option<Duration>,
    pause: Duration,
    since: Time,
}

#[derive(Default)]
pub struct Trials {
    queue: VecDeque<Batch>,
    offenders: BTreeMap<Owner, Offender>,
}

impl Trials {
    /// Suspects that failed together are tried in halves. Owners are parted first, so that the others are soon free.
    pub fn add(&mut self, suspects: Batch) {
        let Batch { mut entries, watch } = suspects;
        entries.sort_by_cached_key(EntryId::owner);
        let owners: Vec<_> = entries.chunk_by(|one, next| one.owner() == next.owner()).map(<[_]>::len).collect();
        let half = if owners.len() > 1 { owners[..owners.len() / 2].iter().sum() } else { entries.len() / 2 };
        let second = entries.split_off(half);
        let halves = [entries, second].into_iter().filter(|entries| !entries.is_empty());
        self.queue.extend(halves.map(|entries| Batch { entries, watch }));
    }

    /// Each offence doubles the time before the owner's next trial, so that it can't keep Prometheus in trouble.
    pub fn offended(&mut self, owner: Owner, harm: Harm, watch: Option<Duration>, now: Time) {
        let (shortest, longest) = if harm == Harm::Refused { (1, 30) } else { (15, 1800) };
        let known = self.offenders.remove(&owner);
        let pause = known.as_ref().map_or(Duration::ZERO, |known| known.pause * 2);
        let pause = pause.clamp(Duration::from_secs(shortest), Duration::from_secs(longest));
        let watch = watch.or(known.and_then(|known| known.watch));
        self.offenders.insert(owner, Offender { watch, pause, since: now });
    }

    /// For a suspect who has replaced the version in doubt, so that no trial can clear or convict it.
    pub fn distrust(&mut self, owner: Owner, now: Time) {
        self.offenders.entry(owner).or_insert(Offender { watch: None, pause: Duration::ZERO, since: now });
    }

    /// The owners whose changes may not go out with the others'.
    pub fn guarded(&self, now: Time) -> BTreeSet<Owner> {
        let offenders = self.offenders.iter().filter(|(_, offender)| now < offender.since + REMEMBERED);
        let suspects = self.queue.iter().flat_map(|batch| &batch.entries).map(EntryId::owner);
        offenders.map(|(owner, _)| owner.clone()).chain(suspects).collect()
    }

    /// Suspects who have done no harm before come first.
    pub fn next(&mut self, held: &BTreeSet<EntryId>, now: Time) -> Option<Batch> {
        self.offenders.retain(|_, offender| now < offender.since + REMEMBERED);
        for batch in &mut self.queue {
            batch.entries.retain(|id| held.contains(id));
        }
        self.queue.retain(|batch| !batch.entries.is_empty());
        let may_go = |owner: &Owner| self.offenders.get(owner).is_none_or(|offender| offender.may_go(now));
        let is_clean = |batch: &Batch| batch.entries.iter().all(|id| !self.offenders.contains_key(&id.owner()));
        let is_free = |batch: &Batch| batch.entries.iter().any(|id| may_go(&id.owner()));
        if let Some(index) = self.queue.iter().position(is_clean).or_else(|| self.queue.iter().position(is_free)) {
            return self.queue.remove(index);
        }
        let waiting = |(owner, offender): (&Owner, &Offender)| {
            let entries: Vec<_> = held.iter().filter(|id| id.owner() == *owner).cloned().collect();
            (offender.may_go(now) && !entries.is_empty()).then_some(Batch { entries, watch: offender.watch })
        };
        self.queue.extend(self.offenders.iter().filter_map(waiting));
        let first_free = self.queue.iter().position(is_free)?;
        self.queue.remove(first_free)
    }
}

impl Offender {
    fn may_go(&self, now: Time) -> bool {
        now >= self.since + self.pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::testing::{job, rule};

    #[test]
    fn owners_are_parted_before_their_entries_and_offenders_come_last() {
        let held = BTreeSet::from([job("a", 0), job("b", 0), rule("a", 1), rule("a", 2)]);
        let mut trials = Trials::default();
        trials.offended(job("a", 0).owner(), Harm::Refused, None, Time::ZERO);
        trials.add(Batch { entries: held.iter().cloned().collect(), watch: None });
        let mut next = |second| trials.next(&held, Time::from_secs(second)).map(|batch| batch.entries.len());
        assert_eq!([next(0), next(0), next(1)], [Some(1), None, Some(3)]);
    }

    #[test]
    fn each_offence_doubles_the_pause_and_an_hour_ends_the_guard() {
        let (mut trials, held) = (Trials::default(), BTreeSet::from([job("a", 0)]));
        (0..3).for_each(|_| trials.offended(job("a", 0).owner(), Harm::Crashed, None, Time::ZERO));
        assert_eq!([59, 60].map(|second| trials.next(&held, Time::from_secs(second)).is_some()), [false, true]);
        assert_eq!([3599, 3600].map(|second| trials.guarded(Time::from_secs(second)).len()), [1, 0]);
    }
}
