//! Keeps the claims in step with the spec, as far as Kubernetes allows.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::controller::write::Writer;
use crate::k8s::{Propagation, Query, Result};
use crate::mirror::store::Live;
use crate::model::claim::bytes;
use crate::model::component::Component;
use crate::model::object::{Key, Object, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::plan::Plan;
use crate::plan::volumes::{TEMPLATE_SIZE, VOLUMES, claim_of, pod_keys};

#[derive(Debug, PartialEq)]
enum Resize {
    Nothing,
    /// It can never bind as it is, and holds no data.
    Replace,
    Grow,
    Report(Problem),
}

/// Makes the claims of a new Prometheus before its StatefulSet would. A pod that reaches the scheduler ahead of its
/// claim's binding is set aside for a second. Errors don't matter: the StatefulSet makes what is missing.
pub async fn claim_early(writer: &Writer, plan: &Plan) {
    let (store, prometheus) = (&writer.mirror.store, Component::Prometheus.name());
    if plan.frozen.contains(prometheus) {
        return;
    }
    let is_new_set = |set: &&Object| {
        set.kind == kinds::STATEFUL_SET
            && set.component() == prometheus
            && store.get(&set.key()).is_none()
            && set.json.pointer(TEMPLATE_SIZE).is_some()
    };
    for claim in plan.objects.iter().filter(is_new_set).flat_map(claims_from_template) {
        if store.get(&claim.key()).is_none()
            && let Ok(created) = writer.kube.create(&claim).await
        {
            store.record(created);
        }
    }
}

fn claims_from_template(set: &Object) -> Vec<Object> {
    let template = &set.spec()["volumeClaimTemplates"][0];
    let claim = |pod: &Key| {
        let mut claim = Object::new(&claim_of(pod), json!({"spec": template["spec"]}));
        claim.json["metadata"]["labels"] = template["metadata"]["labels"].clone();
        claim
    };
    pod_keys(&set.key(), set.replicas().unwrap_or(1)).iter().map(claim).collect()
}

/// Grows the claims of a desired StatefulSet, and replaces one that can never bind.
pub async fn resize(writer: &Writer, set: &Object) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    let Some(size) = set.json.pointer(TEMPLATE_SIZE) else { return Ok(problems) };
    let class = text(&set.spec()["volumeClaimTemplates"][0]["spec"]["storageClassName"]);
    let store = &writer.mirror.store;
    for pod in pod_keys(&set.key(), set.replicas().unwrap_or(1)) {
        let Some(claim) = store.get(&claim_of(&pod)) else { continue };
        match decide(&claim, &pod.name, class, size) {
            Resize::Nothing => {}
            Resize::Report(problem) => problems.push(problem),
            Resize::Grow => problems.extend(grow(writer, &claim, size).await?),
            Resize::Replace => {
                writer.delete(&claim, Propagation::Background).await?;
                // Only a new pod gets a new claim.
                if let Some(pod) = store.get(&pod) {
                    writer.delete(&pod, Propagation::Background).await?;
                }
            }
        }
    }
    Ok(problems)
}

/// An empty `class` is the default one, which any class may be.
fn decide(claim: &Object, pod: &str, class: &str, size: &Value) -> Resize {
    let (name, live_class, wanted) = (claim.name(), claim.storage_class(), bytes(size).unwrap_or_default());
    let has_other_class = !class.is_empty() && class != live_class;
    let is_too_small = claim.requested_bytes() < wanted;
    if claim.is_terminating() {
        Resize::Nothing
    } else if !claim.is_bound() {
        if has_other_class || is_too_small { Resize::Replace } else { Resize::Nothing }
    } else if has_other_class {
        let message = format!(
            "claim {name} stays on StorageClass {live_class}. To move it to {class} without its data, delete it and \
             pod {pod}"
        );
        Resize::Report(Problem::notice(VOLUMES, "StorageClassUnchanged", message))
    } else if is_too_small {
        Resize::Grow
    } else if claim.capacity_bytes().is_some_and(|capacity| capacity < wanted) {
        Resize::Report(Problem::waiting(VOLUMES, "Growing", format!("claim {name} is growing to {}", text(size))))
    } else {
        Resize::Nothing
    }
}

async fn grow(writer: &Writer, claim: &Object, size: &Value) -> Result<Option<Problem>> {
    let cannot = |why: String| {
        let message = format!("claim {} can't grow to {}: {why}", claim.name(), text(size));
        Ok(Some(Problem::stalled(VOLUMES, "CannotGrow", message)))
    };
    let class = claim.storage_class();
    let classes = writer.kube.list(&Query::all(kinds::STORAGE_CLASS)).await?;
    if !classes.iter().any(|found| found.name() == class && found.json["allowVolumeExpansion"] == true) {
        return cannot(format!("StorageClass {class} does not allow volume expansion"));
    }
    match writer.kube.merge(&claim.key(), &json!({"spec": {"resources": {"requests": {"storage": size}}}})).await {
        Ok(grown) => {
            writer.mirror.store.record(grown);
            Ok(None)
        }
        Err(error) if error.is_permanent() => cannot(error.to_string()),
        Err(error) => Err(error),
    }
}

/// Says which removed shards still have volumes.
pub fn removed_shards(claims: &[Arc<Live>], shards: u32) -> Option<Problem> {
    let is_removed = |claim: &&Arc<Live>| claim.label(labels::SHARD).parse().is_ok_and(|shard: u32| shard >= shards);
    let names: Vec<_> = claims.iter().filter(is_removed).map(|claim| claim.name()).collect();
    let message =
        format!("the recent data of removed shards is no longer queried, and stays in the claims {}", names.join(", "));
    (!names.is_empty()).then(|| Problem::notice(VOLUMES, "ShardRemoved", message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::claim;

    fn decided(claim: &Object, class: &str, size: &str) -> String {
        match decide(claim, "pod", class, &json!(size)) {
            Resize::Report(problem) => problem.reason.to_owned(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn only_a_claim_that_never_bound_is_replaced() {
        let (unbound, bound) = (claim("1Gi", None), claim("1Gi", Some("1Gi")));
        let both = |class, size| [decided(&unbound, class, size), decided(&bound, class, size)];
        assert_eq!(both("", "1Gi"), ["Nothing", "Nothing"]);
        assert_eq!(both("local", "2Gi"), ["Replace", "Grow"]);
        assert_eq!(both("fast", "2Gi"), ["Replace", "StorageClassUnchanged"]);
    }

    #[test]
    fn growth_is_reported_until_the_volume_has_the_size() {
        assert_eq!(decided(&claim("2Gi", Some("1Gi")), "", "2Gi"), "Growing");
        assert_eq!(decided(&claim("2Gi", Some("2Gi")), "", "2048Mi"), "Nothing");
    }

    #[test]
    fn the_claims_of_removed_shards_are_named() {
        let claims = [Arc::new(Live::new(claim("1Gi", None).with_label(labels::SHARD, "1")))];
        assert_eq!(removed_shards(&claims, 2), None);
        assert!(removed_shards(&claims, 1).unwrap().message.ends_with("the claims main-data"));
    }
}
