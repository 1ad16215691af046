//! One process of Narthex: the real machine, with a driver that works on the model.

use std::rc::Rc;
use std::time::Duration;

use super::cluster::Cluster;
use super::objects::{Content, Nature};
use super::replica::Replica;
use super::scenario::{Fault, millis};
use super::secrets::Secret;
use crate::compile::EntryId;
use crate::compile::layout::{Destination, Markers};
use crate::compile::loaded::{Evidence, Observation};
use crate::compile::versions::{Confirmed, Versions, Wanted};
use crate::controller::delivery::machine::{Action, Machine, Restart, Run, Standing, Time, Written};
use crate::model::status::Problem;

const REQUEST: Duration = Duration::from_millis(10);
const TIMEOUT: Duration = Duration::from_secs(10);

/// A fix that is taken out again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    /// A replica that doesn't answer counts as having loaded the config.
    UnreachableIsLoaded,
    /// New markers are believed even when they overtook a reload.
    MarkersAreProof,
    /// A hung replica is left as it is.
    NoRestarts,
    /// The Secrets don't remember what was loaded.
    LoadsAreForgotten,
    /// An entry leaves its old Secret though the new one was refused.
    RefusedWritesCount,
}

/// A reply that is on its way.
enum Pending {
    /// The first request of a probe has been answered.
    Markers(Markers),
    Observed(Observation),
}

pub struct Narthex {
    pub machine: Machine,
    /// What it would report, after each step in which it came to rest.
    pub standing: Option<Standing>,
    pub writes: usize,
    sabotage: Option<Sabotage>,
    wake: Time,
    writing: Option<Written>,
    probes: Vec<(Time, Run, Pending)>,
    seen_pods: Vec<(u64, u64, [bool; 4])>,
}

impl Narthex {
    pub fn start(cluster: &Cluster, sabotage: Option<Sabotage>) -> Self {
        let mut versions = Versions::default();
        for (slot, secret) in &cluster.secrets[0].0 {
            let mut snapshot = secret.records.clone();
            if sabotage == Some(Sabotage::LoadsAreForgotten) {
                snapshot.notes.confirmed = Confirmed::default();
            }
            versions.restore(*slot, snapshot);
        }
        let known: Vec<_> = versions.ids().cloned().collect();
        versions.due.extend(cluster.objects.current.keys().cloned().chain(known));
        let mut machine = Machine::new(versions, cluster.now);
        let stored_markers = |destination: &Destination| cluster.secrets[index_of(destination, cluster)].markers();
        machine.configure(1, cluster.destinations.clone(), stored_markers, cluster.now);
        let (probes, seen_pods) = (Vec::new(), Vec::new());
        Self { machine, standing: None, writes: 0, sabotage, wake: cluster.now, writing: None, probes, seen_pods }
    }

    pub fn next_event(&self) -> Time {
        let probes = self.probes.iter().map(|(time, ..)| *time).filter(|_| self.writing.is_none());
        probes.fold(self.wake, Time::min)
    }

    pub fn hear_of(&mut self, id: &EntryId, now: Time) {
        self.machine.versions.due.extend([id.clone()]);
        if self.writing.is_none() {
            self.wake = now;
        }
    }

    pub fn step(&mut self, cluster: &mut Cluster) -> Result<(), String> {
        let now = cluster.now;
        let has_pod_news = !cluster.replicas.iter().map(Replica::revision).eq(self.seen_pods.iter().copied());
        if self.next_event() > now && (self.writing.is_some() || !has_pod_news) {
            return Ok(());
        }
        if let Some(written) = self.writing.take() {
            self.machine.wrote(written, now);
        }
        if has_pod_news {
            self.read_pods(cluster);
        }
        for (_, run, pending) in Vec::from_iter(self.probes.extract_if(.., |(time, ..)| *time <= now)) {
            let observation = self.end_probe(&run, pending, cluster);
            cluster.trace(|| format!("{} answers {observation:?}", run.uid));
            self.machine.observed(&run, observation, now);
        }
        while let Some(action) = self.machine.next(now) {
            self.carry_out(action, cluster)?;
            if self.writing.is_some() {
                self.wake = now + millis(&mut cluster.rng, 5..60);
                return Ok(());
            }
        }
        self.wake = self.machine.wake(now);
        self.standing = self.machine.has_looked(now).then(|| self.machine.standing(now));
        Ok(())
    }

    fn read_pods(&mut self, cluster: &Cluster) {
        for (index, replica) in cluster.replicas.iter().enumerate() {
            if self.seen_pods.get(index) != Some(&replica.revision()) {
                cluster.trace(|| format!("{:?}", replica.status()));
            }
        }
        self.seen_pods = cluster.replicas.iter().map(Replica::revision).collect();
        let pods_of = |destination: &Destination| {
            let own = cluster.replicas.iter().filter(|replica| replica.destination == index_of(destination, cluster));
            let pods: Vec<_> = own.map(Replica::status).collect();
            (pods.len(), pods)
        };
        self.machine.set_pods(pods_of, cluster.now);
    }

    fn carry_out(&mut self, action: Action, cluster: &mut Cluster) -> Result<(), String> {
        let (now, requests_fail) = (cluster.now, cluster.has(Fault::RequestsFail));
        let find = |run: &Run| cluster.replicas.iter().position(|replica| replica.run().uid == run.uid).unwrap();
        match action {
            // Only a job has credentials to read.
            Action::Compile(id) if requests_fail && id.has_jobs() && cluster.rng.bool() => {
                self.machine.compiled(&id, Some(Problem::waiting("", "", "no answer")), now);
            }
            Action::Compile(id) => {
                compile(&id, &mut self.machine.versions, cluster);
                self.machine.compiled(&id, None, now);
            }
            Action::Write { destination, slot } => self.writing = Some(self.write(&destination, slot, cluster)),
            Action::Refresh(run) if requests_fail => self.machine.refresh_failed(&run, now),
            Action::Refresh(run) => {
                let index = find(&run);
                cluster.replicas[index].refresh_at(now + millis(&mut cluster.rng, 20..400));
            }
            Action::Probe { run, expected, .. } => {
                let (delay, pending) = begin_probe(find(&run), expected, cluster);
                self.probes.push((now + delay, run, pending));
            }
            Action::Inspect { run, is_lagging, .. } => {
                let replica = &cluster.replicas[find(&run)];
                let process = replica.process.as_ref().filter(|_| replica.is_reachable);
                self.machine.inspected(&run, process.map(|process| process.metrics(is_lagging, now)), now);
            }
            Action::Restart { .. } if requests_fail || self.sabotage == Some(Sabotage::NoRestarts) => {}
            Action::Restart { run, why } => restart(find(&run), why, cluster)?,
        }
        Ok(())
    }

    fn write(&mut self, destination: &Destination, slot: usize, cluster: &mut Cluster) -> Written {
        let index = index_of(destination, cluster);
        let secret = Secret::of(destination, index == 0, slot, &self.machine.versions);
        let stored =
            Written::Stored { marker: secret.as_ref().map(|secret| secret.marker.clone()), was_altered: false };
        let is_new = secret.is_some() && !cluster.secrets[index].0.contains_key(&slot);
        if is_new && cluster.has(Fault::Quota) {
            let is_ignored = self.sabotage == Some(Sabotage::RefusedWritesCount);
            return if is_ignored { stored } else { Written::Blocked(Problem::stalled("", "", "quota")) };
        }
        let fails = cluster.has(Fault::RequestsFail);
        if !fails || cluster.rng.usize(..4) == 0 {
            let entries = secret.iter().flat_map(|secret| &secret.entries);
            let contents = || Vec::from_iter(entries.map(|(_, content)| content.0));
            cluster.trace(|| format!("writes {}/{slot}: {:?}", destination.workload, contents()));
            cluster.secrets[index].0.remove(&slot);
            cluster.secrets[index].0.extend(secret.map(|secret| (slot, Rc::new(secret))));
            self.writes += 1;
        }
        if fails { Written::Failed(Problem::waiting("", "", "no answer")) } else { stored }
    }

    fn end_probe(&self, run: &Run, pending: Pending, cluster: &Cluster) -> Observation {
        let replica = cluster.replicas.iter().find(|replica| replica.run() == *run);
        let observation = match (pending, replica.and_then(|replica| replica.process.as_ref())) {
            (Pending::Observed(observation), _) => observation,
            (Pending::Markers(markers), None) => Observation::Showing(markers),
            (Pending::Markers(_), Some(process)) if process.has_failed => Observation::ReloadFailed,
            (Pending::Markers(markers), Some(process)) => Observation::Loaded {
                markers,
                evidence: Evidence::ReloadedAt(process.reloaded_at.as_secs().to_string()),
            },
        };
        match (observation, self.sabotage, replica) {
            (Observation::Unreachable(_), Some(Sabotage::UnreachableIsLoaded), Some(replica)) => Observation::Loaded {
                markers: cluster.secrets[replica.destination].markers(),
                evidence: Evidence::Reloaded,
            },
            (Observation::Loaded { markers, .. }, Some(Sabotage::MarkersAreProof), _) => {
                Observation::Loaded { markers, evidence: Evidence::Reloaded }
            }
            (observation, ..) => observation,
        }
    }
}

fn index_of(destination: &Destination, cluster: &Cluster) -> usize {
    cluster.destinations.iter().position(|found| found == destination).unwrap()
}

/// As `Compiler::settle` does.
fn compile(id: &EntryId, versions: &mut Versions, cluster: &Cluster) {
    let Some(written) = cluster.objects.current.get(id) else { return drop(versions.offer(id, Wanted::Nothing)) };
    let version = written.compile();
    let wanted = match Content(version.hash).nature() {
        Nature::Invalid => Wanted::Invalid { source: version.source, why: "invalid".into() },
        _ => Wanted::Version(version),
    };
    if versions.offer(id, wanted).is_some() {
        let last_good = versions.get(id).map(|running| written.recompile(running));
        versions.offer_last_good(id, last_good);
    }
}

/// As `errands::probe` does. Returns how long the first request takes.
fn begin_probe(index: usize, expected: Option<Markers>, cluster: &mut Cluster) -> (Duration, Pending) {
    let (now, pace) = (cluster.now, cluster.pace());
    let replica = &mut cluster.replicas[index];
    let silence = || Pending::Observed(Observation::Unreachable(String::new()));
    let Some(process) = replica.process.as_mut().filter(|process| process.is_ready) else {
        return (REQUEST, silence());
    };
    if !replica.is_reachable {
        return (millis(&mut cluster.rng, 500..10_000), silence());
    } else if process.is_locked_for(TIMEOUT, now) {
        return (TIMEOUT, Pending::Observed(Observation::Busy));
    }
    let markers = process.rules.markers();
    if !cluster.destinations[replica.destination].is_ruler() {
        let is_old = expected.is_some_and(|expected| expected != markers);
        return (
            REQUEST,
            if is_old { Pending::Observed(Observation::Showing(markers)) } else { Pending::Markers(markers) },
        );
    }
    let observation = match process.reload_now(&replica.volume, pace, now) {
        Err(harm) => {
            replica.crash(harm, now);
            return (REQUEST, silence());
        }
        Ok(()) if process.is_hung() => return (TIMEOUT * 2, Pending::Observed(Observation::Busy)),
        Ok(()) if process.has_failed => Observation::ReloadFailed,
        Ok(()) if process.rules.markers() == markers => Observation::Loaded { markers, evidence: Evidence::Reloaded },
        Ok(()) => Observation::Showing(process.rules.markers()),
    };
    (REQUEST, Pending::Observed(observation))
}

fn restart(index: usize, why: Restart, cluster: &mut Cluster) -> Result<(), String> {
    let replica = &cluster.replicas[index];
    cluster.trace(|| format!("restarts {}: {why:?}", replica.name));
    let mut set = cluster.replicas.iter().filter(|peer| peer.destination == replica.destination);
    if replica.is_ready() && set.any(|peer| peer.terminates_at.is_some()) {
        return Err(format!("rule 2: {} was restarted while its peer was going too", replica.name));
    } else if why == Restart::Hung && replica.is_well() && !replica.is_refusing() {
        return Err(format!("rule 2: {} was restarted though it was well", replica.name));
    }
    let grace = Duration::from_secs(if why == Restart::Hung { 10 } else { 30 });
    cluster.replicas[index].delete(grace, cluster.now);
    Ok(())
}
