//! What objects are compiled for: the spec, as far as the pods that run allow.

use crate::model::component::Component;
use crate::model::environment::{prometheus_in, split_tag};
use crate::model::object::{Object, text};
use crate::model::workload::secrets_directory;
use crate::monitors::{Policy, SERVICE_ACCOUNT_DIRECTORY, Surroundings, is_within};
use crate::render::prometheus_config::CONFIG_DIRECTORY;
use crate::render::{Stack, alerts};
use crate::syntax::version::Version;

/// While no pod tells of its mounts or its address, what was `known` stands.
pub fn of(stack: &Stack, pods: &[&Object], known: &Surroundings) -> Policy {
    let mut policy = Policy::new(&stack.id.namespace, stack.spec, stack.environment);
    // While an older version still runs, the config must suit that one too.
    policy.version = versions(pods, Component::Prometheus).fold(policy.version, Version::min);
    let rulers = versions(pods, Component::ThanosRuler).map(|thanos| prometheus_in(Some(thanos)));
    policy.rules_version = policy.rules_version.map(|version| rulers.fold(version, Version::min));

    let own = Vec::from_iter(pods.iter().filter(|pod| pod.component() == Component::Prometheus.name()));
    let address = own.iter().map(|pod| text(&pod.status()["podIP"])).find(|address| !address.is_empty());
    let data_directory = &policy.surroundings.data_directory;
    let mut foreign_mounts =
        Vec::from_iter(own.iter().flat_map(|pod| pod.mount_paths(Component::Prometheus.name())).map(String::from));
    foreign_mounts.retain(|path| ![CONFIG_DIRECTORY, SERVICE_ACCOUNT_DIRECTORY, data_directory].contains(&&**path));
    // The spec says which of those there are to be.
    foreign_mounts.retain(|path| !is_within(path, &secrets_directory(Component::Prometheus.name())));
    if own.is_empty() {
        foreign_mounts.clone_from(&known.foreign_mounts);
    }
    foreign_mounts.extend_from_slice(&policy.surroundings.foreign_mounts);
    foreign_mounts.sort();
    foreign_mounts.dedup();
    policy.surroundings = Surroundings {
        foreign_mounts,
        is_ipv6: address.map_or(known.is_ipv6, |address| address.contains(':')),
        default_alerts: alerts::enabled_names(stack.spec),
        ..policy.surroundings
    };
    policy
}

/// An image has no version where a webhook pins digests.
fn versions(pods: &[&Object], component: Component) -> impl Iterator<Item = Version> {
    let own = pods.iter().filter(move |pod| pod.component() == component.name());
    let containers = own.filter_map(move |pod| pod.container(component.name()));
    containers.filter_map(|container| Version::parse(split_tag(text(&container["image"])).1).ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::pod;
    use crate::render::testing::with_stack;

    #[test]
    fn the_pods_decide_the_version_and_the_files_and_their_absence_changes_no_file() {
        let mut old = pod("prometheus", 0, json!({"podIP": "2001:db8::1"}));
        let mounts = [CONFIG_DIRECTORY, "/vault/secrets"].map(|path| json!({"mountPath": path}));
        old.json["spec"]["containers"] = json!([{"name": "prometheus", "image": "a:v3.6.0", "volumeMounts": mounts}]);
        with_stack(json!({"prometheus": {"version": "3.14.0", "shards": 2}}), |stack| {
            let policy = of(stack, &[&old], &Surroundings::default());
            assert_eq!((policy.version.minor, policy.rules_version.unwrap().minor), (6, 9));
            assert!(policy.surroundings.foreign_mounts == ["/vault/secrets"] && policy.surroundings.is_ipv6);
            let later = of(stack, &[], &policy.surroundings);
            assert!(later.version.minor == 14 && later.surroundings == policy.surroundings);
        });
    }
}
