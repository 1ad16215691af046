//! A Helm release `old`: the operator's resources, and real pods with the names and volumes that it would give them.

use crate::fixtures::*;
use crate::support::*;

pub const PROMETHEUS: &str = "prometheus-old-prometheus";
pub const ALERTMANAGER: &str = "alertmanager-old-alertmanager";
const PROGRAMS: [&str; 2] = ["prometheus", "alertmanager"];

fn of_release(w: &World, mut object: Value) -> Value {
    let annotations = json!({"meta.helm.sh/release-name": "old", "meta.helm.sh/release-namespace": w.ns});
    object["metadata"]["annotations"] = annotations;
    object
}

fn definition(kind: &str, plural: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.monitoring.coreos.com")},
        "spec": {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn user() -> Value {
    json!({"runAsUser": 1000, "fsGroup": 2000, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
}

fn claim() -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})
}

/// Its config is the Secret of its own name.
fn stateful_set(program: &str, arguments: &[&str]) -> Value {
    let name = format!("{program}-old-{program}");
    let labels = json!({"app.kubernetes.io/name": program, program: format!("old-{program}")});
    let container = json!({
        "name": program,
        "image": testbed::image(program),
        "args": arguments,
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [
            {"name": format!("{name}-db"), "mountPath": format!("/{program}"), "subPath": format!("{program}-db")},
            {"name": "config", "mountPath": "/config"},
        ],
    });
    let pod = json!({"securityContext": user(), "containers": [container], "volumes": [{"name": "config", "secret": {"secretName": name}}]});
    let spec = json!({
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
        "volumeClaimTemplates": [{"metadata": {"name": format!("{name}-db")}, "spec": claim()}],
    });
    json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": spec})
}

/// A team's target `tills`, and the release's two alerts, which always fire: Alive and Muted.
pub fn install(w: &World, receiver: &Receiver) {
    kube().apply("", definition("Prometheus", "prometheuses"));
    kube().apply("", definition("Alertmanager", "alertmanagers"));
    w.target("tills", "till_total 1");
    w.apply(service_monitor("tills", "tills", json!({"port": "metrics"})));

    let alive = json!({"alert": "Alive", "expr": r#"count(up{job="old-prometheus"}) > 0"#});
    let groups = json!({"groups": [{"name": "old", "rules": [alive, {"alert": "Muted", "expr": "vector(1)"}]}]});
    let route = json!({"receiver": "hook", "group_by": ["alertname"], "group_wait": "0s", "group_interval": "2s", "repeat_interval": "2s"});
    let routes =
        json!({"route": route, "receivers": [{"name": "hook", "webhook_configs": [{"url": receiver.url("/")}]}]});
    w.secret(ALERTMANAGER, json!({"alertmanager.yaml": routes.to_string()}));
    w.secret(
        PROMETHEUS,
        json!({"prometheus.yaml": prometheus_config(w).to_string(), "rules.yaml": groups.to_string()}),
    );
    w.apply(stateful_set("prometheus", &["--config.file=/config/prometheus.yaml", "--storage.tsdb.path=/prometheus"]));
    w.apply(stateful_set(
        "alertmanager",
        &["--config.file=/config/alertmanager.yaml", "--storage.path=/alertmanager", "--cluster.listen-address="],
    ));

    let shared =
        json!({"replicas": 1, "securityContext": user(), "storage": {"volumeClaimTemplate": {"spec": claim()}}});
    let mut prometheus = json!({
        "scrapeInterval": "2s", "evaluationInterval": "2s", "serviceMonitorSelector": {}, "ruleSelector": {},
        "alerting": {"alertmanagers": [{"name": "alertmanager-operated", "port": "web"}]},
    });
    prometheus.as_object_mut().unwrap().extend(shared.as_object().unwrap().clone());
    let service = json!({"selector": {"prometheus": "old-prometheus"}, "ports": [{"name": "web", "port": 9090}]});
    for object in [
        monitor("Prometheus", "old-prometheus", prometheus),
        monitor("Alertmanager", "old-alertmanager", shared),
        monitor("PrometheusRule", "old-rules", groups),
        service_monitor("old-prometheus", "old-prometheus", json!({"port": "web"})),
        bare_service("old-prometheus", service),
    ] {
        eventually("its kind to be served", || w.try_apply(of_release(w, object.clone())));
    }
}

fn prometheus_config(w: &World) -> Value {
    let job = |monitor: &str, address: &str, labels: Value| {
        let name = format!("serviceMonitor/{}/{monitor}/0", w.ns);
        json!({"job_name": name, "static_configs": [{"targets": [address], "labels": labels}]})
    };
    let address = format!("{}:9100", w.wait_ready("tills")["status"]["podIP"].text());
    let labels = json!({"job": "tills", "namespace": w.ns, "service": "tills", "pod": "tills", "container": "main", "endpoint": "metrics"});
    json!({
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": ["/config/rules.yaml"],
        "scrape_configs": [job("tills", &address, labels), job("old-prometheus", "localhost:9090", json!({"job": "old-prometheus"}))],
    })
}

/// The operator's part in the move: each StatefulSet follows its resource's replica count.
pub fn operate(w: &World) {
    for program in PROGRAMS {
        let replicas = w.get(program, &format!("old-{program}"))["spec"]["replicas"].take();
        w.patch("statefulset", &format!("{program}-old-{program}"), json!({"spec": {"replicas": replicas}}));
    }
}

/// Silences Muted, and returns the silence's id.
pub fn silence(alertmanager: &Endpoint) -> Value {
    let silence = json!({
        "matchers": [{"name": "alertname", "value": "Muted", "isRegex": false}],
        "startsAt": "2020-01-01T00:00:00Z", "endsAt": "2099-01-01T00:00:00Z", "createdBy": "test", "comment": "test",
    });
    let post = || {
        alertmanager.request("POST", "/api/v2/silences", &[("content-type", "application/json")], &silence.to_string())
    };
    eventually("Alertmanager to answer", post).json()["silenceID"].take()
}
