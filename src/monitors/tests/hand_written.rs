use super::*;

fn additional(text: &str) -> Result<Compiled, Faults> {
    compile_additional(text.as_bytes(), &Cluster::default().context(true))
}

#[test]
fn takes_a_list_or_a_map_or_nothing() {
    let list = additional("- job_name: a\r\n").unwrap();
    assert_eq!(list.jobs()[0].name(), "a");
    for text in ["scrape_configs:\n- job_name: a", "[\n\t{\"job_name\": \"a\"}\n]", "---\n- job_name: a\n---\n"] {
        assert_eq!(additional(text).as_ref(), Ok(&list), "{text}");
    }
    for text in ["", "# nothing", "[]", "scrape_configs:"] {
        assert_eq!(additional(text), Ok(Compiled::default()));
    }
}

#[test]
fn scalars_mean_what_they_mean_to_prometheus() {
    let job = "
- job_name: 1.10
  honor_labels: yes
  sample_limit: 5
  basic_auth: {username: no, password: 0123}
  static_configs: [{targets: [a], labels: {on: off, 0x10: 1.0}}]
  relabel_configs: [{action: keep, regex: True}, {target_label: a, replacement: }]
  consul_sd_configs: [{server: a, allow_stale: no, port: 80}]";
    let expected = json!({
        "job_name": "1.10",
        "honor_labels": true,
        "sample_limit": 5,
        "basic_auth": {"username": "no", "password": "0123"},
        "static_configs": [{"targets": ["a"], "labels": {"on": "off", "0x10": "1.0"}}],
        "relabel_configs": [{"action": "keep", "regex": "True"}, {"target_label": "a", "replacement": ""}],
        "consul_sd_configs": [{"server": "a", "allow_stale": false, "port": 80}],
    });
    assert_eq!(first_job(&additional(job).unwrap()), expected);
}

#[test]
fn faults_name_the_field_and_quote_no_credential() {
    for (text, expected) in [
        ("- {job_name: a, scrapeInterval: 1m}", "scrape_configs[0].scrapeInterval: is unknown"),
        ("- {job_name: a, scrape_interval: 30}", "scrape_interval: \"30\" is not a duration"),
        (
            "- {job_name: a, bearer_token: hunter2, basic_auth: {password: hunter2}}",
            "can't be combined with basic_auth",
        ),
        ("- {job_name: a, basic_auth: hunter2}", "basic_auth: must be a map"),
        ("- {job_name: a, bearer_token: [hunter2]}", "bearer_token: must be a string"),
        ("- {job_name: a, bearer_token: 'hunter2}", "line 1"),
        ("- {job_name: a, relabel_configs: [{action: hashmod}]}", "relabel_configs[0].target_label: is required"),
        ("- {job_name: a, static_configs: [{targets: ['http://a']}]}", "targets[0]: must be a host and port"),
        ("[{job_name: a}, {job_name: a}]", "scrape_configs[1].job_name: \"a\" appears twice"),
        ("- job_name: kubelet", "is reserved"),
        ("- job_name: probe/a", "is reserved"),
        ("- {}", "job_name: is required"),
        ("{global: {}, scrape_configs: []}", "only key is scrape_configs"),
        ("- job_name: a\n---\n- job_name: b", "several YAML documents"),
    ] {
        assert_refused(additional(text), expected);
    }
}
