//! Which changes Alertmanager tries together. A refused batch is halved until one change is left to blame, and the
//! changes of everyone else go between the halves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::render::alertmanager::bundle::Change;

pub type Batch = BTreeSet<Change>;

/// A namespace, or None for the platform.
type Owner = Option<Arc<str>>;

#[derive(Default)]
pub struct Batches {
    /// The halves of refused batches.
    suspects: Vec<Batch>,
    /// Those who have had a change refused. Theirs are tried apart from the others'.
    guarded: BTreeSet<Owner>,
    /// The verdicts so far, and each owner's last one.
    verdicts: u64,
    last_served: BTreeMap<Owner, u64>,
    was_common: bool,
}

fn owner(change: &Change) -> Owner {
    match change {
        Change::Platform => None,
        Change::Part(id) => Some(Arc::clone(&id.namespace)),
    }
}

impl Batches {
    /// The same until the next verdict, or until its input differs. Removals go with every batch.
    pub fn next(&self, changes: &Batch, has_removals: bool) -> Batch {
        let (common, apart) = self.sort(changes);
        // A part suits only the platform that it was checked against, so none may overtake it.
        if changes.contains(&Change::Platform) {
            return if common.contains(&Change::Platform) { common } else { [Change::Platform].into() };
        }
        let waited_longest =
            apart.into_iter().min_by_key(|batch| batch.first().and_then(|it| self.last_served.get(&owner(it))));
        waited_longest.filter(|_| self.was_common || (common.is_empty() && !has_removals)).unwrap_or(common)
    }

    /// The changes that nothing speaks against, and the batches that go apart.
    fn sort(&self, changes: &Batch) -> (Batch, Vec<Batch>) {
        let mut apart = Vec::from_iter(self.suspects.iter().map(|batch| batch & changes));
        let (mut common, mut of_guarded) = (Batch::new(), BTreeMap::<Owner, Batch>::new());
        for change in changes.iter().filter(|change| !apart.iter().any(|batch| batch.contains(change))) {
            let is_guarded = self.guarded.contains(&owner(change));
            if is_guarded { of_guarded.entry(owner(change)).or_default() } else { &mut common }.insert(change.clone());
        }
        apart.extend(of_guarded.into_values());
        apart.retain(|batch| !batch.is_empty());
        (common, apart)
    }

    pub fn loaded(&mut self, batch: &Batch) {
        self.verdicts += 1;
        self.was_common = self.sort(batch).1.is_empty();
        self.last_served.extend(batch.iter().map(|change| (owner(change), self.verdicts)));
        self.suspects.iter_mut().for_each(|suspects| suspects.retain(|change| !batch.contains(change)));
        self.suspects.retain(|suspects| !suspects.is_empty());
    }

    /// Returns the change that is to blame, once that is known.
    pub fn refused(&mut self, batch: &Batch) -> Option<Change> {
        self.loaded(batch);
        let owners = Vec::from_iter(BTreeSet::from_iter(batch.iter().map(owner)));
        let (first, second): (Batch, Batch) = match &owners[..] {
            [] => return None,
            [only] => {
                self.guarded.insert(only.clone());
                let middle = batch.iter().nth(batch.len() / 2).filter(|_| batch.len() > 1);
                let Some(middle) = middle else { return batch.first().cloned() };
                batch.iter().cloned().partition(|change| change < middle)
            }
            [None, ..] => batch.iter().cloned().partition(|change| *change == Change::Platform),
            several => batch.iter().cloned().partition(|change| owner(change) < several[several.len() / 2]),
        };
        self.suspects.extend([first, second]);
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::alertmanager::bundle::testing::id;
    use crate::syntax::testing::Rng;

    fn part(namespace: &str, name: impl ToString) -> Change {
        Change::Part(id(namespace, &name.to_string()))
    }

    /// One trial, against an Alertmanager that refuses what is `bad`. Returns what is blamed.
    fn trial(batches: &mut Batches, changes: &mut Batch, bad: &Batch) -> Option<Change> {
        let batch = batches.next(changes, false);
        assert!(!batch.is_empty() && batch.is_subset(changes));
        if batch.is_disjoint(bad) {
            batches.loaded(&batch);
            *changes = &*changes - &batch;
            return None;
        }
        batches.refused(&batch).inspect(|blamed| assert!(changes.remove(blamed)))
    }

    #[test]
    fn exactly_the_bad_changes_are_blamed_and_all_others_load() {
        let mut rng = Rng::seeded();
        for _ in 0..300 {
            let mut changes =
                Batch::from_iter((0..=rng.below(30)).map(|_| part(rng.pick(&["a", "b", "c"]), rng.below(9))));
            changes.extend(rng.one_in(2).then_some(Change::Platform));
            let bad = Batch::from_iter(changes.iter().filter(|_| rng.one_in(5)).cloned());
            let (mut batches, mut blamed) = (Batches::default(), Batch::new());
            for _ in 0..2 * changes.len() {
                blamed.extend((!changes.is_empty()).then(|| trial(&mut batches, &mut changes, &bad)).flatten());
            }
            assert_eq!((blamed, changes.len()), (bad, 0));
        }
    }

    #[test]
    fn a_namespace_that_keeps_writing_bad_objects_delays_another_by_one_trial() {
        let bad = Batch::from_iter((0..1000).map(|index| part("noisy", index)));
        let (mut batches, mut changes) = (Batches::default(), bad.clone());
        trial(&mut batches, &mut changes, &bad);
        for index in 0..50 {
            changes.insert(part("quiet", index));
            (0..2).for_each(|_| drop(trial(&mut batches, &mut changes, &bad)));
            assert!(changes.is_subset(&bad), "{index}");
        }
    }
}
