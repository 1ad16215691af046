//! Targets that EndpointSlices and the Endpoints API tell differently, and credentials as `echo` leaves them.

use crate::fixtures::*;
use crate::support::*;

tests! {
    hand_written_endpoints_are_scraped,
    a_terminating_pod_goes_unless_its_service_publishes_it,
    a_dual_stack_pod_is_scraped_once,
    credentials_may_end_in_a_newline,
    a_hand_written_job_may_have_a_built_in_name,
}

fn exporter() -> Receiver {
    Receiver::answering(|_| (200, "tills_open 3\n".into()))
}

/// The `service` label of each target that has one.
fn scraped_services(w: &World) -> Vec<String> {
    let targets = w.prometheus().targets().unwrap_or_default();
    let mut services = Vec::from_iter(targets.iter().filter_map(|target| target["labels"]["service"].as_str()));
    services.sort();
    services.into_iter().map(String::from).collect()
}

fn hand_written_endpoints_are_scraped() {
    let (w, exporter) = (World::new(), exporter());
    let s = w.serve();
    let ports = json!([{"name": "stats", "port": exporter.address.port()}]);
    let services = [
        ("aliased", json!({"type": "ExternalName", "externalName": "vault.example.test", "ports": ports})),
        ("plain", json!({"ports": ports})),
        ("portless", json!({"type": "ExternalName", "externalName": "vault.example.test"})),
        ("unmirrored", json!({"clusterIP": "None", "ports": ports})),
    ];
    for (name, spec) in &services {
        let mut metadata = json!({"name": name, "labels": {"app": name}});
        if *name == "unmirrored" {
            metadata["labels"]["endpointslice.kubernetes.io/skip-mirror"] = json!("true");
        }
        let subsets = json!([{"addresses": [{"ip": exporter.address.ip()}], "ports": ports}]);
        w.apply(bare_service(name, spec.clone()));
        w.apply(json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata, "subsets": subsets}));
        w.apply(service_monitor(name, name, json!({"port": "stats"})));
    }
    s.install(quiet(&w, json!({})));
    let explained = |name: &str, part: &str| explained(&s, &format!("ServiceMonitor/{}/{name}", w.ns), part);
    explained("unmirrored", "serviceDiscoveryRole");

    w.patch("servicemonitor", "unmirrored", json!({"spec": {"serviceDiscoveryRole": "Endpoints"}}));
    for (name, _) in &services {
        assert_lacks(explained(name, "1 of 1 targets are up"), "FAILED");
    }
    assert_eq!(scraped_services(&w), services.map(|(name, _)| name));
}

fn a_terminating_pod_goes_unless_its_service_publishes_it() {
    let w = World::new();
    let s = w.serve();
    let mut pod = shell_pod("worker", "trap '' TERM");
    pod["spec"]["terminationGracePeriodSeconds"] = json!(900);
    w.apply(pod);
    for (name, publishes) in [("ordinary", false), ("publishing", true)] {
        let ports = json!([{"name": "stats", "port": 9100}]);
        let spec = json!({"selector": {"app": "worker"}, "publishNotReadyAddresses": publishes, "ports": ports});
        w.apply(bare_service(name, spec));
        w.apply(service_monitor(name, name, json!({"port": "stats"})));
    }
    s.install(quiet(&w, json!({})));
    eventually_eq("the targets", ["ordinary", "publishing"], || scraped_services(&w));

    w.delete("pod", "worker");
    eventually_eq("the targets", ["publishing"], || scraped_services(&w));
    explained(
        &s,
        &format!("ServiceMonitor/{}/ordinary", w.ns),
        "(pod worker) is dropped, because its pod is terminating",
    );
    // That is what the Endpoints API, and so prometheus-operator, has.
    let is_listed = |name: &str| w.get("endpoints", name)["subsets"].to_string().contains("worker");
    assert_eq!([is_listed("ordinary"), is_listed("publishing")], [false, true]);
    kube().try_delete("pod", &w.ns, "worker", json!({"gracePeriodSeconds": 0})).unwrap();
}

/// The testbed has one family, so the second slice is written by hand.
fn a_dual_stack_pod_is_scraped_once() {
    let w = World::new();
    let s = w.serve();
    w.target("web", "answer 42");
    let slice = |name: &str, address: &str, pod: Option<&str>| {
        let reference = pod.map(|pod| json!({"kind": "Pod", "namespace": w.ns, "name": pod}));
        w.apply(json!({
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": name, "labels": {"kubernetes.io/service-name": "web"}},
            "addressType": "IPv6",
            "endpoints": [{"addresses": [address], "targetRef": reference}],
            "ports": [{"name": "metrics", "port": 9100}],
        }));
    };
    let address = w.wait_ready("web")["status"]["podIP"].take();
    slice("second-family", "fd00::1", Some("web"));
    // No target of this test may be dialled outside the testbed, so any IPv6 address becomes loopback.
    let to_loopback = json!({"sourceLabels": ["__address__"], "regex": "\\[fd00::(.)\\].*", "targetLabel": "__address__", "replacement": "127.0.0.$1:9"});
    slice("only-family", "fd00::2", None);
    w.apply(service_monitor("web", "web", json!({"port": "metrics", "relabelings": [to_loopback]})));
    s.install(quiet(&w, json!({})));
    let instances = || {
        let targets = w.prometheus().targets().unwrap_or_default();
        let own = targets.iter().map(|target| &target["labels"]).filter(|labels| labels["service"] == "web");
        let mut instances = Vec::from_iter(own.map(|labels| labels["instance"].text().to_owned()));
        instances.sort();
        instances
    };
    eventually_eq("the targets", [format!("{}:9100", address.text()), "127.0.0.2:9".into()], instances);
}

fn credentials_may_end_in_a_newline() {
    let w = World::new();
    let s = w.serve();
    let guarded = Receiver::answering(|request| match request.headers.get("authorization").map(String::as_str) {
        // The second is clerk:open-sesame.
        Some("Bearer till-token" | "Basic Y2xlcms6b3Blbi1zZXNhbWU=") => (200, "tills_open 3\n".into()),
        _ => (401, String::new()),
    });
    w.secret("login", json!({"user": "clerk\n", "password": "open-sesame\r\n", "token": "till-token\n"}));
    let key = |key: &str| json!({"name": "login", "key": key});
    let login = json!({"username": key("user"), "password": key("password")});
    w.apply(static_job("by-token", guarded.address, json!({"authorization": {"credentials": key("token")}})));
    w.apply(static_job("by-password", guarded.address, json!({"basicAuth": login})));
    s.install(quiet(&w, json!({})));
    w.prometheus().wait_for("count(tills_open) == 2");
}

fn a_hand_written_job_may_have_a_built_in_name() {
    let (w, exporter) = (World::new(), exporter());
    let s = w.serve();
    let job = |name: &str| json!({"job_name": name, "static_configs": [{"targets": [exporter.address]}]});
    let faulty = json!({"job_name": "faulty", "scrape_interval": "soon"});
    w.secret("jobs", json!({"jobs.yaml": json!([job("prometheus"), faulty, job("tills")]).to_string()}));
    s.configure(quiet(&w, json!({"prometheus": {"additionalScrapeConfigsSecret": "jobs"}})));
    w.prometheus().wait_for(r#"count(tills_open{job=~"prometheus|tills"}) == 2"#);
    let condition = s.wait_condition("AdditionalScrapeConfigsReady", "False", "Rejected");
    assert_contains(&condition, "scrape_configs[1].scrape_interval");
    assert_contains(&condition, "The other jobs run");
}
