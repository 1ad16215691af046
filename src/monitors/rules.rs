//! PrometheusRules: one rule file for each object.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::compiled::Builder;
use super::fields::{Config, Fields, Section};
use super::group_cost::{self, GroupCost};
use super::references::Scope;
use super::routing::NAMESPACE_LABEL;
use super::{ENFORCED, settings};
use crate::syntax::cost::Cost;
use crate::syntax::decode::join;
use crate::syntax::promql::Metric;
use crate::syntax::template::Measured;
use crate::syntax::version::{PAST_KNOWN, Version};
use crate::syntax::{promql, shown, template, yaml};

pub fn compile(spec: &mut Fields, scope: &Scope, out: &mut Builder) {
    let (mut names, mut count) = (BTreeSet::new(), 0);
    let groups = spec.objects("groups", |group| {
        group.require("name");
        let name = group.text("name");
        if let Some(name) = name.filter(|name| !names.insert(*name)) {
            group.fault("name", format!("{} appears twice; rename one group", shown(name)));
        }
        // Prometheus refuses this key. Thanos Ruler's default, abort, applies.
        group.choice("partial_response_strategy", &["abort", "warn"]);
        let mut cost = GroupCost::default();
        let rules = group.objects("rules", |rule| read_rule(rule, scope, &mut cost));
        count += rules.len();
        let mut labels = labels(group, scope);
        confine_templates(group, "labels", &mut labels, scope);
        group.check("rules", scope.budget.spend(cost.total(&labels)));
        spend_on_group_templates(group, &labels, &rules, scope);

        let mut config = Config::new();
        config.put("name", name);
        config.put("labels", json!(labels));
        config.insert("rules".into(), rules.into());
        group.copy_durations(&["interval", "query_offset"], &mut config);
        group.copy_counts(&["limit"], &mut config);
        scope.context.limits.finish_group(&mut config, group, scope);
        format!("- {}\n", yaml::to_flow(&config.into()))
    });
    if !groups.is_empty() {
        out.set_rules(format!("groups:\n{}", groups.concat()), count);
    }
}

/// Prometheus doesn't check a group's labels when it loads them, but each alert of the group expands them.
fn spend_on_group_templates(group: &mut Fields, labels: &BTreeMap<String, String>, rules: &[Config], scope: &Scope) {
    let alerts = rules.iter().filter(|rule| rule.contains_key("alert")).count() as u64;
    if alerts == 0 {
        return;
    }
    for (name, text) in labels {
        let once = template::measure_unchecked(text, language(scope));
        let cost = Cost { template_steps: once.cost.template_steps * alerts, ..once.cost };
        check_entry(group, "labels", name, admit_template(Measured { cost, ..once }, scope));
    }
}

fn admit_template(template: Measured, scope: &Scope) -> Result<(), String> {
    scope.budget.spend(template.cost)?;
    template.absent_field.filter(|_| !scope.context.is_lenient).map_or(Ok(()), Err)
}

/// The version of Prometheus whose PromQL and templates the rules must suit.
fn language(scope: &Scope) -> Version {
    scope.context.rules_version.unwrap_or(scope.context.version)
}

/// A message that names that version must say where it comes from.
fn naming_the_reader(problem: String, scope: &Scope) -> String {
    match scope.context.rules_version.filter(|version| *version != PAST_KNOWN && problem.contains(&version.to_string()))
    {
        Some(_) => format!("{problem} (in this cluster, rules are read by Thanos Ruler, which is built on that)"),
        None => problem,
    }
}

fn check_entry(fields: &mut Fields, section: &str, name: &str, result: Result<(), String>) {
    if let Err(problem) = result {
        fields.validate(section, |path, faults| faults.add(join(path, name), problem));
    }
}

fn read_rule(rule: &mut Fields, scope: &Scope, group: &mut GroupCost) -> Config {
    let mut out = Config::new();
    rule.copy_texts(&["record", "alert"], &mut out);
    rule.copy_durations(&["for", "keep_firing_for"], &mut out);
    if let Some((expr, selected)) = expression(rule, scope) {
        group.add_rule(rule.text("record").or(rule.text("alert")).unwrap_or_default(), &selected);
        out.put("expr", expr);
    }
    let (mut labels, mut annotations) = (labels(rule, scope), map(rule, "annotations", scope));
    if out.contains_key("alert") {
        confine_templates(rule, "labels", &mut labels, scope);
        confine_templates(rule, "annotations", &mut annotations, scope);
    }
    // Teams' routes match the usual label, whichever is enforced.
    let enforced = scope.context.limits.namespace_label.as_deref();
    for label in enforced.into_iter().chain(enforced.filter(|_| out.contains_key("alert")).and(Some(NAMESPACE_LABEL))) {
        if labels.insert(label.into(), scope.namespace.into()).is_some_and(|own| is_other_text(&own, scope.namespace)) {
            let why = format!("{label} is set to {}, because of {ENFORCED}.namespaceLabel", scope.namespace);
            scope.warn(rule, "labels", why);
        }
    }
    out.put("labels", json!(labels));
    out.put("annotations", json!(annotations));
    match (out.get("record").and_then(Value::as_str), out.contains_key("alert")) {
        (Some(record), false) => {
            if record.contains(['{', '}']) {
                rule.fault("record", format!("{} is not a metric's name; put labels under labels", shown(record)));
            }
            for name in ["for", "keep_firing_for", "annotations"].into_iter().filter(|name| out.contains_key(*name)) {
                rule.fault(name, "is only for alerts; remove it");
            }
        }
        (None, true) => {
            let name = rule.text("alert").unwrap_or_default();
            if scope.context.surroundings.default_alerts.contains(&name) {
                let fix = format!("add {name} to alerting.defaultAlerts.disabled, or rename this one");
                scope.warn(rule, "alert", format!("a default alert has the same name, so both may be sent; {fix}"));
            }
            for (section, templates) in [("labels", labels), ("annotations", annotations)] {
                for (name, text) in templates {
                    let template = template::measure(&text, language(scope));
                    let template = template.map_err(|problem| naming_the_reader(problem, scope));
                    check_entry(rule, section, &name, template.and_then(|template| admit_template(template, scope)));
                }
            }
        }
        _ => rule.fault("", "needs exactly one of record and alert"),
    }
    out
}

/// Also returns the metrics that it selects.
fn expression(rule: &mut Fields, scope: &Scope) -> Option<(String, Vec<Metric>)> {
    rule.require("expr");
    let expr = match rule.raw("expr")? {
        Value::Number(number) => number.to_string(),
        _ => rule.text("expr")?.to_owned(),
    };
    let measured = promql::measure(&expr, language(scope)).map_err(|problem| naming_the_reader(problem, scope));
    let measured = rule.check("expr", measured)?;
    rule.check("expr", scope.budget.spend(measured.cost))?;
    let Some(label) = &scope.context.limits.namespace_label else { return Some((expr, measured.metrics)) };
    let confined = promql::confine(&expr, language(scope), label, scope.namespace).map_err(naming_the_setting);
    let confined = rule.check("expr", confined)?;
    if confined.is_contradicted {
        let why = format!("a selector asks for another {label} than {}, and finds nothing", scope.namespace);
        scope.warn(rule, "expr", naming_the_setting(why));
    }
    Some((confined.expr, measured.metrics))
}

fn naming_the_setting(problem: String) -> String {
    format!("under {ENFORCED}.namespaceLabel, {problem}")
}

/// A template most often gives the namespace of the series, which is the object's.
fn is_other_text(label_value: &str, namespace: &str) -> bool {
    label_value != namespace && !label_value.contains("{{")
}

/// A template's `query` reads series too.
fn confine_templates(fields: &mut Fields, section: &str, templates: &mut BTreeMap<String, String>, scope: &Scope) {
    let Some(label) = &scope.context.limits.namespace_label else { return };
    let confine = |query: &str| promql::confine(query, language(scope), label, scope.namespace).map(|it| it.expr);
    for (name, text) in templates {
        let confined = template::rewrite_queries(text, confine).map_err(naming_the_setting);
        check_entry(fields, section, name, confined.map(|confined| *text = confined));
    }
}

fn map(fields: &mut Fields, name: &str, scope: &Scope) -> BTreeMap<String, String> {
    let map = settings::labels(fields, name);
    fields.check(name, scope.budget.spend(group_cost::of_map(&map)));
    map
}

fn labels(fields: &mut Fields, scope: &Scope) -> BTreeMap<String, String> {
    let labels = map(fields, "labels", scope);
    if labels.contains_key("__name__") {
        fields.fault("labels", "can't set __name__; remove it");
    }
    labels
}
