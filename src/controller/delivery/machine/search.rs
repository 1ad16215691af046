//! Finds the object that harms Prometheus.
//!
//! Trouble starts a recovery, which takes the likeliest changes back, and more of them until the trouble ends. What it
//! took is then tried in halves. A version is refused when it has failed on trial alone, and Prometheus was well
//! without it.

use std::collections::BTreeMap;
use std::time::Duration;

use tracing::warn;

use super::evidence::SLOWEST_ARRIVAL;
use super::group::Group;
use super::member::Answer;
use super::pod::Crash;
use super::suspects::{self, Suspects};
use super::symptom::{EXCUSED_FOR, Symptom, Vigilance};
use super::trials::Batch;
use super::{Machine, Purpose, Time};
use crate::compile::EntryId;
use crate::compile::versions::{Harm, Publication};

/// How long a restored config has to end a refusal, plus twice its usual time to load.
const GRACE: Duration = Duration::from_secs(10);
/// A container that starts this soon after a write may still read the old config.
pub const ARRIVAL: Duration = Duration::from_secs(3);
/// A recovery or a trial that brings no news for this long ends without a verdict.
const NO_NEWS: Duration = Duration::from_secs(180);
/// Each step of a recovery takes this many times as many publications back as the last.
const GROWTH: usize = 4;

#[derive(Default)]
pub enum Search {
    #[default]
    Idle,
    Recovering(Recovery),
    Trying(Trial),
}

pub struct Recovery {
    pub harm: Harm,
    workload: String,
    watch: Option<Duration>,
    /// With the hash of each one's version.
    taken: BTreeMap<EntryId, u64>,
    /// How many publications the next step takes back.
    stride: usize,
    /// Whether one entry is to blame, if taking back just that one helps.
    is_pinned: bool,
    /// Whether Prometheus must first run for the `watch` without what was taken.
    needs_watching: bool,
    restored: Milestone,
    has_symptom: bool,
    healed: Option<Time>,
    /// Whether a crash with nothing left to take back has been put down to chance.
    has_forgiven: bool,
    /// When a replica was last seen to be starting, which is news enough to go on waiting.
    starting: Time,
}

pub struct Trial {
    pub batch: Batch,
    published: Milestone,
    loaded: Option<Time>,
    /// Whether every replica had outlived its last crash when the trial began.
    was_well: bool,
    /// When a replica was last seen to be starting.
    starting: Time,
}

/// The publication of a step or a trial, and when it was written.
#[derive(Clone, Copy, Default)]
struct Milestone {
    publication: Publication,
    written: Time,
}

impl Search {
    pub fn trial(batch: Batch, was_well: bool) -> Self {
        Self::Trying(Trial { batch, published: Milestone::default(), loaded: None, was_well, starting: Time::ZERO })
    }

    /// Takes in that the step or the trial is written.
    pub fn written(&mut self, publication: Publication, now: Time) {
        match self {
            Self::Idle => {}
            Self::Recovering(Recovery { restored: milestone, .. })
            | Self::Trying(Trial { published: milestone, .. }) => {
                *milestone = Milestone { publication, written: now };
            }
        }
    }

    /// The entries whose owners must wait for the outcome.
    pub fn subjects(&self) -> Vec<&EntryId> {
        match self {
            Self::Idle => Vec::new(),
            Self::Recovering(recovery) => recovery.taken.keys().collect(),
            Self::Trying(trial) => trial.batch.entries.iter().collect(),
        }
    }

    pub fn awaits_loading(&self) -> bool {
        matches!(self, Self::Trying(Trial { loaded: None, .. }))
    }

    /// The publication of a trial for a crash, until it is loaded.
    pub fn trial_for_a_crash(&self) -> Option<Publication> {
        let Self::Trying(Trial { batch, published, loaded: None, .. }) = self else { return None };
        batch.watch.map(|_| published.publication)
    }

    /// A new change would blur what a restored config shows.
    pub fn stops_changes(&self, now: Time) -> bool {
        let Self::Recovering(recovery) = self else { return false };
        recovery.healed.is_none() && (recovery.has_symptom || now < recovery.restored.written + GRACE)
    }
}

impl Machine {
    /// Draws the conclusions from the replicas' health. It may begin a turn that restores a config.
    pub(super) fn search(&mut self, now: Time) {
        self.restart_the_hung_after_a_refusal(now);
        let symptom = self.symptom(now);
        self.search = match (std::mem::take(&mut self.search), symptom) {
            (Search::Idle, None) => Search::Idle,
            (Search::Idle, Some(symptom)) => self.begin_recovery(&symptom, None, now),
            (Search::Trying(trial), None) => self.follow_trial(trial, now),
            (Search::Trying(trial), Some(symptom)) => self.begin_recovery(&symptom, Some(trial), now),
            (Search::Recovering(recovery), None) => self.follow_recovery(recovery, now),
            (Search::Recovering(recovery), Some(symptom)) => self.go_further(recovery, &symptom, now),
        };
    }

    fn restart_the_hung_after_a_refusal(&mut self, now: Time) {
        let versions = &self.versions;
        for group in &mut self.groups {
            let destination = group.destination.clone();
            let has_run = |(id, publication)| {
                !destination.loads(id) || versions.confirmed().includes(id, publication) || !versions.can_take_back(id)
            };
            if group.restart_the_hung_after_a_refusal(|| versions.last_changes().all(has_run), now)
                && let Search::Recovering(recovery) = &mut self.search
            {
                recovery.is_pinned = false;
            }
        }
    }

    /// The first symptom that the config may have caused.
    fn symptom(&mut self, now: Time) -> Option<Symptom> {
        let (single_from, restored) = match &self.search {
            Search::Idle => (None, 0),
            Search::Trying(trial) => (trial.batch.watch.map(|_| trial.published.written), 0),
            Search::Recovering(recovery) => (recovery.watch.map(|_| Time::ZERO), recovery.restored.publication),
        };
        let vigilance = Vigilance { began_from: self.crashes_count_from, single_from };
        for group in &mut self.groups {
            for symptom in group.symptoms(vigilance, now).collect::<Vec<_>>() {
                if symptom.harm == Harm::Hung && symptom.onset < group.restored {
                    // It hangs on what has been taken back already.
                    group.restart_the_hung(now);
                    continue;
                }
                let config = if symptom.crash.is_some() { group.latest() } else { symptom.onset };
                if !group.has_healthy_peer(&symptom, config.max(restored), now) {
                    return Some(symptom);
                }
                group.leave_to_itself(&symptom, now);
                if let Search::Recovering(recovery) = &mut self.search {
                    recovery.is_pinned = false;
                }
            }
        }
        None
    }

    fn begin_recovery(&mut self, symptom: &Symptom, trial: Option<Trial>, now: Time) -> Search {
        let mut suspects = self.suspects(symptom, now);
        // Each further hang would cost minutes, so there the first is enough.
        let is_all_of_onset =
            |(publication, entries): &Suspects| *publication == symptom.onset && entries.len() == symptom.onset_changes;
        let mut is_pinned =
            symptom.harm == Harm::Hung && symptom.is_onset_certain && suspects.first().is_some_and(is_all_of_onset);
        let mut needs_watching = true;
        let watch = trial.as_ref().and_then(|trial| trial.batch.watch);
        // Memory may have been running out since before the trial, unless Prometheus was watched for that.
        let is_watched = watch.is_some() && self.groups.iter().any(|group| group.crashes.is_watched_for(symptom.harm));
        let trial = trial.filter(|_| symptom.harm != Harm::OutOfMemory || is_watched);
        // On trial, a crash's time to come counts from the trial's start.
        let tried_from = trial.as_ref().filter(|_| watch.is_some()).map(|trial| trial.published.written);
        if let Some(Trial { batch, published, was_well, .. }) = &trial {
            let in_doubt =
                || suspects.iter().flat_map(|(publication, entries)| entries.iter().map(|id| (*publication, id)));
            let tried: Vec<_> = in_doubt().map(|(_, id)| id).filter(|id| batch.entries.contains(id)).cloned().collect();
            let watched_from = published.written.saturating_sub(batch.watch.unwrap_or_default()).as_millis();
            let is_rival = |(publication, id): (Publication, &EntryId)| {
                u128::from(publication) >= watched_from && !tried.contains(id)
            };
            needs_watching = batch.watch.is_none() || !was_well || tried.is_empty() || in_doubt().any(is_rival);
            is_pinned |= !tried.is_empty();
            suspects.splice(..0, (!tried.is_empty()).then_some((published.publication, tried)));
        }
        if let Some(crash) = symptom.crash.filter(|_| suspects.is_empty()) {
            self.crashes_count_from = crash.ended;
            self.groups.iter_mut().for_each(|group| group.crashes.dismiss());
            return Search::Idle;
        }
        let recovery = Recovery {
            harm: symptom.harm,
            workload: symptom.workload.clone(),
            watch,
            taken: BTreeMap::new(),
            // Another hang would cost minutes, and only changes that never loaded are suspects of one.
            stride: if symptom.harm == Harm::Hung && !is_pinned { usize::MAX } else { 1 },
            is_pinned,
            needs_watching,
            restored: Milestone::default(),
            has_symptom: true,
            healed: None,
            has_forgiven: false,
            starting: now,
        };
        let crash =
            symptom.crash.map(|crash| Crash { began: crash.began.max(tried_from.unwrap_or_default()), ..crash });
        self.take_step(recovery, &Symptom { crash, ..symptom.clone() }, suspects, now)
    }

    fn suspects(&self, symptom: &Symptom, now: Time) -> Vec<Suspects> {
        let group = self.groups.iter().find(|group| group.destination.workload == symptom.workload);
        group.map_or(Vec::new(), |group| suspects::rank(&self.versions, group, symptom, now))
    }

    /// Even with nothing to take back a step forces a reload, which Prometheus skips for files that it has had before.
    fn take_step(&mut self, mut recovery: Recovery, symptom: &Symptom, suspects: Vec<Suspects>, now: Time) -> Search {
        self.begin_turn(Purpose::Restore, now);
        for (publication, entries) in suspects::for_one_step(suspects, recovery.stride) {
            for id in entries {
                if let Some(hash) = self.versions.take_back(&id, publication) {
                    recovery.taken.entry(id).or_insert(hash);
                }
            }
        }
        self.versions.nudge();
        let (workload, harm, held_back) = (&symptom.workload, symptom.harm, recovery.taken.len());
        warn!(workload, ?harm, held_back, "a replica failed on its config, taking changes back");
        for group in &mut self.groups {
            if recovery.taken.keys().any(|id| group.destination.loads(id)) {
                group.restored = self.publication;
            }
            group.restart_the_hung(now);
            if let Some(crash) = symptom.crash {
                group.restart_the_backing_off();
                recovery.watch = recovery.watch.max(Some(group.crashes.watch(crash)));
            }
        }
        Search::Recovering(Recovery {
            workload: workload.clone(),
            stride: recovery.stride.saturating_mul(GROWTH),
            healed: None,
            ..recovery
        })
    }

    fn go_further(&mut self, mut recovery: Recovery, symptom: &Symptom, now: Time) -> Search {
        recovery.has_symptom = true;
        let waited = now.saturating_sub(recovery.restored.written);
        let load_time = self.groups.iter().map(|group| group.load_time).max().unwrap_or_default();
        let may_be_late = symptom.harm == Harm::Refused && recovery.healed.is_none();
        if may_be_late && waited < (GRACE + load_time * 2).min(SLOWEST_ARRIVAL) {
            return Search::Recovering(recovery);
        }
        let suspects = self.suspects(symptom, now);
        if !suspects.is_empty() {
            return self.take_step(recovery, symptom, suspects, now);
        }
        if may_be_late && !recovery.taken.is_empty() && waited < SLOWEST_ARRIVAL {
            return Search::Recovering(recovery);
        }
        if symptom.harm == Harm::Hung
            && let Some(group) = self.groups.iter_mut().find(|group| group.destination.workload == symptom.workload)
            && symptom.onset < recovery.restored.publication.min(group.latest())
        {
            // It hangs on a config from before the last step, which says nothing of that step.
            group.restart_the_hung(now);
            return Search::Recovering(recovery);
        }
        // Giving up would put back what may have caused all the crashes but this one.
        if let Some(crash) = symptom.crash.filter(|_| recovery.healed.is_some() && !recovery.has_forgiven) {
            self.crashes_count_from = crash.ended.max(crash.began + Duration::from_secs(1));
            return Search::Recovering(Recovery { has_forgiven: true, healed: None, starting: now, ..recovery });
        }
        warn!(workload = symptom.workload, harm = ?symptom.harm, "no change of the config explains a replica's failure");
        for group in self.groups.iter_mut().filter(|group| group.destination.workload == symptom.workload) {
            group.crashes.dismiss();
            let uids: Vec<_> = group.members.iter().map(|member| member.pod.run.uid.clone()).collect();
            uids.iter().for_each(|uid| group.excuse(uid, now + EXCUSED_FOR));
        }
        Search::Idle
    }

    fn follow_recovery(&mut self, mut recovery: Recovery, now: Time) -> Search {
        recovery.has_symptom = false;
        let group = self.groups.iter().find(|group| group.destination.workload == recovery.workload);
        let is_well = group.is_some_and(|group| has_healed(group, &recovery, now));
        recovery.healed = is_well.then(|| recovery.healed.unwrap_or(now));
        if group.is_some_and(|group| group.is_starting(now)) {
            recovery.starting = now;
        }
        let last_news = recovery.restored.written.max(recovery.starting);
        let is_conclusive = recovery.taken.len() == 1 && recovery.is_pinned;
        let watch = recovery.watch.filter(|_| recovery.needs_watching || !is_conclusive).unwrap_or_default();
        match recovery.healed {
            Some(healed) if now < healed + watch => return Search::Recovering(recovery),
            Some(_) if is_conclusive => {
                for (id, hash) in &recovery.taken {
                    self.convict(id, *hash, recovery.harm, recovery.watch, now);
                }
            }
            None if now < last_news + NO_NEWS + recovery.watch.unwrap_or_default() => {
                return Search::Recovering(recovery);
            }
            _ => {
                for edited in recovery.taken.keys().filter(|id| self.versions.due.contains(id)) {
                    self.trials.distrust(edited.owner(), now);
                }
                self.trials.add(Batch { entries: recovery.taken.into_keys().collect(), watch: recovery.watch });
            }
        }
        Search::Idle
    }

    fn follow_trial(&mut self, mut trial: Trial, now: Time) -> Search {
        let Milestone { publication, written } = trial.published;
        let concerned =
            || self.groups.iter().filter(|group| trial.batch.entries.iter().any(|id| group.destination.loads(id)));
        let has_loaded = |group: &Group| {
            let has_it = |member| group.proven_on([member].into_iter()) >= publication;
            group.awaited(now).all(has_it) && group.in_service(now).any(has_it)
        };
        // One replica's crash is no symptom while its peer runs, but neither has the trial passed.
        let has_crashed = |group: &Group| group.fresh_crashes(now).any(|crash| crash.may_be_after(written));
        if concerned().any(|group| group.in_service(now).next().is_none() && group.is_starting(now)) {
            trial.starting = now;
        }
        let gives_up = written.max(trial.starting) + NO_NEWS;
        if trial.batch.watch.is_some() && concerned().any(has_crashed) {
            trial.loaded = trial.loaded.map(|_| now).filter(|_| now < gives_up);
        } else if concerned().all(has_loaded) {
            trial.loaded.get_or_insert(now);
        }
        match trial.loaded {
            Some(loaded) if now >= loaded + trial.batch.watch.unwrap_or_default() => Search::Idle,
            None if now >= gives_up => Search::Idle,
            _ => Search::Trying(trial),
        }
    }

    pub(super) fn convict(&mut self, id: &EntryId, hash: u64, harm: Harm, watch: Option<Duration>, now: Time) {
        self.versions.refuse(id, hash, harm, &self.runtime);
        self.trials.offended(id.owner(), harm, watch, now);
        self.groups.iter_mut().for_each(|group| group.crashes.explain());
    }
}

/// Whether a replica runs on the restored config, and none is still failing.
fn has_healed(group: &Group, recovery: &Recovery, now: Time) -> bool {
    let Milestone { publication, written } = recovery.restored;
    let is_failing = group.in_service(now).any(|member| {
        member.answers(Answer::Refuses)
            || member.pod.crash.is_some_and(|crash| recovery.healed.is_some_and(|healed| crash.ended > healed))
    });
    let has_restored = group.in_service(now).any(|member| {
        let has_started_on_it = member.is_unreachable() && member.pod.started.is_some_and(|started| started > written);
        has_started_on_it || group.history.through(member.loaded.shown) >= publication
    });
    has_restored && !is_failing
}
