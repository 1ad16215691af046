//! Whether a compiled object keeps to the limits. One from before them may still run, for lack of room for the next.

use serde_json::Value;

use super::{DROPPED_TARGETS, Limits, amount_in, interval_in};
use crate::model::object::{items, text};
use crate::monitors::fields::Config;
use crate::monitors::{Compiled, Context, relabel};
use crate::syntax::version::PAST_KNOWN;
use crate::syntax::{promql, template, yaml};

impl Context<'_> {
    pub fn limits_hold_for(&self, compiled: &Compiled, namespace: &str) -> bool {
        let limits = self.limits;
        if limits.is_empty() {
            return true;
        }
        let file =
            compiled.rule_file().and_then(|file| yaml::documents(file.as_bytes()).ok()?.pop()).unwrap_or_default();
        let mut jobs = compiled.jobs().iter().map(|job| job.config());
        jobs.all(|job| job.as_object().is_some_and(|job| limits.hold_for_job(job, namespace)))
            && items(&file["groups"]).iter().all(|group| limits.hold_for_group(group, namespace))
    }
}

impl Limits {
    fn hold_for_job(&self, job: &Config, namespace: &str) -> bool {
        let list = |key: &str| job.get(key).map_or(&[][..], items);
        let is_within =
            |&(name, most): &(&str, u64)| amount_in(job, name).map_or(name == DROPPED_TARGETS, |own| own <= most);
        let is_labelled = |label: &String| {
            let last_rules = ["relabel_configs", "metric_relabel_configs"].map(|key| list(key).last());
            last_rules == [Some(&relabel::set(label, namespace)); 2]
        };
        let is_at_home = |entry: &Value| {
            !entry["api_server"].is_null() || entry["namespaces"] == serde_json::json!({"names": [namespace]})
        };
        self.amounts.iter().all(is_within)
            && interval_in(job, "scrapeInterval").is_none_or(|interval| interval >= self.min_interval)
            && !(self.overrides_honor_labels && job.contains_key("honor_labels"))
            && (!self.overrides_honor_timestamps || job.contains_key("honor_timestamps"))
            && (!self.ignores_namespace_selectors || list("kubernetes_sd_configs").iter().all(is_at_home))
            && self.namespace_label.iter().all(is_labelled)
    }

    fn hold_for_group(&self, group: &Value, namespace: &str) -> bool {
        let interval = group.as_object().and_then(|group| interval_in(group, "interval"));
        let is_confined = |label: &String| {
            // What is confined already comes out of another rewrite unchanged.
            let confine = |query: &str| promql::confine(query, PAST_KNOWN, label, namespace).map(|it| it.expr);
            let are_confined = |templates: &Value| {
                let mut texts = templates.as_object().into_iter().flatten().map(|(_, template)| text(template));
                texts.all(|own| template::rewrite_queries(own, confine).is_ok_and(|confined| confined == own))
            };
            let holds_for = |rule: &Value| {
                let templates = [&rule["labels"], &rule["annotations"]];
                rule["labels"][label] == namespace
                    && confine(text(&rule["expr"])).is_ok_and(|confined| rule["expr"] == confined)
                    && (rule["alert"].is_null() || templates.into_iter().all(are_confined))
            };
            are_confined(&group["labels"]) && items(&group["rules"]).iter().all(holds_for)
        };
        interval.is_none_or(|interval| interval >= self.min_interval) && self.namespace_label.iter().all(is_confined)
    }
}
