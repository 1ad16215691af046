//! One run of Prometheus, or of Thanos Ruler.
//!
//! Prometheus compares its files with the last good ones every second. A reload reads and applies the job files, then
//! the rule files, and only then tells how it went. Ruler reloads when it is told to.

use std::time::Duration;

use super::objects::{Content, Nature};
use super::secrets::{Files, first_obstacle};
use crate::compile::EntryId;
use crate::compile::layout::rule_file_of;
use crate::compile::versions::Harm;
use crate::controller::delivery::machine::{Counters, Inspection, Time};

const INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Replaying,
    Idle,
    /// It has noticed nothing yet, and will at its next tick.
    Ticking,
    ApplyingJobs,
    ApplyingRules,
    Hung,
}

/// How long things take in one run of the simulation.
#[derive(Clone, Copy)]
pub struct Pace {
    pub replay: Duration,
    /// Each half of a reload.
    pub reload: Duration,
    /// From loading a rule or a job until it has done its harm.
    pub harm: Duration,
}

pub struct Prometheus {
    pub started: Time,
    pub is_ready: bool,
    /// The files that its jobs, and its rules and markers, are from.
    pub jobs: Files,
    pub rules: Files,
    pub has_failed: bool,
    pub reloaded_at: Time,
    pub hung_since: Option<Time>,
    is_ruler: bool,
    /// Whether the last reload came as far as the rules.
    is_past_jobs: bool,
    phase: Phase,
    phase_ends: Option<Time>,
    last_good: Files,
    /// The files as they were when the reload began.
    reloading: Files,
    /// A rule whose evaluation is stuck from that time on.
    stuck: Option<(EntryId, Time)>,
    out_of_memory_at: Option<Time>,
}

impl Prometheus {
    pub fn start(is_ruler: bool, pace: Pace, now: Time) -> Self {
        Self {
            started: now,
            is_ready: false,
            jobs: Files::default(),
            rules: Files::default(),
            has_failed: false,
            reloaded_at: now,
            hung_since: None,
            is_ruler,
            is_past_jobs: false,
            phase: Phase::Replaying,
            phase_ends: Some(now + pace.replay),
            last_good: Files::default(),
            reloading: Files::default(),
            stuck: None,
            out_of_memory_at: None,
        }
    }

    pub fn next_event(&self) -> Option<Time> {
        self.phase_ends.into_iter().chain(self.out_of_memory_at).min()
    }

    pub fn is_hung(&self) -> bool {
        self.phase == Phase::Hung
    }

    pub fn is_doomed(&self) -> bool {
        self.is_hung() || self.stuck.is_some() || self.out_of_memory_at.is_some()
    }

    /// Its rules don't answer while they are being replaced.
    pub fn is_locked_for(&self, time: Duration, now: Time) -> bool {
        (self.is_hung() && self.is_past_jobs)
            || (self.phase == Phase::ApplyingRules && self.phase_ends > Some(now + time))
    }

    pub fn files_changed(&mut self, now: Time) {
        if self.phase == Phase::Idle && !self.is_ruler {
            let to_next_tick = Duration::from_millis(1000 - (now - self.started).subsec_millis() as u64);
            self.enter(Phase::Ticking, Some(now + to_next_tick));
        }
    }

    /// An error is how the process ends.
    pub fn advance(&mut self, volume: &Files, pace: Pace, now: Time) -> Result<(), Harm> {
        if self.out_of_memory_at.is_some_and(|time| time <= now) {
            return Err(Harm::OutOfMemory);
        }
        match self.phase {
            _ if self.phase_ends.is_none_or(|time| time > now) => {}
            Phase::Ticking if volume.is_same_as(&self.last_good) => self.enter(Phase::Idle, None),
            Phase::Replaying | Phase::Ticking => self.read_jobs(volume, pace, now)?,
            Phase::ApplyingJobs => self.read_rules(volume, pace, now)?,
            Phase::ApplyingRules => {
                (self.last_good, self.reloaded_at) = (self.reloading.clone(), now);
                (self.is_ready, self.has_failed) = (true, false);
                self.rest(now);
            }
            Phase::Idle | Phase::Hung => {}
        }
        Ok(())
    }

    /// Ruler's reload, which is quick.
    pub fn reload_now(&mut self, volume: &Files, pace: Pace, now: Time) -> Result<(), Harm> {
        self.read_rules(volume, pace, now)?;
        if self.phase == Phase::ApplyingRules {
            self.has_failed = false;
            self.rest(now);
        }
        Ok(())
    }

    fn read_jobs(&mut self, volume: &Files, pace: Pace, now: Time) -> Result<(), Harm> {
        (self.reloading, self.is_past_jobs) = (volume.clone(), false);
        if let Some(nature) = first_obstacle(volume.jobs()) {
            return self.stumble(nature, now);
        }
        self.jobs = volume.clone();
        self.bloat(pace, now);
        self.enter(Phase::ApplyingJobs, Some(now + pace.reload));
        Ok(())
    }

    fn read_rules(&mut self, volume: &Files, pace: Pace, now: Time) -> Result<(), Harm> {
        self.is_past_jobs = true;
        if let Some(nature) = first_obstacle(volume.rules()) {
            return self.stumble(nature, now);
        } else if self.stuck.as_ref().is_some_and(|(_, from)| *from <= now) {
            return self.stumble(Nature::Hangs, now);
        }
        self.rules = volume.clone();
        self.bloat(pace, now);
        let stuck_from = self.stuck.take().map_or(now + pace.harm, |(_, from)| from);
        let looping = volume.rules().find(|(_, content)| content.nature() == Nature::Loops);
        self.stuck = looping.map(|(id, _)| (id.clone(), stuck_from));
        self.enter(Phase::ApplyingRules, Some(now + pace.reload));
        Ok(())
    }

    fn stumble(&mut self, nature: Nature, now: Time) -> Result<(), Harm> {
        match nature {
            Nature::Hangs => {
                // Ruler serves while it loads its rules.
                self.is_ready |= self.is_ruler;
                self.hung_since = Some(now);
                self.enter(Phase::Hung, None);
            }
            Nature::Refused if self.is_ready => {
                self.has_failed = true;
                self.rest(now);
            }
            _ => return Err(Harm::Crashed),
        }
        Ok(())
    }

    fn bloat(&mut self, pace: Pace, now: Time) {
        let bloats = self.jobs.jobs().chain(self.rules.rules()).any(|(_, content)| content.nature() == Nature::Bloats);
        self.out_of_memory_at = bloats.then(|| self.out_of_memory_at.unwrap_or(now + pace.harm));
    }

    fn rest(&mut self, now: Time) {
        self.enter(Phase::Idle, None);
        self.files_changed(now);
    }

    fn enter(&mut self, phase: Phase, ends: Option<Time>) {
        (self.phase, self.phase_ends) = (phase, ends);
    }

    pub fn metrics(&self, is_lagging: bool, now: Time) -> Inspection {
        let group = |(id, _): &(EntryId, Content)| {
            let stuck = self.stuck.as_ref().filter(|(stuck, from)| stuck == id && *from <= now);
            let ended = (stuck.map_or(now, |(_, from)| *from) - self.started).as_secs() / INTERVAL.as_secs();
            let counters =
                Counters { rules_begun: ended + u64::from(stuck.is_some()), last_ended: ended, interval: INTERVAL };
            ((rule_file_of(id), String::new()), counters)
        };
        Inspection {
            groups: self.rules.rules().map(group).collect(),
            is_querying: false,
            is_loading_first_config: self.phase != Phase::Replaying && !self.is_ready && !self.is_ruler,
            is_reloading: is_lagging
                && !self.is_ruler
                && matches!(self.phase, Phase::ApplyingJobs | Phase::ApplyingRules | Phase::Hung),
        }
    }
}
