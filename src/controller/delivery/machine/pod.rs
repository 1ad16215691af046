//! What Kubernetes says of a replica.

use std::time::Duration;

use super::Time;
use crate::compile::versions::Harm;

/// A run that gets this much older than the last one has outlived the cause of that crash.
pub const OUTLIVED: Duration = Duration::from_secs(15);
/// A restarted container that crashes within this time of being ready is in a loop.
const SHORT_RUN: Duration = Duration::from_secs(300);

/// One run of a pod's main container. What was seen of it says nothing of the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub uid: String,
    pub restarts: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub name: String,
    pub run: Run,
    pub created: Time,
    /// None while the main container is not running.
    pub started: Option<Time>,
    /// The main container is. A sidecar's trouble doesn't keep Prometheus from loading its config.
    pub is_ready: bool,
    pub is_terminating: bool,
    /// Whether its config has changed since it was created.
    pub was_refreshed: bool,
    /// The main container's last crash. Another container's says nothing of the config.
    pub crash: Option<Crash>,
    /// Its image and memory limit.
    pub runtime: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Crash {
    pub began: Time,
    pub ended: Time,
    pub harm: Harm,
    /// It was ended from outside, as after a failed liveness probe.
    pub was_killed: bool,
    /// The run that crashed was itself a restart.
    pub follows_another: bool,
    /// How long that run was seen to take until it was ready. Replaying the samples can take many minutes.
    pub start_took: Duration,
}

impl Pod {
    pub fn is_serving(&self) -> bool {
        self.is_ready && !self.is_terminating
    }

    /// Its last crash, until the run after it has lasted longer.
    pub fn fresh_crash(&self, now: Time) -> Option<Crash> {
        self.crash.filter(|crash| self.started.is_none_or(|started| now < started + crash.time_to_recur()))
    }
}

impl Crash {
    pub fn is_repeat(&self) -> bool {
        self.follows_another && self.ended < self.began + self.start_took + SHORT_RUN
    }

    /// Kubernetes cuts the fraction off its times.
    pub fn may_be_after(&self, time: Time) -> bool {
        self.ended + Duration::from_secs(1) > time
    }

    /// How long the same cause may take to strike again in the next run.
    pub fn time_to_recur(&self) -> Duration {
        self.ended.saturating_sub(self.began).min(self.start_took + SHORT_RUN) + OUTLIVED
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_start_makes_no_long_run_and_a_long_run_is_soon_outlived() {
        let crash = |ran, start_took| Crash {
            ended: Time::from_secs(ran),
            start_took: Duration::from_secs(start_took),
            follows_another: true,
            ..Crash::default()
        };
        assert_eq!([crash(299, 0), crash(610, 0), crash(610, 600)].map(|it| it.is_repeat()), [true, false, true]);
        assert_eq!(crash(1_000_000, 0).time_to_recur(), SHORT_RUN + OUTLIVED);
    }
}
