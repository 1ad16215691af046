//! What delivery asks of a replica, or does to it, in the background.

use std::time::Duration;

use tracing::warn;

use super::inspection;
use super::machine::{Inspection, Restart};
use crate::compile::layout::{Destination, Markers};
use crate::compile::loaded::{self, Evidence, Observation, patiently};
use crate::controller::write::Writer;
use crate::controller::write::events::{self, Event, EventType};
use crate::k8s::Propagation;
use crate::k8s::pod_client::{PodClient, PodError};
use crate::model::object::Object;

/// A hung Prometheus would use all of its five minutes to shut down. Its sidecar gets this long.
const HUNG_GRACE: Duration = Duration::from_secs(10);

pub async fn probe(
    pods: &PodClient,
    pod: &Object,
    destination: &Destination,
    expected: Option<&Markers>,
) -> Observation {
    if destination.is_ruler() {
        reload_ruler(pods, pod, destination.port()).await.unwrap_or_else(|failure| failure)
    } else {
        loaded::probe(pods, pod, destination, expected).await
    }
}

/// Thanos Ruler has no automatic reload. It lists its files before it reads them, so the reload that brings a new
/// marker may have missed a new file, and only the next one is proof.
async fn reload_ruler(pods: &PodClient, pod: &Object, port: u16) -> Result<Observation, Observation> {
    let before = loaded::markers(pods, pod, port).await?;
    match patiently(pods.reload(pod, port)).await {
        Ok(()) => {}
        Err(PodError::Failed(_)) => return Err(Observation::ReloadFailed),
        Err(PodError::Unreachable(why)) => {
            loaded::markers(pods, pod, port).await?;
            return Err(Observation::Unreachable(why));
        }
    }
    let markers = loaded::markers(pods, pod, port).await?;
    Ok(if markers == before {
        Observation::Loaded { markers, evidence: Evidence::Reloaded }
    } else {
        Observation::Showing(markers)
    })
}

pub async fn inspect(pods: &PodClient, pod: &Object, to: &Destination, is_lagging: bool) -> Option<Inspection> {
    let read = async |path| patiently(pods.get(pod, to.port(), path)).await.ok();
    let mut inspection = inspection::read(&String::from_utf8_lossy(&read("/metrics").await?));
    if is_lagging && !to.is_ruler() {
        let stacks = read("/debug/pprof/goroutine?debug=1").await?;
        inspection = inspection::with_stacks(inspection, &String::from_utf8_lossy(&stacks));
    }
    Some(inspection)
}

/// The machine asks again if the pod stays.
pub async fn restart(writer: &Writer, pod: &Object, why: Restart) {
    let deleted = match why {
        Restart::Hung => writer.kube.delete_pod_within(pod, HUNG_GRACE).await,
        Restart::Unreachable | Restart::BackingOff => writer.delete(pod, Propagation::Background).await,
    };
    if let Err(error) = deleted {
        return warn!(%error, pod = pod.name(), "restarting a replica failed");
    }
    let cause = match why {
        Restart::Hung => "it hangs",
        Restart::Unreachable => "it can't be reached, and so only a new pod can load the config",
        Restart::BackingOff => "its config was taken back, and Kubernetes would wait long to start it again",
    };
    warn!(pod = pod.name(), cause, "restarting a replica");
    let event = Event {
        about: pod.key(),
        uid: pod.uid().to_owned(),
        event_type: EventType::Warning,
        reason: "Restarted".into(),
        message: format!("Narthex replaces this pod: {cause}"),
        occasion: String::new(),
    };
    events::publish(&writer.kube, event).await;
}
