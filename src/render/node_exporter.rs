//! node-exporter on every Linux node.

use serde_json::{Value, json};

use super::objects::daemon_set;
use super::pod::{self, Pod, listed};
use super::scraped::{PORT_NAME, Scraped, node_name_as};
use super::stack::Stack;
use crate::model::component::{Component, Program};
use crate::model::object::Object;
use crate::model::spec::{Collectors, NodeExporter};
use crate::model::{kinds, labels};

const NODE_EXPORTER: Component = Component::NodeExporter;

/// Each pod brings mounts and interfaces of its own, whose series would come and go with it.
const IGNORED_MOUNTS: &str = "^/(dev|proc|sys|run/(containerd|credentials|k3s)/.+|\
                              var/lib/(containerd|containers|docker)/.+|var/lib/kubelet/(pods|plugins)/.+)($|/)";
const IGNORED_INTERFACES: &str = "^(veth.+|cali[0-9a-f]+|lxc[0-9a-f]+)$";
const SYSTEM_BUS: &str = "unix:path=/host/run/dbus/system_bus_socket";

pub fn render(stack: &Stack) -> Vec<Object> {
    let settings = &stack.spec.node_exporter;
    let name = stack.id.child_name(NODE_EXPORTER.name());
    let selector = stack.labels(NODE_EXPORTER);
    let mut labels = settings.labels.clone();
    labels.extend(selector.clone());
    let scraped = Scraped { name: &name, labels: &labels, selector: &selector, port: settings.port };
    let of_metrics = listed(stack.spec.prometheus.scrape.relabelings_of("nodeExporter"));
    let endpoint = json!({"relabelings": [node_name_as("instance")], "metricRelabelings": of_metrics});
    let [service, monitor] = scraped.objects(stack, labels::COMPONENT, endpoint);
    let pods = stack.named_object(kinds::DAEMON_SET, &name, &labels, daemon_set(pod(stack)));
    // The label, even when empty, reserves a monitor for its own cluster.
    let objects = [service, monitor.with_label(labels::ENTRY, ""), pods];
    stack.account_if_asked_for(NODE_EXPORTER).into_iter().chain(objects).collect()
}

fn pod<'a>(stack: &'a Stack) -> Pod<'a> {
    let pod = stack
        .pod(NODE_EXPORTER)
        .tried_if(stack.spec.node_exporter.collectors != Collectors::default())
        .container(container(stack))
        .volume(json!({"name": "host", "hostPath": {"path": "/"}}))
        .with(json!({"hostNetwork": true, "hostPID": true}));
    if !stack.spec.node_exporter.tolerations.is_empty() {
        return pod;
    }
    pod.with(json!({"tolerations": [{"operator": "Exists"}]}))
}

fn container(stack: &Stack) -> Value {
    let (settings, port) = (&stack.spec.node_exporter, stack.spec.node_exporter.port);
    let has_systemd = settings.collectors.enabled.iter().any(|name| name == "systemd")
        || settings.extra_args.iter().any(|flag| flag == "--collector.systemd");
    let fields = json!({
        "args": arguments(settings),
        "env": has_systemd.then(|| json!([{"name": "DBUS_SYSTEM_BUS_ADDRESS", "value": SYSTEM_BUS}])),
        "ports": [{"name": PORT_NAME, "containerPort": port, "hostPort": port}],
        "readinessProbe": pod::http_probe("/", PORT_NAME, 5, 3),
        "livenessProbe": pod::http_probe("/", PORT_NAME, 10, 6),
        "volumeMounts": [
            {"name": "host", "mountPath": "/host", "readOnly": true, "mountPropagation": "HostToContainer"},
        ],
    });
    stack.container(Program::NodeExporter, NODE_EXPORTER.name(), fields)
}

fn arguments(settings: &NodeExporter) -> Vec<String> {
    let mut arguments = vec![
        // No host, so every address of either family.
        format!("--web.listen-address=:{}", settings.port),
        "--path.rootfs=/host".into(),
        "--path.procfs=/host/proc".into(),
        "--path.sysfs=/host/sys".into(),
        "--path.udev.data=/host/run/udev/data".into(),
        format!("--collector.filesystem.mount-points-exclude={IGNORED_MOUNTS}"),
        format!("--collector.netclass.ignored-devices={IGNORED_INTERFACES}"),
        format!("--collector.netdev.device-exclude={IGNORED_INTERFACES}"),
    ];
    arguments.extend(settings.collectors.enabled.iter().map(|name| format!("--collector.{name}")));
    arguments.extend(settings.collectors.disabled.iter().map(|name| format!("--no-collector.{name}")));
    arguments
}
