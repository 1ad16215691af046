//! The scripts of docs/backup.md, as they stand there.

use std::path::Path;
use std::process::Command;

use crate::fixtures::*;
use crate::support::*;

tests! {
    a_restore_brings_back_configuration_credentials_and_samples,
}

fn run_scripts(w: &World, directory: &Path, which: [usize; 2]) {
    let scripts = Vec::from_iter(include_str!("../../docs/backup.md").split("```").skip(1).step_by(2));
    let script = which.map(|index| scripts[index].trim_start_matches("sh")).concat();
    let script = script.replace("NS=monitoring", "").replace("busybox:1", testbed::BUSYBOX);
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", &script]).current_dir(directory).env("NS", &w.ns);
    run_command(shell.env("KUBECONFIG", testbed::state().unwrap().join("kubeconfig")), "").success();
}

fn a_restore_brings_back_configuration_credentials_and_samples() {
    let (w, receiver, directory) = (World::new(), Receiver::start(), tempfile::tempdir().unwrap());
    let s = w.serve();
    w.secret("login", json!({"token": "hunter2"}));
    let write = json!({"url": receiver.url("/"), "authorization": {"credentials": {"name": "login", "key": "token"}}});
    let template = json!({"spec": {"securityContext": {"runAsGroup": null}}});
    let prometheus = json!({"enableAdminAPI": true, "remoteWrite": [write], "podTemplate": template});
    s.install(quiet(&w, json!({"prometheus": prometheus, "grafana": {"enabled": true}})));
    let archive = w.file("archive.json", suspended(s3("the key")));
    s.cli(&["configure", "--cluster", "archive", "-f", &archive]).success();
    let stored = || {
        let specs = ["main", "archive"].map(|name| w.get("monitoringcluster", name)["spec"].take());
        let key = decoded(&w.get("secret", specs[1]["storage"]["credentialsSecret"].text()), "secretAccessKey");
        (specs, key, decoded(&w.get("secret", "main-grafana-admin"), "password"))
    };
    let (before, oldest) = (stored(), first_sample(&w.prometheus()));
    assert_eq!(before.1, "the key");
    run_scripts(&w, directory.path(), [0, 1]);

    for name in ["main", "archive"] {
        w.delete("monitoringcluster", name);
        w.wait_gone("monitoringcluster", name);
    }
    // These don't go with the namespace, and the server sweeps them only once their cluster is gone.
    eventually_eq("cluster-scoped objects", 0, || {
        inventory(&w).iter().filter(|name| name.starts_with("clusterrole")).count()
    });
    drop(s);
    w.start_over();
    assert_eq!(inventory(&w), [""; 0]);

    let s = w.serve();
    run_scripts(&w, directory.path(), [2, 3]);
    s.wait_installed();
    assert_eq!((stored(), first_sample(&w.prometheus())), (before, oldest));
    let sent_before = receiver.requests().len();
    let sent = eventually("samples", || receiver.requests().into_iter().nth(sent_before));
    assert_eq!(sent.headers["authorization"], "Bearer hunter2");
}
