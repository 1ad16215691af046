//! AlertmanagerConfigs: each is compiled alone to a part, and the parts are merged into the platform's config.

mod globals;
mod integrations;
mod intervals;
pub mod matchers;
mod platform;
mod routes;
mod shapes;
mod tree;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::platform::Platform;
use self::routes::Names;
pub use self::tree::{Destination, destinations};
use super::fields::{Config, Dialect, Fields, Section};
use super::references::Scope;
use super::{Context, MonitorId, parse_spec};
use crate::fault::Faults;
use crate::model::alerting::AlertmanagerConfigs;
use crate::syntax::{shown, yaml};

/// The label by which an object is held to its namespace's alerts.
pub const NAMESPACE_LABEL: &str = "namespace";
/// For an object's spec, and for what it compiles to.
const MAX_BYTES: usize = 128 << 10;

/// What one object adds to the config. It holds credentials. Its serde names are a stored format.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    route: Option<Value>,
    receivers: Vec<Value>,
    inhibit_rules: Vec<Value>,
    time_intervals: Vec<Value>,
    /// The matchers that hold it to its namespace.
    confinement: Vec<String>,
    skips_default_receiver: bool,
    /// Whether the platform's credentials may go to its addresses.
    is_trusted: bool,
}

impl Part {
    pub fn receiver_count(&self) -> usize {
        self.receivers.len()
    }

    pub fn inhibit_rule_count(&self) -> usize {
        self.inhibit_rules.len()
    }

    /// Whether it has no right that its object would not be given now.
    pub fn is_allowed(&self, id: &MonitorId, settings: &AlertmanagerConfigs, context: &Context) -> bool {
        let is_free = self.confinement.is_empty();
        !(is_free && settings.confines(&id.namespace, &context.surroundings.home))
            && (context.file_access || !self.is_trusted)
    }

    fn size(&self) -> usize {
        let sections = self.route.iter().chain(&self.receivers).chain(&self.inhibit_rules).chain(&self.time_intervals);
        sections.map(|section| yaml::to_flow(section).len() + 1).sum()
    }
}

/// What the names of an object's receivers and time intervals start with.
pub fn prefix(id: &MonitorId) -> String {
    format!("{}/{}/", id.namespace, id.name)
}

/// Sorts objects as prometheus-operator orders their routes.
pub fn order(id: &MonitorId) -> String {
    format!("{}/{}", id.namespace, id.name)
}

/// Compiles the object whose raw `.spec` is `spec_json`, of either API version. Also returns its warnings.
pub fn compile(
    id: &MonitorId,
    spec_json: &str,
    settings: &AlertmanagerConfigs,
    context: &Context,
) -> Result<(Part, Faults), Faults> {
    let too_large = |what: &str| Faults::one("spec", format!("{what} more than {} KiB; split it", MAX_BYTES >> 10));
    if spec_json.len() > MAX_BYTES {
        return Err(too_large("is"));
    }
    let spec = parse_spec(spec_json).map_err(|problem| Faults::one("spec", problem))?;
    let scope = Scope::new(context, &id.namespace);
    let is_confined = settings.confines(&id.namespace, &context.surroundings.home);
    let mut part = Part {
        confinement: Vec::from_iter(is_confined.then(|| matchers::written(NAMESPACE_LABEL, "=", &id.namespace))),
        skips_default_receiver: settings.skip_default_receiver,
        is_trusted: context.file_access,
        ..Part::default()
    };
    let (mut faults, prefix) = (Faults::default(), prefix(id));
    Fields::read(&spec, "spec", Dialect::Operator, &mut faults, |spec| part.read(spec, &prefix, &scope));
    scope.check_reference_limits()?;
    if part.size() > MAX_BYTES {
        faults.extend(too_large("compiles to"));
    }
    faults.or((part, scope.into_warnings()))
}

impl Part {
    fn read<'a>(&mut self, spec: &mut Fields<'a>, prefix: &'a str, scope: &Scope) {
        let mut names = Names { prefix, receivers: BTreeSet::new(), time_intervals: BTreeSet::new() };
        let receivers = spec.objects("receivers", |receiver| {
            named(receiver, prefix, &mut names.receivers, |receiver| integrations::read(receiver, scope))
        });
        let mut time_intervals = Vec::new();
        // v1beta1 has the second name for the first.
        for list in ["muteTimeIntervals", "timeIntervals"] {
            time_intervals
                .extend(spec.objects(list, |it| named(it, prefix, &mut names.time_intervals, intervals::read)));
        }
        let confinement = &self.confinement;
        self.inhibit_rules = spec.objects("inhibitRules", |rule| inhibit_rule(rule, confinement, scope));
        self.route = spec.object("route", |route| routes::read_first(route, &names, confinement, scope).into());
        if self.route.is_some() {
            (self.receivers, self.time_intervals) = (receivers, time_intervals);
        } else if !receivers.is_empty() {
            scope.warn(spec, "receivers", "none is notified, because there is no route; add spec.route");
        }
    }
}

fn named<'a>(
    fields: &mut Fields<'a>,
    prefix: &str,
    taken: &mut BTreeSet<&'a str>,
    read: impl FnOnce(&mut Fields) -> Config,
) -> Value {
    fields.require("name");
    let name = fields.text("name").unwrap_or_default();
    if !taken.insert(name) {
        fields.fault("name", format!("{} appears twice; rename one", shown(name)));
    }
    let mut out = read(fields);
    out.put("name", format!("{prefix}{name}"));
    out.into()
}

fn inhibit_rule(rule: &mut Fields, confinement: &[String], scope: &Scope) -> Value {
    let mut out = Config::new();
    for (name, key) in [("sourceMatch", "source_matchers"), ("targetMatch", "target_matchers")] {
        out.put(key, [&matchers::read(rule, name, !confinement.is_empty(), scope), confinement].concat());
    }
    out.put("equal", json!(routes::label_names(rule, "equal")));
    out.into()
}

#[cfg(test)]
mod tests;
