//! Keeps the Compactor from running while another one is seen to work on the user's bucket file.

use serde_json::{Value, json};

use super::draft::Draft;
use crate::k8s::Query;
use crate::k8s::snapshot::Snapshot;
use crate::mirror::Mirror;
use crate::model::component::Component;
use crate::model::object::{Object, items, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::Stack;

const NAME: &str = Component::ThanosCompactor.name();

pub(super) async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) {
    let secret = &stack.spec.storage.objstore_secret.name;
    if secret.is_empty() {
        return;
    }
    let others = format!("{}!={}", labels::MANAGED_BY, labels::NARTHEX);
    let query = Query::within(kinds::POD, &stack.id.namespace).labels(others).unfinished();
    let pods = mirror.on_demand.read(query, compactors_secrets, &mut draft.guards.watches).await;
    let Some(pods) = pods else {
        return draft.freeze(Problem::waiting(NAME, "OtherCompactor", "looking for another Compactor on the bucket"));
    };
    let obstacle = obstacle(&pods, secret);
    draft.inputs.has_other_compactor = obstacle.is_some();
    draft.problems.extend(obstacle);
}

/// None for a pod that is no Compactor.
fn compactors_secrets(pod: &Object) -> Option<Value> {
    let containers = items(&pod.spec()["containers"]);
    let mut words = containers.iter().flat_map(|it| items(&it["command"]).iter().chain(items(&it["args"])));
    let mounted = pod.volumes().iter().map(|volume| &volume["secret"]["secretName"]);
    let variables = containers.iter().flat_map(|container| items(&container["env"]));
    let named = mounted.chain(variables.map(|variable| &variable["valueFrom"]["secretKeyRef"]["name"]));
    words
        .any(|word| word == "compact" || text(word).contains("thanos compact"))
        .then(|| json!(Vec::from_iter(named.filter(|name| name.is_string()))))
}

fn obstacle(pods: &Snapshot, secret: &str) -> Option<Problem> {
    let (pod, _) = pods.by_name.iter().find(|(_, secrets)| items(secrets).iter().any(|name| name == secret))?;
    let message = format!(
        "pod {pod} is a Compactor with the Secret {secret} too, and two would corrupt the bucket. Stop it, or set \
         thanos.compactor.enabled to false"
    );
    Some(Problem::stalled(NAME, "OtherCompactor", message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_compactor_of_the_same_secret_is_in_the_way() {
        let is_in_the_way = |role: &str, secret: &str| {
            let spec = json!({"containers": [{"args": [role]}], "volumes": [{"secret": {"secretName": secret}}]});
            let extract = compactors_secrets(&Object::of(kinds::POD, json!({"spec": spec})));
            let by_name = extract.map(|extract| ("other".to_owned(), extract)).into_iter().collect();
            obstacle(&Snapshot { is_served: true, by_name }, "bucket").is_some()
        };
        assert!(is_in_the_way("compact", "bucket") && is_in_the_way("exec thanos compact --wait", "bucket"));
        assert!(!is_in_the_way("compact", "another") && !is_in_the_way("store", "bucket"));
    }
}
