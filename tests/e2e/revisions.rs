//! Dry runs, revisions, history, rollback and suspend.

use crate::fixtures::*;
use crate::support::*;

tests! {
    a_dry_run_writes_nothing_and_predicts_the_real_change,
    a_dry_run_for_warnings_only_has_the_same_warnings,
    history_lists_every_edit_and_rollback_restores_credentials,
    credentials_go_once_they_are_old_and_nothing_names_them: slow,
}

fn a_dry_run_writes_nothing_and_predicts_the_real_change() {
    let w = World::new();
    let s = w.serve();
    let versions = || {
        let kinds = ["configmap", "secret", "service", "statefulset", "poddisruptionbudget"];
        let objects = kinds.iter().flat_map(|kind| w.list(kind, "app.kubernetes.io/managed-by=narthex"));
        let content = |object: Value| (format!("{}/{}", w.ns, object.name()), json!([object["spec"], object["data"]]));
        objects.map(content).collect::<Vec<_>>()
    };
    let pods = || {
        w.list("pod", "").iter().map(|pod| (pod.name().to_owned(), pod["metadata"]["uid"].clone())).collect::<Vec<_>>()
    };
    let changes = [
        (quiet(&w, json!({})), 0),
        (json!({"mode": "HighlyAvailable", "prometheus": {"externalLabels": {"region": "eu"}}}), 0),
        (json!({"mode": "AllInOne", "storage": {"retentionPeriod": "1d"}}), 1),
    ];
    for (change, restarts) in changes {
        assert_settles(&s, 0);
        let (writes, objects_before, pods_before) = (s.writes().len(), versions(), pods());
        let effects =
            s.grpc("ConfigureCluster", json!({"configuration": change, "dryRun": true})).unwrap()["effects"].take();
        assert_eq!(s.writes()[writes..], []);
        s.install(change);

        let replaced =
            |(name, uid): &&(String, Value)| pods_before.iter().any(|(old, old_uid)| old == name && old_uid != uid);
        let restarted: Vec<_> = pods().iter().filter(replaced).map(|(name, _)| json!(name)).collect();
        assert_eq!((effects["restartedPods"].items(), restarted.len()), (&restarted[..], restarts));
        assert_eq!(effects["dataLoss"].items().len(), restarts);
        let (objects_after, predicted) =
            (versions(), json!([effects["created"], effects["changed"], effects["deleted"]]).to_string());
        let differing = objects_before
            .iter()
            .chain(&objects_after)
            .filter(|object| !objects_before.contains(object) || !objects_after.contains(object));
        differing.for_each(|(name, _)| assert_contains(&predicted, &format!("{name}\"")));
    }
    let diff = s.cli(&["diff", "--retention", "12h"]).success();
    assert_contains(&diff, "storage.retentionPeriod: \"1d\" -> \"12h\"");
    assert_contains(&diff, "Would restart:\n  main-prometheus-0\nData loss:\n  samples older than 12h will be deleted");
    assert_lacks(&diff, "Secret");
    assert_eq!(s.cli(&["configure", "--dry-run", "--retention", "1d"]).success(), "No changes to apply.\n");

    s.configure(json!({"suspend": true}));
    s.wait_condition("Ready", "False", "Suspended");
    w.delete("service", "main-prometheus");
    consistently("the Service to stay away", 3, || w.try_get("service", "main-prometheus").is_none());
    s.install(json!({"suspend": false}));
    w.get("service", "main-prometheus");
}

fn a_dry_run_for_warnings_only_has_the_same_warnings() {
    let w = World::new();
    let s = w.serve();
    let credentials = json!({"name": "absent", "key": "token"});
    let write = json!({"url": "http://127.0.0.1:9/write", "authorization": {"credentials": credentials}});
    let change = quiet(&w, json!({"prometheus": {"remoteWrite": [write]}}));
    let effects = |warnings_only: bool| {
        let request = json!({"configuration": change, "dryRun": true, "warningsOnly": warnings_only});
        s.grpc("ConfigureCluster", request).unwrap()["effects"].take()
    };
    let (whole, brief) = (effects(false), effects(true));
    assert_contains(brief["warnings"].to_string(), "a remote write would send nothing");
    assert_eq!(brief["warnings"], whole["warnings"]);
    assert_eq!((brief["created"].items().is_empty(), whole["created"].items().is_empty()), (true, false));
}

fn history_lists_every_edit_and_rollback_restores_credentials() {
    let w = World::new();
    let s = w.serve();
    s.configure(suspended(s3("first")));
    let rotation = s.configure(json!({"storage": s3("second")}));
    assert_eq!(
        rotation["changes"],
        json!([{"path": "storage.s3.secretAccessKey", "before": "\"***\"", "after": "\"***\""}])
    );
    s.wait_condition("Ready", "False", "Suspended");
    for shards in [2, 3] {
        let patch = json!({"spec": {"prometheus": {"shards": shards}}}).to_string();
        kube()
            .kubectl(&["-n", &w.ns, "patch", "monitoringcluster", "main", "--type=merge", "-p", &patch], "")
            .success();
    }
    let configuration = json!({"mode": "HighlyAvailable", "grafana": {"enabled": true}});
    let masked = |revision: i64| json!({"configuration": configuration, "updateMask": {"paths": ["mode"]}, "revision": revision});
    assert_eq!(s.grpc("ConfigureCluster", masked(3)).unwrap_err().code, "ABORTED");
    s.grpc("ConfigureCluster", masked(4)).unwrap();

    let expected = json!([
        [5, "anonymous", ["mode"]],
        [4, "kubectl-patch", ["prometheus.shards"]],
        [3, "kubectl-patch", ["prometheus.shards"]],
        [2, "anonymous", ["storage.credentialsSecret"]],
    ]);
    eventually_eq("the history", expected, || {
        let history = s.cli(&["history", "-o", "json"]).json();
        history["revisions"].items()[..4]
            .iter()
            .map(|entry| json!([entry["revision"], entry["author"], entry["changedFields"]]))
            .collect::<Value>()
    });
    assert_contains(s.cli(&["rollback"]).success(), "mode: \"HighlyAvailable\" -> \"AllInOne\"");
    assert_eq!(stored_secret(&w, "secretAccessKey"), "second");
    s.cli(&["rollback", "1"]).success();
    assert_eq!(stored_secret(&w, "secretAccessKey"), "first");
    assert_eq!(w.get("monitoringcluster", "main")["spec"]["prometheus"]["shards"], 1);
    assert_contains(s.cli(&["rollback", "99"]).failure(), "has no such revision");
}

fn credentials_go_once_they_are_old_and_nothing_names_them() {
    const GRACE_SECONDS: u64 = 600;
    let w = World::new();
    let s = w.serve();
    let keys = || {
        let secrets = w.list("secret", "narthex.dev/role=credentials");
        let mut keys: Vec<_> = secrets.iter().map(|secret| decoded(secret, "secretAccessKey")).collect();
        keys.sort();
        keys
    };
    s.configure(suspended(s3("a-forgotten")));
    s.configure(suspended(s3("b-in-history")));
    // Pushes the first revision out of the history.
    for days in 1..=20 {
        s.configure(json!({"storage": {"retentionPeriod": format!("{days}d")}}));
    }
    s.configure(suspended(s3("c-in-force")));
    consistently("young credentials to stay", GRACE_SECONDS - 60, || keys().len() == 3);
    eventually_eq("the credentials", ["b-in-history", "c-in-force"], keys);
    s.cli(&["rollback"]).success();
    assert_eq!(stored_secret(&w, "secretAccessKey"), "b-in-history");
}
