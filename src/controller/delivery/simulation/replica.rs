//! One pod of a StatefulSet, with its kubelet. A deleted pod is made again.

use std::time::Duration;

use super::prometheus::{Pace, Prometheus};
use super::secrets::Files;
use crate::compile::versions::Harm;
use crate::controller::delivery::machine::{Crash, Pod, Run, Time};

/// An unprompted kubelet refreshes a volume this often.
const SYNC: Duration = Duration::from_secs(70);
const CREATION: Duration = Duration::from_secs(2);

pub struct Replica {
    pub name: String,
    pub destination: usize,
    pub process: Option<Prometheus>,
    pub volume: Files,
    pub is_reachable: bool,
    /// Its kubelet still has the old Secrets, except for a container that starts.
    pub is_stale: bool,
    /// When the pod will be gone.
    pub terminates_at: Option<Time>,
    is_ruler: bool,
    incarnation: u64,
    /// How often the container has been started in this pod.
    starts: u64,
    created: Time,
    starts_at: Option<Time>,
    syncs_at: Time,
    backoff: Duration,
    was_refreshed: bool,
    pub crash: Option<Crash>,
}

impl Replica {
    pub fn new(name: String, destination: usize, is_ruler: bool, now: Time) -> Self {
        Self {
            name,
            destination,
            process: None,
            volume: Files::default(),
            is_reachable: true,
            is_stale: false,
            terminates_at: None,
            is_ruler,
            incarnation: 0,
            starts: 0,
            created: now,
            starts_at: Some(now + CREATION),
            syncs_at: now + SYNC,
            backoff: Duration::ZERO,
            was_refreshed: false,
            crash: None,
        }
    }

    pub fn run(&self) -> Run {
        Run { uid: format!("{}/{}", self.name, self.incarnation), restarts: self.starts.saturating_sub(1) }
    }

    pub fn is_ready(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.is_ready)
    }

    pub fn is_well(&self) -> bool {
        self.terminates_at.is_none() && self.is_ready() && !self.process.as_ref().is_some_and(Prometheus::is_doomed)
    }

    pub fn is_refusing(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.has_failed)
    }

    /// Differs whenever its status does.
    pub fn revision(&self) -> (u64, u64, [bool; 4]) {
        let flags = [self.process.is_some(), self.is_ready(), self.terminates_at.is_some(), self.was_refreshed];
        (self.incarnation, self.starts, flags)
    }

    pub fn status(&self) -> Pod {
        Pod {
            name: self.name.clone(),
            run: self.run(),
            created: whole_seconds(self.created),
            started: self.process.as_ref().map(|process| whole_seconds(process.started)),
            is_ready: self.is_ready(),
            is_terminating: self.terminates_at.is_some(),
            was_refreshed: self.was_refreshed,
            crash: self.crash,
            runtime: "runtime".into(),
        }
    }

    pub fn next_event(&self) -> Time {
        let own = [self.starts_at, self.terminates_at, self.process.as_ref().and_then(Prometheus::next_event)];
        own.into_iter().flatten().fold(self.syncs_at, Time::min)
    }

    pub fn refresh_at(&mut self, time: Time) {
        (self.syncs_at, self.was_refreshed) = (self.syncs_at.min(time), true);
    }

    pub fn delete(&mut self, grace: Duration, now: Time) {
        let takes = if self.process.as_ref().is_some_and(Prometheus::is_doomed) { grace } else { CREATION };
        self.terminates_at.get_or_insert(now + takes);
        self.starts_at = None;
    }

    pub fn advance(&mut self, secrets: &Files, pace: Pace, now: Time) {
        if self.terminates_at.is_some_and(|time| time <= now) {
            let new = Self::new(self.name.clone(), self.destination, self.is_ruler, now);
            *self = Self { incarnation: self.incarnation + 1, is_reachable: self.is_reachable, ..new };
        }
        let is_starting = self.starts_at.take_if(|time| *time <= now).is_some();
        if self.syncs_at <= now && self.is_stale && !is_starting {
            self.syncs_at = now + Duration::from_secs(10);
        } else if self.syncs_at <= now || is_starting {
            (self.volume, self.syncs_at) = (secrets.clone(), now + SYNC);
            self.process.iter_mut().for_each(|process| process.files_changed(now));
        }
        if is_starting && self.volume.0.contains_key(&0) {
            self.starts += 1;
            self.process = Some(Prometheus::start(self.is_ruler, pace, now));
        } else if is_starting {
            self.starts_at = Some(now + CREATION);
        }
        if let Some(Err(harm)) = self.process.as_mut().map(|process| process.advance(&self.volume, pace, now)) {
            self.crash(harm, now);
        }
    }

    /// Kubernetes starts it again at once, then after 10 s, and then after twice as long each time.
    pub fn crash(&mut self, harm: Harm, now: Time) {
        let Some(process) = self.process.take() else { return };
        let (began, ended) = (whole_seconds(process.started), whole_seconds(now));
        self.crash = Some(Crash { began, ended, harm, follows_another: self.starts > 1, ..Crash::default() });
        if ended > began + Duration::from_secs(600) {
            self.backoff = Duration::ZERO;
        }
        self.starts_at = self.terminates_at.is_none().then_some(now + self.backoff + Duration::from_secs(1));
        self.backoff = (self.backoff * 2).clamp(Duration::from_secs(10), Duration::from_secs(300));
    }
}

fn whole_seconds(time: Time) -> Time {
    Time::from_secs(time.as_secs())
}
