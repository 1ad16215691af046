//! The main job, from install to uninstall.

use crate::fixtures::*;
use crate::support::*;

tests! {
    one_call_installs_prometheus_and_one_removes_it,
    a_settled_cluster_gets_no_writes_even_after_a_restart,
    an_install_converges_after_kill_9,
    a_stuck_uninstall_names_its_blocker_and_a_purge_takes_the_volume,
    what_was_deleted_while_the_server_was_down_is_swept,
    the_cli_does_the_main_job_on_clusters_side_by_side,
}

fn wait_for_state(s: &Server, state: &str) -> Value {
    eventually(state, || {
        let status = cortexops(s, "GetClusterStatus", json!({})).unwrap();
        if status["state"] == state { Ok(status) } else { Err(status) }
    })
}

fn one_call_installs_prometheus_and_one_removes_it() {
    let w = World::new();
    let s = w.serve();
    let stream = s.grpc_stream("WatchClusterStatus", json!({}));
    eventually("the stream's first status", || non_empty(stream.messages()));
    assert_eq!(
        cortexops(&s, "GetClusterStatus", json!({})),
        Ok(json!({"state": "NotInstalled", "metadata": {"Driver": "narthex"}}))
    );

    let configuration = json!({"grafana": {"enabled": false}});
    cortexops(&s, "ConfigureCluster", configuration.clone()).unwrap();
    let installed = wait_for_state(&s, "Installed");
    assert!(testbed::image("prometheus").ends_with(installed["version"].text()), "{installed}");
    assert_eq!(cortexops(&s, "ConfigureCluster", configuration).unwrap_err().message, "no changes to apply");

    s.install(json!({"prometheus": {"scrapeInterval": "5s"}, "monitors": w.own_monitors()}));
    let prometheus = w.prometheus();
    for series in [
        r#"up{job="prometheus", pod="main-prometheus-0"} == 1"#,
        r#"apiserver_request_total{job="apiserver"}"#,
        r#"kubelet_running_pods{job="kubelet", node="node-1", metrics_path="/metrics"}"#,
        r#"container_cpu_usage_seconds_total{job="kubelet", node="node-1", metrics_path="/metrics/cadvisor", pod="main-prometheus-0"}"#,
    ] {
        prometheus.wait_for(&format!("count({series})"));
    }
    let oldest = first_sample(&prometheus);
    s.install(quiet(&w, json!({})));
    assert_eq!(prometheus.jobs().unwrap(), ["prometheus"]);

    cortexops(
        &s,
        "ConfigureCluster",
        json!({"storage": {"retentionPeriod": "2592000s"}, "grafana": {"enabled": false}}),
    )
    .unwrap();
    wait_for_state(&s, "Installed");
    let flags = eventually("the flags", || prometheus.api("status/flags"));
    assert_eq!(
        (flags["storage.tsdb.retention.time"].text(), flags["storage.tsdb.retention.size"].text()),
        ("30d", "8GiB")
    );

    cortexops(&s, "UninstallCluster", json!({})).unwrap();
    wait_for_state(&s, "NotInstalled");
    assert_eq!(inventory(&w), ["persistentvolumeclaim/data-main-prometheus-0"]);
    eventually("the stream to end on NotInstalled", || {
        stream.messages().last().unwrap()["status"]["state"] == "INSTALL_STATE_NOT_INSTALLED"
    });
    let mut states: Vec<_> =
        stream.messages().iter().map(|reply| reply["status"]["state"].text().replace("INSTALL_STATE_", "")).collect();
    states.dedup();
    assert_eq!(states[..3], ["NOT_INSTALLED", "UPDATING", "INSTALLED"]);
    assert_eq!(states[states.len() - 4..], ["UPDATING", "INSTALLED", "UNINSTALLING", "NOT_INSTALLED"]);

    s.install(quiet(&w, json!({})));
    assert_eq!(first_sample(&prometheus), oldest);
    // The namespace of another test may be on its way out, and then takes no event.
    let mut refused = s.requests();
    refused.retain(|request| request.code == 403 && (request.resource != "events" || request.namespace == w.ns));
    assert!(refused.is_empty(), "{refused:?}");
    assert_contains(s.log(), "kubernetes=\"v1.");
}

fn a_settled_cluster_gets_no_writes_even_after_a_restart() {
    let w = World::new();
    let s = w.serve();
    w.apply(recording("one", "vector(1)"));
    w.apply(recording("bad", "vector("));
    s.install(quiet(&w, json!({"prometheus": {"resources": {"requests": {"cpu": "0.01", "memory": "0.125Gi"}}}})));
    assert_settles(&s, 60);

    let versions = || {
        ["monitoringcluster", "configmap", "statefulset", "pod", "service"].map(|kind| {
            w.list(kind, "").iter().map(|object| object["metadata"]["resourceVersion"].clone()).collect::<Vec<_>>()
        })
    };
    let before = versions();
    s.restart();
    assert_settles(&s, 3);
    assert_eq!(versions(), before);
    assert_eq!(rejections(&w, "bad").len(), 1);
}

fn an_install_converges_after_kill_9() {
    let w = World::new();
    let s = w.serve();
    eventually("the lease", || w.try_get("lease", "narthex"));
    w.apply_cluster("main", quiet(&w, json!({})));
    while w.try_get("serviceaccount", "main-prometheus").is_none() {}
    s.kill();
    assert_ne!(w.get("monitoringcluster", "main")["status"]["state"], "Installed");
    s.restart();
    s.wait_installed();
    w.prometheus().wait_for("up == 1");
}

fn a_stuck_uninstall_names_its_blocker_and_a_purge_takes_the_volume() {
    let w = World::new();
    let s = w.serve();
    s.install(quiet(&w, json!({})));
    assert_eq!(s.grpc("CheckNode", json!({})), Ok(json!({})));
    w.patch("service", "main-prometheus", json!({"metadata": {"finalizers": ["example.test/hold"]}}));
    s.grpc("UninstallCluster", json!({"purge": true})).unwrap();

    let status = wait_for_state(&s, "Uninstalling");
    assert_contains(&status["metadata"]["Conditions"], "main-prometheus is held by the finalizer example.test/hold");
    let refused = s.try_configure(json!({"mode": "HighlyAvailable"})).unwrap_err();
    assert_eq!(refused.code, "FAILED_PRECONDITION");
    assert_contains(refused.message, "being uninstalled");
    assert_eq!(s.grpc("CheckNode", json!({})).unwrap_err().code, "UNAVAILABLE");

    w.patch("service", "main-prometheus", json!({"metadata": {"finalizers": null}}));
    wait_for_state(&s, "NotInstalled");
    assert_eq!(inventory(&w), [""; 0]);
}

fn what_was_deleted_while_the_server_was_down_is_swept() {
    let w = World::new();
    let other = w.namespace("other");
    let s = w.server().namespace(&other).start();
    s.grpc("ConfigureCluster", json!({"namespace": other, "configuration": quiet(&w, json!({}))})).unwrap();
    s.install(quiet(&w, json!({})));
    let roles = |ns: &str| kube().list("clusterrole", "", &format!("narthex.dev/namespace={ns}"));
    assert_eq!((roles(&w.ns).len(), roles(&other).len()), (1, 1));

    s.kill();
    w.patch("pod", "main-prometheus-0", json!({"metadata": {"finalizers": ["example.test/hold"]}}));
    w.delete("monitoringcluster", "main");
    kube().delete("namespace", "", &other);
    eventually("the namespace to go", || kube().try_get("namespace", "", &other).is_none());
    s.restart();
    assert_contains(&wait_for_state(&s, "Uninstalling")["metadata"]["Conditions"], "Pod ");
    assert_eq!(s.try_configure(json!({})).unwrap_err().code, "FAILED_PRECONDITION");

    w.patch("pod", "main-prometheus-0", json!({"metadata": {"finalizers": null}}));
    wait_for_state(&s, "NotInstalled");
    eventually_eq("what is left", ["persistentvolumeclaim/data-main-prometheus-0"], || inventory(&w));
    eventually("the other namespace's roles to go", || roles(&other).is_empty());
    let missing = s.grpc("ConfigureCluster", json!({"namespace": other})).unwrap_err();
    assert_eq!(missing.code, "FAILED_PRECONDITION");
    assert_contains(missing.message, &format!("namespace {other} doesn't exist"));
}

fn the_cli_does_the_main_job_on_clusters_side_by_side() {
    let w = World::new();
    let s = w.serve();
    let resource = json!({"apiVersion": "narthex.dev/v1beta1", "kind": "MonitoringCluster", "metadata": {"name": "second"}, "spec": quiet(&w, json!({}))});
    s.cli(&["configure", "-f", &w.file("second.json", resource)]).success();
    let spec = w.file("spec.yaml", quiet(&w, json!({})));
    let output = s.cli(&["configure", "-f", &spec, "--retention", "720h", "--wait"]);
    assert_contains(&output.stderr, "prometheus 1/1 ready");
    output.success();
    assert_eq!(s.cli(&["configure", "--retention", "30d"]).success(), "No changes to apply.\n");

    let saved = s.cli(&["get"]).success();
    assert_eq!(yaml(&saved)["storage"]["retentionPeriod"], "30d");
    assert_eq!(
        s.cli(&["configure", "--replace", "-f", &w.file("saved.yaml", saved)]).success(),
        "No changes to apply.\n"
    );
    let refused = s.cli(&["configure", "--mode", "Both", "--retention", "1h"]).failure();
    assert_contains(
        refused,
        "\n  mode: \"Both\" is not a mode; use AllInOne or HighlyAvailable\n  storage.retentionPeriod: storage",
    );
    assert_contains(s.cli(&["configure", "--set", "prometheus.shard=2"]).failure(), "prometheus.shard is not a field");

    let status = s.cli(&["status", "--cluster", "second", "--wait", "-o", "json"]).json();
    assert_eq!(status["queryUrl"], format!("http://second-prometheus.{}.svc:9090", w.ns));
    assert_eq!(status["replicas"], json!([{"pod": "second-prometheus-0", "configLoaded": "True"}]));
    assert_eq!(w.service("second-prometheus", 9090).wait_for("up")[0]["metric"]["pod"], "second-prometheus-0");
    assert_eq!(s.cli(&["list", "-o", "json"]).json()["clusters"].items().len(), 2);

    s.cli(&["uninstall", "--wait"]).success();
    assert_contains(s.cli(&["get"]).failure(), "is not installed");
    assert_contains(s.cli(&["status", "--cluster", "second"]).success(), "State:       Installed");
    assert_lacks(s.cli(&["list"]).success(), " main ");
}
