//! Which Services, pods or Ingresses a monitor selects, and which of their ports.

use serde_json::{Value, json};

use super::fields::{Config, Fields, Section};
use super::references::Scope;
use super::{ENFORCED, relabel};
use crate::syntax::selector::{Operator, Selector};
use crate::syntax::{names, regex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Service,
    Pod,
    Ingress,
}

/// Where the addresses behind a Service come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceApi {
    /// The default: EndpointSlices, with the targets that prometheus-operator's default would give.
    SlicesAsEndpoints,
    Slices,
    Endpoints,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Port {
    Any,
    Service(String),
    ContainerName(String),
    ContainerNumber(i32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Discovery {
    pub role: Role,
    pub api: ServiceApi,
    /// None means all of them.
    pub namespaces: Option<Vec<String>>,
    pub selector: Selector,
    /// One for each endpoint, so one for each job.
    pub ports: Vec<Port>,
}

impl Role {
    pub(super) fn endpoints_field(self) -> &'static str {
        if self == Self::Pod { "podMetricsEndpoints" } else { "endpoints" }
    }

    /// The name under which discovery offers a label of this role's object. `part` is `label` or `labelpresent`.
    pub(super) fn meta(self, part: &str, key: &str) -> String {
        let object = match self {
            Self::Service => "service",
            Self::Pod => "pod",
            Self::Ingress => "ingress",
        };
        format!("__meta_kubernetes_{object}_{part}_{}", relabel::sanitized(key))
    }
}

impl Discovery {
    pub(super) fn read(fields: &mut Fields, role: Role, own_namespace: &str) -> Self {
        let selector: Selector = fields.get("selector").unwrap_or_default();
        fields.validate("selector", |path, faults| selector.validate(path, faults));
        let listed = fields.object("namespaceSelector", |selector| {
            // Kubernetes reads an empty name as every namespace.
            let is_any = selector.texts("matchNames").contains(&String::new()) | (selector.flag("any") == Some(true));
            (!is_any).then(|| namespaces(selector, "matchNames"))
        });
        let api =
            (role == Role::Service).then(|| fields.choice("serviceDiscoveryRole", &["Endpoints", "EndpointSlice"]));
        let api = match api.flatten() {
            None => ServiceApi::SlicesAsEndpoints,
            Some("Endpoints") => ServiceApi::Endpoints,
            Some(_) => ServiceApi::Slices,
        };
        let or_own = |names: Vec<String>| if names.is_empty() { vec![own_namespace.into()] } else { names };
        Self { role, api, namespaces: listed.unwrap_or(Some(Vec::new())).map(or_own), selector, ports: vec![Port::Any] }
    }

    pub(super) fn within(self, namespace: &str) -> Self {
        Self { namespaces: Some(vec![namespace.into()]), ..self }
    }

    /// As far as the cluster lets it look. `name` is the path of its `namespaceSelector`.
    pub(super) fn allowed(self, fields: &Fields, name: &str, scope: &Scope) -> Self {
        if !scope.context.limits.ignores_namespace_selectors {
            return self;
        }
        if self.namespaces.as_ref().is_none_or(|names| *names != [scope.namespace]) {
            warn_of_ignored_namespaces(fields, name, scope);
        }
        self.within(scope.namespace)
    }

    /// Jobs share their watches only when these entries are equal, so selectors are left to [`Self::filters`].
    pub(super) fn config(&self, attach_metadata: Option<Config>) -> Vec<Config> {
        let mut config = Config::new();
        let role = match self.role {
            Role::Service if self.api == ServiceApi::Endpoints => "endpoints",
            Role::Service => "endpointslice",
            Role::Pod => "pod",
            Role::Ingress => "ingress",
        };
        config.put("role", role);
        config.put("namespaces", self.namespaces.as_ref().map(|names| json!({"names": names})));
        config.put("attachMetadata", attach_metadata);
        vec![config]
    }

    /// The relabeling rules that keep what the selector matches.
    pub(super) fn filters(&self) -> Vec<Value> {
        let labels = self.selector.match_labels.iter();
        let labels = labels.map(|(key, value)| self.filter("keep", key, std::slice::from_ref(value)));
        let expressions = self.selector.match_expressions.iter().map(|requirement| {
            let keeps = matches!(requirement.operator, Operator::In | Operator::Exists);
            self.filter(if keeps { "keep" } else { "drop" }, &requirement.key, &requirement.values)
        });
        labels.chain(expressions).collect()
    }

    /// Matches objects that have the label, with one of `values` if there are any.
    fn filter(&self, action: &str, key: &str, values: &[String]) -> Value {
        let (label, present) = (self.role.meta("label", key), self.role.meta("labelpresent", key));
        let pattern = values.iter().map(|value| regex::escape(value)).collect::<Vec<_>>().join("|");
        if values.is_empty() {
            relabel::filter(action, &[&present], "true")
        } else if values.iter().any(String::is_empty) {
            // An absent label reads as empty too.
            relabel::filter(action, &[&label, &present], &format!("({pattern});true"))
        } else {
            relabel::filter(action, &[&label], &pattern)
        }
    }
}

pub(super) fn warn_of_ignored_namespaces(fields: &Fields, name: &str, scope: &Scope) {
    let why = format!("only namespace {} is searched, because of {ENFORCED}.ignoreNamespaceSelectors", scope.namespace);
    scope.warn(fields, name, why);
}

/// Sorted, so that equal sets share their watches.
pub(super) fn namespaces(fields: &mut Fields, name: &str) -> Vec<String> {
    let mut namespaces = fields.texts(name);
    namespaces.sort();
    namespaces.dedup();
    for namespace in &namespaces {
        match namespace.as_str() {
            "*" => fields.fault(name, "takes no wildcard; for every namespace, a namespaceSelector has any: true"),
            namespace => drop(fields.check(name, names::dns_label(namespace))),
        }
    }
    namespaces
}

impl Port {
    /// Also returns the value of the `endpoint` label, which `portNumber` does not set.
    pub(super) fn read(endpoint: &mut Fields, role: Role) -> (Self, Option<String>) {
        let name = endpoint.text("port").map(String::from);
        let number = if role == Role::Pod { port_number(endpoint, "portNumber") } else { None };
        let target = match endpoint.raw("targetPort") {
            Some(Value::String(_)) => endpoint.text("targetPort").map(|name| Self::ContainerName(name.into())),
            _ => port_number(endpoint, "targetPort").map(Self::ContainerNumber),
        };
        let named = name.map(if role == Role::Pod { Self::ContainerName } else { Self::Service });
        let label = named.as_ref().or(target.as_ref()).and_then(Self::wanted).map(|(_, value)| value);
        (named.or(number.map(Self::ContainerNumber)).or(target).unwrap_or(Self::Any), label)
    }

    pub(super) fn filter(&self, api: ServiceApi) -> Option<Value> {
        let (label, value) = self.wanted()?;
        let is_of_endpoints = api == ServiceApi::Endpoints && matches!(self, Self::Service(_));
        let label = if is_of_endpoints { "__meta_kubernetes_endpoint_port_name" } else { label };
        Some(relabel::filter("keep", &[label], &regex::escape(&value)))
    }

    /// The discovered label that identifies the port, and its value.
    fn wanted(&self) -> Option<(&'static str, String)> {
        match self {
            Self::Any => None,
            Self::Service(name) => Some(("__meta_kubernetes_endpointslice_port_name", name.clone())),
            Self::ContainerName(name) => Some(("__meta_kubernetes_pod_container_port_name", name.clone())),
            Self::ContainerNumber(number) => Some(("__meta_kubernetes_pod_container_port_number", number.to_string())),
        }
    }
}

pub(super) fn port_number(fields: &mut Fields, name: &str) -> Option<i32> {
    let number = fields.count(name)?;
    fields.check(
        name,
        u16::try_from(number).map(i32::from).map_err(|_| format!("{number} is not a port from 1 to 65535")),
    )
}
