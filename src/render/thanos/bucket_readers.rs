//! Store Gateway and Compactor, whose own files can be made again from the bucket.

use std::time::Duration;

use serde_json::json;

use super::common::{DATA_DIRECTORY, DAY, container, pod};
use crate::model::component::{Component, Port};
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::render::bucket;
use crate::render::objects::service_port;
use crate::render::pod::{Pod, merged};
use crate::render::stack::Stack;
use crate::syntax::duration;

const STORE: Component = Component::ThanosStore;
const COMPACTOR: Component = Component::ThanosCompactor;
/// With a shorter retention, the Compactor refuses to start unless downsampling is off.
const SHORTEST_DOWNSAMPLED: Duration = DAY.saturating_mul(10);

pub fn store(stack: &Stack, credentials: &Credentials) -> Vec<Object> {
    let pod = reader(stack, credentials, STORE, "store", vec!["--sync-block-duration=3m".to_owned()]);
    let budget = stack.disruption_budget(STORE, STORE.name(), &pod);
    let deployment = stack.deployment(STORE, Some(stack.spec.replicas()), pod);
    let service = stack.governing_service(STORE, json!([service_port(Port::THANOS_GRPC)]));
    [deployment, service].into_iter().chain(budget).collect()
}

/// Nothing locks a bucket. A StatefulSet, unlike a Deployment, starts no pod while the old one may still run.
pub fn compactor(stack: &Stack, credentials: &Credentials) -> Vec<Object> {
    let mut arguments = vec!["--wait".to_owned()];
    if let Some(period) = stack.spec.storage.retention() {
        let flag = |resolution| format!("--retention.resolution-{resolution}={}", duration::format(period));
        arguments.extend(["raw", "5m", "1h"].map(flag));
        if period < SHORTEST_DOWNSAMPLED {
            arguments.push("--downsampling.disable".to_owned());
        }
    }
    let pod = reader(stack, credentials, COMPACTOR, "compact", arguments);
    vec![
        stack.stateful_set(COMPACTOR, COMPACTOR.name(), 1, pod, None),
        stack.governing_service(COMPACTOR, json!([service_port(Port::THANOS_HTTP)])),
    ]
}

fn reader<'a>(
    stack: &'a Stack,
    credentials: &Credentials,
    component: Component,
    role: &str,
    mut arguments: Vec<String>,
) -> Pod<'a> {
    arguments.push(format!("--data-dir={DATA_DIRECTORY}"));
    let mounts = json!({"volumeMounts": [{"name": "scratch", "mountPath": DATA_DIRECTORY}]});
    let pod = pod(stack, component)
        .container(merged(container(stack, component.name(), role, arguments), mounts))
        .volume(json!({"name": "scratch", "emptyDir": {}}));
    bucket::attach(stack, credentials, pod, component.name())
}
