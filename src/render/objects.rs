//! Objects that several components have in the same shape.

use serde_json::{Value, json};

use super::pod::{Pod, given, merged};
use super::stack::{Stack, pods_suffix};
use crate::model::component::{Component, Port};
use crate::model::object::Object;
use crate::model::web::Ingress;
use crate::model::workload::Workload;
use crate::model::{StringMap, kinds, labels, short_hash};

/// The name of the claim template, and so the prefix of every claim.
pub const DATA_VOLUME: &str = "data";

/// The claim of each pod of a StatefulSet.
#[derive(Clone, Copy)]
pub struct Volume<'a> {
    pub size: &'a str,
    /// Empty for that of `storage`.
    pub class: &'a str,
}

impl<'a> Volume<'a> {
    /// None without a size.
    pub fn optional(size: &'a str, class: &'a str) -> Option<Self> {
        given(size).map(|size| Self { size, class })
    }
}

/// What an Ingress leads from, and to.
pub struct Route {
    pub host: String,
    pub prefix: String,
    pub port: Port,
}

impl Stack<'_> {
    pub(super) fn service(&self, component: Component, suffix: &str, ports: Value) -> Object {
        let spec = json!({"selector": self.labels(component), "ports": ports});
        self.object(kinds::SERVICE, component, suffix, json!({"spec": spec}))
    }

    /// Named `<cluster>-<component>-pods`. It lists unready pods too, so that peers find each other while starting.
    pub(super) fn governing_service(&self, component: Component, ports: Value) -> Object {
        let mut service = self.service(component, &pods_suffix(component), ports);
        service.json["spec"]["clusterIP"] = json!("None");
        service.json["spec"]["publishNotReadyAddresses"] = json!(true);
        service
    }

    /// The controller replaces these pods itself, because Kubernetes would take a healthy pod before a stuck one.
    /// With a `volume`, each pod gets a claim named `DATA_VOLUME`.
    pub(super) fn stateful_set(
        &self,
        component: Component,
        suffix: &str,
        replicas: u32,
        mut pod: Pod,
        mut volume: Option<Volume>,
    ) -> Object {
        if let Some(scratch) = volume.take_if(|_| component.is_on_scratch(self.spec)) {
            let claim = json!({"spec": self.claim_template(pod.selector(), scratch)["spec"]});
            pod = pod.volume(json!({"name": DATA_VOLUME, "ephemeral": {"volumeClaimTemplate": claim}}));
        }
        let fields = json!({
            "serviceName": self.id.child_name(&pods_suffix(component)),
            "replicas": replicas,
            "podManagementPolicy": "Parallel",
            "updateStrategy": {"type": "OnDelete"},
            "volumeClaimTemplates": volume.map(|volume| [self.claim_template(pod.selector(), volume)]),
        });
        let set = self.object(kinds::STATEFUL_SET, component, suffix, workload(pod, fields));
        if self.spec.takeover.side_by_side { set.with_annotation(labels::SIDE_BY_SIDE, "true") } else { set }
    }

    fn claim_template(&self, labels: &StringMap, Volume { size, class }: Volume) -> Value {
        let spec = merged(
            json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}),
            json!({"storageClassName": given(class).or(given(&self.spec.storage.storage_class))}),
        );
        json!({"metadata": {"name": DATA_VOLUME, "labels": labels}, "spec": spec})
    }

    /// Named `<cluster>-<component>`. Without `replicas`, an autoscaler owns that field.
    pub(super) fn deployment(&self, component: Component, replicas: Option<u32>, pod: Pod) -> Object {
        self.object(kinds::DEPLOYMENT, component, component.name(), workload(pod, json!({"replicas": replicas})))
    }

    /// None with one replica, where a budget would protect nothing.
    pub(super) fn disruption_budget(&self, component: Component, suffix: &str, pod: &Pod) -> Option<Object> {
        let replicas = match component {
            Component::Prometheus => self.spec.prometheus_replicas(),
            Component::Alertmanager => self.spec.alertmanager_replicas(),
            _ => self.spec.replicas(),
        };
        if replicas == 1 {
            return None;
        }
        let spec = json!({
            "maxUnavailable": 1,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
            "selector": {"matchLabels": pod.selector()},
        });
        Some(self.object(kinds::DISRUPTION_BUDGET, component, suffix, json!({"spec": spec})))
    }

    /// The Ingress for a component's `externalUrl`, if it is switched on.
    pub(super) fn web_ingress(&self, component: Component, port: Port) -> Option<Object> {
        let web = component.web(self.spec).filter(|web| web.ingress.enabled)?;
        let route = Route { host: web.host(), prefix: web.prefix(), port };
        self.ingress(component, component.name(), web.ingress, route)
    }

    /// It leads to the Service `<cluster>-<component>`. None while an old stack has the host.
    pub(super) fn ingress(
        &self,
        component: Component,
        suffix: &str,
        settings: &Ingress,
        route: Route,
    ) -> Option<Object> {
        if self.spec.takeover.side_by_side {
            return None;
        }
        let backend =
            json!({"service": {"name": self.id.child_name(component.name()), "port": {"name": route.port.name}}});
        let paths = json!([{"path": given(&route.prefix).unwrap_or("/"), "pathType": "Prefix", "backend": backend}]);
        let optional = json!({
            "ingressClassName": given(&settings.class_name),
            "tls": given(&settings.tls_secret).map(|secret| json!([{"hosts": [route.host], "secretName": secret}])),
        });
        let spec = merged(json!({"rules": [{"host": route.host, "http": {"paths": paths}}]}), optional);
        let ingress = self.object(kinds::INGRESS, component, suffix, json!({"spec": spec}));
        Some(annotated(ingress, settings.annotations.clone()))
    }

    pub(super) fn account(&self, component: Component, suffix: &str, settings: &[Workload]) -> Object {
        let annotations = settings.iter().flat_map(|settings| settings.service_account_annotations.clone()).collect();
        annotated(self.object(kinds::SERVICE_ACCOUNT, component, suffix, json!({})), annotations)
    }

    /// For a component that needs no account of its own, unless the user annotates it.
    pub(super) fn account_if_asked_for(&self, component: Component) -> Option<Object> {
        self.asks_for_account(component)
            .then(|| self.account(component, component.name(), &component.settings(self.spec)))
    }

    /// A ServiceAccount named `<cluster>-<component>`, with cluster-wide `rules`.
    pub(super) fn account_with_rules(
        &self,
        component: Component,
        settings: &[Workload],
        rules: Vec<Value>,
    ) -> [Object; 3] {
        let object = |kind, body| self.object(kind, component, component.name(), body);
        let account = self.account(component, component.name(), settings);
        let role = object(kinds::CLUSTER_ROLE, json!({"rules": rules}));
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role.name()},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.id.namespace, "name": account.name()}],
        });
        [account, role, object(kinds::CLUSTER_ROLE_BINDING, binding)]
    }
}

pub fn annotated(mut object: Object, mut annotations: StringMap) -> Object {
    if !annotations.is_empty() {
        annotations.insert(labels::GIVEN_ANNOTATIONS.into(), short_hash(json!(annotations).to_string(), 10));
        object.json["metadata"]["annotations"] = json!(annotations);
    }
    object
}

/// The body of any workload. `fields` are further fields of its spec.
pub fn workload(pod: Pod, fields: Value) -> Value {
    let mut spec = merged(json!({"selector": {"matchLabels": pod.selector()}}), fields);
    spec["template"] = pod.finish();
    let mut body = json!({});
    body["spec"] = spec;
    body
}

pub fn daemon_set(pod: Pod) -> Value {
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "10%", "maxSurge": 0}});
    workload(pod, json!({"updateStrategy": strategy}))
}

pub fn data_mount(directory: &str, sub_path: &str) -> Value {
    merged(json!({"name": DATA_VOLUME, "mountPath": directory}), json!({"subPath": given(sub_path)}))
}

pub fn service_port(port: Port) -> Value {
    json!({"name": port.name, "port": port.number, "targetPort": port.name})
}

pub fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}
