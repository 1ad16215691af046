//! Keeps new Alertmanager replicas from notifying before they have the silences.
//!
//! A replica takes its peers' state as it starts. New ones that found no peer would form a cluster of their own, without
//! silences. So they start only once the first replica has run as a peer for a while.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::draft::Draft;
use super::volumes::{claim_of, pod_keys};
use crate::mirror::{Mirror, store};
use crate::model::component::Component;
use crate::model::kinds;
use crate::model::object::{Object, items, text};
use crate::model::status::Problem;
use crate::render::Stack;
use crate::render::alertmanager::PEER_FLAG;

const NAME: &str = Component::Alertmanager.name();
/// For this long, cluster DNS may still give the address of the pod before.
const DNS_CACHE: Duration = Duration::from_secs(30);

pub(super) fn gather(mirror: &Mirror, stack: &Stack, draft: &mut Draft) {
    let key = stack.id.child(kinds::STATEFUL_SET, NAME);
    let has_volume = pod_keys(&key, 1).iter().any(|pod| mirror.store.get(&claim_of(pod)).is_some());
    let has_grown = mirror.store.get(&key).is_some_and(|set| set.replicas() > Some(1));
    let pods = mirror.store.pods_of(stack.id, &key);
    if stack.spec.alertmanager_replicas() > 1
        && !Component::Alertmanager.is_on_scratch(stack.spec)
        && has_volume
        && !has_grown
        && !may_grow(&store::objects(&pods), Timestamp::now())
    {
        draft.inputs.is_alertmanager_alone = true;
        let message = "further replicas wait until the first can hand them its silences";
        draft.problems.push(Problem::waiting(NAME, "SharingSilences", message));
    }
}

fn may_grow(pods: &[&Object], now: Timestamp) -> bool {
    let is_findable_peer = |pod: &Object| {
        let mut arguments = pod.container(NAME).into_iter().flat_map(|container| items(&container["args"]));
        arguments.any(|argument| text(argument).starts_with(PEER_FLAG)) && pod.has_served_for(DNS_CACHE, now)
    };
    // Several pods outlive their StatefulSet while it is replaced.
    pods.iter().filter(|pod| !pod.is_terminating()).count() > 1 || pods.iter().any(|pod| is_findable_peer(pod))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::pod;

    #[test]
    fn only_a_settled_peer_lets_the_others_start() {
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": "1970-01-01T00:00:00Z"});
        let with = |argument: &str| {
            let mut pod = pod(NAME, 0, json!({"conditions": [ready]}));
            pod.json["spec"]["containers"] = json!([{"name": NAME, "args": [argument]}]);
            pod
        };
        let (alone, peer, at) = (with("--other"), with("--cluster.peer=a"), |s| Timestamp::from_second(s).unwrap());
        assert!(!may_grow(&[], at(99)) && !may_grow(&[&alone], at(99)) && !may_grow(&[&peer], at(29)));
        assert!(may_grow(&[&peer], at(30)) && may_grow(&[&alone, &alone], at(0)));
    }
}
