//! Compiles prometheus-operator's resources to Prometheus's and Alertmanager's own configuration, one object at a time.
//!
//! Whatever compiles must load: one fault in one job or rule would fail Prometheus's whole reload.

mod additional;
mod azure;
mod budget;
mod compiled;
mod connections;
mod endpoints;
mod endpoints_api;
mod fields;
mod files;
mod group_cost;
mod http;
mod job_text;
mod kind;
mod limits;
pub mod merging;
mod object;
mod pem;
mod policy;
pub mod pools;
mod probe;
mod providers;
mod references;
pub mod relabel;
mod remote_write;
pub mod replay;
pub mod routing;
mod rules;
mod scrape_class;
mod scrape_config;
mod selected;
mod selection;
mod service_discovery;
mod settings;
mod table;

use std::time::Duration;

use serde_json::Value;

pub use additional::compile_additional;
pub use compiled::{Compiled, Job, Outline, Shard, ShardBy, jobs_from};
pub use connections::Connections;
pub use files::{LACKS_FILE, SERVICE_ACCOUNT_DIRECTORY, is_in_images, is_within, path_from_secret};
pub use http::{PROXY_SCHEMES, check_url};
pub use kind::{GROUP, MonitorKind, Reader, crds};
pub use limits::{ENFORCED, Limits, amount_in};
pub use object::{MonitorId, MonitorReport, MonitorState, Source};
pub use pem::{check_authorities, check_identity};
pub use policy::{Policy, Surroundings};
pub use references::{Lookup, MAX_REFERENCED_BYTES, Reference, ReferenceKind, Resolver, Unchecked};
pub use relabel::check_relabelings;
pub use remote_write::{REMOTE_WRITE, RemoteWrites, feature_flags, remote_write};
pub use scrape_class::chosen as chosen_class;
pub use selected::{Candidate, Unselected, is_of_exporter, select};
pub use selection::{Discovery, Port, Role, ServiceApi};
pub use service_discovery::{NAMESPACE_METADATA, OWNER_METADATA};

use crate::fault::Faults;
use crate::syntax::version::Version;
use compiled::Builder;
use fields::{Dialect, Fields};
use references::Scope;

/// More than the API server stores by default.
const MAX_INPUT_BYTES: usize = 2 << 20;

/// What an object is compiled for.
pub struct Context<'a> {
    /// That of the program that reads the result.
    pub version: Version,
    /// The version whose language rules are held to, where Thanos Ruler or a feature flag makes that another.
    pub rules_version: Option<Version>,
    /// The interval of a job that sets none.
    pub scrape_interval: Duration,
    /// Whether the object may use that program's files, sockets and cloud identity.
    pub file_access: bool,
    /// Skips the checks that Prometheus itself doesn't make, so that they never take out a version that already runs.
    pub is_lenient: bool,
    pub surroundings: &'a Surroundings,
    /// None where there is no cluster to ask.
    pub scrape_classes: Option<&'a [Value]>,
    pub limits: &'a Limits,
    pub references: &'a dyn Resolver,
}

/// Compiles the object whose raw `.spec` is `spec_json`, or reports all that is wrong with it.
pub fn compile(
    kind: MonitorKind,
    namespace: &str,
    name: &str,
    spec_json: &str,
    context: &Context,
) -> Result<Compiled, Faults> {
    let spec = parse_spec(spec_json).map_err(|problem| Faults::one("spec", problem))?;
    let scope = Scope::new(context, namespace);
    let (mut faults, mut out) = (Faults::default(), Builder::default());
    Fields::read(&spec, "spec", Dialect::Operator, &mut faults, |spec| match kind {
        MonitorKind::ServiceMonitor => endpoints::compile(spec, Role::Service, name, &scope, &mut out),
        MonitorKind::PodMonitor => endpoints::compile(spec, Role::Pod, name, &scope, &mut out),
        MonitorKind::Probe => probe::compile(spec, name, &scope, &mut out),
        MonitorKind::PrometheusRule => rules::compile(spec, &scope, &mut out),
        MonitorKind::ScrapeConfig => scrape_config::compile(spec, name, &scope, &mut out),
        MonitorKind::AlertmanagerConfig => spec.fault("", "is for Alertmanager, and not for Prometheus"),
    });
    scope.check_reference_limits()?;
    out.finish("spec", faults).map(|compiled| compiled.with_warnings(scope.into_warnings()))
}

/// What a monitor looks for in Kubernetes. None for rules, static probes and ScrapeConfigs.
pub fn discovery(kind: MonitorKind, namespace: &str, spec_json: &str, limits: &Limits) -> Option<Discovery> {
    let spec = parse_spec(spec_json).ok()?;
    let found = Fields::read(&spec, "spec", Dialect::Operator, &mut Faults::default(), |spec| {
        let role = match kind {
            MonitorKind::ServiceMonitor => Role::Service,
            MonitorKind::PodMonitor => Role::Pod,
            MonitorKind::Probe => return probe::discovery(spec, namespace),
            MonitorKind::PrometheusRule | MonitorKind::ScrapeConfig | MonitorKind::AlertmanagerConfig => return None,
        };
        let ports = spec.objects(role.endpoints_field(), |endpoint| Port::read(endpoint, role).0);
        Some(Discovery { ports, ..Discovery::read(spec, role, namespace) })
    })??;
    Some(if limits.ignores_namespace_selectors { found.within(namespace) } else { found })
}

fn parse_spec(json: &str) -> Result<Value, String> {
    if json.len() > MAX_INPUT_BYTES {
        return Err(format!("is larger than {} MiB; split the object", MAX_INPUT_BYTES >> 20));
    }
    match serde_json::from_str(json) {
        Ok(Value::Null) => Ok(Value::Object(Default::default())),
        Ok(spec) => Ok(spec),
        Err(_) => Err("is not JSON, or is nested more than 127 deep".into()),
    }
}

#[cfg(test)]
mod tests;
