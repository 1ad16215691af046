//! Grafana: its settings, data sources, plugins and volume. The dashboards are copied with the other content.

mod data_sources;
mod ini;

use serde_json::{Value, json};

use super::draft::{Draft, Reading};
use super::manifest::Manifest;
use super::old_stack::OldStack;
use super::pod_template::{self, Particulars, main_container};
use super::report::Verdict;
use super::volumes;
use crate::model::component::Component;
use crate::model::object::{items, text};
use crate::render::DATA_VOLUME;
use crate::render::grafana::STATE_DIRECTORY;
use crate::render::grafana::user_dashboards::LABEL;

/// The mounts under these have an equal in Narthex's pod.
const REPLACED: [&str; 6] = [
    "/etc/grafana/grafana.ini",
    "/etc/grafana/provisioning/da",
    "/var/lib/grafana",
    "/grafana-dashboard-definitions",
    "/tmp",
    "/var/log/grafana",
];
const PLUGINS: [&str; 3] = ["GF_INSTALL_PLUGINS", "GF_PLUGINS_PREINSTALL", "GF_PLUGINS_PREINSTALL_SYNC"];

struct OldGrafana<'a> {
    old: &'a OldStack<'a>,
    workload: &'a Manifest,
}

pub fn carry(old: &OldStack, draft: &mut Draft) {
    let Some(workload) = old.program(Component::Grafana) else { return };
    let grafana = OldGrafana { old, workload };
    pod_template::carry(old, Component::Grafana, workload, &grafana, draft);
    if let Some(file) =
        ["/etc/grafana/grafana.ini", "/etc/grafana"].into_iter().find_map(|path| grafana.mounted_at(path))
    {
        ini::carry(file, draft);
    }
    let labelled = ["ConfigMap", "Secret"].into_iter().flat_map(|kind| old.inventory.within(kind, old.namespace()));
    let labelled = labelled.filter(|object| !object.label("grafana_datasource").is_empty());
    let files = Vec::from_iter(grafana.mounts_under("/etc/grafana/provisioning/datasources").chain(labelled));
    data_sources::carry(old, &files, draft);
    grafana.dashboard_search(draft);
    grafana.volume(draft);
}

impl<'a> OldGrafana<'a> {
    fn mounts(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let (workload, mounts) =
            (self.workload, items(&main_container(Component::Grafana, self.workload)["volumeMounts"]));
        mounts.iter().map(move |mount| {
            let volume = items(&workload.pod_spec()["volumes"]).iter().find(|volume| volume["name"] == mount["name"]);
            (text(&mount["mountPath"]).trim_end_matches('/'), volume.unwrap_or(&Value::Null))
        })
    }

    /// The ConfigMap, Secret or claim of a volume.
    fn source(&self, volume: &Value) -> Option<&'a Manifest> {
        let sources = [
            ("ConfigMap", &volume["configMap"]["name"]),
            ("Secret", &volume["secret"]["secretName"]),
            ("PersistentVolumeClaim", &volume["persistentVolumeClaim"]["claimName"]),
        ];
        sources.into_iter().find_map(|(kind, name)| self.old.inventory.get(kind, self.old.namespace(), name.as_str()?))
    }

    fn mounted_at(&self, path: &str) -> Option<&'a Manifest> {
        self.mounts().find(|(place, _)| *place == path).and_then(|(_, volume)| self.source(volume))
    }

    fn mounts_under(&self, path: &str) -> impl Iterator<Item = &'a Manifest> {
        self.mounts().filter(move |(place, _)| place.starts_with(path)).filter_map(|(_, volume)| self.source(volume))
    }

    fn variable(&self, variable: &mut Reading) {
        let name = text(variable.peek("name")).to_owned();
        let reference = variable.peek("valueFrom.configMapKeyRef");
        let from_map = self.old.inventory.get("ConfigMap", self.old.namespace(), text(&reference["name"]));
        let value = from_map.map_or(variable.peek("value"), |map| &map.0["data"][text(&reference["key"])]).clone();
        if PLUGINS.contains(&name.as_str()) && value.is_string() {
            variable.whole(Verdict::Carried, "grafana.plugins");
            let plugins = text(&value).split(',').map(str::trim).filter(|plugin| !plugin.is_empty());
            plugins.for_each(|plugin| variable.draft.push("grafana.plugins", plugin.replace(' ', "@")));
        } else if name == "GF_SERVER_ROOT_URL" && value.is_string() {
            variable.whole(Verdict::Carried, "grafana.externalUrl");
            variable.draft.set("grafana.externalUrl", value);
        } else if name.starts_with("GF_SECURITY_ADMIN_") {
            let secret = variable.draft.id.child_name("grafana-admin");
            let advice = format!(
                "a database that is taken over keeps its users. A new one has admin, with the password in \
                 the Secret {secret}"
            );
            variable.whole(Verdict::NotCarried, advice);
        } else if name.starts_with("GF_PATHS_")
            || ["POD_IP", "GF_UNIFIED_STORAGE_INDEX_PATH", "GF_SERVER_SERVE_FROM_SUB_PATH"].contains(&name.as_str())
        {
            variable.whole(Verdict::NotNeeded, "Narthex sets what Grafana needs of this");
        } else {
            let whole = variable.whole(Verdict::Carried, "grafana.podTemplate.spec.containers");
            variable.patch_container(Component::Grafana.name(), "env", json!([whole]));
        }
    }

    /// What the chart's sidecar was told to look for.
    fn dashboard_search(&self, draft: &mut Draft) {
        let containers = items(&self.workload.pod_spec()["containers"]).iter();
        let Some(sidecar) = containers.into_iter().find(|it| text(&it["name"]).ends_with("sc-dashboard")) else {
            return;
        };
        let setting = |name: &str| {
            items(&sidecar["env"]).iter().find(|it| it["name"] == name).map_or("", |it| text(&it["value"]))
        };
        let mut carry = |name: &str, field: &str, value: Value| {
            let target = format!("grafana.dashboards.{field}");
            draft.set(&target, value);
            draft.report.add(self.workload, &format!("the dashboard sidecar's {name}"), Verdict::Carried, target);
        };
        match setting("NAMESPACE") {
            "" => {}
            "ALL" => carry("NAMESPACE", "namespaceSelector", json!({})),
            names => {
                let names = Vec::from_iter(names.split(','));
                let listed = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": names});
                carry("NAMESPACE", "namespaceSelector", json!({"matchExpressions": [listed]}));
            }
        }
        if !setting("FOLDER_ANNOTATION").is_empty() {
            carry("FOLDER_ANNOTATION", "folderAnnotation", json!(setting("FOLDER_ANNOTATION")));
        }
        if !["", LABEL].contains(&setting("LABEL")) {
            let advice = format!("Narthex reads the ConfigMaps with the label {LABEL}; give yours that");
            draft.report.add(self.workload, "the dashboard sidecar's LABEL", Verdict::NotCarried, advice);
        }
    }

    fn state_mount(&self) -> Option<&'a Value> {
        let mut mounts = items(&main_container(Component::Grafana, self.workload)["volumeMounts"]).iter();
        mounts.find(|mount| text(&mount["mountPath"]).trim_end_matches('/') == STATE_DIRECTORY)
    }

    fn can_take_volume(&self) -> bool {
        self.state_mount().is_some_and(|mount| text(&mount["subPath"]).is_empty())
    }

    fn volume(&self, draft: &mut Draft) {
        let volume = self.mounts().find(|(place, _)| *place == STATE_DIRECTORY).map(|(_, volume)| volume);
        let Some(name) = volume.and_then(|volume| volume["persistentVolumeClaim"]["claimName"].as_str()) else {
            return;
        };
        if !self.can_take_volume() {
            let advice = "Narthex's Grafana has its files at a volume's root. Move them there, and import again";
            draft.report.add(
                self.workload,
                &format!("the claim {name}, with its subPath"),
                Verdict::NotCarried,
                advice,
            );
            return;
        }
        volumes::take_over(draft, "grafana-0", name);
        // A claim that is larger than this stays as it is.
        draft.set("grafana.volumeSize", "1Gi");
        if let Some(claim) = self.mounted_at(STATE_DIRECTORY) {
            draft.read(claim, Component::Grafana, |spec| volumes::claim_spec(spec, "grafana"));
        }
    }
}

impl Particulars for OldGrafana<'_> {
    fn container(&self, container: &mut Reading) {
        container.each("env", |variable| self.variable(variable));
        if let [only] = items(container.peek("envFrom"))
            && only["prefix"].is_null()
            && let Some(secret) = only["secretRef"]["name"].as_str().map(String::from)
        {
            container.take("envFrom", Value::is_array, "grafana.envFromSecret");
            container.draft.set("grafana.envFromSecret", secret);
        }
    }

    fn mount_path(&self, old: &str) -> Option<String> {
        let is_replaced =
            old.trim_end_matches('/') == "/etc/grafana" || REPLACED.iter().any(|start| old.starts_with(start));
        (!is_replaced).then(|| old.to_owned())
    }

    fn own_volume(&self) -> Option<(&str, &str)> {
        let name = text(&self.state_mount()?["name"]);
        let mut volumes = items(&self.workload.pod_spec()["volumes"]).iter();
        let is_kept = volumes.find(|it| it["name"] == name).is_none_or(|it| it["persistentVolumeClaim"].is_object());
        Some((name, if is_kept && self.can_take_volume() { DATA_VOLUME } else { "state" }))
    }

    fn workload(&self, spec: &mut Reading) {
        if !self.can_take_volume() {
            spec.not_carried(
                "volumeClaimTemplates",
                "only a volume that has Grafana's files at its root is taken over",
            );
        }
        spec.each("volumeClaimTemplates", |template| {
            let claim = format!("{}-{}-0", text(template.peek("metadata.name")), self.workload.name());
            volumes::take_over(template.draft, "grafana-0", &claim);
            template.take("metadata", Value::is_object, "takeover.claims");
            template.inside("spec", |claim| volumes::claim_spec(claim, "grafana"));
            template.not_needed_any("it doesn't shape the claim");
        });
    }
}
