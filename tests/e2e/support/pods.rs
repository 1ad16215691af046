//! Pods for tests to run and to scrape. They meet the `restricted` Pod Security level.

use serde_json::{Value, json};

use super::{World, kube, testbed};

fn pod(name: &str, mut container: Value) -> Value {
    container["name"] = json!("main");
    container["securityContext"] = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {
            "containers": [container],
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": false,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": 65534,
                "fsGroup": 65534,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        },
    })
}

/// A busybox pod, labelled `app=NAME`, that runs a script and then stays.
pub fn shell_pod(name: &str, script: &str) -> Value {
    pod(name, json!({"image": testbed::BUSYBOX, "command": ["sh", "-ec", format!("{script}\nexec sleep inf")]}))
}

impl World {
    /// Starts a pod and a Service, labelled `app=NAME`, that serve `metrics` on the port `metrics` (9100).
    #[track_caller]
    pub fn target(&self, name: &str, metrics: &str) {
        self.target_in(&self.ns, name, metrics);
    }

    #[track_caller]
    pub fn target_in(&self, ns: &str, name: &str, metrics: &str) {
        let container = json!({
            "image": testbed::image("node-exporter"),
            "args": [
                "--collector.disable-defaults",
                "--collector.textfile",
                "--collector.textfile.directory=/metrics",
                "--web.disable-exporter-metrics",
            ],
            "ports": [{"name": "metrics", "containerPort": 9100}],
            "volumeMounts": [{"name": "metrics", "mountPath": "/metrics"}],
        });
        let mut pod = pod(name, container);
        pod["spec"]["volumes"] = json!([{"name": "metrics", "configMap": {"name": name}}]);
        let metadata = pod["metadata"].clone();
        let data = json!({"metrics.prom": format!("{}\n", metrics.trim_end())});
        let service = json!({"selector": {"app": name}, "ports": [{"name": "metrics", "port": 9100}]});
        kube().apply(ns, json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
        kube().apply(ns, json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service}));
        kube().apply(ns, pod);
    }
}
