//! Finds a rule group whose evaluation never ends. Prometheus can't stop a template, and a reload waits for it.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Time;

const TEMPLATE_PATIENCE: Duration = Duration::from_secs(30);
/// Prometheus ends a query after two minutes.
pub const QUERY_PATIENCE: Duration = Duration::from_secs(125);

/// What a replica's own metrics say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    /// By rule file and group name.
    pub groups: BTreeMap<(String, String), Counters>,
    pub is_querying: bool,
    /// It has opened its samples, and only the config stands between it and readiness.
    pub is_loading_first_config: bool,
    /// False also when that was not asked.
    pub is_reloading: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counters {
    /// Rises as each rule's evaluation begins.
    pub rules_begun: u64,
    /// Changes as the group's evaluation ends. 0 before the first has.
    pub last_ended: u64,
    pub interval: Duration,
}

#[derive(Default)]
pub struct Evaluations(BTreeMap<(String, String), Watched>);

struct Watched {
    counters: Counters,
    /// Since when the counters have stood still.
    since: Time,
    is_under_way: bool,
    /// Since then, the replica was once seen to run no query.
    is_outside_query: bool,
}

impl Evaluations {
    /// Returns the files with a group that is stuck.
    pub fn take_in(&mut self, inspection: Inspection, now: Time) -> Vec<String> {
        let mut before = std::mem::take(&mut self.0);
        for (group, counters) in inspection.groups.into_iter().filter(|(_, counters)| counters.rules_begun > 0) {
            let watched = match before.remove(&group) {
                Some(known) if known.counters == counters => {
                    Watched { is_outside_query: known.is_outside_query || !inspection.is_querying, ..known }
                }
                known => {
                    let has_begun = |known: Watched| {
                        counters.rules_begun > known.counters.rules_begun
                            && counters.last_ended == known.counters.last_ended
                    };
                    let is_under_way = counters.last_ended == 0 || known.is_some_and(has_begun);
                    Watched { counters, since: now, is_under_way, is_outside_query: false }
                }
            };
            self.0.insert(group, watched);
        }
        self.0.iter().filter(|(_, watched)| watched.is_stuck(now)).map(|((file, _), _)| file.clone()).collect()
    }
}

impl Watched {
    fn is_stuck(&self, now: Time) -> bool {
        // One that was not seen to begin may be waiting for its turn.
        let turn = if self.is_under_way { Duration::ZERO } else { self.counters.interval };
        now >= self.since + turn + if self.is_outside_query { TEMPLATE_PATIENCE } else { QUERY_PATIENCE }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first second at which a group with these samples of its second, rules begun and last end is stuck.
    fn stuck_at(samples: &[(u64, u64, u64)], is_querying: bool) -> Option<u64> {
        let mut evaluations = Evaluations::default();
        let is_stuck = |&&(second, rules_begun, last_ended): &&(u64, u64, u64)| {
            let counters = Counters { rules_begun, last_ended, interval: Duration::from_secs(600) };
            let groups = [(("file".into(), "group".into()), counters)].into();
            let inspection = Inspection { groups, is_querying, ..Inspection::default() };
            !evaluations.take_in(inspection, Time::from_secs(second)).is_empty()
        };
        samples.iter().find(is_stuck).map(|sample| sample.0)
    }

    #[test]
    fn an_evaluation_that_stands_still_is_stuck_unless_it_may_be_in_a_query() {
        let samples = [(0, 1, 7), (10, 2, 7), (39, 2, 7), (40, 2, 7), (135, 2, 7)];
        assert_eq!([false, true].map(|is_querying| stuck_at(&samples, is_querying)), [Some(40), Some(135)]);
        assert_eq!(stuck_at(&[(0, 1, 0), (30, 1, 0)], false), Some(30));
    }

    #[test]
    fn a_group_that_waits_for_its_turn_or_moves_on_is_not() {
        assert_eq!(stuck_at(&[(0, 0, 0), (9000, 0, 0)], false), None);
        assert_eq!(stuck_at(&[(0, 1, 7), (629, 1, 7), (630, 1, 7)], false), Some(630));
        assert_eq!(stuck_at(&[(0, 1, 0), (29, 2, 0), (58, 3, 0)], false), None);
    }
}
