//! Finds the nodes on which each exporter that follows pods belongs.

use serde_json::{Value, json};

use super::draft::Draft;
use crate::k8s::Query;
use crate::k8s::snapshot::Snapshot;
use crate::mirror::Mirror;
use crate::model::component::Component;
use crate::model::exporter::Exporter;
use crate::model::object::{Object, items, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::exporter::Placements;
use crate::render::{HOSTNAME, Stack};

/// Pods that have a node and haven't ended.
const PLACED: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";

pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) {
    for exporter in &stack.spec.exporters {
        let name = &exporter.name;
        let component = Component::Exporter.entry(name);
        if !exporter.enabled {
            draft.problems.push(Problem::notice(component, "Disabled", format!("exporter {name} is disabled")));
            continue;
        }
        let Some(selector) = &exporter.follow_pods else { continue };
        let pods = Query::within(kinds::POD, &stack.id.namespace).labels(selector.to_string()).fields(PLACED);
        let pods = mirror.on_demand.read(pods, followed, &mut draft.guards.watches).await;
        let nodes = mirror.on_demand.read(eligible_nodes(exporter), hostname, &mut draft.guards.watches).await;
        if let (Some(pods), Some(nodes)) = (pods, nodes) {
            place(name, &pods, &nodes, draft);
        } else {
            let message = format!("exporter {name} stays as it is until Kubernetes has listed the pods and nodes");
            draft.freeze(Problem::waiting(component, "Listing", message));
        }
    }
}

fn place(name: &str, pods: &Snapshot, nodes: &Snapshot, draft: &mut Draft) {
    let component = Component::Exporter.entry(name);
    let mut placements = Placements::new();
    for pod in pods.by_name.values() {
        // A pod outlives its deleted node for a while.
        if let Some((node, hostname)) = nodes.by_name.get_key_value(text(&pod["node"])) {
            let placement = placements.entry(node.clone()).or_default();
            placement.hostname = text(hostname).to_owned();
            placement.tolerations.extend_from_slice(items(&pod["tolerations"]));
        }
    }
    if placements.is_empty() {
        let message = format!("exporter {name} runs nowhere, because no pod on an eligible node matches followPods");
        draft.problems.push(Problem::notice(&component, "NothingToFollow", message));
    }
    for (node, _) in placements.extract_if(.., |_, placement| placement.hostname.is_empty()) {
        let message = format!("exporter {name} can't be pinned to node {node}. Give the node the label {HOSTNAME}");
        draft.problems.push(Problem::stalled(&component, "NoHostnameLabel", message));
    }
    draft.inputs.placements.insert(name.to_owned(), placements);
}

/// The nodes that the entry's `nodeSelector` allows. One with no OS label is kept, so that it gets reported.
fn eligible_nodes(exporter: &Exporter) -> Query {
    let mut terms: Vec<_> = exporter.node_selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
    if !exporter.node_selector.contains_key("kubernetes.io/os") {
        terms.push("kubernetes.io/os!=windows".into());
    }
    Query::all(kinds::NODE).labels(terms.join(",")).metadata_only()
}

fn hostname(node: &Object) -> Option<Value> {
    Some(json!(node.label(HOSTNAME)))
}

/// An exporter that followed exporters would keep itself on its node for ever.
fn followed(pod: &Object) -> Option<Value> {
    if pod.label(labels::MANAGED_BY) == labels::NARTHEX && pod.label(labels::COMPONENT) == Component::Exporter.name() {
        return None;
    }
    Some(json!({"node": pod.node_name(), "tolerations": pod.spec()["tolerations"]}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::pod;

    fn placed(pods: Value) -> (Placements, Vec<&'static str>) {
        let snapshot = |by_name| Snapshot { is_served: true, by_name: serde_json::from_value(by_name).unwrap() };
        let mut draft = Draft::default();
        place("disk", &snapshot(pods), &snapshot(json!({"a": "host-a", "unlabelled": ""})), &mut draft);
        (draft.inputs.placements["disk"].clone(), draft.problems.iter().map(|problem| problem.reason).collect())
    }

    #[test]
    fn a_node_gets_one_exporter_with_the_tolerations_of_all_its_pods() {
        let on = |node, toleration| json!({"node": node, "tolerations": [toleration]});
        let (placements, reasons) = placed(json!({"1": on("a", "x"), "2": on("a", "y"), "3": on("deleted", "z")}));
        assert_eq!(Vec::from_iter(placements.keys()), ["a"]);
        assert_eq!((&*placements["a"].hostname, json!(placements["a"].tolerations)), ("host-a", json!(["x", "y"])));
        assert!(reasons.is_empty());
    }

    #[test]
    fn running_nowhere_is_reported() {
        assert_eq!(placed(json!({})), (Placements::new(), vec!["NothingToFollow"]));
        assert_eq!(placed(json!({"1": {"node": "unlabelled"}})), (Placements::new(), vec!["NoHostnameLabel"]));
    }

    #[test]
    fn an_exporter_is_never_followed() {
        assert!(followed(&pod("exporter", 0, json!({}))).is_none());
        assert!(followed(&pod("prometheus", 0, json!({}))).is_some());
    }
}
