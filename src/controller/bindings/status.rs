//! `status.bindings`, as prometheus-operator's CRDs define it.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::controller::write::verdicts::{Posted, Verdict};
use crate::model::clip;
use crate::model::cluster::ClusterId;
use crate::model::kinds::Kind;
use crate::model::object::{Object, items, text};
use crate::monitors::{GROUP, MonitorId, MonitorKind, Reader};

/// In the message of each of our conditions. The CRDs let a binding name only prometheus-operator's own resources.
const SIGNATURE: &str = "by MonitoringCluster";

/// The kind in the first API version that its CRD serves, if that has a status.
pub fn served_with_status(crd: &Object, kind: MonitorKind) -> Option<Kind> {
    let served = |api_version: &&'static str| {
        let is_it =
            |version: &&Value| api_version.rsplit('/').next() == version["name"].as_str() && version["served"] == true;
        Some((*api_version, items(&crd.spec()["versions"]).iter().find(is_it)?))
    };
    let (api_version, version) = kind.api_versions().iter().find_map(served)?;
    version["subresources"]["status"].is_object().then(|| Kind { api_version, ..kind.api_kind() })
}

/// The `stored` bindings of an object, with each cluster's verdict. Those of others stay, and so do those of a cluster
/// that has not posted yet.
pub fn bindings(
    id: &MonitorId,
    stored: &[Value],
    posted: &Posted,
    is_gone: impl Fn(&ClusterId) -> bool,
    now: Timestamp,
) -> Vec<Value> {
    let reader = id.kind.reader();
    let cluster_of = |binding: &Value| ClusterId::new(text(&binding["namespace"]), text(&binding["name"]));
    let mut wanted = stored.to_vec();
    wanted.retain(|binding| {
        let (cluster, is_ours) = (cluster_of(binding), text(&binding["conditions"][0]["message"]).contains(SIGNATURE));
        let is_over = is_gone(&cluster) || posted.get(&(cluster, reader)).is_some_and(|all| !all.contains_key(id));
        !(is_ours && is_over)
    });
    let resource = if reader == Reader::Prometheus { "prometheuses" } else { "alertmanagers" };
    for ((cluster, _), verdicts) in posted {
        let Some(verdict) = verdicts.get(id).filter(|_| !is_gone(cluster)) else { continue };
        let place =
            wanted.iter().position(|binding| binding["resource"] == resource && cluster_of(binding) == *cluster);
        let before = place.map_or(&Value::Null, |place| &wanted[place]["conditions"][0]);
        let binding = json!({
            "group": GROUP,
            "resource": resource,
            "namespace": cluster.namespace,
            "name": cluster.name,
            "conditions": [condition(cluster, verdict, before, now)],
        });
        match place {
            Some(place) => wanted[place] = binding,
            None => wanted.push(binding),
        }
    }
    wanted
}

fn condition(cluster: &ClusterId, verdict: &Verdict, before: &Value, now: Timestamp) -> Value {
    let mut condition = json!({"type": "Accepted", "observedGeneration": verdict.generation});
    match &verdict.fault {
        None => {
            (condition["status"], condition["message"]) =
                ("True".into(), format!("accepted {SIGNATURE} {cluster}").into())
        }
        Some(fault) => {
            (condition["status"], condition["reason"]) = ("False".into(), "InvalidConfiguration".into());
            condition["message"] = format!("rejected {SIGNATURE} {cluster}: {}", clip(fault, 1000)).into();
        }
    }
    let since = Some(&before["lastTransitionTime"]).filter(|_| before["status"] == condition["status"]);
    condition["lastTransitionTime"] = since.cloned().unwrap_or_else(|| format!("{now:.0}").into());
    condition
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::cluster;

    fn id() -> MonitorId {
        MonitorId::new(MonitorKind::Probe, "shop", "web")
    }

    fn posted(verdict: Option<Verdict>) -> Posted {
        [((cluster(), Reader::Prometheus), verdict.map(|verdict| (id(), verdict)).into_iter().collect())].into()
    }

    fn at(second: i64, stored: &[Value], posted: &Posted) -> Vec<Value> {
        bindings(&id(), stored, posted, |_| false, Timestamp::from_second(second).unwrap())
    }

    #[test]
    fn the_same_verdict_is_no_change_and_only_a_new_status_is_a_transition() {
        let accepted = |generation| posted(Some(Verdict { generation, fault: None }));
        let first = at(0, &[], &accepted(1));
        assert_eq!(at(60, &first, &accepted(1)), first);
        let edited = &at(60, &first, &accepted(2))[0]["conditions"][0];
        assert_eq!(
            (&edited["observedGeneration"], text(&edited["lastTransitionTime"])),
            (&json!(2), "1970-01-01T00:00:00Z")
        );
        let rejected =
            &at(60, &first, &posted(Some(Verdict { generation: 3, fault: Some("why".into()) })))[0]["conditions"][0];
        let said = ["status", "message", "lastTransitionTime"].map(|field| text(&rejected[field]));
        assert_eq!(said, ["False", "rejected by MonitoringCluster ns/main: why", "1970-01-01T00:01:00Z"]);
    }

    #[test]
    fn only_our_own_binding_is_removed_and_only_once_it_is_known_to_be_over() {
        let foreign = [json!({"resource": "prometheuses", "namespace": "ns", "name": "k8s", "conditions": [{}]})];
        let both = at(0, &foreign, &posted(Some(Verdict { generation: 1, fault: None })));
        assert_eq!((both.len(), at(0, &both, &Posted::new())), (2, both.clone()));
        assert_eq!(at(0, &both, &posted(None)), foreign);
        assert_eq!(bindings(&id(), &both, &Posted::new(), |_| true, Timestamp::UNIX_EPOCH), foreign);
    }
}
