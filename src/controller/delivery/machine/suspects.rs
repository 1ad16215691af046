//! Which changes can have caused a symptom, the likeliest first.

use std::collections::BTreeMap;

use super::Time;
use super::group::Group;
use super::symptom::Symptom;
use crate::compile::EntryId;
use crate::compile::versions::{Harm, Publication, Versions};

/// The entries that one publication changed.
pub type Suspects = (Publication, Vec<EntryId>);

/// Only a crash of Prometheus's own makes a suspect of a change that was seen to load, and only of a recent one.
pub fn rank(versions: &Versions, group: &Group, symptom: &Symptom, now: Time) -> Vec<Suspects> {
    let candidates =
        || versions.last_changes().filter(|(id, _)| group.destination.loads(id) && versions.can_take_back(id));
    // Confirmation waits for every replica, so one that can't be reached would keep a change suspect for ever.
    let has_run = if symptom.crash.is_some() { group.progress.furthest } else { 0 };
    let is_unseen = |(id, publication): &(&EntryId, Publication)| {
        *publication > has_run && !versions.confirmed().includes(id, *publication)
    };
    // Memory runs out some time after a load. Any other crash is far likelier to be a refusal at the start.
    let is_unseen_first = symptom.harm != Harm::OutOfMemory && candidates().any(|change| is_unseen(&change));
    let may_be_late = symptom.crash.is_some_and(|crash| !crash.was_killed) && !is_unseen_first;
    let doubt_from = group.crashes.doubt_from(now).filter(|_| may_be_late);
    let recent_from = doubt_from.map_or(Publication::MAX, |time| group.progress.loaded_by(time) + 1);
    let mut by_publication: BTreeMap<Publication, Vec<EntryId>> = BTreeMap::new();
    for (id, publication) in candidates().filter(|change| is_unseen(change) || change.1 >= recent_from) {
        by_publication.entry(publication).or_default().push(id.clone());
    }
    let mut ranked: Vec<_> = by_publication.into_iter().collect();
    // What came after the first crash can't have caused it.
    let first_crash = group.crashes.first_unexplained(symptom.harm).filter(|_| !is_unseen_first);
    let onset = first_crash.map_or(symptom.onset, |ended| ended.as_millis() as Publication);
    let is_too_late = |publication| symptom.crash.is_some() && publication > onset;
    ranked.sort_by_key(|(publication, _)| (is_too_late(*publication), publication.abs_diff(onset)));
    ranked
}

/// The first `stride` of them. The least likely waits for a step of its own if it has several owners' changes, as an
/// install has.
pub fn for_one_step(mut ranked: Vec<Suspects>, stride: usize) -> Vec<Suspects> {
    if let [_, .., (_, last)] = &ranked[..]
        && last.windows(2).any(|pair| pair[0].owner() != pair[1].owner())
    {
        ranked.pop();
    }
    ranked.truncate(stride);
    ranked
}
