//! Which of a cluster's objects are no longer wanted. Volumes are never among them.

use std::collections::HashSet;
use std::sync::Arc;

use super::make::Plan;
use crate::mirror::store::Live;
use crate::model::object::{Key, Object};
use crate::model::{kinds, labels};

/// The rendered objects among `children` that a plan no longer has.
pub fn of_plan(plan: &Plan, mut children: Vec<Arc<Live>>) -> Vec<Arc<Live>> {
    let wanted: HashSet<Key> = plan.objects.iter().map(Object::key).collect();
    children.retain(|child| {
        is_unwanted(child, &wanted)
            && is_ours_to_remove(child)
            && child.label(labels::ROLE).is_empty()
            && !plan.frozen.contains(&child.component())
    });
    children
}

/// What the garbage collector won't remove when a cluster goes: cluster-scoped objects, pods without a
/// StatefulSet, and credentials that were never adopted.
pub fn leftovers(mut children: Vec<Arc<Live>>) -> Vec<Arc<Live>> {
    children.retain(|child| {
        let is_set_pod = child.kind == kinds::POD && child.stateful_set().is_some();
        let is_credentials = child.label(labels::ROLE) == labels::ROLE_CREDENTIALS;
        let may_lack_owner = !child.kind.namespaced || is_set_pod || is_credentials;
        may_lack_owner && child.owners().is_empty() && is_ours_to_remove(child)
    });
    children
}

fn is_unwanted(child: &Object, wanted: &HashSet<Key>) -> bool {
    if child.kind == kinds::POD {
        // A pod is without an owner while its StatefulSet is being replaced.
        return child.stateful_set().is_some_and(|set| !wanted.contains(&set));
    }
    // Users copy our labels onto their own objects. Ours have the owner too, where they can have one.
    let is_marked = child.controller().is_some() || !child.kind.namespaced;
    kinds::RENDERED.contains(&child.kind) && is_marked && !wanted.contains(&child.key())
}

/// Objects with our labels that another controller owns, such as KEDA's HPA, are that controller's to remove.
fn is_ours_to_remove(child: &Object) -> bool {
    let is_controlled_by_us = child.controller().is_none() || child.is_rendered();
    is_controlled_by_us && !child.is_terminating() && child.kind != kinds::CLAIM
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::{child, claim, cluster, pod, stateful_set};

    fn children() -> Vec<Arc<Live>> {
        let mut kedas = child(kinds::HPA, "autoscaler", "kedas", json!({}));
        kedas.json["metadata"]["ownerReferences"][0]["kind"] = json!("ScaledObject");
        let unowned = |kind, suffix| cluster().object("", kind, "grafana", suffix, json!({}));
        let children = [
            stateful_set("prometheus", 1),
            pod("prometheus", 0, json!({})),
            claim("1Gi", None),
            child(kinds::SERVICE, "grafana", "grafana", json!({})),
            child(kinds::CLUSTER_ROLE, "grafana", "role", json!({})),
            child(kinds::SECRET, "prometheus", "config", json!({})).with_label(labels::ROLE, labels::ROLE_CONFIG),
            unowned(kinds::CONFIG_MAP, "copied-labels"),
            unowned(kinds::SECRET, "credentials").with_label(labels::ROLE, labels::ROLE_CREDENTIALS),
            kedas,
        ];
        children.map(|child| Arc::new(Live::new(child))).into()
    }

    fn kinds_of(objects: Vec<Arc<Live>>) -> Vec<&'static str> {
        objects.iter().map(|object| object.kind.name).collect()
    }

    #[test]
    fn only_what_we_rendered_is_pruned() {
        assert_eq!(kinds_of(of_plan(&Plan::default(), children())), ["StatefulSet", "Pod", "Service", "ClusterRole"]);
    }

    #[test]
    fn what_is_planned_or_frozen_stays() {
        let objects = vec![stateful_set("prometheus", 1)];
        assert!(
            of_plan(&Plan { objects, frozen: ["grafana".into()].into(), ..Plan::default() }, children()).is_empty()
        );
    }

    #[test]
    fn leftovers_are_what_has_no_owner_and_is_surely_ours() {
        assert_eq!(kinds_of(leftovers(children())), ["Pod", "ClusterRole", "Secret"]);
    }
}
