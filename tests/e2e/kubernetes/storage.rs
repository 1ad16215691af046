//! What the API server stores comes and goes: CRDs, and with a restore everything.

use super::CONFIG;
use super::control_plane::ControlPlane;
use crate::faults::secret_text;
use crate::fixtures::*;
use crate::support::*;

fn wait_config(plane: &ControlPlane, has: &str, lacks: &str) {
    eventually(&format!("a config with {has} and without {lacks}"), || {
        let config: String = plane.get(&["secrets", "-l", CONFIG])["items"].items().iter().map(secret_text).collect();
        if config.contains(has) && !config.contains(lacks) { Ok(()) } else { Err(config) }
    });
}

fn scraping_every(interval: &str) -> Value {
    json!({"prometheus": {"scrapeInterval": interval}})
}

pub fn an_absent_api_is_awaited_and_a_deleted_one_is_empty() {
    let w = World::new();
    let s = w.serve();
    let plane = ControlPlane::start_for(&w, &s);
    let monitor = service_monitor("mine", "nothing", json!({}));
    plane.apply(monitor.clone());
    s.configure(scraping_every("33s"));
    wait_config(&plane, "/mine/0", "44s");
    let keda = plane.answers("/apis/keda.sh");
    assert_eq!(keda, [404, 404]);
    consistently("no further request for KEDA", 6, || plane.answers("/apis/keda.sh") == keda);

    let name = "servicemonitors.monitoring.coreos.com";
    let mut definition = plane.get(&["crd", name]);
    definition["metadata"] = json!({"name": name});
    plane.kubectl(&["delete", "crd", name], "").success();
    wait_config(&plane, "33s", "/mine/0");
    s.configure(scraping_every("44s"));
    wait_config(&plane, "44s", "/mine/0");
    plane.apply(definition);
    plane.kubectl(&["wait", "--for=condition=Established", "crd", name], "").success();
    plane.apply(monitor);
    wait_config(&plane, "/mine/0", "33s");

    plane.kubectl(&["delete", "crd", "monitoringclusters.narthex.dev"], "").success();
    eventually("the cluster to be gone", || {
        s.grpc("GetClusterConfiguration", json!({})).is_err_and(|error| error.code == "NOT_FOUND")
    });
    eventually("the gate to refuse", || s.grpc("CheckNode", json!({})).is_err());
    assert_contains(s.cli(&["configure", "--retention", "3d"]).failure(), "Install its CRD");
}

pub fn edits_are_carried_out_after_a_restore_of_etcd() {
    let w = World::new();
    let s = w.serve();
    let mut plane = ControlPlane::start_for(&w, &s);
    s.configure(scraping_every("33s"));
    wait_config(&plane, "33s", "44s");
    plane.back_up();

    // So many writes that the restored etcd doesn't catch up during the test.
    let filler = |n| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("filler-{n}")}});
    plane.apply(json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter((0..200).map(filler))}));
    plane.apply(recording("undone", "vector(424242)"));
    s.configure(scraping_every("44s"));
    wait_config(&plane, "424242", "33s");

    plane.restore();
    // The same generation as before the restore, with another spec.
    assert_eq!(eventually("an edit", || s.try_configure(scraping_every("55s")).ok())["revision"], "2");
    wait_config(&plane, "55s", "424242");
    eventually_eq("the observed generation", 2, || {
        plane.get(&["monitoringcluster", "main"])["status"]["observedGeneration"].take()
    });
    eventually("the history", || {
        let history = plane.get(&["controllerrevisions", "-l", "narthex.dev/role=history"]).to_string();
        if history.contains("55s") && !history.contains("44s") { Ok(()) } else { Err(history) }
    });
    assert_contains(s.log(), "restore of etcd");
}
