//! kube-state-metrics. One list gives both its flag and its role, and has neither Secrets nor ConfigMaps.

use serde_json::{Value, json};

use super::objects::rule;
use super::pod::{self, container_port};
use super::stack::Stack;
use crate::model::component::{Component, Port, Program};
use crate::model::object::Object;

const COMPONENT: Component = Component::KubeStateMetrics;
const HTTP: Port = Port::KUBE_STATE_METRICS;
const TELEMETRY: Port = Port { name: "telemetry", number: 8081 };

const RESOURCES: [(&str, &[&str]); 7] = [
    ("", &["namespaces", "nodes", "persistentvolumeclaims", "persistentvolumes", "pods", "resourcequotas", "services"]),
    ("apps", &["daemonsets", "deployments", "replicasets", "statefulsets"]),
    ("autoscaling", &["horizontalpodautoscalers"]),
    ("batch", &["cronjobs", "jobs"]),
    ("networking.k8s.io", &["ingresses"]),
    ("policy", &["poddisruptionbudgets"]),
    ("storage.k8s.io", &["storageclasses"]),
];

pub fn rules() -> Vec<Value> {
    RESOURCES.iter().map(|(group, resources)| rule(group, resources, &["list", "watch"])).collect()
}

pub fn resource_names() -> Vec<&'static str> {
    RESOURCES.map(|(_, resources)| resources).concat()
}

pub fn render(stack: &Stack) -> Vec<Object> {
    let settings = &stack.spec.kube_state_metrics;
    let mut arguments = vec![format!("--resources={}", resource_names().join(","))];
    let allowed =
        [("labels", &settings.metric_labels_allowlist), ("annotations", &settings.metric_annotations_allowlist)];
    for (kind, entries) in allowed.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        arguments.push(format!("--metric-{kind}-allowlist={}", entries.join(",").replace(' ', "")));
    }
    let fields = json!({
        "args": arguments,
        "ports": [container_port(HTTP), container_port(TELEMETRY)],
        "readinessProbe": pod::http_probe("/readyz", TELEMETRY.name, 5, 3),
        // `/livez` fails with the API server, and a restart would not help.
        "livenessProbe": pod::http_probe("/healthz", HTTP.name, 10, 12),
    });
    let pod = stack.pod(COMPONENT).container(stack.container(Program::KubeStateMetrics, COMPONENT.name(), fields));
    let account = json!({
        "serviceAccountName": stack.id.child_name(COMPONENT.name()),
        "automountServiceAccountToken": true,
    });
    let mut objects = Vec::from(stack.account_with_rules(COMPONENT, &[settings.workload()], rules()));
    // A second replica would double every sum.
    objects.push(stack.deployment(COMPONENT, Some(1), pod.with(account)));
    objects
}
