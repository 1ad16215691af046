//! What all components share, and the sections alerting and grafana.

use std::time::Duration;

use super::{optional, workload};
use crate::fault::Faults;
use crate::model::component::{Program, Section};
use crate::model::spec::{Alerting, AlertmanagerService, Grafana, Spec};
use crate::render::alerts;
use crate::syntax::version::Version;
use crate::syntax::{duration, names};

/// The settings that the section of every program has.
pub fn programs(spec: &Spec, faults: &mut Faults) {
    for section in Program::ALL.iter().filter_map(|program| program.facts().section) {
        workload::check(section.path, (section.workload)(spec), faults);
        optional(&format!("{}.version", section.path), (section.version)(spec), |text| version(&section, text), faults);
    }
}

fn version(section: &Section, text: &str) -> Result<(), String> {
    let Section { oldest_version, last_major, .. } = section;
    let version = Version::parse(text)?;
    if version < *oldest_version || version.major > *last_major {
        return Err(format!("{text} is not supported; use {oldest_version} or later, up to {last_major}.x"));
    }
    Ok(())
}

pub fn check(spec: &Spec, faults: &mut Faults) {
    alerting(&spec.alerting, faults);
    grafana(&spec.grafana, faults);
}

fn alerting(alerting: &Alerting, faults: &mut Faults) {
    optional("alerting.configSecret", &alerting.config_secret, names::dns_subdomain, faults);
    optional("alerting.retention", &alerting.retention, retention, faults);
    for (index, service) in alerting.alertmanagers.iter().enumerate() {
        let path = format!("alerting.alertmanagers[{index}]");
        alertmanager(&path, service, faults);
        if alerting.alertmanagers[..index].contains(service) {
            faults.add(path, "is listed twice");
        }
    }
    let known = alerts::names();
    for (index, name) in alerting.default_alerts.disabled.iter().enumerate() {
        if !known.contains(&name.as_str()) {
            let message = format!("{name:?} is not a default alert; use one of {}", known.join(", "));
            faults.add(format!("alerting.defaultAlerts.disabled[{index}]"), message);
        }
    }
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

fn grafana(grafana: &Grafana, faults: &mut Faults) {
    optional("grafana.ingressClassName", &grafana.ingress_class_name, names::dns_subdomain, faults);
    optional("grafana.tlsSecret", &grafana.tls_secret, names::dns_subdomain, faults);
    if grafana.hostname.parse::<std::net::IpAddr>().is_ok() {
        faults.add("grafana.hostname", "must be a DNS name, because an Ingress takes no address");
    }
}

#[cfg(test)]
mod tests {
    use super::super::faulty_paths;
    use serde_json::json;

    #[test]
    fn every_fault_names_its_field() {
        let good = json!({"name": "am", "port": "web", "scheme": "https", "pathPrefix": "/am"});
        let bad = json!({"namespace": "A", "port": "9093", "scheme": "ftp", "pathPrefix": "am"});
        let paths = faulty_paths(json!({
            "alerting": {
                "version": "v0.20.0",
                "retention": "0s",
                "alertmanagers": [good, good, bad],
                "defaultAlerts": {"disabled": ["TargetDown", "Nothing"]},
            },
            "grafana": {"version": "14.0.0", "hostname": "192.0.2.1", "tlsSecret": "A"},
            "thanos": {"version": "v0.30.0"},
            "kubeStateMetrics": {"version": "v2.19.1", "priorityClassName": "A"},
        }));
        let expected = "alerting.version grafana.version thanos.version kubeStateMetrics.priorityClassName \
            alerting.retention alerting.alertmanagers[1] alerting.alertmanagers[2].namespace \
            alerting.alertmanagers[2].name alerting.alertmanagers[2].port alerting.alertmanagers[2].scheme \
            alerting.alertmanagers[2].pathPrefix alerting.defaultAlerts.disabled[1] grafana.tlsSecret grafana.hostname";
        assert_eq!(paths.join(" "), expected);
    }
}
