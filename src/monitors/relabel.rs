//! Relabeling rules: the user's, checked, and the few shapes of our own.

use serde_json::{Value, json};

use super::budget::Budget;
use super::compiled;
use super::fields::{Config, Dialect, Fields, Section};
use crate::fault::Faults;
use crate::model::object::items;
use crate::syntax::{regex, shown};

const ACTIONS: [&str; 11] = [
    "replace",
    "keep",
    "drop",
    "hashmod",
    "labelmap",
    "labeldrop",
    "labelkeep",
    "lowercase",
    "uppercase",
    "keepequal",
    "dropequal",
];

/// Which label names a job allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    Utf8,
    Legacy,
}

/// Checks camelCase rules that are held outside a monitor. They are the cluster's own, so they may cost what they like.
pub fn check_relabelings(rules: &[Value], path: &str, faults: &mut Faults) {
    Fields::read_each(rules, path, Dialect::Operator, faults, |rule| {
        if let Some(Value::String(pattern)) = read_rule(rule, Names::Utf8, &Budget::new(true)).get("regex") {
            rule.check("regex", regex::check(pattern));
        }
    });
}

/// Such rules in Prometheus's words, once they are known to be valid.
pub fn native(rules: &[Value]) -> Vec<Value> {
    let read = |rule: &mut Fields| read_rule(rule, Names::Utf8, &Budget::new(true)).into();
    Fields::read_each(rules, "", Dialect::Operator, &mut Faults::default(), read)
}

pub fn read(fields: &mut Fields, name: &str, names: Names, budget: &Budget) -> Vec<Value> {
    fields.objects(name, |rule| read_rule(rule, names, budget).into())
}

/// Pays for the regexes that we put into one job. Most of them come from the object's selector.
pub fn spend_on_generated(job: &mut Fields, rules: &[Value], budget: &Budget) {
    let patterns = rules.iter().filter_map(|rule| rule["regex"].as_str());
    // A longer one makes the object too large anyway.
    for pattern in patterns.filter(|pattern| pattern.len() <= compiled::MAX_BYTES) {
        let spent = budget.spend(regex::cost_of_generated(pattern));
        job.check("", spent.map_err(|problem| format!("each job repeats the selector as regexes, and {problem}")));
    }
}

/// Leaves out every default, because Prometheus refuses some of them when they are spelled out.
fn read_rule(rule: &mut Fields, names: Names, budget: &Budget) -> Config {
    let action = rule.choice("action", &ACTIONS);
    let sources = rule.texts("sourceLabels");
    if sources.iter().any(String::is_empty) {
        rule.fault("sourceLabels", "a label's name can't be empty");
    }
    let pattern = if rule.is_native() { possibly_empty(rule, "regex") } else { rule.text("regex") };
    let pattern = pattern.filter(|pattern| *pattern != "(.*)");
    if let Some(pattern) = pattern {
        rule.check("regex", regex::measure(pattern).and_then(|cost| budget.spend(cost)));
    }
    let mut out = Config::new();
    out.put("action", action.filter(|action| *action != "replace"));
    out.put("sourceLabels", sources);
    out.put("regex", pattern);
    out.put("separator", possibly_empty(rule, "separator").filter(|separator| *separator != ";"));
    out.put("replacement", possibly_empty(rule, "replacement").filter(|replacement| *replacement != "$1"));
    rule.copy_texts(&["targetLabel"], &mut out);
    rule.copy_counts(&["modulus"], &mut out);
    if action.is_some() || !rule.has("action") {
        check_action(rule, action.unwrap_or("replace"), &out, names);
    }
    out
}

/// Prometheus reads a key with no value as an empty string, not as the default.
fn possibly_empty<'a>(rule: &mut Fields<'a>, name: &str) -> Option<&'a str> {
    if rule.is_native() && rule.is_null(name) { Some("") } else { rule.string(name) }
}

fn check_action(rule: &mut Fields, action: &str, out: &Config, names: Names) {
    let (required, refused): (&[&str], &[&str]) = match action {
        "replace" => (&["targetLabel"], &[]),
        "hashmod" => (&["targetLabel", "modulus"], &[]),
        "lowercase" | "uppercase" => (&["targetLabel"], &["replacement"]),
        "keepequal" | "dropequal" => (&["targetLabel"], &["regex", "modulus", "separator", "replacement"]),
        "labeldrop" | "labelkeep" => (&[], &["sourceLabels", "targetLabel", "modulus", "separator", "replacement"]),
        _ => (&[], &[]),
    };
    for name in required.iter().filter(|name| out.field(name).is_none()) {
        rule.fault(name, format!("is required with action {action}"));
    }
    for name in refused.iter().filter(|name| out.field(name).is_some()) {
        rule.fault(name, format!("can't be used with action {action}; remove it"));
    }
    let naming = if action == "labelmap" { "replacement" } else { "targetLabel" };
    if let Some(label) = out.field(naming).and_then(Value::as_str) {
        let expands = matches!(action, "replace" | "labelmap");
        if label.is_empty() || (names == Names::Legacy && !is_legacy_name(label, expands)) {
            rule.fault(naming, format!("{} is not a valid label name", shown(label)));
        }
    }
}

fn is_legacy_name(name: &str, expands: bool) -> bool {
    let is_word = |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    let is_variable = |part: &str| match part.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
        Some((group, rest)) => !group.is_empty() && is_word(group) && is_word(rest),
        None => !part.is_empty() && is_word(part),
    };
    let mut parts = name.split('$');
    !name.starts_with(|c: char| c.is_ascii_digit())
        && parts.next().is_some_and(is_word)
        && parts.all(|part| expands && is_variable(part))
}

/// The labels that `rules` read by name.
pub fn sources(rules: &[Value]) -> impl Iterator<Item = &str> {
    rules.iter().filter_map(|rule| rule["source_labels"].as_array()).flatten().filter_map(Value::as_str)
}

/// The patterns of the labelmap rules among `rules`.
pub fn mapped(rules: &[Value]) -> impl Iterator<Item = &str> {
    rules.iter().filter(|rule| rule["action"] == "labelmap").map(|rule| rule["regex"].as_str().unwrap_or("(.*)"))
}

pub(super) const SAVED_JOB_NAME: &str = "__tmp_prometheus_job_name";

/// prometheus-operator starts every job by saving its name. Only a job whose own rules could see that needs it.
pub fn save_job_name(user_rules: &[Value]) -> Option<Value> {
    let is_read = sources(user_rules).any(|label| label == SAVED_JOB_NAME)
        || mapped(user_rules).any(|pattern| !pattern.contains("__meta_"));
    is_read.then(|| copy("job", SAVED_JOB_NAME))
}

/// Puts `rules` before those in a job's `list`.
pub fn prepend(job: &mut Config, list: &str, rules: &[Value]) {
    if !rules.is_empty() {
        job.put(list, [rules, job.field(list).map_or(&[], items)].concat());
    }
}

pub fn append(job: &mut Config, list: &str, rules: &[Value]) {
    job.put(list, [job.field(list).map_or(&[][..], items), rules].concat());
}

pub fn copy(source: &str, target: &str) -> Value {
    json!({"source_labels": [source], "target_label": target})
}

pub fn copy_unless_empty(source: &str, target: &str) -> Value {
    json!({"source_labels": [source], "target_label": target, "regex": "(.+)"})
}

pub fn set(target: &str, text: &str) -> Value {
    json!({"target_label": target, "replacement": text.replace('$', "$$")})
}

/// Keeps the targets whose `__meta_kubernetes_<meta>` is exactly `value`.
pub fn keep_meta(meta: &str, value: &str) -> Value {
    filter("keep", &[&format!("__meta_kubernetes_{meta}")], &regex::escape(value))
}

/// A `keep` or `drop` rule.
pub fn filter(action: &str, sources: &[&str], pattern: &str) -> Value {
    json!({"action": action, "source_labels": sources, "regex": pattern})
}

/// A Kubernetes label's key, as discovery spells it in a Prometheus label's name.
pub fn sanitized(key: &str) -> String {
    key.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
