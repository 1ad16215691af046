//! Scrape classes.

use super::*;

const CLASSES: &str = "
- name: plain
  default: true
  fallbackScrapeProtocol: PrometheusText0.0.4
  attachMetadata: {node: true}
  relabelings: [{targetLabel: by, replacement: class}]
  metricRelabelings: [{action: labeldrop, regex: class}]
- name: files
  tlsConfig: {caFile: /etc/ssl/ca, certFile: /etc/ssl/cert, keyFile: /etc/ssl/key, serverName: class}
  authorization: {credentialsFile: /etc/ssl/token}
- name: secrets
  tlsConfig: {ca: {secret: {name: keys, key: cert}}}
  authorization: {credentials: {name: keys, key: token}}
- name: broken
  authorization: {credentials: {name: private, key: token}}";

/// The classes' Secrets are in `shop`, and the monitor is in `team`, which may read no files.
fn built(kind: MonitorKind, spec: &str) -> Result<Compiled, Faults> {
    let cluster = Cluster::with(Surroundings { home: "shop".into(), ..Surroundings::default() });
    let classes = value(CLASSES);
    let context = Context { scrape_classes: classes.as_array().map(Vec::as_slice), ..cluster.context(false) };
    compile(kind, "team", "web", &value(spec).to_string(), &context)
}

fn job(spec: &str) -> Value {
    first_job(&built(MonitorKind::ScrapeConfig, spec).unwrap())
}

#[test]
fn the_default_class_goes_before_a_monitors_own_rules_in_every_kind() {
    let (own, metrics) =
        ("[{targetLabel: by, replacement: own}]", "metricRelabelings: [{action: labeldrop, regex: own}]");
    for (kind, spec) in [
        (MonitorKind::ServiceMonitor, format!("{{selector: {{}}, endpoints: [{{relabelings: {own}, {metrics}}}]}}")),
        (
            MonitorKind::PodMonitor,
            format!("{{selector: {{}}, podMetricsEndpoints: [{{relabelings: {own}, {metrics}}}]}}"),
        ),
        (
            MonitorKind::Probe,
            format!("{{prober: {{url: a}}, targets: {{ingress: {{relabelingConfigs: {own}}}}}, {metrics}}}"),
        ),
        (MonitorKind::ScrapeConfig, format!("{{relabelings: {own}, {metrics}}}")),
    ] {
        let job = first_job(&built(kind, &spec).unwrap());
        let last_two = |list: &str, field: &str| {
            Vec::from_iter(job[list].as_array().unwrap().iter().rev().take(2).map(|rule| rule[field].clone()))
        };
        assert_eq!(last_two("relabel_configs", "replacement"), ["own", "class"], "{kind}");
        assert_eq!(last_two("metric_relabel_configs", "regex"), ["own", "class"], "{kind}");
        assert_eq!(job["fallback_scrape_protocol"], "PrometheusText0.0.4");
        let has_metadata = job["kubernetes_sd_configs"][0]["attach_metadata"]["node"] == true;
        assert_eq!(has_metadata, matches!(kind, MonitorKind::ServiceMonitor | MonitorKind::PodMonitor));
    }
    assert_eq!(job("scrapeClass: files")["relabel_configs"], json!([]));
}

#[test]
fn a_monitor_without_file_access_gets_its_classs_files_unless_it_has_its_own_settings() {
    let files = json!({"ca_file": "/etc/ssl/ca", "cert_file": "/etc/ssl/cert", "key_file": "/etc/ssl/key"});
    let named = |name: &str| {
        Value::from_iter(files.as_object().unwrap().clone().into_iter().chain([("server_name".into(), json!(name))]))
    };
    assert_eq!(job("{scrapeClass: files, tlsConfig: {}}")["tls_config"], named("class"));
    assert_eq!(job("{scrapeClass: files, tlsConfig: {serverName: own}}")["tls_config"], named("own"));
    assert_eq!(job("scrapeClass: files")["authorization"], json!({"credentials_file": "/etc/ssl/token"}));
    let login = "basicAuth: {username: {name: unchecked, key: a}}";
    assert_eq!(job(&format!("{{scrapeClass: files, {login}}}"))["authorization"], Value::Null);
}

#[test]
fn a_classs_secrets_come_from_the_clusters_namespace_and_are_not_named_to_a_team() {
    assert_eq!(job("scrapeClass: secrets")["authorization"]["credentials"], PASSWORD);
    let own_tls = built(MonitorKind::ScrapeConfig, "{scrapeClass: secrets, tlsConfig: {serverName: a}}").unwrap();
    assert!(own_tls.warnings().unwrap().to_string().contains("inherits only the files"));
    let broken = built(MonitorKind::ScrapeConfig, "scrapeClass: broken").unwrap_err().to_string();
    assert_eq!(broken, "spec.scrapeClass: class \"broken\" has a fault that the cluster's status names");
    assert_refused(built(MonitorKind::ScrapeConfig, "scrapeClass: file"), "did you mean files?");
}
