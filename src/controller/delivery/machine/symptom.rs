//! Tells when a replica is in trouble, and whether the config can be the cause.

use std::time::Duration;

use super::Time;
use super::evaluations::QUERY_PATIENCE;
use super::group::Group;
use super::member::{Answer, Member, Restart};
use super::pod::{Crash, OUTLIVED};
use crate::compile::versions::{Harm, Publication};

/// A reload can fail once while its files change, and is tried again a second later.
const ONE_RETRY: Duration = Duration::from_millis(500);
/// How long a pod is let be whose trouble is not the config's.
pub const EXCUSED_FOR: Duration = Duration::from_secs(600);
/// After this many restarts Kubernetes waits 40 s or more before the next.
const LONG_BACKOFF: u64 = 3;

#[derive(Clone)]
pub struct Symptom {
    pub harm: Harm,
    /// The StatefulSet's name after `<cluster>-`.
    pub workload: String,
    pub uid: String,
    /// The publication that it began with.
    pub onset: Publication,
    /// The replica was seen with the publication just before that.
    pub is_onset_certain: bool,
    /// How many entries that publication changed. One that was edited again since is no longer among its suspects.
    pub onset_changes: usize,
    pub crash: Option<Crash>,
}

/// Which crashes count.
#[derive(Clone, Copy, Default)]
pub struct Vigilance {
    /// A run that began before this time may have read a config that has been taken back since.
    pub began_from: Time,
    /// One crash is chance, unless it ends after this time.
    pub single_from: Option<Time>,
}

impl Group {
    pub fn symptoms(&self, vigilance: Vigilance, now: Time) -> impl Iterator<Item = Symptom> {
        let members = self.members.iter().filter(move |member| {
            !member.pod.is_terminating && member.restart.is_none() && !self.is_excused(member, now)
        });
        members.filter_map(move |member| self.symptom_of(member, vigilance, now))
    }

    fn symptom_of(&self, member: &Member, vigilance: Vigilance, now: Time) -> Option<Symptom> {
        let crash = member.pod.fresh_crash(now).filter(|crash| vigilance.counts(crash));
        let (harm, since) = match crash {
            Some(crash) => (crash.harm, crash.began),
            None if member.pod.is_serving() && self.keeps_refusing(member) => (Harm::Refused, member.behind_since?),
            None if member.pod.is_ready => (Harm::Hung, self.hung_since(member, now)?),
            None => (Harm::Hung, self.hung_since(member, now).and(member.pod.started)?),
        };
        let (workload, uid) = (self.destination.workload.clone(), member.pod.run.uid.clone());
        let onset = Some(self.history.written_by(since)).filter(|onset| *onset > 0).unwrap_or(self.latest());
        let is_onset_certain = self.history.through(member.loaded.shown) == onset.saturating_sub(1);
        let onset_changes = self.history.changes_in(onset);
        Some(Symptom { harm, workload, uid, onset, is_onset_certain, onset_changes, crash })
    }

    pub fn keeps_refusing(&self, member: &Member) -> bool {
        let patience = ONE_RETRY + self.load_time.min(Duration::from_secs(10));
        member.answers(Answer::Refuses) && member.behind_since.is_some_and(|since| member.answered >= since + patience)
    }

    /// A reload waits for running queries, so it is given as long as they are.
    pub fn hung_since(&self, member: &Member, now: Time) -> Option<Time> {
        let since = if !member.pod.is_ready {
            member.replayed_since
        } else if member.answers(Answer::Busy) {
            member.behind_since
        } else {
            // Old markers alone may only mean that the kubelet is late.
            let reloading = member.reloading_since.filter(|_| member.answers(Answer::Shows));
            reloading.zip(member.behind_since).map(|(reloading, behind)| reloading.max(behind))
        };
        since.filter(|since| self.is_overlong(*since, now))
    }

    fn is_overlong(&self, reloading_since: Time, now: Time) -> bool {
        now >= reloading_since + QUERY_PATIENCE.max(self.load_time * 3)
    }

    /// A replica that hangs in the reload after a failed one goes on saying that it failed. Slow retries of a refusal
    /// look the same, so it is replaced only if a new pod would get a config that has run. Returns whether any is.
    pub fn restart_the_hung_after_a_refusal(&mut self, has_config_run: impl Fn() -> bool, now: Time) -> bool {
        let is_hung = |member: &Member| {
            let is_stuck = member
                .reloading_since
                .is_some_and(|since| self.is_overlong(since.max(self.history.latest().written), now));
            member.answers(Answer::Refuses) && member.restart.is_none() && is_stuck
        };
        let index = self.members.iter().position(is_hung).filter(|_| has_config_run());
        index.inspect(|index| self.members[*index].restart = Some(Restart::Hung)).is_some()
    }

    /// Whether another replica runs well on the config that is in doubt.
    pub fn has_healthy_peer(&self, symptom: &Symptom, config: Publication, now: Time) -> bool {
        self.awaited(now).any(|peer| {
            peer.pod.run.uid != symptom.uid
                && peer.answers(Answer::Shows)
                && peer.pod.fresh_crash(now).is_none()
                && self.history.through(peer.loaded.proven) >= config
        })
    }

    /// For trouble that a peer doesn't have. A restart mends a hang, and the rest is shown in the status.
    pub fn leave_to_itself(&mut self, symptom: &Symptom, now: Time) {
        if symptom.harm == Harm::Hung {
            self.restart_the_hung(now);
        } else if symptom.crash.is_none_or(|crash| self.is_outlived_by_a_peer(crash, now)) {
            self.excuse(&symptom.uid, now + EXCUSED_FOR);
        }
    }

    /// Until then, the peer may only be the next to crash.
    fn is_outlived_by_a_peer(&self, crash: Crash, now: Time) -> bool {
        let has_run_throughout =
            |peer: &Member| peer.pod.started.is_some_and(|started| started + OUTLIVED < crash.began);
        crash.is_repeat() && now >= crash.ended + OUTLIVED && self.awaited(now).any(has_run_throughout)
    }

    pub fn restart_the_hung(&mut self, now: Time) {
        for index in 0..self.members.len() {
            if self.hung_since(&self.members[index], now).is_some() {
                self.members[index].restart = Some(Restart::Hung);
            }
        }
    }

    pub fn restart_the_backing_off(&mut self) {
        for Member { pod, restart, .. } in &mut self.members {
            if pod.started.is_none() && pod.crash.is_some() && pod.run.restarts >= LONG_BACKOFF {
                *restart = Some(Restart::BackingOff);
            }
        }
    }
}

impl Vigilance {
    fn counts(self, crash: &Crash) -> bool {
        match self.single_from {
            Some(from) if from > self.began_from => crash.may_be_after(from),
            Some(_) => crash.began >= self.began_from,
            None => crash.is_repeat() && crash.began >= self.began_from,
        }
    }
}
