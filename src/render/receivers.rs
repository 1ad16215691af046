//! Every Alertmanager that receives alerts, managed or not.

use serde_json::{Value, json};

use super::pod::merged;
use super::stack::{Stack, pods_suffix};
use crate::model::alerting::AlertmanagerService;
use crate::model::component::{Component, Port};
use crate::model::object::text;
use crate::model::{Data, labels};
use crate::monitors::Connections;
use crate::monitors::relabel::{self, keep_meta};

/// A Service whose every endpoint gets each alert.
pub struct Receiver {
    /// With its defaults filled in.
    service: AlertmanagerService,
    /// TLS and credentials, in Prometheus's words.
    client: Value,
    is_managed: bool,
}

/// One whose credentials can't be had is left out.
pub fn receivers(stack: &Stack, connections: &Connections) -> Vec<Receiver> {
    if stack.spec.takeover.side_by_side {
        return Vec::new();
    }
    let managed = stack.spec.alerting.enabled.then(|| {
        let service = AlertmanagerService {
            name: stack.id.child_name(&pods_suffix(Component::Alertmanager)),
            port: Port::ALERTMANAGER.name.into(),
            path_prefix: Component::Alertmanager.path_prefix(stack.spec),
            ..Default::default()
        };
        Receiver { is_managed: true, ..Receiver::new(stack, service, json!({})) }
    });
    let existing = stack.spec.alerting.alertmanagers.iter().enumerate().filter_map(|(index, service)| {
        Some(Receiver::new(stack, service.clone(), connections.of_alertmanager(index)?))
    });
    managed.into_iter().chain(existing).collect()
}

/// Moves a pod's `label`, which holds a path, under the prefix that this very pod serves.
pub fn under_its_prefix(label: &str) -> Value {
    let prefix = format!("__meta_kubernetes_pod_annotation_{}", relabel::sanitized(labels::PATH_PREFIX));
    json!({"source_labels": [prefix, label], "separator": "", "target_label": label})
}

impl Receiver {
    fn new(stack: &Stack, mut service: AlertmanagerService, mut client: Value) -> Self {
        let defaults = [
            (&mut service.namespace, &*stack.id.namespace),
            (&mut service.scheme, "http"),
            (&mut service.path_prefix, "/"),
        ];
        defaults.into_iter().filter(|(field, _)| field.is_empty()).for_each(|(field, value)| field.push_str(value));
        // Endpoints are reached by address, which no certificate names.
        if service.scheme == "https" && client["tls_config"]["server_name"].is_null() {
            client["tls_config"]["server_name"] = json!(host(&service));
        }
        Self { service, client, is_managed: false }
    }

    pub fn has_secrets(&self) -> bool {
        let AlertmanagerService { tls_config, basic_auth, authorization, .. } = &self.service;
        [tls_config, basic_auth, authorization].iter().any(|section| section.is_some())
    }

    pub fn for_prometheus(&self) -> Value {
        let Self { service, client, is_managed } = self;
        let mut steps =
            vec![keep_meta("service_name", &service.name), keep_meta("endpointslice_port_name", &service.port)];
        steps.extend(is_managed.then(|| under_its_prefix("__alerts_path__")));
        let config = json!({
            "scheme": service.scheme,
            "path_prefix": if *is_managed { "/" } else { &service.path_prefix },
            "kubernetes_sd_configs": [{"role": "endpointslice", "namespaces": {"names": [service.namespace]}}],
            "relabel_configs": steps,
        });
        merged(config, client.clone())
    }

    /// Thanos reads certificates only from files. They are added to `files`, which is mounted at `directory`.
    pub fn for_ruler(&self, files: &mut Data, directory: &str) -> Value {
        let Self { service, client, .. } = self;
        let mut tls = client["tls_config"].clone();
        for item in ["ca", "cert", "key"] {
            if let Some(pem) = tls.as_object_mut().and_then(|tls| tls.remove(item)) {
                let name = format!("{}-{item}.pem", files.len());
                tls[format!("{item}_file")] = json!(format!("{directory}/{name}"));
                files.insert(name, text(&pem).into());
            }
        }
        let token = &client["authorization"]["credentials"];
        let http =
            merged(json!({}), json!({"tls_config": tls, "basic_auth": client["basic_auth"], "bearer_token": token}));
        let config = json!({
            "api_version": "v2",
            "scheme": service.scheme,
            "path_prefix": service.path_prefix,
            "static_configs": [format!("dnssrv+_{}._tcp.{}", service.port, host(service))],
        });
        merged(config, json!({"http_config": Some(http).filter(|http| *http != json!({}))}))
    }
}

fn host(service: &AlertmanagerService) -> String {
    format!("{}.{}.svc", service.name, service.namespace)
}
