//! The cluster that is being rendered, and the names that its components share.

use serde_json::Value;

use crate::model::cluster::ClusterId;
use crate::model::component::{Component, Port, Program};
use crate::model::environment::Environment;
use crate::model::fleet::protocol::{RECEIVE_PATH, WRITE_PATH};
use crate::model::kinds::Kind;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::{StringMap, short_hash};

/// One valid MonitoringCluster and the server that runs it.
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    pub id: &'a ClusterId,
    pub uid: &'a str,
    pub spec: &'a Spec,
    pub environment: &'a Environment,
}

/// The first shard has no number, so that adding shards keeps its pods and volumes.
pub fn shard_suffix(shard: u32) -> String {
    let name = Component::Prometheus.name();
    if shard == 0 { name.to_owned() } else { format!("{name}-shard-{shard}") }
}

/// The name, after `<cluster>-`, of the headless Service that lists a component's pods.
pub(super) fn pods_suffix(component: Component) -> String {
    format!("{}-pods", component.name())
}

impl Stack<'_> {
    /// A labelled and owned child named `<cluster>-<suffix>`.
    pub(super) fn object(&self, kind: Kind, component: Component, suffix: &str, body: Value) -> Object {
        self.id.object(self.uid, kind, component.name(), suffix, body)
    }

    pub(super) fn labels(&self, component: Component) -> StringMap {
        self.id.labels(component.name())
    }

    /// The DNS name of one of our Services, without the cluster domain, which every pod's search path supplies.
    pub(super) fn host(&self, suffix: &str) -> String {
        format!("{}.{}.svc", self.id.child_name(suffix), self.id.namespace)
    }

    /// prometheus-operator's Service takes in every Alertmanager pod of its namespace. Those who send alerts there
    /// find a pod by its port's name or number, so beside an old stack ours has others.
    pub(super) fn port(&self, port: Port) -> Port {
        if self.spec.takeover.side_by_side && port == Port::ALERTMANAGER { Port::QUIET_ALERTMANAGER } else { port }
    }

    pub fn image(&self, program: Program) -> String {
        self.environment.image(program, program.version(self.spec))
    }

    /// The salt keeps a table of common secrets from reversing the hash.
    pub(super) fn salted_hash(&self, content: String) -> String {
        short_hash(content + self.uid, 32)
    }

    /// The one address to query.
    pub fn query_url(&self) -> String {
        let (component, port) = if Component::ThanosQuery.runs(self.spec) {
            (Component::ThanosQuery, Port::THANOS_HTTP)
        } else {
            (Component::Prometheus, Port::PROMETHEUS)
        };
        self.inner_url(component, port)
    }

    /// Where the intake forwards the samples of a hub's members.
    pub fn write_url(&self) -> String {
        if self.spec.uses_receive() {
            return self.inner_url(Component::ThanosRouter, Port::THANOS_WRITE) + RECEIVE_PATH;
        }
        self.inner_url(Component::Prometheus, Port::PROMETHEUS) + WRITE_PATH
    }

    /// For programs in the Kubernetes cluster.
    fn inner_url(&self, component: Component, port: Port) -> String {
        format!("http://{}:{}{}", self.host(component.name()), port.number, component.path_prefix(self.spec))
    }

    /// For the links that a component writes.
    pub(super) fn link_url(&self, component: Component, port: Port) -> String {
        let external = component.web(self.spec).map(|web| web.external_url).filter(|url| !url.is_empty());
        external.map_or_else(|| self.inner_url(component, port), String::from)
    }

    /// Whether a component's own section has annotations for a ServiceAccount, which it then doesn't share.
    pub(super) fn asks_for_account(&self, component: Component) -> bool {
        component.settings(self.spec).last().is_some_and(|own| !own.service_account_annotations.is_empty())
    }
}
