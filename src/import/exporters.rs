//! node-exporter and kube-state-metrics.

use serde_json::Value;

use super::draft::{Draft, Reading};
use super::manifest::Manifest;
use super::old_stack::OldStack;
use super::pod_template::{self, Particulars, as_extra_arg, flags, main_container};
use super::report::Verdict;
use crate::model::component::Component;
use crate::model::object::{items, text};
use crate::model::spec::NodeExporter;
use crate::render::kube_state_resources;

/// Where our node-exporter has the node's root.
const HOST: &str = "/host";
const SPARE_PORTS: [u32; 2] = [9110, 9111];

pub fn carry(old: &OldStack, draft: &mut Draft) {
    if let Some(workload) = old.program(Component::NodeExporter) {
        pod_template::carry(old, Component::NodeExporter, workload, &OldNodeExporter(workload), draft);
        let pods = workload.pod_spec().to_string();
        let free = [NodeExporter::default().port]
            .into_iter()
            .chain(SPARE_PORTS)
            .find(|port| !pods.contains(&port.to_string()));
        let names_port = pods.contains("listen-address") || pods.contains("containerPort");
        let port = free.filter(|_| names_port).unwrap_or(SPARE_PORTS[0]);
        draft.set("nodeExporter.port", port);
        draft.report.warn(format!(
            "Narthex's node-exporter listens on port {port}, so that both can run, and a firewall must let that \
             through. Its label instance is the node's name"
        ));
    }
    if let Some(workload) = old.program(Component::KubeStateMetrics) {
        pod_template::carry(old, Component::KubeStateMetrics, workload, &OldKubeStateMetrics, draft);
        if !main_container(Component::KubeStateMetrics, workload)["args"].to_string().contains("--resources") {
            draft
                .report
                .warn(format!("Narthex's kube-state-metrics exports only {}", kube_state_resources().join(", ")));
        }
    }
}

fn ours() -> (Verdict, String) {
    (Verdict::NotNeeded, "Narthex sets this itself".into())
}

struct OldNodeExporter<'a>(&'a Manifest);

impl OldNodeExporter<'_> {
    /// The node's directory behind a mount, if it is one that our mount of the root shows too.
    fn on_node(&self, mount: &Value) -> Option<&str> {
        let volume = items(&self.0.pod_spec()["volumes"]).iter().find(|volume| volume["name"] == mount["name"])?;
        volume["hostPath"]["path"].as_str().map(|path| path.trim_end_matches('/'))
    }

    fn mounts(&self) -> &[Value] {
        items(&main_container(Component::NodeExporter, self.0)["volumeMounts"])
    }

    /// A path in the old container, in ours.
    fn moved(&self, path: &str) -> String {
        let inside = |mount: &Value| {
            path.strip_prefix(text(&mount["mountPath"])).filter(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let closest =
            self.mounts().iter().filter_map(|mount| Some((mount, inside(mount)?))).min_by_key(|(_, rest)| rest.len());
        match closest.map(|(mount, rest)| (self.mount_path(text(&mount["mountPath"])), self.on_node(mount), rest)) {
            Some((Some(place), _, rest)) => format!("{place}{rest}"),
            Some((None, Some(directory), rest)) => format!("{HOST}{directory}{rest}"),
            _ => path.to_owned(),
        }
    }
}

impl Particulars for OldNodeExporter<'_> {
    fn container(&self, container: &mut Reading) {
        if items(container.peek("env")).iter().all(|variable| variable["name"] == "HOST_IP") {
            container.not_needed("env", "Narthex's listens on every address");
        }
        flags(container, |container, flag, value| {
            let collector = flag
                .trim_start_matches("no-")
                .strip_prefix("collector.")
                .filter(|it| !it.contains('.') && value.is_none());
            if let Some(name) = collector {
                let list =
                    format!("nodeExporter.collectors.{}", if flag.starts_with("no-") { "disabled" } else { "enabled" });
                container.draft.push(&list, name);
                (Verdict::Carried, list)
            } else if flag.starts_with("path.") || flag == "web.listen-address" {
                ours()
            } else {
                as_extra_arg(container, current_name(flag), value.map(|value| self.moved(value)).as_deref())
            }
        });
    }

    /// Nothing can be mounted inside the node's root, which is read-only.
    fn mount_path(&self, old: &str) -> Option<String> {
        let mount = self.mounts().iter().find(|mount| mount["mountPath"] == old)?;
        match old.strip_prefix(HOST).filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            None => Some(old.to_owned()),
            Some(_) if self.on_node(mount).is_some() => None,
            Some(rest) => Some(format!("/mnt{rest}")),
        }
    }
}

/// node-exporter refuses the former name of a flag beside the present one, which Narthex sets.
fn current_name(flag: &str) -> &str {
    match flag {
        "collector.filesystem.ignored-mount-points" => "collector.filesystem.mount-points-exclude",
        "collector.netdev.device-blacklist" => "collector.netdev.device-exclude",
        flag => flag,
    }
}

struct OldKubeStateMetrics;

impl Particulars for OldKubeStateMetrics {
    fn container(&self, container: &mut Reading) {
        flags(container, |container, flag, value| match (flag, value.unwrap_or_default()) {
            ("port" | "host" | "telemetry-port" | "telemetry-host", _) => ours(),
            ("pod" | "pod-namespace" | "shard" | "total-shards", _) => {
                (Verdict::NotCarried, "Narthex runs one pod".into())
            }
            ("metric-labels-allowlist", list) => allowlist(container, "metricLabelsAllowlist", list),
            ("metric-annotations-allowlist", list) => allowlist(container, "metricAnnotationsAllowlist", list),
            ("resources", list) => resources(container, list),
            _ => {
                if flag.starts_with("custom-resource-state") {
                    let account = container.draft.id.child_name(Component::KubeStateMetrics.name());
                    container.warn(format!("grant the ServiceAccount {account} the custom resources that it exports"));
                }
                as_extra_arg(container, flag, value)
            }
        });
    }

    fn mount_path(&self, old: &str) -> Option<String> {
        Some(old.to_owned())
    }
}

fn allowlist(container: &mut Reading, field: &str, list: &str) -> (Verdict, String) {
    let target = container.own(field);
    list.split_inclusive(']').for_each(|entry| container.draft.push(&target, entry.trim_start_matches([',', ' '])));
    (Verdict::Carried, target)
}

fn resources(container: &mut Reading, list: &str) -> (Verdict, String) {
    let known = kube_state_resources();
    let (kept, lost): (Vec<_>, Vec<_>) = list.split(',').partition(|resource| known.contains(resource));
    let carried = match kept.len() {
        count if count == 0 || count >= known.len() => ours(),
        _ => as_extra_arg(container, "resources", Some(&kept.join(","))),
    };
    if lost.is_empty() {
        return carried;
    }
    let fix =
        "For those that you need, give --resources in kubeStateMetrics.extraArgs and grant them to its ServiceAccount";
    (Verdict::NotCarried, format!("Narthex's exports no series of {}. {fix}", lost.join(", ")))
}
