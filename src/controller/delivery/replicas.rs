//! Follows every replica until it has loaded the config. Loaded is observed, not assumed. It decides whom to ask and
//! whom to refresh, and leaves the doing to its caller.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

use super::markers::{MarkerHistory, Progress};
use crate::compile::Publication;
use crate::compile::layout::{Destination, Markers};
use crate::compile::loaded::Observation;
use crate::mirror::store::Live;
use crate::model::object::{Object, text, time};
use crate::model::status::{Replica, Truth};

/// A reload takes about a second to begin. Until then, probes are frequent and cheap.
const EAGER: Duration = Duration::from_millis(1500);
const FIRST_REPEAT: Duration = Duration::from_secs(4);
/// A larger config takes longer to load, and refreshing a replica that is still loading only wastes a write.
const LOAD_PER_SECRET: Duration = Duration::from_millis(250);
const LONGEST_REPEAT: Duration = Duration::from_secs(120);
/// A reload can fail once while an object moves between Secrets.
const REFUSAL: Duration = Duration::from_secs(3);
const UNREACHABLE: Duration = Duration::from_secs(10);
/// What Prometheus says when its config keeps it from starting.
const FATAL_CONFIG: [&str; 3] = ["error loading config", "error loading rule", "error loading dynamic scrape config"];

#[derive(Default)]
pub struct Replicas {
    groups: Vec<Group>,
}

/// The replicas of one destination.
struct Group {
    destination: Destination,
    history: MarkerHistory,
    members: HashMap<RunId, Member>,
}

/// One run of one pod. What was seen of it says nothing once a container has restarted.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RunId {
    uid: String,
    restarts: u64,
}

struct Member {
    pod: Arc<Live>,
    /// With the time since which it has been of that kind.
    observation: Option<(Observation, Instant)>,
    behind_since: Option<Instant>,
    /// None while a probe is under way.
    next_probe: Option<Instant>,
    refresh: Refresh,
}

/// When to make the kubelet refresh a pod's volume.
#[derive(Clone, Copy)]
enum Refresh {
    /// A Secret was written.
    AtOnce,
    /// Only a replica that is seen to lag is refreshed again. Doing so for the others would never end.
    IfLagging { from: Instant, last_pause: Duration },
}

/// A question to one replica.
pub struct Probe {
    pub run: RunId,
    pub pod: Arc<Live>,
    pub destination: Destination,
    /// Set while it is asked often, and other markers are no news.
    pub expected: Option<Markers>,
}

impl Replicas {
    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.groups.iter().map(|group| &group.destination)
    }

    /// Each destination, with the markers of the Secrets that it has.
    pub fn published(&self) -> impl Iterator<Item = (&Destination, Markers)> {
        self.groups.iter().map(|group| (&group.destination, group.history.current()))
    }

    pub fn set_destinations(&mut self, destinations: Vec<Destination>) {
        let mut old: HashMap<_, _> =
            self.groups.drain(..).map(|group| (group.destination.workload.clone(), group)).collect();
        for destination in destinations {
            self.groups.push(match old.remove(&destination.workload) {
                Some(group) => Group { destination, ..group },
                None => Group { destination, history: MarkerHistory::default(), members: HashMap::new() },
            });
        }
    }

    pub fn sync_pods(&mut self, pods_of: impl Fn(&Destination) -> Vec<Arc<Live>>, now: Instant) {
        for group in &mut self.groups {
            let mut known = std::mem::take(&mut group.members);
            for pod in pods_of(&group.destination) {
                let run = RunId { uid: pod.uid().to_owned(), restarts: pod.restarts() };
                let member = match known.remove(&run) {
                    Some(member) => Member { pod, ..member },
                    None => Member::new(pod, now),
                };
                group.members.insert(run, member);
            }
        }
    }

    /// Takes in what one of a destination's Secrets now holds. No marker means that it doesn't exist.
    pub fn record(&mut self, destination: &Destination, publication: Publication, slot: usize, marker: Option<String>) {
        if let Some(group) = self.group_mut(destination) {
            group.history.publish(publication, slot, marker);
        }
    }

    /// A destination's Secrets have something new to load.
    pub fn expect_reload(&mut self, destination: &Destination, now: Instant) {
        for member in self.group_mut(destination).into_iter().flat_map(|group| group.members.values_mut()) {
            member.refresh = Refresh::AtOnce;
            member.next_probe = member.next_probe.map(|due| due.min(now + EAGER / 4));
        }
    }

    /// Takes in the end of a probe, which may bring no news.
    pub fn observed(&mut self, run: &RunId, observation: Option<Observation>, now: Instant) {
        if let Some(member) = self.groups.iter_mut().find_map(|group| group.members.get_mut(run)) {
            member.observed(observation, now);
        }
    }

    /// The probes that are due. Each counts as under way until it is `observed`.
    pub fn begin_probes(&mut self, now: Instant) -> Vec<Probe> {
        let mut probes = Vec::new();
        for Group { destination, history, members } in &mut self.groups {
            for (run, member) in members {
                if !member.is_behind(history) {
                    member.behind_since = None;
                    continue;
                }
                let is_eager = now - *member.behind_since.get_or_insert(now) < EAGER && member.observation.is_some();
                if member.next_probe.take_if(|due| *due <= now).is_some() {
                    probes.push(Probe {
                        run: run.clone(),
                        pod: Arc::clone(&member.pod),
                        destination: destination.clone(),
                        expected: is_eager.then(|| history.current()),
                    });
                }
            }
        }
        probes
    }

    pub fn next_probe(&self) -> Option<Instant> {
        let behind = self.members().filter(|(member, history)| member.is_behind(history));
        behind.filter_map(|(member, _)| member.next_probe).min()
    }

    /// The pods to refresh. Each stays due until it is `refreshed`.
    pub fn due_refreshes(&self, now: Instant) -> Vec<(RunId, Arc<Live>)> {
        let mut due = Vec::new();
        for group in &self.groups {
            let members = group.members.iter().filter(|(_, member)| member.needs_refresh(&group.history, now));
            due.extend(members.map(|(run, member)| (run.clone(), Arc::clone(&member.pod))));
        }
        due
    }

    pub fn refreshed(&mut self, run: &RunId, now: Instant) {
        for group in &mut self.groups {
            let Some(member) = group.members.get_mut(run) else { continue };
            let previous = match member.refresh {
                Refresh::AtOnce => Duration::ZERO,
                Refresh::IfLagging { last_pause, .. } => last_pause,
            };
            let pause = pause_after_refresh(previous, group.history.current().len());
            member.refresh = Refresh::IfLagging { from: now + pause, last_pause: pause };
        }
    }

    /// What every serving replica has loaded. Where pods can't be asked, readiness decides.
    pub fn progress(&self, now: Instant) -> Progress {
        let of_group = |group: &Group| {
            let serving = group.members.values().filter(|member| member.pod.is_serving());
            let progress = serving.map(|member| member.progress(&group.history, now).unwrap_or(Progress::Current));
            progress.min().unwrap_or(Progress::Nothing)
        };
        self.groups.iter().map(of_group).min().unwrap_or(Progress::Nothing)
    }

    /// Whether every serving replica has been asked at least once.
    pub fn is_surveyed(&self) -> bool {
        self.members().all(|(member, _)| !member.pod.is_serving() || member.observation.is_some())
    }

    /// A serving pod that can't be asked.
    pub fn unreachable(&self, now: Instant) -> Option<&str> {
        let serving = self.members().filter(|(member, _)| member.pod.is_serving());
        let silent = serving.filter(|(member, history)| member.progress(history, now).is_none());
        silent.map(|(member, _)| member.pod.name()).min()
    }

    /// A pod that keeps failing to reload, or that its config has crashed after `crashes_count_from`.
    pub fn refusing(&self, crashes_count_from: Timestamp, now: Instant) -> Option<&str> {
        let members = self.members().map(|(member, _)| member).filter(|member| !member.pod.is_terminating());
        let refusing =
            members.filter(|member| member.keeps_failing(now) || is_crashed_by_config(&member.pod, crashes_count_from));
        refusing.map(|member| member.pod.name()).min()
    }

    pub fn statuses(&self, now: Instant) -> Vec<Replica> {
        let status = |(member, history): (&Member, &MarkerHistory)| {
            let config_loaded = match member.progress(history, now) {
                _ if !member.pod.is_serving() => Truth::False,
                Some(progress) => (progress == Progress::Current).into(),
                None => Truth::Unknown,
            };
            Replica { pod: member.pod.name().to_owned(), config_loaded }
        };
        let mut statuses: Vec<_> = self.members().map(status).collect();
        statuses.sort_by(|a, b| a.pod.cmp(&b.pod));
        statuses
    }

    fn members(&self) -> impl Iterator<Item = (&Member, &MarkerHistory)> {
        self.groups.iter().flat_map(|group| group.members.values().map(|member| (member, &group.history)))
    }

    fn group_mut(&mut self, destination: &Destination) -> Option<&mut Group> {
        self.groups.iter_mut().find(|group| group.destination == *destination)
    }
}

impl Member {
    fn new(pod: Arc<Live>, now: Instant) -> Self {
        let refresh = Refresh::IfLagging { from: now + FIRST_REPEAT, last_pause: FIRST_REPEAT };
        Self { pod, observation: None, behind_since: None, next_probe: Some(now), refresh }
    }

    fn observed(&mut self, observation: Option<Observation>, now: Instant) {
        let behind = self.behind_since.map_or(Duration::ZERO, |since| now - since);
        let pause = if behind < EAGER { Duration::from_millis(100) } else { (behind / 10).min(LONGEST_REPEAT / 8) };
        self.next_probe = Some(now + pause);
        let Some(observation) = observation else { return };
        let since = match &self.observation {
            Some((old, since)) if std::mem::discriminant(old) == std::mem::discriminant(&observation) => *since,
            _ => now,
        };
        self.observation = Some((observation, since));
    }

    fn loaded(&self) -> Option<&Markers> {
        match &self.observation {
            Some((Observation::Loaded(markers), _)) => Some(markers),
            _ => None,
        }
    }

    /// It serves, and has not been seen with the current config.
    fn is_behind(&self, history: &MarkerHistory) -> bool {
        self.pod.is_serving() && self.loaded().is_none_or(|markers| history.progress(markers) != Progress::Current)
    }

    fn needs_refresh(&self, history: &MarkerHistory, now: Instant) -> bool {
        match self.refresh {
            Refresh::AtOnce => !self.pod.is_terminating(),
            Refresh::IfLagging { from, .. } => from <= now && self.loaded().is_some() && self.is_behind(history),
        }
    }

    /// None when it can't be asked.
    fn progress(&self, history: &MarkerHistory, now: Instant) -> Option<Progress> {
        match &self.observation {
            Some((Observation::Loaded(markers), _)) => Some(history.progress(markers)),
            Some((Observation::Unreachable(_), since)) if now - *since >= UNREACHABLE => None,
            _ => Some(Progress::Nothing),
        }
    }

    fn keeps_failing(&self, now: Instant) -> bool {
        matches!(self.observation, Some((Observation::ReloadFailed, since)) if now - since >= REFUSAL)
    }
}

fn is_crashed_by_config(pod: &Object, after: Timestamp) -> bool {
    pod.crashes().any(|crash| {
        let log = text(&crash["message"]).to_lowercase();
        time(&crash["startedAt"]) > Some(after) && FATAL_CONFIG.iter().any(|phrase| log.contains(phrase))
    })
}

fn pause_after_refresh(previous: Duration, secrets: usize) -> Duration {
    let shortest = FIRST_REPEAT + LOAD_PER_SECRET * secrets as u32;
    (previous * 2).max(shortest).min(LONGEST_REPEAT)
}

#[cfg(test)]
mod tests;
