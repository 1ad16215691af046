//! The scrape jobs that need no monitor. Their labels are those that kube-prometheus's rules and dashboards expect.

use serde_json::{Value, json};

use super::pod::merged;
use super::prometheus_config::RULER;
use super::{Stack, alertmanager, grafana, kube_state_metrics, prometheus, thanos};
use crate::model::{StringMap, labels};
use crate::monitors::relabel::{self, set};
use crate::syntax::regex;

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub fn built_in(stack: &Stack) -> Vec<Value> {
    let scrape = &stack.spec.prometheus.scrape;
    let mut jobs = Vec::new();
    if scrape.prometheus {
        jobs.push(merged(component(stack, prometheus::NAME, "web"), json!({"job_name": "prometheus"})));
    }
    if scrape.api_server {
        jobs.push(api_server());
    }
    if scrape.kubelet {
        jobs.push(kubelet("kubelet", "/metrics"));
    }
    if scrape.cadvisor {
        // cAdvisor's own timestamps leave a stopped container's series without a staleness marker.
        jobs.push(merged(kubelet("kubelet-cadvisor", "/metrics/cadvisor"), json!({"honor_timestamps": false})));
    }
    if let Some(own) = stack.environment.own_metrics.as_ref().filter(|_| scrape.narthex) {
        let selector = StringMap::from([(labels::COMPONENT.into(), labels::NARTHEX.into())]);
        // The certificate names the Service, not the pod's address, and nothing secret is sent.
        let tls = own.tls.then(|| json!({"scheme": "https", "tls_config": {"insecure_skip_verify": true}}));
        jobs.push(merged(pods(labels::NARTHEX, &own.namespace, &selector, "http"), json!(tls)));
    }
    jobs.extend(other_components(stack));
    jobs
}

fn other_components(stack: &Stack) -> Vec<Value> {
    let spec = stack.spec;
    let components = [
        (spec.alerting.enabled, alertmanager::NAME, "web"),
        (spec.grafana.enabled, grafana::NAME, "http"),
        (spec.uses_thanos(), thanos::QUERY, "http"),
        (spec.uses_object_storage(), thanos::STORE, "http"),
        (spec.uses_object_storage(), thanos::COMPACTOR, "http"),
        (spec.uses_ruler(), RULER, "http"),
    ];
    let running = components.into_iter().filter(|(runs, ..)| *runs);
    let mut jobs: Vec<_> = running.map(|(_, name, port)| component(stack, name, port)).collect();
    if spec.uses_thanos() {
        jobs.push(pods(thanos::SIDECAR, &stack.id.namespace, &stack.id.labels(prometheus::NAME), "http"));
    }
    if spec.kube_state_metrics.enabled {
        // Its series describe other objects, so they must not take the labels of its own pod.
        let mut job = merged(component(stack, kube_state_metrics::NAME, "http"), json!({"honor_labels": true}));
        if let Some(steps) = job["relabel_configs"].as_array_mut() {
            steps.push(json!({"action": "labeldrop", "regex": "namespace|pod|container"}));
        }
        jobs.push(job);
    }
    jobs
}

/// Scrapes a named container port of one of our components, with `job` set to the component.
pub fn component(stack: &Stack, component: &str, port: &str) -> Value {
    pods(component, &stack.id.namespace, &stack.id.labels(component), port)
}

fn pods(job: &str, namespace: &str, selector: &StringMap, port: &str) -> Value {
    let mut steps: Vec<_> =
        selector.iter().map(|(key, value)| keep(&format!("pod_label_{}", relabel::sanitized(key)), value)).collect();
    steps.extend([
        keep("pod_container_port_name", port),
        keep("pod_phase", "Running"),
        copy("namespace", "namespace"),
        copy("pod_name", "pod"),
        copy("pod_container_name", "container"),
        set("job", job),
    ]);
    json!({
        "job_name": format!("narthex/{job}"),
        "kubernetes_sd_configs": [{"role": "pod", "namespaces": {"names": [namespace]}}],
        "relabel_configs": steps,
    })
}

fn api_server() -> Value {
    json!({
        "job_name": "apiserver",
        "scheme": "https",
        "authorization": {"credentials_file": format!("{ACCOUNT}/token")},
        "tls_config": {"ca_file": format!("{ACCOUNT}/ca.crt"), "server_name": "kubernetes.default.svc"},
        "kubernetes_sd_configs": [{"role": "endpointslice", "namespaces": {"names": ["default"]}}],
        "relabel_configs": [
            keep("service_name", "kubernetes"),
            keep("endpointslice_port_name", "https"),
            copy("namespace", "namespace"),
            copy("service_name", "service"),
            set("endpoint", "https"),
        ],
    })
}

fn kubelet(name: &str, path: &str) -> Value {
    json!({
        "job_name": name,
        "scheme": "https",
        "metrics_path": path,
        "honor_labels": true,
        "authorization": {"credentials_file": format!("{ACCOUNT}/token")},
        // Most distributions leave the kubelet with a self-signed certificate.
        "tls_config": {"insecure_skip_verify": true},
        "kubernetes_sd_configs": [{"role": "node"}],
        "relabel_configs": [
            copy("node_name", "node"),
            relabel::copy("__address__", "instance"),
            set("job", "kubelet"),
            set("metrics_path", path),
        ],
    })
}

/// Keeps the targets whose `__meta_kubernetes_<meta>` is exactly `value`.
pub fn keep(meta: &str, value: &str) -> Value {
    relabel::filter("keep", &[&format!("__meta_kubernetes_{meta}")], &regex::escape(value))
}

fn copy(meta: &str, label: &str) -> Value {
    relabel::copy(&format!("__meta_kubernetes_{meta}"), label)
}
