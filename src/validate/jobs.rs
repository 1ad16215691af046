//! `prometheus.scrape`.

use std::net::IpAddr;

use super::{each, known_key, port};
use crate::fault::Faults;
use crate::model::jobs::RELABELLED;
use crate::model::spec::Spec;
use crate::monitors::check_relabelings;
use crate::syntax::decode::join;
use crate::syntax::names;

pub fn check(spec: &Spec, faults: &mut Faults) {
    let scrape = &spec.prometheus.scrape;
    for job in scrape.system() {
        let at = |field: &str| join(&job.path(), field);
        each(&at("endpoints"), &job.settings.endpoints, host, faults);
        port(&at("port"), job.port(), faults);
        match job.settings.scheme.as_str() {
            "http" if job.settings.tls_config.is_some() => faults.add(at("scheme"), "must be https with tlsConfig"),
            "" | "http" | "https" => {}
            _ => faults.add(at("scheme"), "must be http or https"),
        }
    }
    for (job, rules) in &scrape.metric_relabelings {
        let path = join("prometheus.scrape.metricRelabelings", job);
        faults.check(&path, known_key(job, &RELABELLED));
        check_relabelings(rules, &path, faults);
    }
}

fn host(text: &str) -> Result<(), String> {
    if text.parse::<IpAddr>().is_ok() || names::dns_subdomain(text).is_ok() {
        return Ok(());
    }
    Err("must be an address or a host name; the port has a field of its own".into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::validate::faulty_paths;

    #[test]
    fn every_fault_names_its_field() {
        let scrape = json!({
            "etcd": {"endpoints": ["2001:db8::1", "a:2381"], "port": 70000, "scheme": "ftp", "tlsConfig": {"ca": 1}},
            "metricRelabelings": {"apiserver": [], "cadvisor": [{"action": "drop", "regex": "("}]},
        });
        let paths = faulty_paths(json!({"prometheus": {"scrape": scrape}})).join(" ").replace("prometheus.scrape.", "");
        let expected = "etcd.tlsConfig.ca etcd.endpoints[1] etcd.port etcd.scheme metricRelabelings.apiserver \
            metricRelabelings.cadvisor[0].regex";
        assert_eq!(paths, expected);
    }
}
