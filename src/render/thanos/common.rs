//! What every role of Thanos has in common, and the sidecar.

use std::time::Duration;

use serde_json::{Value, json};

use crate::model::component::{Component, Port, Program};
use crate::render::objects::DATA_VOLUME;
use crate::render::pod::{self, Pod, container_port, merged};
use crate::render::stack::Stack;

pub const SIDECAR: &str = "thanos-sidecar";
pub(super) const ACCOUNT: &str = "thanos";
pub(super) const DATA_DIRECTORY: &str = "/var/thanos";
pub(super) const DAY: Duration = Duration::from_secs(24 * 3600);

/// The second container of a Prometheus pod.
pub fn sidecar(stack: &Stack) -> Value {
    let directory = stack.spec.storage.directory();
    let arguments = vec![
        format!("--prometheus.url=http://localhost:{}", Port::PROMETHEUS.number),
        // The default of ten minutes would end it during a long WAL replay.
        "--prometheus.ready_timeout=24h".to_owned(),
        "--prometheus.get_config_interval=5s".to_owned(),
        format!("--tsdb.path={}", pod::literal(directory)),
    ];
    let mounts = json!({"volumeMounts": [{"name": DATA_VOLUME, "mountPath": directory}]});
    merged(container(stack, SIDECAR, "sidecar", arguments), mounts)
}

pub(super) fn container(stack: &Stack, name: &str, role: &str, mut arguments: Vec<String>) -> Value {
    arguments.insert(0, role.to_owned());
    // By default, one open connection can hold a stopping pod, and so a rollout, for two minutes.
    arguments.push("--http-grace-period=10s".to_owned());
    let mut ports = vec![container_port(Port::THANOS_HTTP)];
    if name != Component::ThanosCompactor.name() {
        arguments.push("--grpc-grace-period=10s".to_owned());
        ports.push(container_port(Port::THANOS_GRPC));
    }
    let fields = json!({
        "args": arguments,
        "ports": ports,
        "readinessProbe": pod::http_probe("/-/ready", Port::THANOS_HTTP.name, 2, 5),
        "livenessProbe": pod::http_probe("/-/healthy", Port::THANOS_HTTP.name, 10, 12),
    });
    stack.container(Program::Thanos, name, fields)
}

pub(super) fn pod<'a>(stack: &'a Stack, component: Component) -> Pod<'a> {
    stack.pod(component).spread().with(json!({"serviceAccountName": stack.id.child_name(ACCOUNT)}))
}
