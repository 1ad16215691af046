//! Tells the owner of each newly rejected object, with one Warning event.

use tracing::warn;

use crate::compile::versions::Versions;
use crate::controller::write::events::{Event, EventType};
use crate::mirror::monitors::Catalog;
use crate::model::cluster::ClusterId;
use crate::model::object::Key;

pub fn take_events(cluster: &ClusterId, versions: &mut Versions, catalog: &Catalog) -> Vec<Event> {
    let mut events = Vec::new();
    for entry in versions.take_newly_faulty() {
        if let (Some(id), Some(fault)) = (entry.monitor(), versions.faults().get(&entry))
            && let Some(monitor) = catalog.get(id)
        {
            warn!(object = %id, fault, "rejected");
            events.push(Event {
                about: Key::new(id.kind.api_kind(), &id.namespace, &id.name),
                uid: monitor.source.uid.to_string(),
                event_type: EventType::Warning,
                reason: "Rejected".into(),
                message: format!("rejected by MonitoringCluster {cluster}: {fault}"),
                occasion: monitor.source.generation.to_string(),
            });
        }
    }
    events
}
