//! Thanos Receive on a hub with a bucket: routers that spread each request, and ingesters that store it.

use serde_json::json;

use super::common::{DATA_DIRECTORY, INGESTER_LABEL, container, pod};
use crate::model::component::{Component, Port};
use crate::model::credentials::Credentials;
use crate::model::fleet::{OUT_OF_ORDER_WINDOW, REPLICATION};
use crate::model::labels;
use crate::model::object::Object;
use crate::render::bucket;
use crate::render::objects::{DATA_VOLUME, Volume, service_port};
use crate::render::pod::{container_port, field_env, given, merged};
use crate::render::stack::{Stack, pods_suffix};
use crate::syntax::write_request::CLUSTER_LABEL;

const INGESTER: Component = Component::ThanosIngester;
const ROUTER: Component = Component::ThanosRouter;
/// An ingester that stops uploads all that it holds.
const LAST_UPLOAD_SECONDS: u32 = 900;

/// The two sizes, which differ while the ring is resized.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ring {
    pub ingesters: u32,
    /// How many of them the routers write to.
    pub in_use: u32,
}

impl Ring {
    pub fn at_rest(size: u32) -> Self {
        Self { ingesters: size, in_use: size }
    }
}

pub fn ingesters(stack: &Stack, credentials: &Credentials, ring: Ring) -> Vec<Object> {
    let window = given(&stack.spec.prometheus.out_of_order_time_window).unwrap_or(OUT_OF_ORDER_WINDOW);
    let arguments = vec![
        // It takes every directory there for a tenant, so the volume's root with its lost+found won't do.
        format!("--tsdb.path={DATA_DIRECTORY}/tenants"),
        format!("--label={INGESTER_LABEL}=\"$(POD_NAME)\""),
        format!("--receive.tenant-label-name={CLUSTER_LABEL}"),
        "--tsdb.retention=1d".to_owned(),
        format!("--tsdb.out-of-order.time-window={window}"),
        "--tsdb.too-far-in-future.time-window=10m".to_owned(),
    ];
    let fields = json!({
        "env": [field_env("POD_NAME", "metadata.name")],
        "volumeMounts": [{"name": DATA_VOLUME, "mountPath": DATA_DIRECTORY}],
    });
    let pod = pod(stack, INGESTER)
        .container(merged(container(stack, INGESTER.name(), "receive", arguments), fields))
        .with(json!({"terminationGracePeriodSeconds": LAST_UPLOAD_SECONDS}));
    let pod = bucket::attach(stack, credentials, pod, INGESTER.name());
    let budget = stack.disruption_budget(INGESTER, INGESTER.name(), &pod);
    let settings = &stack.spec.thanos.ingester;
    let size = given(&settings.volume_size).unwrap_or(&stack.spec.storage.volume_size);
    let volume = Volume { size, class: &settings.storage_class };
    let ports = json!([service_port(Port::THANOS_GRPC)]);
    let objects = [
        stack.stateful_set(INGESTER, INGESTER.name(), ring.ingesters, pod, Some(volume)),
        stack.governing_service(INGESTER, ports.clone()),
        stack.service(INGESTER, INGESTER.name(), ports),
    ];
    stack.account_if_asked_for(INGESTER).into_iter().chain(objects).chain(budget).collect()
}

/// The ring is a flag, because Thanos misses changes to a file, and a rollout shows when every router has it.
pub fn routers(stack: &Stack, ring: Ring) -> Vec<Object> {
    let endpoint = |ordinal| {
        let (set, service) = (stack.id.child_name(INGESTER.name()), stack.host(&pods_suffix(INGESTER)));
        json!({"address": format!("{set}-{ordinal}.{service}:{}", Port::THANOS_GRPC.number)})
    };
    let rings = json!([{"hashring": "members", "endpoints": Vec::from_iter((0..ring.in_use).map(endpoint))}]);
    let arguments = vec![
        format!("--tsdb.path={DATA_DIRECTORY}"),
        format!("--label={INGESTER_LABEL}=\"router\""),
        "--receive.hashrings-algorithm=ketama".to_owned(),
        // A ring that is smaller than the factor ends the router.
        format!("--receive.replication-factor={}", if ring.in_use < REPLICATION { 1 } else { REPLICATION }),
        format!("--receive.hashrings={rings}"),
    ];
    let mounts = json!({"volumeMounts": [{"name": "scratch", "mountPath": DATA_DIRECTORY}]});
    let pod = pod(stack, ROUTER)
        .container(merged(container(stack, ROUTER.name(), "receive", arguments), mounts))
        .append(ROUTER.name(), "ports", container_port(Port::THANOS_WRITE))
        .volume(json!({"name": "scratch", "emptyDir": {}}));
    let budget = stack.disruption_budget(ROUTER, ROUTER.name(), &pod);
    let deployment = stack.deployment(ROUTER, Some(stack.spec.replicas()), pod);
    let objects = [
        deployment.with_annotation(labels::RING_SIZE, &ring.in_use.to_string()),
        stack.service(ROUTER, ROUTER.name(), json!([service_port(Port::THANOS_WRITE)])),
    ];
    stack.account_if_asked_for(ROUTER).into_iter().chain(objects).chain(budget).collect()
}
