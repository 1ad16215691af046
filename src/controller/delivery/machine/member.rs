//! One run of one replica: what it last answered, and when to ask or refresh it next.

use std::time::Duration;

use super::Time;
use super::evaluations::{Evaluations, Inspection};
use super::evidence::{Loaded, Sighting};
use super::history::History;
use super::pod::{Crash, Pod};
use crate::compile::loaded::Observation;

/// A reload takes about a second to begin. Until then, probes are frequent and cheap.
const EAGER: Duration = Duration::from_millis(1500);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const FIRST_REPEAT: Duration = Duration::from_secs(4);
/// A larger config takes longer to load, and refreshing a replica that is still loading only wastes a write.
const LOAD_PER_SECRET: Duration = Duration::from_millis(250);
const LONGEST_REPEAT: Duration = Duration::from_secs(120);
const UNREACHABLE: Duration = Duration::from_secs(10);
const BETWEEN_INSPECTIONS: Duration = Duration::from_secs(15);
/// A replica that is not ready by then is no longer waited for.
const LONGEST_START: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Shows,
    Refuses,
    Busy,
    Silent,
}

/// Why a pod is to be replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restart {
    /// It would not shut down either.
    Hung,
    /// Only a new pod can load the config, or show that it can be loaded.
    Unreachable,
    /// Kubernetes would wait long before it starts the container again.
    BackingOff,
}

pub struct Member {
    pub pod: Pod,
    pub loaded: Loaded,
    /// With the time since which it has been the same.
    pub answer: Option<(Answer, Time)>,
    pub answered: Time,
    /// Since when it has lacked the latest config and come no further, as far as that was seen.
    pub behind_since: Option<Time>,
    /// Since when only its config has kept it from becoming ready.
    pub replayed_since: Option<Time>,
    /// Since when it may have been inside one reload.
    pub reloading_since: Option<Time>,
    pub restart: Option<Restart>,
    pub restart_asked: Option<Time>,
    /// None while a probe is under way.
    pub next_probe: Option<Time>,
    /// None while an inspection is under way.
    pub next_inspection: Option<Time>,
    /// When it was first seen ready, or its start if it was found so.
    ready_at: Option<Time>,
    evaluations: Evaluations,
    refresh: Refresh,
}

/// When to make the kubelet refresh a pod's volume.
#[derive(Clone, Copy)]
enum Refresh {
    /// A Secret was written.
    At(Time),
    /// Only a replica that is seen to lag is refreshed again. Doing so for the others would never end.
    IfLagging { from: Time, last_pause: Duration },
}

impl Member {
    pub fn new(pod: Pod, now: Time) -> Self {
        Self {
            ready_at: pod.started.filter(|_| pod.is_ready),
            pod,
            loaded: Loaded::default(),
            answer: None,
            answered: now,
            behind_since: None,
            replayed_since: None,
            reloading_since: None,
            restart: None,
            restart_asked: None,
            next_probe: Some(now),
            next_inspection: Some(now + BETWEEN_INSPECTIONS),
            evaluations: Evaluations::default(),
            refresh: Refresh::IfLagging { from: now + FIRST_REPEAT, last_pause: FIRST_REPEAT },
        }
    }

    pub fn set_pod(&mut self, pod: Pod, now: Time) {
        self.ready_at = self.ready_at.or(pod.is_ready.then_some(now));
        self.pod = pod;
    }

    /// How long the start before a crash of this pod took, as far as that was seen.
    pub fn start_took(&self, crash: &Crash) -> Duration {
        match self.pod.crash.filter(|known| known.ended == crash.ended) {
            Some(known) => known.start_took,
            None if self.pod.started == Some(crash.began) => {
                self.ready_at.unwrap_or(crash.ended).saturating_sub(crash.began)
            }
            None => Duration::ZERO,
        }
    }

    pub fn is_starting(&self, now: Time) -> bool {
        let is_young = self.pod.started.is_some_and(|started| now < started + LONGEST_START);
        is_young && self.ready_at.is_none() && !self.pod.is_terminating
    }

    pub fn answers(&self, answer: Answer) -> bool {
        self.answer.is_some_and(|(given, _)| given == answer)
    }

    /// How long it has been seen to give this answer.
    pub fn has_answered_for(&self, answer: Answer) -> Option<Duration> {
        self.answer.filter(|(given, _)| *given == answer).map(|(_, since)| self.answered.saturating_sub(since))
    }

    pub fn is_unreachable(&self) -> bool {
        self.has_answered_for(Answer::Silent).is_some_and(|silence| silence >= UNREACHABLE)
    }

    /// It serves, and has not shown the latest markers.
    pub fn is_behind(&self, history: &History) -> bool {
        let has_latest = self.loaded.shown >= history.latest().publication && self.answers(Answer::Shows);
        self.pod.is_serving() && !has_latest
    }

    /// Whether other markers than the latest are no news yet.
    pub fn is_eager(&self, history: &History, now: Time) -> bool {
        self.answers(Answer::Shows) && now < history.latest().written + EAGER
    }

    pub fn expect_reload(&mut self, now: Time) {
        self.refresh = Refresh::At(now);
        self.next_probe = self.next_probe.map(|due| due.min(now + EAGER / 4).max(now + SHORTEST_PAUSE));
        self.behind_since = self.behind_since.or((!self.answers(Answer::Silent)).then_some(now));
    }

    pub fn observed(&mut self, observation: Observation, history: &History, load_time: Duration, now: Time) {
        let shown = self.loaded.shown;
        let answer = match observation {
            Observation::Loaded { markers, evidence } => {
                if let Some(published) = history.with(&markers).filter(|published| published.publication > 0) {
                    self.loaded.take_in(Sighting { pod: &self.pod, published, evidence, load_time, now }, history);
                }
                Answer::Shows
            }
            Observation::Showing(_) if self.answers(Answer::Refuses) => Answer::Refuses,
            Observation::Showing(_) => Answer::Shows,
            Observation::ReloadFailed => Answer::Refuses,
            Observation::Busy => Answer::Busy,
            Observation::Unreachable(_) => Answer::Silent,
        };
        if !self.answers(answer) {
            self.answer = Some((answer, now));
        }
        self.answered = now;

        let has_moved_on = self.loaded.shown > shown;
        if has_moved_on || answer == Answer::Silent {
            (self.behind_since, self.reloading_since) = (None, None);
        }
        if answer != Answer::Silent {
            self.behind_since = self.is_behind(history).then(|| self.behind_since.unwrap_or(now));
            self.restart.take_if(|restart| has_moved_on || *restart == Restart::Unreachable);
        }
        if self.is_unreachable() {
            // Prometheus doesn't become ready on a config that it refuses.
            self.loaded.proven = self.loaded.proven.max(history.written_by(self.pod.created));
        }
        let waited = now.saturating_sub(history.latest().written.max(self.pod.started.unwrap_or_default()));
        self.next_probe = Some(now + (waited / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }

    /// Returns the rule files with a group that is stuck. No inspection means that it failed.
    pub fn inspected(&mut self, inspection: Option<Inspection>, now: Time) -> Vec<String> {
        self.next_inspection = Some(now + BETWEEN_INSPECTIONS);
        let Some(inspection) = inspection else { return Vec::new() };
        let is_held_up = inspection.is_loading_first_config && !self.pod.is_ready;
        self.replayed_since = is_held_up.then(|| self.replayed_since.unwrap_or(now));
        let last_look = now.saturating_sub(BETWEEN_INSPECTIONS);
        self.reloading_since = inspection.is_reloading.then(|| self.reloading_since.unwrap_or(last_look));
        self.evaluations.take_in(inspection, now)
    }

    /// When it will have been behind for long enough to ask whether it is inside a reload.
    pub fn lags_from(&self) -> Option<Time> {
        let may_be_reloading = self.answers(Answer::Shows) || self.answers(Answer::Refuses);
        self.behind_since.filter(|_| may_be_reloading).map(|since| since + BETWEEN_INSPECTIONS)
    }

    /// When it is to be refreshed, if at all.
    pub fn next_refresh(&self, history: &History) -> Option<Time> {
        let is_seen_to_lag = self.is_behind(history) && (self.answers(Answer::Shows) || self.answers(Answer::Refuses));
        match self.refresh {
            Refresh::At(time) => (!self.pod.is_terminating).then_some(time),
            Refresh::IfLagging { from, .. } => is_seen_to_lag.then_some(from),
        }
    }

    pub fn refreshing(&mut self, secrets: usize, now: Time) {
        let previous = match self.refresh {
            Refresh::At(_) => Duration::ZERO,
            Refresh::IfLagging { last_pause, .. } => last_pause,
        };
        let shortest = FIRST_REPEAT + LOAD_PER_SECRET * secrets as u32;
        let pause = (previous * 2).max(shortest).min(LONGEST_REPEAT);
        self.refresh = Refresh::IfLagging { from: now + pause, last_pause: pause };
    }

    pub fn refresh_failed(&mut self, now: Time) {
        self.refresh = Refresh::At(now + FIRST_REPEAT);
    }
}
