//! `autoscalers`, and the Secrets of their sources.

use url::Url;

use super::{entry_names, optional};
use crate::fault::Faults;
use crate::model::autoscaler::{Autoscaler, Login, ScalerKind};
use crate::model::environment::Environment;
use crate::model::spec::Spec;
use crate::monitors::check_authorities;
use crate::syntax::version::{NEWEST_KNOWN, Version};
use crate::syntax::{names, promql};

/// Kubernetes keeps counts and percentages in an int32.
const LARGEST: u32 = i32::MAX.unsigned_abs();

pub fn check(spec: &Spec, environment: &Environment, faults: &mut Faults) {
    entry_names("autoscalers", spec.autoscalers.iter().map(|entry| entry.name.as_str()), faults);
    for (index, entry) in spec.autoscalers.iter().enumerate() {
        let path = format!("autoscalers[{index}]");
        scaling(&path, entry, faults);
        if let Some(first) = spec.autoscalers[..index].iter().position(|other| other.target == entry.target) {
            faults.add(format!("{path}.target"), format!("autoscalers[{first}] already scales it; keep one entry"));
        }
        let own = environment.prometheus_version(spec);
        // Another Prometheus may be of any version.
        let version = if entry.source.url.is_empty() { own } else { own.max(NEWEST_KNOWN) };
        query(&path, entry, version, faults);
    }
}

/// The queries that Prometheus could read, and Thanos Query can't.
pub fn too_new_for_thanos(spec: &Spec, environment: &Environment) -> Faults {
    let mut faults = Faults::default();
    for (index, entry) in spec.autoscalers.iter().enumerate() {
        let check = |version| promql::check(&entry.query, version);
        if spec.uses_thanos() && entry.source.url.is_empty() && check(environment.prometheus_version(spec)).is_ok() {
            let explain = |problem| format!("{problem} (Thanos Query answers it, and is built on that)");
            let result = check(environment.prometheus_in_thanos(spec)).map_err(explain);
            faults.check(format!("autoscalers[{index}].query"), result);
        }
    }
    faults
}

fn scaling(path: &str, entry: &Autoscaler, faults: &mut Faults) {
    let at = |field: &str| format!("{path}.{field}");
    if let ScalerKind::Unknown(kind) = &entry.kind {
        faults.add(at("type"), format!("{kind:?} is not a type; use hpav2 or keda"));
    }
    if !["Deployment", "StatefulSet"].contains(&&*entry.target.kind) {
        faults.add(at("target.kind"), "must be Deployment or StatefulSet");
    }
    faults.check(at("target.name"), names::dns_subdomain(&entry.target.name));
    let numbers = [
        ("minReplicas", Some(entry.min_replicas)),
        ("maxReplicas", Some(entry.max_replicas)),
        ("cpuUtilization", entry.cpu_utilization),
    ];
    for (field, _) in numbers.iter().filter(|(_, number)| number.is_some_and(|n| !(1..=LARGEST).contains(&n))) {
        faults.add(at(field), format!("must be between 1 and {LARGEST}"));
    }
    if (1..entry.min_replicas).contains(&entry.max_replicas) {
        faults.add(at("maxReplicas"), format!("is {}; raise it to minReplicas or above", entry.max_replicas));
    }
}

fn query(path: &str, entry: &Autoscaler, version: Version, faults: &mut Faults) {
    let at = |field: &str| format!("{path}.{field}");
    let Autoscaler { query, threshold, source, .. } = entry;
    if !entry.has_query() {
        let fields = [("threshold", threshold), ("source.url", &source.url), ("source.secret", &source.secret)];
        for (field, _) in fields.iter().filter(|(_, value)| !value.is_empty()) {
            faults.add(at(field), "has no effect without a query; add one, or remove this field");
        }
        return;
    }
    let is_number = || promql::is_scalar(query) || promql::check(&format!("scalar({query}\n)"), version).is_ok();
    if faults.check(at("query"), promql::check(query, version)).is_some() && !is_number() {
        faults.add(at("query"), "must give one number, not a range or a string, as in sum(rate(requests_total[2m]))");
    }
    // The spelling that KEDA and a Kubernetes quantity read alike. Both count in thousandths, in an int64.
    let is_plain = threshold.split('.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()));
    if !is_plain || !threshold.parse().is_ok_and(|number: f64| (0.001..=1e15).contains(&number)) {
        faults.add(at("threshold"), r#"must be a plain number from 0.001 to 10^15, such as "100" or "0.5""#);
    }
    optional(&at("source.url"), &source.url, source_url, faults);
    optional(&at("source.secret"), &source.secret, names::dns_subdomain, faults);
    if source.url.is_empty() && !source.secret.is_empty() {
        faults.add(at("source.url"), "is required with source.secret");
    }
}

/// The message doesn't quote the URL, which may hold a password.
fn source_url(text: &str) -> Result<(), String> {
    // The parser mends spaces and missing slashes, which the URL's real readers won't.
    let is_exact = (text.starts_with("http://") || text.starts_with("https://")) && !text.contains(char::is_whitespace);
    let url = if is_exact { Url::parse(text).ok() } else { None };
    match url {
        None => Err("must be an http or https URL, such as https://prometheus.example.com".into()),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("can't hold credentials; put them in source.secret".into())
        }
        Some(url) if url.query().or(url.fragment()).is_some() => Err("must be a base URL, with no ? or #".into()),
        Some(_) => Ok(()),
    }
}

/// Says what is wrong with a source's Secret, as the end of a sentence about it.
pub fn login(login: &Login, kind: &ScalerKind) -> Result<(), String> {
    let fault = match (&login.token, &login.username, &login.password, &login.authority) {
        (Some(_), Some(_), ..) | (Some(_), _, Some(_), _) => "has both a token and basic auth; keep one",
        (_, Some(_), None, _) | (_, None, Some(_), _) => "needs both the keys username and password",
        (None, None, None, None) => "needs the key token, or the keys username and password",
        (None, None, None, Some(_)) if *kind == ScalerKind::Keda => {
            "has only ca.crt, which KEDA ignores without credentials; add token, or username and password"
        }
        (.., Some(pem)) => return check_authorities(pem).map_err(|why| format!("has a bad ca.crt: {why}")),
        _ => return Ok(()),
    };
    Err(fault.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::validate::faulty_paths;

    fn faulty_fields(mut entry: Value) -> Vec<String> {
        (entry["name"], entry["target"]["name"]) = (json!("web"), json!("web"));
        faulty_paths(json!({"autoscalers": [entry]})).iter().map(|path| path.replace("autoscalers[0].", "")).collect()
    }

    #[test]
    fn names_each_fault() {
        assert!(faulty_fields(json!({})).is_empty());
        assert!(faulty_fields(json!({"query": "time() # scalar", "threshold": "0.5"})).is_empty());
        assert_eq!(
            faulty_fields(json!({"type": "hpa", "target": {"kind": "Job"}, "minReplicas": 3, "threshold": "1"})),
            ["type", "target.kind", "maxReplicas", "threshold"]
        );
        assert_eq!(
            faulty_fields(json!({"minReplicas": 0, "query": "up[5m]", "source": {"url": "https://a:b@c"}})),
            ["minReplicas", "query", "threshold", "source.url"]
        );
        for threshold in ["0", "-1", "1k", "1e3", "NaN", "1.2.3", "1."] {
            assert_eq!(faulty_fields(json!({"query": "sum(up)", "threshold": threshold})), ["threshold"]);
        }
    }

    #[test]
    fn a_workload_has_one_scaler() {
        let entries = ["a", "b"].map(|name| json!({"name": name, "target": {"name": "web"}}));
        assert_eq!(faulty_paths(json!({"autoscalers": entries})), ["autoscalers[1].target"]);
    }

    #[test]
    fn a_secret_holds_one_kind_of_credentials() {
        let is_good = |keys: &[&str]| {
            let data = keys.iter().map(|key| ((*key).to_owned(), b"x\n".to_vec())).collect();
            login(&Login::from_secret(&data), &ScalerKind::Keda).is_ok()
        };
        assert!(is_good(&["token"]) && is_good(&["username", "password"]));
        for keys in [&[][..], &["username"], &["token", "username", "password"], &["ca.crt"], &["token", "ca.crt"]] {
            assert!(!is_good(keys), "{keys:?}");
        }
    }
}
