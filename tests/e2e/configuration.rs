//! What the two gRPC services store, refuse and read back.

use std::thread;

use crate::fixtures::*;
use crate::support::*;

tests! {
    every_backend_reads_back_with_its_secrets_masked,
    a_refused_request_has_its_code_and_changes_nothing,
    a_users_own_credentials_secret_is_left_alone,
    a_key_file_loses_its_blank_lines_and_keeps_its_spaces_with_a_warning,
    concurrent_writers_lose_no_change_and_no_rotation,
    the_gateway_owns_the_default_cluster_and_names_grafana,
    an_unanswering_kubernetes_is_unavailable_and_opens_the_gate,
    the_crds_fit_kubectl_apply_and_refuse_inline_secrets,
    reflection_and_health_are_served,
}

const SECRET: &str = "s3cr3t-\"$(x)";

fn backends() -> [(&'static str, Value); 5] {
    let http = json!({
        "idleConnTimeout": "90s", "responseHeaderTimeout": "1.500s", "insecureSkipVerify": true, "tlsHandshakeTimeout": "10s",
        "expectContinueTimeout": "1s", "maxIdleConns": 1, "maxIdleConnsPerHost": 2, "maxConnsPerHost": 3,
    });
    let in_json = json!({"key": SECRET}).to_string();
    let sse = json!({"type": "SSE-KMS", "kmsKeyID": "kms", "kmsEncryptionContext": in_json});
    let s3 = json!({
        "endpoint": "127.0.0.1:9", "region": "eu", "bucketName": "b", "secretAccessKey": SECRET, "accessKeyID": "id",
        "insecure": true, "signatureVersion": "v2", "sse": sse, "http": http,
    });
    let azure = json!({
        "storageAccountName": "a", "storageAccountKey": SECRET, "containerName": "c", "endpoint": "blob.example.test",
        "maxRetries": 20, "msiResource": SECRET, "http": http,
    });
    let swift = json!({
        "authVersion": 3, "authURL": "http://127.0.0.1:9/v3", "username": "u", "userDomainName": "udn", "userDomainID": "udi",
        "userID": "ui", "password": SECRET, "domainID": "di", "domainName": "dn", "projectID": "pi", "projectName": "pn",
        "projectDomainID": "pdi", "projectDomainName": "pdn", "regionName": "r", "containerName": "c", "maxRetries": 3,
        "connectTimeout": "10s", "requestTimeout": "300s",
    });
    let gcs = json!({"bucketName": "b", "serviceAccount": in_json});
    [("s3", s3), ("gcs", gcs), ("azure", azure), ("swift", swift), ("filesystem", json!({"directory": "/prometheus"}))]
}

fn masked(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), masked(value))).collect(),
        _ if value.text().contains("s3cr3t") => json!("***"),
        _ => value.clone(),
    }
}

fn every_backend_reads_back_with_its_secrets_masked() {
    let w = World::new();
    let s = w.server().env("RUST_LOG", "narthex=debug").start();
    s.configure(json!({"suspend": true, "storage": {"volumeSize": "20Gi"}, "prometheus": {"shards": 2}}));
    let mut shown = String::new();
    for (backend, section) in backends() {
        // As Opni's CLI does, every backend is sent.
        let mut storage: Value = backends().into_iter().collect();
        storage["backend"] = json!(backend);
        cortexops(&s, "ConfigureCluster", json!({"mode": "HighlyAvailable", "storage": storage})).unwrap();
        let read = cortexops(&s, "GetClusterConfiguration", json!({})).unwrap();
        let storage = json!({"backend": backend, backend: masked(&section), "retentionPeriod": "0s"});
        assert_eq!(read, json!({"mode": "HighlyAvailable", "storage": storage, "grafana": {"enabled": true}}));
        assert_eq!(cortexops(&s, "ConfigureCluster", read).unwrap_err().message, "no changes to apply");
        let native = s.grpc("GetClusterConfiguration", json!({})).unwrap();
        assert_eq!(s.try_configure(native["configuration"].clone()).unwrap_err().message, "no changes to apply");
        if backend == "swift" {
            assert_eq!(stored_secret(&w, "password"), SECRET);
        }
        shown += &json!([native, s.status(), w.list("monitoringcluster", "")]).to_string();
    }
    cortexops(&s, "ConfigureCluster", json!({})).unwrap();
    let spec = &w.get("monitoringcluster", "main")["spec"];
    let storage = json!({"backend": "filesystem", "filesystem": {"directory": "/prometheus"}, "volumeSize": "20Gi"});
    assert_eq!(
        (&spec["mode"], &spec["storage"], &spec["prometheus"]["shards"]),
        (&json!("AllInOne"), &storage, &json!(2))
    );
    assert_lacks(json!([shown, s.log(), w.list("event", ""), w.list("controllerrevision", "")]), "s3cr3t");
}

fn a_refused_request_has_its_code_and_changes_nothing() {
    let w = World::new();
    let s = w.serve();
    let refusal = |request: Value| cortexops(&s, "ConfigureCluster", request).unwrap_err();
    for method in ["GetClusterConfiguration", "UninstallCluster"] {
        assert_eq!(cortexops(&s, method, json!({})).unwrap_err().code, "NOT_FOUND");
    }
    let nothing_stored = refusal(json!({"storage": s3("***")}));
    assert_eq!(nothing_stored.code, "FAILED_PRECONDITION");
    assert_contains(nothing_stored.message, "storage.s3.secretAccessKey is ***, but no value is stored");
    let invalid = refusal(
        json!({"mode": 7, "storage": {"backend": "s3", "retentionPeriod": "3600s", "s3": {"secretAccessKey": SECRET}}}),
    );
    assert_eq!(invalid.code, "INVALID_ARGUMENT");
    assert_eq!(
        invalid.fields(),
        ["mode", "storage.retentionPeriod", "storage.s3.endpoint", "storage.s3.bucketName", "storage.s3.accessKeyID"]
    );
    assert_contains(&invalid.message, "storage retention period must be at least 2 hours");
    assert_eq!(
        refusal(json!({"storage": {"backend": "tape", "retentionPeriod": "-1s"}})).fields(),
        ["storage.retentionPeriod", "storage.backend"]
    );
    let stray = s.try_configure(json!({"storage": {"swift": {"password": SECRET}}})).unwrap_err();
    assert_eq!(stray.fields(), ["storage.swift.password"]);
    assert_eq!(s.grpc("GetClusterStatus", json!({"name": "../x"})).unwrap_err().fields(), ["name"]);
    assert_eq!(s.grpc("ConfigureCluster", json!({"namespace": "default"})).unwrap_err().code, "FAILED_PRECONDITION");
    assert_eq!((w.list("monitoringcluster", ""), w.list("secret", "")), (vec![], vec![]));

    s.configure(suspended(s3(SECRET)));
    let mut moved = s3("***");
    moved["s3"]["endpoint"] = json!("elsewhere.example.test");
    for refused in [
        refusal(json!({"storage": moved})),
        s.try_configure(json!({"storage": {"s3": {"insecure": true}}})).unwrap_err(),
    ] {
        assert_eq!(refused.code, "FAILED_PRECONDITION");
        assert_contains(refused.message, "changed, so the stored storage.s3.secretAccessKey can't be kept");
    }
    assert_eq!(
        (&w.get("monitoringcluster", "main")["metadata"]["generation"], w.list("secret", "").len()),
        (&json!(1), 1)
    );

    s.configure(json!({"storage": {"s3": {"bucketName": "other"}}}));
    assert_eq!((stored_secret(&w, "secretAccessKey"), w.list("secret", "").len()), (SECRET.to_owned(), 1));
    s.configure(json!({"storage": {"s3": {"accessKeyID": "", "secretAccessKey": ""}}}));
    assert_eq!(w.get("monitoringcluster", "main")["spec"]["storage"]["credentialsSecret"], Value::Null);
}

fn a_users_own_credentials_secret_is_left_alone() {
    let w = World::new();
    let s = w.serve();
    let mut storage = s3("");
    storage["credentialsSecret"] = json!("my-keys");
    storage["s3"].as_object_mut().unwrap().remove("secretAccessKey");
    s.configure(suspended(storage));
    s.configure(json!({"storage": {"retentionPeriod": "1d"}}));
    w.secret("my-keys", json!({"secretAccessKey": "theirs\n"}));
    let before = w.get("secret", "my-keys");
    let read = s.grpc("GetClusterConfiguration", json!({})).unwrap()["configuration"].take();
    assert_eq!(
        (&read["storage"]["credentialsSecret"], &read["storage"]["s3"]["secretAccessKey"]),
        (&json!("my-keys"), &json!("***"))
    );
    assert_eq!(s.try_configure(read).unwrap_err().message, "no changes to apply");
    s.configure(json!({"storage": {"s3": {"secretAccessKey": "ours"}}}));
    assert_eq!(stored_secret(&w, "secretAccessKey"), "ours");
    s.cli(&["uninstall", "--wait"]).success();
    assert_eq!((w.list("secret", "").len(), w.get("secret", "my-keys")), (1, before));
}

fn a_key_file_loses_its_blank_lines_and_keeps_its_spaces_with_a_warning() {
    let w = World::new();
    let s = w.serve();
    s.configure(suspended(s3("first")));
    for (content, key, warns) in [("\u{feff}second\r\n  \r\n", "second", false), ("third \n", "third ", true)] {
        let output =
            s.cli(&["configure", "--set-file", &format!("storage.s3.secretAccessKey={}", w.file("key", content))]);
        assert_eq!((output.code, output.stderr.contains("white space")), (0, warns), "{output}");
        assert_lacks(output, key.trim());
        assert_eq!(stored_secret(&w, "secretAccessKey"), key);
    }
}

fn concurrent_writers_lose_no_change_and_no_rotation() {
    let w = World::new();
    let first = w.serve();
    let servers = [first.replica(), first.replica(), first.replica(), first];
    let at_once = |request: &(dyn Fn(usize) -> Value + Sync)| {
        thread::scope(|scope| {
            for writer in 0..32 {
                let server = &servers[writer % servers.len()];
                scope.spawn(move || server.configure(request(writer)));
            }
        });
    };
    let retention = |hours: usize| json!(format!("{hours}h"));
    // All of these race to create the resource.
    at_once(&|writer| {
        let mut storage = s3("first");
        storage["retentionPeriod"] = retention(100 + writer);
        suspended(storage)
    });
    at_once(&|writer| {
        let mut storage = s3(if writer == 11 { "rotated" } else { "***" });
        storage["retentionPeriod"] = retention(200 + writer);
        json!({"storage": storage})
    });
    assert_eq!(w.get("monitoringcluster", "main")["metadata"]["generation"], 64);
    assert_eq!((stored_secret(&w, "secretAccessKey"), w.list("secret", "").len()), ("rotated".to_owned(), 2));
    eventually_eq("history to be trimmed", 21, || w.list("controllerrevision", "").len());
}

fn the_gateway_owns_the_default_cluster_and_names_grafana() {
    let w = World::new();
    let s = w.server().env("GATEWAY_NAME", "edge").start();
    let gateway = |spec: Value| {
        w.apply(
            json!({"apiVersion": "narthex.dev/v1beta1", "kind": "Gateway", "metadata": {"name": "edge"}, "spec": spec}),
        )
    };
    let hostname = || w.get("monitoringcluster", "main")["spec"]["grafana"]["hostname"].clone();
    let missing = cortexops(&s, "ConfigureCluster", json!({})).unwrap_err();
    assert_eq!(missing.code, "FAILED_PRECONDITION");
    assert_contains(missing.message, "/edge doesn't exist");

    gateway(json!({}));
    s.configure(json!({"suspend": true, "grafana": {"enabled": true}}));
    assert_eq!(hostname(), Value::Null);
    gateway(json!({"hostname": "opni.example.test"}));
    cortexops(&s, "ConfigureCluster", json!({})).unwrap();
    assert_eq!(hostname(), "grafana.opni.example.test");
    cortexops(&s, "ConfigureCluster", json!({"grafana": {"hostname": " https://charts.example.test/ "}})).unwrap();
    assert_eq!(hostname(), "charts.example.test");

    s.grpc("ConfigureCluster", json!({"name": "other", "configuration": {"suspend": true}})).unwrap();
    w.delete("gateway", "edge");
    eventually_eq("the clusters that outlive the Gateway", ["other"], || names(&w.list("monitoringcluster", "")));
}

fn an_unanswering_kubernetes_is_unavailable_and_opens_the_gate() {
    let (w, proxy) = (World::new(), FaultProxy::start());
    let s = w.server().api_server(&proxy.url).start();
    let gate = |allowed: bool| eventually_eq("the gate", allowed, || s.grpc("CheckNode", json!({})).is_ok());
    gate(false);
    s.configure(json!({"suspend": true}));
    gate(true);
    s.configure(json!({"prometheus": {"enabled": false}}));
    gate(false);
    let gets = || s.requests().iter().filter(|request| request.resource == "monitoringclusters").count();
    s.wait_condition("Ready", "False", "Suspended");
    let before = gets();
    (0..5).for_each(|_| assert_eq!(s.grpc("CheckNode", json!({})).unwrap_err().code, "UNAVAILABLE"));
    assert_eq!(gets(), before);

    proxy.fail(|_| Some(Fault::Silence));
    proxy.cut();
    gate(true);
    assert_eq!(cortexops(&s, "GetClusterStatus", json!({})).unwrap_err().code, "UNAVAILABLE");
    proxy.fail(|_| Some(Fault::Status(500)));
    assert_eq!(s.try_configure(json!({"mode": "HighlyAvailable"})).unwrap_err().code, "UNAVAILABLE");
    proxy.heal();
    gate(false);
}

fn the_crds_fit_kubectl_apply_and_refuse_inline_secrets() {
    let w = World::new();
    let _s = w.serve();
    kube().kubectl(&["apply", "--dry-run=server", "-f", "-"], &narthex(&["crds"]).success()).success();
    let resource = |name: &str, spec: Value| json!({"apiVersion": "narthex.dev/v1beta1", "kind": "MonitoringCluster", "metadata": {"name": name}, "spec": spec});
    for (backend, section) in backends().into_iter().take(4) {
        let refusal = format!(
            "{:?}",
            w.try_apply(resource("main", json!({"storage": {"backend": backend, backend: section}}))).unwrap_err()
        );
        assert_contains(&refusal, "name it in storage.credentialsSecret");
        assert_lacks(&refusal, "s3cr3t");
    }
    assert_contains(format!("{:?}", w.try_apply(resource("a.b", json!({})))), "the name takes up to 30");
}

fn reflection_and_health_are_served() {
    let w = World::new();
    let s = w.serve();
    for version in ["v1", "v1alpha"] {
        let reply = s.grpc(
            &format!("grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"),
            json!({"listServices": ""}),
        );
        let services = reply.unwrap().to_string();
        assert!(
            ["narthex.v1.Monitoring", "cortexops.CortexOps"].iter().all(|name| services.contains(name)),
            "{services}"
        );
    }
    eventually_eq("health", Ok(json!({"status": "SERVING"})), || s.grpc("grpc.health.v1.Health/Check", json!({})));
}
