use serde_json::json;

use super::*;
use crate::compile::testing::{compiled, id, job, rule, version};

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
fn twenty_thousand_typical_monitors_fit_with_two_rules_each() {
    let relabeling = json!({"action": "drop", "sourceLabels": ["__name__"], "regex": "go_gc_.*"});
    let endpoint = json!({"port": "metrics", "path": "/metrics", "metricRelabelings": [relabeling]});
    let monitor = json!({"selector": {"matchLabels": {"app": "app-12345"}}, "endpoints": [endpoint]});
    let alert = |index| {
        json!({
            "alert": format!("Errors1234x{index}"),
            "expr": format!(r#"sum by (pod) (rate(http_requests_total{{job="app-1234", code="50{index}"}}[5m])) > 1"#),
            "for": "10m",
            "labels": {"severity": "warning"},
            "annotations": {"summary": "{{ $labels.pod }} fails {{ $value | humanize }} requests a second"},
        })
    };
    let rules = json!({"groups": [{"name": "group-1234", "rules": Vec::from_iter((0..10).map(alert))}]});
    let (of_monitor, of_rules) = (compiled(&id(0), &monitor).weight, compiled(&rule("a", 0), &rules).weight);

    let mut versions = Versions::default();
    let team = |number: usize| format!("team-{}", number % 50);
    assert!((0..20_000).all(|number| offer(&mut versions, &job(&team(number), number), 1, of_monitor).is_none()));
    assert!((0..4000).all(|number| offer(&mut versions, &rule(&team(number), number), 1, of_rules).is_none()));
}

#[test]
fn whatever_changes_a_version_or_a_fault_touches_that_entry_alone() {
    let mut versions = Versions::default();
    offer(&mut versions, &id(0), 1, 1000);
    offer(&mut versions, &id(1), 1, 1000);
    load(&mut versions);
    versions.take_touched();
    for (generation, weight) in [(2, 1000), (3, 2_000_000), (4, 2_000_000)] {
        offer(&mut versions, &id(1), generation, weight);
        assert_eq!(versions.take_touched(), [id(1)].into());
    }
    versions.offer(&id(0), Wanted::Nothing);
    assert_eq!(versions.take_touched(), [id(0)].into());
}

#[test]
fn the_way_back_is_given_up_once_a_change_is_both_trusted_and_confirmed() {
    let mut versions = Versions::default();
    publish(&mut versions);
    for generation in [1, 2] {
        offer(&mut versions, &id(0), generation, 1000);
        let written = versions.publication;
        publish(&mut versions);
        let mut has_way_back_after = |confirmed| {
            versions.confirm(Confirmed { jobs: confirmed, rules: confirmed });
            versions.trust_through(Publication::MAX);
            versions.can_take_back(&id(0))
        };
        assert_eq!([has_way_back_after(0), has_way_back_after(written)], [true, false]);
    }
}

#[test]
fn a_version_that_never_loaded_stays_unconfirmed_when_its_successor_is_refused() {
    let mut versions = Versions::default();
    for generation in [1, 2] {
        publish(&mut versions);
        offer(&mut versions, &id(0), generation, 1000);
    }
    load(&mut versions);
    versions.refuse(&id(0), 2, Harm::Looped, "");
    let (_, publication) = versions.last_changes().next().unwrap();
    assert!(running(&versions, &id(0)) == Some(1) && !versions.confirmed().includes(&id(0), publication));
}

#[test]
fn a_publication_names_only_its_own_changes() {
    let mut versions = Versions::default();
    offer(&mut versions, &id(0), 1, 1000);
    publish(&mut versions);
    offer(&mut versions, &id(1), 1, 1000);
    offer(&mut versions, &id(2), 1, 1000);
    versions.offer(&id(2), Wanted::Nothing);
    assert_eq!(versions.take_published(), [id(1)].into());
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
