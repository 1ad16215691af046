//! The settings that every kind of scrape job has.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Context;
use super::budget::Budget;
use super::fields::{Config, Fields, Section, one_of};
use super::references::Scope;
use super::relabel::{self, Names};
use crate::syntax::version::Version;
use crate::syntax::{duration, size};

const PROTOCOLS: [&str; 5] =
    ["PrometheusProto", "OpenMetricsText0.0.1", "OpenMetricsText1.0.0", "PrometheusText0.0.4", "PrometheusText1.0.0"];
const LIMITS: [&str; 7] = [
    "sampleLimit",
    "targetLimit",
    "labelLimit",
    "labelNameLengthLimit",
    "labelValueLengthLimit",
    "keepDroppedTargets",
    "nativeHistogramBucketLimit",
];
/// Before this release Prometheus takes native histograms only with a flag, which would change every job's protocol.
pub const NATIVE_HISTOGRAMS: Version = Version::new(3, 8, 0);

/// Limits, protocols and histograms, which a monitor sets once for all its endpoints.
pub fn ingestion(fields: &mut Fields, scope: &Scope) -> Config {
    let (mut out, context) = (Config::new(), scope.context);
    if fields.is_native() {
        out.put("extraScrapeMetrics", newer_flag(fields, "extraScrapeMetrics", Version::new(3, 10, 0), context));
    }
    fields.copy_counts(&LIMITS, &mut out);
    if let Some(limit) = fields.text("bodySizeLimit") {
        let bytes = fields.check("bodySizeLimit", size::prometheus_bytes(limit));
        out.put("bodySizeLimit", bytes.filter(|bytes| *bytes > 0).map(|bytes| format!("{bytes}B")));
    }
    out.put("scrapeProtocols", protocols(fields));
    out.put("fallbackScrapeProtocol", fallback_protocol(fields));

    let classic = fields.either("scrapeClassicHistograms", "alwaysScrapeClassicHistograms");
    out.put("alwaysScrapeClassicHistograms", fields.flag(classic).filter(|always| *always));
    fields.copy_flags(&["convertClassicHistogramsToNHCB"], false, &mut out);
    out.put("nativeHistogramMinBucketFactor", bucket_factor(fields));
    out.put("scrapeNativeHistograms", newer_flag(fields, "scrapeNativeHistograms", NATIVE_HISTOGRAMS, context));
    warn_of_idle_histogram_settings(fields, &out, scope);
    context.limits.cap(&mut out, fields, scope);
    out
}

pub fn fallback_protocol(fields: &mut Fields) -> Option<&'static str> {
    fields.choice("fallbackScrapeProtocol", &PROTOCOLS)
}

fn warn_of_idle_histogram_settings(fields: &Fields, config: &Config, scope: &Scope) {
    let (version, is_set) = (scope.context.version, |name: &&str| config.field(name).is_some());
    let sources = ["scrapeNativeHistograms", "convertClassicHistogramsToNHCB"];
    let why = if version < NATIVE_HISTOGRAMS {
        format!(
            "needs native histograms, which Prometheus {version} doesn't store here; use {NATIVE_HISTOGRAMS} or later"
        )
    } else if !sources.iter().any(is_set) {
        format!("has no effect without {}", fields.spelled(sources[0]))
    } else {
        return;
    };
    for name in ["nativeHistogramBucketLimit", "nativeHistogramMinBucketFactor", sources[1]].into_iter().filter(is_set)
    {
        scope.warn(fields, name, &why);
    }
}

/// A flag that is off by default, and that Prometheus knows only from version `since`.
pub fn newer_flag(fields: &mut Fields, name: &str, since: Version, context: &Context) -> Option<bool> {
    let on = fields.flag(name).filter(|on| *on);
    if on.is_some() {
        require_version(fields, name, since, context);
    }
    on
}

pub fn require_version(fields: &mut Fields, name: &str, since: Version, context: &Context) {
    if context.version < since {
        let (reader, version) = (context.surroundings.reader, context.version);
        fields.fault(name, format!("needs {reader} {since}, and this is {version}; upgrade, or remove it"));
    }
}

fn protocols(fields: &mut Fields) -> Vec<&'static str> {
    let mut protocols = Vec::new();
    for text in fields.texts("scrapeProtocols") {
        match fields.check("scrapeProtocols", one_of(&text, &PROTOCOLS)) {
            Some(protocol) if protocols.contains(&protocol) => {
                fields.fault("scrapeProtocols", format!("lists {protocol} twice; remove one"));
            }
            protocol => protocols.extend(protocol),
        }
    }
    protocols
}

fn bucket_factor(fields: &mut Fields) -> Option<f64> {
    const NAME: &str = "nativeHistogramMinBucketFactor";
    let factor = match fields.raw(NAME)? {
        Value::Number(number) => size::quantity_value(&number.to_string()),
        Value::String(text) => size::quantity_value(text),
        _ => Err("must be a number, such as 1.1".into()),
    };
    fields.check(NAME, factor)
}

/// The interval, whose field the kinds name differently, and the timeout.
pub fn timing(fields: &mut Fields, interval_field: &str, context: &Context) -> Config {
    let (mut interval, timeout) = (fields.duration(interval_field), fields.duration("scrapeTimeout"));
    if context.is_lenient {
        // The default has dropped below the timeout of a job that runs. A shorter timeout could fail its scrapes.
        interval = interval.or(timeout.filter(|timeout| *timeout > context.scrape_interval));
    }
    let effective = interval.unwrap_or(context.scrape_interval).max(context.limits.min_interval);
    if let Some(timeout) = timeout.filter(|timeout| *timeout > effective) {
        let (timeout, effective) = (duration::format(timeout), duration::format(effective));
        let which = if interval.is_some() { "interval" } else { "default interval" };
        let fix = format!("lower it, or raise {}", fields.spelled(interval_field));
        fields.fault("scrapeTimeout", format!("{timeout} is longer than the {which} of {effective}; {fix}"));
    }
    let mut out = Config::new();
    out.put("scrapeInterval", interval.map(duration::format));
    out.put("scrapeTimeout", timeout.map(duration::format));
    out
}

pub fn scheme(fields: &mut Fields) -> Option<&'static str> {
    fields.choice("scheme", &["http", "https"]).filter(|scheme| *scheme != "http")
}

/// What to request from a target, and how to treat the samples.
pub fn request(fields: &mut Fields, path_field: &str, names: Names, budget: &Budget) -> Config {
    let mut out = Config::new();
    out.put("scheme", scheme(fields));
    out.put("metricsPath", fields.text(path_field).filter(|path| *path != "/metrics"));
    out.put("params", json!(fields.get::<BTreeMap<String, Vec<String>>>("params")));
    fields.copy_flags(&["honorLabels", "trackTimestampsStaleness"], false, &mut out);
    fields.copy_flags(&["honorTimestamps"], true, &mut out);
    let relabelings = fields.either("metricRelabelings", "metricRelabelConfigs");
    out.put("metricRelabelConfigs", relabel::read(fields, relabelings, names, budget));
    out
}

/// Which metric and label names the job accepts.
pub fn naming(fields: &mut Fields, out: &mut Config) -> Names {
    let validation = fields.either("nameValidationScheme", "metricNameValidationScheme");
    let escaping = fields.either("nameEscapingScheme", "metricNameEscapingScheme");
    let is_legacy = fields.choice(validation, &["UTF8", "Legacy"]) == Some("Legacy");
    let scheme = fields.choice(escaping, &[fields.either("AllowUTF8", "allow-utf-8"), "underscores", "dots", "values"]);
    let escaped = scheme.filter(|scheme| ["underscores", "dots", "values"].contains(scheme));
    if is_legacy && scheme != escaped {
        fields.fault(escaping, "can't allow UTF-8 when validation is legacy; change one of them");
    }
    out.put("metricNameValidationScheme", is_legacy.then_some("legacy"));
    out.put("metricNameEscapingScheme", escaped.or(is_legacy.then_some("underscores")));
    if is_legacy { Names::Legacy } else { Names::Utf8 }
}

/// A map of labels or annotations.
pub fn labels(fields: &mut Fields, name: &str) -> BTreeMap<String, String> {
    let labels = fields.pairs(name);
    if labels.contains_key("") {
        fields.fault(name, "a name can't be empty");
    }
    labels
}
