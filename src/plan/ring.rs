//! Resizes a hub's ring in steps, so that no router ever writes to an ingester that isn't there.

use super::draft::Draft;
use super::volumes::{VOLUMES, pod_keys};
use crate::mirror::Mirror;
use crate::model::component::Component;
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::{Ring, Stack};

const INGESTER: &str = Component::ThanosIngester.name();
const ROUTER: &str = Component::ThanosRouter.name();

struct Seen {
    ring: Ring,
    /// Every router that still runs has that ring.
    is_rolled_out: bool,
    /// The ingesters that the spec adds to the ring serve.
    are_new_ones_serving: bool,
    /// One past the StatefulSet's size is still uploading.
    is_one_stopping: bool,
}

pub(super) fn gather(mirror: &Mirror, stack: &Stack, draft: &mut Draft) {
    let wanted = stack.spec.ingesters();
    let ring = look(mirror, stack).map_or(Ring::at_rest(wanted), |seen| next(&seen, wanted));
    if ring != Ring::at_rest(wanted) {
        let Ring { ingesters, in_use } = ring;
        let message = format!("going to {wanted} ingesters: {ingesters} are to run now, and the routers use {in_use}");
        draft.problems.push(Problem::waiting(INGESTER, "Resizing", message));
    }
    draft.inputs.ring = Some(ring);
    let claims = mirror.store.list(kinds::CLAIM, stack.id);
    let removed = claims.iter().filter(|claim| claim.component() == INGESTER && is_past(claim, ring.ingesters));
    let names = Vec::from_iter(removed.map(|claim| claim.name())).join(", ");
    if !names.is_empty() {
        let message = format!("samples that reached removed ingesters late are not uploaded, and stay in {names}");
        draft.problems.push(Problem::notice(VOLUMES, "IngesterRemoved", message));
    }
}

/// Of a StatefulSet's pod or claim.
fn is_past(object: &Object, size: u32) -> bool {
    object.name().rsplit('-').next().and_then(|ordinal| ordinal.parse::<u32>().ok()).is_some_and(|it| it >= size)
}

/// None before the first routers.
fn look(mirror: &Mirror, stack: &Stack) -> Option<Seen> {
    let (store, set) = (&mirror.store, stack.id.child(kinds::STATEFUL_SET, INGESTER));
    let routers = store.get(&stack.id.child(kinds::DEPLOYMENT, ROUTER))?;
    let in_use: u32 = routers.annotation(labels::RING_SIZE).parse().ok()?;
    // The StatefulSet is absent for a moment while it is replaced.
    let ingesters = store.get(&set).and_then(|set| set.replicas()?.try_into().ok()).unwrap_or(in_use);
    let pods = store.list(kinds::POD, stack.id);
    let of = |component: &'static str| pods.iter().filter(move |pod| pod.component() == component);
    let status = routers.status();
    let new_ones = pod_keys(&set, stack.spec.ingesters().into());
    Some(Seen {
        ring: Ring { ingesters, in_use },
        is_rolled_out: routers.is_observed()
            && status["updatedReplicas"] == status["replicas"]
            && !of(ROUTER).any(|pod| pod.is_terminating()),
        are_new_ones_serving: (new_ones.iter().skip(in_use as usize))
            .all(|key| store.get(key).is_some_and(|pod| pod.is_serving())),
        is_one_stopping: of(INGESTER).any(|pod| is_past(pod, ingesters)),
    })
}

/// It grows by starting the ingesters before the routers use them, and shrinks the other way round, one at a time.
fn next(seen: &Seen, wanted: u32) -> Ring {
    let Ring { ingesters, in_use } = seen.ring;
    let may_stop_one = in_use == wanted && seen.is_rolled_out && !seen.is_one_stopping;
    Ring {
        ingesters: ingesters.saturating_sub(may_stop_one.into()).max(wanted),
        in_use: if wanted <= in_use || seen.are_new_ones_serving { wanted } else { in_use },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(ingesters: u32, in_use: u32) -> Seen {
        let ring = Ring { ingesters, in_use };
        Seen { ring, is_rolled_out: true, are_new_ones_serving: true, is_one_stopping: false }
    }

    fn sizes(seen: Seen, wanted: u32) -> (u32, u32) {
        let Ring { ingesters, in_use } = next(&seen, wanted);
        (ingesters, in_use)
    }

    #[test]
    fn new_ingesters_serve_before_the_routers_use_them() {
        assert_eq!(sizes(Seen { are_new_ones_serving: false, ..settled(3, 3) }, 5), (5, 3));
        assert_eq!(sizes(settled(5, 3), 5), (5, 5));
        assert_eq!(sizes(settled(5, 5), 5), (5, 5));
    }

    #[test]
    fn the_routers_leave_the_ingesters_before_those_stop_one_at_a_time() {
        assert_eq!(sizes(settled(5, 5), 3), (5, 3));
        assert_eq!(sizes(Seen { is_rolled_out: false, ..settled(5, 3) }, 3), (5, 3));
        assert_eq!(sizes(settled(5, 3), 3), (4, 3));
        assert_eq!(sizes(Seen { is_one_stopping: true, ..settled(4, 3) }, 3), (4, 3));
        assert_eq!(sizes(settled(4, 3), 3), (3, 3));
    }
}
