//! What has arrived from one member.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::model::clip;
use crate::model::fleet::Time;
use crate::model::fleet::member::{LastRefusal, MemberStatus};
use crate::model::fleet::protocol::{Reason, Refusal};
use crate::model::fleet::state::MemberReport;
use crate::syntax::write_request::Contents;

/// Over which the rate is taken, and for which a refusal counts.
pub const WINDOW: Duration = Duration::from_secs(60);
const SHORTEST_WINDOW: Duration = Duration::from_secs(5);
const PROBLEMS_KEPT: usize = 3;

#[derive(Default)]
pub struct Traffic {
    pub last_sync: Option<Time>,
    pub report: MemberReport,
    pub last_write: Option<Time>,
    /// The last refusal after which Prometheus drops the samples, and the last after which it tries again.
    pub dropped: Option<(Time, Refusal)>,
    pub delayed: Option<(Time, Refusal)>,
    pub last_refusal: Option<LastRefusal>,
    pub conflict: Option<Time>,
    pub wrong_key: Option<Time>,
    pub samples_total: u64,
    pub refusals_total: BTreeMap<Reason, u64>,
    /// The seconds of the window in which writes were accepted, oldest first.
    seconds: VecDeque<Second>,
    /// Since when they have come without a window's pause.
    flowing_since: Time,
}

struct Second {
    time: Time,
    samples: u64,
    /// How old the freshest of them was.
    lag: Option<Duration>,
}

impl Traffic {
    /// From the stored status, which an earlier intake may have written.
    pub fn take_in(&mut self, status: &MemberStatus) {
        if status.last_sync > self.last_sync {
            (self.last_sync, self.report) = (status.last_sync, status.member.clone());
        }
        self.last_write = self.last_write.max(status.last_write);
        if self.last_refusal.is_none() {
            self.last_refusal.clone_from(&status.last_refusal);
        }
    }

    /// For when its keys are all replaced: whoever caused that is locked out.
    pub fn forget_trouble(&mut self) {
        (self.conflict, self.dropped, self.delayed) = (None, None, None);
    }

    /// The report is the member's own text, so it is cut to size.
    pub fn synced(&mut self, report: &MemberReport, now: Time) {
        self.last_sync = Some(now);
        self.report = MemberReport {
            version: clip(&report.version, 40),
            state: clip(&report.state, 40),
            managed: report.managed,
            scrape_seconds: report.scrape_seconds.min(3600),
            problems: report.problems.iter().take(PROBLEMS_KEPT).map(|problem| clip(problem, 400)).collect(),
        };
    }

    pub fn accepted(&mut self, Contents { samples, newest, .. }: Contents, now: Time) {
        self.last_write = Some(now);
        self.samples_total += samples;
        while self.seconds.pop_front_if(|second| now.since(second.time) >= WINDOW).is_some() {}
        if self.seconds.is_empty() {
            self.flowing_since = now;
        }
        let lag = newest.map(|millis| now.since(Time(millis / 1000)));
        match self.seconds.back_mut().filter(|second| second.time >= now) {
            Some(second) => {
                second.samples += samples;
                second.lag = second.lag.into_iter().chain(lag).min();
            }
            None => self.seconds.push_back(Second { time: now, samples, lag }),
        }
    }

    pub fn refused(&mut self, refusal: &Refusal, now: Time) {
        *self.refusals_total.entry(refusal.reason).or_default() += 1;
        let place = match refusal.reason {
            // Anyone can send these in a member's name, so they must not change its state.
            Reason::WrongKey => return self.wrong_key = Some(now),
            Reason::Suspended | Reason::GateClosed => return,
            reason if reason.keeps_samples() => &mut self.delayed,
            _ => &mut self.dropped,
        };
        *place = Some((now, refusal.clone()));
        let reason = format!("{:?}", refusal.reason);
        self.last_refusal = Some(LastRefusal { time: now, reason, message: refusal.message.clone() });
    }

    fn window(&self, now: Time) -> impl Iterator<Item = &Second> {
        self.seconds.iter().filter(move |second| now.since(second.time) < WINDOW)
    }

    /// Samples a second.
    pub fn rate(&self, now: Time) -> u64 {
        let period = now.since(self.flowing_since).clamp(SHORTEST_WINDOW, WINDOW);
        self.window(now).map(|second| second.samples).sum::<u64>().div_ceil(period.as_secs())
    }

    /// How old the freshest sample of the window was when it arrived.
    pub fn lag(&self, now: Time) -> Option<Duration> {
        self.window(now).filter_map(|second| second.lag).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_that_of_the_last_minute() {
        let mut traffic = Traffic::default();
        let mut send = |seconds: std::ops::Range<i64>| {
            for second in seconds.clone().step_by(5) {
                traffic.accepted(Contents { samples: 500, ..Contents::default() }, Time(second));
            }
            [0, 30, 60].map(|later| traffic.rate(Time(seconds.end - 1 + later)))
        };
        assert_eq!(send(1000..1300), [100, 50, 0]);
        assert_eq!(send(2000..2005)[0], 100, "after a pause it starts afresh");
    }
}
