//! Objects that several components have in the same shape.

use serde_json::{Value, json};

use super::Stack;
use super::pod::merged;
use crate::model::object::Object;
use crate::model::{StringMap, kinds, labels, short_hash};

/// The name of the claim template, and so the prefix of every claim.
pub const DATA_VOLUME: &str = "data";

impl Stack<'_> {
    pub(super) fn service(&self, component: &str, suffix: &str, ports: Value) -> Object {
        let spec = json!({"selector": self.id.labels(component), "ports": ports});
        self.object(kinds::SERVICE, component, suffix, json!({"spec": spec}))
    }

    /// Named `<cluster>-<component>-pods`. It lists unready pods too, so that peers find each other while starting.
    pub(super) fn governing_service(&self, component: &str, ports: Value) -> Object {
        let mut service = self.service(component, &format!("{component}-pods"), ports);
        service.json["spec"]["clusterIP"] = json!("None");
        service.json["spec"]["publishNotReadyAddresses"] = json!(true);
        service
    }

    /// The controller replaces these pods itself, because Kubernetes would take a healthy pod before a stuck one.
    /// With `volume_size`, each pod gets a claim named `DATA_VOLUME`.
    pub(super) fn stateful_set(
        &self,
        component: &str,
        suffix: &str,
        selector: &StringMap,
        replicas: u32,
        template: Value,
        volume_size: Option<&str>,
    ) -> Object {
        let mut spec = json!({
            "serviceName": self.id.child_name(&format!("{component}-pods")),
            "replicas": replicas,
            "podManagementPolicy": "Parallel",
            "updateStrategy": {"type": "OnDelete"},
            "selector": {"matchLabels": selector},
            "template": template,
        });
        if let Some(size) = volume_size {
            let class = &self.spec.storage.storage_class;
            let claim = merged(
                json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}),
                json!({"storageClassName": (!class.is_empty()).then_some(class)}),
            );
            spec["volumeClaimTemplates"] =
                json!([{"metadata": {"name": DATA_VOLUME, "labels": selector}, "spec": claim}]);
        }
        self.object(kinds::STATEFUL_SET, component, suffix, json!({"spec": spec}))
    }

    /// Named `<cluster>-<component>`. Without `replicas`, an autoscaler owns that field.
    pub(super) fn component_deployment(&self, component: &str, replicas: Option<u32>, template: Value) -> Object {
        let spec = json!({"selector": {"matchLabels": self.id.labels(component)}, "template": template});
        self.object(
            kinds::DEPLOYMENT,
            component,
            component,
            json!({"spec": merged(spec, json!({"replicas": replicas}))}),
        )
    }

    /// The salt keeps a table of common secrets from reversing the hash.
    pub(super) fn salted_hash(&self, content: String) -> String {
        short_hash(content + self.uid, 32)
    }

    /// Makes a pod template change with `content`, which its process reads only at start.
    pub(super) fn restarting_on(&self, content: String, mut template: Value) -> Value {
        template["metadata"]["annotations"][labels::CONFIG_HASH] = json!(self.salted_hash(content));
        template
    }

    pub(super) fn disruption_budget(&self, component: &str, suffix: &str, selector: &StringMap) -> Object {
        let spec = json!({
            "maxUnavailable": 1,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
            "selector": {"matchLabels": selector},
        });
        self.object(kinds::DISRUPTION_BUDGET, component, suffix, json!({"spec": spec}))
    }

    /// A ServiceAccount named `<cluster>-<component>`, with cluster-wide `rules`.
    pub(super) fn account_with_rules(&self, component: &str, rules: Vec<Value>) -> [Object; 3] {
        let account = self.object(kinds::SERVICE_ACCOUNT, component, component, json!({}));
        let role = self.object(kinds::CLUSTER_ROLE, component, component, json!({"rules": rules}));
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role.name()},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.id.namespace, "name": account.name()}],
        });
        [account, role, self.object(kinds::CLUSTER_ROLE_BINDING, component, component, binding)]
    }
}

pub fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}
