//! Narthex's own alerts. Only the intake's uses `absent`, so any other whose component doesn't run stays silent.

mod alert;
mod applications;
mod cluster;
mod control_plane;
mod fleet;
mod nodes;
mod stack;

use serde_json::{Value, json};

use self::alert::Alert;
use super::pod::given;
use super::stack::Stack;
use crate::model::component::OLDEST_PROMETHEUS;
use crate::model::spec::Spec;
use crate::syntax::promql;
use crate::syntax::write_request::CLUSTER_LABEL;

type Group = (&'static str, &'static [Alert]);

const ON_BY_DEFAULT: [Group; 2] = [("stack", stack::STACK), ("cluster", cluster::CLUSTER)];
const OF_A_HUB: Group = ("fleet", fleet::FLEET);
const RECOMMENDED: [Group; 10] = [
    ("apiServer", control_plane::API_SERVER),
    ("kubelets", nodes::KUBELETS),
    ("nodes", nodes::NODES),
    ("workloads", applications::WORKLOADS),
    ("jobs", applications::JOBS),
    ("volumes", applications::VOLUMES),
    ("quotas", applications::QUOTAS),
    ("certificates", control_plane::CERTIFICATES),
    ("controlPlane", control_plane::CONTROL_PLANE),
    ("heartbeat", stack::HEARTBEAT),
];

fn groups() -> impl Iterator<Item = Group> {
    ON_BY_DEFAULT.into_iter().chain(RECOMMENDED).chain([OF_A_HUB])
}

pub fn group_names() -> Vec<&'static str> {
    groups().map(|(name, _)| name).collect()
}

pub fn names() -> Vec<&'static str> {
    groups().flat_map(|(_, alerts)| alerts).map(|alert| alert.name).collect()
}

pub fn has_threshold(name: &str) -> bool {
    groups().flat_map(|(_, alerts)| alerts).any(|alert| alert.name == name && alert.threshold.is_some())
}

/// The alerts of a group that are on.
fn enabled(spec: &Spec, (group, alerts): Group) -> impl Iterator<Item = &'static Alert> {
    let settings = &spec.alerting.default_alerts;
    let by_default = spec.recommended || !RECOMMENDED.iter().any(|(name, _)| *name == group);
    let applies = spec.hub.enabled || group != OF_A_HUB.0;
    let is_on = applies && settings.enabled && settings.groups.get(group).copied().unwrap_or(by_default);
    alerts.iter().filter(move |alert| is_on && !settings.disabled.iter().any(|off| off == alert.name))
}

pub fn enabled_names(spec: &Spec) -> Vec<&'static str> {
    groups().flat_map(|group| enabled(spec, group)).map(|alert| alert.name).collect()
}

/// The exporters that are off, though an alert that the user has switched on reads their series.
pub fn lacking_exporters(spec: &Spec) -> Vec<&'static str> {
    let reads = |prefix: &str| {
        let expressions = RECOMMENDED.into_iter().flat_map(|group| enabled(spec, group)).map(|alert| alert.expr);
        expressions.flat_map(|expr| expr.split(['(', ' '])).any(|word| word.starts_with(prefix))
    };
    let exporters = [
        ("kubeStateMetrics", "kube_", spec.kube_state_metrics.enabled),
        ("nodeExporter", "node_", spec.node_exporter.enabled),
    ];
    exporters.into_iter().filter(|(_, prefix, is_on)| !is_on && reads(prefix)).map(|(field, ..)| field).collect()
}

/// The spec of a PrometheusRule, or None when every alert is switched off.
pub fn default_alerts(stack: &Stack) -> Option<Value> {
    let written = |group: Group| {
        let rules = Vec::from_iter(enabled(stack.spec, group).map(|alert| rule(alert, stack)));
        (!rules.is_empty()).then(|| json!({"name": format!("narthex-{}", group.0), "interval": "30s", "rules": rules}))
    };
    let groups: Vec<_> = groups().filter_map(written).collect();
    (!groups.is_empty()).then(|| json!({"groups": groups}))
}

/// Members have the same alerts for themselves, so a hub's read only its own series, which have no `cluster`.
fn expression(alert: &Alert, threshold: f64, stack: &Stack) -> String {
    let expr = alert.expr.replace("$CLUSTER", &stack.id.to_string()).replace("$THRESHOLD", &threshold.to_string());
    if !stack.spec.hub.enabled || alert.expr.contains("$CLUSTER") {
        return expr;
    }
    promql::confine(&expr, OLDEST_PROMETHEUS, CLUSTER_LABEL, "").map_or(expr, |confined| confined.expr)
}

fn rule(alert: &Alert, stack: &Stack) -> Value {
    let settings = &stack.spec.alerting.default_alerts;
    let change = settings.overrides.get(alert.name).cloned().unwrap_or_default();
    let threshold = change.threshold.or(alert.threshold).unwrap_or_default();
    let mut labels = settings.labels.clone();
    labels.insert("severity".into(), given(&change.severity).unwrap_or(alert.severity).into());
    // A label's value is a template.
    labels.values_mut().for_each(|value| *value = value.replace("{{", r#"{{"{{"}}"#));
    json!({
        "alert": alert.name,
        "expr": expression(alert, threshold, stack),
        "for": given(&change.pending).unwrap_or(alert.pending),
        "labels": labels,
        "annotations": {"summary": alert.summary, "description": alert.action},
    })
}

#[cfg(test)]
mod tests;
