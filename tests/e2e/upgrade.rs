//! What the last release stored opens whole, and its CLI still works. `PREVIOUS_BIN` is that release's binary.

use crate::alerting::{notified, raise, routes, silence, silences};
use crate::fixtures::*;
use crate::isolation::{has_rule, misleading_version, too_new, wait_counts};
use crate::support::*;
use crate::teams::team_route;

tests! {
    an_upgrade_restarts_nothing_and_keeps_samples_silences_and_last_good_versions: previous + exclusive,
    an_upgrade_does_not_retry_what_prometheus_refused: previous + exclusive,
    an_upgrade_keeps_the_spec_credentials_and_history: previous + exclusive,
    what_a_stricter_check_would_refuse_keeps_running_and_is_reported: previous + exclusive,
    the_released_cli_works_against_this_server: previous,
}

const PROMETHEUS: &str = "main-prometheus-0";
const ALERTMANAGER: &str = "main-alertmanager-0";

// What was changed on purpose. docs/install.md tells those who upgrade.
const CORRECTED_FILES: [&str; 3] = ["rules--narthex", "jobs-", "prometheus.yaml"];
const OWN_DASHBOARDS: &str = "narthex-";
const NEW_PERMISSION: &str = "namespaces";

fn previous_release(w: &World) -> Server<'_> {
    w.server().binary(&testbed::previous_binary()).start()
}

/// Waits until one of the server's own metrics has a series above zero.
fn wait_metric(s: &Server, series: &str) {
    eventually(series, || {
        let metrics = s.http("GET", "/metrics", &[], "").body;
        let found = metrics.lines().any(|line| line.starts_with(series) && !line.ends_with(" 0"));
        found.then_some(()).ok_or(metrics)
    });
}

/// Returns the new server once it has reconciled. Before that, finding nothing changed would prove nothing.
fn upgrade<'w>(w: &'w World, old: &Server) -> Server<'w> {
    old.terminate();
    let new = w.serve();
    wait_metric(&new, "narthex_leader ");
    wait_metric(&new, r#"narthex_reconciles_total{result="ok"}"#);
    assert_settles(&new, 0);
    new
}

/// Each pod's name, uid and restart counts.
fn pods(w: &World) -> Vec<Value> {
    let describe = |pod: &Value| {
        let statuses = pod["status"]["containerStatuses"].items().iter();
        let restarts: Vec<_> = statuses.map(|status| &status["restartCount"]).collect();
        json!([pod.name(), pod["metadata"]["uid"], pod["metadata"]["deletionTimestamp"], restarts])
    };
    w.list("pod", "").iter().map(describe).collect()
}

/// The content of each object, by `kind/name`.
fn objects(w: &World) -> Vec<(String, Value)> {
    let describe = |(kind, mut object): (&str, Value)| {
        // A start brings its own records and markers up to date. Every other job and rule must stay as it is.
        if let Some(data) = object["data"].as_object_mut() {
            data.retain(|key, _| !key.starts_with("sources-") && !key.starts_with("rules--marker-"));
            data.retain(|key, _| !key.starts_with(OWN_DASHBOARDS));
            let corrected = data.iter_mut().filter(|(key, _)| CORRECTED_FILES.iter().any(|it| key.starts_with(it)));
            corrected.for_each(|(_, content)| *content = Value::Null);
        }
        if let Some(rules) = object["rules"].as_array_mut() {
            rules.retain(|rule| rule["resources"] != json!([NEW_PERMISSION]));
        }
        let content = json!([object["metadata"]["uid"], object["spec"], object["data"], object["rules"]]);
        (format!("{kind}/{}", object.name()), content)
    };
    labelled_objects(w).into_iter().map(describe).collect()
}

fn an_upgrade_restarts_nothing_and_keeps_samples_silences_and_last_good_versions() {
    let (w, receiver) = (World::new(), Receiver::start());
    let old = previous_release(&w);
    w.secret("login", json!({"user": "shop", "password": "open sesame"}));
    let key = |key: &str| json!({"name": "login", "key": key});
    let login = json!({"basicAuth": {"username": key("user"), "password": key("password")}});
    w.apply(service_monitor("web", "web", login));
    w.apply(recording("edited", "vector(1)"));
    w.secret("routes", json!({"alertmanager.yaml": routes(&receiver, "/good")}));
    let alerting = json!({"enabled": true, "configSecret": "routes"});
    old.install(quiet(&w, json!({"alerting": alerting, "grafana": {"enabled": true}})));
    w.wait("secret", "main-alertmanager-last-good", |kept| decoded(kept, "alertmanager.yaml").contains("/good"));
    silence(&w, "Silenced");
    w.apply(recording("edited", "sum("));
    w.secret("routes", json!({"alertmanager.yaml": "route: {receiver: absent}"}));
    wait_counts(&w, 1, 1, 0);
    old.wait_condition("AlertmanagerReady", "False", "ConfigRefused");
    assert_settles(&old, 0);

    let kept = || {
        json!({
            "spec": w.get("monitoringcluster", "main")["spec"],
            "first sample": first_sample(&w.prometheus()).floor(),
            "silences": silences(&w),
            "Grafana's password": decoded(&w.get("secret", "main-grafana-admin"), "password"),
        })
    };
    let (kept_before, pods_before, objects_before) = (kept(), pods(&w), objects(&w));
    assert_eq!(kept_before["silences"][0]["status"]["state"], "active");
    assert_eq!(pods_before.len(), 3, "{pods_before:?}");

    // The release ignored these, so the upgrade must not start to notify anyone. Another server adds their CRD.
    World::new().serve().terminate();
    w.apply(team_route("routes", json!({"url": receiver.url("/team")})));

    let new = upgrade(&w, &old);
    wait_metric(&new, "narthex_monitors{");
    assert_settles(&new, 0);
    let objects_after = objects(&w);
    for (before, after) in objects_before.iter().zip(&objects_after) {
        assert_eq!(after, before);
    }
    assert_eq!(objects_after.len(), objects_before.len());
    w.apply(recording("later", "vector(2)"));
    w.prometheus().wait_for("later + edited == 3");
    wait_counts(&w, 2, 1, 0);
    assert_eq!(pods(&w), pods_before);
    assert_eq!(kept(), kept_before);

    // A new pod has only what was stored: the silence, and the last good config.
    let deleted = pod_uid(&w, ALERTMANAGER);
    w.delete("pod", ALERTMANAGER);
    w.wait("pod", ALERTMANAGER, |pod| pod["metadata"]["uid"] != deleted);
    w.wait_ready(ALERTMANAGER);
    assert_eq!(silences(&w), kept_before["silences"]);
    raise(&w.pod(ALERTMANAGER, 9093), "Silenced");
    raise(&w.pod(ALERTMANAGER, 9093), "Heard");
    assert_eq!(eventually("a notification", || non_empty(notified(&receiver, "Heard")))[0].0, "/good");
    assert_eq!(notified(&receiver, "Silenced"), []);
    assert_contains(&new.wait_condition("AlertmanagerReady", "False", "ConfigRefused")["message"], "last good config");

    assert_contains(new.cli(&["status"]).stdout, &format!("ignored: AlertmanagerConfig {}/routes", w.ns));
    let opted_in = new.cli(&["configure", "--set", "alerting.alertmanagerConfigs.enabled=true"]).success();
    assert_contains(opted_in, "would be loaded, and start to notify");
    w.wait("secret", "main-alertmanager-last-good", |kept| {
        ["/good", "/team"].iter().all(|path| decoded(kept, "alertmanager.yaml").contains(path))
    });
}

fn an_upgrade_does_not_retry_what_prometheus_refused() {
    let w = World::new();
    let old = previous_release(&w);
    w.apply(recording("bystander", "vector(1)"));
    w.apply(recording("edited", "vector(2)"));
    old.install(quiet(&w, misleading_version()));
    // One has a last good version, and the other has none.
    w.apply(too_new("edited"));
    wait_counts(&w, 1, 1, 0);
    w.apply(too_new("culprit"));
    wait_counts(&w, 1, 1, 1);
    assert_settles(&old, 0);
    let failed_loads = || kube().logs(&w.ns, PROMETHEUS, None).unwrap().matches("toDuration").count();
    let monitors = |s: &Server| s.cli(&["monitors", "-o", "json"]).json();
    let (failed_before, monitors_before, pods_before) = (failed_loads(), monitors(&old), pods(&w));
    assert!(failed_before > 0);
    assert_eq!(monitors_before.to_string().matches("with this version in it").count(), 2, "{monitors_before}");

    let new = upgrade(&w, &old);
    wait_metric(&new, "narthex_monitors{");
    let monitors_after = monitors(&new);
    // Once this is loaded, Prometheus has seen everything that the new server sent before it.
    w.apply(recording("later", "vector(4)"));
    w.prometheus().wait_for("bystander + edited + later == 7");
    assert_eq!(failed_loads(), failed_before, "Prometheus was sent a refused version again");
    assert_holds(&monitors_after, &monitors_before, "monitors");
    wait_counts(&w, 2, 1, 1);
    assert_eq!(["bystander", "edited", "culprit"].map(|name| has_rule(&w, name)), [true, true, false]);
    assert_eq!(pods(&w), pods_before);
}

fn an_upgrade_keeps_the_spec_credentials_and_history() {
    let w = World::new();
    let old = previous_release(&w);
    old.configure(suspended(s3("first")));
    old.configure(suspended(s3("second")));
    assert_settles(&old, 0);
    let read = |s: &Server| ["get", "history"].map(|command| s.cli(&[command, "-o", "json"]).json());
    let before = read(&old);
    assert_eq!(before[1]["revisions"].items().len(), 2);

    let new = upgrade(&w, &old);
    assert_eq!(read(&new), before);
    assert_eq!(stored_secret(&w, "secretAccessKey"), "second");
    new.cli(&["rollback"]).success();
    assert_eq!(stored_secret(&w, "secretAccessKey"), "first");
}

fn what_a_stricter_check_would_refuse_keeps_running_and_is_reported() {
    let w = World::new();
    let old = previous_release(&w);
    let stock = |expr: &str| {
        let rule = json!({"alert": "StockLow", "expr": expr, "labels": {"severity": "{{ .Values.level }}"}});
        monitor("PrometheusRule", "stock", json!({"groups": [{"name": "stock", "rules": [rule]}]}))
    };
    w.apply(stock("vector(1)"));
    w.apply(service_monitor("etcd", "etcd", json!({"tlsConfig": {"caFile": "/etc/prometheus/secrets/etcd/ca"}})));
    old.install(quiet(&w, json!({})));
    wait_counts(&w, 2, 0, 0);
    eventually("the released CRD", || {
        kube().try_patch(
            "monitoringcluster",
            &w.ns,
            "main",
            json!({"spec": {"storage": {"retentionPeriod": "30 days"}}}),
        )
    });
    old.wait_condition("Stalled", "True", "InvalidSpec");

    old.terminate();
    let new = w.serve();
    // The resource that the new CRD would refuse can be read, and corrected.
    assert_contains(new.cli(&["get"]).success(), "30 days");
    new.cli(&["configure", "--retention", "30d", "--wait"]).success();
    wait_counts(&w, 2, 0, 0);
    eventually("the rule in the new pod", || has_rule(&w, "StockLow"));
    let condition = new.wait_condition("MonitorsReady", "True", "Warning");
    assert_eq!(condition["message"].text().matches("it keeps running, but would now be rejected").count(), 2);

    // An edit is a new version, and gets the whole check.
    w.apply(stock("vector(2)"));
    wait_counts(&w, 1, 1, 0);
}

fn the_released_cli_works_against_this_server() {
    let w = World::new();
    let s = w.serve();
    let old = |args: &[&str]| {
        let mut command = isolated_command(&testbed::previous_binary());
        run_command(command.args(args).env("NARTHEX_ADDRESS", &s.grpc_address), "")
    };
    let interval = || w.get("monitoringcluster", "main")["spec"]["prometheus"]["scrapeInterval"].take();
    w.apply(recording("good", "vector(1)"));
    w.apply(recording("bad", "sum("));
    let spec = w.file("spec.json", quiet(&w, json!({})));

    assert_contains(old(&["configure", "-f", &spec, "--wait"]).success(), "Installing revision 1.");
    assert_contains(old(&["configure", "-f", &spec]).success(), "No changes to apply.");
    assert_contains(old(&["configure", "--mode", "Both"]).failure(), "mode");
    assert_contains(old(&["diff", "--retention", "90d"]).success(), "Would restart:");
    assert_contains(old(&["configure", "--scrape-interval", "3s"]).success(), "Applying revision 2");
    assert_eq!(interval(), "3s");
    assert_contains(old(&["rollback", "1", "--wait"]).success(), "Applying revision 3");
    assert_eq!(interval(), "2s");

    let [good, bad] = ["good", "bad"].map(|name| format!("PrometheusRule/{}/{name}", w.ns));
    eventually("the rule to be explained", || old(&["explain", &good]).into_result());
    assert_eq!(old(&["explain", &bad]).code, 1);
    assert_settles(&s, 0);
    for (command, expected) in [
        (&["get"][..], "scrapeInterval: 2s"),
        (&["status"], "1 active, 0 stale, 1 rejected"),
        (&["list"], "Installed"),
        (&["monitors"], &good),
        (&["history"], "prometheus.scrapeInterval"),
        (&["explain", &good], "loaded"),
        (&["diff", "--scrape-interval", "3s"], r#""2s" -> "3s""#),
    ] {
        assert_contains(old(command).success(), expected);
        // A script that reads the released CLI's JSON finds the same in this one's.
        let as_json = [command, &["-o", "json"]].concat();
        let [new, old] = [s.cli(&as_json), old(&as_json)].map(|run| without_strangers(run.json(), &w.ns));
        assert_holds(&new, &old, command[0]);
    }

    assert_contains(old(&["uninstall", "--purge", "--wait"]).success(), "Uninstalling.");
    assert_eq!(w.try_get("monitoringcluster", "main"), None);
    assert_contains(old(&["status"]).success(), "NotInstalled");
}

/// A list of monitors also has those of other tests, which come and go.
fn without_strangers(mut reply: Value, namespace: &str) -> Value {
    if let Some(monitors) = reply.get_mut("monitors").and_then(Value::as_array_mut) {
        monitors.retain(|monitor| monitor["namespace"] == namespace);
    }
    reply
}

/// Like equality, but objects in `new` may have further fields.
fn assert_holds(new: &Value, old: &Value, path: &str) {
    match old {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, old)| assert_holds(&new[name], old, &format!("{path}.{name}")));
        }
        Value::Array(items) => {
            assert_eq!(new.items().len(), items.len(), "{path}");
            new.items().iter().zip(items).for_each(|(new, old)| assert_holds(new, old, &format!("{path}[]")));
        }
        _ => assert_eq!(new, old, "{path}"),
    }
}
