//! Thanos Query, the one address for all shards and the bucket.

use serde_json::{Value, json};

use super::common::{ACCOUNT, container, merging_ingesters, pod, strict_query};
use crate::model::component::{Component, Port};
use crate::model::object::Object;
use crate::model::{kinds, labels};
use crate::render::objects::{Route, service_port};
use crate::render::prometheus_config::REPLICA_LABEL;
use crate::render::stack::{Stack, pods_suffix, shard_suffix};
use crate::syntax::yaml;

const QUERY: Component = Component::ThanosQuery;

/// Query runs whenever any role does, so it also brings the ServiceAccount that they share.
pub fn render(stack: &Stack, is_unscaled: bool) -> Vec<Object> {
    let mut pod = pod(stack, QUERY).container(container(stack, QUERY.name(), "query", arguments(stack)));
    let mut ports = vec![service_port(Port::THANOS_HTTP), service_port(Port::THANOS_GRPC)];
    if stack.spec.autoscalers.iter().any(|entry| stack.is_source_of(entry)) {
        let shared = format!("localhost:{}", Port::THANOS_GRPC.number);
        // An autoscaler can't ask for whole answers itself.
        pod = pod.container(strict_query(stack, &shared, &["--no-query.partial-response"]));
        ports.push(service_port(Port::STRICT_QUERY));
    }
    let budget = stack.disruption_budget(QUERY, QUERY.name(), &pod);
    let replicas = if is_autoscaled(stack) && !is_unscaled { None } else { Some(stack.spec.replicas()) };

    let mut objects = vec![stack.account(QUERY, ACCOUNT, &[stack.spec.thanos.workload()])];
    objects.extend(stack.account_if_asked_for(QUERY));
    objects.extend((0..stack.spec.prometheus.shards).map(|shard| shard_service(stack, shard)));
    objects.push(stack.deployment(QUERY, replicas, pod));
    objects.push(stack.service(QUERY, QUERY.name(), json!(ports)));
    objects.extend(budget);
    objects.extend(stack.web_ingress(QUERY, Port::THANOS_HTTP));
    objects.extend(grpc_ingress(stack));
    objects
}

fn grpc_ingress(stack: &Stack) -> Option<Object> {
    let settings = Some(&stack.spec.thanos.query).filter(|settings| settings.grpc_ingress.enabled)?;
    let route = Route { host: settings.grpc_hostname.clone(), prefix: String::new(), port: Port::THANOS_GRPC };
    stack.ingress(QUERY, "thanos-query-grpc", &settings.grpc_ingress, route)
}

fn is_autoscaled(stack: &Stack) -> bool {
    let name = stack.id.child_name(QUERY.name());
    let mut targets = stack.spec.autoscalers.iter().map(|autoscaler| &autoscaler.target);
    targets.any(|target| target.kind == kinds::DEPLOYMENT.name && target.name == name)
}

fn arguments(stack: &Stack) -> Vec<String> {
    let mut arguments = vec![
        format!("--endpoint.sd-config={}", yaml::to_flow(&endpoints(stack))),
        "--store.sd-dns-interval=5s".to_owned(),
        format!("--query.replica-label={REPLICA_LABEL}"),
        "--query.auto-downsampling".to_owned(),
        // By its default labels, two stores can look alike, and then all of /metrics fails.
        "--query.conn-metric.label=ip_port".to_owned(),
    ];
    arguments.extend(merging_ingesters(stack));
    // Its probes and metrics stay at the root.
    let prefix = QUERY.path_prefix(stack.spec);
    if !prefix.is_empty() {
        arguments.extend(["route", "external"].map(|kind| format!("--web.{kind}-prefix={prefix}")));
    }
    arguments
}

fn shard_service_suffix(shard: u32) -> String {
    format!("{}-grpc", shard_suffix(shard))
}

/// Leads to any ready replica of one shard.
fn shard_service(stack: &Stack, shard: u32) -> Object {
    let ports = json!([service_port(Port::THANOS_GRPC)]);
    let mut service = stack.service(Component::Prometheus, &shard_service_suffix(shard), ports);
    service.json["spec"]["selector"][labels::SHARD] = json!(shard.to_string());
    service
}

/// Query forgets a discovered endpoint that is down, and then answers as if nothing were missing. So each shard is
/// also a strict endpoint, which gives a warning when none of its replicas is ready.
fn endpoints(stack: &Stack) -> Value {
    let strict = |service: String| {
        let address = format!("{}:{}", stack.host(&service), Port::THANOS_GRPC.number);
        json!({"address": address, "strict": true})
    };
    let discovered =
        |component| json!({"address": format!("dnssrv+_grpc._tcp.{}", stack.host(&pods_suffix(component)))});
    let mut endpoints: Vec<_> = (0..stack.spec.prometheus.shards).map(shard_service_suffix).map(strict).collect();
    if stack.spec.uses_receive() {
        endpoints.extend([strict(Component::ThanosIngester.name().into()), discovered(Component::ThanosIngester)]);
    }
    if stack.spec.prometheus_replicas() > 1 {
        // Each replica fills the other's gaps.
        endpoints.push(discovered(Component::Prometheus));
    }
    let stores = [Component::ThanosStore, Component::ThanosRuler].into_iter();
    endpoints.extend(stores.filter(|store| store.runs(stack.spec)).map(discovered));
    json!({"endpoints": endpoints})
}
