//! Drift, foreign objects, and the real cause of trouble.

use crate::fixtures::*;
use crate::support::*;

tests! {
    what_is_deleted_or_edited_is_put_back,
    a_foreign_object_is_reported_and_never_taken_over,
    status_names_the_real_cause,
    a_request_that_keeps_failing_is_reported,
    failures_with_history_credentials_and_the_status_itself_are_reported,
    a_request_for_the_adapter_that_keeps_failing_is_reported: exclusive,
    a_missing_default_storage_class_is_named: exclusive,
}

fn what_is_deleted_or_edited_is_put_back() {
    let w = World::new();
    let s = w.serve();
    s.install(quiet(&w, json!({})));
    let role = inventory(&w).into_iter().find_map(|name| name.strip_prefix("clusterrole/").map(String::from)).unwrap();
    let edits = [
        ("service", "main-prometheus", "/spec/selector", json!({"spec": {"selector": {"extra": "x"}}})),
        (
            "service",
            "main-prometheus",
            "/metadata/labels",
            json!({"metadata": {"labels": null, "ownerReferences": null}}),
        ),
        ("configmap", "main-prometheus-limits", "/data", json!({"data": {"retentionSize": "1MB", "added": "x"}})),
        ("secret", "main-prometheus-config-00", "/data/jobs-00.yaml", json!({"stringData": {"jobs-00.yaml": "{}"}})),
        ("statefulset", "main-prometheus", "/spec", json!({"spec": {"minReadySeconds": 30}})),
        ("clusterrole", &role, "/rules", json!({"rules": []})),
    ];
    for (kind, name, field, edit) in edits {
        let before = w.get(kind, name);
        w.patch(kind, name, edit);
        w.wait(kind, name, |now| now.pointer(field) == before.pointer(field));
    }
    for (kind, name) in
        [("secret", "main-prometheus-config-00"), ("clusterrolebinding", &role), ("statefulset", "main-prometheus")]
    {
        let before = w.get(kind, name);
        w.delete(kind, name);
        w.wait(kind, name, |now| now["metadata"]["uid"] != before["metadata"]["uid"]);
    }
    let told = || Value::from(kube().events(&w.ns, "main")).to_string();
    for undone in ["main-prometheus-limits was edited", "main-prometheus was deleted", "config-00 was edited"] {
        eventually(undone, || Some(told()).filter(|told| told.contains(undone)).ok_or_else(told));
    }

    w.patch("service", "main-prometheus", json!({"metadata": {"finalizers": ["example.test/hold"]}}));
    w.delete("service", "main-prometheus");
    assert_contains(s.wait_condition("Ready", "False", "Terminating"), "example.test/hold");
    w.patch("service", "main-prometheus", json!({"metadata": {"finalizers": null}}));
    s.wait_condition("Ready", "True", "");
    w.prometheus().wait_for("up == 1");
    assert_settles(&s, 3);
}

fn a_foreign_object_is_reported_and_never_taken_over() {
    let w = World::new();
    let s = w.serve();
    let theirs = w.apply(
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: main-prometheus}}
---
{apiVersion: v1, kind: Secret, metadata: {name: main-prometheus-config-00}, stringData: {mine: yes please}}",
    );
    s.configure(quiet(&w, json!({})));
    eventually("both to be named", || {
        s.wait_condition("Stalled", "True", "NameTaken")["message"].text().matches("was not made by Narthex").count()
            == 2
    });
    assert_contains(
        &cortexops(&s, "GetClusterStatus", json!({})).unwrap()["metadata"]["Conditions"],
        "/main-prometheus exists",
    );
    assert_eq!([w.get("serviceaccount", "main-prometheus"), w.get("secret", "main-prometheus-config-00")], theirs[..]);
    assert!(!inventory(&w).iter().any(|name| name.starts_with("clusterrolebinding")));
    w.delete("serviceaccount", "main-prometheus");
    w.delete("secret", "main-prometheus-config-00");
    s.wait_installed();
}

fn status_names_the_real_cause() {
    let w = World::new();
    let proxy = FaultProxy::start();
    let s = w.server().api_server(&proxy.url).start();
    let cause = |reason: &str| s.wait_condition("Stalled", "True", reason)["message"].text().to_owned();
    proxy.fail(|line| line.contains("/storageclasses").then_some(Fault::Status(403)));
    s.configure(quiet(&w, json!({"storage": {"storageClass": "fast"}})));
    assert_contains(cause("Forbidden"), "injected 403");
    proxy.heal();
    assert_contains(
        cause("NoSuchStorageClass"),
        "StorageClass fast does not exist. Set storage.storageClass to one of: ",
    );

    s.configure(json!({"storage": {"storageClass": "local"}, "prometheus": {"version": "v3.99.0"}}));
    assert_contains(cause("ImagePullFailed"), "prometheus:v3.99.0 can't be pulled");

    // Another program, which exits at once on Prometheus's flags.
    testbed::tag(&testbed::image("node-exporter"), "quay.io/prometheus/prometheus:v3.98.0");
    s.configure(json!({"prometheus": {"version": "v3.98.0"}}));
    assert_contains(cause("CrashLoop"), "unknown long flag '--config.file'");
    assert_eq!(s.status()["components"][0]["reason"], "CrashLoop");

    s.configure(json!({"prometheus": {"version": "", "nodeSelector": {"disk": "none"}}}));
    assert_contains(cause("Unschedulable"), "node affinity/selector");

    w.patch("monitoringcluster", "main", json!({"spec": {"storage": {"retentionPeriod": "5m"}}}));
    assert_contains(cause("InvalidSpec"), "storage.retentionPeriod: storage retention period must be at least 2 hours");
    w.patch(
        "monitoringcluster",
        "main",
        json!({"spec": {"storage": {"retentionPeriod": null}, "prometheus": {"tolerations": [{"key": 1}]}}}),
    );
    assert_contains(cause("InvalidSpec"), "prometheus.tolerations[0].key");
    s.cli(&["configure", "--unset", "prometheus.tolerations", "--unset", "prometheus.nodeSelector", "--wait"])
        .success();
}

/// As when an admission webhook is down.
fn a_request_that_keeps_failing_is_reported() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    s.install(quiet(&w, json!({})));
    let fail = |part: &'static str| {
        proxy.fail(move |line| (line.starts_with("PATCH ") && line.contains(part)).then_some(Fault::Status(500)));
    };
    fail("/secrets/");
    w.apply(recording("late", "vector(1)"));
    assert_contains(s.wait_condition("Ready", "False", "DeliveryFailing"), "injected 500");
    assert_eq!(s.status()["state"], "INSTALL_STATE_INSTALLED");

    fail("/statefulsets/");
    s.configure(json!({"storage": {"retentionPeriod": "1d"}}));
    s.wait_condition("Ready", "False", "Retrying");
    assert_contains(&s.status()["problems"], "a request keeps failing: injected 500");
    proxy.heal();
    s.wait_condition("Ready", "True", "");
    w.prometheus().wait_for("late");

    // A new leader delivers nothing until it has read the stored config.
    proxy.fail(|line| (line.starts_with("GET ") && line.contains("-config-00")).then_some(Fault::Status(500)));
    s.restart();
    assert_contains(s.wait_condition("Ready", "False", "DeliveryFailing"), "injected 500");
    proxy.heal();
    s.wait_condition("Ready", "True", "");
}

fn failures_with_history_credentials_and_the_status_itself_are_reported() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    let fail = |method: &'static str, part: &'static str, code| {
        proxy.fail(move |line| (line.starts_with(method) && line.contains(part)).then_some(Fault::Status(code)));
    };
    fail("POST ", "/controllerrevisions", 500);
    s.install(quiet(&w, json!({})));
    s.wait_condition("Ready", "False", "HistoryFailing");
    let status = s.status();
    assert_eq!(status["state"], "INSTALL_STATE_INSTALLED");
    assert_contains(&status["problems"], "history: revisions are not recorded or trimmed");
    proxy.heal();
    s.wait_condition("Ready", "True", "");
    assert_eq!(w.list("controllerrevision", "narthex.dev/role=history").len(), 1);

    // As a crash between the API's two writes leaves one.
    fail("PATCH ", "/secrets/main-credentials-", 403);
    let mut labels = w.get("service", "main-prometheus")["metadata"]["labels"].take();
    labels["narthex.dev/role"] = json!("credentials");
    let metadata = json!({"name": "main-credentials-0123456789ab", "labels": labels});
    w.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}));
    assert_contains(s.wait_condition("Stalled", "True", "CredentialsFailing"), "injected 403");
    w.patch("monitoringcluster", "main", json!({"spec": {"suspend": true}}));
    s.wait_condition("Ready", "False", "Suspended");
    assert_contains(&s.status()["problems"], "credentials are not adopted or collected");

    fail("PATCH ", "/status", 403);
    w.patch("monitoringcluster", "main", json!({"spec": {"suspend": false}}));
    eventually("an event about the status", || {
        kube().events(&w.ns, "main").iter().any(|event| event["message"].text().contains("the status is out of date"))
    });
    // Kubernetes may refuse one status and take a shorter one.
    let mut attempts = 0;
    proxy.fail(move |line| {
        let is_status = line.starts_with("PATCH ") && line.contains("/status");
        attempts += u32::from(is_status);
        (is_status && attempts != 2).then_some(Fault::Status(403))
    });
    assert_contains(s.wait_condition("Stalled", "True", "Forbidden"), "the status is out of date");
    proxy.heal();
    s.wait_condition("Ready", "True", "");
}

/// It is exclusive because another test's adapter would hold the APIService.
fn a_request_for_the_adapter_that_keeps_failing_is_reported() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    proxy.fail(|line| line.contains("/narthex-prometheus-adapter").then_some(Fault::Status(500)));
    let autoscaler = json!({"name": "web", "target": {"name": "main-web"}, "query": "sum(up)", "threshold": "1"});
    s.configure(quiet(&w, json!({"autoscalers": [autoscaler]})));
    eventually("the adapter's failure in the status", || {
        let problems = s.status()["problems"].to_string();
        let is_named = problems.contains("a request for prometheus-adapter keeps failing: injected 500");
        is_named.then_some(()).ok_or(problems)
    });
}

fn a_missing_default_storage_class_is_named() {
    struct NoDefault;
    fn set_default(value: &str) {
        let annotations = json!({"storageclass.kubernetes.io/is-default-class": value});
        kube().patch("storageclass", "", "local", json!({"metadata": {"annotations": annotations}}));
    }
    impl Drop for NoDefault {
        fn drop(&mut self) {
            set_default("true");
        }
    }
    let w = World::new();
    let _restored_on_drop = NoDefault;
    set_default("false");
    let s = w.serve();
    s.configure(quiet(&w, json!({})));
    assert_contains(s.wait_condition("Stalled", "True", "NoDefaultStorageClass"), "there is no default StorageClass");
    s.install(json!({"storage": {"storageClass": "local"}}));
}
