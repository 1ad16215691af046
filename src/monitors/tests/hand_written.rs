use super::*;

fn additional(text: &str) -> Result<Compiled, Faults> {
    let compiled = compile_additional(text.as_bytes(), &Cluster::default().context(true))?;
    compiled.left_out().map(|(_, faults)| faults.clone()).unwrap_or_default().or(compiled)
}

#[test]
fn a_faulty_job_takes_no_other_along_unless_it_has_no_name() {
    let compile = |text: &str| compile_additional(text.as_bytes(), &Cluster::default().context(true));
    let compiled = compile("[{job_name: a, scheme: ftp}, {job_name: b}]").unwrap();
    assert_eq!((compiled.jobs()[0].name(), compiled.left_out().unwrap().0), ("b", &["a".to_owned()][..]));
    assert_refused(compile("[{job_nmae: a}, {job_name: b}]"), "did you mean job_name?");
}

#[test]
fn a_job_may_be_called_like_a_built_in_one() {
    let job = first_job(&additional("- {job_name: prometheus, relabel_configs: [{target_label: a}]}").unwrap());
    assert_eq!([&job["job_name"], &job["relabel_configs"][0]["regex"]], ["narthex/additional/prometheus"; 2]);
    assert_eq!(job["relabel_configs"][0]["replacement"], "prometheus");
    assert_eq!(job["relabel_configs"][1], json!({"target_label": "a"}));
}

#[test]
fn each_version_takes_the_fields_that_it_brought() {
    for (fields, minor) in [
        ("oauth2: {client_id: a, token_url: 'http://a', grant_type: client_credentials, iss: a}", 8),
        ("extra_scrape_metrics: true", 10),
        ("kubernetes_sd_configs: [{role: pod, attach_metadata: {deployment: true}}]", 11),
        ("field_of_the_future: 7", 15),
    ] {
        let is_taken = |minor| {
            let cluster = Cluster::default();
            let context = Context { version: Version::new(3, minor, 0), ..cluster.context(true) };
            let compiled = compile_additional(format!("- {{job_name: a, {fields}}}").as_bytes(), &context).unwrap();
            compiled.jobs().len() == 1
        };
        assert_eq!([minor - 1, minor].map(is_taken), [false, true], "{fields}");
    }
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
        ("- {job_name: a, basic_auth: {password_file: hunter2}}", "password_file: no Prometheus pod has the file"),
        ("- {job_name: a, consul_sd_configs: [{tls_config: {ca_file: /etc/prometheus/a}}]}", "\"/etc/prometheus/a\""),
        ("- {job_name: a, bearer_token: [hunter2]}", "bearer_token: must be a string"),
        ("- {job_name: a, bearer_token: 'hunter2}", "line 1"),
        ("- {job_name: a, relabel_configs: [{action: hashmod}]}", "relabel_configs[0].target_label: is required"),
        ("- {job_name: a, static_configs: [{targets: ['http://a']}]}", "targets[0]: must be a host and port"),
        ("[{job_name: a}, {job_name: a}]", "scrape_configs[1].job_name: \"a\" appears twice"),
        ("- job_name: probe/a", "is reserved"),
        ("- {}", "job_name: is required"),
        ("{global: {}, scrape_configs: []}", "only key is scrape_configs"),
        ("- job_name: a\n---\n- job_name: b", "several YAML documents"),
    ] {
        assert_refused(additional(text), expected);
    }
}
