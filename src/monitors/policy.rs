//! All that a compile depends on, apart from the object itself and what it refers to.

use std::time::Duration;

use super::limits::{Limits, UNLIMITED, is_exempt};
use super::{Context, MonitorId, Reader, Resolver};
use crate::model::component::{Component, OLDEST_ALERTMANAGER, Program};
use crate::model::environment::Environment;
use crate::model::monitors::Monitors;
use crate::model::spec::Spec;
use crate::syntax::version::{PAST_KNOWN, Version};

const EXPERIMENTAL_PROMQL: [&str; 2] = ["promql-experimental-functions", "promql-duration-expr"];

/// While it stays equal, no object needs compiling again.
#[derive(PartialEq)]
pub struct Policy {
    pub version: Version,
    pub rules_version: Option<Version>,
    scrape_interval: Duration,
    monitors: Monitors,
    limits: Limits,
    pub surroundings: Surroundings,
}

/// What an object will run in, and beside.
#[derive(Clone, Default, PartialEq)]
pub struct Surroundings {
    pub reader: Reader,
    pub data_directory: String,
    /// The cluster's namespace, and the names of the Secrets that the spec mounts.
    pub home: String,
    pub secrets: Vec<String>,
    /// Where the pod template, or others such as an admission webhook, mount volumes in the reader's container.
    pub foreign_mounts: Vec<String>,
    /// Whether a pod's first address is of that family.
    pub is_ipv6: bool,
    pub scrapes_api_server: bool,
    pub scrapes_kubelet: bool,
    pub scrapes_cadvisor: bool,
    pub scrapes_probes: bool,
    pub default_alerts: Vec<&'static str>,
}

impl Policy {
    pub fn new(home: &str, spec: &Spec, environment: &Environment) -> Self {
        // Our tables have no experimental functions, so Prometheus decides on those.
        let experiments =
            spec.prometheus.enable_features.iter().any(|name| EXPERIMENTAL_PROMQL.contains(&name.as_str()));
        let of_ruler = spec.uses_ruler().then(|| environment.prometheus_in_thanos(spec));
        Self {
            version: environment.prometheus_version(spec),
            rules_version: of_ruler.or(experiments.then_some(PAST_KNOWN)),
            scrape_interval: spec.scrape_interval(),
            monitors: spec.monitors.clone(),
            limits: Limits::of(spec),
            surroundings: Surroundings {
                data_directory: spec.storage.directory().into(),
                home: home.to_owned(),
                secrets: spec.prometheus.secrets.clone(),
                foreign_mounts: spec.prometheus.workload().mount_paths(Component::Prometheus.name()),
                scrapes_probes: spec.scrapes_probes(),
                scrapes_api_server: spec.prometheus.scrape.api_server,
                scrapes_kubelet: spec.prometheus.scrape.kubelet,
                scrapes_cadvisor: spec.prometheus.scrape.cadvisor,
                ..Surroundings::default()
            },
        }
    }

    /// For AlertmanagerConfigs. A tag that names no version counts as the oldest supported one.
    pub fn of_alertmanager(home: &str, spec: &Spec, environment: &Environment) -> Self {
        let program = Program::Alertmanager;
        Self {
            version: environment.version(program, spec).unwrap_or(OLDEST_ALERTMANAGER),
            surroundings: Surroundings {
                reader: Reader::Alertmanager,
                home: home.to_owned(),
                secrets: spec.alerting.secrets.clone(),
                foreign_mounts: spec.alerting.workload().mount_paths(program.name()),
                ..Surroundings::default()
            },
            ..Self::new(home, spec, environment)
        }
    }

    pub fn limits_of(&self, id: &MonitorId) -> &Limits {
        if is_exempt(id, &self.monitors.enforced.exemptions) { &UNLIMITED } else { &self.limits }
    }

    /// What one object is compiled for.
    pub fn context_of<'a>(&'a self, id: &MonitorId, references: &'a dyn Resolver) -> Context<'a> {
        Context { limits: self.limits_of(id), ..self.context(&id.namespace, references) }
    }

    /// For what the spec itself holds or names, to which no limit applies.
    pub fn context<'a>(&'a self, namespace: &str, references: &'a dyn Resolver) -> Context<'a> {
        let is_allowed = self.monitors.file_access_namespaces.iter().any(|allowed| allowed == namespace);
        Context {
            version: self.version,
            rules_version: self.rules_version,
            scrape_interval: self.scrape_interval,
            file_access: namespace == self.surroundings.home || is_allowed,
            is_lenient: false,
            surroundings: &self.surroundings,
            scrape_classes: Some(&self.monitors.scrape_classes),
            limits: &UNLIMITED,
            references,
        }
    }
}
