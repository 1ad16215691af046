//! ServiceMonitors and PodMonitors: one job for each endpoint.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::compiled::{Builder, ShardBy};
use super::fields::{Fields, Section};
use super::references::Scope;
use super::relabel::{self, Names, copy, copy_unless_empty};
use super::selection::{Discovery, Port, Role};
use super::{http, service_discovery, settings};

const META: &str = "__meta_kubernetes_";

/// What the Endpoints API's labels are called under EndpointSlices, each after [`META`].
const RENAMED: [(&str, &str); 8] = [
    ("endpoints_name", "service_name"),
    ("endpoint_address_target_kind", "endpointslice_address_target_kind"),
    ("endpoint_address_target_name", "endpointslice_address_target_name"),
    ("endpoint_hostname", "endpointslice_endpoint_hostname"),
    ("endpoint_node_name", "endpointslice_endpoint_node_name"),
    ("endpoint_port_name", "endpointslice_port_name"),
    ("endpoint_port_protocol", "endpointslice_port_protocol"),
    ("endpoint_ready", "endpointslice_endpoint_conditions_ready"),
];

pub fn compile(spec: &mut Fields, role: Role, name: &str, scope: &Scope, out: &mut Builder) {
    spec.require("selector");
    // These choose how targets are found, not which ones.
    spec.choice("selectorMechanism", &["RelabelConfig", "RoleSelector"]);
    if role == Role::Service {
        spec.choice("serviceDiscoveryRole", &["Endpoints", "EndpointSlice"]);
        spec.require("endpoints");
    }
    let discovery = Discovery::read(spec, role, scope.namespace);
    let mut shared = settings::ingestion(spec, scope.context);
    shared.put("kubernetes_sd_configs", discovery.config(service_discovery::attach_metadata(spec, scope.context)));
    let monitor = format!("{}/{name}", scope.namespace);
    let (filters, labels) = (discovery.filters(), target_labels(spec, role, &monitor));
    let kind = if role == Role::Pod { "podMonitor" } else { "serviceMonitor" };

    let mut index = 0;
    spec.objects(role.endpoints_field(), |endpoint| {
        let mut config = http::client(endpoint, scope);
        config.extend(settings::timing(endpoint, "interval", scope.context));
        config.extend(settings::request(endpoint, "path", Names::Utf8, &scope.budget));
        let (port, endpoint_label) = Port::read(endpoint, role);
        let only_running = endpoint.flag("filterRunning") != Some(false);
        let own = relabel::read(endpoint, "relabelings", Names::Utf8, &scope.budget);
        out.add_job(&format!("{kind}/{monitor}/{index}"), ShardBy::Address, || {
            // Most discovered targets are dropped, so the filters come first.
            let mut rules = filters.clone();
            rules.extend(port.filter());
            rules.extend(
                only_running.then(|| relabel::filter("drop", &["__meta_kubernetes_pod_phase"], "Failed|Succeeded")),
            );
            rules.extend(relabel::save_job_name(&own));
            rules.extend(labels.iter().cloned());
            rules.extend(endpoint_label.map(|label| relabel::set("endpoint", &label)));
            if role == Role::Service {
                rules.extend(endpoints_api_labels(&own));
            }
            relabel::spend_on_generated(endpoint, &rules, &scope.budget);
            rules.extend(own);
            config.extend(shared.clone());
            config.put("relabelConfigs", rules);
            config
        });
        index += 1;
    });
}

/// The rules that give a target the labels that prometheus-operator gives it.
fn target_labels(spec: &mut Fields, role: Role, monitor: &str) -> Vec<Value> {
    let mut rules = vec![
        copy("__meta_kubernetes_namespace", "namespace"),
        copy("__meta_kubernetes_pod_name", "pod"),
        copy("__meta_kubernetes_pod_container_name", "container"),
    ];
    let job = if role == Role::Service {
        rules.push(json!({
            "source_labels": [
                "__meta_kubernetes_endpointslice_address_target_kind",
                "__meta_kubernetes_endpointslice_address_target_name",
            ],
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
    let keys = spec.texts(name);
    if keys.iter().any(String::is_empty) {
        spec.fault(name, "a label's key can't be empty");
    }
    keys.iter().map(|key| copy_unless_empty(&from.meta("label", key), &relabel::sanitized(key))).collect()
}

/// Supplies those labels of the deprecated Endpoints API that the user's rules read.
fn endpoints_api_labels(own: &[Value]) -> Vec<Value> {
    let named: BTreeSet<&str> = relabel::sources(own).filter_map(|label| label.strip_prefix(META)).collect();
    let maps_them = relabel::mapped(own).any(|pattern| pattern.replace("endpointslice", "").contains("endpoint"));
    let renamed = RENAMED.iter().filter(|(old, _)| maps_them || named.contains(old));
    let mut rules: Vec<_> = renamed.map(|(old, new)| copy(&format!("{META}{new}"), &format!("{META}{old}"))).collect();
    if maps_them || named.iter().any(|label| label.starts_with("endpoints_") && *label != "endpoints_name") {
        rules.push(json!({
            "action": "labelmap",
            "regex": "__meta_kubernetes_endpointslice_((?:label|annotation).+)",
            "replacement": "__meta_kubernetes_endpoints_$1",
        }));
    }
    rules
}
