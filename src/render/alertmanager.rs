//! The managed Alertmanager.

pub mod copy;
pub mod files;

use serde_json::{Value, json};

use self::copy::{COPY, ConfigCopy, MAIN_FILE};
use super::objects::{DATA_VOLUME, service_port};
use super::pod::{self, container_port};
use super::stack::{Stack, pods_suffix};
use crate::model::component::{Component, Port, Program};
use crate::model::object::Object;
use crate::syntax::duration;

const ALERTMANAGER: Component = Component::Alertmanager;
const NAME: &str = ALERTMANAGER.name();
const WEB: Port = Port::ALERTMANAGER;
const MESH_PORT: u16 = 9094;
const CLUSTERED_REPLICAS: u32 = 3;
pub const PEER_FLAG: &str = "--cluster.peer=";
pub const CONFIG_DIRECTORY: &str = "/etc/alertmanager";
const DATA_DIRECTORY: &str = "/alertmanager";
const VOLUME_SIZE: &str = "1Gi";

pub fn render(stack: &Stack, config: &ConfigCopy, is_alone: bool) -> Vec<Object> {
    let pod = stack
        .pod(ALERTMANAGER)
        .spread()
        .container(container(stack))
        .volume(json!({"name": "config", "secret": {"secretName": stack.id.child_name(COPY)}}));
    let budget = stack.disruption_budget(ALERTMANAGER, NAME, &pod);
    let replicas = if stack.spec.is_highly_available() && !is_alone { CLUSTERED_REPLICAS } else { 1 };
    let web = service_port(WEB);
    let mesh = |name, protocol| json!({"name": name, "port": MESH_PORT, "targetPort": name, "protocol": protocol});

    let mut objects = config.secrets(stack);
    objects.extend([
        stack.governing_service(ALERTMANAGER, json!([web, mesh("mesh-tcp", "TCP"), mesh("mesh-udp", "UDP")])),
        stack.service(ALERTMANAGER, NAME, json!([web])),
        stack.stateful_set(ALERTMANAGER, NAME, replicas, pod, Some(VOLUME_SIZE)),
    ]);
    objects.extend(budget);
    objects
}

fn container(stack: &Stack) -> Value {
    let fields = json!({
        "args": arguments(stack),
        "env": [pod::field_env("POD_IP", "status.podIP")],
        "ports": [
            container_port(WEB),
            {"name": "mesh-tcp", "containerPort": MESH_PORT, "protocol": "TCP"},
            {"name": "mesh-udp", "containerPort": MESH_PORT, "protocol": "UDP"},
        ],
        "readinessProbe": pod::http_probe("/-/ready", WEB.name, 2, 5),
        "livenessProbe": pod::http_probe("/-/healthy", WEB.name, 10, 12),
        "volumeMounts": [
            {"name": "config", "mountPath": CONFIG_DIRECTORY, "readOnly": true},
            {"name": DATA_VOLUME, "mountPath": DATA_DIRECTORY},
        ],
    });
    stack.container(Program::Alertmanager, NAME, fields)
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
    let (set, peers) = (stack.id.child_name(NAME), stack.host(&pods_suffix(ALERTMANAGER)));
    arguments.extend((0..CLUSTERED_REPLICAS).map(|index| format!("{PEER_FLAG}{set}-{index}.{peers}:{MESH_PORT}")));
    arguments
}
