//! `narthex check`, which needs no cluster.

mod limits;

use self::limits::*;
use crate::fixtures::*;
use crate::support::*;

tests! {
    check_reads_files_as_people_save_them: offline,
    check_names_each_fault_and_quotes_no_secret: offline,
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

fn check_reads_files_as_people_save_them() {
    let (rule, web) = (recording("a", "vector(1)"), service_monitor("web", "web", json!({"port": "metrics"})));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [rule, {"apiVersion": "v1", "kind": "Service"}]});
    let text = format!("\u{feff}---\n# only a comment\n---\n{list}\n---\n{web}\n---\n").replace('\n', "\r\n");
    assert_eq!(check(&text).success(), "2 valid, 0 invalid, 1 of other kinds\n");
}

fn check_names_each_fault_and_quotes_no_secret() {
    let cluster = |spec: Value| json!({"apiVersion": "narthex.dev/v1beta1", "kind": "MonitoringCluster", "metadata": {"name": "main", "namespace": "ops"}, "spec": spec});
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
