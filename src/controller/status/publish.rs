//! Writes the status, and an event for what is new in it.

use serde_json::json;
use tracing::{info, warn};

use crate::controller::write::Writer;
use crate::controller::write::events::{self, Event, EventType};
use crate::k8s::Result;
use crate::model::object::Object;
use crate::model::status::{Condition, READY, STALLED, Status};

/// Writes nothing when nothing has changed.
pub async fn status(writer: &Writer, resource: &Object, previous: &Status, status: &Status) -> Result<()> {
    if status == previous {
        return Ok(());
    }
    writer.mirror.store.record(writer.kube.set_status(&resource.key(), resource.uid(), json!(status)).await?);
    if has_new_state(previous, status) {
        let state = format!("{:?}", status.state);
        let ready = status.condition(READY).map_or("", |ready| &ready.message);
        info!(state, "{ready}");
        event(writer, resource, EventType::Normal, &state, &format!("{state}: {ready}")).await;
    }
    if let Some(stalled) = newly_stalled(previous, status) {
        warn!(reason = stalled.reason, "{}", stalled.message);
        warning(writer, resource, &stalled.reason, &stalled.message).await;
    }
    Ok(())
}

pub async fn warning(writer: &Writer, resource: &Object, reason: &str, message: &str) {
    event(writer, resource, EventType::Warning, reason, message).await;
}

async fn event(writer: &Writer, resource: &Object, event_type: EventType, reason: &str, message: &str) {
    let event = Event {
        about: resource.key(),
        uid: resource.uid().to_owned(),
        event_type,
        reason: reason.to_owned(),
        message: message.to_owned(),
        occasion: resource.resource_version().to_owned(),
    };
    events::publish(&writer.kube, event).await;
}

fn has_new_state(previous: &Status, status: &Status) -> bool {
    status.state != previous.state || previous.observed_generation == 0
}

/// A new message for the same reason is no news.
fn newly_stalled<'a>(previous: &Status, status: &'a Status) -> Option<&'a Condition> {
    let earlier_reason = previous.condition(STALLED).map(|stalled| &stalled.reason);
    status.condition(STALLED).filter(|stalled| Some(&stalled.reason) != earlier_reason)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::status::Truth;

    fn stalled(reason: &str, message: &str) -> Status {
        let conditions = vec![Condition::new(STALLED, Truth::True, reason, message)];
        Status { observed_generation: 1, conditions, ..Status::default() }
    }

    #[test]
    fn only_a_first_status_a_new_state_or_a_new_reason_is_an_event() {
        let before = stalled("CrashLoop", "one");
        assert!(has_new_state(&Status::default(), &before) && !has_new_state(&before, &before));
        assert!(newly_stalled(&before, &stalled("CrashLoop", "two")).is_none());
        assert!(newly_stalled(&before, &stalled("OutOfMemory", "one")).is_some());
    }
}
