//! Changes that must cost neither availability nor data.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::fixtures::*;
use crate::support::*;

tests! {
    a_version_change_never_takes_both_replicas_down,
    volumes_grow_without_a_restart_and_never_shrink,
    samples_outlast_a_mode_switch_and_a_withdrawal,
}

const PODS: [&str; 2] = ["main-prometheus-0", "main-prometheus-1"];

/// Runs `change` while a loop queries both replicas, and fails if it ever finds both down.
fn while_querying(w: &World, change: impl FnOnce() + Send) {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let changing = scope.spawn(|| {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(change));
            done.store(true, Ordering::Relaxed);
            outcome
        });
        while !done.load(Ordering::Relaxed) {
            // The first is asked again, because it may have come back while the second was being asked.
            let answers =
                [PODS[0], PODS[1], PODS[0]].into_iter().any(|pod| w.pod(pod, 9090).value("vector(1)").is_ok());
            assert!(answers, "both replicas are down");
            thread::sleep(Duration::from_millis(100));
        }
        changing.join().unwrap().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

fn a_version_change_never_takes_both_replicas_down() {
    let w = World::new();
    let s = w.serve();
    s.install(quiet(&w, json!({"mode": "HighlyAvailable"})));
    assert_eq!(w.get("poddisruptionbudget", "main-prometheus")["spec"]["maxUnavailable"], 1);
    assert_contains(&w.get("pod", PODS[0])["spec"]["affinity"]["podAntiAffinity"], "kubernetes.io/hostname");
    assert_eq!(
        s.try_configure(json!({"prometheus": {"version": "v2.55.1"}})).unwrap_err().fields(),
        ["prometheus.version"]
    );
    let image = "quay.io/prometheus/prometheus:v3.5.90";
    testbed::tag(&testbed::image("prometheus"), image);
    let healthy = pod_uid(&w, PODS[0]);
    while_querying(&w, || {
        s.configure(json!({"prometheus": {"version": "v3.99.0"}}));
        s.wait_condition("Stalled", "True", "ImagePullFailed");
        assert_eq!(pod_uid(&w, PODS[0]), healthy);
        // The new volume size is a change to an immutable field, in the same step.
        s.configure(json!({"prometheus": {"version": "v3.5.90"}, "storage": {"volumeSize": "11Gi"}}));
        assert_eq!(s.wait_installed()["status"]["version"], "v3.5.90");
    });
    assert_eq!(PODS.map(|pod| w.get("pod", pod)["spec"]["containers"][0]["image"].take()), [image; 2]);
}

fn volumes_grow_without_a_restart_and_never_shrink() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    // A class of its own, so that allowing expansion disturbs no other test.
    let class = |expands: bool| {
        let metadata = json!({"name": w.ns});
        w.apply(json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": metadata, "provisioner": "kubernetes.io/no-provisioner", "allowVolumeExpansion": expands}));
    };
    class(false);
    let directory = testbed::state().unwrap().join("volumes").join(&w.ns);
    std::fs::create_dir(&directory).unwrap();
    let anywhere = json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]}]}});
    let volume = json!({"storageClassName": w.ns, "capacity": {"storage": "1Ti"}, "accessModes": ["ReadWriteOnce"], "local": {"path": directory}, "nodeAffinity": anywhere});
    w.apply(json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": w.ns}, "spec": volume}));
    s.install(quiet(&w, json!({"storage": {"storageClass": w.ns}})));
    let flags = eventually("the flags", || w.prometheus().api("status/flags"));
    assert_eq!(
        (flags["storage.tsdb.retention.time"].text(), flags["storage.tsdb.retention.size"].text()),
        ("0s", "8GiB")
    );
    let pod = pod_uid(&w, PODS[0]);
    let size_limit = || w.get("configmap", "main-prometheus-limits")["data"]["retentionSize"].clone();

    // Narthex dies after deleting the StatefulSet and before making it again.
    proxy.fail(|line| line.starts_with("GET /apis/apps/v1/namespaces/").then_some(Fault::Status(500)));
    s.configure(json!({"storage": {"volumeSize": "20Gi"}}));
    w.wait_gone("statefulset", "main-prometheus");
    s.kill();
    proxy.heal();
    s.restart();
    assert_contains(s.wait_condition("VolumesReady", "False", "CannotGrow"), "does not allow volume expansion");
    s.wait_installed();
    assert_eq!(size_limit(), "8192MB");

    class(true);
    w.wait("persistentvolumeclaim", "data-main-prometheus-0", |claim| {
        claim["spec"]["resources"]["requests"]["storage"] == "20Gi"
    });
    eventually_eq("the size limit", "16384MB", size_limit);
    assert_contains(
        s.try_configure(json!({"storage": {"volumeSize": "10Gi"}})).unwrap_err().message,
        "volumes can't shrink",
    );
    w.patch("monitoringcluster", "main", json!({"spec": {"storage": {"volumeSize": "10Gi"}}}));
    s.wait_condition("Stalled", "True", "ShrinkRefused");
    assert_eq!((pod_uid(&w, PODS[0]), size_limit()), (pod, json!("16384MB")));
}

fn samples_outlast_a_mode_switch_and_a_withdrawal() {
    let w = World::new();
    let s = w.serve();
    s.install(quiet(&w, json!({})));
    let (pod, oldest) = (pod_uid(&w, PODS[0]), first_sample(&w.prometheus()));
    for (mode, replicas) in [("HighlyAvailable", 2), ("AllInOne", 1)] {
        assert_eq!(s.install(json!({"mode": mode}))["status"]["components"][0]["readyReplicas"], replicas);
        assert_eq!(pod_uid(&w, PODS[0]), pod);
    }

    s.configure(json!({"prometheus": {"enabled": false}}));
    s.wait_state("NOT_INSTALLED");
    let kept = || {
        inventory(&w)
            .into_iter()
            .filter(|name| !name.starts_with("controllerrevision/main-revision"))
            .collect::<Vec<_>>()
    };
    eventually_eq("what is kept", PODS.map(|pod| format!("persistentvolumeclaim/data-{pod}")), kept);
    cortexops(&s, "ConfigureCluster", json!({"grafana": {"enabled": false}})).unwrap();
    s.wait_installed();
    assert_eq!(first_sample(&w.prometheus()), oldest);
}
