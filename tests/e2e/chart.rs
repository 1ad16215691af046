//! The Helm chart, installed with the built binary as its image.

mod callers;
pub mod release;
mod teams;

use std::collections::BTreeMap;
use std::process::Command;

use self::callers::check as kubernetes_decides_who_may_call;
use self::release::{CHART, Release, helm};
use self::teams::check as a_team_asks_about_its_own_namespace_alone;
use crate::fixtures::*;
use crate::support::*;

tests! {
    the_chart_does_the_main_job_and_leaves_only_volumes,
    kubernetes_decides_who_may_call,
    a_team_asks_about_its_own_namespace_alone,
    the_grpcurl_example_of_the_docs_works,
    uninstalling_takes_the_metrics_adapter_too: exclusive,
    values_are_checked_and_a_mirror_replaces_every_registry,
}

fn the_chart_does_the_main_job_and_leaves_only_volumes() {
    let w = World::new();
    let spec = quiet(&w, json!({"mode": "HighlyAvailable", "alerting": {"enabled": true}}));
    let mut values = json!({"cluster": {"create": true, "spec": spec}});
    let r = Release::install(&w, values.clone());
    let token = r.account("admin", "admin", &w.ns);
    w.wait_installed("main");
    eventually_eq("the scraped replicas", Ok(2.0), || w.prometheus().value(r#"sum(up{job="narthex"})"#));
    w.prometheus().wait_for(r#"sum(narthex_leader) == 1 and sum(narthex_reconciles_total) > 0"#);

    let certificate = || w.get("secret", &format!("{}-tls", w.ns))["data"].clone();
    let before = certificate();
    values["ingress"] = json!({"enabled": true, "host": "narthex.example.test"});
    r.upgrade(values);
    assert_eq!(certificate(), before);
    let paths = w.get("ingress", &w.ns)["spec"]["rules"][0]["http"]["paths"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(paths.iter().map(|path| &path["path"])), ["/", "/openapi.json", "/ui", "/v1"]);
    let backend = &paths[0]["backend"]["service"];
    let ports = w.get("service", backend["name"].text())["spec"]["ports"].as_array().unwrap().clone();
    assert!(ports.iter().any(|port| port["name"] == backend["port"]["name"] && port["port"] == 11080));

    the_other_replica_finishes_a_predicted_rollout(&w, &r, &token);
    w.prometheus().wait_for(r#"narthex_calls_total{method="narthex.v1.Monitoring/ConfigureCluster", code="Ok"}"#);
    every_feature_is_permitted(&w, &r, &token);
    r.assert_nothing_was_forbidden();

    w.delete("deployment", "web");
    w.delete("serviceaccount", "admin");
    w.delete("rolebinding", "admin-admin");
    let claims: Vec<_> = names(&w.list("pvc", "")).iter().map(|name| format!("persistentvolumeclaim/{name}")).collect();
    assert!(claims.len() >= 2, "{claims:?}");
    r.uninstall();
    assert_eq!(inventory(&w), claims);
    eventually_eq("what remains", claims, || r.remains());
}

fn the_grpcurl_example_of_the_docs_works() {
    let w = World::new();
    let r = Release::install(&w, json!({"cluster": {"create": true, "spec": {"suspend": true}}}));
    let example = include_str!("../../docs/api.md").split("```").nth(1).unwrap().trim_start_matches("sh");
    let port = free_address().rsplit(':').next().unwrap().to_owned();
    let replacements = [
        ("narthex-", format!("{}-", w.ns)),
        (" monitoring", format!(" {}", w.ns)),
        ("service/narthex 11090 &", format!("service/{} {port}:11090 >log &\ntrap 'kill $!' EXIT", w.ns)),
        ("\nTOKEN=", "\nuntil grep -qs Forwarding log; do sleep 0.2; done\nTOKEN=".into()),
        ("localhost:11090", format!("localhost:{port}")),
    ];
    let script = replacements.iter().fold(example.to_owned(), |script, (from, to)| script.replace(from, to));
    let directory = tempfile::tempdir().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-ec", &script]).current_dir(&directory);
    run_command(shell.env("KUBECONFIG", testbed::state().unwrap().join("kubeconfig")), "").success();
    assert_eq!(w.get("monitoringcluster", "main")["spec"]["storage"]["retentionPeriod"], "30d");
    r.uninstall();
}

fn the_other_replica_finishes_a_predicted_rollout(w: &World, r: &Release, token: &str) {
    let holder = || w.get("lease", "narthex")["spec"]["holderIdentity"].text().split('_').next().unwrap().to_owned();
    let (leaders, others): (Vec<_>, Vec<_>) = r.pods().into_iter().partition(|pod| pod.name() == holder());
    let (leader, other) = (&leaders[0], others[0].name());
    let client = r.grpc_at(&w.pod(other, 11090).address().unwrap(), token);
    let uids = || -> BTreeMap<_, _> {
        let pods = w.list("pod", "app.kubernetes.io/managed-by=narthex");
        pods.iter().map(|pod| (pod.name().to_owned(), pod["metadata"]["uid"].clone())).collect()
    };
    // Scaling down then removes the dead leader, which would otherwise come back and take its lease again.
    let cheap = json!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}}});
    w.patch("pod", leader.name(), cheap);
    let mut change = json!({"configuration": {"storage": {"retentionPeriod": "2d"}}, "dryRun": true});
    let predicted = client.call("ConfigureCluster", change.clone()).unwrap()["effects"]["restartedPods"].take();
    let before = uids();
    change["dryRun"] = json!(false);
    client.call("ConfigureCluster", change).unwrap();

    eventually("the rollout to begin", || {
        w.list("pod", "app.kubernetes.io/name=prometheus")
            .iter()
            .any(|pod| pod["metadata"]["deletionTimestamp"].is_string() || pod["metadata"]["uid"] != before[pod.name()])
    });
    let container = leader["status"]["containerStatuses"][0]["containerID"].text().trim_start_matches("containerd://");
    let kill = ["--namespace", "k8s.io", "tasks", "kill", "--signal", "SIGKILL", container];
    run_command(Command::new("ctr").args(kill), "").success();
    w.patch("deployment", &w.ns, json!({"spec": {"replicas": 1}}));
    let state = || client.call("GetClusterStatus", json!({})).unwrap()["status"]["state"].take();
    assert_eq!(state(), "INSTALL_STATE_UPDATING");
    eventually_eq("the state", "INSTALL_STATE_INSTALLED", state);
    assert_eq!(holder(), other);

    let after = uids();
    let restarted: Vec<_> = before.keys().filter(|pod| before.get(*pod) != after.get(*pod)).collect();
    assert_eq!(json!(restarted), predicted);
    assert_eq!(restarted, ["main-prometheus-0", "main-prometheus-1"]);
}

/// Most of these have no image here. That their objects appear shows the permissions.
fn every_feature_is_permitted(w: &World, r: &Release, token: &str) {
    workload_to_scale(w);
    let client = r.grpc(token);
    let configuration = json!({
        "grafana": {"enabled": true, "hostname": format!("{}.test", w.ns)},
        "kubeStateMetrics": {"enabled": true},
        "nodeExporter": {"enabled": true},
        "exporters": [{"name": "disk", "image": testbed::image("node-exporter"), "port": 9100, "followPods": {"matchLabels": {"app.kubernetes.io/name": "narthex"}}}],
        "autoscalers": [{"name": "web", "target": {"name": "web"}}],
    });
    client.call("ConfigureCluster", json!({"configuration": configuration})).unwrap();
    let wait_for = |kind: &str, component: &str| {
        let selector = format!("narthex.dev/namespace={},app.kubernetes.io/name={component}", w.ns);
        eventually(&format!("a {kind} of {component}"), || non_empty(kube().list(kind, "", &selector)));
    };
    for (kind, component) in [
        ("statefulset", "alertmanager"),
        ("poddisruptionbudget", "prometheus"),
        ("ingress", "grafana"),
        ("clusterrolebinding", "kube-state-metrics"),
        ("daemonset", "node-exporter"),
    ] {
        wait_for(kind, component);
    }
    for kind in ["deployment", "servicemonitor", "horizontalpodautoscaler"] {
        eventually(kind, || non_empty(w.list(kind, "narthex.dev/entry")));
    }
    client.call("ConfigureCluster", json!({"configuration": {"storage": s3("secret")}})).unwrap();
    eventually("Thanos", || names(&w.list("deployment", "")).iter().any(|name| name.contains("thanos")));
    client.call("RollbackCluster", json!({})).unwrap();
    eventually("Thanos to go", || names(&w.list("deployment", "")).iter().all(|name| !name.contains("thanos")));
}

fn workload_to_scale(w: &World) {
    w.apply(
        "
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 0
          selector: {matchLabels: {app: web}}
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: $BUSYBOX}]}}",
    );
}

/// Exclusive, because an APIService without a backend stalls the deletion of every namespace.
fn uninstalling_takes_the_metrics_adapter_too() {
    let w = World::new();
    workload_to_scale(&w);
    let scaler = json!({"name": "web", "target": {"name": "web"}, "query": "sum(up)", "threshold": "1"});
    let spec = quiet(&w, json!({"autoscalers": [scaler]}));
    let r = Release::install(&w, json!({"cluster": {"create": true, "spec": spec}}));
    eventually("the APIService", || r.remains().iter().any(|name| name.starts_with("apiservice/")));
    r.assert_nothing_was_forbidden();

    // The hook must manage without a server.
    w.patch("deployment", &w.ns, json!({"spec": {"replicas": 0}}));
    eventually("the server to go", || r.pods().is_empty());
    r.uninstall();
    w.delete("deployment", "web");
    eventually_eq("what remains", ["persistentvolumeclaim/data-main-prometheus-0"], || r.remains());
}

fn values_are_checked_and_a_mirror_replaces_every_registry() {
    let render = |values: &str| helm(&["template", "narthex", CHART, "--kube-version", "1.29.0", "--set", values]);
    let mirrored =
        render("registry=mirror.test/all,image.repository=example.test/team/narthex,cluster.create=true").success();
    assert_eq!(mirrored.matches("image: \"mirror.test/all/team/narthex:").count(), 2);
    assert_contains(&mirrored, &format!("narthex:{}\"", env!("CARGO_PKG_VERSION")));
    assert_contains(&mirrored, "--registry=mirror.test/all");
    for object in documents(&mirrored).iter().filter(|object| object["kind"].text().ends_with("Role")) {
        assert_lacks(&object["rules"], "*");
    }
    let marked = render("cluster.create=true,cluster.uninstallLabels.team=a,cluster.uninstallAnnotations.mesh=off");
    let job = documents(&marked.success()).into_iter().find(|object| object["kind"] == "Job").unwrap();
    for metadata in [&job["metadata"], &job["spec"]["template"]["metadata"]] {
        assert_eq!([&metadata["labels"]["team"], &metadata["annotations"]["mesh"]], ["a", "off"]);
    }
    for (values, fault) in [
        ("replica=3", "replica"),
        ("images.promethus=a", "promethus"),
        ("allowOrigins={*}", "allowOrigins"),
        ("cluster.spec.mode=AllInOne", "cluster.create=true"),
        ("tls.serverName=a.test", "tls.secretName"),
        ("ingress.enabled=true", "ingress.host"),
    ] {
        assert_contains(render(values).failure(), fault);
    }
}
