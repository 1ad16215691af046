//! Buckets, with a real Thanos and a real MinIO.

use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::fixtures::*;
use crate::support::*;

tests! {
    a_block_is_uploaded_and_read_back_and_faults_are_named: thanos,
    thanos_parses_every_field_of_every_backend: thanos,
    missing_credentials_freeze_all_that_uses_the_bucket,
}

pub const KEY: &str = "pa$(HOME)\"ss: #word";

pub fn start_minio(w: &World) {
    let mut pod = shell_pod("minio", "mkdir -p /tmp/data/metrics; exec minio server /tmp/data --certs-dir /tmp/certs");
    let variables =
        [("MINIO_ROOT_USER", "root"), ("MINIO_ROOT_PASSWORD", &KEY.replace('$', "$$")), ("MINIO_UPDATE", "off")];
    pod["spec"]["containers"][0]["image"] = json!(testbed::minio_image());
    pod["spec"]["containers"][0]["env"] = json!(variables.map(|(name, value)| json!({"name": name, "value": value})));
    w.apply(pod);
    w.apply(
        "{apiVersion: v1, kind: Service, metadata: {name: s3}, spec: {selector: {app: minio}, ports: [{port: 9000}]}}",
    );
    eventually("MinIO", || w.service("s3", 9000).get("/minio/health/ready"));
}

fn a_block_is_uploaded_and_read_back_and_faults_are_named() {
    let w = World::new();
    let s = w.serve();
    start_minio(&w);
    let spec = |bucket: &str, key: &str| {
        let s3 = json!({"endpoint": "s3:9000", "insecure": true, "bucketName": bucket, "accessKeyID": "root", "secretAccessKey": key});
        quiet(&w, json!({"mode": "HighlyAvailable", "storage": {"backend": "s3", "retentionPeriod": "1d", "s3": s3}}))
    };
    s.configure(spec("metrics", "a-wrong-key"));
    s.wait_condition("Stalled", "True", "BucketAccessDenied");
    assert_lacks(w.get("monitoringcluster", "main"), "a-wrong-key");
    s.configure(spec("nowhere", KEY));
    assert_contains(&s.wait_condition("Stalled", "True", "BucketMissing")["message"], "nowhere");
    s.install(spec("metrics", KEY));
    let query = w.service("main-thanos-query", 10902);
    // Both replicas scrape both, and Query merges them. A replaced pod's last address lingers as another series.
    eventually_eq("Prometheus's own targets", Ok(2.0), || {
        query.value(r#"count(count by (pod, prometheus_replica) (up{job="prometheus"}))"#)
    });
    eventually_eq("Thanos's targets", Ok(1.0), || {
        query.value(r#"count(count by (pod) (up{job=~"thanos-.+"} == 1)) >= bool 7"#)
    });

    let then = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() - 6 * 3600;
    let in_prometheus = |script: &str| w.exec("main-prometheus-0", &["sh", "-ec", script]).success();
    let block = in_prometheus(&format!(
        r"mkdir /data/work; cd /data/work; printf 'old 42 {then}\n# EOF\n' >samples
          TMPDIR=. promtool tsdb create-blocks-from openmetrics samples out >/dev/null; ls out; mv out/* /data"
    ));
    let block = block.trim();
    eventually("the upload", || {
        w.exec("minio", &["ls", &format!("/tmp/data/metrics/{block}/meta.json")]).into_result()
    });
    in_prometheus(&format!("rm -r /data/{block}"));
    // New pods spare the wait for Prometheus to forget the block, and for Store Gateway to find it.
    let mut restarted = w.list("pod", "app.kubernetes.io/name=thanos-store");
    restarted.push(w.get("pod", "main-prometheus-0"));
    restarted.iter().for_each(|pod| w.delete("pod", pod.name()));
    w.wait("pod", "main-prometheus-0", |pod| {
        !restarted.iter().any(|old| old["metadata"]["uid"] == pod["metadata"]["uid"])
    });
    let old = format!("old @ {}", then + 1);
    assert_eq!(eventually("Prometheus", || w.pod("main-prometheus-0", 9090).query(&old)), Vec::<Value>::new());
    eventually_eq("the sample from the bucket", Ok(42.0), || query.value(&old));
    s.wait_installed();
    assert_settles(&s, 5);

    // The key stops working while the pods run.
    let mut minio = w.get("pod", "minio");
    w.delete("pod", "minio");
    w.wait_gone("pod", "minio");
    minio["spec"]["containers"][0]["env"][1]["value"] = json!("another-key");
    let metadata = json!({"name": "minio", "labels": {"app": "minio"}});
    w.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": minio["spec"]}));
    s.wait_condition("Stalled", "True", "BucketAccessDenied");
}

/// GCS and Azure get keys that their clients refuse before any request, which is after the strict parser.
fn thanos_parses_every_field_of_every_backend() {
    let (w, receiver) = (World::new(), Receiver::start());
    let s = w.serve();
    let http = json!({
        "idleConnTimeout": "1.5s", "responseHeaderTimeout": "1m", "insecureSkipVerify": true, "tlsHandshakeTimeout": "2s",
        "expectContinueTimeout": "3s", "maxIdleConns": 1, "maxIdleConnsPerHost": 2, "maxConnsPerHost": 3,
    });
    let run = |backend: &str, settings: Value| {
        let nowhere = json!({"nodeSelector": {"no": "node"}});
        let storage = json!({"backend": backend, backend: settings});
        s.configure(
            json!({"storage": storage, "prometheus": nowhere, "thanos": nowhere, "monitors": {"selectors": []}}),
        );
        let is_current =
            |secret: &Value| decoded(secret, "bucket.yaml").contains(&format!("type: {}", backend.to_uppercase()));
        let file = w.file("bucket.yaml", decoded(&w.wait("secret", "main-thanos-bucket", is_current), "bucket.yaml"));
        let mut thanos = Command::new(testbed::thanos_binary().unwrap());
        thanos.env_clear().args(["tools", "bucket", "ls", "--objstore.config-file", &file]);
        let log = run_command(&mut thanos, "").stderr;
        assert_lacks(&log, "yaml:");
        log
    };
    let sse = json!({"type": "SSE-KMS", "kmsKeyID": "k", "kmsEncryptionContext": r#"{"a": "b"}"#});
    run(
        "s3",
        json!({
            "endpoint": receiver.address.to_string(), "region": "r", "bucketName": "metrics", "accessKeyID": "id",
            "secretAccessKey": KEY, "insecure": true, "signatureVersion": "v2", "sse": sse, "http": http,
        }),
    );
    assert_contains(decoded(&w.get("secret", "main-thanos-bucket"), "bucket.yaml"), "signature_version2: true");
    assert_contains(&receiver.requests()[0].headers["authorization"], "Credential=id/");
    let log = run("gcs", json!({"bucketName": "b", "serviceAccount": r#"{"type": "nonsense"}"#}));
    assert_contains(log, "nonsense");
    let log = run(
        "azure",
        json!({
            "storageAccountName": "a", "storageAccountKey": KEY, "containerName": "c", "endpoint": "localhost",
            "maxRetries": 1, "msiResource": "m", "http": http,
        }),
    );
    assert_contains(log, "base64");
    run(
        "swift",
        json!({
            "authVersion": 3, "authURL": receiver.url("/v3"), "username": "u", "userDomainName": "users", "userDomainID": "1",
            "userID": "2", "password": KEY, "domainID": "3", "domainName": "d", "projectID": "4", "projectName": "p",
            "projectDomainID": "5", "projectDomainName": "pd", "regionName": "r", "containerName": "c", "maxRetries": 1,
            "connectTimeout": "5s", "requestTimeout": "5s",
        }),
    );
    assert_eq!(receiver.requests().pop().unwrap().json()["auth"]["identity"]["password"]["user"]["password"], KEY);
}

fn missing_credentials_freeze_all_that_uses_the_bucket() {
    let w = World::new();
    let _server = w.serve();
    w.secret("keys", json!({"secretAccessKey": "first"}));
    let s3 = json!({"endpoint": "127.0.0.1:9", "bucketName": "metrics", "accessKeyID": "key"});
    let nowhere = json!({"nodeSelector": {"no": "node"}});
    let storage = json!({"backend": "s3", "s3": s3, "credentialsSecret": "keys"});
    let mut spec = quiet(&w, json!({"storage": storage, "prometheus": nowhere, "thanos": nowhere}));
    spec["prometheus"]["shards"] = json!(2);
    w.apply_cluster("main", spec);
    let generations = || {
        let workloads = [w.list("statefulset", ""), w.list("deployment", "")].concat();
        let generation = |workload: &Value| format!("{} {}", &workload.name()[5..], workload["metadata"]["generation"]);
        workloads.iter().map(generation).collect::<Vec<_>>().join(", ")
    };
    let at = |n: u32| {
        format!(
            "prometheus {n}, prometheus-shard-1 {n}, thanos-compactor {n}, thanos-ruler {n}, thanos-query 1, thanos-store {n}"
        )
    };
    eventually_eq("the workloads", at(1), generations);
    // Each pod exists, so each meets the restricted Pod Security level.
    eventually_eq("the pods", 6, || w.list("pod", "").len());

    w.delete("secret", "keys");
    w.wait("monitoringcluster", "main", |cluster| cluster["status"].to_string().contains("keys does not exist"));
    assert_eq!(generations(), at(1));
    assert_contains(decoded(&w.get("secret", "main-thanos-bucket"), "bucket.yaml"), "first");
    w.secret("keys", json!({"secretAccessKey": "second"}));
    eventually_eq("the workloads", at(2), generations);
}
