//! `nodeExporter` and `exporters`.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::VolumeMount;

use super::pod_template::Own;
use super::{entry_names, interval, optional, port, required, workload};
use crate::fault::Faults;
use crate::model::component::Component;
use crate::model::exporter::Exporter;
use crate::model::spec::Spec;
use crate::monitors::check_relabelings;
use crate::syntax::names;

pub fn check(spec: &Spec, faults: &mut Faults) {
    port("nodeExporter.port", spec.node_exporter.port, faults);
    entry_names("exporters", spec.exporters.iter().map(|exporter| exporter.name.as_str()), faults);
    for (index, exporter) in spec.exporters.iter().enumerate() {
        let path = format!("exporters[{index}]");
        entry(&path, exporter, faults);
        pod(&path, exporter, faults);
    }
    host_ports(spec, faults);
}

fn entry(path: &str, exporter: &Exporter, faults: &mut Faults) {
    let at = |field: &str| format!("{path}.{field}");
    image(&at("image"), &exporter.image, faults);
    if !["", "Always", "IfNotPresent", "Never"].contains(&&*exporter.image_pull_policy) {
        faults.add(at("imagePullPolicy"), "must be Always, IfNotPresent or Never");
    }
    port(&at("port"), exporter.port, faults);
    if !exporter.path.is_empty() && (!exporter.path.starts_with('/') || exporter.path.contains(['?', '#'])) {
        faults.add(at("path"), "must start with / and have no ? or #, as in /metrics");
    }
    if let Some(selector) = &exporter.follow_pods {
        selector.validate(&at("followPods"), faults);
    }
    optional(&at("serviceAccountName"), &exporter.service_account_name, names::dns_subdomain, faults);
    if !exporter.scrape_interval.is_empty() {
        interval(&at("scrapeInterval"), &exporter.scrape_interval, faults);
    }
    check_relabelings(&exporter.relabelings, &at("relabelings"), faults);
    check_relabelings(&exporter.metric_relabelings, &at("metricRelabelings"), faults);
    let added = exporter.sidecars.iter().chain(&exporter.init_containers).map(|container| container.name.as_str());
    let containers = Vec::from_iter([Component::Exporter.name()].into_iter().chain(added));
    workload::check(path, exporter.workload(), &Own { containers: &containers, ..Own::default() }, faults);
    if !exporter.service_account_name.is_empty() && !exporter.service_account_annotations.is_empty() {
        faults.add(
            at("serviceAccountAnnotations"),
            "can't be used with serviceAccountName; annotate that account yourself",
        );
    }
}

fn pod(path: &str, exporter: &Exporter, faults: &mut Faults) {
    let mut variables = BTreeSet::new();
    for (index, variable) in exporter.env.iter().enumerate() {
        let path = format!("{path}.env[{index}].name");
        if variable.name.is_empty() || variable.name.contains('=') {
            faults.add(path, "is required, and can't contain =");
        } else if !variables.insert(&variable.name) {
            faults.add(path, format!("{:?} is used twice", variable.name));
        }
    }
    entry_names(&format!("{path}.volumes"), exporter.volumes.iter().map(|volume| volume.name.as_str()), faults);
    mounts(path, &exporter.volume_mounts, exporter, faults);
    let mut taken = BTreeSet::from([Component::Exporter.name()]);
    for (field, containers) in [("initContainers", &exporter.init_containers), ("sidecars", &exporter.sidecars)] {
        for (index, container) in containers.iter().enumerate() {
            let (path, name) = (format!("{path}.{field}[{index}]"), container.name.as_str());
            if faults.check(format!("{path}.name"), names::dns_label(name)).is_some() && !taken.insert(name) {
                faults.add(format!("{path}.name"), format!("another container of the pod is named {name:?}"));
            }
            image(&format!("{path}.image"), container.image.as_deref().unwrap_or_default(), faults);
            mounts(&path, container.volume_mounts.as_deref().unwrap_or_default(), exporter, faults);
        }
    }
}

fn mounts(path: &str, mounts: &[VolumeMount], exporter: &Exporter, faults: &mut Faults) {
    for (index, mount) in mounts.iter().enumerate() {
        let path = format!("{path}.volumeMounts[{index}]");
        if !exporter.volumes.iter().any(|volume| volume.name == mount.name) {
            faults.add(format!("{path}.name"), format!("no volume is named {:?}; add it to volumes", mount.name));
        }
        required(&format!("{path}.mountPath"), &mount.mount_path, faults);
    }
}

fn image(path: &str, image: &str, faults: &mut Faults) {
    if image.is_empty() || image.contains(char::is_whitespace) {
        faults.add(path, "must name an image, such as example.com/disk-exporter:1");
    }
}

/// Exporters that choose their nodes may never meet. If they do, the scheduler's refusal reaches the status.
fn host_ports(spec: &Spec, faults: &mut Faults) {
    let node_exporter = &spec.node_exporter;
    let mut users: BTreeMap<u32, (String, bool)> = BTreeMap::new();
    if node_exporter.enabled {
        users.insert(node_exporter.port, ("nodeExporter".into(), node_exporter.node_selector.is_empty()));
    }
    for (index, exporter) in spec.exporters.iter().enumerate().filter(|(_, entry)| entry.enabled && entry.host_network)
    {
        let everywhere = exporter.follow_pods.is_none() && exporter.node_selector.is_empty();
        let path = format!("exporters[{index}]");
        match users.get(&exporter.port) {
            Some((other, other_everywhere)) if everywhere || *other_everywhere => faults.add(
                format!("{path}.port"),
                format!("{other} also uses port {} on the host network; choose another", exporter.port),
            ),
            _ => {
                users.insert(exporter.port, (path, everywhere));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::validate::faulty_paths;

    #[test]
    fn names_each_fault() {
        let paths = faulty_paths(json!({"exporters": [{
            "name": "Disk", "imagePullPolicy": "always", "path": "metrics", "scrapeInterval": "soon",
            "relabelings": [{"action": "explode"}], "env": [{"name": "A"}, {"name": "A"}],
            "volumeMounts": [{"name": "absent", "mountPath": "/a"}], "sidecars": [{"name": "exporter"}],
        }]}));
        let fields = [
            "name",
            "image",
            "imagePullPolicy",
            "port",
            "path",
            "scrapeInterval",
            "relabelings[0].action",
            "env[1].name",
            "volumeMounts[0].name",
            "sidecars[0].name",
            "sidecars[0].image",
        ];
        assert_eq!(paths, fields.map(|field| format!("exporters[0].{field}")));
    }

    #[test]
    fn a_certain_clash_of_host_ports_is_refused() {
        let entry = |name| json!({"name": name, "image": "i", "port": 9100, "hostNetwork": true, "followPods": {}});
        assert!(faulty_paths(json!({"exporters": [entry("a"), entry("b")]})).is_empty());
        let paths = faulty_paths(json!({"nodeExporter": {"enabled": true}, "exporters": [entry("a")]}));
        assert_eq!(paths, ["exporters[0].port"]);
    }
}
