//! Follows every replica until it has loaded the config. Loaded is observed, not assumed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::history::MarkerHistory;
use super::layout::Destination;
use super::probe::{Observation, probe};
use crate::controller::store::Live;
use crate::controller::{Mirror, diagnose, rollout};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::object::{Object, items, text, time};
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
    pub destinations: Vec<(Destination, MarkerHistory)>,
    members: HashMap<String, Member>,
    pub probes: JoinSet<(String, Option<Observation>)>,
}

/// One run of one pod.
struct Member {
    pod: Arc<Live>,
    workload: String,
    /// With the time since which it has been of that kind.
    observation: Option<(Observation, Instant)>,
    behind_since: Option<Instant>,
    /// None while a probe is under way.
    next_probe: Option<Instant>,
    /// When to make the kubelet refresh the volume, and how long to wait after that.
    refresh: (Instant, Duration),
}

fn run_of(pod: &Object) -> String {
    let restarts: u64 = items(&pod.json["status"]["containerStatuses"])
        .iter()
        .filter_map(|status| status["restartCount"].as_u64())
        .sum();
    format!("{}/{restarts}", pod.uid())
}

fn pause_after_refresh(previous: Duration, secrets: usize) -> Duration {
    let shortest = FIRST_REPEAT + LOAD_PER_SECRET * secrets as u32;
    (previous * 2).max(shortest).min(LONGEST_REPEAT)
}

impl Replicas {
    pub fn set_destinations(&mut self, destinations: Vec<Destination>) {
        let mut old: HashMap<_, _> =
            self.destinations.drain(..).map(|(destination, history)| (destination.workload, history)).collect();
        for destination in destinations {
            let history = old.remove(&destination.workload).unwrap_or_default();
            self.destinations.push((destination, history));
        }
    }

    pub fn sync_pods(&mut self, mirror: &Mirror, id: &ClusterId) {
        let mut known = std::mem::take(&mut self.members);
        let now = Instant::now();
        for (destination, _) in &self.destinations {
            for pod in rollout::pods_of(mirror, id, &id.child(kinds::STATEFUL_SET, &destination.workload)) {
                let run = run_of(&pod);
                let member = match known.remove(&run) {
                    Some(member) => Member { pod, ..member },
                    None => Member {
                        pod,
                        workload: destination.workload.clone(),
                        observation: None,
                        behind_since: None,
                        next_probe: Some(now),
                        refresh: (now + FIRST_REPEAT, FIRST_REPEAT),
                    },
                };
                self.members.insert(run, member);
            }
        }
    }

    /// A Secret of this workload was written.
    pub fn written(&mut self, workload: &str) {
        let now = Instant::now();
        for member in self.members.values_mut().filter(|member| member.workload == workload) {
            member.refresh = (now, Duration::ZERO);
            member.next_probe = member.next_probe.map(|due| due.min(now + EAGER / 4));
        }
    }

    pub fn sighted(&mut self, run: &str, observation: Option<Observation>) {
        let Some(member) = self.members.get_mut(run) else { return };
        let now = Instant::now();
        let behind = member.behind_since.map_or(Duration::ZERO, |since| since.elapsed());
        let pause = if behind < EAGER { Duration::from_millis(100) } else { (behind / 10).min(LONGEST_REPEAT / 8) };
        member.next_probe = Some(now + pause);
        let Some(observation) = observation else { return };
        let same_kind =
            |(old, _): &(Observation, Instant)| std::mem::discriminant(old) == std::mem::discriminant(&observation);
        let since = member.observation.take().filter(same_kind).map_or(now, |(_, since)| since);
        member.observation = Some((observation, since));
    }

    /// Refreshes and probes the replicas that are behind. Returns when there will be more to do.
    pub async fn poll(&mut self, mirror: &Arc<Mirror>) -> Result<Option<Instant>> {
        let mut wakes = Vec::new();
        for (run, member) in self.members.iter_mut().filter(|(_, member)| !member.pod.is_terminating()) {
            let Some((destination, history)) =
                self.destinations.iter().find(|(found, _)| found.workload == member.workload)
            else {
                continue;
            };
            let now = Instant::now();
            let serving = rollout::is_serving(&member.pod);
            let behind = serving
                && !matches!(&member.observation, Some((Observation::Loaded(markers), _)) if history.loaded(markers) == u64::MAX);
            // Only a replica that is seen to lag is refreshed again. Doing so for the others would never end.
            let lags = behind && matches!(member.observation, Some((Observation::Loaded(_), _)));
            let (due, pause) = member.refresh;
            if due <= now && (lags || pause.is_zero()) {
                mirror.refresh_volumes(&member.pod).await?;
                let pause = pause_after_refresh(pause, history.current().len());
                member.refresh = (now + pause, pause);
            }
            if !behind {
                member.behind_since = None;
                continue;
            }
            let eager = member.behind_since.get_or_insert(now).elapsed() < EAGER && member.observation.is_some();
            if member.next_probe.take_if(|due| *due <= now).is_some() {
                let (mirror, run, pod, destination) =
                    (Arc::clone(mirror), run.clone(), Arc::clone(&member.pod), destination.clone());
                let expected = eager.then(|| history.current());
                self.probes
                    .spawn(async move { (run, probe(&mirror.pods, &pod, &destination, expected.as_ref()).await) });
            }
            wakes.extend(member.next_probe);
        }
        Ok(wakes.into_iter().min())
    }

    /// How far a serving replica has come, or None when it can't be asked.
    fn progress(&self, member: &Member) -> Option<u64> {
        let history = self.destinations.iter().find(|(destination, _)| destination.workload == member.workload);
        match (&member.observation, history) {
            (Some((Observation::Loaded(markers), _)), Some((_, history))) => Some(history.loaded(markers)),
            (Some((Observation::Unreachable(_), since)), _) if since.elapsed() >= UNREACHABLE => None,
            _ => Some(0),
        }
    }

    fn serving(&self) -> impl Iterator<Item = &Member> {
        self.members.values().filter(|member| rollout::is_serving(&member.pod))
    }

    /// The last publication that every serving replica has loaded. Where pods can't be asked, readiness decides.
    pub fn loaded(&self) -> u64 {
        let of_destination = |(destination, _): &(Destination, MarkerHistory)| {
            let members = self.serving().filter(|member| member.workload == destination.workload);
            members.map(|member| self.progress(member).unwrap_or(u64::MAX)).min().unwrap_or(0)
        };
        self.destinations.iter().map(of_destination).min().unwrap_or(0)
    }

    /// Whether every serving replica has been asked at least once.
    pub fn is_surveyed(&self) -> bool {
        self.serving().all(|member| member.observation.is_some())
    }

    pub fn unreachable(&self) -> Option<String> {
        let silent = self.serving().filter(|member| self.progress(member).is_none());
        silent
            .map(|member| member.pod.name())
            .min()
            .map(|pod| format!("pod {pod} answers neither at its address nor through the API server"))
    }

    /// A replica that keeps failing to reload, or that its config has crashed after `since`.
    pub fn refusing(&self, since: Timestamp) -> Option<&str> {
        let fails = |member: &&Member| {
            let failing =
                matches!(member.observation, Some((Observation::ReloadFailed, since)) if since.elapsed() >= REFUSAL);
            let mut crashes =
                items(&member.pod.json["status"]["containerStatuses"]).iter().filter_map(diagnose::crash_of);
            let by_config = |message: String| FATAL_CONFIG.iter().any(|phrase| message.contains(phrase));
            failing
                || crashes.any(|crash| {
                    time(&crash["startedAt"]) > Some(since) && by_config(text(&crash["message"]).to_lowercase())
                })
        };
        self.members
            .values()
            .filter(|member| !member.pod.is_terminating())
            .filter(fails)
            .map(|member| member.pod.name())
            .min()
    }

    pub fn replicas(&self) -> Vec<Replica> {
        let replica = |member: &Member| {
            let progress = if rollout::is_serving(&member.pod) { self.progress(member) } else { Some(0) };
            let config_loaded = progress.map_or(Truth::Unknown, |progress| (progress == u64::MAX).into());
            Replica { pod: member.pod.name().to_owned(), config_loaded }
        };
        let mut replicas: Vec<_> = self.members.values().map(replica).collect();
        replicas.sort_by(|a, b| a.pod.cmp(&b.pod));
        replicas
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_config_gets_longer_to_load_before_the_next_refresh() {
        let pauses = |secrets| {
            let next = move |pause: &Duration| Some(pause_after_refresh(*pause, secrets));
            std::iter::successors(Some(Duration::ZERO), next)
                .skip(1)
                .take(6)
                .map(|pause| pause.as_secs())
                .collect::<Vec<_>>()
        };
        assert_eq!(pauses(4), [5, 10, 20, 40, 80, 120]);
        assert_eq!(pauses(64), [20, 40, 80, 120, 120, 120]);
    }
}
