//! Specs and objects that several test modules use.

use crate::support::*;

/// A cheap cluster that sees only its own test's monitors, with `more` merged in section by section.
pub fn quiet(w: &World, more: Value) -> Value {
    let mut spec = json!({
        "prometheus": {"scrapeInterval": "2s", "scrape": {"apiServer": false, "kubelet": false, "cadvisor": false}},
        "monitors": w.own_monitors(),
    });
    for (section, value) in more.as_object().unwrap() {
        match value.as_object() {
            Some(fields) => fields.iter().for_each(|(name, value)| spec[section][name] = value.clone()),
            None => spec[section] = value.clone(),
        }
    }
    spec
}

/// A stored configuration that starts no pod.
pub fn suspended(storage: Value) -> Value {
    json!({"suspend": true, "storage": storage})
}

pub fn s3(secret: &str) -> Value {
    let s3 =
        json!({"endpoint": "127.0.0.1:9", "bucketName": "metrics", "accessKeyID": "key", "secretAccessKey": secret});
    json!({"backend": "s3", "s3": s3})
}

pub fn cortexops(s: &Server, method: &str, request: Value) -> Result<Value, GrpcError> {
    s.grpc(&format!("cortexops.CortexOps/{method}"), request)
}

pub fn monitor(kind: &str, name: &str, spec: Value) -> Value {
    let version = if ["ScrapeConfig", "AlertmanagerConfig"].contains(&kind) { "v1alpha1" } else { "v1" };
    json!({"apiVersion": format!("monitoring.coreos.com/{version}"), "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn service_monitor(name: &str, app: &str, endpoint: Value) -> Value {
    monitor("ServiceMonitor", name, json!({"selector": {"matchLabels": {"app": app}}, "endpoints": [endpoint]}))
}

pub fn recording(name: &str, expr: &str) -> Value {
    monitor("PrometheusRule", name, json!({"groups": [{"name": name, "rules": [{"record": name, "expr": expr}]}]}))
}

pub fn decoded(secret: &Value, key: &str) -> String {
    use base64::Engine;
    let bytes = base64::engine::general_purpose::STANDARD.decode(secret["data"][key].text()).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A key of the Secret that the cluster `main` points at.
pub fn stored_secret(w: &World, key: &str) -> String {
    let cluster = w.get("monitoringcluster", "main");
    decoded(&w.get("secret", cluster["spec"]["storage"]["credentialsSecret"].text()), key)
}

/// Every object with the labels of a cluster in this world's namespace, with its kind.
pub fn labelled_objects(w: &World) -> Vec<(&'static str, Value)> {
    let kinds = "clusterrole clusterrolebinding configmap controllerrevision daemonset deployment ingress \
        persistentvolumeclaim pod poddisruptionbudget secret service serviceaccount statefulset";
    let selector = format!("narthex.dev/namespace={}", w.ns);
    let of_kind = |kind| kube().list(kind, "", &selector).into_iter().map(move |object| (kind, object));
    kinds.split_whitespace().flat_map(of_kind).collect()
}

/// The same as `kind/name`, sorted.
pub fn inventory(w: &World) -> Vec<String> {
    let mut names: Vec<_> =
        labelled_objects(w).iter().map(|(kind, object)| (*kind, object.name().to_owned())).collect();
    names.sort();
    names.iter().map(|(kind, name)| format!("{kind}/{name}")).collect()
}

pub fn pod_uid(w: &World, pod: &str) -> Value {
    w.get("pod", pod)["metadata"]["uid"].clone()
}

/// When the oldest sample of Prometheus's own `up` was taken.
pub fn first_sample(prometheus: &Endpoint) -> f64 {
    eventually("a sample", || prometheus.value(r#"min(min_over_time(timestamp(up{job="prometheus"})[30m:1s]))"#))
}

/// Waits until the server has stopped writing, and then checks that it writes nothing for `seconds`.
pub fn assert_settles(s: &Server, seconds: u64) {
    let settled = eventually("the writes to stop", || {
        let before = s.writes().len();
        std::thread::sleep(std::time::Duration::from_secs(3));
        (s.writes().len() == before).then_some(before)
    });
    std::thread::sleep(std::time::Duration::from_secs(seconds));
    assert_eq!(s.writes()[settled..], []);
}

/// The messages of an object's warnings from this world's cluster. Another test's cluster may select it too.
pub fn rejections(w: &World, name: &str) -> Vec<String> {
    let events = kube().events(&w.ns, name).into_iter().filter(|event| event["type"] == "Warning");
    events
        .map(|event| event["message"].text().to_owned())
        .filter(|message| message.contains(&format!("{}/main", w.ns)))
        .collect()
}

/// What `narthex explain` prints for an object, once that holds `part`.
#[track_caller]
pub fn explained(s: &Server, object: &str, part: &str) -> String {
    eventually(&format!("explain to say {part:?}"), || {
        let text = s.cli(&["explain", object]).stdout;
        if text.contains(part) { Ok(text) } else { Err(text) }
    })
}

pub fn static_job(name: &str, target: impl ToString, mut more: Value) -> Value {
    more["staticConfigs"] = json!([{"targets": [target.to_string()]}]);
    monitor("ScrapeConfig", name, more)
}

/// A Service without a selector, labelled `app=NAME`.
pub fn bare_service(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec})
}
