//! `monitors.enforced`, as it applies to one object.

mod kept;

use std::time::Duration;

use serde_json::{Value, json};

use super::fields::{Config, Fields, Section};
use super::references::Scope;
use super::{MonitorId, MonitorKind, relabel};
use crate::model::monitors::Exemption;
use crate::model::spec::Spec;
use crate::syntax::version::PAST_KNOWN;
use crate::syntax::{duration, size};

pub const ENFORCED: &str = "monitors.enforced";
const BODY_SIZE: &str = "bodySizeLimit";
/// Without a setting of its own, a job remembers one dropped target.
const DROPPED_TARGETS: &str = "keepDroppedTargets";
const INTERVAL_LABEL: &str = "__scrape_interval__";

#[derive(PartialEq)]
pub struct Limits {
    /// By a monitor's field of the same name.
    amounts: Vec<(&'static str, u64)>,
    pub min_interval: Duration,
    /// That of a rule group that sets none.
    evaluation_interval: Duration,
    overrides_honor_labels: bool,
    overrides_honor_timestamps: bool,
    pub ignores_namespace_selectors: bool,
    pub namespace_label: Option<String>,
}

pub static UNLIMITED: Limits = Limits {
    amounts: Vec::new(),
    min_interval: Duration::ZERO,
    evaluation_interval: Duration::ZERO,
    overrides_honor_labels: false,
    overrides_honor_timestamps: false,
    ignores_namespace_selectors: false,
    namespace_label: None,
};

pub fn is_exempt(id: &MonitorId, exemptions: &[Exemption]) -> bool {
    exemptions.iter().any(|exemption| {
        exemption.namespace == *id.namespace
            && (exemption.kind.is_empty() || MonitorKind::parse(&exemption.kind) == Some(id.kind))
            && (exemption.name.is_empty() || exemption.name == *id.name)
    })
}

impl Limits {
    pub fn of(spec: &Spec) -> Self {
        let enforced = &spec.monitors.enforced;
        let amounts = [
            ("sampleLimit", enforced.sample_limit.into()),
            ("targetLimit", enforced.target_limit.into()),
            ("labelLimit", enforced.label_limit.into()),
            ("labelNameLengthLimit", enforced.label_name_length_limit.into()),
            ("labelValueLengthLimit", enforced.label_value_length_limit.into()),
            (DROPPED_TARGETS, enforced.keep_dropped_targets.into()),
            (BODY_SIZE, size::prometheus_bytes(&enforced.body_size_limit).unwrap_or_default()),
        ];
        let min_interval = duration::parse_lenient(&enforced.min_interval).unwrap_or_default();
        Self {
            amounts: amounts.into_iter().filter(|(_, amount)| *amount > 0).collect(),
            min_interval,
            evaluation_interval: spec.evaluation_interval().min(min_interval),
            overrides_honor_labels: enforced.override_honor_labels,
            overrides_honor_timestamps: enforced.override_honor_timestamps,
            ignores_namespace_selectors: enforced.ignore_namespace_selectors,
            namespace_label: Some(enforced.namespace_label.clone()).filter(|label| !label.is_empty()),
        }
    }

    fn is_empty(&self) -> bool {
        *self == UNLIMITED
    }

    /// The most that the field `name` may be.
    pub fn amount(&self, name: &str) -> Option<u64> {
        self.amounts.iter().find(|(known, _)| *known == name).map(|(_, amount)| *amount)
    }

    /// Lowers the limits that `monitor` has put into `config`, and adds those that it lacks.
    pub(super) fn cap(&self, config: &mut Config, monitor: &Fields, scope: &Scope) {
        for &(name, most) in &self.amounts {
            match amount_in(config, name) {
                Some(asked) if asked <= most => continue,
                Some(_) => scope.warn(monitor, name, format!("is lowered to {most} by {ENFORCED}.{name}")),
                None if name == DROPPED_TARGETS => continue,
                None => {}
            }
            config.put(name, if name == BODY_SIZE { json!(format!("{most}B")) } else { json!(most) });
        }
    }

    /// The last word on a job. `endpoint` is where its interval, in `interval_field`, and its honors come from.
    pub(super) fn finish(&self, job: &mut Config, endpoint: &Fields, interval_field: &str, scope: &Scope) {
        if self.overrides_honor_labels && job.remove("honor_labels").is_some() {
            scope.warn(
                endpoint,
                "honorLabels",
                format!("is taken as false, because of {ENFORCED}.overrideHonorLabels"),
            );
        }
        if !scope.context.file_access && scope.context.version >= PAST_KNOWN {
            // From then on, this label would have Prometheus scrape one of its pod's sockets.
            relabel::append(job, "relabelConfigs", &[json!({"action": "labeldrop", "regex": "__unix_socket__"})]);
        }
        if self.overrides_honor_timestamps {
            job.put("honorTimestamps", false);
        }
        if !self.min_interval.is_zero() {
            self.slow_down(job, "scrapeInterval", scope.context.scrape_interval, (endpoint, interval_field), scope);
            let own = interval_in(job, "scrapeInterval").unwrap_or(scope.context.scrape_interval);
            relabel::append(job, "relabelConfigs", &self.interval_rules(own));
            let discoveries = job.iter_mut().filter(|(key, _)| key.ends_with("_sd_configs"));
            for entry in
                discoveries.filter_map(|(_, list)| list.as_array_mut()).flatten().filter_map(Value::as_object_mut)
            {
                self.slow_down(entry, "refreshInterval", self.min_interval, (endpoint, "refreshInterval"), scope);
            }
        }
        if let Some(label) = &self.namespace_label {
            // The first is for `up` and the other series about a scrape, which no metric relabeling sees.
            for list in ["relabelConfigs", "metricRelabelConfigs"] {
                relabel::append(job, list, &[relabel::set(label, scope.namespace)]);
            }
        }
    }

    pub(super) fn finish_group(&self, config: &mut Config, group: &Fields, scope: &Scope) {
        self.slow_down(config, "interval", self.evaluation_interval, (group, "interval"), scope);
    }

    /// `origin` is the field that `key` was compiled from.
    fn slow_down(&self, config: &mut Config, key: &str, default: Duration, origin: (&Fields, &str), scope: &Scope) {
        let asked = interval_in(config, key);
        if asked.unwrap_or(default) >= self.min_interval {
            return;
        }
        let shortest = duration::format(self.min_interval);
        if asked.is_some() {
            scope.warn(origin.0, origin.1, format!("is raised to {shortest} by {ENFORCED}.minInterval"));
        }
        config.put(key, shortest);
    }

    /// A relabeling or a discovery can give one target an interval of its own. One that is too short becomes the
    /// shortest. Only the first unit of an interval is compared, so the job's `own` is listed as well.
    fn interval_rules(&self, own: Duration) -> [Value; 2] {
        let shortest = duration::format(self.min_interval);
        let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)];
        let long_enough = units.map(|(unit, seconds)| {
            format!("(?:{}){unit}", at_least(self.min_interval.as_millis().div_ceil(seconds * 1000)))
        });
        let regex = format!("((?:{})(?:[0-9].*)?|{})|.*", long_enough.join("|"), duration::format(own));
        [
            json!({"source_labels": [INTERVAL_LABEL], "regex": regex, "target_label": INTERVAL_LABEL}),
            json!({
                "source_labels": [INTERVAL_LABEL],
                "regex": "()",
                "target_label": INTERVAL_LABEL,
                "replacement": shortest,
            }),
        ]
    }
}

/// A limit of a compiled job, by a monitor's name for it. A size is in bytes.
pub fn amount_in(job: &Config, name: &str) -> Option<u64> {
    let value = job.field(name)?;
    value.as_u64().or_else(|| size::prometheus_bytes(value.as_str()?).ok())
}

fn interval_in(config: &Config, name: &str) -> Option<Duration> {
    duration::parse(config.field(name)?.as_str()?).ok()
}

/// A regex for the numbers from `least` on.
fn at_least(least: u128) -> String {
    let digits = least.to_string();
    let mut branches = vec![format!("[1-9][0-9]{{{},}}", digits.len()), digits.clone()];
    for (index, digit) in digits.bytes().enumerate().filter(|(_, digit)| *digit < b'9') {
        let (start, rest) = (&digits[..index], "[0-9]".repeat(digits.len() - index - 1));
        branches.push(format!("{start}[{}-9]{rest}", char::from(digit + 1)));
    }
    branches.join("|")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_regex_takes_exactly_the_numbers_that_are_large_enough() {
        for least in [1, 9, 15, 30, 99, 100, 290] {
            let regex = regex::Regex::new(&format!("^(?:{})$", at_least(least))).unwrap();
            assert!((0..1200).all(|number| regex.is_match(&number.to_string()) == (number >= least)), "{least}");
        }
    }

    #[test]
    fn an_exemption_covers_a_namespace_a_kind_in_it_or_one_object() {
        let covers = |exemption: Value| {
            let id = MonitorId::new(MonitorKind::Probe, "shop", "web");
            is_exempt(&id, &[serde_json::from_value(exemption).unwrap()])
        };
        assert!(covers(json!({"namespace": "shop"})) && covers(json!({"namespace": "shop", "kind": "probes"})));
        assert!(covers(json!({"namespace": "shop", "kind": "Probe", "name": "web"})));
        assert!(!covers(json!({"namespace": "bank"})) && !covers(json!({"namespace": "shop", "name": "till"})));
        assert!(!covers(json!({"namespace": "shop", "kind": "PodMonitor"})));
    }
}
