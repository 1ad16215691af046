//! Thanos Ruler, which evaluates the rules when no Prometheus sees all the data.

use std::time::Duration;

use serde_json::{Value, json};

use super::common::{DATA_DIRECTORY, DAY, container, pod, strict_query};
use crate::model::component::{Component, Port};
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::render::bucket;
use crate::render::objects::{DATA_VOLUME, service_port};
use crate::render::pod::{self, merged};
use crate::render::prometheus_config::{
    CONFIG_DIRECTORY, REPLICA_LABEL, RULE_FILE_PREFIX, config_volume, external_labels,
};
use crate::render::receivers::{Receiver, receivers};
use crate::render::stack::Stack;
use crate::syntax::{duration, yaml};

const RULER: Component = Component::ThanosRuler;
/// Ruler has no size limit, so without a time limit its volume would fill.
const RULER_RETENTION: Duration = DAY.saturating_mul(90);

pub fn render(stack: &Stack, credentials: &Credentials) -> Vec<Object> {
    let fields = json!({
        "env": [pod::field_env("POD_NAME", "metadata.name")],
        "volumeMounts": [
            {"name": "config", "mountPath": CONFIG_DIRECTORY, "readOnly": true},
            {"name": DATA_VOLUME, "mountPath": DATA_DIRECTORY},
        ],
    });
    let pod = pod(stack, RULER)
        .init_container(own_query(stack))
        .container(merged(container(stack, RULER.name(), "rule", arguments(stack)), fields))
        .volume(config_volume(stack, RULER.name()));
    let pod = bucket::attach(stack, credentials, pod, RULER.name());
    let budget = stack.disruption_budget(RULER, RULER.name(), &pod);
    let size = Some(stack.spec.storage.volume_size.as_str());
    let set = stack.stateful_set(RULER, RULER.name(), stack.spec.replicas(), pod, size);
    let ports = json!([service_port(Port::THANOS_HTTP), service_port(Port::THANOS_GRPC)]);
    [set, stack.governing_service(RULER, ports)].into_iter().chain(budget).collect()
}

/// Ruler ignores warnings. As a sidecar container, its Query is ready before it starts and stops after it.
fn own_query(stack: &Stack) -> Value {
    let shared = format!("{}:{}", stack.host(Component::ThanosQuery.name()), Port::THANOS_GRPC.number);
    let startup = pod::http_probe("/-/ready", Port::STRICT_QUERY.name, 1, 300);
    merged(strict_query(stack, &shared, &[]), json!({"restartPolicy": "Always", "startupProbe": startup}))
}

fn arguments(stack: &Stack) -> Vec<String> {
    let retention = stack.spec.storage.retention().unwrap_or(RULER_RETENTION);
    let retention = if stack.spec.uses_object_storage() { retention.min(2 * DAY) } else { retention };
    let mut arguments = vec![
        format!("--data-dir={DATA_DIRECTORY}"),
        format!("--rule-file={CONFIG_DIRECTORY}/{RULE_FILE_PREFIX}*.yaml"),
        format!("--eval-interval={}", duration::format(stack.spec.scrape_interval())),
        format!("--tsdb.retention={}", duration::format(retention)),
        format!("--query=localhost:{}", Port::STRICT_QUERY.number),
        format!("--alert.query-url={}", stack.query_url()),
        format!("--alert.label-drop={REPLICA_LABEL}"),
        format!("--label={REPLICA_LABEL}=\"$(POD_NAME)\""),
    ];
    // Go unquotes these values, and reads every escape that JSON writes.
    let labels = external_labels(stack).into_iter().filter(|(_, value)| !value.is_empty());
    arguments.extend(labels.map(|(name, value)| pod::literal(&format!("--label={name}={}", json!(value)))));
    let receivers: Vec<_> = receivers(stack).iter().map(Receiver::for_ruler).collect();
    if !receivers.is_empty() {
        let config = yaml::to_flow(&json!({"alertmanagers": receivers}));
        arguments.push(pod::literal(&format!("--alertmanagers.config={config}")));
        arguments.push("--alertmanagers.sd-dns-interval=5s".to_owned());
    }
    arguments
}
