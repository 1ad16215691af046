//! The objects that autoscalers write. Neither KEDA nor prometheus-adapter runs here, so no query scales anything.

use crate::fixtures::{assert_settles, decoded, quiet, s3};
use crate::support::*;

tests! {
    an_hpa_follows_its_entry_and_yields_to_a_foreign_one,
    thanos_query_keeps_its_count_when_handed_over,
    every_switch_leaves_exactly_the_right_objects: exclusive,
    one_adapter_serves_all_clusters: exclusive,
}

const WEB: &str = "main-autoscaler-web";
const HPA: &str = "horizontalpodautoscaler";
const ADAPTER: &str = "narthex-prometheus-adapter";
const API_SERVICE: &str = "v1beta2.custom.metrics.k8s.io";
const READY: &str = "AutoscalersReady";

/// A paused Deployment has a replica count and no pods.
fn workload(w: &World, name: &str, replicas: u32) {
    let pod = shell_pod(name, "");
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod["spec"]});
    let spec =
        json!({"paused": true, "replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
    w.apply(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}));
}

fn entry(name: &str, more: Value) -> Value {
    let mut entry = json!({"name": name, "target": {"name": name}});
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    entry
}

fn foreign_hpa(metadata: Value) -> Value {
    let spec =
        json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 6});
    json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})
}

fn adapter_parts(w: &World) -> Vec<&'static str> {
    let selector = format!("app.kubernetes.io/name=prometheus-adapter,narthex.dev/namespace={}", w.ns);
    let kinds = "apiservice clusterrole clusterrolebinding configmap deployment secret service serviceaccount";
    kinds.split(' ').filter(|kind| !kube().list(kind, "", &selector).is_empty()).collect()
}

fn an_hpa_follows_its_entry_and_yields_to_a_foreign_one() {
    let w = World::new();
    let s = w.serve();
    let configure = |entry: Value| s.configure(quiet(&w, json!({"autoscalers": [entry]})));
    workload(&w, "web", 1);
    w.apply(foreign_hpa(json!({"name": "theirs"})));
    configure(entry("web", json!({})));
    assert_contains(s.wait_condition(READY, "False", "Conflict")["message"].text(), "theirs");
    assert_eq!(names(&w.list(HPA, "")), ["theirs"]);

    w.delete(HPA, "theirs");
    let spec = w.wait(HPA, WEB, |_| true)["spec"].take();
    assert_eq!((&spec["minReplicas"], &spec["maxReplicas"]), (&json!(1), &json!(2)));
    assert_eq!(spec["metrics"][0]["resource"]["target"]["averageUtilization"], 80);
    s.wait_condition(READY, "True", "");
    assert_contains(s.cli(&["status"]).success(), "autoscaler/web");
    assert_eq!(adapter_parts(&w), [""; 0]);

    configure(entry("web", json!({"minReplicas": 3, "maxReplicas": 6})));
    w.wait(HPA, WEB, |hpa| hpa["spec"]["minReplicas"] == 3 && hpa["spec"]["maxReplicas"] == 6);
    w.wait("deployment", "web", |web| web["spec"]["replicas"] == 3);
    assert_settles(&s, 1);
    assert_eq!(w.get("deployment", "web")["spec"]["replicas"], 3);
    assert!(s.writes().iter().all(|write| write.name != "web"));

    configure(entry("web", json!({"target": {"kind": "StatefulSet", "name": "main-prometheus"}})));
    s.wait_condition(READY, "False", "NotScalable");
    assert_eq!(w.get(HPA, WEB)["spec"]["scaleTargetRef"]["name"], "web");
    s.configure(quiet(&w, json!({"prometheus": {"enabled": false}, "autoscalers": [entry("web", json!({}))]})));
    w.wait_gone(HPA, WEB);
}

fn thanos_query_keeps_its_count_when_handed_over() {
    let w = World::new();
    let s = w.serve();
    let query = "main-thanos-query";
    let count = || w.get("deployment", query)["spec"]["replicas"].take();
    // Only the objects matter, so no pod is scheduled.
    let nowhere = json!({"nodeSelector": {"e2e.narthex.dev/absent": "true"}});
    let spec = json!({"mode": "HighlyAvailable", "storage": s3("secret"), "prometheus": nowhere, "thanos": nowhere});
    s.configure(quiet(&w, spec));
    w.wait("deployment", query, |deployment| deployment["spec"]["replicas"] == 2);

    s.configure(json!({"autoscalers": [{"name": "query", "target": {"name": query}, "maxReplicas": 5}]}));
    s.wait_condition(READY, "True", "");
    assert_eq!(count(), 2);
    kube().patch("deployment", &w.ns, &format!("{query}/scale"), json!({"spec": {"replicas": 3}}));
    s.configure(json!({"thanos": {"labels": {"edited": "yes"}}}));
    w.wait("deployment", query, |deployment| deployment["spec"]["template"]["metadata"]["labels"]["edited"] == "yes");
    assert_eq!(count(), 3);
}

/// Only the fields that Narthex writes. The API server refuses any other, and any other type.
fn install_keda_crds(w: &World) {
    let (text, count) = (json!({"type": "string"}), json!({"type": "integer"}));
    let record = |properties: Value| json!({"type": "object", "properties": properties});
    let texts = |names: &[&str]| record(names.iter().map(|name| (*name, text.clone())).collect());
    let list = |items: Value| json!({"type": "array", "minItems": 1, "items": items});
    let trigger = record(json!({
        "type": {"type": "string", "enum": ["cpu", "prometheus"]},
        "metricType": {"type": "string", "enum": ["AverageValue", "Utilization"]},
        "metadata": texts(&["authModes", "ignoreNullValues", "query", "serverAddress", "threshold", "value"]),
        "authenticationRef": texts(&["name"]),
    }));
    let scaled_object = json!({
        "scaleTargetRef": texts(&["apiVersion", "kind", "name"]),
        "minReplicaCount": count,
        "maxReplicaCount": count,
        "triggers": list(trigger),
    });
    let authentication = json!({"secretTargetRef": list(texts(&["parameter", "name", "key"]))});
    for (kind, spec) in [("TriggerAuthentication", authentication), ("ScaledObject", scaled_object)] {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": record(json!({"spec": record(spec)}))});
        w.apply(json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.keda.sh")},
            "spec": {
                "group": "keda.sh", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
            },
        }));
    }
}

fn every_switch_leaves_exactly_the_right_objects() {
    let w = World::new();
    let s = w.serve();
    workload(&w, "web", 4);
    w.secret("login", json!({"token": "hunter2-token\n"}));
    let switch = |kind: &str| {
        let source = json!({"url": "https://metrics.example.test/", "secret": "login"});
        let web = json!({
            "type": kind, "minReplicas": 3, "maxReplicas": 6, "query": "sum(load)", "threshold": "0.5", "source": source,
        });
        let entries: Vec<_> = (kind != "none").then(|| entry("web", web)).into_iter().collect();
        w.apply_cluster("main", quiet(&w, json!({"autoscalers": entries})));
    };
    let objects = || -> Vec<String> {
        let of_kind = |kind: &'static str| {
            let found = kube().try_list(kind, &w.ns, "narthex.dev/entry=web").unwrap_or_default();
            names(&found).into_iter().map(move |name| format!("{kind}/{name}"))
        };
        [HPA, "secret", "scaledobject", "triggerauthentication"].into_iter().flat_map(of_kind).collect()
    };
    let expect = |kind: &str| {
        let (kinds, parts): (&[&str], _) = match kind {
            "hpav2" => (&[HPA, "secret"], 8),
            "keda" => (&["secret", "scaledobject", "triggerauthentication"], 0),
            _ => (&[], 0),
        };
        eventually_eq(kind, kinds.iter().map(|kind| format!("{kind}/{WEB}")).collect::<Vec<_>>(), objects);
        eventually_eq("the kinds of the adapter", parts, || adapter_parts(&w).len());
        assert_eq!(w.get("deployment", "web")["spec"]["replicas"], 4);
    };

    switch("hpav2");
    expect("hpav2");
    switch("keda");
    s.wait_condition(READY, "False", "KedaMissing");
    expect("hpav2");
    install_keda_crds(&w);
    expect("keda");
    let scaled = w.get("scaledobject", WEB);
    let metadata = json!({
        "serverAddress": "https://metrics.example.test", "query": "vector(scalar(sum(load)\n)) > -Inf < +Inf",
        "threshold": "0.5", "ignoreNullValues": "false", "authModes": "bearer",
    });
    assert_eq!(scaled["spec"]["triggers"][0]["metadata"], metadata);
    assert_eq!((&scaled["spec"]["minReplicaCount"], &scaled["spec"]["maxReplicaCount"]), (&json!(3), &json!(6)));
    let references = w.get("triggerauthentication", WEB)["spec"]["secretTargetRef"].take();
    assert_eq!(references, json!([{"parameter": "bearerToken", "name": WEB, "key": "token"}]));
    assert_eq!(decoded(&w.get("secret", WEB), "token"), "hunter2-token");

    // An HPA shaped like KEDA's, with our labels. The finalizer makes it slow to go.
    let theirs = format!("keda-hpa-{WEB}");
    let owner = json!({
        "apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "name": WEB,
        "uid": scaled["metadata"]["uid"], "controller": true,
    });
    w.apply(foreign_hpa(json!({
        "name": theirs, "labels": scaled["metadata"]["labels"], "ownerReferences": [owner],
        "finalizers": ["e2e.narthex.dev/hold"],
    })));
    s.wait_condition(READY, "True", "");
    switch("hpav2");
    w.wait_gone("scaledobject", WEB);
    eventually_eq("only KEDA's HPA", [format!("{HPA}/{theirs}")], objects);
    s.wait_condition(READY, "False", "Switching");
    consistently("no second HPA", 2, || w.try_get(HPA, WEB).is_none());
    w.delete(HPA, &theirs);
    w.patch(HPA, &theirs, json!({"metadata": {"finalizers": null}}));
    expect("hpav2");
    assert!(s.writes().iter().all(|write| write.name != theirs));

    for kind in ["none", "keda", "none", "hpav2", "keda"] {
        switch(kind);
        expect(kind);
    }
    assert!(s.writes().iter().all(|write| write.name != "web"));
    assert_lacks(format!("{}{}", s.log(), s.status()), "hunter2");
}

fn one_adapter_serves_all_clusters() {
    let w = World::new();
    let other = w.namespace("other");
    let s = w.server().namespace(&other).start();
    let on_query = |query: &str| entry("web", json!({"query": query, "threshold": "100"}));
    let configure = |entries: Value| w.apply_cluster("main", quiet(&w, json!({"autoscalers": entries})));
    workload(&w, "web", 1);

    // With no Service, the API server answers for it, so this one stalls nothing.
    let spec = json!({"group": "custom.metrics.k8s.io", "version": "v1beta2", "groupPriorityMinimum": 1, "versionPriority": 1});
    let metadata = json!({"name": API_SERVICE});
    w.apply(
        json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec}),
    );
    configure(json!([on_query("count(up) * 7 # <<.Series>>")]));
    s.wait_condition(READY, "False", "ApiServiceTaken");
    s.wait_installed();
    w.prometheus().wait_for("up");
    assert!(adapter_parts(&w).is_empty() && w.list(HPA, "").is_empty());
    assert!(s.writes().iter().all(|write| write.resource != "apiservices"));

    kube().delete("apiservice", "", API_SERVICE);
    let registered = eventually("our APIService", || kube().try_get("apiservice", "", API_SERVICE));
    let certificate = w.get("secret", ADAPTER)["data"]["tls.crt"].take();
    assert_eq!(registered["spec"]["caBundle"], certificate);
    let rules = || yaml(w.get("configmap", ADAPTER)["data"]["config.yaml"].text())["rules"].items().to_vec();
    let metric = &w.wait(HPA, WEB, |_| true)["spec"]["metrics"][0]["object"]["metric"]["name"];
    assert_eq!(&rules()[0]["name"]["as"], metric);
    let ask = |rule: &Value| w.prometheus().query(&rule["metricsQuery"].text().replace(r#"<<"<<">>"#, "<<")).unwrap();
    let [answer] = ask(&rules()[0]).try_into().unwrap();
    assert_eq!((&answer["metric"], &answer["value"][1]), (&json!({"job": w.ns}), &json!("7")));
    assert!(!w.prometheus().query(rules()[0]["seriesQuery"].text()).unwrap().is_empty());
    let account = format!("--as=system:serviceaccount:{}:{ADAPTER}", w.ns);
    let may = |what: &str| kube().kubectl(&["auth", "can-i", "watch", what, "-n", "kube-system", &account], "").stdout;
    assert_eq!([may("configmaps/extension-apiserver-authentication"), may("configmaps/other")], ["yes\n", "no\n"]);
    // The adapter's image can't be pulled here, which shows that its pod was admitted and that its trouble is told.
    s.wait_condition(READY, "False", "ImagePullFailed");

    let second = |source: Value| {
        let mut web = on_query("sum(absent_metric) or vector(0) / 0");
        web["source"] = source;
        let metadata = json!({"name": "second"});
        let spec = quiet(&w, json!({"autoscalers": [web]}));
        let cluster = json!({"apiVersion": "narthex.dev/v1beta1", "kind": "MonitoringCluster", "metadata": metadata, "spec": spec});
        kube().apply(&other, cluster);
    };
    second(json!({}));
    eventually("a conflict of sources", || {
        kube().get("monitoringcluster", &other, "second").condition(READY)["reason"] == "SourceConflict"
    });
    second(json!({"url": format!("http://main-prometheus.{}.svc:9090", w.ns)}));
    eventually_eq("rules", 2, || rules().len());
    assert_eq!(rules().iter().flat_map(ask).count(), 1, "NaN must give no result, rather than zero");

    s.restart();
    configure(json!([]));
    eventually_eq("rules", 1, || rules().len());
    let login = json!({"username": "reader", "password": "hunter2"});
    kube().apply(
        &other,
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": login}),
    );
    second(json!({"url": "https://metrics.example.test", "secret": "login"}));
    let secret = w.wait("secret", ADAPTER, |secret| decoded(secret, "source").contains("hunter2"));
    assert_eq!(yaml(&decoded(&secret, "source"))["users"][0]["user"], login);
    assert_eq!(secret["data"]["tls.crt"], certificate);

    kube().delete("monitoringcluster", &other, "second");
    eventually_eq("the adapter's parts", [""; 0], || adapter_parts(&w));
    let is_adapters = |write: &Request| write.resource == "apiservices" || write.name.starts_with(ADAPTER);
    let deleted: Vec<_> = s.writes().into_iter().filter(|write| write.verb == "delete" && is_adapters(write)).collect();
    let order: Vec<_> = deleted.iter().take(3).map(|write| write.resource.as_str()).collect();
    assert_eq!(order, ["apiservices", "apiservices", "deployments"]);
}
