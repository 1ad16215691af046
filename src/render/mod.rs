//! A spec as Kubernetes objects. Pure: whatever comes from the cluster arrives in `Inputs`.

pub mod adapter;
pub mod alertmanager;
pub mod alerts;
pub mod autoscaler;
mod bucket;
mod entry;
pub mod exporter;
pub mod grafana;
pub mod jobs;
mod kube_state_metrics;
mod links;
mod node_exporter;
mod objects;
mod pod;
mod prometheus;
pub mod prometheus_config;
pub mod rbac;
mod receivers;
mod scraped;
mod stack;
#[cfg(test)]
pub mod testing;
mod thanos;
pub mod trial;

use std::collections::{BTreeMap, BTreeSet};

pub use self::kube_state_metrics::resource_names as kube_state_resources;
pub use self::links::Link;
pub use self::objects::DATA_VOLUME;
pub use self::pod::HOSTNAME;
pub use self::prometheus::size_limit;
pub use self::stack::{Stack, shard_suffix};
pub use self::thanos::receive::Ring;
use crate::model::autoscaler::Login;
use crate::model::component::Component;
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::monitors::Connections;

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
    /// An entry names Thanos Query, but no scaler of it exists or can be made.
    pub is_query_unscaled: bool,
    pub alertmanager: alertmanager::copy::ConfigCopy,
    /// Further replicas wait until the first one can hand them its silences.
    pub is_alertmanager_alone: bool,
    /// It works on the bucket, so ours must not.
    pub has_other_compactor: bool,
    /// None for the size that the spec gives.
    pub ring: Option<Ring>,
    pub grafana: grafana::GrafanaInputs,
    /// How Thanos Ruler signs in to existing Alertmanagers.
    pub connections: Connections,
    /// Those whose StatefulSet the first release made. Telling them their address would restart them unasked.
    pub linking_to_pods: BTreeSet<Component>,
}

/// Every object of the stack, apart from the delivered config, in the order of applying.
pub fn render(stack: &Stack, inputs: &Inputs) -> Vec<Object> {
    Component::running(stack.spec)
        .flat_map(|component| objects_of(component, stack, inputs))
        .map(trial::marked)
        .collect()
}

fn objects_of(component: Component, stack: &Stack, inputs: &Inputs) -> Vec<Object> {
    let has_url = component.web(stack.spec).is_some_and(|web| !web.external_url.is_empty());
    let has_links = has_url || !inputs.linking_to_pods.contains(&component);
    let ring = inputs.ring.unwrap_or(Ring::at_rest(stack.spec.ingesters()));
    match component {
        Component::Prometheus => prometheus::render(stack, &inputs.credentials, inputs.smallest_volume, has_links),
        Component::NodeExporter => node_exporter::render(stack),
        Component::Exporter => exporter::render(stack, &inputs.placements),
        Component::Autoscaler => autoscaler::render(stack, &inputs.scalers),
        Component::ThanosQuery => thanos::query::render(stack, inputs.is_query_unscaled),
        Component::ThanosIngester => thanos::receive::ingesters(stack, &inputs.credentials, ring),
        Component::ThanosRouter => thanos::receive::routers(stack, ring),
        Component::ThanosStore => thanos::bucket_readers::store(stack, &inputs.credentials),
        Component::ThanosCompactor if inputs.has_other_compactor => Vec::new(),
        Component::ThanosCompactor => thanos::bucket_readers::compactor(stack, &inputs.credentials),
        Component::ThanosRuler => thanos::ruler::render(stack, &inputs.credentials, &inputs.connections),
        Component::Alertmanager => {
            alertmanager::render(stack, &inputs.alertmanager, inputs.is_alertmanager_alone, has_links)
        }
        Component::Grafana => grafana::render(stack, &inputs.grafana),
        Component::KubeStateMetrics => kube_state_metrics::render(stack),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::testing::with_stack;
    use super::*;
    use crate::model::component::Program;
    use crate::model::kinds;

    #[test]
    fn every_component_gives_its_pods_the_users_settings_and_only_kinds_that_are_watched() {
        let mut spec =
            json!({"storage": {"backend": "gcs"}, "hub": {"enabled": true}, "imagePullSecrets": ["registry"]});
        for section in Program::ALL.iter().filter_map(|program| program.facts().section) {
            spec[section.path] = json!({
                "enabled": true,
                "priorityClassName": section.path,
                "extraArgs": ["--price=$(A)"],
                "secrets": ["my.secret"],
                "serviceAccountAnnotations": {"role": section.path},
                "podTemplate": {"spec": {"securityContext": {"runAsUser": null}}},
            });
        }
        spec["prometheus"]["shards"] = json!(2);
        with_stack(spec, |stack| {
            for component in Component::ALL {
                let Some(section) = component.facts().program.and_then(|program| program.facts().section) else {
                    continue;
                };
                assert!(component.runs(stack.spec), "this spec must switch {component:?} on");
                let objects = objects_of(*component, stack, &Inputs::default());
                assert!(objects.iter().all(|object| kinds::RENDERED.contains(&object.kind)), "{objects:?}");
                let workload = objects.iter().find(|object| object.is_workload()).unwrap();
                assert_eq!(workload.component(), component.name());
                let pod = &workload.json["spec"]["template"]["spec"];
                assert_eq!(pod["priorityClassName"], section.path);
                assert_eq!(pod["imagePullSecrets"], json!([{"name": "registry"}]));
                let last = |list: &str| pod["containers"][0][list].as_array().unwrap().last().unwrap();
                assert_eq!(last("args"), "--price=$$(A)");
                let program = component.facts().program.unwrap().name();
                assert_eq!(last("volumeMounts")["mountPath"], format!("/etc/{program}/secrets/my.secret"));
                assert_eq!(pod["securityContext"].get("runAsUser"), None);
                let is_its_account =
                    |it: &Object| it.kind == kinds::SERVICE_ACCOUNT && pod["serviceAccountName"] == it.name();
                let account = render(stack, &Inputs::default()).into_iter().find(is_its_account).unwrap();
                assert_eq!(account.annotation("role"), section.path);
            }
        });
    }

    #[test]
    fn beside_an_old_stack_nothing_leaves_the_cluster_and_no_claim_is_made() {
        let web = json!({"enabled": true, "externalUrl": "https://a.test", "ingress": {"enabled": true}});
        let seen = |side_by_side: bool| {
            let claims = json!({"prometheus-0": "a", "alertmanager-0": "b"});
            let spec = json!({
                "prometheus": web, "alerting": web, "storage": {"backend": "gcs", "subPath": "folder"},
                "takeover": {"sideBySide": side_by_side, "claims": claims},
            });
            let all = with_stack(spec, |stack| {
                let config = prometheus_config::main_file(stack, vec![json!({})], &Connections::default());
                json!(render(stack, &Inputs::default())).to_string() + &config
            });
            assert!(all.contains(r#""subPath":"folder""#));
            ["Ingress", "thanos", "volumeClaimTemplates", "remote_write", "alerting:"].map(|part| all.contains(part))
        };
        assert_eq!((seen(true), seen(false)), ([false; 5], [true; 5]));
    }
}
