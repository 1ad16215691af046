//! What Kubernetes says of a replica.

use std::time::Duration;

use super::Time;
use crate::compile::versions::Harm;

/// A run that gets this much older than the last one has outlived the cause of that crash.
pub const OUTLIVED: Duration = Duration::from_secs(15);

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
    pub is_ready: bool,
    pub is_terminating: bool,
    /// Whether its config has changed since it was created.
    pub was_refreshed: bool,
    /// The main container's last crash. Another container's says nothing of the config.
    pub crash: Option<Crash>,
    /// Its image and memory limit.
    pub runtime: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crash {
    pub began: Time,
    pub ended: Time,
    pub harm: Harm,
    /// It was ended from outside, as after a failed liveness probe.
    pub was_killed: bool,
    /// The run that crashed was itself a restart, and short.
    pub is_repeat: bool,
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
    /// How long the same cause may take to strike again.
    pub fn time_to_recur(&self) -> Duration {
        self.ended.saturating_sub(self.began) + OUTLIVED
    }
}
