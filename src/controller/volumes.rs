//! Keeps the claims in step with the spec, as far as Kubernetes allows.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Mirror;
use super::plan::Plan;
use super::store::Live;
use crate::k8s::{Propagation, Query, Result};
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::Stack;
use crate::syntax::size::quantity_bytes;

/// Volume trouble has its own condition, because Prometheus runs on in spite of it.
const COMPONENT: &str = "volumes";
const TEMPLATE_SIZE: &str = "/spec/volumeClaimTemplates/0/spec/resources/requests/storage";

fn bytes(quantity: &Value) -> Option<u64> {
    quantity_bytes(quantity.as_str()?).ok()
}

pub fn requested(claim: &Object) -> u64 {
    bytes(&claim.json["spec"]["resources"]["requests"]["storage"]).unwrap_or_default()
}

fn claim_of(namespace: &str, pod: &str) -> Key {
    Key::new(kinds::CLAIM, namespace, &format!("data-{pod}"))
}

/// The claims of a StatefulSet's current replicas, with their pods' names.
fn claims(mirror: &Mirror, namespace: &str, set: &str, replicas: u64) -> Vec<(String, Arc<Live>)> {
    let claim = |pod: String| mirror.store.get(&claim_of(namespace, &pod)).map(|claim| (pod, claim));
    (0..replicas).filter_map(|ordinal| claim(format!("{set}-{ordinal}"))).collect()
}

/// The least room that any current Prometheus replica has.
pub fn smallest(mirror: &Mirror, stack: &Stack) -> Option<u64> {
    let sets = (0..stack.spec.prometheus.shards).map(|shard| stack.id.child_name(&crate::render::shard_suffix(shard)));
    let claims = sets.flat_map(|set| claims(mirror, &stack.id.namespace, &set, stack.spec.replicas().into()));
    claims
        .map(|(_, claim)| {
            requested(&claim).min(bytes(&claim.json["status"]["capacity"]["storage"]).unwrap_or(u64::MAX))
        })
        .min()
}

/// Going back to a smaller size is fine as long as no volume has grown past it.
pub fn shrink_fault<'a>(before: u64, wanted: u64, claims: impl IntoIterator<Item = &'a Object>) -> Option<String> {
    let mut claims = claims
        .into_iter()
        .filter(|claim| claim.label(labels::COMPONENT) == crate::model::component::Component::Prometheus.name());
    let larger = claims.find(|claim| wanted < before && wanted < requested(claim))?;
    let size = text(&larger.json["spec"]["resources"]["requests"]["storage"]);
    Some(format!("volumes can't shrink, and claim {} has {size}; use {size} or more", larger.name()))
}

/// The API refuses a shrink outright. One that arrives through kubectl is reported and left out.
pub fn refuse_shrink(mirror: &Mirror, stack: &Stack, plan: &mut Plan) {
    let claims = mirror.store.list(kinds::CLAIM, stack.id);
    for set in plan
        .objects
        .iter_mut()
        .filter(|object| object.label(labels::COMPONENT) == crate::model::component::Component::Prometheus.name())
    {
        let live = mirror.store.get(&set.key());
        let Some(before) = live.as_ref().and_then(|live| live.json.pointer(TEMPLATE_SIZE)) else { continue };
        let fault = shrink_fault(
            bytes(before).unwrap_or_default(),
            stack.spec.storage.volume_bytes(),
            claims.iter().map(|claim| &***claim),
        );
        if let Some((fault, size)) = fault.zip(set.json.pointer_mut(TEMPLATE_SIZE)) {
            *size = before.clone();
            plan.problems.push(Problem::stalled(COMPONENT, "ShrinkRefused", format!("storage.volumeSize: {fault}")));
        }
    }
}

/// Makes the claims of a new Prometheus before its StatefulSet would. A pod that reaches the scheduler ahead of its
/// claim's binding is set aside for a second. Errors don't matter: the StatefulSet makes what is missing.
pub async fn claim_early(mirror: &Mirror, plan: &Plan) {
    let is_new = |set: &&Object| set.kind == kinds::STATEFUL_SET && mirror.store.get(&set.key()).is_none();
    let wanted = |set: &&Object| {
        set.component() == crate::model::component::Component::Prometheus.name()
            && !plan.frozen.contains(crate::model::component::Component::Prometheus.name())
    };
    for set in plan.objects.iter().filter(is_new).filter(wanted) {
        let template = &set.json["spec"]["volumeClaimTemplates"][0];
        for ordinal in 0..set.json["spec"]["replicas"].as_u64().unwrap_or(1) {
            let key = claim_of(set.namespace(), &format!("{}-{ordinal}", set.name()));
            let mut claim = Object::new(&key, json!({"spec": template["spec"]}));
            claim.json["metadata"]["labels"] = template["metadata"]["labels"].clone();
            if mirror.store.get(&key).is_none()
                && let Ok(created) = mirror.kube.create(&claim).await
            {
                mirror.store.record(created);
            }
        }
    }
}

/// Grows the claims of a desired StatefulSet, and replaces one that can never bind.
pub async fn tend(mirror: &Mirror, set: &Object, problems: &mut Vec<Problem>) -> Result<()> {
    let Some(size) = set.json.pointer(TEMPLATE_SIZE) else { return Ok(()) };
    let class = text(&set.json["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"]);
    for (pod, claim) in claims(mirror, set.namespace(), set.name(), set.json["spec"]["replicas"].as_u64().unwrap_or(1))
    {
        let live_class = text(&claim.json["spec"]["storageClassName"]);
        let other_class = !class.is_empty() && class != live_class;
        let too_small = Some(requested(&claim)) < bytes(size);
        let is_bound = claim.json["spec"]["volumeName"].is_string();
        if claim.is_terminating() {
            continue;
        } else if !is_bound && (other_class || too_small) {
            // It holds no data. The pod goes too, because only a new pod gets a new claim.
            mirror.delete(&claim, Propagation::Background).await?;
            if let Some(pod) = mirror.store.get(&Key::new(kinds::POD, set.namespace(), &pod)) {
                mirror.delete(&pod, Propagation::Background).await?;
            }
        } else if other_class {
            let message = format!(
                "claim {} stays on StorageClass {live_class}. To move it to {class} without its data, delete it and pod {pod}",
                claim.name()
            );
            problems.push(Problem::notice(COMPONENT, "StorageClassUnchanged", message));
        } else if too_small {
            problems.extend(grow(mirror, &claim, live_class, size).await?);
        } else if is_bound
            && bytes(&claim.json["status"]["capacity"]["storage"]).is_some_and(|has| Some(has) < bytes(size))
        {
            problems.push(Problem::waiting(
                COMPONENT,
                "Growing",
                format!("claim {} is growing to {}", claim.name(), text(size)),
            ));
        }
    }
    Ok(())
}

async fn grow(mirror: &Mirror, claim: &Object, class: &str, size: &Value) -> Result<Option<Problem>> {
    let cannot = |why: String| {
        let message = format!("claim {} can't grow to {}: {why}", claim.name(), text(size));
        Ok(Some(Problem::stalled(COMPONENT, "CannotGrow", message)))
    };
    let classes = mirror.kube.list(&Query::all(kinds::STORAGE_CLASS)).await?;
    if !classes.iter().any(|found| found.name() == class && found.json["allowVolumeExpansion"] == true) {
        return cannot(format!("StorageClass {class} does not allow volume expansion"));
    }
    match mirror.kube.merge(&claim.key(), &json!({"spec": {"resources": {"requests": {"storage": size}}}})).await {
        Ok(grown) => drop(mirror.store.record(grown)),
        Err(error) if error.is_permanent() => return cannot(error.to_string()),
        Err(error) => return Err(error),
    }
    Ok(None)
}

/// Says which removed shards still have volumes.
pub fn removed_shards(mirror: &Mirror, id: &ClusterId, shards: u32) -> Option<Problem> {
    let mut kept = mirror.store.list(kinds::CLAIM, id);
    kept.retain(|claim| claim.label(labels::SHARD).parse().is_ok_and(|shard: u32| shard >= shards));
    let names: Vec<_> = kept.iter().map(|claim| claim.name()).collect();
    let message =
        format!("the recent data of removed shards is no longer queried, and stays in the claims {}", names.join(", "));
    (!names.is_empty()).then(|| Problem::notice(COMPONENT, "ShardRemoved", message))
}
