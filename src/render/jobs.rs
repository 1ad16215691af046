//! The scrape jobs that need no monitor. Their labels are those that kube-prometheus's rules and dashboards expect.

mod rarely_used;
mod system;

use serde_json::{Value, json};

use super::pod::{listed, merged};
use super::receivers::under_its_prefix;
use super::stack::Stack;
use super::thanos::common::SIDECAR;
use crate::model::component::{Component, Port, Scrape};
use crate::model::fleet::INTAKE;
use crate::model::{StringMap, labels};
use crate::monitors::relabel::{self, keep_meta, set};
use crate::monitors::{Connections, SERVICE_ACCOUNT_DIRECTORY as ACCOUNT};

pub fn built_in(stack: &Stack, connections: &Connections) -> Vec<Value> {
    let scrape = &stack.spec.prometheus.scrape;
    let own = merged(component(stack, Component::Prometheus, Port::PROMETHEUS), json!({"job_name": "prometheus"}));
    // cAdvisor's own timestamps leave a stopped container's series without a staleness marker.
    let cadvisor = merged(kubelet("kubelet-cadvisor", "/metrics/cadvisor"), json!({"honor_timestamps": false}));
    let switched = [
        ("prometheus", scrape.prometheus, own),
        ("apiServer", scrape.api_server, api_server()),
        ("kubelet", scrape.kubelet, kubelet("kubelet", "/metrics")),
        ("cadvisor", scrape.cadvisor, cadvisor),
        ("probes", stack.spec.scrapes_probes(), kubelet("narthex/kubelet-probes", "/metrics/probes")),
    ];
    let switched = switched.into_iter().filter_map(|(field, is_on, job)| is_on.then_some((field, job)));
    let system = stack.spec.system_jobs().filter_map(|job| Some((job.field, system::job(&job, connections)?)));
    let mut jobs = Vec::from_iter(switched.chain(system).map(|(field, job)| relabelled(stack, field, job)));
    if scrape.narthex
        && let Some(own) = &stack.environment.own_metrics
    {
        let selector = StringMap::from([(labels::COMPONENT.into(), labels::NARTHEX.into())]);
        // The certificate names the Service, not the pod's address, and nothing secret is sent.
        let tls = own.tls.then(|| json!({"scheme": "https", "tls_config": {"insecure_skip_verify": true}}));
        jobs.push(merged(pods(labels::NARTHEX, &own.namespace, &selector, "http"), json!(tls)));
    }
    if stack.spec.hub.enabled {
        let selector = StringMap::from([(labels::COMPONENT.into(), INTAKE.into())]);
        jobs.push(pods(INTAKE, &stack.id.namespace, &selector, "metrics"));
    }
    jobs.extend(other_components(stack));
    jobs
}

/// Adds the preset's metric relabelings, and then the user's for the job with this field.
fn relabelled(stack: &Stack, field: &str, job: Value) -> Value {
    let scrape = &stack.spec.prometheus.scrape;
    let drops = scrape.drop_rarely_used.unwrap_or(stack.spec.recommended);
    let mut rules = if drops { rarely_used::of(field) } else { Vec::new() };
    rules.extend(relabel::native(scrape.relabelings_of(field)));
    merged(job, json!({"metric_relabel_configs": listed(&rules)}))
}

fn other_components(stack: &Stack) -> Vec<Value> {
    let mut running: Vec<_> = Component::running(stack.spec).collect();
    // Another order would be another config, which every Prometheus would reload after an upgrade.
    running.sort_by_key(|running| running.facts().is_core);
    let mut jobs = Vec::new();
    for running in running {
        if let Scrape::Plain(port) = running.facts().scrape {
            jobs.push(component(stack, running, stack.port(port)));
        }
    }
    if stack.spec.uses_thanos() {
        jobs.push(pods(SIDECAR, &stack.id.namespace, &stack.labels(Component::Prometheus), Port::THANOS_HTTP.name));
    }
    if Component::KubeStateMetrics.runs(stack.spec) {
        jobs.push(relabelled(stack, "kubeStateMetrics", kube_state_metrics(stack)));
    }
    jobs
}

/// Its series describe other objects, so they must not take the labels of its own pod.
fn kube_state_metrics(stack: &Stack) -> Value {
    let mut job = component(stack, Component::KubeStateMetrics, Port::KUBE_STATE_METRICS);
    job["honor_labels"] = json!(true);
    if let Some(steps) = job["relabel_configs"].as_array_mut() {
        steps.push(json!({"action": "labeldrop", "regex": "namespace|pod|container"}));
    }
    job
}

/// Scrapes one of our components, with `job` set to its name.
fn component(stack: &Stack, component: Component, port: Port) -> Value {
    let mut job = pods(component.name(), &stack.id.namespace, &stack.labels(component), port.name);
    if let Some(steps) = job["relabel_configs"].as_array_mut()
        && !component.path_prefix(stack.spec).is_empty()
    {
        steps.push(under_its_prefix("__metrics_path__"));
    }
    job
}

fn pods(job: &str, namespace: &str, selector: &StringMap, port: &str) -> Value {
    let mut steps: Vec<_> = selector
        .iter()
        .map(|(key, value)| keep_meta(&format!("pod_label_{}", relabel::sanitized(key)), value))
        .collect();
    steps.extend([
        keep_meta("pod_container_port_name", port),
        keep_meta("pod_phase", "Running"),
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
            keep_meta("service_name", "kubernetes"),
            keep_meta("endpointslice_port_name", "https"),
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

fn copy(meta: &str, label: &str) -> Value {
    relabel::copy(&format!("__meta_kubernetes_{meta}"), label)
}
