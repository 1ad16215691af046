//! A pod that shows whether a workload's new template can start, without touching what the running pods do.

use serde_json::{Value, json};

use super::objects::DATA_VOLUME;
use super::stack::Stack;
use super::{alertmanager, bucket, grafana, prometheus_config};
use crate::model::component::Component;
use crate::model::object::{Key, Object, items, text};
use crate::model::{kinds, labels, short_hash};

/// As its component, so that no Service, job or budget selects the pod.
pub const COMPONENT: &str = "trial";

/// By the volume's name: files with which a program scrapes, sends and stores nothing.
const IDLE_FILES: [(&str, &str, &str); 3] = [
    ("config", prometheus_config::MAIN_FILE, "global: {external_labels: {trial: narthex}}"),
    ("config", alertmanager::MAIN_FILE, "{route: {receiver: nobody}, receivers: [{name: nobody}]}"),
    ("bucket", bucket::FILE, "{type: FILESYSTEM, config: {directory: /no-bucket}}"),
];

/// Repeats the template's mark on its workload, because the mirror keeps no templates.
pub(super) fn marked(object: Object) -> Object {
    match text(&object.spec()["template"]["metadata"]["annotations"][labels::TRIED_TEMPLATE]).to_owned() {
        hash if hash.is_empty() => object,
        hash => object.with_annotation(labels::TRIED_TEMPLATE, &hash),
    }
}

/// A pod as the workload would make it, for the API server to judge in a dry run.
pub fn specimen(workload: &Object) -> Object {
    let template = &workload.spec()["template"];
    let key = Key::new(kinds::POD, workload.namespace(), &format!("{}-specimen", workload.name()));
    let mut pod = Object::new(&key, json!({"spec": template["spec"]}));
    for field in ["labels", "annotations"] {
        pod.json["metadata"][field] = template["metadata"][field].clone();
    }
    if workload.spec()["volumeClaimTemplates"].is_array() {
        let volumes = [pod.volumes(), &[json!({"name": DATA_VOLUME, "emptyDir": {}})]].concat();
        pod.json["spec"]["volumes"] = json!(volumes);
    }
    pod
}

/// Its name stands for its content. An idle program needs none of what the `resources` fields ask for.
pub fn pod(stack: &Stack, workload: &Object) -> Object {
    let (mut pod, typed) = (pod_with_resources(stack, workload), typed_resources(stack));
    for container in list(&mut pod.json["spec"], "containers") {
        if container.get("resources").is_some_and(|resources| typed.contains(resources)) {
            remove(container, "resources");
        }
    }
    pod
}

/// For a namespace that admits no pod without them.
pub fn pod_with_resources(stack: &Stack, workload: &Object) -> Object {
    let specimen = specimen(workload);
    let suffix = format!("trial-{}", short_hash(specimen.json.to_string(), 10));
    let mut pod = stack.id.object(stack.uid, kinds::POD, COMPONENT, &suffix, json!({"spec": specimen.spec()}));
    let mut all_labels = specimen.labels();
    all_labels.retain(|key, _| !key.starts_with("narthex.dev/"));
    all_labels.extend(pod.labels());
    pod.json["metadata"]["labels"] = json!(all_labels);
    pod.json["metadata"]["annotations"] = specimen.json["metadata"]["annotations"].clone();

    let files = own_files(stack, workload);
    for (index, (.., content)) in files.iter().enumerate() {
        pod = pod.with_annotation(&file_annotation(index), content);
    }
    let spec = &mut pod.json["spec"];
    for volume in list(spec, "volumes") {
        detach(volume, &files);
    }
    fit_beside_running_pods(spec);
    pod
}

/// The claims that the template names. The trial pod mounts none of them.
pub fn claims(workload: &Object) -> Vec<Key> {
    let volumes = items(&workload.spec()["template"]["spec"]["volumes"]).iter();
    let names = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    names.map(|name| Key::new(kinds::CLAIM, workload.namespace(), name)).collect()
}

/// A refusal that says nothing about the template: the namespace has no room for one more pod.
pub fn lacks_quota(refusal: &str) -> bool {
    refusal.contains("exceeded quota")
}

/// A volume's name, a path in it, and the content.
type File = (&'static str, &'static str, String);

/// What the trial pod carries in its annotations, in place of what the running pods read.
fn own_files(stack: &Stack, workload: &Object) -> Vec<File> {
    match workload.label(labels::COMPONENT) {
        name if name == Component::Exporter.name() => Vec::new(),
        name if name == Component::Grafana.name() => grafana::tried_files(stack).into(),
        _ => IDLE_FILES.map(|(volume, path, content)| (volume, path, content.to_owned())).into(),
    }
}

fn remove(parent: &mut Value, field: &str) {
    parent.as_object_mut().and_then(|fields| fields.remove(field));
}

fn file_annotation(index: usize) -> String {
    format!("narthex.dev/file-{index}")
}

fn list<'a>(parent: &'a mut Value, name: &str) -> impl Iterator<Item = &'a mut Value> {
    parent.get_mut(name).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Takes it away from claims, the bucket and the real config.
fn detach(volume: &mut Value, files: &[File]) {
    let name = volume["name"].clone();
    let files = files.iter().enumerate().filter(|(_, (of, ..))| name == *of);
    let files = Vec::from_iter(files.map(|(index, (_, path, _))| {
        json!({"path": path, "fieldRef": {"fieldPath": format!("metadata.annotations['{}']", file_annotation(index))}})
    }));
    if !files.is_empty() {
        *volume = json!({"name": name, "downwardAPI": {"items": files}});
    } else if ["persistentVolumeClaim", "ephemeral"].iter().any(|source| volume.get(source).is_some()) {
        *volume = json!({"name": name, "emptyDir": {}});
    }
}

fn typed_resources(stack: &Stack) -> Vec<Value> {
    let of_components = Component::ALL.iter().flat_map(|component| component.settings(stack.spec));
    let others = stack.spec.exporters.iter().map(|exporter| exporter.workload());
    let all = of_components.chain(others).chain([stack.spec.thanos.sidecar.workload()]);
    all.map(|settings| json!(settings.resources)).collect()
}

/// Gives up what only one pod can have: the node's ports, and a place among the replicas.
fn fit_beside_running_pods(spec: &mut Value) {
    remove(spec, "hostNetwork");
    // It then counts no pod, but its key must still be on a node.
    for constraint in list(spec, "topologySpreadConstraints") {
        ["labelSelector", "matchLabelKeys"].into_iter().for_each(|field| remove(constraint, field));
    }
    spec.get_mut("affinity").into_iter().for_each(|affinity| remove(affinity, "podAntiAffinity"));
    spec["terminationGracePeriodSeconds"] = json!(1);
    for kind in ["initContainers", "containers"] {
        for container in list(spec, kind) {
            list(container, "ports").for_each(|port| remove(port, "hostPort"));
            let is_peer = |argument: &Value| text(argument).starts_with(alertmanager::PEER_FLAG);
            let arguments = Vec::from_iter(items(&container["args"]).iter().filter(|it| !is_peer(it)).cloned());
            container.get_mut("args").into_iter().for_each(|args| *args = json!(arguments));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::testing::with_stack;
    use crate::render::{Inputs, render};

    #[test]
    fn grafanas_trial_brings_its_own_files_and_keeps_the_keys_of_its_spread() {
        let spread = json!([{"topologyKey": "zone", "maxSkew": 1, "labelSelector": {}}]);
        let volumes = json!([{"name": "mine", "persistentVolumeClaim": {"claimName": "kept"}}]);
        let template = json!({"spec": {"topologySpreadConstraints": spread, "volumes": volumes}});
        let grafana = json!({"enabled": true, "settings": {"log": {"level": "loud"}}, "podTemplate": template});
        with_stack(json!({"grafana": grafana}), |stack| {
            let mut waiting = render(stack, &Inputs::default());
            waiting.retain(|object| !object.annotation(labels::TRIED_TEMPLATE).is_empty());
            let names = Vec::from_iter(waiting.iter().map(Object::name));
            assert_eq!(names, ["main-grafana-datasources", "main-grafana-settings", "main-grafana"]);
            let pod = pod(stack, &waiting[2]);
            assert!(pod.annotation(&file_annotation(1)).contains("loud"));
            assert!(names[..2].iter().all(|name| !pod.spec().to_string().contains(name)));
            assert_eq!(pod.spec()["topologySpreadConstraints"], json!([{"topologyKey": "zone", "maxSkew": 1}]));
            assert_eq!(claims(&waiting[2])[0].name, "kept");
        });
    }

    #[test]
    fn a_trial_pod_has_the_flags_but_no_data_no_peers_and_no_place_in_any_workload() {
        let settings = json!({"enabled": true, "extraArgs": ["--mine"], "resources": {"requests": {"memory": "64Gi"}}});
        let mut spec = json!({"mode": "HighlyAvailable", "storage": {"backend": "gcs"}});
        ["prometheus", "alerting", "thanos", "nodeExporter"].iter().for_each(|name| spec[name] = settings.clone());
        with_stack(spec, |stack| {
            let mut workloads = render(stack, &Inputs::default());
            workloads.retain(Object::is_workload);
            assert_eq!(workloads.len(), 6);
            for workload in &workloads {
                assert_ne!(workload.annotation(labels::TRIED_TEMPLATE), "");
                let pod = pod(stack, workload);
                assert!(!workloads.iter().any(|workload| workload.selects(&pod)));
                let spec = pod.spec().to_string();
                assert!(spec.contains("--mine"));
                assert!(pod_with_resources(stack, workload).spec().to_string().contains("64Gi"));
                for part in ["secretName", "projected", "--cluster.peer", "hostPort", "hostNetwork", "64Gi"] {
                    assert!(!spec.contains(part), "{part} in {spec}");
                }
            }
        });
    }
}
