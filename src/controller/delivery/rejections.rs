//! What the owners of objects are told: one Warning event for each new rejection, and a verdict on every object.

use tracing::warn;

use crate::compile::EntryId;
use crate::compile::versions::Versions;
use crate::controller::write::events::Event;
use crate::controller::write::verdicts::Verdict;
use crate::mirror::monitors::Catalog;
use crate::model::cluster::ClusterId;
use crate::monitors::MonitorState;

pub fn take_events(cluster: &ClusterId, versions: &mut Versions, catalog: &Catalog) -> Vec<Event> {
    let mut events = Vec::new();
    for entry in versions.take_newly_faulty() {
        if let (Some(id), Some(fault)) = (entry.monitor(), versions.faults().get(&entry))
            && let Some(monitor) = catalog.get(id)
        {
            warn!(object = %id, fault, "rejected");
            events.push(Event::rejection(cluster, id, &monitor.source, fault));
        }
    }
    events
}

/// None for an entry that is not selected.
pub fn verdict(entry: &EntryId, versions: &Versions, catalog: &Catalog) -> Option<Verdict> {
    let (running, fault) = (versions.get(entry), versions.faults().get(entry));
    let generation = match fault {
        Some(_) => catalog.get(entry.monitor()?)?.source.generation,
        None => running?.source.generation,
    };
    let state = MonitorState::of(fault.is_some(), running.is_some());
    Some(Verdict::new(generation, state, fault.map_or("", String::as_str)))
}
