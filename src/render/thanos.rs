//! Thanos: the sidecar and Query, and with a bucket Store Gateway and Compactor.

mod ruler;

use std::time::Duration;

use serde_json::{Value, json};

use super::pod::{self, merged};
use super::prometheus_config::{REPLICA_LABEL, RULER, RULER_PORT};
use super::shared::DATA_VOLUME;
use super::{Inputs, Stack, bucket, prometheus};
use crate::model::object::Object;
use crate::model::{kinds, labels};
use crate::syntax::{duration, yaml};

pub const QUERY: &str = "thanos-query";
pub const STORE: &str = "thanos-store";
pub const COMPACTOR: &str = "thanos-compactor";
pub const SIDECAR: &str = "thanos-sidecar";
pub const COMPONENTS: [&str; 4] = [QUERY, STORE, COMPACTOR, RULER];
pub const HTTP_PORT: u16 = RULER_PORT;
const GRPC_PORT: u16 = 10901;
const ACCOUNT: &str = "thanos";
const DATA_DIRECTORY: &str = "/var/thanos";

const DAY: Duration = Duration::from_secs(24 * 3600);
/// With a shorter retention, the Compactor refuses to start unless downsampling is off.
const SHORTEST_DOWNSAMPLED: Duration = DAY.saturating_mul(10);

pub fn render(stack: &Stack, inputs: &Inputs) -> Vec<Object> {
    let mut objects = vec![stack.object(kinds::SERVICE_ACCOUNT, QUERY, ACCOUNT, json!({}))];
    objects.extend((0..stack.spec.prometheus.shards).map(|shard| shard_service(stack, shard)));
    objects.extend(query(stack));
    if stack.spec.uses_object_storage() {
        objects.extend(store(stack, inputs));
        objects.extend(compactor(stack, inputs));
    }
    if stack.spec.uses_ruler() {
        objects.extend(ruler::render(stack, inputs));
    }
    objects
}

/// The second container of a Prometheus pod.
pub fn sidecar(stack: &Stack) -> Value {
    let directory = stack.spec.storage.directory();
    let arguments = vec![
        format!("--prometheus.url=http://localhost:{}", prometheus::PORT),
        // The default of ten minutes would end it during a long WAL replay.
        "--prometheus.ready_timeout=24h".to_owned(),
        "--prometheus.get_config_interval=5s".to_owned(),
        format!("--tsdb.path={}", pod::literal(directory)),
    ];
    let mounts = json!({"volumeMounts": [{"name": DATA_VOLUME, "mountPath": directory}]});
    merged(container(stack, SIDECAR, "sidecar", arguments), mounts)
}

pub fn grpc_service_port() -> Value {
    json!({"name": "grpc", "port": GRPC_PORT, "targetPort": "grpc"})
}

fn http_service_port() -> Value {
    json!({"name": "http", "port": HTTP_PORT, "targetPort": "http"})
}

fn container(stack: &Stack, name: &str, role: &str, mut arguments: Vec<String>) -> Value {
    arguments.insert(0, role.to_owned());
    // By default, one open connection can hold a stopping pod, and so a rollout, for two minutes.
    arguments.push("--http-grace-period=10s".to_owned());
    let mut ports = vec![json!({"name": "http", "containerPort": HTTP_PORT})];
    if name != COMPACTOR {
        arguments.push("--grpc-grace-period=10s".to_owned());
        ports.push(json!({"name": "grpc", "containerPort": GRPC_PORT}));
    }
    let fields = json!({
        "args": arguments,
        "ports": ports,
        "resources": stack.spec.thanos.resources,
        "readinessProbe": pod::http_probe("/-/ready", "http", 2, 5),
        "livenessProbe": pod::http_probe("/-/healthy", "http", 10, 12),
    });
    pod::container(name, &stack.environment.image("thanos", &stack.spec.thanos.version), fields)
}

fn template(stack: &Stack, component: &str, container: Value, volumes: Value) -> Value {
    let selector = stack.id.labels(component);
    let fields = json!({
        "serviceAccountName": stack.id.child_name(ACCOUNT),
        "affinity": pod::spread(&selector),
        "containers": [container],
        "volumes": volumes,
    });
    pod::template(stack, &selector, stack.spec.thanos.workload(), fields)
}

/// A pod that reads the bucket, and whose own files can be made again from it.
fn bucket_reader(stack: &Stack, inputs: &Inputs, component: &str, role: &str, mut arguments: Vec<String>) -> Value {
    arguments.push(format!("--data-dir={DATA_DIRECTORY}"));
    let mounts = json!({"volumeMounts": [{"name": "scratch", "mountPath": DATA_DIRECTORY}]});
    let container = merged(container(stack, component, role, arguments), mounts);
    bucket::attach(stack, inputs, template(stack, component, container, json!([{"name": "scratch", "emptyDir": {}}])))
}

fn budget(stack: &Stack, component: &str) -> Option<Object> {
    let wanted = stack.spec.is_highly_available();
    wanted.then(|| stack.disruption_budget(component, component, &stack.id.labels(component)))
}

fn shard_service_suffix(shard: u32) -> String {
    format!("{}-grpc", prometheus::shard_suffix(shard))
}

/// Leads to any ready replica of one shard.
fn shard_service(stack: &Stack, shard: u32) -> Object {
    let mut service = stack.service(prometheus::NAME, &shard_service_suffix(shard), json!([grpc_service_port()]));
    service.json["spec"]["selector"][labels::SHARD] = json!(shard.to_string());
    service
}

/// Query forgets a discovered endpoint that is down, and then answers as if nothing were missing. So each shard is
/// also a strict endpoint, which gives a warning when none of its replicas is ready.
fn endpoints(stack: &Stack) -> Value {
    let strict =
        |shard| json!({"address": format!("{}:{GRPC_PORT}", stack.host(&shard_service_suffix(shard))), "strict": true});
    let discovered = [
        // Each replica fills the other's gaps.
        (stack.spec.is_highly_available(), prometheus::NAME),
        (stack.spec.uses_object_storage(), STORE),
        (stack.spec.uses_ruler(), RULER),
    ];
    let discovered = discovered.into_iter().filter(|(wanted, _)| *wanted).map(
        |(_, component)| json!({"address": format!("dnssrv+_grpc._tcp.{}", stack.host(&format!("{component}-pods")))}),
    );
    json!({"endpoints": (0..stack.spec.prometheus.shards).map(strict).chain(discovered).collect::<Vec<_>>()})
}

fn query(stack: &Stack) -> Vec<Object> {
    let arguments = vec![
        format!("--endpoint.sd-config={}", yaml::to_flow(&endpoints(stack))),
        "--store.sd-dns-interval=5s".to_owned(),
        format!("--query.replica-label={REPLICA_LABEL}"),
        "--query.auto-downsampling".to_owned(),
        // By its default labels, two stores can look alike, and then all of /metrics fails.
        "--query.conn-metric.label=ip_port".to_owned(),
    ];
    let template = template(stack, QUERY, container(stack, QUERY, "query", arguments), Value::Null);
    let name = stack.id.child_name(QUERY);
    let mut targets = stack.spec.autoscalers.iter().map(|autoscaler| &autoscaler.target);
    let is_scaled = targets.any(|target| target.kind == kinds::DEPLOYMENT.name && target.name == name);
    let deployment = stack.component_deployment(QUERY, (!is_scaled).then(|| stack.spec.replicas()), template);
    let service = stack.service(QUERY, QUERY, json!([http_service_port(), grpc_service_port()]));
    [deployment, service].into_iter().chain(budget(stack, QUERY)).collect()
}

fn store(stack: &Stack, inputs: &Inputs) -> Vec<Object> {
    let template = bucket_reader(stack, inputs, STORE, "store", vec!["--sync-block-duration=3m".to_owned()]);
    let deployment = stack.component_deployment(STORE, Some(stack.spec.replicas()), template);
    let service = stack.governing_service(STORE, json!([grpc_service_port()]));
    [deployment, service].into_iter().chain(budget(stack, STORE)).collect()
}

/// Nothing locks a bucket. A StatefulSet, unlike a Deployment, starts no pod while the old one may still run.
fn compactor(stack: &Stack, inputs: &Inputs) -> [Object; 2] {
    let mut arguments = vec!["--wait".to_owned()];
    if let Some(period) = stack.spec.storage.retention() {
        let flag = |resolution| format!("--retention.resolution-{resolution}={}", duration::format(period));
        arguments.extend(["raw", "5m", "1h"].map(flag));
        arguments.extend((period < SHORTEST_DOWNSAMPLED).then(|| "--downsampling.disable".to_owned()));
    }
    let template = bucket_reader(stack, inputs, COMPACTOR, "compact", arguments);
    [
        stack.stateful_set(COMPACTOR, COMPACTOR, &stack.id.labels(COMPACTOR), 1, template, None),
        stack.governing_service(COMPACTOR, json!([http_service_port()])),
    ]
}

#[cfg(test)]
mod tests {
    use super::super::testing::{named, rendered_with};
    use super::*;

    fn s3(more: Value) -> Value {
        merged(json!({"backend": "s3", "s3": {"endpoint": "s3.test", "bucketName": "b", "accessKeyID": "k"}}), more)
    }

    fn objects(spec: Value, key: &str) -> Vec<Object> {
        let mut inputs = Inputs::default();
        inputs.credentials.set("secretAccessKey", key);
        rendered_with(spec, &inputs)
    }

    #[test]
    fn only_another_key_rolls_and_only_what_uses_it() {
        let with = |secret: &str, key| {
            let storage = s3(json!({"credentialsSecret": secret}));
            objects(json!({"storage": storage, "prometheus": {"shards": 2}, "alerting": {"enabled": true}}), key)
        };
        assert_eq!(with("one", "old"), with("two", "old"));
        let (before, after) = (with("one", "old"), with("one", "new"));
        let changed: Vec<_> = after.iter().filter(|object| !before.contains(object)).map(Object::name).collect();
        let expected = ["thanos-bucket", "prometheus", "prometheus-shard-1", STORE, COMPACTOR, RULER]
            .map(|name| format!("main-{name}"));
        assert_eq!(changed, expected);
    }

    #[test]
    fn a_short_retention_turns_downsampling_off() {
        let arguments = |period: &str| {
            let all = objects(json!({"storage": s3(json!({"retentionPeriod": period}))}), "key");
            named(&all, kinds::STATEFUL_SET, COMPACTOR)["spec"]["template"]["spec"]["containers"][0]["args"].to_string()
        };
        assert!(arguments("9d").contains("--downsampling.disable"));
        assert!(!arguments("10d").contains("--downsampling.disable"));
        assert!(arguments("10d").contains("--retention.resolution-1h=10d"));
        assert!(!arguments("").contains("--retention"));
    }

    #[test]
    fn an_autoscaler_owns_the_replicas_of_query() {
        let replicas = |target: &str| {
            let autoscalers = json!([{"name": "a", "target": {"name": target}}]);
            let all = objects(json!({"storage": s3(json!({})), "autoscalers": autoscalers}), "key");
            named(&all, kinds::DEPLOYMENT, QUERY)["spec"].get("replicas").cloned()
        };
        assert_eq!((replicas("main-thanos-query"), replicas("web")), (None, Some(json!(1))));
    }
}
