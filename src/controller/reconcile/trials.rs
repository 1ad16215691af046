//! Keeps a template with the user's own flags or patches away from running pods, until a trial pod has started on it.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use crate::controller::status::diagnose::Diagnoser;
use crate::controller::write::Writer;
use crate::k8s::Result;
use crate::mirror::store::Store;
use crate::model::object::{Key, Object};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::{Stack, trial};

/// A container without a probe is ready for a moment even if it crashes. Readiness is stamped in whole seconds.
pub const STEADY: Duration = Duration::from_secs(4);
/// Nothing announces a raised quota or a new claim.
pub const RECHECK: Duration = Duration::from_secs(30);

/// The workloads that must wait, by component. One trial speaks for all of a component's.
pub type Untried<'a> = BTreeMap<String, Vec<&'a Object>>;

pub fn untried<'a>(store: &Store, desired: impl Iterator<Item = &'a Object>) -> Untried<'a> {
    let mut untried = Untried::new();
    for workload in desired.filter(|object| object.is_workload()) {
        // A volume makes a Deployment a StatefulSet of the same name.
        let kinds = [workload.kind, kinds::DEPLOYMENT, kinds::STATEFUL_SET];
        let live = kinds.into_iter().find_map(|kind| store.get(&Key::new(kind, workload.namespace(), workload.name())));
        if live.is_some_and(|live| needs_trial(workload, &live)) {
            untried.entry(workload.component()).or_default().push(workload);
        }
    }
    untried
}

/// Whether an object must stay as it is while its component is on trial.
pub fn waits(object: &Object, untried: &Untried) -> bool {
    let is_tried = object.is_workload() || !object.annotation(labels::TRIED_TEMPLATE).is_empty();
    is_tried && untried.contains_key(&object.component())
}

/// Where no pod is ready there is nothing to protect, and a repair must not wait.
fn needs_trial(desired: &Object, live: &Object) -> bool {
    let is_serving = ["readyReplicas", "numberReady"].iter().any(|count| live.status()[count].as_u64() > Some(0));
    is_serving && desired.annotation(labels::TRIED_TEMPLATE) != live.annotation(labels::TRIED_TEMPLATE)
}

/// Starts or follows the workload's trial. None means that it has passed.
pub async fn advance(writer: &Writer, stack: &Stack<'_>, workload: &Object) -> Result<Option<Problem>> {
    let (component, wanted) = (workload.component(), trial::pod(stack, workload));
    let stalled = |why: String| {
        let message = format!("{} keeps its pods, because {why}", workload.key());
        Ok(Some(Problem::stalled(&component, "TrialFailed", message)))
    };
    let failed = |why: &str| stalled(format!("the new settings fail: {why}"));
    for claim in trial::claims(workload) {
        if writer.kube.get(&claim).await?.is_none() {
            return failed(&format!("{claim} doesn't exist"));
        }
    }
    let pod = match writer.mirror.store.get(&wanted.key()) {
        Some(pod) => pod,
        None => match start(writer, stack, workload).await {
            Ok(Some(created)) => writer.mirror.store.record(created),
            Ok(None) => return Ok(Some(waiting(workload, &wanted))),
            Err(error) if trial::lacks_quota(&error.to_string()) => {
                return stalled(format!("there is no room to try the new settings. Raise the quota: {error}"));
            }
            Err(error) if error.is_permanent() => return failed(&format!("Kubernetes refuses them: {error}")),
            Err(error) => return Err(error),
        },
    };
    if pod.has_served_for(STEADY, Timestamp::now()) {
        return Ok(None);
    }
    match Diagnoser::new(&writer.mirror, stack.id).pod_trouble(trial::COMPONENT, &pod).await? {
        Some(trouble) => failed(&trouble.message),
        None => Ok(Some(waiting(workload, &pod))),
    }
}

async fn start(writer: &Writer, stack: &Stack<'_>, workload: &Object) -> Result<Option<Object>> {
    // The trial pod lacks some of what admission judges, such as the host's network. A quota's room is judged last.
    if let Err(error) = writer.kube.rehearse(&trial::specimen(workload)).await
        && !trial::lacks_quota(&error.to_string())
    {
        return Err(error);
    }
    match writer.kube.create_if_absent(&trial::pod(stack, workload)).await {
        Err(error) if error.is_permanent() => {
            writer.kube.create_if_absent(&trial::pod_with_resources(stack, workload)).await
        }
        created => created,
    }
}

fn waiting(workload: &Object, pod: &Object) -> Problem {
    let message = format!("{} keeps its pods until pod {} is ready with the new settings", workload.key(), pod.name());
    Problem::waiting(workload.component(), "Trying", message)
}

/// Removes the trial pods that no workload waits for, and those that have ended, as by an eviction.
pub async fn clear_away(writer: &Writer, stack: &Stack<'_>, untried: &Untried<'_>) -> Result<()> {
    let wanted = Vec::from_iter(untried.values().flat_map(|all| all.first()).map(|it| trial::pod(stack, it).key()));
    let mut pods = writer.mirror.store.list(kinds::POD, stack.id);
    pods.retain(|pod| pod.component() == trial::COMPONENT && pod.is_rendered() && !pod.is_terminating());
    pods.retain(|pod| !wanted.contains(&pod.key()) || pod.status()["phase"] == "Failed");
    writer.remove(&pods).await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_trial_comes_before_any_change_to_or_from_own_settings_while_a_pod_serves() {
        let with = |hash: &str, ready: u32| {
            let set = Object::of(kinds::STATEFUL_SET, json!({"status": {"readyReplicas": ready}}));
            set.with_annotation(labels::TRIED_TEMPLATE, hash)
        };
        let needs = |before, after, ready| needs_trial(&with(after, 0), &with(before, ready));
        assert_eq!([needs("", "a", 1), needs("a", "b", 1), needs("a", "", 1)], [true; 3]);
        assert_eq!([needs("", "", 1), needs("a", "a", 1), needs("a", "b", 0)], [false; 3]);
    }
}
