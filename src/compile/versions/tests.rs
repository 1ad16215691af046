use super::*;
use crate::compile::testing::{admit, id};

fn load(versions: &mut Versions) {
    versions.published += 1;
    versions.confirm(versions.published);
    versions.dirty.clear();
}

#[test]
fn twenty_thousand_monitors_fit_and_an_edit_touches_one_secret() {
    let mut versions = Versions::default();
    (0..20_000).for_each(|number| admit(&mut versions, number, "/metrics").unwrap());
    load(&mut versions);
    admit(&mut versions, 7, "/metrics").unwrap();
    assert!(versions.dirty.is_empty());
    admit(&mut versions, 7, "/other").unwrap();
    assert_eq!(versions.dirty.len(), 1);
}

#[test]
fn past_the_limit_the_newest_is_rejected_until_room_is_freed() {
    let mut versions = Versions::default();
    let long = format!("/{}", "p".repeat(200_000));
    let first_out = (0..1000).find(|number| admit(&mut versions, *number, &long).is_err()).unwrap();
    assert!(admit(&mut versions, first_out, &long).unwrap_err().contains("the config is full"));
    assert!(versions.take_crowded().is_empty());
    versions.remove(&id(0));
    assert_eq!(versions.take_crowded(), [id(first_out)].into());
    assert_eq!(admit(&mut versions, first_out, &long), Ok(()));
}

#[test]
fn halving_finds_the_one_object_that_prometheus_refuses() {
    let mut versions = Versions::default();
    let mut offered: Vec<_> = (0..20).map(id).collect();
    while !offered.is_empty() {
        for number in (0..20).filter(|number| offered.contains(&id(*number))) {
            admit(&mut versions, number, "/metrics").unwrap();
        }
        versions.published += 1;
        if versions.get(&id(13)).is_some() {
            versions.refuse().iter().for_each(|suspect| versions.withdraw(suspect));
        }
        load(&mut versions);
        offered = versions.next_trial();
    }
    assert_eq!(versions.monitor_count(), 19);
    assert!(admit(&mut versions, 13, "/metrics").unwrap_err().starts_with("Prometheus refused"));
    assert_eq!(admit(&mut versions, 13, "/corrected"), Ok(()));
}

#[test]
fn the_loaded_version_survives_a_restart_in_mid_change() {
    let mut versions = Versions::default();
    admit(&mut versions, 0, "/loaded").unwrap();
    load(&mut versions);
    admit(&mut versions, 0, "/unconfirmed").unwrap();
    let mut restarted = Versions::default();
    restarted.restore(1, Records::decode(&versions.records(1).encode()).unwrap());
    let candidates = restarted.candidates(&id(0), &versions.get(&id(0)).unwrap().source);
    assert_eq!(candidates.len(), 2);
    assert!(candidates[1].spec.contains("/loaded"));
    restarted.published += 1;
    assert_eq!(restarted.refuse(), [id(0)]);
}
