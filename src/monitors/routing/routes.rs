//! An object's tree of routes.

use std::collections::BTreeSet;
use std::time::Duration;

use super::matchers;
use crate::monitors::fields::{Config, Fields, Section};
use crate::monitors::references::Scope;
use crate::syntax::{duration, shown, spelling};

const MAX_DEPTH: usize = 16;
/// A group's timer would keep Alertmanager busy below this.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const EVERY_LABEL: &str = "...";

/// What the object defines, and so what its routes may name.
pub struct Names<'a> {
    pub prefix: &'a str,
    pub receivers: BTreeSet<&'a str>,
    pub time_intervals: BTreeSet<&'a str>,
}

/// The first route always lets an alert go on to the next object's, and to the platform's.
pub fn read_first(route: &mut Fields, names: &Names, confinement: &[String], scope: &Scope) -> Config {
    route.require("receiver");
    let mut out = read(route, names, !confinement.is_empty(), 1, scope);
    let own = out.remove("matchers").and_then(|own| own.as_array().cloned()).unwrap_or_default();
    out.put("matchers", Vec::from_iter(own.into_iter().chain(confinement.iter().map(|it| it.as_str().into()))));
    out.put("continue", true);
    out
}

fn read(route: &mut Fields, names: &Names, is_confined: bool, depth: usize, scope: &Scope) -> Config {
    let mut out = Config::new();
    let receiver = route.text("receiver");
    out.put("receiver", receiver.map(|name| defined(route, "receiver", name, &names.receivers, names.prefix)));
    for list in ["muteTimeIntervals", "activeTimeIntervals"] {
        let intervals = route.texts(list).into_iter();
        let intervals = intervals.map(|name| defined(route, list, &name, &names.time_intervals, names.prefix));
        out.put(list, Vec::from_iter(intervals));
    }
    out.put("matchers", matchers::read(route, "matchers", is_confined, scope));
    out.put("groupBy", group_by(route));
    route.copy_flags(&["continue"], false, &mut out);
    let timers =
        [("groupWait", Duration::ZERO), ("groupInterval", SHORTEST_INTERVAL), ("repeatInterval", SHORTEST_INTERVAL)];
    for (name, shortest) in timers {
        let Some(period) = route.text(name).and_then(|text| route.check(name, duration::parse(text))) else { continue };
        if period < shortest {
            route.fault(name, format!("must be at least {}", duration::format(shortest)));
        }
        out.put(name, duration::format(period));
    }
    if depth < MAX_DEPTH {
        out.put("routes", route.objects("routes", |child| read(child, names, is_confined, depth + 1, scope)));
    } else if route.raw("routes").is_some() {
        route.fault("routes", format!("is nested more than {MAX_DEPTH} deep; flatten it"));
    }
    out
}

fn defined(route: &mut Fields, field: &str, name: &str, known: &BTreeSet<&str>, prefix: &str) -> String {
    if !known.contains(name) {
        let nearest = spelling::nearest(name, known.iter().copied());
        let fix = nearest.map_or("add it".into(), |nearest| format!("did you mean {}?", shown(nearest)));
        route.fault(field, format!("{} is not defined in this object; {fix}", shown(name)));
    }
    format!("{prefix}{name}")
}

fn group_by(route: &mut Fields) -> Vec<String> {
    let labels = label_names(route, "groupBy");
    if labels.len() > 1 && labels.iter().any(|label| label == EVERY_LABEL) {
        route.fault("groupBy", format!("{EVERY_LABEL:?} stands for every label; list it alone"));
    }
    labels
}

pub fn label_names(fields: &mut Fields, list: &str) -> Vec<String> {
    let (labels, mut seen) = (fields.texts(list), BTreeSet::new());
    for label in &labels {
        if label.is_empty() {
            fields.fault(list, "a label's name can't be empty");
        } else if !seen.insert(label) {
            fields.fault(list, format!("lists {} twice; remove one", shown(label)));
        }
    }
    labels
}
