//! Makes EndpointSlices give the targets and labels of the deprecated Endpoints API, prometheus-operator's default.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Context;
use super::relabel::{self, copy};
use crate::syntax::version::Version;

/// From this release Prometheus itself leaves out the second family of a dual-stack Service.
const ONE_FAMILY: Version = Version::new(3, 11, 0);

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

pub fn targets(context: &Context) -> Vec<Value> {
    let slice = |label| format!("{META}endpointslice_{label}");
    // With publishNotReadyAddresses a terminating pod stays ready, and stays in Endpoints too.
    let conditions = ["endpoint_conditions_terminating", "endpoint_conditions_ready"].map(slice);
    let mut rules = vec![relabel::filter("drop", &conditions.each_ref().map(String::as_str), "true;false")];
    if context.version < ONE_FAMILY {
        // No label tells a Service's families, so dropping one could lose a target. Given the pod's first address, the
        // second family's target equals the first's, and Prometheus keeps one.
        let (pattern, address) = match context.surroundings.is_ipv6 {
            false => ("IPv6;([0-9.]+);(.+)", "$1:$2"),
            true => ("IPv4;(.*:.*);(.+)", "[$1]:$2"),
        };
        rules.push(json!({
            "source_labels": [slice("address_type"), format!("{META}pod_ip"), slice("port")],
            "regex": pattern,
            "replacement": address,
            "target_label": "__address__",
        }));
    }
    rules
}

/// Supplies those labels of the deprecated Endpoints API that the user's rules read.
pub fn labels(own: &[Value]) -> Vec<Value> {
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
