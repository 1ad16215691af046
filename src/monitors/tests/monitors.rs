use super::*;

#[test]
fn a_timeout_above_the_interval_is_refused_with_both_values() {
    let own = "spec.endpoints[0].scrapeTimeout: 45s is longer than the interval of 20s";
    assert_refused(endpoint("interval: 20s, scrapeTimeout: 45s"), own);
    assert_refused(endpoint("scrapeTimeout: 45s"), "45s is longer than the default interval of 30s");
    assert_eq!(first_job(&endpoint("interval: 1m, scrapeTimeout: 60s").unwrap())["scrape_timeout"], "1m");
}

#[test]
fn is_no_stricter_than_prometheus() {
    let compiled = endpoint("metricRelabelings: [{action: labelmap, regex: 'shop_(.+)', replacement: 'store_${1}'}]");
    assert_eq!(first_job(&compiled.unwrap())["metric_relabel_configs"][0]["replacement"], "store_${1}");
}

#[test]
fn is_no_looser_than_prometheus() {
    assert_refused(endpoint("interval: 999y"), "interval: \"999y\" is too long");
    for (rule, expected) in [
        ("{action: drop, regex: '(?x)a'}", "relabelings[0].regex"),
        ("{action: drop, regex: 'a{2000}'}", "relabelings[0].regex"),
        ("{}", "targetLabel: is required with action replace"),
        ("{action: HashMod, targetLabel: a}", "modulus: is required"),
        ("{action: labeldrop, regex: a, sourceLabels: [b]}", "sourceLabels: can't be used"),
        ("{action: labelmap, replacement: ''}", "not a valid label name"),
        ("{action: shout}", "is not one of replace, keep"),
    ] {
        assert_refused(endpoint(&format!("relabelings: [{rule}]")), expected);
    }
}

#[test]
fn spelled_out_defaults_and_empty_chart_values_are_left_out() {
    let fields = "interval: '', scheme: HTTP, honorLabels: false, bearerTokenSecret: {key: ''}, tlsConfig: {ca: {}, cert: {}}, \
                  params: null, metricRelabelings: []";
    assert_eq!(endpoint(fields), endpoint(""));
    let compiled =
        endpoint("metricRelabelings: [{action: keepequal, targetLabel: a, regex: '(.*)', sourceLabels: []}]");
    assert_eq!(
        first_job(&compiled.unwrap())["metric_relabel_configs"],
        json!([{"action": "keepequal", "target_label": "a"}])
    );
}

#[test]
fn every_faulty_field_is_named() {
    let faults = build(
        MonitorKind::ScrapeConfig,
        "{consulSDConfigs: [{}], scrapeClass: a, tlsConfig: {sni: a}, sampleLimit: -1}",
    );
    let paths: Vec<_> = faults.unwrap_err().iter().map(|fault| fault.path.clone()).collect();
    assert_eq!(paths, ["spec.tlsConfig.sni", "spec.sampleLimit", "spec.scrapeClass", "spec.consulSDConfigs[0].server"]);
    assert_refused(build(MonitorKind::ScrapeConfig, "scrapeNativeHistograms: true"), "needs Prometheus 3.8.0");
}

#[test]
fn jobs_have_the_operators_names() {
    let probe = "{prober: {url: a}, targets: {ingress: {}}}";
    for (kind, spec, names) in [
        (
            MonitorKind::ServiceMonitor,
            "{selector: {}, endpoints: [{}, {}]}",
            "serviceMonitor/shop/web/0 serviceMonitor/shop/web/1",
        ),
        (MonitorKind::PodMonitor, "{selector: {}, podMetricsEndpoints: [{}]}", "podMonitor/shop/web/0"),
        (MonitorKind::Probe, probe, "probe/shop/web"),
        (MonitorKind::ScrapeConfig, "{}", "scrapeConfig/shop/web"),
    ] {
        assert_eq!(build(kind, spec).unwrap().jobs().iter().map(|job| job.name()).collect::<Vec<_>>().join(" "), names);
    }
}

#[test]
fn monitors_of_the_same_namespaces_share_discovery() {
    let entry = |spec| first_job(&build(MonitorKind::ServiceMonitor, spec).unwrap())["kubernetes_sd_configs"].take();
    let one =
        entry("{selector: {matchLabels: {a: b}}, namespaceSelector: {matchNames: [b, a, b]}, endpoints: [{port: a}]}");
    let other = entry(
        "{selector: {}, namespaceSelector: {matchNames: [a, b]}, attachMetadata: {node: false}, endpoints: [{}]}",
    );
    assert_eq!([one, other], [0, 1].map(|_| json!([{"role": "endpointslice", "namespaces": {"names": ["a", "b"]}}])));
}

#[test]
fn a_prober_may_have_an_ipv6_address_but_no_scheme() {
    let probe = |url: &str| {
        build(MonitorKind::Probe, &format!("{{prober: {{url: '{url}'}}, targets: {{staticConfig: {{static: [a]}}}}}}"))
    };
    let job = first_job(&probe("[2001:db8:5::20]:9115").unwrap());
    assert_eq!(
        job["relabel_configs"][2],
        json!({"target_label": "__address__", "replacement": "[2001:db8:5::20]:9115"})
    );
    assert_refused(probe("http://prober:9115"), "spec.prober.url: must be a host and port");
    assert_refused(build(MonitorKind::Probe, "prober: {url: a}"), "spec.targets: names nothing");
}

#[test]
fn rules_are_checked_down_to_their_templates() {
    let rules = |rule: &str| {
        build(
            MonitorKind::PrometheusRule,
            &format!("groups: [{{name: g, partial_response_strategy: warn, rules: [{rule}]}}]"),
        )
    };
    let compiled = rules("{alert: A, expr: 1, for: 60s, annotations: {a: '{{ humanize $value }}'}}").unwrap();
    let expected =
        "groups: [{name: g, rules: [{alert: A, expr: '1', for: 1m, annotations: {a: '{{ humanize $value }}'}}]}]";
    assert_eq!((value(compiled.rule_file().unwrap()), compiled.rule_count()), (value(expected), 1));
    for (rule, expected) in [
        ("{alert: A, expr: up, annotations: {a: '{{ shout $value }}'}}", "no template function \"shout\""),
        ("{alert: A, expr: up, labels: {myTeam: '{{'}}", "spec.groups[0].rules[0].labels.myTeam: invalid template"),
        ("{alert: A, expr: 'up +'}", "spec.groups[0].rules[0].expr: invalid PromQL"),
        ("{alert: A, record: a, expr: up}", "exactly one of record and alert"),
        ("{record: a, expr: up, for: 1m}", "for: is only for alerts"),
        ("{record: a}", "expr: is required"),
    ] {
        assert_refused(rules(rule), expected);
    }
    assert_refused(
        build(MonitorKind::PrometheusRule, "groups: [{name: g}, {name: g}]"),
        "groups[1].name: \"g\" appears twice",
    );
}

#[test]
fn any_spec_gets_a_verdict() {
    let compiled =
        |spec: &str| compile(MonitorKind::ServiceMonitor, "shop", "web", spec, &Cluster::default().context(false));
    assert_refused(compiled("null"), "spec.selector: is required");
    assert_refused(compiled("[1]"), "spec: must be a map");
    assert_refused(compiled(&"[".repeat(1 << 20)), "nested");
    assert_refused(compiled(&" ".repeat(3 << 20)), "larger than 2 MiB");
    let with = |item: Value| json!({"selector": {}, "endpoints": vec![item; 20_000]}).to_string();
    assert_refused(compiled(&with(json!({}))), "spec: compiles to more than 512 KiB");
    assert_eq!(compiled(&with(json!(1))).unwrap_err().iter().count(), 100);
}

#[test]
fn discovery_tells_what_a_monitor_looks_for() {
    let found = |kind, spec| discovery(kind, "shop", &value(spec).to_string(), &limits::UNLIMITED);
    let spec = "{selector: {matchLabels: {a: b}}, endpoints: [{port: web, targetPort: 1}, {targetPort: admin}, {targetPort: 80}, {}]}";
    let services = found(MonitorKind::ServiceMonitor, spec).unwrap();
    let ports =
        [Port::Service("web".into()), Port::ContainerName("admin".into()), Port::ContainerNumber(80), Port::Any];
    assert_eq!((services.ports, services.namespaces), (ports.into(), Some(vec!["shop".into()])));
    assert_eq!(services.selector.to_string(), "a=b");
    let ingresses = found(MonitorKind::Probe, "targets: {ingress: {namespaceSelector: {any: true}}}").unwrap();
    assert_eq!((ingresses.role, ingresses.namespaces), (Role::Ingress, None));
    assert_eq!(found(MonitorKind::Probe, "targets: {staticConfig: {static: [a]}, ingress: {}}"), None);
}

#[test]
fn kinds_go_by_the_names_in_their_crds() {
    for (kind, crd) in MonitorKind::ALL.into_iter().zip(crds()) {
        let names = &crd["spec"]["names"];
        for name in
            [&names["kind"], &names["singular"], &names["plural"], &names["shortNames"][0], &crd["metadata"]["name"]]
        {
            assert_eq!(MonitorKind::parse(name.as_str().unwrap()), Some(kind));
        }
    }
    assert_eq!(MonitorKind::parse("Service"), None);
}

#[test]
fn only_a_pod_monitor_gets_the_watch_of_its_own_that_it_asks_for() {
    let cluster = Cluster::default();
    let selectors = |kind, endpoints: &str, selector: &Value| {
        let spec = json!({"selector": selector, "selectorMechanism": "RoleSelector", endpoints: [{}]}).to_string();
        let compiled = compile(kind, "shop", "web", &spec, &cluster.context(false)).unwrap();
        first_job(&compiled)["kubernetes_sd_configs"][0]["selectors"].clone()
    };
    let web = json!({"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "off", "operator": "DoesNotExist"}]});
    let of_pods = |selector| selectors(MonitorKind::PodMonitor, "podMetricsEndpoints", selector);
    assert_eq!(of_pods(&web), json!([{"role": "pod", "label": "app=web,!off"}]));
    assert!(of_pods(&json!({})).is_null() && selectors(MonitorKind::ServiceMonitor, "endpoints", &web).is_null());
}
