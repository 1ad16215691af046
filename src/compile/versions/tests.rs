use super::*;
use crate::compile::testing::{id, job, version};

/// Offers a version whose hash is its generation, and returns the fault.
fn offer(versions: &mut Versions, id: &EntryId, generation: u64, weight: usize) -> Option<String> {
    versions.offer(id, Wanted::Version(version(generation as i64, generation, weight)));
    versions.faults().get(id).cloned()
}

/// Ends the publication, and begins the next. Returns the slots that were written.
fn publish(versions: &mut Versions) -> Vec<usize> {
    versions.stamp(true);
    let slots = versions.take_dirty();
    versions.written();
    versions.begin(versions.publication + 10);
    slots
}

fn load(versions: &mut Versions) {
    versions.confirm(Confirmed { jobs: versions.publication, rules: versions.publication });
    publish(versions);
}

fn running(versions: &Versions, id: &EntryId) -> Option<u64> {
    versions.get(id).map(|version| version.hash)
}

fn restarted(versions: &Versions) -> Versions {
    let mut restarted = Versions::default();
    versions.slots().chain([0]).for_each(|slot| restarted.restore(slot, versions.snapshot(slot)));
    restarted
}

#[test]
fn twenty_thousand_monitors_fit_and_an_edit_touches_one_secret() {
    let mut versions = Versions::default();
    assert!((0..20_000).all(|number| offer(&mut versions, &id(number), 1, 2000).is_none()));
    load(&mut versions);
    offer(&mut versions, &id(7), 1, 2000);
    assert!(publish(&mut versions).is_empty());
    offer(&mut versions, &id(7), 2, 2000);
    assert_eq!(publish(&mut versions).len(), 1);
}

#[test]
fn a_namespace_that_fills_the_config_leaves_room_for_the_others() {
    let mut versions = Versions::default();
    offer(&mut versions, &job("b", 0), 1, 1000);
    let first_out = (0..1000).find(|number| offer(&mut versions, &job("a", *number), 1, 200_000).is_some()).unwrap();
    assert!(versions.faults()[&job("a", first_out)].contains("the config is full"));
    assert_eq!(offer(&mut versions, &job("b", 0), 2, 100_000), None);
    publish(&mut versions);
    versions.offer(&job("a", 0), Wanted::Nothing);
    publish(&mut versions);
    assert_eq!(versions.due.in_order(), [job("a", first_out)]);
}

#[test]
fn a_version_that_finds_no_room_leaves_the_running_one() {
    let mut versions = Versions::default();
    offer(&mut versions, &id(0), 1, 1000);
    assert!(offer(&mut versions, &id(0), 2, 2_000_000).is_some());
    assert_eq!(running(&versions, &id(0)), Some(1));
}

#[test]
fn an_entry_stays_where_it_is_when_its_new_secret_is_refused() {
    let mut versions = Versions::default();
    offer(&mut versions, &id(0), 1, 200_000);
    offer(&mut versions, &id(1), 1, 1000);
    load(&mut versions);
    offer(&mut versions, &id(1), 2, 800_000);
    assert_eq!(versions.take_dirty(), [2, 1]);
    assert_eq!(versions.close(2, "quota"), [id(1)]);
    assert!(offer(&mut versions, &id(1), 2, 800_000).unwrap().contains("quota"));
    assert_eq!((versions.slot_of(&id(1)), running(&versions, &id(1))), (Some(1), Some(1)));
}

#[test]
fn the_way_back_outlives_a_restart_and_any_number_of_edits() {
    let mut versions = Versions::default();
    offer(&mut versions, &id(0), 1, 1);
    load(&mut versions);
    for generation in 2..50 {
        offer(&mut versions, &id(0), generation, 1);
        publish(&mut versions);
    }
    let mut versions = restarted(&versions);
    assert_eq!(versions.changes[&id(0)].len(), 3);
    assert_eq!(versions.take_back(&id(0), 10), Some(49));
    assert_eq!(running(&versions, &id(0)), Some(1));
}

#[test]
fn a_refusal_lasts_until_the_version_or_the_runtime_changes() {
    let mut versions = Versions::default();
    offer(&mut versions, &id(0), 1, 1);
    versions.refuse(&id(0), 1, Harm::OutOfMemory, "small");
    let mut versions = restarted(&versions);
    versions.pardon_for("small");
    assert!(offer(&mut versions, &id(0), 1, 1).unwrap().contains("out of memory"));
    assert_eq!(offer(&mut restarted(&versions), &id(0), 2, 1), None);
    versions.pardon_for("large");
    assert_eq!(offer(&mut versions, &id(0), 1, 1), None);
}
