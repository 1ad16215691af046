//! node-exporter on every Linux node.

use serde_json::{Value, json};

use super::exporter::{PORT_NAME, Scraped, daemon_set, node_name_as};
use super::{Stack, pod};
use crate::model::object::Object;
use crate::model::{StringMap, kinds, labels};

const NAME: &str = "node-exporter";

/// Each pod brings mounts and interfaces of its own, whose series would come and go with it.
const IGNORED_MOUNTS: &str = "^/(dev|proc|sys|run/(containerd|credentials|k3s)/.+|\
                              var/lib/(containerd|containers|docker)/.+|var/lib/kubelet/(pods|plugins)/.+)($|/)";
const IGNORED_INTERFACES: &str = "^(veth.+|cali[0-9a-f]+|lxc[0-9a-f]+)$";

pub fn render(stack: &Stack) -> Vec<Object> {
    let settings = &stack.spec.node_exporter;
    if !settings.enabled {
        return Vec::new();
    }
    let (name, selector) = (stack.id.child_name(NAME), stack.id.labels(NAME));
    let mut labels = settings.labels.clone();
    labels.extend(selector.clone());
    let scraped = Scraped { name: &name, labels: &labels, selector: &selector, port: settings.port };
    let endpoint = json!({"relabelings": [node_name_as("instance")]});
    let [service, monitor] = scraped.objects(stack, labels::COMPONENT, endpoint);
    let pods = stack.named_object(kinds::DAEMON_SET, &name, &labels, daemon_set(&selector, template(stack, &selector)));
    // The label, even when empty, reserves a monitor for its own cluster.
    vec![service, monitor.with_label(labels::ENTRY, ""), pods]
}

fn template(stack: &Stack, selector: &StringMap) -> Value {
    let settings = &stack.spec.node_exporter;
    let container = pod::container(
        NAME,
        &stack.environment.image(NAME, &settings.version),
        json!({
            "args": [
                // No host, so every address of either family.
                format!("--web.listen-address=:{}", settings.port),
                "--path.rootfs=/host",
                "--path.procfs=/host/proc",
                "--path.sysfs=/host/sys",
                "--path.udev.data=/host/run/udev/data",
                format!("--collector.filesystem.mount-points-exclude={IGNORED_MOUNTS}"),
                format!("--collector.netclass.ignored-devices={IGNORED_INTERFACES}"),
                format!("--collector.netdev.device-exclude={IGNORED_INTERFACES}"),
            ],
            "ports": [{"name": PORT_NAME, "containerPort": settings.port, "hostPort": settings.port}],
            "resources": settings.resources,
            "readinessProbe": pod::http_probe("/", PORT_NAME, 5, 3),
            "livenessProbe": pod::http_probe("/", PORT_NAME, 10, 6),
            "volumeMounts": [
                {"name": "host", "mountPath": "/host", "readOnly": true, "mountPropagation": "HostToContainer"},
            ],
        }),
    );
    let fields = json!({
        "hostNetwork": true,
        "hostPID": true,
        "tolerations": settings.tolerations.is_empty().then(|| json!([{"operator": "Exists"}])),
        "containers": [container],
        "volumes": [{"name": "host", "hostPath": {"path": "/"}}],
    });
    pod::template(stack, selector, settings.workload(), fields)
}
