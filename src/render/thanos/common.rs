//! What every role of Thanos has in common, and the sidecar.

use std::time::Duration;

use serde_json::{Value, json};

use crate::model::component::{Component, Port, Program};
use crate::render::objects::data_mount;
use crate::render::pod::{self, Pod, container_port, merged};
use crate::render::prometheus_config::REPLICA_LABEL;
use crate::render::stack::Stack;
use crate::syntax::yaml;

pub const SIDECAR: &str = "thanos-sidecar";
/// The external label that tells the copies of a replicated sample apart.
pub(super) const INGESTER_LABEL: &str = "receive_replica";
pub(super) const ACCOUNT: &str = "thanos";
pub(super) const DATA_DIRECTORY: &str = "/var/thanos";
const STRICT_GRPC_PORT: u16 = 10911;
pub(super) const DAY: Duration = Duration::from_secs(24 * 3600);

/// The second container of a Prometheus pod.
pub fn sidecar(stack: &Stack) -> Value {
    let (directory, prefix) = (stack.spec.storage.directory(), Component::Prometheus.path_prefix(stack.spec));
    let arguments = vec![
        format!("--prometheus.url=http://localhost:{}{prefix}", Port::PROMETHEUS.number),
        // The default of ten minutes would end it during a long WAL replay.
        "--prometheus.ready_timeout=24h".to_owned(),
        "--prometheus.get_config_interval=5s".to_owned(),
        format!("--tsdb.path={}", pod::literal(directory)),
    ];
    let mounts = json!({"volumeMounts": [data_mount(directory, &stack.spec.storage.sub_path)]});
    merged(container(stack, SIDECAR, "sidecar", arguments), mounts)
}

/// A Query that can't connect to a store only warns, even when told to abort. It does abort on a warning that reaches it
/// from a store. So whoever needs whole answers asks a second Query, whose one store is the `shared` one, and which
/// waits for that connection until the query times out.
pub(super) fn strict_query(stack: &Stack, shared: &str, more_arguments: &[&str]) -> Value {
    let endpoint = json!({
        "address": shared,
        "strict": true,
        "group": true,
        "service_config": json!({"methodConfig": [{"name": [{}], "waitForReady": true}]}).to_string(),
    });
    let port = Port::STRICT_QUERY;
    let mut arguments = vec![
        format!("--endpoint.sd-config={}", yaml::to_flow(&json!({"endpoints": [endpoint]}))),
        format!("--query.replica-label={REPLICA_LABEL}"),
        format!("--grpc-address=localhost:{STRICT_GRPC_PORT}"),
        format!("--http-address=:{}", port.number),
    ];
    arguments.extend(merging_ingesters(stack));
    arguments.extend(more_arguments.iter().map(ToString::to_string));
    let fields = json!({
        "ports": [container_port(port)],
        "readinessProbe": pod::http_probe("/-/ready", port.name, 2, 5),
        "livenessProbe": pod::http_probe("/-/healthy", port.name, 10, 12),
    });
    merged(container(stack, "strict-query", "query", arguments), fields)
}

pub(super) fn merging_ingesters(stack: &Stack) -> Option<String> {
    stack.spec.uses_receive().then(|| format!("--query.replica-label={INGESTER_LABEL}"))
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
    let shared = (!stack.asks_for_account(component)).then(|| stack.id.child_name(ACCOUNT));
    stack.pod(component).spread().with(json!({"serviceAccountName": shared}))
}
