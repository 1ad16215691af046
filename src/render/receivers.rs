//! Every Alertmanager that receives alerts, managed or not.

use serde_json::{Value, json};

use super::pod::merged;
use super::stack::{Stack, pods_suffix};
use crate::model::component::{Component, Port};
use crate::model::spec::AlertmanagerService;
use crate::monitors::relabel::keep_meta;

/// A Service whose every endpoint gets each alert, with its defaults filled in.
pub struct Receiver(AlertmanagerService);

pub fn receivers(stack: &Stack) -> Vec<Receiver> {
    let managed = stack.spec.alerting.enabled.then(|| AlertmanagerService {
        name: stack.id.child_name(&pods_suffix(Component::Alertmanager)),
        port: Port::ALERTMANAGER.name.into(),
        ..Default::default()
    });
    let complete = |mut service: AlertmanagerService| {
        let defaults = [
            (&mut service.namespace, &*stack.id.namespace),
            (&mut service.scheme, "http"),
            (&mut service.path_prefix, "/"),
        ];
        defaults.into_iter().filter(|(field, _)| field.is_empty()).for_each(|(field, value)| field.push_str(value));
        Receiver(service)
    };
    managed.into_iter().chain(stack.spec.alerting.alertmanagers.iter().cloned()).map(complete).collect()
}

impl Receiver {
    fn host(&self) -> String {
        format!("{}.{}.svc", self.0.name, self.0.namespace)
    }

    /// Endpoints are reached by address, which no certificate names.
    fn tls(&self) -> Option<Value> {
        (self.0.scheme == "https").then(|| json!({"tls_config": {"server_name": self.host()}}))
    }

    pub fn for_prometheus(&self) -> Value {
        let config = json!({
            "scheme": self.0.scheme,
            "path_prefix": self.0.path_prefix,
            "kubernetes_sd_configs": [{"role": "endpointslice", "namespaces": {"names": [self.0.namespace]}}],
            "relabel_configs": [
                keep_meta("service_name", &self.0.name),
                keep_meta("endpointslice_port_name", &self.0.port),
            ],
        });
        merged(config, json!(self.tls()))
    }

    pub fn for_ruler(&self) -> Value {
        let config = json!({
            "api_version": "v2",
            "scheme": self.0.scheme,
            "path_prefix": self.0.path_prefix,
            "static_configs": [format!("dnssrv+_{}._tcp.{}", self.0.port, self.host())],
        });
        merged(config, json!({"http_config": self.tls()}))
    }
}
