//! How ready each workload is.

use std::collections::BTreeMap;

use serde_json::Value;

use super::diagnose::Diagnoser;
use crate::k8s::Result;
use crate::mirror::{Mirror, store};
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::status::Problem;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PodCounts {
    pub desired: u32,
    pub ready: u32,
}

struct Health {
    counts: PodCounts,
    /// Its pods are exactly those of its current spec.
    is_current: bool,
}

/// The pods of each component among `desired`. Every workload that is not fully rolled out adds a problem.
pub async fn assess(
    mirror: &Mirror,
    id: &ClusterId,
    desired: &[Object],
    problems: &mut Vec<Problem>,
) -> Result<BTreeMap<String, PodCounts>> {
    let mut components: BTreeMap<String, PodCounts> = BTreeMap::new();
    let mut diagnoser = Diagnoser::new(mirror, id);
    for workload in desired.iter().filter(|object| object.is_workload()) {
        let health = match mirror.store.get(&workload.key()) {
            None => Health::of_absent(workload),
            Some(live) if live.kind == kinds::STATEFUL_SET => {
                Health::of_stateful_set(&live, &store::objects(&mirror.store.pods_of(id, &live.key())))
            }
            Some(live) => Health::by_status(&live),
        };
        let total = components.entry(workload.component()).or_default();
        total.desired += health.counts.desired;
        total.ready += health.counts.ready;
        if let Some(symptom) = health.symptom(workload) {
            problems.push(diagnoser.cause(workload).await?.unwrap_or(symptom));
        }
    }
    // An autoscaler has the counts of its HPA, which may be KEDA's.
    for scaler in desired.iter().filter(|object| [kinds::HPA, kinds::SCALED_OBJECT].contains(&object.kind)) {
        components.entry(scaler.component()).or_default();
    }
    for hpa in mirror.store.list(kinds::HPA, id) {
        if let Some(counts) = components.get_mut(&hpa.component()) {
            counts.desired = number(&hpa.status()["desiredReplicas"]);
            counts.ready = number(&hpa.status()["currentReplicas"]);
        }
    }
    Ok(components)
}

impl Health {
    fn of_absent(desired: &Object) -> Self {
        Self { counts: PodCounts { desired: number(&desired.spec()["replicas"]).max(1), ready: 0 }, is_current: false }
    }

    /// The pods themselves are ahead of their StatefulSet's counts.
    fn of_stateful_set(set: &Object, pods: &[&Object]) -> Self {
        let desired = number(&set.spec()["replicas"]);
        let ready = pods.iter().map(|pod| u32::from(pod.is_serving())).sum();
        let is_rolled_out = pods.len() == desired as usize && !pods.iter().any(|pod| pod.is_outdated(set));
        Self::new(set, PodCounts { desired, ready }, is_rolled_out)
    }

    fn by_status(workload: &Object) -> Self {
        let count = |field: &str| number(&workload.status()[field]);
        if workload.kind == kinds::DAEMON_SET {
            let counts = PodCounts { desired: count("desiredNumberScheduled"), ready: count("numberReady") };
            return Self::new(workload, counts, count("updatedNumberScheduled") >= counts.desired);
        }
        let counts = PodCounts { desired: number(&workload.spec()["replicas"]), ready: count("readyReplicas") };
        Self::new(workload, counts, count("updatedReplicas") == count("replicas"))
    }

    fn new(workload: &Object, counts: PodCounts, is_rolled_out: bool) -> Self {
        Self { counts, is_current: is_rolled_out && workload.is_observed() && !workload.is_terminating() }
    }

    /// What to say when no cause is found.
    fn symptom(&self, workload: &Object) -> Option<Problem> {
        let PodCounts { desired, ready } = self.counts;
        let message = if ready < desired {
            format!("{} has {ready} of {desired} pods ready", workload.key())
        } else if !self.is_current {
            format!("{} is rolling out", workload.key())
        } else {
            return None;
        };
        Some(Problem::waiting(workload.component(), "Progressing", message))
    }
}

fn number(value: &Value) -> u32 {
    value.as_u64().and_then(|number| number.try_into().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::{child, pod, ready, stateful_set};

    #[test]
    fn a_stateful_set_is_well_only_with_exactly_its_current_pods_serving() {
        let set = stateful_set("prometheus", 1);
        let symptom = |pods: &[&Object]| Health::of_stateful_set(&set, pods).symptom(&set).map(|found| found.message);
        let [serving, surplus] = [0, 1].map(|ordinal| pod("prometheus", ordinal, ready()));
        let outdated = serving.clone().with_label("controller-revision-hash", "old");
        assert_eq!(symptom(&[&serving]), None);
        assert!(symptom(&[&pod("prometheus", 0, json!({}))]).unwrap().ends_with("has 0 of 1 pods ready"));
        assert!(symptom(&[&outdated]).unwrap().ends_with("is rolling out"));
        assert!(symptom(&[&serving, &surplus]).unwrap().ends_with("is rolling out"));
    }

    #[test]
    fn counts_of_an_earlier_generation_prove_nothing() {
        let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1});
        let is_well = |generation: i64| {
            let body = json!({"spec": {"replicas": 1}, "status": status});
            let mut deployment = child(kinds::DEPLOYMENT, "grafana", "grafana", body);
            deployment.json["metadata"]["generation"] = json!(generation);
            Health::by_status(&deployment).symptom(&deployment).is_none()
        };
        assert_eq!([is_well(1), is_well(2)], [true, false]);
    }
}
