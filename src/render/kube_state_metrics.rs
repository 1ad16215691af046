//! kube-state-metrics. One list gives both its flag and its role, and has neither Secrets nor ConfigMaps.

use serde_json::{Value, json};

use super::shared::rule;
use super::{Stack, pod};
use crate::model::object::Object;

pub const NAME: &str = "kube-state-metrics";
const PORT: u16 = 8080;
const TELEMETRY_PORT: u16 = 8081;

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

pub fn render(stack: &Stack) -> Vec<Object> {
    let settings = &stack.spec.kube_state_metrics;
    let resources = RESOURCES.map(|(_, resources)| resources).concat().join(",");
    let fields = json!({
        "args": [format!("--resources={resources}")],
        "ports": [{"name": "http", "containerPort": PORT}, {"name": "telemetry", "containerPort": TELEMETRY_PORT}],
        "resources": settings.resources,
        "readinessProbe": pod::http_probe("/readyz", "telemetry", 5, 3),
        // `/livez` fails with the API server, and a restart would not help.
        "livenessProbe": pod::http_probe("/healthz", "http", 10, 12),
    });
    let fields = json!({
        "serviceAccountName": stack.id.child_name(NAME),
        "automountServiceAccountToken": true,
        "containers": [pod::container(NAME, &stack.environment.image(NAME, &settings.version), fields)],
    });
    let template = pod::template(stack, &stack.id.labels(NAME), settings.workload(), fields);
    let mut objects = Vec::from(stack.account_with_rules(NAME, rules()));
    // A second replica would double every sum.
    objects.push(stack.component_deployment(NAME, Some(1), template));
    objects
}
