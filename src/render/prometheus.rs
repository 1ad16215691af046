//! Prometheus: a StatefulSet for each shard, its Services and its RBAC.

use serde_json::{Value, json};

use super::prometheus_config::{CONFIG_DIRECTORY, MAIN_FILE, config_volume};
use super::shared::{DATA_VOLUME, rule};
use super::{Inputs, Stack, bucket, pod, thanos};
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::{StringMap, kinds, labels};
use crate::syntax::duration;

pub const NAME: &str = "prometheus";
pub const PORT: u16 = 9090;
const LIMITS: &str = "prometheus-limits";

/// The rest of the volume is for compaction, which needs room for a block's sources and its result at once.
const RETAINED_PERCENT: u64 = 80;

/// The first shard has no number, so that adding shards keeps its pods and volumes.
pub fn shard_suffix(shard: u32) -> String {
    if shard == 0 { NAME.to_owned() } else { format!("{NAME}-shard-{shard}") }
}

pub fn render(stack: &Stack, inputs: &Inputs) -> Vec<Object> {
    let mut ports = vec![json!({"name": "web", "port": PORT, "targetPort": "web"})];
    let mut objects = Vec::from(stack.account_with_rules(NAME, rules(stack.spec)));
    objects.push(limits(stack, inputs));
    objects.extend(stack.spec.uses_object_storage().then(|| bucket::secret(stack, inputs)));
    for shard in 0..stack.spec.prometheus.shards {
        let mut selector = stack.id.labels(NAME);
        selector.insert(labels::SHARD.into(), shard.to_string());
        let suffix = shard_suffix(shard);
        let template = bucket::attach(stack, inputs, template(stack, &suffix, &selector));
        let size = Some(stack.spec.storage.volume_size.as_str());
        objects.push(stack.stateful_set(NAME, &suffix, &selector, stack.spec.replicas(), template, size));
        if stack.spec.is_highly_available() {
            objects.push(stack.disruption_budget(NAME, &suffix, &selector));
        }
    }
    let mut query = stack.service(NAME, NAME, json!(ports));
    // Replicas scrape at different moments, so a client that hopped between them would see graphs jitter.
    query.json["spec"]["sessionAffinity"] = json!("ClientIP");
    ports.extend(stack.spec.uses_thanos().then(thanos::grpc_service_port));
    objects.extend([query, stack.governing_service(NAME, json!(ports))]);
    objects
}

/// What service discovery reads, and the metrics endpoints of the API server and the kubelets.
pub fn rules(spec: &Spec) -> Vec<Value> {
    let watch = &["list", "watch"];
    let mut rules = vec![
        rule("", &["endpoints", "nodes", "pods", "services"], watch),
        rule("discovery.k8s.io", &["endpointslices"], watch),
        rule("networking.k8s.io", &["ingresses"], watch),
    ];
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

/// The size limit reaches its flag through the environment, so that growing a volume restarts nothing. It follows
/// the volumes as they are, which may differ from what the spec asks.
fn limits(stack: &Stack, inputs: &Inputs) -> Object {
    let bytes = inputs.smallest_volume.unwrap_or(stack.spec.storage.volume_bytes());
    let megabytes = (bytes >> 20) * RETAINED_PERCENT / 100;
    stack.object(kinds::CONFIG_MAP, NAME, LIMITS, json!({"data": {"retentionSize": format!("{megabytes}MB")}}))
}

fn template(stack: &Stack, suffix: &str, selector: &StringMap) -> Value {
    let settings = &stack.spec.prometheus;
    let limit = json!({"configMapKeyRef": {"name": stack.id.child_name(LIMITS), "key": "retentionSize"}});
    let prometheus = pod::container(
        NAME,
        &stack.environment.image(NAME, &settings.version),
        json!({
            "args": arguments(stack),
            "env": [pod::field_env("POD_NAME", "metadata.name"), {"name": "RETENTION_SIZE", "valueFrom": limit}],
            "ports": [{"name": "web", "containerPort": PORT}],
            "resources": settings.resources,
            "readinessProbe": pod::http_probe("/-/ready", "web", 1, 10),
            "livenessProbe": pod::http_probe("/-/healthy", "web", 10, 12),
            "volumeMounts": [
                {"name": "config", "mountPath": CONFIG_DIRECTORY, "readOnly": true},
                {"name": DATA_VOLUME, "mountPath": stack.spec.storage.directory()},
            ],
        }),
    );
    let mut containers = vec![prometheus];
    containers.extend(stack.spec.uses_thanos().then(|| thanos::sidecar(stack)));
    let fields = json!({
        "serviceAccountName": stack.id.child_name(NAME),
        "automountServiceAccountToken": true,
        // A stop flushes the remote-write queues and may wait for a compaction.
        "terminationGracePeriodSeconds": 300,
        "affinity": pod::spread(selector),
        "containers": containers,
        "volumes": [config_volume(stack, suffix)],
    });
    pod::template(stack, selector, settings.workload(), fields)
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
    if let Some(period) = storage.retention() {
        arguments.push(format!("--storage.tsdb.retention.time={}", duration::format(period)));
    }
    if stack.spec.uses_object_storage() {
        // The sidecar uploads only blocks that were never compacted, and equal bounds turn compaction off.
        arguments.extend(["min", "max"].map(|bound| format!("--storage.tsdb.{bound}-block-duration=2h")));
    }
    arguments
}
