//! The replicas of one destination: how far they have come, and what to ask of them next.

use std::collections::BTreeMap;
use std::time::Duration;

use super::crashes::Crashes;
use super::evidence::Loaded;
use super::history::{History, Published};
use super::member::{Answer, Member};
use super::pod::{Pod, Run};
use super::{Action, Time};
use crate::compile::layout::{Destination, Markers};
use crate::compile::loaded::Observation;
use crate::compile::versions::Publication;

/// The next publication waits this long for a replica, plus twice its usual time to load.
const PATIENCE: Duration = Duration::from_secs(4);
const MOST_PATIENCE: Duration = Duration::from_secs(30);

pub struct Group {
    pub destination: Destination,
    /// How many pods it should have.
    pub size: usize,
    /// What its Secrets hold. During a publication that is not yet in the history.
    pub markers: Markers,
    pub history: History,
    pub members: Vec<Member>,
    /// From a write until the quickest replica showed it, the last time.
    pub load_time: Duration,
    pub crashes: Crashes,
    /// The last publication that took back a change that it loads, or 0.
    pub restored: Publication,
    /// By uid, the pods whose trouble no change of the config mends, and until when they are let be.
    excused: BTreeMap<String, Time>,
    /// When it last got a config, or this process began.
    waiting_since: Time,
}

impl Group {
    pub fn new(destination: Destination, stored: Published, now: Time) -> Self {
        let mut history = History::default();
        let markers = stored.markers.clone();
        if !markers.is_empty() {
            history.push(stored);
        }
        Self {
            destination,
            size: 0,
            markers,
            history,
            members: Vec::new(),
            load_time: Duration::from_secs(1),
            crashes: Crashes::default(),
            restored: 0,
            excused: BTreeMap::new(),
            waiting_since: now,
        }
    }

    pub fn set_pods(&mut self, size: usize, pods: Vec<Pod>, now: Time) {
        self.size = size;
        let mut known = std::mem::take(&mut self.members);
        for pod in pods {
            pod.crash.into_iter().for_each(|crash| self.crashes.take_in(crash));
            self.members.push(match known.iter().position(|member| member.pod.run == pod.run) {
                Some(index) => {
                    let mut member = known.swap_remove(index);
                    member.pod = pod;
                    member
                }
                None => Member::new(pod, now),
            });
        }
        self.excused.retain(|_, until| *until > now);
    }

    pub fn member_mut(&mut self, run: &Run) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.pod.run == *run)
    }

    pub fn latest(&self) -> Publication {
        self.history.latest().publication
    }

    pub fn has_news(&self) -> bool {
        self.markers != self.history.latest().markers
    }

    /// Whether a replica might show the new markers only because it has yet to leave an earlier config.
    pub fn repeats_itself(&self) -> bool {
        self.has_news() && self.history.with(&self.markers).is_some()
    }

    /// For when the Secrets turn out not to be what the records say. Having loaded them then proves nothing.
    pub fn disown_stored(&mut self) {
        self.history = History::default();
        self.members.iter_mut().for_each(|member| member.loaded = Loaded::default());
    }

    pub fn publish(&mut self, published: Published) {
        self.waiting_since = published.written;
        self.members.iter_mut().for_each(|member| member.expect_reload(published.written));
        self.history.push(published);
    }

    pub fn observed(&mut self, run: &Run, observation: Observation, now: Time) {
        let furthest = self.members.iter().map(|member| member.loaded.shown).max();
        let Some(member) = self.members.iter_mut().find(|member| member.pod.run == *run) else { return };
        let before = member.loaded.shown;
        member.observed(observation, &self.history, self.load_time, now);
        let latest = self.history.latest();
        if member.loaded.shown > before && member.pod.crash.is_none() {
            self.excused.remove(&run.uid);
        }
        if before > 0 && member.loaded.shown == latest.publication && furthest < Some(latest.publication) {
            self.load_time = now.saturating_sub(latest.written);
        }
        let hindmost = self.members.iter().map(|member| member.loaded.proven).min();
        self.history.forget_before(hindmost.unwrap_or_default());
    }

    pub fn excuse(&mut self, uid: &str, until: Time) {
        self.excused.insert(uid.to_owned(), until);
    }

    pub fn is_excused(&self, member: &Member, now: Time) -> bool {
        self.excused.get(&member.pod.run.uid).is_some_and(|until| now < *until)
    }

    /// The replicas that serve, and should load what is published.
    pub fn in_service(&self, now: Time) -> impl Iterator<Item = &Member> {
        let should_load = move |member: &&Member| member.restart.is_none() && !self.is_excused(member, now);
        self.members.iter().filter(|member| member.pod.is_serving()).filter(should_load)
    }

    /// Those of them that can be asked.
    pub fn awaited(&self, now: Time) -> impl Iterator<Item = &Member> {
        self.in_service(now).filter(|member| !member.is_unreachable())
    }

    pub fn has_caught_up(&self, now: Time) -> bool {
        self.awaited(now).all(|member| !member.is_behind(&self.history))
    }

    /// Configs go out one at a time, so that a failure has few suspects. A slow replica delays the next only so long,
    /// unless nothing has loaded the last and there is a reason to hear the end of it.
    pub fn is_ready_for_more(&self, is_on_trial: bool, now: Time) -> bool {
        let is_behind = |member: &Member| member.is_behind(&self.history);
        let is_struggling = |member: &Member| member.answers(Answer::Busy) || member.answers(Answer::Refuses);
        let must_wait = self.awaited(now).all(is_behind) && (is_on_trial || self.awaited(now).any(is_struggling));
        let is_overdue = now >= self.waiting_since + (PATIENCE + self.load_time * 2).min(MOST_PATIENCE);
        self.has_caught_up(now) || (is_overdue && !must_wait)
    }

    /// Whether no replica is reloading, or about to. Thanos Ruler reloads only when it is told to.
    pub fn is_at_rest(&self, now: Time) -> bool {
        let rests = |member: &Member| {
            member.pod.is_serving() && member.loaded.proven >= self.latest() && member.loaded.at_rest_from <= now
        };
        self.destination.is_ruler() || self.members.iter().all(rests)
    }

    /// Whether a replica shows the latest markers, and only one more reload can prove that it has the rest.
    pub fn lacks_proof(&self, now: Time) -> bool {
        self.awaited(now).any(|member| !member.is_behind(&self.history) && member.loaded.proven < self.latest())
    }

    /// The last publication that all these replicas have loaded, or 0 if there are none.
    pub fn proven_on<'a>(&self, members: impl Iterator<Item = &'a Member>) -> Publication {
        self.history.through(members.map(|member| member.loaded.proven).min().unwrap_or_default())
    }

    /// A refresh, a probe or an inspection that is due. The last two count as under way until their results come.
    pub fn next_errand(&mut self, has_loops: bool, now: Time) -> Option<Action> {
        let (history, destination) = (&self.history, &self.destination);
        let is_due = |time: Option<Time>| time.is_some_and(|time| time <= now);
        for member in &mut self.members {
            let [refresh, probe, inspection] = errands(member, history, has_loops && destination.evaluates_rules());
            if is_due(refresh) {
                member.refreshing(self.markers.len(), now);
                return Some(Action::Refresh(member.pod.run.clone()));
            } else if is_due(probe) {
                member.next_probe = None;
                let expected = member.is_eager(history, now).then(|| history.latest().markers.clone());
                return Some(Action::Probe { run: member.pod.run.clone(), destination: destination.clone(), expected });
            } else if is_due(inspection) {
                member.next_inspection = None;
                return Some(Action::Inspect { run: member.pod.run.clone(), destination: destination.clone() });
            }
        }
        None
    }

    pub fn next_errand_at(&self, has_loops: bool) -> Option<Time> {
        let has_loops = has_loops && self.destination.evaluates_rules();
        self.members.iter().flat_map(|member| errands(member, &self.history, has_loops)).flatten().min()
    }
}

/// When a member is next to be refreshed, probed and inspected. One that has the latest config is let be.
fn errands(member: &Member, history: &History, has_loops: bool) -> [Option<Time>; 3] {
    let is_running = member.pod.started.is_some() && !member.pod.is_terminating;
    let may_be_stuck = has_loops || member.answers(Answer::Busy) || !member.pod.is_ready;
    [
        member.next_refresh(history),
        member.next_probe.filter(|_| member.is_behind(history)),
        member.next_inspection.filter(|_| is_running && may_be_stuck && !member.is_unreachable()),
    ]
}
