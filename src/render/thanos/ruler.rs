//! Thanos Ruler, which evaluates the rules when no Prometheus sees all the data.

use std::time::Duration;

use serde_json::{Value, json};

use super::common::{DATA_DIRECTORY, DAY, container, pod, strict_query};
use crate::model::component::{Component, Port};
use crate::model::credentials::Credentials;
use crate::model::object::{Object, encode_data};
use crate::model::{Data, kinds};
use crate::monitors::{Connections, relabel};
use crate::render::bucket;
use crate::render::objects::{DATA_VOLUME, Volume, service_port};
use crate::render::pod::{self, Pod, given, merged};
use crate::render::prometheus_config::{
    CONFIG_DIRECTORY, REPLICA_LABEL, RULE_FILE_PREFIX, config_volume, external_labels,
};
use crate::render::receivers::{Receiver, receivers};
use crate::render::stack::Stack;
use crate::syntax::{duration, yaml};

const RULER: Component = Component::ThanosRuler;
const ALERTMANAGERS: &str = "thanos-ruler-alertmanagers";
const ALERTMANAGERS_DIRECTORY: &str = "/etc/alertmanagers";
/// Ruler has no size limit, so without a time limit its volume would fill.
const RULER_RETENTION: Duration = DAY.saturating_mul(90);

pub fn render(stack: &Stack, credentials: &Credentials, connections: &Connections) -> Vec<Object> {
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
    let (pod, secret) = sending_alerts(stack, pod, &receivers(stack, connections));
    let pod = bucket::attach(stack, credentials, pod, RULER.name());
    let budget = stack.disruption_budget(RULER, RULER.name(), &pod);
    let settings = &stack.spec.thanos.ruler;
    let size = given(&settings.volume_size).unwrap_or(&stack.spec.storage.volume_size);
    let volume = Volume { size, class: &settings.storage_class };
    let set = stack.stateful_set(RULER, RULER.name(), stack.spec.replicas(), pod, Some(volume));
    let ports = json!([service_port(Port::THANOS_HTTP), service_port(Port::THANOS_GRPC)]);
    let needed = stack.account_if_asked_for(RULER).into_iter().chain(secret);
    needed.chain([set, stack.governing_service(RULER, ports)]).chain(budget).collect()
}

/// The Alertmanagers are a flag's value, unless one has credentials. Then they are a file in a Secret.
fn sending_alerts<'a>(stack: &Stack, pod: Pod<'a>, receivers: &[Receiver]) -> (Pod<'a>, Option<Object>) {
    if receivers.is_empty() {
        return (pod, None);
    }
    let mut files = Data::new();
    let entries =
        Vec::from_iter(receivers.iter().map(|receiver| receiver.for_ruler(&mut files, ALERTMANAGERS_DIRECTORY)));
    let config = yaml::to_flow(&json!({"alertmanagers": entries}));
    let with_flag = |pod: Pod<'a>, flag: String| {
        let interval = json!("--alertmanagers.sd-dns-interval=5s");
        pod.append(RULER.name(), "args", json!(flag)).append(RULER.name(), "args", interval)
    };
    if !receivers.iter().any(Receiver::has_secrets) {
        return (with_flag(pod, pod::literal(&format!("--alertmanagers.config={config}"))), None);
    }
    files.insert("config.yaml".into(), bucket::unexpanded(&config).into_bytes());
    let (data, name) = (encode_data(&files), "alertmanagers");
    let pod = with_flag(pod, format!("--alertmanagers.config-file={ALERTMANAGERS_DIRECTORY}/config.yaml"))
        .volume(json!({"name": name, "secret": {"secretName": stack.id.child_name(ALERTMANAGERS)}}))
        .append(
            RULER.name(),
            "volumeMounts",
            json!({"name": name, "mountPath": ALERTMANAGERS_DIRECTORY, "readOnly": true}),
        )
        .restarting_on(&stack.salted_hash(data.to_string()));
    (pod, Some(stack.object(kinds::SECRET, RULER, ALERTMANAGERS, json!({"type": "Opaque", "data": data}))))
}

/// Query sees all shards, so its address comes first. Prometheus's shows one shard, but at least opens.
fn link_url(stack: &Stack) -> String {
    let external = given(&stack.spec.thanos.query.external_url).or(given(&stack.spec.prometheus.external_url));
    external.map_or_else(|| stack.query_url(), String::from)
}

/// Ruler ignores warnings. As a sidecar container, its Query is ready before it starts and stops after it.
fn own_query(stack: &Stack) -> Value {
    let shared = format!("{}:{}", stack.host(Component::ThanosQuery.name()), Port::THANOS_GRPC.number);
    let startup = pod::http_probe("/-/ready", Port::STRICT_QUERY.name, 1, 300);
    merged(strict_query(stack, &shared, &[]), json!({"restartPolicy": "Always", "startupProbe": startup}))
}

fn arguments(stack: &Stack) -> Vec<String> {
    let retention = stack.spec.local_retention().unwrap_or(RULER_RETENTION);
    let retention = if stack.spec.uses_object_storage() { retention.min(2 * DAY) } else { retention };
    let mut arguments = vec![
        format!("--data-dir={DATA_DIRECTORY}"),
        format!("--rule-file={CONFIG_DIRECTORY}/{RULE_FILE_PREFIX}*.yaml"),
        format!("--eval-interval={}", duration::format(stack.spec.evaluation_interval())),
        format!("--tsdb.retention={}", duration::format(retention)),
        format!("--query=localhost:{}", Port::STRICT_QUERY.number),
        format!("--alert.query-url={}", link_url(stack)),
        format!("--alert.label-drop={REPLICA_LABEL}"),
        format!("--label={REPLICA_LABEL}=\"$(POD_NAME)\""),
    ];
    // Go unquotes these values, and reads every escape that JSON writes.
    let labels = external_labels(stack).into_iter().filter(|(_, value)| !value.is_empty());
    arguments.extend(labels.map(|(name, value)| pod::literal(&format!("--label={name}={}", json!(value)))));
    let relabelings = relabel::native(&stack.spec.prometheus.alert_relabelings);
    if !relabelings.is_empty() {
        arguments.push(format!("--alert.relabel-config={}", bucket::unexpanded(&yaml::to_flow(&json!(relabelings)))));
    }
    arguments
}
