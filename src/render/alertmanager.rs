//! The managed Alertmanager.

pub mod bundle;
pub mod copy;
pub mod files;

use serde_json::{Value, json};

use self::copy::{COPY, ConfigCopy};
use super::objects::{Volume, data_mount, service_port};
use super::pod::{self, container_port, given};
use super::stack::{Stack, pods_suffix};
use crate::model::component::{Component, Port, Program};
use crate::model::labels;
use crate::model::object::Object;
use crate::syntax::duration;

const ALERTMANAGER: Component = Component::Alertmanager;
const NAME: &str = ALERTMANAGER.name();
const WEB: Port = Port::ALERTMANAGER;
const MESH_PORT: u16 = 9094;
pub const PEER_FLAG: &str = "--cluster.peer=";
pub const CONFIG_DIRECTORY: &str = "/etc/alertmanager";
pub const MAIN_FILE: &str = "alertmanager.yaml";
const DATA_DIRECTORY: &str = "/alertmanager";
const VOLUME_SIZE: &str = "1Gi";

pub fn render(stack: &Stack, config: &ConfigCopy, is_alone: bool, has_links: bool) -> Vec<Object> {
    let settings = &stack.spec.alerting;
    let pod = stack
        .pod(ALERTMANAGER)
        .spread()
        .serving_under(&ALERTMANAGER.path_prefix(stack.spec))
        .container(container(stack, has_links))
        .volume(json!({"name": "config", "secret": {"secretName": stack.id.child_name(COPY)}}));
    let budget = stack.disruption_budget(ALERTMANAGER, NAME, &pod);
    let replicas = if is_alone { 1 } else { stack.spec.alertmanager_replicas() };
    let mut web = service_port(WEB);
    web["targetPort"] = json!(stack.port(WEB).name);
    let mesh = |name, protocol| json!({"name": name, "port": MESH_PORT, "targetPort": name, "protocol": protocol});
    let volume = Volume { size: given(&settings.volume_size).unwrap_or(VOLUME_SIZE), class: &settings.storage_class };
    let set = config.marked(stack.stateful_set(ALERTMANAGER, NAME, replicas, pod, Some(volume)));

    let mut objects = config.secrets(stack);
    objects.extend(stack.account_if_asked_for(ALERTMANAGER));
    objects.extend([
        stack.governing_service(ALERTMANAGER, json!([web, mesh("mesh-tcp", "TCP"), mesh("mesh-udp", "UDP")])),
        stack.service(ALERTMANAGER, NAME, json!([web])),
        if has_links { set.with_annotation(labels::HAS_LINKS, "true") } else { set },
    ]);
    objects.extend(budget);
    objects.extend(stack.web_ingress(ALERTMANAGER, WEB));
    objects
}

fn container(stack: &Stack, has_links: bool) -> Value {
    let web = stack.port(WEB);
    let (prefix, mut arguments) = (ALERTMANAGER.path_prefix(stack.spec), arguments(stack));
    arguments.extend(has_links.then(|| format!("--web.external-url={}", stack.link_url(ALERTMANAGER, WEB))));
    arguments.extend((web != WEB).then(|| format!("--web.listen-address=:{}", web.number)));
    let fields = json!({
        "args": arguments,
        "env": [pod::field_env("POD_IP", "status.podIP")],
        "ports": [
            container_port(web),
            {"name": "mesh-tcp", "containerPort": MESH_PORT, "protocol": "TCP"},
            {"name": "mesh-udp", "containerPort": MESH_PORT, "protocol": "UDP"},
        ],
        "readinessProbe": pod::http_probe(&format!("{prefix}/-/ready"), web.name, 2, 5),
        "livenessProbe": pod::http_probe(&format!("{prefix}/-/healthy"), web.name, 10, 12),
        "volumeMounts": [
            {"name": "config", "mountPath": CONFIG_DIRECTORY, "readOnly": true},
            data_mount(DATA_DIRECTORY, &stack.spec.alerting.sub_path),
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
    let replicas = stack.spec.alertmanager_replicas();
    if replicas == 1 {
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
    arguments.extend((0..replicas).map(|index| format!("{PEER_FLAG}{set}-{index}.{peers}:{MESH_PORT}")));
    arguments
}
