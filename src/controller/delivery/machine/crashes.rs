//! A series of crashes. A search can take longer than a change stays recent, so it goes by the first crash.

use std::time::Duration;

use super::Time;
use super::pod::{Crash, OUTLIVED};
use crate::compile::versions::Harm;

/// A rule or a job can crash Prometheus this long after it was loaded.
pub const LATE_HARM: Duration = Duration::from_secs(180);
/// Longer than Kubernetes waits to start a container again, plus a short run.
const GAP: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Crashes {
    series: Option<Series>,
    last: Time,
    /// The last crash, or the end of the start that followed it.
    quiet_from: Time,
}

#[derive(Default)]
struct Series {
    first: Time,
    /// The crashes that were the first of their kind since the last verdict.
    unexplained: Vec<(Harm, Time)>,
    /// The longest that a crash took to come, and the harms that this was measured for.
    watch: Duration,
    harms: Vec<Harm>,
}

impl Crashes {
    pub fn take_in(&mut self, crash: Crash) {
        if crash.ended <= self.last {
            return;
        }
        self.series.take_if(|_| crash.ended >= self.quiet_from + GAP);
        (self.last, self.quiet_from) = (crash.ended, self.quiet_from.max(crash.ended));
        // Kubernetes cuts the fraction off its times.
        let latest = crash.ended + Duration::from_secs(1);
        let series = self.series.get_or_insert(Series { first: latest, ..Series::default() });
        if series.unexplained.iter().all(|(harm, _)| *harm != crash.harm) {
            series.unexplained.push((crash.harm, latest));
        }
    }

    /// A replica that is still starting has had no chance to crash again.
    pub fn prolong(&mut self, now: Time) {
        if self.doubt_from(now).is_some() {
            self.quiet_from = now;
        }
    }

    /// While the series lasts, changes that were loaded from this time on are in doubt.
    pub fn doubt_from(&self, now: Time) -> Option<Time> {
        let series = self.series.as_ref().filter(|_| now < self.quiet_from + GAP);
        series.map(|series| series.first.saturating_sub(LATE_HARM))
    }

    pub fn first_unexplained(&self, harm: Harm) -> Option<Time> {
        self.series.as_ref()?.unexplained.iter().find(|(found, _)| *found == harm).map(|(_, time)| *time)
    }

    /// Takes in how long one crash took to come, and returns the longest of the series.
    pub fn watch(&mut self, crash: Crash) -> Duration {
        let watch = crash.time_to_recur().min(LATE_HARM + OUTLIVED);
        let Some(series) = &mut self.series else { return watch };
        series.watch = series.watch.max(watch);
        series.harms.extend((!series.harms.contains(&crash.harm)).then_some(crash.harm));
        series.watch
    }

    /// Whether trials have been watched for long enough to tell this harm's cause.
    pub fn is_watched_for(&self, harm: Harm) -> bool {
        self.series.as_ref().is_some_and(|series| series.harms.contains(&harm))
    }

    pub fn explain(&mut self) {
        self.series.iter_mut().for_each(|series| series.unexplained.clear());
    }

    /// For when no change is their cause.
    pub fn dismiss(&mut self) {
        self.series = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_keeps_its_doubt_through_a_verdict_and_ends_after_ten_quiet_minutes() {
        let (mut crashes, at) = (Crashes::default(), Time::from_secs);
        for second in [1000, 1500] {
            crashes.explain();
            crashes.take_in(Crash { ended: at(second), harm: Harm::Crashed, ..Crash::default() });
        }
        assert_eq!(crashes.first_unexplained(Harm::Crashed), Some(at(1501)));
        assert_eq!([2099, 2100].map(|second| crashes.doubt_from(at(second))), [Some(at(821)), None]);
    }
}
