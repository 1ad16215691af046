//! What the claims that exist mean for a plan.

use super::draft::Draft;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::mirror::store::{self, Store};
use crate::model::claim::bytes;
use crate::model::component::Component;
use crate::model::object::{Key, Object, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::{DATA_VOLUME, Stack, shard_suffix};

/// Volume trouble has its own condition, because Prometheus runs on in spite of it.
pub const VOLUMES: &str = "volumes";
/// Where a StatefulSet says how large its claims are.
pub const TEMPLATE_SIZE: &str = "/spec/volumeClaimTemplates/0/spec/resources/requests/storage";

pub fn claim_of(pod: &Key) -> Key {
    Key::new(kinds::CLAIM, &pod.namespace, &format!("{DATA_VOLUME}-{}", pod.name))
}

/// The pods that a StatefulSet has with this many replicas, whether or not they exist.
pub fn pod_keys(set: &Key, replicas: u64) -> Vec<Key> {
    (0..replicas).map(|ordinal| Key::new(kinds::POD, &set.namespace, &format!("{}-{ordinal}", set.name))).collect()
}

pub(super) async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    let mut rooms = Vec::new();
    for shard in 0..stack.spec.prometheus.shards {
        let pods = pod_keys(
            &stack.id.child(kinds::STATEFUL_SET, &shard_suffix(shard)),
            stack.spec.prometheus_replicas().into(),
        );
        for key in pods.iter().map(claim_of) {
            rooms.extend(match mirror.store.get(&key) {
                Some(claim) => Some(room(&claim)),
                // One that someone made ahead, as for samples from elsewhere, lacks our labels and is not watched.
                None => mirror.reader.get(&key).await?.map(|claim| room(&claim)),
            });
        }
    }
    draft.inputs.smallest_volume = rooms.into_iter().min();
    Ok(())
}

/// A volume may be larger than its claim asks, or still growing to that.
fn room(claim: &Object) -> u64 {
    let requested = claim.requested_bytes();
    claim.capacity_bytes().map_or(requested, |capacity| capacity.min(requested))
}

/// Going back to a smaller size is fine as long as no volume has grown past it.
pub fn shrink_fault<'a>(before: u64, wanted: u64, claims: impl IntoIterator<Item = &'a Object>) -> Option<String> {
    if wanted >= before {
        return None;
    }
    let larger = claims.into_iter().find(|claim| is_of_prometheus(claim) && wanted < claim.requested_bytes())?;
    let size = text(larger.requested_size());
    Some(format!("volumes can't shrink, and claim {} has {size}; use {size} or more", larger.name()))
}

/// The API refuses a shrink outright. One that arrives through kubectl is reported and left out.
pub(super) fn refuse_shrink(store: &Store, stack: &Stack, objects: &mut [Object]) -> Vec<Problem> {
    let claims = store.list(kinds::CLAIM, stack.id);
    let sets = objects.iter_mut().filter(|object| object.kind == kinds::STATEFUL_SET && is_of_prometheus(object));
    sets.filter_map(|set| keep_size(&*store.get(&set.key())?, set, &store::objects(&claims))).collect()
}

fn keep_size(live: &Object, desired: &mut Object, claims: &[&Object]) -> Option<Problem> {
    let before = live.json.pointer(TEMPLATE_SIZE)?;
    let size = desired.json.pointer_mut(TEMPLATE_SIZE)?;
    let fault = shrink_fault(bytes(before)?, bytes(size)?, claims.iter().copied())?;
    *size = before.clone();
    Some(Problem::stalled(VOLUMES, "ShrinkRefused", format!("storage.volumeSize: {fault}")))
}

fn is_of_prometheus(object: &Object) -> bool {
    object.label(labels::COMPONENT) == Component::Prometheus.name()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::claim;
    use crate::render::Inputs;
    use crate::render::testing::rendered_with;

    #[test]
    fn only_room_that_is_both_asked_for_and_there_counts() {
        let gibibytes = |requested, capacity| room(&claim(requested, capacity)) >> 30;
        assert_eq!([gibibytes("2Gi", None), gibibytes("2Gi", Some("1Gi")), gibibytes("2Gi", Some("3Gi"))], [2, 1, 2]);
    }

    #[test]
    fn a_smaller_size_is_taken_only_while_no_claim_has_grown() {
        let set = |size| {
            let objects = rendered_with(json!({"storage": {"volumeSize": size}}), &Inputs::default());
            objects.into_iter().find(|object| object.kind == kinds::STATEFUL_SET).unwrap()
        };
        let mut desired = set("10Gi");
        assert_eq!(keep_size(&set("20Gi"), &mut desired, &[&claim("10Gi", None)]), None);
        assert_eq!(desired, set("10Gi"));
        assert_eq!(keep_size(&set("20Gi"), &mut desired, &[&claim("20Gi", None)]).unwrap().reason, "ShrinkRefused");
        assert_eq!(desired, set("20Gi"));
    }
}
