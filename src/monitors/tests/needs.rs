//! What an accepted setting needs from the pod, and input that only looks wrong.

use super::*;

/// Compiles `shop/web` with file access, in a context that `adjust` has changed.
fn built(kind: MonitorKind, spec: &str, adjust: impl FnOnce(&mut Context)) -> Result<Compiled, Faults> {
    let surroundings =
        Surroundings { scrapes_kubelet: true, default_alerts: vec!["TargetDown"], ..Surroundings::default() };
    let cluster = Cluster(RefCell::default(), surroundings);
    let mut context = cluster.context(true);
    adjust(&mut context);
    compile(kind, "shop", "web", &value(spec).to_string(), &context)
}

fn warnings(kind: MonitorKind, spec: &str) -> String {
    built(kind, spec, |_| {}).unwrap().warnings().map(ToString::to_string).unwrap_or_default()
}

#[test]
fn what_cannot_work_is_refused_unless_it_already_runs() {
    let template = "groups: [{name: a, rules: [{alert: A, expr: up, labels: {severity: '{{ .Values.level }}'}}]}]";
    let group_label = "groups: [{name: a, labels: {a: '{{ .shelf }}'}, rules: [{alert: A, expr: up}]}]";
    for (kind, spec, expected) in [
        (
            MonitorKind::ScrapeConfig,
            "tlsConfig: {caFile: /etc/prometheus/secrets/a/ca.pem}",
            r#"caFile: no Prometheus pod has the file "/etc/prometheus/secrets/a/ca.pem"; add its Secret to prometheus.secrets"#,
        ),
        (MonitorKind::ScrapeConfig, "fileSDConfigs: [{files: [targets.json]}]", "has the file \"targets.json\""),
        (MonitorKind::ScrapeConfig, "scrapeTimeout: 45s", "longer than the default interval"),
        (MonitorKind::PrometheusRule, template, "labels.severity: an alert has no field \".Values\""),
        (MonitorKind::PrometheusRule, group_label, "groups[0].labels.a: an alert has no field"),
    ] {
        assert_refused(built(kind, spec, |_| {}), expected);
        assert!(built(kind, spec, |context| context.is_lenient = true).is_ok(), "{spec}");
    }
    let slow = built(MonitorKind::ScrapeConfig, "scrapeTimeout: 45s", |context| context.is_lenient = true);
    assert_eq!(first_job(&slow.unwrap())["scrape_interval"], "45s");
}

#[test]
fn what_may_not_work_gets_a_warning() {
    let kubelet = |path| format!("{{selector: {{matchLabels: {{k8s-app: kubelet}}}}, endpoints: [{{path: {path}}}]}}");
    for (kind, spec, expected) in [
        (
            MonitorKind::ScrapeConfig,
            "bearerTokenFile: /vault/token",
            "no volume of Prometheus has the file \"/vault/token\"",
        ),
        (MonitorKind::ScrapeConfig, "proxyFromEnvironment: true", "no HTTP_PROXY"),
        (MonitorKind::ScrapeConfig, "convertClassicHistogramsToNHCB: true", "use 3.8.0 or later"),
        (MonitorKind::ServiceMonitor, &kubelet("/metrics"), "set prometheus.scrape.kubelet to false"),
        (MonitorKind::PrometheusRule, "groups: [{name: a, rules: [{alert: TargetDown, expr: up}]}]", "a default alert"),
    ] {
        assert!(warnings(kind, spec).contains(expected), "{spec}");
    }
    assert_eq!(warnings(MonitorKind::ServiceMonitor, &kubelet("/metrics/probes")), "");
    assert_eq!(warnings(MonitorKind::ScrapeConfig, &format!("bearerTokenFile: {SERVICE_ACCOUNT_DIRECTORY}/token")), "");
}

#[test]
fn with_shards_rules_must_suit_the_ruler() {
    let spec = "groups: [{name: a, rules: [{record: a, expr: 'rate(x[5m * 2])'}]}]";
    let with = |rules_version| {
        built(MonitorKind::PrometheusRule, spec, |context| {
            (context.version, context.rules_version) = (Version::new(3, 14, 0), rules_version);
        })
    };
    assert!(with(None).is_ok());
    assert_refused(with(Some(Version::new(3, 9, 1))), "read by Thanos Ruler");
}

#[test]
fn what_charts_write_for_nothing_is_nothing() {
    let monitor = |fields: &str, endpoint: &str| {
        build(MonitorKind::ServiceMonitor, &format!("{{selector: {{}}, endpoints: [{{{endpoint}}}], {fields}}}"))
    };
    assert_eq!(
        monitor("targetLabels: [''], scrapeClass: ''", "bearerTokenSecret: {name: '', key: a}"),
        monitor("", "")
    );
    let everywhere = monitor("namespaceSelector: {any: true}", "");
    assert_eq!(monitor("namespaceSelector: {any: true, matchNames: ['*']}", ""), everywhere);
    assert_eq!(monitor("namespaceSelector: {matchNames: ['']}", ""), everywhere);
    assert_refused(monitor("namespaceSelector: {matchNames: ['*']}", ""), "any: true");
    assert_refused(monitor("", "bearerTokenSecret: {nmae: a, key: a}"), "did you mean name?");
}

#[test]
fn a_final_newline_is_no_part_of_a_credential() {
    let token = "{name: keys, key: token}";
    let job = first_job(&endpoint(&format!("basicAuth: {{username: {token}, password: {token}}}")).unwrap());
    assert_eq!(job["basic_auth"], json!({"username": PASSWORD, "password": PASSWORD}));
    let oauth2 = format!("oauth2: {{clientId: {{secret: {token}}}, clientSecret: {token}, tokenUrl: 'http://a'}}");
    let job = first_job(&endpoint(&oauth2).unwrap());
    assert_eq!([&job["oauth2"]["client_id"], &job["oauth2"]["client_secret"]], [PASSWORD; 2]);
}

#[test]
fn an_unknown_field_gets_a_suggestion() {
    assert_refused(endpoint("intervall: 5s"), "intervall: is unknown; did you mean interval?");
    assert_refused(build(MonitorKind::ScrapeConfig, "ec2SdConfigs: [{}]"), "did you mean ec2SDConfigs?");
}
