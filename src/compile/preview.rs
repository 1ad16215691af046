//! What the leader would make of a spec now, starting from the stored config.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::compiler::Compiler;
use super::contents::Contents;
use super::entry::{EntryId, Version};
use super::layout::{self, Destination, Markers};
use super::remarks::Remarks;
use super::versions::Versions;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::model::labels;
use crate::model::object::Object;
use crate::monitors::pools::Pools;
use crate::monitors::{Compiled, Job, Limits, MonitorId, MonitorReport, MonitorState, Unchecked};
use crate::render::Stack;

pub struct Preview {
    compiler: Compiler,
    versions: Versions,
    /// The slot and the version of each entry in the stored config.
    stored: HashMap<EntryId, (usize, Version)>,
    /// Why the leader can't write the config now, if it can't.
    obstacle: Option<String>,
    /// Only the objects that were asked for are known, and not all that their Secrets hold.
    is_partial: bool,
}

/// How to tell that a replica has loaded one object.
pub struct Expectation {
    slot: usize,
    marker: Option<String>,
}

impl Expectation {
    pub fn is_met_by(&self, loaded: &Markers) -> bool {
        loaded.get(&self.slot) == self.marker.as_ref()
    }
}

impl Preview {
    pub async fn of(mirror: &Arc<Mirror>, stack: &Stack<'_>) -> Result<Self> {
        Self::compiling(mirror, stack, |_| true).await
    }

    /// Only what the spec itself brings is compiled.
    pub async fn without_monitors(mirror: &Arc<Mirror>, stack: &Stack<'_>) -> Result<Self> {
        Self::compiling(mirror, stack, |id| id.monitor().is_none()).await
    }

    /// It answers for these objects alone. The others stay as they are stored.
    pub async fn of_some(mirror: &Arc<Mirror>, stack: &Stack<'_>, monitors: &[MonitorId]) -> Result<Self> {
        let mut compiler = compiler(mirror, stack);
        if let Some(mut versions) = compiler.restore_some(monitors).await? {
            let stored = placed(&versions);
            for id in versions.due.in_order() {
                compiler.settle(&id, &mut versions).await?;
            }
            // Whether there is room for a change takes every Secret to tell.
            if versions.changed().is_empty() {
                return Ok(Self { compiler, versions, stored, obstacle: None, is_partial: true });
            }
        }
        let wanted = HashSet::<_>::from_iter(monitors);
        Self::compiling(mirror, stack, |id| id.monitor().is_some_and(|id| wanted.contains(id))).await
    }

    async fn compiling(mirror: &Arc<Mirror>, stack: &Stack<'_>, is_wanted: impl Fn(&EntryId) -> bool) -> Result<Self> {
        let mut compiler = compiler(mirror, stack);
        let mut versions = compiler.restore().await?;
        let stored = placed(&versions);
        while !versions.due.is_empty() {
            for id in versions.due.in_order() {
                if is_wanted(&id) {
                    compiler.settle(&id, &mut versions).await?;
                } else {
                    versions.due.remove(&id);
                }
            }
            versions.written();
        }
        Ok(Self { compiler, versions, stored, obstacle: None, is_partial: false })
    }

    /// With an obstacle, a version that is not stored yet doesn't count as active.
    pub fn behind(self, obstacle: Option<String>) -> Self {
        Self { obstacle, ..self }
    }

    pub fn stack(&self) -> Stack<'_> {
        self.compiler.stack()
    }

    /// The config Secrets of every destination. Each is made when it is asked for, because all together are large.
    pub fn secrets(&self) -> impl Iterator<Item = Object> {
        Destination::all(self.stack().spec).into_iter().flat_map(move |destination| {
            let versions = &self.versions;
            let secret = move |slot| layout::secret(&self.stack(), &destination, slot, versions);
            versions.slots().filter_map(secret).map(|secret| secret.object)
        })
    }

    /// None when the object doesn't exist.
    pub fn report(&self, id: MonitorId) -> Option<MonitorReport> {
        let selection = self.compiler.selects(&id, &self.compiler.mirror().catalog.get(&id)?);
        let entry = EntryId::Monitor(id.clone());
        let (mut version, mut fault) = (self.versions.get(&entry), self.versions.faults().get(&entry));
        let stored = self.stored.get(&entry).map(|(_, version)| version.hash);
        if self.obstacle.is_some() && version.is_some_and(|version| stored != Some(version.hash)) {
            version = version.filter(|_| stored.is_some());
            fault = fault.or(self.obstacle.as_ref());
        }
        let (state, message) = match selection {
            Err(why) => (MonitorState::NotSelected(why), why.explain()),
            Ok(()) => (MonitorState::of(fault.is_some(), version.is_some()), fault.map_or("", String::as_str)),
        };
        let parts = version.map_or(&[][..], |version| &version.output.parts);
        Some(MonitorReport {
            id,
            state,
            message: message.to_owned(),
            jobs: parts.iter().flat_map(Compiled::jobs).map(|job| job.name().to_owned()).collect(),
            rules: parts.iter().map(Compiled::rule_count).sum(),
            warnings: self.remarks().warnings.get(&entry).cloned().unwrap_or_default(),
        })
    }

    pub fn reports(&self) -> impl Iterator<Item = MonitorReport> {
        self.compiler.mirror().catalog.ids().into_iter().filter_map(|id| self.report(id))
    }

    pub fn limits_of(&self, monitor: &MonitorId) -> &Limits {
        self.compiler.context(&EntryId::Monitor(monitor.clone()), &Unchecked).limits
    }

    pub fn remarks(&self) -> &Remarks {
        self.compiler.remarks()
    }

    /// Why the hand-written jobs, as they are now, are not in the config.
    pub fn fault_of_additional(&self) -> Option<&String> {
        self.versions.faults().get(&EntryId::Additional)
    }

    pub fn jobs_of(&self, monitor: &MonitorId) -> impl Iterator<Item = &Job> {
        let version = self.versions.get(&EntryId::Monitor(monitor.clone()));
        version.into_iter().flat_map(|version| &version.output.parts).flat_map(Compiled::jobs)
    }

    /// The merged scrape pools of these objects' jobs. They are those of the stored config, because that is what runs.
    pub fn pools(&self, monitors: &[MonitorId]) -> Pools {
        let (mut pools, stack) = (Pools::default(), self.stack());
        let first_shard = Destination::all(stack.spec).remove(0);
        for (slot, version) in monitors.iter().filter_map(|id| self.stored.get(&EntryId::Monitor(id.clone()))) {
            let secret = self.compiler.mirror().store.get(&first_shard.secret_key(stack.id, *slot));
            if secret.is_some_and(|secret| layout::has_merged_jobs(&secret)) {
                version.output.parts.iter().flat_map(Compiled::jobs).for_each(|job| pools.add(job, *slot));
            }
        }
        pools
    }

    pub fn expectation(&self, monitor: &MonitorId, destination: &Destination) -> Expectation {
        let (stack, versions, entry) = (self.stack(), &self.versions, EntryId::Monitor(monitor.clone()));
        let slot = versions.slot_of(&entry).unwrap_or_default();
        let Some(version) = versions.get(&entry).filter(|_| self.is_partial) else {
            let secret = layout::secret(&stack, destination, slot, versions);
            return Expectation { slot, marker: secret.map(|secret| secret.marker) };
        };
        // A Secret may lag behind the spec, or behind another shard's. No replica shows an empty marker.
        let marker = match self.compiler.mirror().store.get(&destination.secret_key(stack.id, slot)) {
            Some(secret) => {
                let is_laid_out = secret.annotation(labels::LAYOUT) == destination.layout();
                let contents = Contents::of([(slot, &**secret)]).filter(|_| is_laid_out);
                let holds_it = contents.is_some_and(|contents| contents.slot_with(monitor, version.hash).is_some());
                Some(if holds_it { secret.annotation(labels::MARKER).to_owned() } else { String::new() })
            }
            None => (version.output.size() > 0).then(String::new),
        };
        Expectation { slot, marker }
    }
}

fn compiler(mirror: &Arc<Mirror>, stack: &Stack) -> Compiler {
    Compiler::new(Arc::clone(mirror), stack.id.clone(), stack.uid.to_owned(), Arc::new(stack.spec.clone()))
}

fn placed(versions: &Versions) -> HashMap<EntryId, (usize, Version)> {
    let of_slot = |slot| versions.slot(slot).map(move |(id, version)| (id.clone(), (slot, version.clone())));
    versions.slots().flat_map(of_slot).collect()
}
