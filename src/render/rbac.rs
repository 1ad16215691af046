//! The permissions of Narthex itself. It holds every permission that it grants, so it needs no `escalate`.

use serde_json::{Value, json};

use super::objects::rule;
use super::prometheus;
use crate::model::component::OLDEST_PROMETHEUS;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object};
use crate::model::spec::Spec;
use crate::monitors;

const READ: &[&str] = &["get", "list", "watch"];
const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
/// The APIServices that prometheus-adapter serves.
pub const API_SERVICES: [&str; 2] = ["v1beta1.custom.metrics.k8s.io", "v1beta2.custom.metrics.k8s.io"];

/// What Narthex needs across the cluster.
pub fn cluster_rules() -> Vec<Value> {
    let monitors: Vec<_> = monitors::MonitorKind::ALL.iter().map(|kind| kind.plural()).collect();
    let statuses = Vec::from_iter(monitors.iter().map(|plural| format!("{plural}/status")));
    let own_definitions = [kinds::MONITORING_CLUSTER, kinds::GATEWAY, kinds::FLEET_MEMBER]
        .map(|kind| format!("{}.{}", kind.plural, kind.group()));
    let mut rules = vec![
        rule("apiextensions.k8s.io", &["customresourcedefinitions"], &["get", "list", "watch", "create"]),
        named(rule("apiextensions.k8s.io", &["customresourcedefinitions"], &["patch"]), &own_definitions),
        rule(monitors::GROUP, &monitors, READ),
        rule(monitors::GROUP, &Vec::from_iter(statuses.iter().map(String::as_str)), &["patch"]),
        // Monitors name Secrets and ConfigMaps in their own namespaces.
        rule("", &["configmaps", "namespaces", "nodes", "secrets"], READ),
        rule("", &["events"], &["create"]),
        rule("storage.k8s.io", &["storageclasses"], &["list"]),
        rule("rbac.authorization.k8s.io", &["clusterroles", "clusterrolebindings"], MANAGE),
        rule("apiregistration.k8s.io", &["apiservices"], READ),
        // A server-side apply names its object, so even `create` can be held to these names.
        named(rule("apiregistration.k8s.io", &["apiservices"], &["create", "patch", "delete"]), &API_SERVICES),
        rule("authentication.k8s.io", &["tokenreviews"], &["create"]),
        rule("authorization.k8s.io", &["subjectaccessreviews"], &["create"]),
    ];
    // What a later Prometheus needs on top is among the other rules.
    rules.extend(prometheus::rules(&Spec::default(), OLDEST_PROMETHEUS));
    rules.extend(super::kube_state_metrics::rules());
    rules
}

/// What Narthex needs in each namespace whose clusters it runs.
pub fn namespace_rules() -> Vec<Value> {
    vec![
        rule(
            "narthex.dev",
            &["fleetmembers", "monitoringclusters"],
            &["get", "list", "watch", "create", "update", "delete"],
        ),
        rule("narthex.dev", &["monitoringclusters/status"], &["patch"]),
        // Some clusters demand this of whoever sets blockOwnerDeletion.
        rule("narthex.dev", &["monitoringclusters/finalizers"], &["update"]),
        rule("narthex.dev", &["gateways"], &["get"]),
        rule("", &["configmaps", "persistentvolumeclaims", "secrets", "serviceaccounts", "services"], MANAGE),
        // It creates only the pods that try a new template.
        rule("", &["pods"], MANAGE),
        // Only Thanos's log says why a bucket fails.
        rule("", &["pods/log"], &["get"]),
        // Alertmanager expires a silence on DELETE.
        rule("", &["pods/proxy"], &["get", "create", "delete"]),
        rule("", &["events"], &["list"]),
        rule("apps", &["controllerrevisions", "daemonsets", "deployments", "statefulsets"], MANAGE),
        rule("autoscaling", &["horizontalpodautoscalers"], MANAGE),
        rule("coordination.k8s.io", &["leases"], &["get", "create", "update"]),
        rule("keda.sh", &["scaledobjects", "triggerauthentications"], MANAGE),
        rule(monitors::GROUP, &["servicemonitors"], MANAGE),
        rule("networking.k8s.io", &["ingresses"], MANAGE),
        rule("policy", &["poddisruptionbudgets"], MANAGE),
    ]
}

/// A ServiceAccount `name` in the first namespace, with its roles and bindings.
pub fn server_account(name: &str, namespaces: &[String]) -> Vec<Object> {
    let home = namespaces.first().map_or("default", String::as_str);
    let grant = |role: Kind, binding: Kind, namespace: &str, role_name: &str, rules: Vec<Value>| {
        let body = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role.name, "name": role_name},
            "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": name}],
        });
        [
            Object::new(&Key::new(role, namespace, role_name), json!({"rules": rules})),
            Object::new(&Key::new(binding, namespace, role_name), body),
        ]
    };
    let mut objects = vec![Object::new(&Key::new(kinds::SERVICE_ACCOUNT, home, name), json!({}))];
    let qualified = format!("{name}-{home}");
    objects.extend(grant(kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING, "", &qualified, cluster_rules()));
    for namespace in namespaces {
        objects.extend(grant(kinds::ROLE, kinds::ROLE_BINDING, namespace, name, namespace_rules()));
    }
    objects
}

fn named(mut rule: Value, names: &[impl serde::Serialize]) -> Value {
    rule["resourceNames"] = json!(names);
    rule
}
