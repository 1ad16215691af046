//! `narthex check`, which needs no cluster.

mod limits;

use self::limits::*;
use crate::fixtures::*;
use crate::support::*;

tests! {
    check_reads_files_as_people_save_them: offline,
    check_names_each_fault_and_quotes_no_secret: offline,
    check_gives_the_right_advice: offline,
    check_takes_what_prometheus_operator_takes: offline,
    the_examples_are_valid: offline,
    an_empty_file_for_a_field_is_warned_of: offline,
    a_file_past_a_limit_is_refused_by_its_name: offline,
    check_holds_one_large_file_at_a_time: offline,
    a_file_at_every_limit_fits_after_the_most_text: offline,
    check_counts_the_faults_past_a_thousand: offline,
}

fn check(input: &str) -> Output {
    run_command(narthex_command().args(["check", "-"]), input)
}

fn cluster(spec: Value) -> Value {
    let metadata = json!({"name": "main", "namespace": "ops"});
    json!({"apiVersion": "narthex.dev/v1beta1", "kind": "MonitoringCluster", "metadata": metadata, "spec": spec})
}

fn check_reads_files_as_people_save_them() {
    let (rule, web) = (recording("a", "vector(1)"), service_monitor("web", "web", json!({"port": "metrics"})));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [rule, {"apiVersion": "v1", "kind": "Service"}]});
    let text = format!("\u{feff}---\n# only a comment\n---\n{list}\n---\n{web}\n---\n").replace('\n', "\r\n");
    assert_eq!(check(&text).success(), "2 valid, 0 invalid, 1 of other kinds\n");
}

fn check_names_each_fault_and_quotes_no_secret() {
    let mut unindented = recording("flat", "vector(1)");
    unindented["groups"] = unindented["spec"].take()["groups"].take();
    let output = check(
        &json!([cluster(json!({"mode": "Both", "storage": s3("hunter2")})), recording("bad", "sum("), unindented])
            .to_string(),
    );
    assert_eq!(output.code, 1);
    for line in [
        "-: MonitoringCluster/ops/main: spec.storage.s3.secretAccessKey: is a secret",
        "-: MonitoringCluster/ops/main: spec.mode: ",
        "-: PrometheusRule/bad: spec.groups[0].rules[0].expr: ",
        "-: PrometheusRule/flat: groups: is not a top-level field",
        "0 valid, 3 invalid",
    ] {
        assert_contains(&output.stdout, line);
    }
    assert_lacks(&output.stdout, "hunter2");

    let reads_files = service_monitor("web", "web", json!({"bearerTokenFile": "/token"}));
    assert_contains(check(&reads_files.to_string()).success(), "note: it names files");
    assert_eq!(check(&json!([reads_files, cluster(json!({}))]).to_string()).code, 1);
    assert_contains(check(&monitor("ServiceMonitors", "web", json!({})).to_string()).stdout, "kind: is not a kind of");
    assert_contains(check("").success(), "it is empty");
    assert_contains(narthex(&["check", "absent.yaml"]).stdout, "can't read absent.yaml");
}

fn check_gives_the_right_advice() {
    let with_s3 = |mut s3: Value| {
        let given = s3.as_object_mut().unwrap();
        given.entry("endpoint").or_insert(json!("store.example.test"));
        given.entry("bucketName").or_insert(json!("metrics"));
        cluster(json!({"storage": {"backend": "s3", "s3": s3}}))
    };
    let jobs = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "jobs"}, "stringData": {"a": "- {job_name: a, schem: http}"}});
    let rule = json!({"alert": "Low", "expr": "up", "annotations": {"summary": "{{ .shelf }} is empty"}});
    let ca_file = json!({"tlsConfig": {"caFile": "/etc/prometheus/secrets/a/ca.pem"}});
    for (objects, advice) in [
        (service_monitor("a", "a", ca_file), "use tlsConfig.ca.secret"),
        (service_monitor("a", "a", json!({"intervall": "5s"})), "did you mean interval?"),
        (monitor("PrometheusRule", "a", json!({"groups": [{"name": "a", "rules": [rule]}]})), "shelf"),
        (json!([cluster(json!({"prometheus": {"additionalScrapeConfigsSecret": "jobs"}})), jobs]), "mean scheme?"),
        (cluster(json!({"alerting": {"externalUrl": "a.test"}})), "alerting.externalUrl: "),
        (cluster(json!({"prometheus": {"extraArgs": ["--config.file=/mine"]}})), "extraArgs[0]: "),
        (cluster(json!({"prometheus": {"podTemplate": {"spec": {"tolerashuns": []}}}})), "tolerashuns"),
        (with_s3(json!({"bucketLookupType": "dns"})), "bucketLookupType: "),
        (with_s3(json!({"endpoint": "https://store.example.test/"})), "storage.s3.endpoint: "),
        (with_s3(json!({"bucketName": "metrics/shop"})), "bucketName: must be the bare name"),
    ] {
        let output = check(&objects.to_string());
        assert_contains(&output.stdout, advice);
        assert_eq!(output.code, 1, "{advice}");
    }
}

/// Only `check` may see these remote writes. Prometheus would ask a cloud for an identity.
fn check_takes_what_prometheus_operator_takes() {
    let identity = json!({"clientId": "00000000-0000-4000-8000-000000000001"});
    let role = json!({"region": "eu-west-1", "roleArn": "arn:aws:iam::000000000000:role/writer", "externalId": "shop"});
    let writes = json!([
        {"url": "https://a.example.test", "azureAd": {"cloud": "AzurePublic", "managedIdentity": identity}},
        {"url": "https://b.example.test", "queueConfig": {"maxRetries": 4}},
        {"url": "https://c.example.test", "sigv4": role},
    ]);
    let mut web = service_monitor("web", "web", json!({"bearerTokenSecret": {"name": "", "key": "token"}}));
    web["spec"]["namespaceSelector"] = json!({"any": true, "matchNames": ["*"]});
    web["spec"]["targetLabels"] = json!([""]);
    let newest = cluster(json!({"prometheus": {"version": "v3.14.0", "remoteWrite": writes}}));
    let objects = json!([newest, web, recording("a", "rate(x[5m * 2])")]);
    assert_contains(check(&objects.to_string()).success(), "3 valid, 0 invalid");
}

fn the_examples_are_valid() {
    let paths = std::fs::read_dir("examples").unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let examples: Vec<_> = paths.filter(|path| path.ends_with(".yaml")).collect();
    assert!(!examples.is_empty());
    examples.iter().for_each(|path| assert_lacks(format!(" {}", narthex(&["check", path]).success()), " 0 valid"));
}

fn an_empty_file_for_a_field_is_warned_of() {
    for field in ["grafana.hostname", "prometheus.nodeSelector"] {
        let args = ["diff", "--address", &free_address(), "--set-file", &format!("{field}=/dev/null")];
        assert_contains(narthex(&args).failure(), &format!("/dev/null is empty, which erases {field}"));
    }
}
