//! PrometheusRules: one rule file for each object.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::compiled::Builder;
use super::fields::{Config, Fields, Section};
use super::settings;
use crate::syntax::decode::join;
use crate::syntax::version::Version;
use crate::syntax::{promql, shown, template, yaml};

pub fn compile(spec: &mut Fields, version: Version, out: &mut Builder) {
    let (mut names, mut count) = (BTreeSet::new(), 0);
    let groups = spec.objects("groups", |group| {
        group.require("name");
        let name = group.text("name");
        if let Some(name) = name.filter(|name| !names.insert(*name)) {
            group.fault("name", format!("{} appears twice; rename one group", shown(name)));
        }
        // Prometheus refuses this key. Thanos Ruler's default, abort, applies.
        group.choice("partial_response_strategy", &["abort", "warn"]);
        let rules = group.objects("rules", |rule| read_rule(rule, version));
        count += rules.len();

        let mut config = Config::new();
        config.put("name", name);
        config.put("labels", json!(labels(group)));
        config.insert("rules".into(), rules.into());
        group.copy_durations(&["interval", "query_offset"], &mut config);
        group.copy_counts(&["limit"], &mut config);
        format!("- {}\n", yaml::to_flow(&config.into()))
    });
    if !groups.is_empty() {
        out.set_rules(format!("groups:\n{}", groups.concat()), count);
    }
}

fn read_rule(rule: &mut Fields, version: Version) -> Config {
    let mut out = Config::new();
    rule.copy_texts(&["record", "alert"], &mut out);
    rule.copy_durations(&["for", "keep_firing_for"], &mut out);
    out.put("expr", expression(rule, version));
    let (labels, annotations) = (labels(rule), settings::labels(rule, "annotations"));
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
            for (section, templates) in [("labels", labels), ("annotations", annotations)] {
                for (name, text) in templates {
                    if let Err(problem) = template::check(&text, version) {
                        rule.validate(section, |path, faults| faults.add(join(path, &name), problem));
                    }
                }
            }
        }
        _ => rule.fault("", "needs exactly one of record and alert"),
    }
    out
}

fn expression(rule: &mut Fields, version: Version) -> Option<String> {
    rule.require("expr");
    let expr = match rule.raw("expr")? {
        Value::Number(number) => number.to_string(),
        _ => rule.text("expr")?.to_owned(),
    };
    rule.check("expr", promql::check(&expr, version)).map(|()| expr)
}

fn labels(fields: &mut Fields) -> BTreeMap<String, String> {
    let labels = settings::labels(fields, "labels");
    if labels.contains_key("__name__") {
        fields.fault("labels", "can't set __name__; remove it");
    }
    labels
}
