//! The replicas of one destination: how far they have come, and what to ask of them next.

use std::collections::BTreeMap;
use std::time::Duration;

use super::crashes::{Crashes, LATE_HARM};
use super::evidence::Loaded;
use super::history::{History, Published};
use super::member::{Answer, Member};
use super::pod::{Crash, Pod, Run};
use super::progress::Progress;
use super::{Action, Time};
use crate::compile::layout::{Destination, Markers};
use crate::compile::loaded::Observation;
use crate::compile::versions::Publication;

/// The next publication waits this long for a replica, plus twice its usual time to load.
const PATIENCE: Duration = Duration::from_secs(4);
const MOST_PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_WAIT_FOR_PROOF: Duration = Duration::from_secs(10);
/// What took longer was a hang, an outage or a late kubelet, and says nothing of the next reload.
const LONGEST_LOAD: Duration = Duration::from_secs(120);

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
    pub progress: Progress,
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
            progress: Progress::default(),
            restored: 0,
            excused: BTreeMap::new(),
            waiting_since: now,
        }
    }

    pub fn set_pods(&mut self, size: usize, pods: Vec<Pod>, now: Time) {
        self.size = size;
        let mut known = std::mem::take(&mut self.members);
        for mut pod in pods {
            if let Some(crash) = &mut pod.crash {
                let before = known.iter().find(|member| member.pod.run.uid == pod.run.uid);
                crash.start_took = before.map(|member| member.start_took(crash)).unwrap_or_default();
                self.crashes.take_in(*crash);
            }
            self.members.push(match known.iter().position(|member| member.pod.run == pod.run) {
                Some(index) => {
                    let mut member = known.swap_remove(index);
                    member.set_pod(pod, now);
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
        let is_loading = member.behind_since.is_some() && member.answers(Answer::Shows);
        let (before, was_watched) = (member.loaded.shown, is_loading || member.answers(Answer::Busy));
        member.observed(observation, &self.history, self.load_time, now);
        let latest = self.history.latest();
        if member.loaded.shown > before && member.pod.crash.is_none() {
            self.excused.remove(&run.uid);
        }
        let is_first = before > 0 && member.loaded.shown == latest.publication && furthest < Some(latest.publication);
        let took = now.saturating_sub(latest.written);
        if is_first && was_watched && took < LONGEST_LOAD {
            self.load_time = took;
        }
        let hindmost = self.members.iter().map(|member| member.loaded.proven).min();
        self.history.forget_before(hindmost.unwrap_or_default());
    }

    pub fn is_starting(&self, now: Time) -> bool {
        self.members.iter().any(|member| member.is_starting(now))
    }

    /// Notes how far any replica has come, of the publications up to `last`. Returns the last one that has run for
    /// so long that no crash can make it a suspect.
    pub fn note_progress(&mut self, last: Publication, now: Time) -> Publication {
        let foremost = self.members.iter().map(|member| member.loaded.proven).max().unwrap_or_default();
        let reached = self.history.through(foremost).min(last);
        if self.history.latest().is_restored {
            self.progress.had_reached(reached);
        } else {
            self.progress.reach(reached, now);
        }
        if self.is_starting(now) {
            self.crashes.prolong(now);
        }
        let trusted = self.crashes.doubt_from(now).unwrap_or(now).min(now.saturating_sub(LATE_HARM * 2));
        self.progress.forget_before(trusted);
        self.progress.loaded_by(trusted)
    }

    /// The last crash of each replica that has not outlived it, and whose trouble may be the config's.
    pub fn fresh_crashes(&self, now: Time) -> impl Iterator<Item = Crash> {
        let members = self.members.iter().filter(move |member| !self.is_excused(member, now));
        members.filter_map(move |member| member.pod.fresh_crash(now))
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

    /// The next change's reload would be proof too, and must not queue behind one that is only for proof. So that one
    /// waits for as long as it would take.
    pub fn has_waited_for_proof(&self, now: Time) -> bool {
        let wait = self.load_time.min(LONGEST_WAIT_FOR_PROOF);
        self.awaited(now).all(|member| member.loaded.shown_at + wait <= now)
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
                let (run, is_lagging) = (member.pod.run.clone(), is_due(member.lags_from()));
                return Some(Action::Inspect { run, destination: destination.clone(), is_lagging });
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
    let suspect_from = if may_be_stuck { Some(Time::ZERO) } else { member.lags_from() };
    let inspection = member.next_inspection.zip(suspect_from).map(|(next, from)| next.max(from));
    [
        member.next_refresh(history),
        member.next_probe.filter(|_| member.is_behind(history)),
        inspection.filter(|_| is_running && !member.is_unreachable()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::spec::Spec;

    #[test]
    fn a_reload_for_proof_waits_as_long_as_it_would_take_up_to_a_limit() {
        let second = Time::from_secs;
        let mut group = Group::new(Destination::all(&Spec::default()).remove(0), Published::default(), second(0));
        group.set_pods(1, vec![Pod { is_ready: true, ..Pod::default() }], second(0));
        group.members[0].loaded.shown_at = second(100);
        for (load_time, from) in [(1, 101), (6, 106), (60, 110)] {
            group.load_time = Duration::from_secs(load_time);
            assert!(!group.has_waited_for_proof(second(from - 1)) && group.has_waited_for_proof(second(from)));
        }
    }
}
