//! Prometheus: a StatefulSet for each shard, its Services and its RBAC.

mod arguments;

use serde_json::{Value, json};

use super::bucket;
use super::objects::{Volume, data_mount, rule, service_port};
use super::pod::{self, Pod, container_port};
use super::prometheus_config::{CONFIG_DIRECTORY, config_volume};
use super::stack::{Stack, shard_suffix};
use super::thanos::common::{SIDECAR, sidecar};
use crate::model::component::{Component, Port, Program};
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::{kinds, labels};
use crate::monitors;
use crate::syntax::version::Version;

const PROMETHEUS: Component = Component::Prometheus;
const WEB: Port = Port::PROMETHEUS;
const LIMITS: &str = "prometheus-limits";

/// The rest of the volume is for compaction, which needs room for a block's sources and its result at once.
const RETAINED_PERCENT: u64 = 80;

pub fn render(stack: &Stack, credentials: &Credentials, smallest_volume: Option<u64>, has_links: bool) -> Vec<Object> {
    let version = stack.environment.prometheus_version(stack.spec);
    let of_sidecar = [stack.spec.thanos.workload(), stack.spec.thanos.sidecar.workload()];
    let mut sharing_account = Vec::from_iter(of_sidecar.into_iter().filter(|_| stack.spec.uses_thanos()));
    sharing_account.push(stack.spec.prometheus.workload());
    let mut objects = Vec::from(stack.account_with_rules(PROMETHEUS, &sharing_account, rules(stack.spec, version)));
    objects.push(limits(stack, smallest_volume));
    if stack.spec.uses_object_storage() {
        objects.push(bucket::secret(stack, credentials));
    }
    for shard in 0..stack.spec.prometheus.shards {
        let suffix = shard_suffix(shard);
        let pod = pod(stack, credentials, shard, has_links);
        let budget = stack.disruption_budget(PROMETHEUS, &suffix, &pod);
        let volume = Volume { size: &stack.spec.storage.volume_size, class: "" };
        let set = stack.stateful_set(PROMETHEUS, &suffix, stack.spec.prometheus_replicas(), pod, Some(volume));
        objects.push(if has_links { set.with_annotation(labels::HAS_LINKS, "true") } else { set });
        objects.extend(budget);
    }
    objects.extend(services(stack));
    objects.extend(stack.web_ingress(PROMETHEUS, WEB));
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
    let monitors = spec.monitors.may_select_any() || !spec.prometheus.additional_scrape_configs_secret.is_empty();
    let scrape = &spec.prometheus.scrape;
    if scrape.kubelet || scrape.cadvisor || spec.scrapes_probes() || monitors {
        rules.push(rule("", &["nodes/metrics"], &["get"]));
    }
    if scrape.api_server || spec.system_jobs().any(|job| job.takes_token) || monitors {
        rules.push(json!({"nonResourceURLs": ["/metrics", "/metrics/slis"], "verbs": ["get"]}));
    }
    rules
}

/// How much of a volume Prometheus fills before it deletes its oldest samples.
pub fn size_limit(spec: &Spec, volume_bytes: u64) -> u64 {
    spec.prometheus.retention_bytes().unwrap_or(((volume_bytes >> 20) * RETAINED_PERCENT / 100) << 20)
}

/// The size limit reaches its flag through the environment, so that growing a volume restarts nothing. It follows
/// the volumes as they are, which may differ from what the spec asks.
fn limits(stack: &Stack, smallest_volume: Option<u64>) -> Object {
    let bytes = smallest_volume.unwrap_or(stack.spec.storage.volume_bytes());
    let megabytes = size_limit(stack.spec, bytes) >> 20;
    stack.object(kinds::CONFIG_MAP, PROMETHEUS, LIMITS, json!({"data": {"retentionSize": format!("{megabytes}MB")}}))
}

fn pod<'a>(stack: &'a Stack, credentials: &Credentials, shard: u32, has_links: bool) -> Pod<'a> {
    let pod = stack
        .pod(PROMETHEUS)
        .selected_by(labels::SHARD, &shard.to_string())
        .spread()
        .serving_under(&PROMETHEUS.path_prefix(stack.spec))
        .container(container(stack, has_links))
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
    let settings = vec![stack.spec.thanos.workload(), stack.spec.thanos.sidecar.workload()];
    bucket::attach(stack, credentials, pod.guest(SIDECAR, sidecar(stack), settings), SIDECAR)
}

fn container(stack: &Stack, has_links: bool) -> Value {
    let prefix = PROMETHEUS.path_prefix(stack.spec);
    let limit = json!({"configMapKeyRef": {"name": stack.id.child_name(LIMITS), "key": "retentionSize"}});
    let fields = json!({
        "args": arguments::all(stack, has_links),
        "env": [pod::field_env("POD_NAME", "metadata.name"), {"name": "RETENTION_SIZE", "valueFrom": limit}],
        "ports": [container_port(WEB)],
        "readinessProbe": pod::http_probe(&format!("{prefix}/-/ready"), WEB.name, 1, 10),
        "livenessProbe": pod::http_probe(&format!("{prefix}/-/healthy"), WEB.name, 10, 12),
        "volumeMounts": [
            {"name": "config", "mountPath": CONFIG_DIRECTORY, "readOnly": true},
            data_mount(stack.spec.storage.directory(), &stack.spec.storage.sub_path),
        ],
    });
    stack.container(Program::Prometheus, PROMETHEUS.name(), fields)
}
