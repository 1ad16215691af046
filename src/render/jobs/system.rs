//! The jobs for CoreDNS, kube-proxy and the control plane.

use serde_json::{Value, json};

use crate::model::jobs::{SYSTEM_NAMESPACE, System};
use crate::monitors::relabel::{copy, keep_meta, set};
use crate::monitors::{Connections, SERVICE_ACCOUNT_DIRECTORY};
use crate::render::pod::merged;

/// None when its certificates can't be had.
pub fn job(system: &System, connections: &Connections) -> Option<Value> {
    let mut job = merged(json!({"job_name": format!("narthex/{}", system.name)}), connections.of_job(system)?);
    let mut steps = vec![set("job", system.name), set("namespace", SYSTEM_NAMESPACE)];
    let port = system.port();
    if system.settings.endpoints.is_empty() {
        let selectors = json!([{"role": "pod", "label": system.selector}]);
        job["kubernetes_sd_configs"] =
            json!([{"role": "pod", "namespaces": {"names": [SYSTEM_NAMESPACE]}, "selectors": selectors}]);
        // Such pods seldom declare the port. Those that they do declare become one target.
        let address = |pattern, host| {
            let source = ["__meta_kubernetes_pod_ip"];
            json!({"source_labels": source, "regex": pattern, "target_label": "__address__", "replacement": format!("{host}:{port}")})
        };
        steps.extend([keep_meta("pod_phase", "Running"), copy("__meta_kubernetes_pod_name", "pod")]);
        steps.extend([address("([^:]+)", "$1"), address("(.*:.*)", "[$1]")]);
    } else {
        let address =
            |host: &String| if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        job["static_configs"] = json!([{"targets": Vec::from_iter(system.settings.endpoints.iter().map(address))}]);
    }
    job["relabel_configs"] = json!(steps);
    if system.is_https() {
        job["scheme"] = json!("https");
    }
    if system.is_https() && system.takes_token {
        job["authorization"] = json!({"credentials_file": format!("{SERVICE_ACCOUNT_DIRECTORY}/token")});
        // By default they sign a certificate for localhost themselves.
        job = merged(json!({"tls_config": {"insecure_skip_verify": true}}), job);
    }
    Some(job)
}
