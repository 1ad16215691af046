//! Prometheus: a StatefulSet for each shard, its Services and its RBAC.

use serde_json::{Value, json};

use super::bucket;
use super::objects::{DATA_VOLUME, rule, service_port};
use super::pod::{self, Pod, container_port};
use super::prometheus_config::{CONFIG_DIRECTORY, MAIN_FILE, config_volume};
use super::stack::{Stack, shard_suffix};
use super::thanos::common::{SIDECAR, sidecar};
use crate::model::component::{Component, Port, Program};
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::{kinds, labels};
use crate::monitors;
use crate::syntax::duration;
use crate::syntax::version::Version;

const PROMETHEUS: Component = Component::Prometheus;
const WEB: Port = Port::PROMETHEUS;
const LIMITS: &str = "prometheus-limits";

/// The rest of the volume is for compaction, which needs room for a block's sources and its result at once.
const RETAINED_PERCENT: u64 = 80;

pub fn render(stack: &Stack, credentials: &Credentials, smallest_volume: Option<u64>) -> Vec<Object> {
    let version = stack.environment.prometheus_version(stack.spec);
    let mut objects = Vec::from(stack.account_with_rules(PROMETHEUS, rules(stack.spec, version)));
    objects.push(limits(stack, smallest_volume));
    if stack.spec.uses_object_storage() {
        objects.push(bucket::secret(stack, credentials));
    }
    for shard in 0..stack.spec.prometheus.shards {
        let suffix = shard_suffix(shard);
        let pod = pod(stack, credentials, shard);
        let budget = stack.disruption_budget(PROMETHEUS, &suffix, &pod);
        let size = Some(stack.spec.storage.volume_size.as_str());
        objects.push(stack.stateful_set(PROMETHEUS, &suffix, stack.spec.replicas(), pod, size));
        objects.extend(budget);
    }
    objects.extend(services(stack));
    objects
}

fn services(stack: &Stack) -> [Object; 2] {
    let mut ports = vec![service_port(WEB)];
    let mut query = stack.service(PROMETHEUS, PROMETHEUS.name(), json!(ports));
    // Replicas scrape at different moments, so a client that hopped between them would see graphs jitter.
    query.json["spec"]["sessionAffinity"] = json!("ClientIP");
    if stack.spec.uses_thanos() {
        ports.push(service_port(Port::THANOS_GRPC));
    }
    [query, stack.governing_service(PROMETHEUS, json!(ports))]
}

/// What service discovery reads, and the metrics endpoints of the API server and the kubelets.
pub fn rules(spec: &Spec, version: Version) -> Vec<Value> {
    let watch = &["list", "watch"];
    let mut rules = vec![
        rule("", &["endpoints", "nodes", "pods", "services"], watch),
        rule("discovery.k8s.io", &["endpointslices"], watch),
        rule("networking.k8s.io", &["ingresses"], watch),
    ];
    // For `attachMetadata`. Without these, a job that asks for it finds no target at all.
    if version >= monitors::NAMESPACE_METADATA {
        rules.push(rule("", &["namespaces"], watch));
    }
    if version >= monitors::OWNER_METADATA && !spec.prometheus.additional_scrape_configs_secret.is_empty() {
        rules.extend([rule("apps", &["replicasets"], watch), rule("batch", &["jobs"], watch)]);
    }
    // Monitors with file access may scrape these too, with Prometheus's token.
    let monitors = !spec.monitors.selectors.is_empty() || !spec.prometheus.additional_scrape_configs_secret.is_empty();
    let scrape = &spec.prometheus.scrape;
    if scrape.kubelet || scrape.cadvisor || monitors {
        rules.push(rule("", &["nodes/metrics"], &["get"]));
    }
    if scrape.api_server || monitors {
        rules.push(json!({"nonResourceURLs": ["/metrics", "/metrics/slis"], "verbs": ["get"]}));
    }
    rules
}

/// How much of a volume Prometheus fills before it deletes its oldest samples.
pub fn size_limit(volume_bytes: u64) -> u64 {
    ((volume_bytes >> 20) * RETAINED_PERCENT / 100) << 20
}

/// The size limit reaches its flag through the environment, so that growing a volume restarts nothing. It follows
/// the volumes as they are, which may differ from what the spec asks.
fn limits(stack: &Stack, smallest_volume: Option<u64>) -> Object {
    let bytes = smallest_volume.unwrap_or(stack.spec.storage.volume_bytes());
    let megabytes = size_limit(bytes) >> 20;
    stack.object(kinds::CONFIG_MAP, PROMETHEUS, LIMITS, json!({"data": {"retentionSize": format!("{megabytes}MB")}}))
}

fn pod<'a>(stack: &'a Stack, credentials: &Credentials, shard: u32) -> Pod<'a> {
    let pod = stack
        .pod(PROMETHEUS)
        .selected_by(labels::SHARD, &shard.to_string())
        .spread()
        .container(container(stack))
        .volume(config_volume(stack, &shard_suffix(shard)))
        .with(json!({
            "serviceAccountName": stack.id.child_name(PROMETHEUS.name()),
            "automountServiceAccountToken": true,
            // A stop flushes the remote-write queues and may wait for a compaction.
            "terminationGracePeriodSeconds": 300,
        }));
    if !stack.spec.uses_thanos() {
        return pod;
    }
    bucket::attach(stack, credentials, pod.container(sidecar(stack)), SIDECAR)
}

fn container(stack: &Stack) -> Value {
    let limit = json!({"configMapKeyRef": {"name": stack.id.child_name(LIMITS), "key": "retentionSize"}});
    let fields = json!({
        "args": arguments(stack),
        "env": [pod::field_env("POD_NAME", "metadata.name"), {"name": "RETENTION_SIZE", "valueFrom": limit}],
        "ports": [container_port(WEB)],
        "readinessProbe": pod::http_probe("/-/ready", WEB.name, 1, 10),
        "livenessProbe": pod::http_probe("/-/healthy", WEB.name, 10, 12),
        "volumeMounts": [
            {"name": "config", "mountPath": CONFIG_DIRECTORY, "readOnly": true},
            {"name": DATA_VOLUME, "mountPath": stack.spec.storage.directory()},
        ],
    });
    stack.container(Program::Prometheus, PROMETHEUS.name(), fields)
}

fn arguments(stack: &Stack) -> Vec<String> {
    let storage = &stack.spec.storage;
    let mut arguments = vec![
        format!("--config.file={CONFIG_DIRECTORY}/{MAIN_FILE}"),
        // The one spelling that every supported version accepts.
        "--enable-feature=auto-reload-config".to_owned(),
        "--config.auto-reload-interval=1s".to_owned(),
        format!("--storage.tsdb.path={}", pod::literal(storage.directory())),
        // With a size limit set, Prometheus's default of 15 days no longer applies.
        "--storage.tsdb.retention.size=$(RETENTION_SIZE)".to_owned(),
    ];
    let features = monitors::feature_flags(&stack.spec.prometheus.remote_write);
    arguments.extend(features.iter().map(|feature| format!("--enable-feature={feature}")));
    if let Some(period) = storage.retention() {
        arguments.push(format!("--storage.tsdb.retention.time={}", duration::format(period)));
    }
    if stack.spec.uses_object_storage() {
        // The sidecar uploads only blocks that were never compacted, and equal bounds turn compaction off.
        arguments.extend(["min", "max"].map(|bound| format!("--storage.tsdb.{bound}-block-duration=2h")));
    }
    arguments
}
