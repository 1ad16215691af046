//! A user's exporter: a DaemonSet, or a Deployment on each node that has a followed pod.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::entry::{fit, with_hash};
use super::objects::{annotated, daemon_set, workload};
use super::pod::{self, HOSTNAME, Pod, given, listed, merged};
use super::scraped::{PORT_NAME, Scraped};
use super::stack::Stack;
use crate::model::component::Component;
use crate::model::exporter::Exporter;
use crate::model::object::Object;
use crate::model::{StringMap, kinds, labels};
use crate::syntax::duration;

const NAME: &str = Component::Exporter.name();
const MAX_NAME: usize = 63;

/// A node that has followed pods.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub hostname: String,
    /// Those of all its followed pods, in any order.
    pub tolerations: Vec<Value>,
}

/// By the node's name.
pub type Placements = BTreeMap<String, Placement>;

pub fn render(stack: &Stack, placements: &BTreeMap<String, Placements>) -> Vec<Object> {
    let enabled = stack.spec.exporters.iter().filter(|exporter| exporter.enabled);
    enabled.flat_map(|exporter| objects(stack, exporter, placements.get(&exporter.name))).collect()
}

fn objects(stack: &Stack, exporter: &Exporter, placements: Option<&Placements>) -> Vec<Object> {
    let name = fit(&stack.id.child_name(&format!("{NAME}-{}", exporter.name)), MAX_NAME);
    let selector = stack.entry_labels(Component::Exporter, &exporter.name);
    let mut labels = exporter.labels.clone();
    labels.extend(selector.clone());
    let endpoint = json!({
        "path": given(&exporter.path),
        "interval": (!exporter.scrape_interval.is_empty()).then(|| interval(&exporter.scrape_interval)),
        "relabelings": exporter.relabelings,
        "metricRelabelings": listed(&exporter.metric_relabelings),
    });
    let scraped = Scraped { name: &name, labels: &labels, selector: &selector, port: exporter.port };
    let mut objects = Vec::from(scraped.objects(stack, labels::ENTRY, endpoint));
    let mut pod = pod(stack, exporter, &selector);
    if !exporter.service_account_annotations.is_empty() {
        let account = stack.named_object(kinds::SERVICE_ACCOUNT, &name, &selector, json!({}));
        objects.push(annotated(account, exporter.service_account_annotations.clone()));
        pod = pod.with(json!({"serviceAccountName": name}));
    }
    if exporter.follow_pods.is_none() {
        objects.push(stack.named_object(kinds::DAEMON_SET, &name, &labels, daemon_set(pod)));
        return objects;
    }
    for (node, placement) in placements.into_iter().flatten() {
        // Without the hash, entry `a` on node `b-c` would be entry `a-b` on node `c`.
        let identity = format!("{}/{}/{node}", stack.id.name, exporter.name);
        let name = with_hash(&format!("{name}-{}", node.replace('.', "-")), &identity, MAX_NAME);
        let node = fit(node, MAX_NAME);
        let body = deployment(exporter, pod.clone(), &node, placement);
        objects.push(stack.named_object(kinds::DEPLOYMENT, &name, &labels, body).with_label(labels::NODE, &node));
    }
    objects
}

fn deployment(exporter: &Exporter, pod: Pod, node: &str, placement: &Placement) -> Value {
    let mut tolerations: Vec<_> = exporter.tolerations.iter().map(|toleration| json!(toleration)).collect();
    tolerations.extend_from_slice(&placement.tolerations);
    tolerations.sort_by_cached_key(Value::to_string);
    tolerations.dedup();
    let pod = pod
        .selected_by(labels::NODE, node)
        .pinned_to(&placement.hostname)
        .with(json!({"tolerations": listed(&tolerations)}));
    workload(pod, json!({"replicas": 1, "revisionHistoryLimit": 1, "strategy": {"type": "Recreate"}}))
}

fn pod<'a>(stack: &'a Stack, exporter: &'a Exporter, selector: &StringMap) -> Pod<'a> {
    let mut pod = Pod::new(selector.clone(), vec![exporter.workload()], &stack.spec.image_pull_secrets)
        .container(secured(main_container(exporter)))
        .with(pod_fields(exporter, selector));
    for sidecar in &exporter.sidecars {
        pod = pod.container(secured(json!(sidecar)));
    }
    for container in &exporter.init_containers {
        pod = pod.init_container(secured(json!(container)));
    }
    for volume in &exporter.volumes {
        pod = pod.volume(json!(volume));
    }
    if exporter.annotations.is_empty() {
        pod = pod.annotation("prometheus.io/scrape", "true");
        pod = pod.annotation("prometheus.io/port", &exporter.port.to_string());
        if let Some(path) = given(&exporter.path) {
            pod = pod.annotation("prometheus.io/path", path);
        }
    }
    pod
}

fn pod_fields(exporter: &Exporter, selector: &StringMap) -> Value {
    json!({
        // Recreate doesn't cover the pod of a workload that has just been deleted. A DaemonSet needs this too: the
        // scheduler retries a pod at once only when the pod's own rule was what held it back.
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": selector}},
        ]}},
        // The user is set on each container, so that one of them can be root.
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        "serviceAccountName": given(&exporter.service_account_name),
        "automountServiceAccountToken": !exporter.service_account_name.is_empty(),
        "shareProcessNamespace": exporter.share_process_namespace.then_some(true),
        "hostNetwork": exporter.host_network.then_some(true),
        "dnsPolicy": exporter.host_network.then_some("ClusterFirstWithHostNet"),
        "terminationGracePeriodSeconds": exporter.termination_grace_period_seconds,
    })
}

fn main_container(exporter: &Exporter) -> Value {
    let mut env = vec![
        pod::field_env("NODE_NAME", "spec.nodeName"),
        pod::field_env("POD_NAME", "metadata.name"),
        pod::field_env("POD_NAMESPACE", "metadata.namespace"),
        pod::field_env("POD_IP", "status.podIP"),
        json!({"name": "EXPORTER_PORT", "value": exporter.port.to_string()}),
        // No host, so every address of either family.
        json!({"name": "LISTEN_ADDRESS", "value": format!(":{}", exporter.port)}),
    ];
    env.retain(|ours| !exporter.env.iter().any(|theirs| ours["name"] == theirs.name));
    env.extend(exporter.env.iter().map(|variable| json!(variable)));
    let port = json!({"name": PORT_NAME, "containerPort": exporter.port});
    let fields = json!({
        "imagePullPolicy": given(&exporter.image_pull_policy),
        "command": listed(&exporter.command),
        "args": listed(&exporter.args),
        "env": env,
        "ports": [merged(port, json!({"hostPort": exporter.host_network.then_some(exporter.port)}))],
        "readinessProbe": {"tcpSocket": {"port": PORT_NAME}, "periodSeconds": 5, "timeoutSeconds": 3},
        "resources": exporter.resources,
        "securityContext": exporter.security_context,
        "volumeMounts": listed(&exporter.volume_mounts),
    });
    merged(json!({"name": NAME, "image": exporter.image}), fields)
}

/// A container with no security context of its own gets one that meets the `restricted` level.
fn secured(container: Value) -> Value {
    let mut defaults = pod::container("", "", json!({}));
    let user = json!({"runAsNonRoot": true, "runAsUser": pod::NOBODY, "runAsGroup": pod::NOBODY});
    defaults["securityContext"] = merged(defaults["securityContext"].take(), user);
    merged(defaults, container)
}

/// The spec takes spellings, such as `1.5m`, that a ServiceMonitor doesn't.
fn interval(text: &str) -> String {
    duration::parse_lenient(text).map_or_else(|_| text.to_owned(), duration::format)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::model::cluster::ClusterId;
    use crate::model::object::items;
    use crate::syntax::names;

    fn rendered(exporters: Value, nodes: &[String]) -> Vec<Object> {
        let spec: crate::model::spec::Spec = serde_json::from_value(json!({"exporters": exporters})).unwrap();
        let placements: Placements = nodes.iter().map(|node| (node.clone(), Placement::default())).collect();
        let placements = spec.exporters.iter().map(|exporter| (exporter.name.clone(), placements.clone())).collect();
        let (id, environment) = (ClusterId::new("ns", "main"), Default::default());
        let stack = Stack { id: &id, uid: "uid", spec: &spec, environment: &environment };
        render(&stack, &placements)
    }

    #[test]
    fn derived_names_are_valid_distinct_and_stable() {
        let long = "n".repeat(64);
        let mut nodes = vec![format!("{long}a"), format!("{long}b"), "b-c".into(), "b.c".into(), "c".into()];
        nodes.extend((30..60).map(|dot| format!("{}.{long}", &long[..dot])));
        let entries = ["a", "a-b", &long[1..], &long[2..]].map(|name| json!({"name": name, "followPods": {}}));
        let objects = rendered(json!(entries), &nodes);
        for object in &objects {
            names::dns_label(object.name()).unwrap();
            object.labels().values().for_each(|value| names::label_value(value).unwrap());
        }
        assert_eq!(objects.iter().map(Object::key).collect::<BTreeSet<_>>().len(), 4 * (2 + nodes.len()));
        let selectors: BTreeSet<_> = objects.iter().map(|object| object.json["spec"]["selector"].to_string()).collect();
        assert_eq!(selectors.len(), objects.len());
        let stable = format!("main-exporter-a-c-{}", crate::model::short_hash("main/a/c", 10));
        assert!(objects.iter().any(|object| object.name() == stable));
    }

    #[test]
    fn the_users_settings_replace_the_defaults() {
        let entry = json!({
            "name": "a", "port": 9301, "annotations": {"a": "b"}, "securityContext": {"runAsUser": 0},
            "env": [{"name": "POD_IP", "value": "mine"}], "sidecars": [{"name": "side", "image": "i"}],
        });
        let template = rendered(json!([entry]), &[]).pop().unwrap().json["spec"]["template"].take();
        assert_eq!(template["metadata"]["annotations"], json!({"a": "b"}));
        assert!(template["spec"]["securityContext"]["runAsNonRoot"].is_null());
        let [main, sidecar] = items(&template["spec"]["containers"]) else { panic!("{template}") };
        assert_eq!(main["securityContext"], json!({"runAsUser": 0}));
        assert_eq!(sidecar["securityContext"]["runAsNonRoot"], true);
        let values = |name: &str| -> Vec<_> {
            items(&main["env"]).iter().filter(|env| env["name"] == name).map(|env| env["value"].clone()).collect()
        };
        assert_eq!((values("POD_IP"), values("LISTEN_ADDRESS")), (vec![json!("mine")], vec![json!(":9301")]));
    }
}
