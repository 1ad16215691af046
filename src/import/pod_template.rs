//! A Deployment or DaemonSet of the release, as one of Narthex's workloads.

use serde_json::{Value, json};

use super::draft::{Draft, Reading, Rule, section};
use super::manifest::Manifest;
use super::old_stack::OldStack;
use super::placement;
use super::report::Verdict;
use crate::model::component::Component;
use crate::model::object::{items, text};

const OURS: Rule = Rule::NotNeeded("Narthex sets this itself");
const OUR_VOLUMES: &str =
    "data config bucket host state tmp settings datasources providers own-dashboards user-dashboards";
/// The images of helpers that the charts add, and what Narthex does about each.
const HELPERS: [(&str, Verdict, &str); 2] = [
    ("k8s-sidecar", Verdict::NotNeeded, "Narthex brings the dashboards and data sources itself"),
    (
        "kube-rbac-proxy",
        Verdict::NotCarried,
        "Narthex's exporter asks for no token; keep others out with a NetworkPolicy or a firewall",
    ),
];

/// What is particular to one program.
pub trait Particulars {
    /// Reads its flags and variables.
    fn container(&self, container: &mut Reading);

    /// Where a volume is mounted now. None for one that Narthex's pod has its own of.
    fn mount_path(&self, old: &str) -> Option<String>;

    /// The old volume that our pod has under another name, with that name.
    fn own_volume(&self) -> Option<(&str, &str)> {
        None
    }

    /// Reads fields of the workload's spec that Narthex has no plain answer to.
    fn workload(&self, _: &mut Reading) {}
}

pub fn main_container(component: Component, workload: &Manifest) -> &Value {
    let containers = items(&workload.pod_spec()["containers"]);
    let runs_it = |container: &&Value| {
        text(&container["image"]).rsplit('/').next().is_some_and(|it| it.starts_with(component.name()))
    };
    let named = containers.iter().find(|container| container["name"] == component.name());
    named.or(containers.iter().find(runs_it)).unwrap_or(&Value::Null)
}

pub fn carry(old: &OldStack, component: Component, workload: &Manifest, own: &impl Particulars, draft: &mut Draft) {
    draft.set(&format!("{}.enabled", section(component)), true);
    draft.read(workload, component, |spec| {
        own.workload(spec);
        spec.skip_defaults(&json!({"replicas": 1}));
        spec.apply(&[
            ("replicas", Rule::NotCarried("Narthex runs one pod")),
            ("selector strategy updateStrategy revisionHistoryLimit progressDeadlineSeconds minReadySeconds", OURS),
            ("serviceName podManagementPolicy persistentVolumeClaimRetentionPolicy", OURS),
        ]);
        spec.inside("template", |template| {
            placement::metadata(template, "metadata");
            template.inside("spec", |pod| pod_spec(old, workload, own, pod));
        });
    });
}

fn pod_spec(old: &OldStack, workload: &Manifest, own: &impl Particulars, pod: &mut Reading) {
    let main = main_container(pod.component, workload);
    pod.apply(&[("automountServiceAccountToken enableServiceLinks restartPolicy hostPID hostIPC", OURS)]);
    pod.apply(&[("hostNetwork", if pod.component == Component::NodeExporter { OURS } else { Rule::Pod })]);
    placement::carry(old, workload, pod);
    placement::security_context(pod);
    let mut mounted = Vec::new();
    for list in ["containers", "initContainers"] {
        let target = pod.own(&format!("podTemplate.spec.{list}"));
        pod.each(list, |container| {
            let helper = HELPERS.iter().find(|(image, ..)| text(container.peek("image")).contains(image));
            if list == "containers" && *container.peek("name") == main["name"] {
                mounted.extend(main_settings(own, container));
            } else if let Some((_, verdict, remark)) = helper {
                container.whole(*verdict, *remark);
            } else if container.peek("name") == "init-chown-data" {
                container.whole(Verdict::NotNeeded, "fsGroup gives the pod its files");
            } else if container.peek("name") == "download-dashboards" {
                container.whole(
                    Verdict::NotCarried,
                    "put each dashboard that it fetches into a ConfigMap with the label grafana_dashboard",
                );
            } else {
                let mut whole = container.whole(Verdict::Carried, &target);
                let mounts = whole.get_mut("volumeMounts").and_then(Value::as_array_mut).into_iter().flatten();
                mounted.extend(mounts.map(|mount| rename(own, mount)));
                container.patch_pod(&json!({list: [whole]}));
            }
        });
    }
    let target = pod.own("podTemplate.spec.volumes");
    pod.each("volumes", |volume| {
        if own.own_volume().is_some_and(|(name, _)| volume.peek("name") == name) {
            volume.whole(Verdict::NotNeeded, "Narthex's pod has its own");
        } else if mounted.contains(volume.peek("name")) {
            let mut whole = volume.whole(Verdict::Carried, &target);
            rename(own, &mut whole);
            placement::warn_of_shared_claim(&whole, volume);
            volume.patch_pod(&json!({"volumes": [whole]}));
        } else {
            volume.whole(Verdict::NotNeeded, "no container that is carried over mounts it");
        }
    });
}

/// Gives a volume or a mount its name in our pod, and returns the old one.
fn rename(own: &impl Particulars, item: &mut Value) -> Value {
    let Some(name) = item.get_mut("name") else { return Value::Null };
    let new = match own.own_volume() {
        Some((old, ours)) if name == old => json!(ours),
        _ if OUR_VOLUMES.split(' ').any(|ours| name == ours) => json!(format!("imported-{}", text(name))),
        _ => name.clone(),
    };
    std::mem::replace(name, new)
}

/// Returns the names of the volumes that it still mounts.
fn main_settings(own: &impl Particulars, container: &mut Reading) -> Vec<Value> {
    let (name, target) = (container.component.name(), container.own("podTemplate.spec.containers"));
    container.name();
    placement::image(container, placement::program_of(container.component), name);
    container.apply(&[
        ("resources", Rule::Same),
        ("ports livenessProbe readinessProbe startupProbe terminationMessagePath terminationMessagePolicy", OURS),
    ]);
    match container.peek("securityContext.capabilities.add").is_null()
        && container.peek("securityContext.privileged") != true
    {
        true => container.apply(&[("securityContext", OURS)]),
        false => container
            .not_carried("securityContext", "Narthex drops every privilege; add one that is needed in the podTemplate"),
    }
    own.container(container);
    let mut mounted = Vec::new();
    container.each("volumeMounts", |mount| match own.mount_path(text(mount.peek("mountPath"))) {
        Some(path) if mount.peek("name").is_string() => {
            let mut whole = mount.whole(Verdict::Carried, &target);
            whole["mountPath"] = json!(path);
            mounted.push(rename(own, &mut whole));
            mount.patch_container(name, "volumeMounts", json!([whole]));
        }
        _ => drop(mount.whole(Verdict::NotNeeded, "Narthex's pod has its own")),
    });
    for field in ["env", "envFrom", "lifecycle"] {
        if let Some(value) = container.take(field, |_| true, &target) {
            container.patch_container(name, field, value);
        }
    }
    container.give_up(&format!("if you need it, add it to {target}"));
    mounted
}

/// Reads `args`. `judge` gets each flag's name and value, carries it, and gives the verdict.
pub fn flags(container: &mut Reading, mut judge: impl FnMut(&mut Reading, &str, Option<&str>) -> (Verdict, String)) {
    let Some(arguments) = container.take("args", Value::is_array, section(container.component)) else { return };
    let mut arguments = items(&arguments).iter().map(text).peekable();
    while let Some(argument) = arguments.next() {
        let (flag, value) = argument.split_once('=').map_or((argument, None), |(flag, value)| (flag, Some(value)));
        let value = value.or_else(|| arguments.next_if(|next| !next.starts_with('-')));
        let (verdict, remark) = judge(container, flag.trim_start_matches('-'), value);
        container.note(&format!("args[{flag}]"), verdict, remark);
    }
}

pub fn as_extra_arg(container: &mut Reading, flag: &str, value: Option<&str>) -> (Verdict, String) {
    container.add_flag(format!("--{flag}{}", value.map(|value| format!("={value}")).unwrap_or_default()));
    (Verdict::Carried, container.own("extraArgs"))
}
