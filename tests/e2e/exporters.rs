//! node-exporter, and users' exporters on every node or beside followed pods.

use std::thread;

use crate::fixtures::{assert_settles, quiet};
use crate::support::*;

tests! {
    node_exporter_runs_once_pod_security_allows_it,
    an_exporter_follows_a_pod_and_is_scraped,
    a_node_deleted_meanwhile_loses_its_exporter: exclusive,
    one_node_among_500_costs_one_write: exclusive,
}

const OF_DISK: &str = "narthex.dev/entry=disk";
const HOSTNAME: &str = "kubernetes.io/hostname";
const MADE_UP: &str = "e2e.narthex.dev/made-up";

/// A real exporter that is told where to listen as the docs advise.
fn exporter(name: &str, more: Value) -> Value {
    let mut entry = json!({
        "name": name,
        "image": testbed::image("node-exporter"),
        "port": 9926,
        "args": ["--web.listen-address=$(LISTEN_ADDRESS)", "--collector.disable-defaults", "--collector.time"],
        "terminationGracePeriodSeconds": 1,
    });
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    entry
}

fn following(name: &str) -> Value {
    exporter(name, json!({"followPods": {"matchLabels": {"app": "storage"}}}))
}

fn node_exporter_runs_once_pod_security_allows_it() {
    let w = World::new();
    let s = w.serve();
    let mut spec = quiet(&w, json!({"nodeExporter": {"enabled": true, "port": 9300}}));
    spec["monitors"]["selectors"] = json!([]);
    s.install(spec.clone());
    let refused = s.wait_condition("NodeExporterReady", "False", "PodSecurity");
    assert_contains(refused["message"].text(), "pod-security.kubernetes.io/enforce=privileged");

    let privileged = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}});
    kube().patch("namespace", "", &w.ns, privileged);
    let on_host = |name| {
        exporter(name, json!({"hostNetwork": true, "port": 9301, "nodeSelector": {"kubernetes.io/os": "linux"}}))
    };
    spec["exporters"] = json!([on_host("first")]);
    s.configure(spec.clone());
    s.wait_condition("NodeExporterReady", "True", "");
    let prometheus = w.prometheus();
    prometheus.wait_for(r#"node_memory_MemTotal_bytes{job="node-exporter", node="node-1", instance="node-1"} > 0"#);
    let instance = format!("{}:9301", testbed::NODE_IP);
    prometheus.wait_for(&format!(r#"node_time_seconds{{job="first", node="node-1", instance="{instance}"}}"#));
    assert_eq!(w.get("service", "main-exporter-first")["spec"]["ports"][0]["port"], 9301);

    spec["exporters"] = json!([on_host("first"), on_host("second")]);
    s.configure(spec.clone());
    let clash = s.wait_condition("ExportersReady", "False", "Unschedulable");
    assert_contains(clash["message"].text(), "free ports");

    w.patch("monitoringcluster", "main", json!({"spec": {"nodeExporter": null, "exporters": null}}));
    for kind in ["daemonset", "servicemonitor"] {
        eventually_eq(kind, 0, || w.list(kind, "").len());
    }
}

fn an_exporter_follows_a_pod_and_is_scraped() {
    let w = World::new();
    let s = w.serve();
    let mount = json!([{"name": "shared", "mountPath": "/shared"}]);
    let helper = |name: &str, script: &str| json!([{"name": name, "image": testbed::BUSYBOX, "command": ["sh", "-c", script], "volumeMounts": mount}]);
    let disk = exporter(
        "disk",
        json!({
            "followPods": {"matchLabels": {"app": "storage"}},
            "args": [
                "--web.listen-address=$(LISTEN_ADDRESS)", "--web.telemetry-path=/stats",
                "--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory=$(FROM)",
            ],
            "env": [{"name": "FROM", "value": "/shared"}],
            "path": "/stats",
            "scrapeInterval": "1s",
            "labels": {"team": "storage"},
            "volumes": [{"name": "shared", "emptyDir": {}}],
            "volumeMounts": mount,
            "initContainers": helper("prepare", "echo from_init 1 >/shared/init.prom"),
            "sidecars": helper("collect", "echo from_sidecar 2 >/shared/side.prom; exec sleep inf"),
            "relabelings": [{"targetLabel": "tier", "replacement": "gold"}],
        }),
    );
    let mut spec = quiet(&w, json!({"exporters": [disk]}));
    s.install(spec.clone());
    s.wait_condition("ExportersReady", "True", "NothingToFollow");
    assert_contains(s.cli(&["status"]).success(), "exporter/disk");

    let toleration = json!({"key": "storage", "operator": "Exists", "effect": "NoSchedule"});
    let mut pod = shell_pod("storage", "");
    pod["spec"]["tolerations"] = json!([toleration]);
    w.apply(&pod);
    let labels = r#"{job="disk", node="node-1", tier="gold"}"#;
    w.prometheus().wait_for(&format!("from_init{labels} + from_sidecar{labels} == 3"));
    let [deployment] = w.list("deployment", "team=storage").try_into().unwrap();
    let template = &deployment["spec"]["template"];
    assert_eq!(deployment["spec"]["strategy"]["type"], "Recreate");
    assert_eq!(template["spec"]["nodeSelector"][HOSTNAME], testbed::NODE_NAME);
    assert!(template["spec"]["tolerations"].items().contains(&toleration));
    assert_eq!(template["metadata"]["annotations"]["prometheus.io/port"], "9926");
    for kind in ["service", "servicemonitor"] {
        assert_eq!(names(&w.list(kind, "team=storage")), ["main-exporter-disk"]);
    }
    assert_settles(&s, 1);

    // Heartbeats, unrelated pods and namespaces, and irrelevant edits of a followed pod don't even start a pass.
    let passes = || -> Vec<String> {
        let metrics = s.http("GET", "/metrics", &[], "").body;
        metrics.lines().filter(|line| line.starts_with("narthex_reconciles_total")).map(str::to_owned).collect()
    };
    let before = passes();
    assert!(!before.is_empty());
    w.apply(shell_pod("unrelated", ""));
    w.namespace("unrelated");
    w.patch("pod", "storage", json!({"metadata": {"annotations": {"touched": "yes"}}}));
    for beat in [json!("1"), Value::Null] {
        kube().patch("node", "", testbed::NODE_NAME, json!({"metadata": {"annotations": {&w.ns: beat}}}));
    }
    w.wait_ready("unrelated");
    consistently("no pass", 1, || passes() == before);

    w.delete("pod", "storage");
    w.wait_gone("deployment", deployment.name());

    spec["exporters"][0].as_object_mut().unwrap().remove("followPods");
    s.configure(spec.clone());
    w.wait("daemonset", "main-exporter-disk", |set| set["status"]["numberReady"] == 1);
    spec["exporters"][0]["enabled"] = json!(false);
    s.configure(spec);
    s.wait_condition("ExportersReady", "True", "Disabled");
    for kind in ["daemonset", "service", "servicemonitor"] {
        eventually_eq(kind, 0, || w.list(kind, OF_DISK).len());
    }
}

/// Nodes without a kubelet or an address, on which nothing is scheduled. They go on drop, with their pods.
struct MadeUpNodes<'w>(&'w World);

impl MadeUpNodes<'_> {
    fn add(&self, name: &str, hostname: Option<&str>) {
        let mut labels = json!({MADE_UP: self.0.ns, "kubernetes.io/os": "linux"});
        hostname.inspect(|hostname| labels[HOSTNAME] = json!(hostname));
        let spec = json!({"unschedulable": true, "taints": [{"key": MADE_UP, "effect": "NoSchedule"}]});
        let metadata = json!({"name": name, "labels": labels});
        kube().apply("", json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec}));
    }

    fn add_pod(&self, node: &str) {
        let mut pod = shell_pod("storage", "");
        (pod["metadata"]["name"], pod["spec"]["nodeName"]) = (json!(node), json!(node));
        self.0.apply(pod);
    }
}

impl Drop for MadeUpNodes<'_> {
    fn drop(&mut self) {
        let ns = &self.0.ns;
        for path in [
            format!("/apis/apps/v1/namespaces/{ns}/deployments"),
            format!("/apis/apps/v1/namespaces/{ns}/replicasets"),
            format!("/api/v1/namespaces/{ns}/pods?gracePeriodSeconds=0"),
            format!("/api/v1/nodes?labelSelector={MADE_UP}%3D{ns}"),
        ] {
            let _ = kube().request("DELETE", &path, "application/json", "");
        }
    }
}

fn a_node_deleted_meanwhile_loses_its_exporter() {
    let w = World::new();
    let nodes = MadeUpNodes(&w);
    let proxy = FaultProxy::start();
    let s = w.server().api_server(&proxy.url).start();
    for (node, hostname) in [("a-nameless", None), ("doomed", Some("doomed")), ("kept", Some("another-name"))] {
        nodes.add(node, hostname);
        nodes.add_pod(node);
    }
    s.configure(quiet(&w, json!({"exporters": [following("disk")]})));
    assert_contains(s.wait_condition("ExportersReady", "False", "NoHostnameLabel")["message"].text(), "a-nameless");
    let pinned = || -> Vec<String> {
        let hostname = |set: &Value| set["spec"]["template"]["spec"]["nodeSelector"][HOSTNAME].text().to_owned();
        w.list("deployment", OF_DISK).iter().map(hostname).collect()
    };
    assert_eq!(pinned(), ["doomed", "another-name"]);

    s.terminate();
    kube().delete("node", "", "doomed");
    proxy.fail(|request| request.starts_with("GET /api/v1/nodes?").then_some(Fault::Status(500)));
    s.restart();
    s.wait_condition("ExportersReady", "False", "Listing");
    assert_eq!(pinned(), ["doomed", "another-name"]);
    proxy.heal();
    eventually_eq("the exporters", ["another-name"], pinned);
}

fn one_node_among_500_costs_one_write() {
    let w = World::new();
    let nodes = MadeUpNodes(&w);
    let s = w.serve();
    thread::scope(|scope| {
        for lane in 0..4 {
            let nodes = &nodes;
            scope.spawn(move || {
                for index in (lane..500).step_by(4) {
                    // Too long for a label, and alike up to the last letters.
                    let name = format!("{}.{index:03}", "n".repeat(61));
                    nodes.add(&name, Some(&format!("host-{index}")));
                    nodes.add_pod(&name);
                }
            });
        }
    });
    nodes.add("late", Some("late"));
    s.configure(quiet(&w, json!({"exporters": [following("disk")]})));
    let writes = || -> Vec<_> {
        let of_deployments = s.writes().into_iter().filter(|write| write.resource == "deployments");
        of_deployments.map(|write| write.name).collect()
    };
    for count in (100..=500).step_by(100) {
        eventually(&format!("{count} Deployments"), || writes().len() >= count);
    }
    s.wait_condition("ExportersReady", "False", "");
    assert_eq!((w.list("deployment", OF_DISK).len(), writes().len()), (500, 500));

    nodes.add_pod("late");
    eventually("another write", || writes().len() > 500);
    let [late] = w.list("deployment", "narthex.dev/node=late").try_into().unwrap();
    w.wait("monitoringcluster", "main", |cluster| {
        cluster["status"]["components"].items().iter().any(|component| component["desiredReplicas"] == 501)
    });
    consistently("no other write", 2, || writes()[500..] == [late.name()]);
}
