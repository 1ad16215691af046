//! `externalUrl` and `ingress`.

use url::Url;

use super::optional;
use super::workload::annotations;
use crate::fault::Faults;
use crate::model::component::Component;
use crate::model::spec::Spec;
use crate::model::web::Ingress;
use crate::syntax::names;

const SECTIONS: [(Component, &str); 4] = [
    (Component::Prometheus, "prometheus"),
    (Component::Alertmanager, "alerting"),
    (Component::ThanosQuery, "thanos.query"),
    (Component::Grafana, "grafana"),
];

pub fn check(spec: &Spec, faults: &mut Faults) {
    for (component, section) in SECTIONS {
        let Some(web) = component.web(spec) else { continue };
        let path = format!("{section}.externalUrl");
        let is_wrong = !web.external_url.is_empty() && faults.check(&path, external_url(web.external_url)).is_none();
        let has_hostname = component == Component::Grafana && !spec.grafana.hostname.is_empty();
        if web.ingress.enabled && !is_wrong && !has_hostname && names::dns_subdomain(&web.host()).is_err() {
            faults.add(path, "must have a DNS name for the Ingress, as in https://metrics.example.com");
        }
        ingress(&format!("{section}.ingress"), web.ingress, faults);
    }
    let query = &spec.thanos.query;
    if query.grpc_ingress.enabled || !query.grpc_hostname.is_empty() {
        faults.check("thanos.query.grpcHostname", names::dns_subdomain(&query.grpc_hostname));
    }
    ingress("thanos.query.grpcIngress", &query.grpc_ingress, faults);
}

/// It goes into flags, probes and routes as it is written. The fault doesn't quote it, since it may hold a password.
fn external_url(text: &str) -> Result<(), String> {
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let is_made_of = |text: &str, others: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
    let is_part = |part: &str| !["", ".", ".."].contains(&part) && is_made_of(part, "-._~");
    if !["http", "https"].contains(&scheme)
        || host.is_empty()
        || !is_made_of(host, "-.:[]")
        || Url::parse(text).is_err()
    {
        Err("must be an http or https URL without a user, as in https://example.com/prometheus".into())
    } else if !path.split('/').skip(1).all(is_part) {
        Err("its path takes letters, digits, '-', '.', '_' and '~', and nothing follows it".into())
    } else {
        Ok(())
    }
}

fn ingress(path: &str, ingress: &Ingress, faults: &mut Faults) {
    optional(&format!("{path}.className"), &ingress.class_name, names::dns_subdomain, faults);
    optional(&format!("{path}.tlsSecret"), &ingress.tls_secret, names::dns_subdomain, faults);
    annotations(&format!("{path}.annotations"), &ingress.annotations, faults);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::validate::faulty_paths;

    #[test]
    fn a_url_is_plain() {
        for good in ["https://a.test", "http://[2001:db8::1]:9090/a/b-c", "http://localhost:9090"] {
            assert_eq!(external_url(good), Ok(()));
        }
        for bad in
            ["a.test", "https://", "https://me:pw@a.test", "https://a.test/a?b", "https://a.test/../a", "http://a/$(A)"]
        {
            assert!(external_url(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn an_ingress_needs_a_name() {
        let with = |url: &str| faulty_paths(json!({"alerting": {"externalUrl": url, "ingress": {"enabled": true}}}));
        assert!(with("https://A.test/alerts/ ").is_empty());
        assert_eq!([with(""), with("http://192.0.2.1"), with("a")], [["alerting.externalUrl"]; 3]);
    }
}
