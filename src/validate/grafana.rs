//! The section `grafana`. The spec can be read by viewers, so no secret may stand in it.

use serde_json::Value;

use super::storage::volume;
use super::{each, optional, word};
use crate::fault::Faults;
use crate::model::grafana::Grafana;
use crate::model::object::text;
use crate::syntax::decode::join;
use crate::syntax::names;

const FROM_SECRET: &str =
    "is a secret; put it into the Secret that envFromSecret names, and write $__env{ITS_KEY} here";
/// Each with what to do instead.
const OWN_SETTINGS: [(&str, &str); 7] = [
    ("server.root_url", "use grafana.externalUrl"),
    ("server.serve_from_sub_path", "use grafana.externalUrl"),
    ("server.http_port", "remove it"),
    ("server.protocol", "end TLS at the Ingress"),
    ("security.admin_password", "edit the Secret CLUSTER-grafana-admin"),
    ("paths.data", "use grafana.volumeSize"),
    ("paths.provisioning", "remove it"),
];

pub fn check(grafana: &Grafana, faults: &mut Faults) {
    optional("grafana.hostname", &grafana.hostname, names::dns_subdomain, faults);
    optional("grafana.ingressClassName", &grafana.ingress_class_name, names::dns_subdomain, faults);
    optional("grafana.tlsSecret", &grafana.tls_secret, names::dns_subdomain, faults);
    if grafana.hostname.parse::<std::net::IpAddr>().is_ok() {
        faults.add("grafana.hostname", "must be a DNS name, because an Ingress takes no address");
    }
    optional("grafana.envFromSecret", &grafana.env_from_secret, names::dns_subdomain, faults);
    each("grafana.plugins", &grafana.plugins, |plugin| word(plugin, "-.@", "grafana-clock-panel@2.1.0"), faults);
    volume("grafana", &grafana.volume_size, &grafana.storage_class, faults);
    if let Some(selector) = &grafana.dashboards.namespace_selector {
        selector.validate("grafana.dashboards.namespaceSelector", faults);
    }
    optional("grafana.dashboards.folderAnnotation", &grafana.dashboards.folder_annotation, names::label_key, faults);
    for (name, value) in &grafana.settings {
        let path = join("grafana.settings", name);
        let Some(section) = value.as_object() else {
            faults.check(path, setting(name, value));
            continue;
        };
        faults.check(&path, word(name, "_-.", "auth.generic_oauth"));
        for (key, value) in section {
            faults.check(join(&path, key), setting(&format!("{name}.{key}"), value));
        }
    }
    data_sources(&grafana.data_sources, faults);
}

fn setting(name: &str, value: &Value) -> Result<(), String> {
    word(name, "_-.", "client_id")?;
    let is_secret = ["password", "secret", "secret_key", "_token"].iter().any(|end| name.ends_with(end));
    match OWN_SETTINGS.iter().find(|(own, _)| *own == name) {
        Some((_, advice)) => Err(format!("is set by Narthex; {advice}")),
        None if value.is_array() || value.is_object() => Err("must be text, a number, true or false".into()),
        None if text(value).contains(r#"""""#) || text(value).ends_with('"') => {
            Err("can't be quoted; take it from envFromSecret".into())
        }
        None if is_secret && !value.is_boolean() && !text(value).starts_with('$') => Err(FROM_SECRET.into()),
        None => Ok(()),
    }
}

fn data_sources(sources: &[Value], faults: &mut Faults) {
    let own = serde_json::json!({"name": "Prometheus", "uid": "prometheus"});
    for (index, source) in sources.iter().enumerate() {
        let at = |field: &str| format!("grafana.dataSources[{index}].{field}");
        for field in ["name", "type"].into_iter().filter(|field| text(&source[field]).is_empty()) {
            faults.add(at(field), "is required");
        }
        for field in ["name", "uid", "isDefault"] {
            let is_set = source[field].is_string() || source[field] == true;
            if is_set && sources[..index].iter().chain([&own]).any(|other| other[field] == source[field]) {
                faults.add(at(field), "another data source has the same");
            }
        }
        for (key, value) in source["secureJsonData"].as_object().into_iter().flatten() {
            if !text(value).contains('$') {
                faults.add(join(&at("secureJsonData"), key), FROM_SECRET);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::validate::faulty_paths;

    #[test]
    fn no_secret_and_nothing_of_ours_stands_in_the_settings() {
        let oauth = json!({"client_secret": "hunter2", "use_refresh_token": true, "token_url": "https://a.test"});
        let settings =
            json!({"auth.generic_oauth": oauth, "smtp": {"password": "$__env{A}"}, "server": {"root_url": "a"}});
        let sources = json!([
            {"name": "Loki", "type": "loki", "secureJsonData": {"a": "Bearer $TOKEN", "b": "hunter2"}},
            {"name": "Prometheus"},
        ]);
        let paths =
            faulty_paths(json!({"grafana": {"settings": settings, "dataSources": sources, "plugins": ["a,b"]}}));
        let expected = "plugins[0] settings.auth.generic_oauth.client_secret settings.server.root_url \
            dataSources[0].secureJsonData.b dataSources[1].type dataSources[1].name";
        assert_eq!(paths.join(" ").replace("grafana.", ""), expected);
    }
}
