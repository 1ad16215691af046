//! Finds the nodes on which each exporter that follows pods belongs.

use serde_json::{Value, json};

use super::Mirror;
use super::plan::Plan;
use crate::k8s::Query;
use crate::model::exporter::Exporter;
use crate::model::object::{Object, items, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::Stack;
use crate::render::{HOSTNAME, exporter::Placements};
const NAME: &str = crate::model::component::Component::Exporter.name();
use crate::syntax::selector::Selector;

/// Pods that have a node and haven't ended.
const PLACED: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";

pub async fn place(mirror: &Mirror, stack: &Stack<'_>, plan: &mut Plan) {
    for exporter in &stack.spec.exporters {
        if !exporter.enabled {
            let message = format!("exporter {} is disabled", exporter.name);
            plan.problems.push(Problem::notice(component(exporter), "Disabled", message));
        } else if let Some(selector) = &exporter.follow_pods {
            follow(mirror, stack, exporter, selector, plan).await;
        }
    }
}

async fn follow(mirror: &Mirror, stack: &Stack<'_>, exporter: &Exporter, selector: &Selector, plan: &mut Plan) {
    let (name, component) = (&exporter.name, component(exporter));
    let pods = Query::within(kinds::POD, &stack.id.namespace).labels(selector.to_string()).fields(PLACED);
    let pods = mirror.views.read(&mirror.kube, pods, followed, &mut plan.viewed).await;
    let nodes = mirror.views.read(&mirror.kube, eligible_nodes(exporter), hostname, &mut plan.viewed).await;
    let (Some(pods), Some(nodes)) = (pods, nodes) else {
        let message = format!("exporter {name} stays as it is until Kubernetes has listed the pods and nodes");
        return plan.freeze(Problem::waiting(component, "Listing", message));
    };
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
        plan.problems.push(Problem::notice(&component, "NothingToFollow", message));
    }
    for (node, _) in placements.extract_if(.., |_, placement| placement.hostname.is_empty()) {
        let message = format!("exporter {name} can't be pinned to node {node}. Give the node the label {HOSTNAME}");
        plan.problems.push(Problem::stalled(&component, "NoHostnameLabel", message));
    }
    plan.inputs.placements.insert(name.clone(), placements);
}

fn component(exporter: &Exporter) -> String {
    format!("{NAME}/{}", exporter.name)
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
    let is_exporter = pod.label(labels::MANAGED_BY) == labels::NARTHEX && pod.label(labels::COMPONENT) == NAME;
    let spec = &pod.json["spec"];
    (!is_exporter).then(|| json!({"node": spec["nodeName"], "tolerations": spec["tolerations"]}))
}
