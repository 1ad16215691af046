//! The one validator of a configuration, for gRPC, REST, the CLI and the controller. It reports every fault at once.

mod alerting;
mod autoscalers;
mod components;
mod exporters;
mod extra_args;
mod fleet;
mod grafana;
mod jobs;
mod monitors;
mod pod_template;
mod prometheus;
mod size;
mod storage;
mod takeover;
mod thanos;
mod unsupported;
mod web;
mod workload;

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

pub use self::autoscalers::login;
pub use self::fleet::{intake_url, invitation, member_settings};
pub use self::size::check_roughly as rough_size;
pub use self::storage::credentials;
pub use self::unsupported::advice as unsupported;
use crate::fault::Faults;
use crate::model::cluster::{ClusterId, MAX_NAME};
use crate::model::environment::Environment;
use crate::model::spec::{Mode, Spec};
use crate::syntax::decode::decode;
use crate::syntax::{duration, names, spelling};

/// Reads a spec without judging its values.
pub fn read(json: &Value) -> Result<Spec, Faults> {
    let mut spec: Spec = if json.is_null() {
        Spec::default()
    } else {
        decode(json, "").map_err(|faults| faults.reworded(unsupported))?
    };
    spec.normalise();
    Ok(spec)
}

/// Reads and checks a spec that holds no inline secrets.
pub fn parse(json: &Value, environment: &Environment) -> Result<Spec, Faults> {
    size::check(json)?;
    let spec = read(json)?;
    check(&spec, environment).or(spec)
}

/// Faults that an earlier release let through. They refuse a change, but a stored spec that has one is carried out.
pub fn stricter(spec: &Spec, environment: &Environment) -> Faults {
    let mut faults = storage::bucket_name(&spec.storage);
    faults.extend(autoscalers::too_new_for_thanos(spec, environment));
    faults
}

pub fn cluster_id(id: &ClusterId) -> Result<(), Faults> {
    let mut faults = Faults::default();
    faults.check("namespace", names::dns_label(&id.namespace));
    let valid = faults.check("name", names::dns_label(&id.name)).is_some();
    if valid && (id.name.len() > MAX_NAME || !id.name.starts_with(|first: char| first.is_ascii_lowercase())) {
        faults.add("name", format!("must start with a letter and have at most {MAX_NAME} characters"));
    }
    faults.or(())
}

fn check(spec: &Spec, environment: &Environment) -> Faults {
    let mut faults = Faults::default();
    if let Mode::Unknown(mode) = &spec.mode {
        faults.add("mode", format!("{mode:?} is not a mode; use AllInOne or HighlyAvailable"));
    }
    storage::check(&spec.storage, &mut faults);
    components::programs(spec, &mut faults);
    prometheus::check(spec, environment, &mut faults);
    jobs::check(spec, &mut faults);
    monitors::check(&spec.monitors, &mut faults);
    exporters::check(spec, &mut faults);
    autoscalers::check(spec, environment, &mut faults);
    alerting::check(spec, &mut faults);
    grafana::check(&spec.grafana, &mut faults);
    thanos::check(spec, &mut faults);
    web::check(spec, &mut faults);
    takeover::check(spec, &mut faults);
    fleet::check(spec, &mut faults);
    components::collectors_and_labels(spec, &mut faults);
    each("imagePullSecrets", &spec.image_pull_secrets, names::dns_subdomain, &mut faults);
    faults
}

/// Checks a field that may be left empty.
fn optional<T>(path: &str, value: &str, rule: impl FnOnce(&str) -> Result<T, String>, faults: &mut Faults) {
    if !value.is_empty() {
        faults.check(path, rule(value));
    }
}

fn each(list: &str, values: &[String], rule: impl Fn(&str) -> Result<(), String>, faults: &mut Faults) {
    for (index, value) in values.iter().enumerate() {
        faults.check(format!("{list}[{index}]"), rule(value));
    }
}

/// For a name in a flag or a file: letters, digits and these `others`.
fn word(text: &str, others: &str, example: &str) -> Result<(), String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
    if is_plain && text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(format!("must be one plain name, such as {example}"))
}

fn label_name(name: &str) -> Result<(), String> {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word || name.starts_with("__") || name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
        return Err("a label name takes letters, digits and underscores, and starts with no digit and no __".into());
    }
    Ok(())
}

/// A key of a map, among the `known` ones.
fn known_key(name: &str, known: &[&str]) -> Result<(), String> {
    match spelling::nearest(name, known.iter().copied()) {
        _ if known.contains(&name) => Ok(()),
        Some(nearest) => Err(format!("is unknown; did you mean {nearest}?")),
        None => Err(format!("is unknown; use one of {}", known.join(", "))),
    }
}

fn port(path: &str, port: u32, faults: &mut Faults) {
    if !(1..=65535).contains(&port) {
        faults.add(path, "must be between 1 and 65535");
    }
}

fn required(path: &str, value: &str, faults: &mut Faults) {
    if value.trim().is_empty() {
        faults.add(path, "is required");
    }
}

fn interval(path: &str, text: &str, faults: &mut Faults) {
    if faults.check(path, duration::parse_lenient(text)).is_some_and(|parsed| parsed < Duration::from_secs(1)) {
        faults.add(path, "must be at least 1s");
    }
}

/// The entries of a list have names that are distinct and fit into the names of objects.
fn entry_names<'a>(list: &str, entries: impl Iterator<Item = &'a str>, faults: &mut Faults) {
    let mut seen = BTreeSet::new();
    for (index, name) in entries.enumerate() {
        let path = format!("{list}[{index}].name");
        if faults.check(&path, names::dns_label(name)).is_some() && !seen.insert(name) {
            faults.add(path, format!("{name:?} is used twice"));
        }
    }
}

#[cfg(test)]
pub fn faulty_paths(json: Value) -> Vec<String> {
    let faults = parse(&json, &Environment::default()).err().unwrap_or_default();
    faults.iter().map(|fault| fault.path.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_empty_spec_is_valid() {
        assert!(faulty_paths(json!({})).is_empty());
        assert!(faulty_paths(Value::Null).is_empty());
    }

    #[test]
    fn every_fault_is_reported_at_once() {
        let paths = faulty_paths(json!({
            "mode": "Both",
            "storage": {"backend": "s3", "retentionPeriod": "1h", "volumeSize": "20GB"},
            "prometheus": {"version": "v2.55.0", "shards": 0, "externalLabels": {"a-b": "c"}},
        }));
        let expected = [
            "mode",
            "storage.retentionPeriod",
            "storage.volumeSize",
            "storage.s3.endpoint",
            "storage.s3.bucketName",
            "prometheus.version",
            "prometheus.shards",
            "prometheus.externalLabels.a-b",
        ];
        assert_eq!(paths, expected);
    }

    #[test]
    fn unknown_fields_are_named_inside_embedded_types_too() {
        let paths = faulty_paths(json!({"prometheus": {"resources": {"limit": {}}}, "storgae": {}}));
        assert_eq!(paths, ["prometheus.resources.limit", "storgae"]);
    }

    #[test]
    fn a_misspelt_field_gets_the_nearest_name_and_an_unsupported_one_is_called_that() {
        let spec = json!({"storage": {"retention": "1d"}, "alerting": {"routePrefix": "", "resources": {"limit": {}}}});
        let faults = read(&spec).unwrap_err().to_string();
        assert!(faults.contains("storage.retention: is unknown; did you mean retentionPeriod?"), "{faults}");
        assert!(faults.contains("limit: is unknown; did you mean limits?"), "{faults}");
        assert!(faults.contains("alerting.routePrefix: is not supported"), "{faults}");
    }

    #[test]
    fn a_stricter_check_refuses_without_making_a_stored_spec_invalid() {
        let environment = Environment::default();
        let stricter = |spec: Value| stricter(&parse(&spec, &environment).unwrap(), &environment).to_string();
        let entry =
            json!({"name": "a", "target": {"name": "a"}, "query": "sum(first_over_time(x[5m]))", "threshold": "1"});
        let faults = stricter(json!({"prometheus": {"version": "3.14.0", "shards": 2}, "autoscalers": [entry]}));
        assert!(faults.starts_with("autoscalers[0].query: ") && faults.contains("Thanos Query"), "{faults}");
        for name in ["s3://metrics", "metrics/shop", "metrics "] {
            let spec = json!({"storage": {"backend": "s3", "s3": {"endpoint": "s3.test", "bucketName": name}}});
            let faults = stricter(spec);
            assert!(faults.starts_with("storage.s3.bucketName: must be the bare name"), "{faults}");
        }
    }

    #[test]
    fn long_lists_are_refused() {
        assert_eq!(faulty_paths(json!({"imagePullSecrets": vec!["a"; 257]})), ["imagePullSecrets"]);
    }

    #[test]
    fn a_backend_section_that_would_be_ignored_is_refused() {
        assert_eq!(faulty_paths(json!({"storage": {"gcs": {"bucketName": "b"}}})), ["storage.gcs"]);
    }
}
