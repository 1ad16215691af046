//! Delivery's first three rules, checked against what the model really holds.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cluster::Cluster;
use super::narthex::Narthex;
use super::objects::{Content, Nature};
use super::replica::Replica;
use super::scenario::{BYSTANDER, Event, Fault};
use crate::compile::versions::{Harm, Versions};
use crate::compile::{EntryId, Owner};
use crate::controller::delivery::machine::{Standing, Time};
use crate::model::status::Truth;

const LIVE_WITHIN: Duration = Duration::from_secs(10);
/// For a change that has to wait out a refusal.
const LIVE_AFTER_REFUSAL: Duration = Duration::from_secs(20);
const FOUND_WITHIN: Duration = Duration::from_secs(180);
/// A change that is this recent when Prometheus begins to crash is a suspect, though it was loaded.
const RECENT: Duration = Duration::from_secs(180);
/// How long Narthex may take to get over a fault around it.
const AFTERMATH: Duration = Duration::from_secs(30);
/// A restored config that never arrives looks like one that doesn't help, and the next search waits this long.
const EXCUSED_FOR: Duration = Duration::from_secs(600);
const STARTS_PER_SEARCH: u32 = 5;
const QUIET: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Checks {
    /// Why it has not converged.
    pub divergence: String,
    /// Since when it has, and after how many writes.
    converged: Option<(Time, usize)>,
    /// When a fault outside the config was last active.
    disturbed: Time,
    /// When a replica was last hung, crashing or starting.
    unwell: Time,
    /// When a replica's last reload had last failed.
    refusing: Time,
    has_had_stale_volumes: bool,
    /// The bystander's changes that are not live yet, with when they were made.
    awaited: BTreeMap<EntryId, (Content, Time)>,
    /// Harmful versions that are not named yet, with when they were written.
    harmful: BTreeMap<EntryId, Time>,
    harms: usize,
    grave_harms: Vec<(Nature, Time)>,
    edits: Vec<Time>,
    /// Good versions that the status has called loaded, with when it first did.
    running: BTreeMap<EntryId, (u64, Time)>,
    any_crash: Option<Time>,
    /// The same, once there has been one that no config's loading has caused.
    first_crash: Option<Time>,
    last_crash: Time,
    /// Narthex has restarted, and has yet to see the replicas with their config.
    is_catching_up: bool,
}

impl Checks {
    pub fn note(&mut self, event: &Event, cluster: &Cluster) {
        let (Event::Write(id, ..) | Event::RotateToken(id) | Event::Delete(id)) = event else {
            if matches!(event, Event::CrashPod(_)) {
                self.first_crash.get_or_insert(cluster.now);
            }
            return self.disturbed = cluster.now;
        };
        self.edits.push(cluster.now);
        if matches!(event, Event::Write(..)) && cluster.replicas.iter().any(|replica| !replica.is_reachable) {
            // It is changed, and a new process may not know that its last version ran.
            self.running.remove(id);
        }
        // A rotation is a new change, unless the object is out as a suspect.
        if let (Event::RotateToken(_), Some((generation, since))) = (event, self.running.get_mut(id))
            && is_stored(id, *generation, cluster)
        {
            *since = cluster.now;
        }
        self.awaited.remove(id);
        self.harmful.remove(id);
        match cluster.objects.current.get(id).map(|written| (written.content, written.content.nature())) {
            None => drop(self.running.remove(id)),
            Some((content, Nature::Good)) if id.owner() == Owner::Namespace(BYSTANDER.into()) => {
                self.awaited.insert(id.clone(), (content, cluster.now));
            }
            Some((_, Nature::Good | Nature::Invalid)) => {}
            Some((_, nature)) => {
                if matches!(nature, Nature::Loops | Nature::Bloats) {
                    // It loads, and so becomes the version that runs.
                    self.running.remove(id);
                }
                self.harms += 1;
                self.grave_harms.extend(nature.is_grave().then_some((nature, cluster.now)));
                self.harmful.insert(id.clone(), cluster.now);
            }
        }
    }

    pub fn check(&mut self, cluster: &Cluster, narthex: Option<&mut Narthex>) -> Result<(), String> {
        if !cluster.faults.is_empty() {
            self.disturbed = cluster.now;
        }
        self.has_had_stale_volumes |= cluster.has(Fault::StaleVolumes);
        if cluster.replicas.iter().any(Replica::is_refusing) {
            self.refusing = cluster.now;
        }
        if !cluster.replicas.iter().all(Replica::is_well) {
            self.unwell = cluster.now;
            let crashes = cluster.replicas.iter().filter_map(|replica| replica.crash);
            self.any_crash = self.any_crash.or(crashes.clone().map(|crash| crash.ended).min());
            self.last_crash = crashes.clone().map(|crash| crash.ended).fold(self.last_crash, Time::max);
            let late = crashes.filter(|crash| crash.harm == Harm::OutOfMemory).map(|crash| crash.ended);
            self.first_crash = self.first_crash.or(late.min().and(self.any_crash));
        }
        self.is_catching_up |= narthex.is_none();
        if self.is_catching_up && !cluster.replicas.iter().all(|replica| replica.is_well() && replica.is_reachable) {
            // Only the next write records that a publication was loaded, and now no replica can tell.
            let last = self.running.values().map(|(_, since)| *since).max();
            self.running.retain(|_, (_, since)| Some(*since) != last);
            self.is_catching_up = false;
        }
        if let Some(narthex) = narthex {
            let versions = &narthex.machine.versions;
            let is_bystander = |id: &EntryId| id.owner() == Owner::Namespace(BYSTANDER.into());
            if self.any_crash.is_some() && versions.held().iter().any(is_bystander) {
                // A namespace with a suspect of a crash waits for the trials.
                self.awaited.clear();
            }
            if let Some(standing) = narthex.standing.take() {
                loaded_means_seen(&standing, versions, cluster)?;
                self.note_what_runs(&standing, cluster);
                self.harm_is_found(versions, cluster)?;
            }
        }
        self.changes_go_live(cluster)?;
        self.what_runs_is_kept(cluster)
    }

    fn changes_go_live(&mut self, cluster: &Cluster) -> Result<(), String> {
        let is_healthy_since = self.disturbed.max(self.unwell) + AFTERMATH;
        self.awaited.retain(|id, (content, made)| *made > is_healthy_since && !is_live(id, Some(*content), cluster));
        let deadline = |made: Time| made + if self.refusing >= made { LIVE_AFTER_REFUSAL } else { LIVE_WITHIN };
        match self.awaited.iter().find(|(_, (_, made))| cluster.now > deadline(*made)) {
            Some((id, (content, _))) => Err(format!("rule 2: {content:?} of {id:?} is not live in time")),
            None => Ok(()),
        }
    }

    /// Objects that hang or crash Prometheus together are found one after another.
    fn harm_is_found(&mut self, versions: &Versions, cluster: &Cluster) -> Result<(), String> {
        for (id, fault) in versions.faults() {
            let is_good =
                cluster.objects.current.get(id).is_some_and(|written| written.content.nature() == Nature::Good);
            if is_good && id.owner() == Owner::Namespace(BYSTANDER.into()) && is_verdict(fault) {
                return Err(format!("rule 2: {id:?} is blamed: {fault}"));
            }
        }
        // Where one hang or crash can't tell the culprit, it is listed as held back until further trials have.
        let is_simple = self.disturbed == Time::ZERO && self.is_culprit_plain();
        self.harmful.retain(|id, _| !versions.faults().get(id).is_some_and(|fault| !is_simple || is_verdict(fault)));
        // Each further culprit, and a fault around Narthex, can spoil one search. No search can hurry a start.
        let searches = self.grave_harms.len().max(1) as u32 * 2 - 1 + u32::from(self.disturbed > Time::ZERO);
        let replay = Some(cluster.pace().replay).filter(|replay| *replay > AFTERMATH).unwrap_or_default();
        let allowed = (FOUND_WITHIN + replay * STARTS_PER_SEARCH) * searches
            + if self.has_had_stale_volumes { EXCUSED_FOR } else { Duration::ZERO };
        if let Some((id, _)) =
            self.harmful.iter().find(|(_, written)| cluster.now > self.disturbed.max(**written) + allowed)
        {
            return Err(format!("rule 2: {id:?} is not named in time"));
        }
        let is_stuck = |replica: &&Replica| {
            let hung_since = replica.process.as_ref().and_then(|process| process.hung_since);
            // It still scrapes, so it is kept until its peer runs.
            let is_peer = |peer: &&Replica| peer.destination == replica.destination && peer.name != replica.name;
            let has_relief = cluster.replicas.iter().filter(is_peer).all(Replica::is_well);
            has_relief
                && replica.terminates_at.is_none()
                && hung_since.is_some_and(|since| cluster.now > self.disturbed.max(since) + allowed)
        };
        cluster
            .replicas
            .iter()
            .find(is_stuck)
            .map_or(Ok(()), |replica| Err(format!("rule 2: {} stays hung", replica.name)))
    }

    /// Whether the first hang or crash points to one change alone.
    fn is_culprit_plain(&self) -> bool {
        let edits_around = |time: Time| self.edits.iter().filter(|edit| edit.abs_diff(time) < AFTERMATH).count();
        match self.grave_harms[..] {
            [(Nature::Hangs | Nature::Bloats, written)] => self.harms == 1 && edits_around(written) == 1,
            [_] => self.harms == 1,
            [] => true,
            _ => false,
        }
    }

    fn note_what_runs(&mut self, standing: &Standing, cluster: &Cluster) {
        if !standing.is_delivered || standing.replicas.iter().any(|replica| replica.config_loaded != Truth::True) {
            return;
        }
        self.is_catching_up = false;
        for (id, content) in cluster.secrets.iter().flat_map(|files| files.entries()) {
            let is_known = self.running.get(id).is_some_and(|(generation, _)| *generation >= content.generation());
            if !is_known && content.nature() == Nature::Good && cluster.objects.current.contains_key(id) {
                self.running.insert(id.clone(), (content.generation(), cluster.now));
            }
        }
    }

    fn what_runs_is_kept(&self, cluster: &Cluster) -> Result<(), String> {
        for (id, (generation, since)) in &self.running {
            // Crash times are in whole seconds.
            let was_before_a_crash = *since < self.last_crash + Duration::from_secs(1);
            if was_before_a_crash && self.first_crash.is_some_and(|crash| *since + RECENT > crash) {
                continue;
            }
            if !is_stored(id, *generation, cluster) {
                return Err(format!("rule 3: generation {generation} of {id:?} ran, and is lost"));
            }
        }
        Ok(())
    }

    /// Whether all is as it should be, and has stayed so without a write.
    pub fn has_stayed_converged(&mut self, cluster: &Cluster, narthex: Option<&Narthex>) -> bool {
        let Some(narthex) = narthex else { return false };
        if let Some(divergence) = divergence(cluster, narthex) {
            (self.divergence, self.converged) = (divergence, None);
            return false;
        }
        self.converged.take_if(|(_, writes)| *writes != narthex.writes);
        cluster.now >= self.converged.get_or_insert((cluster.now, narthex.writes)).0 + QUIET
    }
}

fn loaded_means_seen(standing: &Standing, versions: &Versions, cluster: &Cluster) -> Result<(), String> {
    for claim in standing.replicas.iter().filter(|claim| claim.config_loaded == Truth::True) {
        let replica = cluster.replicas.iter().find(|replica| replica.name == claim.pod).unwrap();
        let (stored, Some(process)) = (&cluster.secrets[replica.destination], &replica.process) else { continue };
        let has_jobs = cluster.destinations[replica.destination].is_ruler() || process.jobs.jobs().eq(stored.jobs());
        if !has_jobs || !process.rules.rules().eq(stored.rules()) {
            return Err(format!("rule 1: {} is said to have a config that it has not loaded", claim.pod));
        }
    }
    for (id, version) in versions.slots().flat_map(|slot| versions.slot(slot)) {
        let can_load = !matches!(Content(version.hash).nature(), Nature::Refused | Nature::Hangs | Nature::Crashes);
        if !can_load && versions.confirmed().includes(id, versions.in_config_since(id)) {
            return Err(format!("rule 1: {} of {id:?} counts as loaded, and can't be", version.hash));
        }
    }
    Ok(())
}

fn is_verdict(fault: &str) -> bool {
    fault.starts_with("Prometheus")
}

/// Whether every destination's Secrets have this generation or a later one.
fn is_stored(id: &EntryId, generation: u64, cluster: &Cluster) -> bool {
    let mut concerned = cluster.destinations.iter().zip(&cluster.secrets).filter(|(to, _)| to.loads(id));
    concerned.all(|(_, files)| files.get(id).is_some_and(|content| content.generation() >= generation))
}

fn is_live(id: &EntryId, content: Option<Content>, cluster: &Cluster) -> bool {
    let mut concerned = cluster.replicas.iter().filter(|replica| cluster.destinations[replica.destination].loads(id));
    concerned.all(|replica| {
        let is_job = id.has_jobs() && !cluster.destinations[replica.destination].is_ruler();
        replica
            .process
            .as_ref()
            .is_some_and(|process| if is_job { &process.jobs } else { &process.rules }.get(id) == content)
    })
}

fn divergence(cluster: &Cluster, narthex: &Narthex) -> Option<String> {
    if let Some(replica) = cluster.replicas.iter().find(|replica| !replica.is_well()) {
        return Some(format!("{} is not well", replica.name));
    }
    let faults = narthex.machine.versions.faults();
    for (id, written) in &cluster.objects.current {
        let is_settled = match (written.content.nature(), faults.get(id)) {
            (Nature::Good, fault) => fault.is_none() && is_live(id, Some(written.content), cluster),
            (Nature::Invalid, fault) => fault.is_some(),
            (_, fault) => fault.is_some_and(|fault| is_verdict(fault)),
        };
        if !is_settled {
            return Some(format!("{:?} of {id:?} has the fault {:?}", written.content, faults.get(id)));
        }
    }
    let mut stored = cluster.secrets.iter().flat_map(|files| files.entries());
    if let Some(left) =
        stored.find(|(id, content)| content.nature() != Nature::Good || !cluster.objects.current.contains_key(id))
    {
        return Some(format!("{left:?} is left in the config"));
    }
    let standing = narthex.machine.standing(cluster.now);
    let is_done = standing.is_delivered && standing.trouble.is_none() && standing.loaded_generation == 1;
    (!is_done).then(|| format!("{standing:?}"))
}
