//! What an earlier release stored opens whole. `PREVIOUS_BIN` is that release's binary.

use crate::fixtures::*;
use crate::support::*;

tests! {
    an_upgrade_restarts_nothing_and_keeps_last_good_versions: previous,
    an_upgrade_keeps_credentials_and_history: previous,
}

fn previous_release(w: &World) -> Server<'_> {
    w.server().binary(&testbed::setting("PREVIOUS_BIN").unwrap()).start()
}

fn an_upgrade_restarts_nothing_and_keeps_last_good_versions() {
    let w = World::new();
    let old = previous_release(&w);
    w.secret("login", json!({"user": "shop", "password": "open sesame"}));
    let key = |key: &str| json!({"name": "login", "key": key});
    w.apply(service_monitor(
        "web",
        "web",
        json!({"basicAuth": {"username": key("user"), "password": key("password")}}),
    ));
    w.apply(recording("edited", "vector(1)"));
    old.install(quiet(&w, json!({"alerting": {"enabled": true}, "grafana": {"enabled": true}})));
    w.apply(recording("edited", "sum("));
    w.wait("monitoringcluster", "main", |cluster| cluster["status"]["monitors"]["stale"] == 1);
    w.wait_ready("main-alertmanager-0");
    assert_settles(&old, 0);
    let state = || {
        let objects = labelled_objects(&w).into_iter().map(|(kind, mut object)| {
            // A start notes in these records which versions Prometheus has loaded.
            if let Some(data) = object["data"].as_object_mut() {
                data.retain(|key, _| !key.starts_with("sources-"));
            }
            json!([kind, object["metadata"]["uid"], object["spec"], object["data"], object["rules"]])
        });
        (objects.collect::<Vec<_>>(), first_sample(&w.prometheus()).floor())
    };
    let before = state();
    old.terminate();

    let new = w.serve();
    w.wait("lease", "narthex", |lease| !lease["spec"]["holderIdentity"].text().is_empty());
    assert_settles(&new, 3);
    assert_eq!(state(), before);
    w.apply(recording("later", "vector(2)"));
    w.prometheus().wait_for("later + edited == 3");
    w.wait("monitoringcluster", "main", |cluster| {
        cluster["status"]["monitors"] == json!({"active": 2, "stale": 1, "rejected": 0})
    });
}

fn an_upgrade_keeps_credentials_and_history() {
    let w = World::new();
    let old = previous_release(&w);
    old.configure(suspended(s3("first")));
    old.configure(suspended(s3("second")));
    assert_settles(&old, 0);
    let read = |s: &Server| ["get", "history"].map(|command| s.cli(&[command, "-o", "json"]).json());
    let before = read(&old);
    assert_eq!(before[1]["revisions"].items().len(), 2);
    old.terminate();

    let new = w.serve();
    assert_eq!(read(&new), before);
    new.cli(&["rollback"]).success();
    assert_eq!(stored_secret(&w, "secretAccessKey"), "first");
}
