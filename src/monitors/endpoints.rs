//! ServiceMonitors and PodMonitors: one job for each endpoint.

use serde_json::{Value, json};

use super::compiled::{Builder, ShardBy};
use super::fields::{Fields, Section};
use super::references::Scope;
use super::relabel::{self, Names, copy, copy_unless_empty};
use super::scrape_class::ScrapeClass;
use super::selection::{Discovery, Port, Role, ServiceApi};
use super::{Surroundings, endpoints_api, http, service_discovery, settings};

pub fn compile(spec: &mut Fields, role: Role, name: &str, scope: &Scope, out: &mut Builder) {
    spec.require("selector");
    let asks_the_server = spec.choice("selectorMechanism", &["RelabelConfig", "RoleSelector"]) == Some("RoleSelector");
    if role == Role::Service {
        spec.require("endpoints");
    }
    let discovery = Discovery::read(spec, role, scope.namespace).allowed(spec, "namespaceSelector", scope);
    let class = ScrapeClass::of(spec, scope, Names::Utf8);
    let mut shared = settings::ingestion(spec, scope);
    let metadata = service_discovery::attach_metadata(spec, scope.context).or(class.attach_metadata.clone());
    let mut sources = discovery.config(metadata);
    // Not for Services: an EndpointSlice need not have its Service's labels, and each watch would hold every pod again.
    if asks_the_server && role == Role::Pod {
        let selectors = service_discovery::pod_selectors(&discovery.selector);
        sources.iter_mut().for_each(|source| source.put("selectors", selectors.clone()));
    }
    shared.put("kubernetes_sd_configs", sources);
    let monitor = format!("{}/{name}", scope.namespace);
    let (filters, labels) = (discovery.filters(), target_labels(spec, &discovery, &monitor));
    let kind = if role == Role::Pod { "podMonitor" } else { "serviceMonitor" };

    let mut index = 0;
    spec.objects(role.endpoints_field(), |endpoint| {
        let mut config = http::client(endpoint, scope);
        config.extend(settings::timing(endpoint, "interval", scope.context));
        config.extend(settings::request(endpoint, "path", Names::Utf8, &scope.budget));
        let (port, endpoint_label) = Port::read(endpoint, role);
        let path = endpoint.text("path").unwrap_or("/metrics");
        if let Some(job) = built_in_twin(&discovery, path, scope.context.surroundings) {
            let fix = format!("remove this endpoint, or set prometheus.scrape.{job} to false");
            scope.warn(endpoint, "", format!("a built-in job scrapes the same targets, so sums double; {fix}"));
        }
        let only_running = endpoint.flag("filterRunning") != Some(false);
        let own = relabel::read(endpoint, "relabelings", Names::Utf8, &scope.budget);
        out.add_job(&format!("{kind}/{monitor}/{index}"), ShardBy::Address, || {
            let own = [class.relabelings(), &own].concat();
            // Most discovered targets are dropped, so the filters come first.
            let mut rules = filters.clone();
            rules.extend(port.filter(discovery.api));
            rules.extend(
                only_running.then(|| relabel::filter("drop", &["__meta_kubernetes_pod_phase"], "Failed|Succeeded")),
            );
            if role == Role::Service && discovery.api == ServiceApi::SlicesAsEndpoints {
                rules.extend(endpoints_api::targets(scope.context));
            }
            rules.extend(relabel::save_job_name(&own));
            rules.extend(labels.iter().cloned());
            rules.extend(endpoint_label.map(|label| relabel::set("endpoint", &label)));
            if role == Role::Service && discovery.api != ServiceApi::Endpoints {
                rules.extend(endpoints_api::labels(&own));
            }
            relabel::spend_on_generated(endpoint, &rules, &scope.budget);
            rules.extend(own);
            config.extend(shared.clone());
            config.put("relabelConfigs", rules);
            class.complete(&mut config, endpoint, scope);
            scope.context.limits.finish(&mut config, endpoint, "interval", scope);
            config
        });
        index += 1;
    });
}

/// The rules that give a target the labels that prometheus-operator gives it.
fn target_labels(spec: &mut Fields, discovery: &Discovery, monitor: &str) -> Vec<Value> {
    let role = discovery.role;
    let mut rules = vec![
        copy("__meta_kubernetes_namespace", "namespace"),
        copy("__meta_kubernetes_pod_name", "pod"),
        copy("__meta_kubernetes_pod_container_name", "container"),
    ];
    let job = if role == Role::Service {
        let api = if discovery.api == ServiceApi::Endpoints { "endpoint" } else { "endpointslice" };
        let target = ["kind", "name"].map(|part| format!("__meta_kubernetes_{api}_address_target_{part}"));
        rules.push(json!({
            "source_labels": target,
            "regex": "Node;(.*)",
            "target_label": "node",
        }));
        rules.push(copy("__meta_kubernetes_service_name", "service"));
        rules.extend(copied_labels(spec, "targetLabels", Role::Service));
        copy("__meta_kubernetes_service_name", "job")
    } else {
        relabel::set("job", monitor)
    };
    rules.extend(copied_labels(spec, "podTargetLabels", Role::Pod));
    rules.push(job);
    rules.extend(spec.text("jobLabel").map(|key| copy_unless_empty(&role.meta("label", key), "job")));
    rules
}

fn copied_labels(spec: &mut Fields, name: &str, from: Role) -> Vec<Value> {
    let mut keys = spec.texts(name);
    // Charts write an empty key where no label is configured.
    keys.retain(|key| !key.is_empty());
    keys.iter().map(|key| copy_unless_empty(&from.meta("label", key), &relabel::sanitized(key))).collect()
}

/// kube-prometheus's monitors for the API server and the kubelets, which are told by their selectors.
fn built_in_twin(discovery: &Discovery, path: &str, surroundings: &Surroundings) -> Option<&'static str> {
    let selects = |key: &str, value: &str| discovery.selector.match_labels.get(key).is_some_and(|found| found == value);
    let is_kubelet = selects("k8s-app", "kubelet") || selects("app.kubernetes.io/name", "kubelet");
    match path {
        "/metrics" if selects("component", "apiserver") && selects("provider", "kubernetes") => {
            surroundings.scrapes_api_server.then_some("apiServer")
        }
        "/metrics" if is_kubelet => surroundings.scrapes_kubelet.then_some("kubelet"),
        "/metrics/cadvisor" if is_kubelet => surroundings.scrapes_cadvisor.then_some("cadvisor"),
        "/metrics/probes" if is_kubelet => surroundings.scrapes_probes.then_some("probes"),
        _ => None,
    }
}
