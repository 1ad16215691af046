//! What a change would cost a hub or a member.

use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::fleet::link::HUB_WRITE;
use crate::model::spec::Spec;

/// Both specs are as they are carried out. `restarted` are the pods that the change replaces.
pub fn warnings(id: &ClusterId, before: &Spec, after: &Spec, restarted: &[String]) -> Vec<String> {
    let to_hub = |spec: &Spec| {
        let entry = spec.prometheus.remote_write.iter().find(|entry| entry["name"] == HUB_WRITE);
        entry.filter(|_| spec.upstream.is_set()).cloned()
    };
    let restarts = restarted.iter().any(|pod| pod.starts_with(&id.child_name(Component::Prometheus.name())));
    let loses_backlog = restarts
        || to_hub(before) != to_hub(after)
        || before.prometheus.external_labels != after.prometheus.external_labels;

    let warnings = [
        (
            to_hub(before).is_some() && after.upstream.is_set() && loses_backlog,
            "samples that have not reached the hub yet would never be sent; wait until UpstreamReady is True",
        ),
        (
            before.upstream.is_set() && !after.upstream.is_set(),
            "the hub would call this member Silent, until it is removed there with `narthex members remove`",
        ),
        (
            before.hub.enabled && before.prometheus.enabled && !(after.hub.enabled && after.prometheus.enabled),
            "every member would stop sending, and what it scrapes meanwhile would never reach this cluster",
        ),
        (
            !before.hub.enabled && after.hub.enabled,
            "as a hub it no longer scrapes Kubernetes; for that, let another MonitoringCluster join it",
        ),
        (
            before.uses_receive() && !after.uses_receive(),
            "the members' samples on the ingesters' volumes would no longer be queried",
        ),
        (
            after.uses_receive() && before.uses_receive() && after.ingesters() < before.ingesters(),
            "a removed ingester doesn't upload the samples that reached it late, so don't shrink just after an outage",
        ),
    ];
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::testing::cluster;

    fn warned(before: &Value, after: &Value, restarted: &str) -> String {
        let [before, after] = [before, after].map(|spec| serde_json::from_value(spec.clone()).unwrap());
        warnings(&cluster(), &before, &after, &[restarted.into()]).join("\n")
    }

    #[test]
    fn a_member_hears_of_each_change_that_loses_its_backlog() {
        let member = json!({"upstream": {"tokenSecret": "t"}, "prometheus": {"remoteWrite": [{"name": "hub"}]}});
        let mut labelled = member.clone();
        labelled["prometheus"]["externalLabels"] = json!({"a": "b"});
        assert_eq!(warned(&member, &member, "main-alertmanager-0"), "");
        assert!(warned(&member, &member, "main-prometheus-0").contains("never be sent"));
        assert!(warned(&member, &labelled, "").contains("never be sent"));
        assert!(warned(&member, &json!({}), "").contains("members remove"));
    }

    #[test]
    fn a_hub_that_closes_is_warned() {
        assert!(warned(&json!({"hub": {"enabled": true}}), &json!({}), "").contains("every member would stop"));
    }
}
