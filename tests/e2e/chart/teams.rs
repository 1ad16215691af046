//! A team with rights only in its own namespace asks the chart's server.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::release::Release;
use crate::fixtures::*;
use crate::support::*;
use crate::teams::team_route;

pub fn check() {
    let w = World::new();
    let (shop, bank) = (w.namespace("shop"), w.namespace("bank"));
    let spec = quiet(&w, json!({"alerting": {"enabled": true}}));
    let r = Release::install(&w, json!({"replicas": 1, "cluster": {"create": true, "spec": spec}}));
    w.target_in(&shop, "till", "sales 1");
    w.target_in(&bank, "vault", "balance 42");
    let everywhere =
        json!({"selector": {}, "namespaceSelector": {"matchNames": [shop, bank]}, "endpoints": [{"port": "metrics"}]});
    kube().apply(&shop, monitor("ServiceMonitor", "wide", everywhere));
    kube().apply(&shop, service_monitor("astray", "vault", json!({"port": "metrics"})));
    kube().apply(&shop, recording("hidden", "vector(1)"));
    kube().apply(&bank, service_monitor("till", "vault", json!({"port": "metrics"})));
    for namespace in [&shop, &bank] {
        kube().apply(namespace, team_route("routes", json!({"url": "http://127.0.0.1:9"})));
    }
    kube().apply(
        &shop,
        format!(
            "
{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: team}},
 rules: [{{apiGroups: [monitoring.coreos.com], resources: [servicemonitors, alertmanagerconfigs], verbs: [get, list]}}]}}
---
{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: team}},
 roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: team}},
 subjects: [{{kind: ServiceAccount, name: default, namespace: {shop}}}]}}"
        ),
    );
    w.wait_installed("main");
    w.prometheus().wait_for(r#"count(up{job=~"till|vault"} == 1) == 2"#);

    let token = kube().token(&shop, "default");
    let ask = |args: &[&str]| r.cli(json!({"token": token}), args);
    let answer = |args: &[&str], part: &str| {
        let text = eventually(part, || {
            let Output { stdout, stderr, .. } = ask(args);
            if stdout.contains(part) { Ok(stdout + &stderr) } else { Err(stdout + &stderr) }
        });
        assert_lacks(&text, &bank);
        text
    };
    assert_lacks(answer(&["explain", &format!("ServiceMonitor/{shop}/wide")], "1 of 1 targets are up"), "vault");
    answer(&["explain", &format!("ServiceMonitor/{shop}/astray")], "no Service in namespace");
    answer(&["explain", &format!("AlertmanagerConfig/{shop}/routes")], "every ready replica has loaded it");
    answer(&["explain", "--alert", &format!("namespace={shop}")], &format!("{shop}/routes/hook"));
    let listed = answer(&["monitors", "-n", &shop], "1/1");
    assert_eq!(listed.lines().filter(|line| line.contains(&shop)).count(), 3, "{listed}");
    for command in ["monitors", "targets"] {
        answer(&[command, "-n", &shop], &shop);
        assert_contains(ask(&[command, "-n", &shop]).stderr, "note: these are the objects in that namespace");
    }
    the_console_opens_as_the_team(r.cli_command(json!({"token": token}), &["ui"]), &shop);

    for refused in [
        &["explain", &format!("ServiceMonitor/{bank}/till")][..],
        &["explain", &format!("ServiceMonitor/{bank}/absent")],
        &["explain", &format!("PrometheusRule/{shop}/hidden")],
        &["explain", "--alert", &format!("namespace={bank}")],
        &["monitors", "--in", &bank],
        &["monitors"],
        &["status"],
    ] {
        assert_contains(ask(refused).failure(), ":default may not ");
    }
    let forward = ["auth", "can-i", "create", "pods", "--subresource=portforward", "-n", &w.ns];
    let as_team = format!("--as=system:serviceaccount:{shop}:default");
    assert_eq!(kube().kubectl(&[&forward[..], &[&as_team]].concat(), "").stdout.trim(), "no");
    r.assert_nothing_was_forbidden();
}

/// Through the tunnel that the kubeconfig allows. The browser is a script that keeps the page which it is given.
fn the_console_opens_as_the_team(mut ui: Command, shop: &str) {
    let directory = tempfile::tempdir().unwrap();
    let (browser, page) = (directory.path().join("xdg-open"), directory.path().join("xdg-open.html"));
    std::fs::write(&browser, "#!/bin/sh\ncp \"$1\" \"$0.html\"\n").unwrap();
    std::fs::set_permissions(&browser, Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", directory.path().display(), std::env::var("PATH").unwrap());
    let ui = Process::spawn(ui.env("PATH", path), "");
    let url = eventually("the console's address", || ui.stdout().strip_suffix('\n').map(String::from));
    eventually("a page that leads there", || std::fs::read_to_string(&page).is_ok_and(|page| page.contains(&url)));
    let ((origin, _), (_, key)) = (url.split_once("/ui/").unwrap(), url.split_once("key=").unwrap());
    let caller = http("GET", &format!("{origin}/v1/caller"), &[("Authorization", &format!("Bearer {key}"))], "");
    assert_eq!(caller.unwrap().json()["user"], format!("system:serviceaccount:{shop}:default"));
}
