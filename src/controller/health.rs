//! How ready each workload is.

use std::collections::BTreeMap;

use super::diagnose::Diagnoser;
use super::{Mirror, rollout};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::status::Problem;

#[derive(Clone, Copy, Debug, Default)]
pub struct PodCounts {
    pub desired: u32,
    pub ready: u32,
}

/// The replicas of each component among `desired`. Every workload that is not fully rolled out adds a problem.
pub async fn assess(
    mirror: &Mirror,
    id: &ClusterId,
    desired: &[Object],
    problems: &mut Vec<Problem>,
) -> Result<BTreeMap<String, PodCounts>> {
    let mut components: BTreeMap<String, PodCounts> = BTreeMap::new();
    let mut diagnoser = Diagnoser::new(mirror, id);
    for workload in desired.iter().filter(|object| object.is_workload()) {
        let live = mirror.store.get(&workload.key());
        let (replicas, current) = match &live {
            Some(live) => count(mirror, id, live),
            None => (PodCounts { desired: number(workload, "/spec/replicas").max(1), ready: 0 }, false),
        };
        let total = components.entry(workload.component()).or_default();
        total.desired += replicas.desired;
        total.ready += replicas.ready;
        if current && replicas.ready >= replicas.desired {
            continue;
        }
        let progress = if replicas.ready < replicas.desired {
            format!("{} has {} of {} pods ready", workload.key(), replicas.ready, replicas.desired)
        } else {
            format!("{} is rolling out", workload.key())
        };
        let cause = diagnoser.cause(workload).await?;
        problems.push(cause.unwrap_or_else(|| Problem::waiting(workload.component(), "Progressing", progress)));
    }
    // An autoscaler has the counts of its HPA, which may be KEDA's.
    for scaler in desired.iter().filter(|object| [kinds::HPA, kinds::SCALED_OBJECT].contains(&object.kind)) {
        components.entry(scaler.component()).or_default();
    }
    for hpa in mirror.store.list(kinds::HPA, id) {
        let (desired, ready) = (number(&hpa, "/status/desiredReplicas"), number(&hpa, "/status/currentReplicas"));
        components.entry(hpa.component()).and_modify(|replicas| *replicas = PodCounts { desired, ready });
    }
    Ok(components)
}

fn number(object: &Object, pointer: &str) -> u32 {
    object.json.pointer(pointer).and_then(|value| value.as_u64()?.try_into().ok()).unwrap_or_default()
}

/// Also says whether the pods are exactly those of the current spec.
fn count(mirror: &Mirror, id: &ClusterId, live: &Object) -> (PodCounts, bool) {
    let status = |field: &str| number(live, &format!("/status/{field}"));
    let observed = live.is_observed() && !live.is_terminating();
    let desired = number(live, "/spec/replicas");
    let (desired, ready, current) = match live.kind {
        kinds::STATEFUL_SET => {
            // The pods themselves are ahead of their StatefulSet's counts.
            let pods = rollout::pods_of(mirror, id, &live.key());
            let ready = pods.iter().map(|pod| u32::from(rollout::is_serving(pod))).sum();
            (desired, ready, pods.len() == desired as usize && !pods.iter().any(|pod| rollout::is_outdated(pod, live)))
        }
        kinds::DAEMON_SET => {
            let desired = status("desiredNumberScheduled");
            (desired, status("numberReady"), status("updatedNumberScheduled") >= desired)
        }
        _ => (desired, status("readyReplicas"), status("updatedReplicas") == status("replicas")),
    };
    (PodCounts { desired, ready }, observed && current)
}
