//! What the leader would make of a spec now, starting from the stored config.

use std::sync::Arc;

use super::compiler::Compiler;
use super::entry::EntryId;
use super::layout::{self, Destination, Markers};
use super::selection::Unselected;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::mirror::monitors::MonitorId;
use crate::model::object::Object;
use crate::monitors::Compiled;
use crate::render::Stack;

pub struct Preview(Compiler);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MonitorState {
    Active,
    /// Its last good version runs.
    Stale,
    Rejected,
    NotSelected(Unselected),
}

pub struct MonitorReport {
    pub id: MonitorId,
    pub state: MonitorState,
    pub message: String,
    /// The names of its jobs in the config.
    pub jobs: Vec<String>,
    pub rules: usize,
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
        let spec = Arc::new(stack.spec.clone());
        let mut compiler = Compiler::restore(Arc::clone(mirror), stack.id.clone(), stack.uid.to_owned(), spec).await?;
        compiler.catch_up().await?;
        Ok(Self(compiler))
    }

    pub fn stack(&self) -> Stack<'_> {
        self.0.stack()
    }

    /// The config Secrets of every destination. Each is made when it is asked for, because all together are large.
    pub fn secrets(&self) -> impl Iterator<Item = Object> {
        Destination::all(self.stack().spec).into_iter().flat_map(move |destination| {
            let versions = self.0.versions();
            let secret = move |slot| layout::secret(&self.stack(), &destination, slot, versions);
            versions.slots().filter_map(secret).map(|secret| secret.object)
        })
    }

    /// None when the object doesn't exist.
    pub fn report(&self, id: MonitorId) -> Option<MonitorReport> {
        let selection = self.0.selects(&id, &self.0.mirror().catalog.get(&id)?);
        let entry = EntryId::Monitor(id.clone());
        let output = self.0.versions().get(&entry).and_then(|entry| entry.output.as_ref());
        let (state, message) = match (selection, self.0.faults().get(&entry), output) {
            (Err(why), ..) => (MonitorState::NotSelected(why), why.explain()),
            (_, Some(fault), Some(_)) => (MonitorState::Stale, fault.as_str()),
            (_, Some(fault), None) => (MonitorState::Rejected, fault.as_str()),
            (_, None, _) => (MonitorState::Active, ""),
        };
        let parts = output.map_or(&[][..], |output| &output.parts);
        Some(MonitorReport {
            id,
            state,
            message: message.to_owned(),
            jobs: parts.iter().flat_map(Compiled::jobs).map(|job| job.name().to_owned()).collect(),
            rules: parts.iter().map(Compiled::rule_count).sum(),
        })
    }

    pub fn expectation(&self, monitor: &MonitorId, destination: &Destination) -> Expectation {
        let versions = self.0.versions();
        let slot = versions.get(&EntryId::Monitor(monitor.clone())).map_or(0, |entry| entry.slot);
        let secret = layout::secret(&self.stack(), destination, slot, versions);
        Expectation { slot, marker: secret.map(|secret| secret.marker) }
    }
}
