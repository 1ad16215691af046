//! The managed Alertmanager.

pub mod copy;
pub mod receivers;

use serde_json::{Value, json};

use self::copy::{COPY, ConfigCopy, MAIN_FILE};
use super::Stack;
use super::pod;
use super::shared::DATA_VOLUME;
use crate::model::object::Object;
use crate::syntax::duration;

pub const NAME: &str = "alertmanager";
pub const PORT: u16 = 9093;
const MESH_PORT: u16 = 9094;
const CLUSTERED_REPLICAS: u32 = 3;
const CONFIG_DIRECTORY: &str = "/etc/alertmanager";
const DATA_DIRECTORY: &str = "/alertmanager";
const VOLUME_SIZE: &str = "1Gi";

fn image(stack: &Stack) -> String {
    stack.environment.image(NAME, &stack.spec.alerting.version)
}

pub fn render(stack: &Stack, config: &ConfigCopy) -> Vec<Object> {
    let (selector, clustered) = (stack.id.labels(NAME), stack.spec.is_highly_available());
    let web = json!({"name": "web", "port": PORT, "targetPort": "web"});
    let mesh = |name, protocol| json!({"name": name, "port": MESH_PORT, "targetPort": name, "protocol": protocol});
    let replicas = if clustered { CLUSTERED_REPLICAS } else { 1 };
    let mut objects = config.secrets(stack);
    objects.extend([
        stack.governing_service(NAME, json!([web, mesh("mesh-tcp", "TCP"), mesh("mesh-udp", "UDP")])),
        stack.service(NAME, NAME, json!([web])),
        stack.stateful_set(NAME, NAME, &selector, replicas, template(stack), Some(VOLUME_SIZE)),
    ]);
    objects.extend(clustered.then(|| stack.disruption_budget(NAME, NAME, &selector)));
    objects
}

fn template(stack: &Stack) -> Value {
    let (settings, selector) = (&stack.spec.alerting, stack.id.labels(NAME));
    let fields = json!({
        "args": arguments(stack),
        "env": [pod::field_env("POD_IP", "status.podIP")],
        "ports": [
            {"name": "web", "containerPort": PORT},
            {"name": "mesh-tcp", "containerPort": MESH_PORT, "protocol": "TCP"},
            {"name": "mesh-udp", "containerPort": MESH_PORT, "protocol": "UDP"},
        ],
        "resources": settings.resources,
        "readinessProbe": pod::http_probe("/-/ready", "web", 2, 5),
        "livenessProbe": pod::http_probe("/-/healthy", "web", 10, 12),
        "volumeMounts": [
            {"name": "config", "mountPath": CONFIG_DIRECTORY, "readOnly": true},
            {"name": DATA_VOLUME, "mountPath": DATA_DIRECTORY},
        ],
    });
    let fields = json!({
        "affinity": pod::spread(&selector),
        "containers": [pod::container(NAME, &image(stack), fields)],
        "volumes": [{"name": "config", "secret": {"secretName": stack.id.child_name(COPY)}}],
    });
    pod::template(stack, &selector, settings.workload(), fields)
}

fn arguments(stack: &Stack) -> Vec<String> {
    let mut arguments =
        vec![format!("--config.file={CONFIG_DIRECTORY}/{MAIN_FILE}"), format!("--storage.path={DATA_DIRECTORY}")];
    if let Ok(retention) = duration::parse_lenient(&stack.spec.alerting.retention) {
        arguments.push(format!("--data.retention={}", duration::format_go(retention)));
    }
    if !stack.spec.is_highly_available() {
        arguments.push("--cluster.listen-address=".to_owned());
        return arguments;
    }
    arguments.extend([
        format!("--cluster.listen-address=[$(POD_IP)]:{MESH_PORT}"),
        // Keeps a recycled pod address from merging two clusters.
        format!("--cluster.label={}", stack.id),
        "--cluster.reconnect-timeout=5m".to_owned(),
    ]);
    let (set, peers) = (stack.id.child_name(NAME), stack.host(&format!("{NAME}-pods")));
    arguments.extend((0..CLUSTERED_REPLICAS).map(|index| format!("--cluster.peer={set}-{index}.{peers}:{MESH_PORT}")));
    arguments
}
