use serde_json::Value;

use super::*;
use crate::model::testing::{crashed, pod, ready};

/// One Prometheus pod, whose config has just changed from `old` to `new`.
fn after_a_change(status: Value, now: Instant) -> Replicas {
    let destination = Destination::all(&Default::default()).remove(0);
    let mut replicas = Replicas::default();
    replicas.set_destinations(vec![destination.clone()]);
    replicas.sync_pods(|_| vec![Arc::new(Live::new(pod("prometheus", 0, status.clone())))], now);
    replicas.record(&destination, 1, 0, Some("old".into()));
    replicas.record(&destination, 2, 0, Some("new".into()));
    replicas.expect_reload(&destination, now);
    replicas
}

fn answer(replicas: &mut Replicas, observation: Observation, now: Instant) {
    let [probe] = &replicas.begin_probes(now)[..] else { panic!("no probe is due") };
    assert!(replicas.begin_probes(now).is_empty());
    replicas.observed(&probe.run, Some(observation), now);
}

fn loaded(marker: &str) -> Observation {
    Observation::Loaded([(0, marker.into())].into())
}

fn refresh(replicas: &mut Replicas, now: Instant) -> usize {
    replicas.due_refreshes(now).iter().map(|(run, _)| replicas.refreshed(run, now)).count()
}

#[test]
fn a_replica_is_asked_and_refreshed_until_it_has_the_config() {
    let start = Instant::now();
    let at = |second| start + Duration::from_secs(second);
    let mut replicas = after_a_change(ready(), start);
    assert_eq!((replicas.progress(start), replicas.is_surveyed()), (Progress::Nothing, false));
    assert_eq!(refresh(&mut replicas, start), 1);

    answer(&mut replicas, loaded("old"), start);
    assert_eq!(replicas.progress(start), Progress::Through(1));
    assert_eq!([4, 5, 6].map(|second| refresh(&mut replicas, at(second))), [0, 1, 0]);

    answer(&mut replicas, loaded("new"), at(7));
    assert_eq!(replicas.progress(at(7)), Progress::Current);
    assert_eq!((replicas.next_probe(), refresh(&mut replicas, at(1000))), (None, 0));
}

#[test]
fn a_restarted_container_must_show_its_config_again() {
    let now = Instant::now();
    let mut replicas = after_a_change(ready(), now);
    answer(&mut replicas, loaded("new"), now);
    let mut status = ready();
    status["containerStatuses"] = serde_json::json!([{"restartCount": 1}]);
    replicas.sync_pods(|_| vec![Arc::new(Live::new(pod("prometheus", 0, status.clone())))], now);
    assert_eq!(replicas.progress(now), Progress::Nothing);
}

#[test]
fn a_replica_that_stays_unreachable_is_unknown_and_is_not_refreshed_again() {
    let start = Instant::now();
    let mut replicas = after_a_change(ready(), start);
    refresh(&mut replicas, start);
    answer(&mut replicas, Observation::Unreachable("why".into()), start);
    assert_eq!((replicas.unreachable(start), replicas.statuses(start)[0].config_loaded), (None, Truth::False));
    let later = start + UNREACHABLE;
    assert_eq!(replicas.unreachable(later), Some("main-prometheus-0"));
    assert_eq!((replicas.statuses(later)[0].config_loaded, refresh(&mut replicas, later)), (Truth::Unknown, 0));
}

#[test]
fn one_failed_reload_is_not_yet_a_refusal() {
    let start = Instant::now();
    let mut replicas = after_a_change(ready(), start);
    answer(&mut replicas, Observation::ReloadFailed, start);
    assert_eq!(replicas.refusing(Timestamp::UNIX_EPOCH, start), None);
    answer(&mut replicas, Observation::ReloadFailed, start + REFUSAL);
    assert_eq!(replicas.refusing(Timestamp::UNIX_EPOCH, start + REFUSAL), Some("main-prometheus-0"));
}

#[test]
fn a_crash_is_a_refusal_only_when_it_is_about_this_config() {
    let now = Instant::now();
    let is_refusal = |log, counting_from| {
        after_a_change(crashed(log), now).refusing(Timestamp::from_second(counting_from).unwrap(), now).is_some()
    };
    assert!(is_refusal("Error loading config", 99));
    assert!(!is_refusal("Error loading config", 100));
    assert!(!is_refusal("no space left on device", 99));
}

#[test]
fn a_larger_config_gets_longer_to_load_before_the_next_refresh() {
    let pauses = |secrets| {
        let next = move |pause: &Duration| Some(pause_after_refresh(*pause, secrets));
        let pauses = std::iter::successors(Some(Duration::ZERO), next);
        pauses.skip(1).take(6).map(|pause| pause.as_secs()).collect::<Vec<_>>()
    };
    assert_eq!(pauses(4), [5, 10, 20, 40, 80, 120]);
    assert_eq!(pauses(64), [20, 40, 80, 120, 120, 120]);
}
