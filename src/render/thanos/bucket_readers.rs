//! Store Gateway and Compactor, whose own files can be made again from the bucket.

use serde_json::json;

use super::common::{DATA_DIRECTORY, INGESTER_LABEL, container, pod};
use crate::model::component::{Component, Port};
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::render::bucket;
use crate::render::objects::{DATA_VOLUME, Volume, service_port};
use crate::render::pod::{Pod, merged};
use crate::render::stack::Stack;
use crate::syntax::duration;

const STORE: Component = Component::ThanosStore;
const COMPACTOR: Component = Component::ThanosCompactor;

pub fn store(stack: &Stack, credentials: &Credentials) -> Vec<Object> {
    let settings = &stack.spec.thanos.store;
    let volume = Volume::optional(&settings.volume_size, &settings.storage_class);
    let arguments = vec!["--sync-block-duration=3m".to_owned()];
    let pod = reader(stack, credentials, STORE, arguments, volume.is_some());
    let budget = stack.disruption_budget(STORE, STORE.name(), &pod);
    let workload = match volume {
        Some(_) => stack.stateful_set(STORE, STORE.name(), stack.spec.replicas(), pod, volume),
        None => stack.deployment(STORE, Some(stack.spec.replicas()), pod),
    };
    let service = stack.governing_service(STORE, json!([service_port(Port::THANOS_GRPC)]));
    stack.account_if_asked_for(STORE).into_iter().chain([workload, service]).chain(budget).collect()
}

/// Nothing locks a bucket. A StatefulSet, unlike a Deployment, starts no pod while the old one may still run.
pub fn compactor(stack: &Stack, credentials: &Credentials) -> Vec<Object> {
    let mut arguments = vec!["--wait".to_owned()];
    for (resolution, period) in ["raw", "5m", "1h"].into_iter().zip(stack.spec.bucket_retentions()) {
        arguments
            .extend(period.map(|period| format!("--retention.resolution-{resolution}={}", duration::format(period))));
    }
    if !stack.spec.downsamples() {
        arguments.push("--downsampling.disable".to_owned());
    }
    if stack.spec.takes_samples_out_of_order() {
        // Late samples make blocks that overlap, on which it would halt.
        arguments.push("--compact.enable-vertical-compaction".to_owned());
    }
    if stack.spec.uses_receive() {
        // It merges the ingesters' copies, and so also blocks that overlap.
        arguments.push(format!("--deduplication.replica-label={INGESTER_LABEL}"));
    }
    let settings = &stack.spec.thanos.compactor;
    let volume = Volume::optional(&settings.volume_size, &settings.storage_class);
    let pod = reader(stack, credentials, COMPACTOR, arguments, volume.is_some());
    let mut objects = Vec::from_iter(stack.account_if_asked_for(COMPACTOR));
    objects.push(stack.stateful_set(COMPACTOR, COMPACTOR.name(), 1, pod, volume));
    objects.push(stack.governing_service(COMPACTOR, json!([service_port(Port::THANOS_HTTP)])));
    objects
}

fn reader<'a>(
    stack: &'a Stack,
    credentials: &Credentials,
    component: Component,
    mut arguments: Vec<String>,
    has_claim: bool,
) -> Pod<'a> {
    arguments.push(format!("--data-dir={DATA_DIRECTORY}"));
    let role = if component == STORE { "store" } else { "compact" };
    let volume = if has_claim { DATA_VOLUME } else { "scratch" };
    let mounts = json!({"volumeMounts": [{"name": volume, "mountPath": DATA_DIRECTORY}]});
    let mut pod = pod(stack, component).container(merged(container(stack, component.name(), role, arguments), mounts));
    if !has_claim {
        pod = pod.volume(json!({"name": volume, "emptyDir": {}}));
    }
    bucket::attach(stack, credentials, pod, component.name())
}
