//! `podTemplate`: its shape, and that it leaves alone what the data and the config depend on.

use std::path::Path;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::{Value, json};

use super::extra_args::Reserved;
use crate::fault::Faults;
use crate::model::labels;
use crate::model::object::{items, text};
use crate::syntax::decode::{decode, join};
use crate::syntax::strategic_merge::{DIRECTIVE, merge, merge_key};

/// What is Narthex's own in a workload's pods.
#[derive(Default)]
pub struct Own<'a> {
    pub containers: &'a [&'a str],
    pub flags: &'a [Reserved],
    /// The names of the volumes with its config and data, and where they are mounted.
    pub volumes: &'a [&'a str],
    pub mounts: &'a [&'a str],
    /// Those of the mounts in which another would hide data.
    pub data: &'a [&'a str],
}

pub fn check(path: &str, template: &Value, own: &Own, faults: &mut Faults) {
    let mut plain = json!({});
    merge(&mut plain, template);
    let shape = decode::<PodTemplateSpec>(&plain, path);
    if let Err(found) = shape {
        return faults.extend(found);
    }
    directives_and_keys(path, "", template, faults);
    let mut keep = |path: String, part: Option<&Value>| {
        if part.is_some_and(discards) {
            faults.add(path, "would remove what Narthex has set there; name only what you add or change");
        }
    };
    for pointer in
        ["", "/metadata", "/metadata/labels", "/metadata/annotations", "/spec", "/spec/containers", "/spec/volumes"]
    {
        keep(format!("{path}{}", pointer.replace('/', ".")), template.pointer(pointer));
    }
    metadata(&join(path, "metadata"), &template["metadata"], faults);
    spec(&join(path, "spec"), &template["spec"], own, faults);
}

/// Whether this part of a patch takes the place of all that was there.
fn discards(part: &Value) -> bool {
    part.is_null() || !part[DIRECTIVE].is_null() || items(part).contains(&json!({DIRECTIVE: "replace"}))
}

fn directives_and_keys(path: &str, name: &str, part: &Value, faults: &mut Faults) {
    if part.get(DIRECTIVE).is_some_and(|directive| directive != "replace" && directive != "delete") {
        faults.add(join(path, DIRECTIVE), "must be replace or delete");
    }
    for (name, inner) in part.as_object().into_iter().flatten() {
        directives_and_keys(&join(path, name), name, inner, faults);
    }
    let Some(key) = merge_key(name) else { return };
    for (index, item) in items(part).iter().enumerate() {
        let path = format!("{path}[{index}]");
        if item[key].is_null() && item[DIRECTIVE] != "replace" {
            faults.add(join(&path, key), "is required, because the items of this list are matched by it");
        }
        directives_and_keys(&path, "", item, faults);
    }
}

pub fn is_reserved(key: &str) -> bool {
    key.starts_with("narthex.dev/") || [labels::MANAGED_BY, labels::COMPONENT, labels::INSTANCE].contains(&key)
}

fn metadata(path: &str, metadata: &Value, faults: &mut Faults) {
    for (field, map) in metadata.as_object().into_iter().flatten() {
        let path = join(path, field);
        if !["labels", "annotations", DIRECTIVE].contains(&field.as_str()) {
            faults.add(&path, "can't be set; a template takes labels and annotations");
        }
        for key in map.as_object().into_iter().flat_map(|map| map.keys()).filter(|key| is_reserved(key)) {
            faults.add(join(&path, key), "Narthex sets this itself; choose another");
        }
    }
}

fn spec(path: &str, spec: &Value, own: &Own, faults: &mut Faults) {
    for field in ["restartPolicy", "activeDeadlineSeconds"].into_iter().filter(|field| spec.get(field).is_some()) {
        faults.add(join(path, field), "can't be set, because these pods always run");
    }
    for (index, volume) in items(&spec["volumes"]).iter().enumerate() {
        if own.volumes.contains(&text(&volume["name"])) {
            faults.add(
                format!("{path}.volumes[{index}].name"),
                "is the volume with the data or the config; choose another",
            );
        }
    }
    for list in ["initContainers", "containers"] {
        for (index, patch) in items(&spec[list]).iter().enumerate() {
            container(&format!("{path}.{list}[{index}]"), patch, own, faults);
        }
    }
}

fn container(path: &str, patch: &Value, own: &Own, faults: &mut Faults) {
    if !own.containers.contains(&text(&patch["name"])) {
        if patch["name"].is_string() && patch["image"].is_null() && patch[DIRECTIVE].is_null() {
            let choice = match own.containers {
                [] => "change a role's container in that role's own podTemplate".to_owned(),
                names => format!("name one of the pod's own: {}", names.join(", ")),
            };
            faults.add(join(path, "image"), format!("is required for a new container. Or {choice}"));
        }
        return;
    }
    if discards(patch) {
        faults.add(join(path, DIRECTIVE), "can't be used on Narthex's own container");
    }
    if patch.get("args").is_some() {
        faults.add(join(path, "args"), "would replace every flag; use extraArgs");
    }
    let is_own = |mount: &Value| {
        let place = Path::new(text(&mount["mountPath"]));
        own.mounts.iter().any(|own| place == Path::new(own)) || own.data.iter().any(|data| place.starts_with(data))
    };
    if patch.get("volumeMounts").is_some_and(|mounts| discards(mounts) || items(mounts).iter().any(is_own)) {
        faults.add(join(path, "volumeMounts"), format!("must leave {} as they are", own.mounts.join(" and ")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::validate::faulty_paths;

    fn faulty(template: Value) -> String {
        faulty_paths(json!({"prometheus": {"podTemplate": template}})).join(" ").replace("prometheus.podTemplate.", "")
    }

    #[test]
    fn no_mount_hides_a_part_of_the_data() {
        let mounting = |place: &str| {
            let mounts = json!([{"name": "mine", "mountPath": place}]);
            faulty(json!({"spec": {"containers": [{"name": "prometheus", "volumeMounts": mounts}]}}))
        };
        assert_eq!(["/data/wal", "/database"].map(mounting), ["spec.containers[0].volumeMounts", ""]);
    }

    #[test]
    fn what_only_adds_or_changes_passes() {
        let own =
            json!({"name": "prometheus", "env": [{"name": "A", "value": "1"}], "resources": {"limits": {"cpu": 1}}});
        let context = json!({"runAsUser": null, "seccompProfile": {"$patch": "delete"}});
        let spec = json!({"securityContext": context, "containers": [own, {"name": "proxy", "image": "a"}]});
        assert_eq!(faulty(json!({"metadata": {"labels": {"team": "a"}}, "spec": spec})), "");
    }

    #[test]
    fn a_slip_is_named() {
        assert_eq!(faulty(json!({"spec": {"afinity": {}}})), "spec.afinity");
        assert_eq!(
            faulty(json!({"spec": {"containers": [{"name": "prom"}, {"image": "a"}]}})),
            "spec.containers[1].name spec.containers[0].image"
        );
        assert_eq!(faulty(json!({"spec": {"affinity": {"$patch": "merge"}}})), "spec.affinity.$patch");
    }

    #[test]
    fn the_data_the_config_and_the_selector_are_kept() {
        let own = |patch: Value| {
            let mut container = json!({"name": "prometheus"});
            container.as_object_mut().unwrap().extend(patch.as_object().unwrap().clone());
            json!({"spec": {"containers": [container]}})
        };
        for (template, path) in [
            (
                json!({"metadata": {"labels": {"app.kubernetes.io/name": null}}}),
                "metadata.labels.app.kubernetes.io/name",
            ),
            (json!({"spec": {"volumes": null}}), "spec.volumes"),
            (json!({"spec": {"containers": [{"$patch": "replace"}]}}), "spec.containers"),
            (json!({"spec": {"volumes": [{"name": "data", "emptyDir": {}}]}}), "spec.volumes[0].name"),
            (own(json!({"$patch": "delete"})), "spec.containers[0].$patch"),
            (own(json!({"args": ["--a"]})), "spec.containers[0].args"),
            (own(json!({"volumeMounts": [{"name": "a", "mountPath": "/data/"}]})), "spec.containers[0].volumeMounts"),
        ] {
            assert_eq!(faulty(template), path);
        }
    }
}
