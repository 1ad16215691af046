//! All that a compile depends on, apart from the object itself and what it refers to.

use std::time::Duration;

use super::{Context, Resolver};
use crate::model::environment::Environment;
use crate::model::spec::{Monitors, Spec};
use crate::syntax::version::Version;

/// While it stays equal, no object needs compiling again.
#[derive(PartialEq)]
pub struct Policy {
    pub version: Version,
    pub ruler_version: Option<Version>,
    scrape_interval: Duration,
    /// The cluster's namespace.
    home: String,
    monitors: Monitors,
    pub surroundings: Surroundings,
}

/// What an object will run in, and beside.
#[derive(Clone, Default, PartialEq)]
pub struct Surroundings {
    pub data_directory: String,
    /// Where others, such as an admission webhook, have mounted volumes in Prometheus's container.
    pub foreign_mounts: Vec<String>,
    /// Whether a pod's first address is of that family.
    pub is_ipv6: bool,
    pub scrapes_api_server: bool,
    pub scrapes_kubelet: bool,
    pub scrapes_cadvisor: bool,
    pub default_alerts: Vec<&'static str>,
}

impl Policy {
    pub fn new(home: &str, spec: &Spec, environment: &Environment) -> Self {
        Self {
            version: environment.prometheus_version(spec),
            ruler_version: spec.uses_ruler().then(|| environment.prometheus_in_thanos(spec)),
            scrape_interval: spec.scrape_interval(),
            home: home.to_owned(),
            monitors: spec.monitors.clone(),
            surroundings: Surroundings {
                data_directory: spec.storage.directory().into(),
                scrapes_api_server: spec.prometheus.scrape.api_server,
                scrapes_kubelet: spec.prometheus.scrape.kubelet,
                scrapes_cadvisor: spec.prometheus.scrape.cadvisor,
                ..Surroundings::default()
            },
        }
    }

    /// What an object in `namespace` is compiled for.
    pub fn context<'a>(&'a self, namespace: &str, references: &'a dyn Resolver) -> Context<'a> {
        let is_allowed = self.monitors.file_access_namespaces.iter().any(|allowed| allowed == namespace);
        Context {
            version: self.version,
            ruler_version: self.ruler_version,
            scrape_interval: self.scrape_interval,
            file_access: namespace == self.home || is_allowed,
            is_lenient: false,
            surroundings: &self.surroundings,
            references,
        }
    }
}
