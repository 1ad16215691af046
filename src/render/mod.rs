//! A spec as Kubernetes objects. Pure: whatever comes from the cluster arrives in `Inputs`.

pub mod adapter;
pub mod alertmanager;
pub mod alerts;
pub mod autoscaler;
mod bucket;
mod entry;
pub mod environment;
pub mod exporter;
pub mod grafana;
pub mod jobs;
mod kube_state_metrics;
mod node_exporter;
mod pod;
pub mod prometheus;
pub mod prometheus_config;
pub mod rbac;
mod shared;
#[cfg(test)]
mod testing;
pub mod thanos;

use std::collections::BTreeMap;

use serde_json::Value;

use self::environment::Environment;
use crate::model::autoscaler::Login;
use crate::model::cluster::ClusterId;
use crate::model::credentials::Credentials;
use crate::model::kinds::Kind;
use crate::model::object::Object;
use crate::model::spec::Spec;

/// One valid MonitoringCluster and the server that runs it.
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    pub id: &'a ClusterId,
    pub uid: &'a str,
    pub spec: &'a Spec,
    pub environment: &'a Environment,
}

/// What rendering needs from the cluster besides the spec.
#[derive(Clone, Default)]
pub struct Inputs {
    pub credentials: Credentials,
    /// The smallest Prometheus volume that exists, in bytes.
    pub smallest_volume: Option<u64>,
    /// Where each exporter that follows pods belongs.
    pub placements: BTreeMap<String, exporter::Placements>,
    /// The autoscalers that may be written, each with its source's credentials.
    pub scalers: BTreeMap<String, Login>,
    pub alertmanager: alertmanager::copy::ConfigCopy,
    pub grafana: grafana::Inputs,
}

/// Every object of the stack, apart from the delivered config. What a workload needs comes before it.
pub fn render(stack: &Stack, inputs: &Inputs) -> Vec<Object> {
    let mut objects = Vec::new();
    if stack.spec.is_withdrawn() {
        return objects;
    }
    if stack.spec.prometheus.enabled {
        objects.extend(prometheus::render(stack, inputs));
    }
    objects.extend(node_exporter::render(stack));
    objects.extend(exporter::render(stack, inputs));
    objects.extend(autoscaler::render(stack, inputs));
    if stack.spec.uses_thanos() {
        objects.extend(thanos::render(stack, inputs));
    }
    if stack.spec.alerting.enabled {
        objects.extend(alertmanager::render(stack, &inputs.alertmanager));
    }
    if stack.spec.grafana.enabled {
        objects.extend(grafana::render(stack, &inputs.grafana));
    }
    if stack.spec.kube_state_metrics.enabled {
        objects.extend(kube_state_metrics::render(stack));
    }
    objects
}

impl Stack<'_> {
    /// A labelled and owned child named `<cluster>-<suffix>`.
    fn object(&self, kind: Kind, component: &str, suffix: &str, body: Value) -> Object {
        self.id.object(self.uid, kind, component, suffix, body)
    }

    /// The DNS name of one of our Services, without the cluster domain, which every pod's search path supplies.
    fn host(&self, suffix: &str) -> String {
        format!("{}.{}.svc", self.id.child_name(suffix), self.id.namespace)
    }

    /// The one address to query.
    pub fn query_url(&self) -> String {
        if self.spec.uses_thanos() {
            return format!("http://{}:{}", self.host(thanos::QUERY), thanos::HTTP_PORT);
        }
        format!("http://{}:{}", self.host(prometheus::NAME), prometheus::PORT)
    }
}
