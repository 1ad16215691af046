//! What receivers inherit from the platform's `global`. No credential of it goes to an address that a team chose.

use serde_json::Value;

use super::Part;
use super::integrations::{Global, INTEGRATIONS, Integration};
use crate::fault::Faults;
use crate::model::object::{items, text};
use crate::monitors::fields::{Config, snake_case};
use crate::syntax::yaml;

/// What of `global.http_config` is no credential, apart from its TLS settings.
const PLAIN_CLIENT_SETTINGS: [&str; 6] =
    ["proxy_url", "no_proxy", "proxy_from_environment", "proxy_connect_header", "follow_redirects", "enable_http2"];

/// Each integration of a part, with its path in the object.
fn configs(part: &Part) -> impl Iterator<Item = (String, &'static Integration, &Config)> {
    part.receivers.iter().enumerate().flat_map(|(index, receiver)| {
        INTEGRATIONS.iter().flat_map(move |kind| {
            let own = items(&receiver[snake_case(kind.name)]).iter().filter_map(Value::as_object).enumerate();
            own.map(move |(place, config)| (format!("spec.receivers[{index}].{}[{place}]", kind.name), kind, config))
        })
    })
}

/// `global` has each scalar as its text.
pub fn check(global: &Value, part: &Part, faults: &mut Faults) {
    let is_set = |key: &str| !text(&global[key]).is_empty();
    for (path, kind, config) in configs(part) {
        let is_exposed = !part.is_trusted && has_own_address(kind, config);
        for Global { fields, keys, is_required, is_secret } in kind.defaults {
            let why = match keys.iter().find(|key| is_set(key) || is_set(&format!("{key}_file"))) {
                _ if has_any(kind, config, fields) => continue,
                None if *is_required => format!("because the cluster's own config has no global.{}", keys[0]),
                Some(key) if *is_secret && is_exposed => {
                    format!("because its own address or proxy must not get the cluster's global.{key}")
                }
                _ => continue,
            };
            faults.add(format!("{path}.{}", fields[0]), format!("is required, {why}"));
        }
        if let Some(key) = kind.overruling_files.iter().find(|key| is_exposed && is_set(key)) {
            let why = format!("Alertmanager would send the cluster's global.{key} to its address or proxy");
            faults.add(path, format!("{why}; remove that, or ask for that global as a value"));
        }
    }
}

/// A part's receivers, where those with an address of their own have been given a client without credentials.
pub fn receivers(global: &Value, part: &Part) -> Vec<Value> {
    let mut receivers = part.receivers.clone();
    for kind in &INTEGRATIONS {
        let Some((key, client)) = plain_client(global, kind, part) else { continue };
        let lists = receivers.iter_mut().filter_map(|receiver| receiver.get_mut(snake_case(kind.name))?.as_array_mut());
        for config in lists.flatten().filter_map(Value::as_object_mut).filter(|config| has_own_address(kind, config)) {
            config.entry(key).or_insert_with(|| client.clone());
        }
    }
    receivers
}

/// The most bytes that [`receivers`] adds to a part.
pub fn added_bytes(global: &Value, part: &Part) -> usize {
    let size =
        |kind| plain_client(global, kind, part).map(|(key, client)| key.len() + yaml::to_flow(&client).len() + 3);
    let of_kind = |kind: &'static Integration| {
        let count = || configs(part).filter(|(_, own, config)| own.name == kind.name && has_own_address(kind, config));
        size(kind).map_or(0, |size| size * count().count())
    };
    INTEGRATIONS.iter().map(of_kind).sum()
}

/// The key and the value that keep an integration from inheriting the platform's whole client.
fn plain_client(global: &Value, kind: &Integration, part: &Part) -> Option<(&'static str, Value)> {
    let without_identity = |tls: &Value| {
        let settings = tls.as_object().into_iter().flatten();
        let plain = settings.filter(|(key, _)| !key.starts_with("cert") && !key.starts_with("key"));
        Value::from_iter(plain.map(|(key, value)| (key, value.clone())))
    };
    if part.is_trusted {
        return None;
    }
    if kind.table.shared.is_none() {
        return global.get("smtp_tls_config").map(|tls| ("tls_config", without_identity(tls)));
    }
    let settings = global["http_config"].as_object()?.iter().filter_map(|(key, value)| match key.as_str() {
        "tls_config" => Some((key, without_identity(value))),
        other => PLAIN_CLIENT_SETTINGS.contains(&other).then(|| (key, value.clone())),
    });
    Some(("http_config", settings.collect()))
}

fn has_any(kind: &Integration, config: &Config, fields: &[&str]) -> bool {
    fields.iter().any(|name| kind.table.value(config, name).is_some())
}

fn has_own_address(kind: &Integration, config: &Config) -> bool {
    has_any(kind, config, kind.addresses) || config.get("http_config").is_some_and(|it| !it["proxy_url"].is_null())
}
