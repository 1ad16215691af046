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
    scrape_interval: Duration,
    /// The cluster's namespace.
    home: String,
    monitors: Monitors,
}

impl Policy {
    pub fn new(home: &str, spec: &Spec, environment: &Environment) -> Self {
        Self {
            version: environment.prometheus_version(spec),
            scrape_interval: spec.scrape_interval(),
            home: home.to_owned(),
            monitors: spec.monitors.clone(),
        }
    }

    /// What an object in `namespace` is compiled for.
    pub fn context<'a>(&self, namespace: &str, references: &'a dyn Resolver) -> Context<'a> {
        let is_allowed = self.monitors.file_access_namespaces.iter().any(|allowed| allowed == namespace);
        Context {
            version: self.version,
            scrape_interval: self.scrape_interval,
            file_access: namespace == self.home || is_allowed,
            waives_costs: false,
            references,
        }
    }
}
