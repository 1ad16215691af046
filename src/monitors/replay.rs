//! Runs a job's relabelings on one target's labels, to find the rule that drops it. Prometheus doesn't say which.

use md5::{Digest, Md5};
use regex::Regex;
use serde_json::Value;

use crate::model::StringMap;
use crate::model::object::{items, text};

/// A rule can double a value's length, and so can the next.
const LONGEST_VALUE: usize = 4096;
const MOST_LABELS: usize = 4096;

pub struct Relabelings<'a>(Vec<(&'a Value, Regex)>);

#[derive(Debug, PartialEq)]
pub enum Fate {
    /// With its address as it ends up.
    Kept(String),
    /// By the rule at this index, which read this value.
    Dropped(usize, String),
    /// It hangs on a label that is not known, or grew too long.
    Unknown,
}

impl<'a> Relabelings<'a> {
    /// None where a regex is Go's alone, or is very large.
    pub fn new(rules: &'a [Value]) -> Option<Self> {
        let compile = |rule: &'a Value| {
            let pattern = format!("^(?s:{})$", rule["regex"].as_str().unwrap_or("(.*)"));
            Some((rule, regex::RegexBuilder::new(&pattern).size_limit(1 << 20).build().ok()?))
        };
        rules.iter().map(compile).collect::<Option<_>>().map(Self)
    }

    /// A label that is absent reads as empty if it `is_known` to be absent.
    pub fn fate(&self, mut labels: StringMap, is_known: impl Fn(&str) -> bool) -> Fate {
        for (index, (rule, regex)) in self.0.iter().enumerate() {
            let read = |name: &str| labels.get(name).map(String::as_str).or(is_known(name).then_some(""));
            let parts: Option<Vec<_>> = items(&rule["source_labels"]).iter().map(|name| read(text(name))).collect();
            let value = parts.map(|parts| parts.join(rule["separator"].as_str().unwrap_or(";")));
            let Some(value) = value.filter(|value| value.len() <= LONGEST_VALUE) else { return Fate::Unknown };
            let equals_target = || read(text(&rule["target_label"])).unwrap_or_default() == value;
            let is_dropped = match text(&rule["action"]) {
                "keep" => !regex.is_match(&value),
                "drop" => regex.is_match(&value),
                "keepequal" => !equals_target(),
                "dropequal" => equals_target(),
                _ => false,
            };
            if is_dropped {
                return Fate::Dropped(index, value);
            }
            rewrite(rule, regex, &value, &mut labels);
            if labels.len() > MOST_LABELS || text(&rule["replacement"]).len() > LONGEST_VALUE {
                return Fate::Unknown;
            }
        }
        Fate::Kept(labels.remove("__address__").unwrap_or_default())
    }
}

fn rewrite(rule: &Value, regex: &Regex, value: &str, labels: &mut StringMap) {
    let (target, replacement) = (text(&rule["target_label"]), rule["replacement"].as_str().unwrap_or("$1"));
    let expand = |template: &str, input: &str| {
        let mut expanded = String::new();
        regex.captures(input).filter(|_| template.len() <= LONGEST_VALUE)?.expand(template, &mut expanded);
        Some(expanded.chars().take(LONGEST_VALUE + 1).collect::<String>())
    };
    match rule["action"].as_str().unwrap_or("replace") {
        "replace" => labels.extend(expand(target, value).zip(expand(replacement, value))),
        "lowercase" => labels.extend([(target.into(), value.to_lowercase())]),
        "uppercase" => labels.extend([(target.into(), value.to_uppercase())]),
        "hashmod" => {
            let hash = Md5::digest(value).iter().skip(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte));
            let remainder = hash.checked_rem(rule["modulus"].as_u64().unwrap_or_default());
            labels.insert(target.into(), remainder.unwrap_or_default().to_string());
        }
        "labelmap" => {
            let mapped = labels.iter().filter_map(|(name, value)| Some((expand(replacement, name)?, value.clone())));
            labels.extend(Vec::from_iter(mapped));
        }
        "labeldrop" => labels.retain(|name, _| !regex.is_match(name)),
        "labelkeep" => labels.retain(|name, _| regex.is_match(name)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fate(rules: Value) -> Fate {
        let labels =
            [("__address__", "a:80"), ("__meta_tier", "Gold")].map(|(name, value)| (name.into(), value.into()));
        Relabelings::new(items(&rules)).unwrap().fate(labels.into(), |name| name != "secret")
    }

    #[test]
    fn a_rule_sees_what_the_earlier_ones_made() {
        let keep = |source, regex| json!({"action": "keep", "source_labels": [source, "absent"], "regex": regex});
        let map = json!({"action": "labelmap", "regex": "__meta_(.+)"});
        let lower = json!({"action": "lowercase", "source_labels": ["tier"], "target_label": "tier"});
        assert_eq!(fate(json!([map, lower, keep("tier", "gol")])), Fate::Dropped(2, "gold;".into()));
        assert_eq!(fate(json!([keep("secret", "a")])), Fate::Unknown);
        let port = json!({
            "source_labels": ["__address__"], "regex": "(.+):80", "replacement": "${1}:90", "target_label": "__address__",
        });
        assert_eq!(fate(json!([map, keep("tier", "Gold;"), port])), Fate::Kept("a:90".into()));
    }

    #[test]
    fn a_value_that_keeps_doubling_is_given_up() {
        let double = json!({"source_labels": ["__address__"], "replacement": "$1$1", "target_label": "__address__"});
        assert_eq!(fate(json!(vec![double; 60])), Fate::Unknown);
    }
}
