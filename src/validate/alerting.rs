//! The section `alerting`.

use std::time::Duration;

use super::storage::volume;
use super::{each, known_key, label_name, optional};
use crate::fault::Faults;
use crate::model::alerting::{AlertmanagerConfigs, AlertmanagerService, DefaultAlerts};
use crate::model::spec::Spec;
use crate::render::alerts;
use crate::syntax::decode::join;
use crate::syntax::{duration, names};

pub fn check(spec: &Spec, faults: &mut Faults) {
    let alerting = &spec.alerting;
    optional("alerting.configSecret", &alerting.config_secret, names::dns_subdomain, faults);
    optional("alerting.retention", &alerting.retention, retention, faults);
    let strategy = |name: &str| known_key(name, &AlertmanagerConfigs::STRATEGIES);
    optional(
        "alerting.alertmanagerConfigs.matcherStrategy",
        &alerting.alertmanager_configs.matcher_strategy,
        strategy,
        faults,
    );
    for (index, service) in alerting.alertmanagers.iter().enumerate() {
        let path = format!("alerting.alertmanagers[{index}]");
        alertmanager(&path, service, faults);
        credentials(&path, service, spec.uses_ruler(), faults);
        if alerting.alertmanagers[..index].contains(service) {
            faults.add(path, "is listed twice");
        }
    }
    volume("alerting", &alerting.volume_size, &alerting.storage_class, faults);
    default_alerts(&alerting.default_alerts, faults);
}

fn retention(text: &str) -> Result<(), String> {
    if duration::parse_lenient(text)? < Duration::from_secs(60) {
        return Err("must be at least 1m; leave it out for the default of 120h".into());
    }
    Ok(())
}

fn alertmanager(path: &str, service: &AlertmanagerService, faults: &mut Faults) {
    optional(&format!("{path}.namespace"), &service.namespace, names::dns_label, faults);
    faults.check(format!("{path}.name"), names::dns_label(&service.name));
    if names::dns_label(&service.port).is_err() || service.port.parse::<u32>().is_ok() {
        faults.add(format!("{path}.port"), "must be the name of one of the Service's ports, such as web");
    }
    if !["", "http", "https"].contains(&&*service.scheme) {
        faults.add(format!("{path}.scheme"), "must be http or https");
    }
    let prefix = &service.path_prefix;
    let odd = prefix.contains(|c: char| !c.is_ascii_graphic() || "?#".contains(c));
    if odd || !(prefix.is_empty() || prefix.starts_with('/')) {
        faults.add(format!("{path}.pathPrefix"), "must be a plain path, such as /alertmanager");
    }
}

/// Their fields are checked where they are compiled. This is about what Thanos Ruler can't do with them.
fn credentials(path: &str, service: &AlertmanagerService, uses_ruler: bool, faults: &mut Faults) {
    if service.tls_config.is_some() && service.scheme != "https" {
        faults.add(join(path, "scheme"), "must be https with tlsConfig");
    }
    let sections = [
        ("tlsConfig", &service.tls_config),
        ("basicAuth", &service.basic_auth),
        ("authorization", &service.authorization),
    ];
    for (name, section) in sections.into_iter().filter(|_| uses_ruler) {
        for (field, value) in section.iter().filter_map(|section| section.as_object()).flatten() {
            if field.ends_with("File") || field.ends_with("Version") || (field == "type" && value != "Bearer") {
                let why = "is not supported with several shards, or on a hub with a bucket, where Thanos Ruler sends the alerts";
                faults.add(join(&join(path, name), field), why);
            }
        }
    }
}

fn default_alerts(settings: &DefaultAlerts, faults: &mut Faults) {
    let (at, known) = (|field: &str| format!("alerting.defaultAlerts.{field}"), alerts::names());
    each(&at("disabled"), &settings.disabled, |name| known_key(name, &known), faults);
    for name in settings.groups.keys() {
        faults.check(join(&at("groups"), name), known_key(name, &alerts::group_names()));
    }
    for (name, value) in &settings.labels {
        let path = join(&at("labels"), name);
        if faults.check(&path, label_name(name)).is_some() && ["alertname", "severity"].contains(&name.as_str()) {
            faults.add(&path, "is each alert's own; change a severity in overrides");
        }
        faults.check(path, label_value(value));
    }
    for (name, change) in &settings.overrides {
        let path = join(&at("overrides"), name);
        if faults.check(&path, known_key(name, &known)).is_some()
            && change.threshold.is_some()
            && !alerts::has_threshold(name)
        {
            faults.add(join(&path, "threshold"), "this alert has none");
        }
        optional(&join(&path, "for"), &change.pending, duration::parse, faults);
        faults.check(join(&path, "severity"), label_value(&change.severity));
    }
}

/// Every alert repeats it, and all of them must fit one rule file.
fn label_value(text: &str) -> Result<(), String> {
    if text.len() > 200 { Err("is longer than 200 bytes".into()) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::validate::faulty_paths;

    #[test]
    fn changes_to_default_alerts_name_what_exists() {
        let overrides =
            json!({"Nothing": {}, "TargetDown": {"threshold": 1, "for": "soon"}, "NodeMemoryLow": {"threshold": 0.1}});
        let settings =
            json!({"groups": {"job": true}, "labels": {"severity": "a", "a-b": "c"}, "overrides": overrides});
        let paths = faulty_paths(json!({"alerting": {"defaultAlerts": settings}})).join(" ");
        let expected = "groups.job labels.a-b labels.severity overrides.Nothing overrides.TargetDown.threshold \
            overrides.TargetDown.for";
        assert_eq!(paths.replace("alerting.defaultAlerts.", ""), expected);
    }

    #[test]
    fn ruler_takes_credentials_only_from_secrets() {
        let tls = json!({"caFile": "/etc/ssl/ca.pem"});
        let alerting = json!({"alertmanagers": [{"name": "a", "port": "web", "scheme": "https", "tlsConfig": tls}]});
        let faulty = |shards: u32| faulty_paths(json!({"alerting": alerting, "prometheus": {"shards": shards}}));
        assert!(faulty(1).is_empty());
        assert_eq!(faulty(2), ["alerting.alertmanagers[0].tlsConfig.caFile"]);
    }
}
