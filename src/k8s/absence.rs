//! Whether a kind is really absent. Its 404 proves nothing, because a proxy or a load balancer sends the same. The
//! proof is a successful reply that lacks the kind.

use serde_json::Value;

use super::Query;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, items};

/// What shows that there is nothing to list.
pub(super) enum Absence {
    /// No CRD served the kind at this version of the list of CRDs.
    Crd(String),
    /// Nothing that we may watch will tell when it ends.
    Unwatchable,
}

pub(super) fn crd_query(kind: Kind) -> Query {
    Query::all(kinds::CRD).fields(format!("metadata.name={}", crd_name(kind)))
}

fn crd_name(kind: Kind) -> String {
    format!("{}.{}", kind.plural, kind.group())
}

/// Every supported Kubernetes has all of its own kinds that we use.
pub(super) fn is_built_in(kind: Kind) -> bool {
    !kind.group().contains('.') || kind.group().ends_with(".k8s.io")
}

pub(super) fn serves(definition: &Object, kind: Kind) -> bool {
    let ours = kind.api_version.rsplit('/').next().unwrap_or_default();
    let is_ours = |version: &Value| version["name"] == ours && version["served"] == true;
    definition.name() == crd_name(kind)
        && definition.is_true("Established")
        && items(&definition.spec()["versions"]).iter().any(is_ours)
}

pub(super) fn lacks(groups: &Value, kind: Kind) -> bool {
    let mut versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    groups["kind"] == "APIGroupList" && !versions.any(|version| version["groupVersion"] == kind.api_version)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_crd_serves_a_kind_once_it_is_established_with_our_version() {
        let serves = |version: &str, served: bool, established: &str| {
            let definition = json!({
                "metadata": {"name": "scaledobjects.keda.sh"},
                "spec": {"versions": [{"name": version, "served": served}]},
                "status": {"conditions": [{"type": "Established", "status": established}]},
            });
            serves(&Object::of(kinds::CRD, definition), kinds::SCALED_OBJECT)
        };
        assert!(serves("v1alpha1", true, "True"));
        assert!(
            !serves("v2", true, "True") && !serves("v1alpha1", false, "True") && !serves("v1alpha1", true, "False")
        );
    }

    #[test]
    fn only_a_list_of_groups_can_lack_one() {
        let groups = json!({"kind": "APIGroupList", "groups": [{"versions": [{"groupVersion": "keda.sh/v1alpha1"}]}]});
        assert!(lacks(&groups, kinds::GATEWAY) && !lacks(&groups, kinds::SCALED_OBJECT));
        assert!(!lacks(&json!({}), kinds::GATEWAY));
    }

    #[test]
    fn the_kinds_of_kubernetes_itself_are_never_absent() {
        assert!([kinds::SECRET, kinds::HPA, kinds::INGRESS, kinds::CRD].into_iter().all(is_built_in));
        assert!(![kinds::GATEWAY, kinds::SERVICE_MONITOR, kinds::SCALED_OBJECT].into_iter().any(is_built_in));
    }
}
