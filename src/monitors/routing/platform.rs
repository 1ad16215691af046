//! The platform's own config: what it lends to the parts, and their merge into it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Part;
use super::integrations::{Global, INTEGRATIONS, Integration};
use crate::fault::Faults;
use crate::model::object::{items, text};
use crate::monitors::fields::{Config, snake_case};
use crate::syntax::yaml;

/// Notifies nobody. An object's receivers have two slashes.
pub const NOBODY: &str = "narthex/nobody";
/// What of `global.http_config` is no credential.
const PLAIN_CLIENT_SETTINGS: [&str; 6] =
    ["proxy_url", "no_proxy", "proxy_from_environment", "proxy_connect_header", "follow_redirects", "enable_http2"];

/// It holds credentials.
pub struct Platform {
    typed: Value,
    /// The same, with each scalar as its text.
    written: Value,
    /// Of its receivers and time intervals, defined or used, that could be an object's.
    prefixed_names: BTreeSet<String>,
}

impl Platform {
    /// The error quotes nothing of the file.
    pub fn read(main_file: &[u8]) -> Result<Self, String> {
        let typed = yaml::documents(main_file)?.into_iter().next().unwrap_or_default();
        let is_list = |list: &Value| list.is_array() || list.is_null();
        let lists = [&typed["route"]["routes"], &typed["receivers"], &typed["inhibit_rules"], &typed["time_intervals"]];
        if !typed["route"].is_object() || !lists.into_iter().all(is_list) {
            return Err("it needs a route, and lists of routes, receivers, inhibit rules and time intervals".into());
        }
        let (written, mut prefixed_names) = (yaml::as_written(main_file, &typed)?, BTreeSet::new());
        collect_names(&typed, false, &mut prefixed_names);
        Ok(Self { typed, written, prefixed_names })
    }

    /// Why Alertmanager would refuse the two together, or send a credential of the platform to the part's address.
    pub fn check(&self, prefix: &str, part: &Part) -> Result<(), Faults> {
        let mut faults = Faults::default();
        if self.prefixed_names.iter().any(|name| name.starts_with(prefix)) {
            faults.add(
                "metadata.name",
                format!("the cluster's own config uses names that start with {prefix}; rename one"),
            );
        }
        for (index, receiver) in part.receivers.iter().enumerate() {
            for kind in &INTEGRATIONS {
                for (place, config) in items(&receiver[snake_case(kind.name)]).iter().enumerate() {
                    let Some(config) = config.as_object() else { continue };
                    let may_borrow = part.is_trusted || !has_own_address(kind, config);
                    let lacking = kind.defaults.iter().filter(|global| !has_any(kind, config, global.fields));
                    for (global, why) in lacking.filter_map(|it| Some((it, self.objection(it, may_borrow)?))) {
                        faults.add(format!("spec.receivers[{index}].{}[{place}].{}", kind.name, global.fields[0]), why);
                    }
                }
            }
        }
        faults.or(())
    }

    fn objection(&self, global: &Global, may_borrow: bool) -> Option<String> {
        let is_set = |key: &str| !text(&self.written["global"][key]).is_empty();
        match global.keys.iter().find(|key| is_set(key) || is_set(&format!("{key}_file"))) {
            None if global.is_required => {
                Some(format!("is required, because the cluster's own config has no global.{}", global.keys[0]))
            }
            Some(key) if global.is_secret && !may_borrow => Some(format!(
                "is required with an address or proxy of its own, which must not get the cluster's global.{key}"
            )),
            _ => None,
        }
    }

    /// The whole config. The parts come in the order of their routes, and have passed [`Self::check`].
    pub fn merged(&self, parts: &[&Part]) -> String {
        let is_needed = self.root_notifies();
        let kept = parts.iter().filter(|part| is_needed && part.route.is_some() && !part.skips_default_receiver);
        let mut confinements = BTreeSet::from_iter(kept.map(|part| &part.confinement));
        if confinements.iter().any(|matchers| matchers.is_empty()) {
            confinements.retain(|matchers| matchers.is_empty());
        }
        let [typed, written] = [&self.typed, &self.written].map(|config| {
            let (mut merged, own_routes) = (config.clone(), items(&config["route"]["routes"]));
            let first = parts.iter().filter_map(|part| part.route.clone());
            let last = confinements.iter().map(|matchers| self.way_to_root(matchers, own_routes));
            merged["route"]["routes"] = first.chain(own_routes.iter().cloned()).chain(last).collect();
            let mut append =
                |list: &str, more: Vec<Value>| merged[list] = [items(&config[list]), &more].concat().into();
            let nobody = (!confinements.is_empty()).then(|| json!({"name": NOBODY}));
            append("receivers", parts.iter().flat_map(|part| receivers(part, config)).chain(nobody).collect());
            append("inhibit_rules", parts.iter().flat_map(|part| part.inhibit_rules.clone()).collect());
            append("time_intervals", parts.iter().flat_map(|part| part.time_intervals.clone()).collect());
            merged
        });
        yaml::to_flow_as_written(&typed, &written) + "\n"
    }

    fn root_notifies(&self) -> bool {
        let root = items(&self.written["receivers"]).iter().find(|it| it["name"] == self.written["route"]["receiver"]);
        root.and_then(Value::as_object).is_some_and(|root| root.values().any(|list| !items(list).is_empty()))
    }

    /// The root's receiver gets only what no route below it takes, so a part's route would take alerts away from it.
    /// This last route gives them back, unless one of the platform's took them and let them go on.
    fn way_to_root(&self, matchers: &[String], own_routes: &[Value]) -> Value {
        let routes = own_routes.iter().zip(items(&self.typed["route"]["routes"]));
        let taken = routes.filter(|(_, typed)| typed["continue"] == true).map(|(route, _)| {
            let mut twin = json!({"receiver": NOBODY});
            for key in ["match", "match_re", "matchers"].into_iter().filter(|key| !route[key].is_null()) {
                twin[key] = route[key].clone();
            }
            twin
        });
        json!({"matchers": matchers, "routes": Value::from_iter(taken)})
    }
}

/// A part's receivers. Those with an address of their own inherit only what is no credential of the global client.
fn receivers(part: &Part, platform: &Value) -> Vec<Value> {
    let mut receivers = part.receivers.clone();
    let Some(global) = platform["global"]["http_config"].as_object().filter(|_| !part.is_trusted) else {
        return receivers;
    };
    let mut client = global.clone();
    client.retain(|key, _| PLAIN_CLIENT_SETTINGS.contains(&key.as_str()) || key == "tls_config");
    if let Some(tls) = client.get_mut("tls_config").and_then(Value::as_object_mut) {
        tls.retain(|key, _| !key.starts_with("cert") && !key.starts_with("key"));
    }
    for receiver in &mut receivers {
        for kind in INTEGRATIONS.iter().filter(|kind| kind.table.shared.is_some()) {
            let configs = receiver.get_mut(snake_case(kind.name)).and_then(Value::as_array_mut).into_iter().flatten();
            for config in configs.filter_map(Value::as_object_mut).filter(|config| has_own_address(kind, config)) {
                config.entry("http_config").or_insert_with(|| client.clone().into());
            }
        }
    }
    receivers
}

fn has_any(kind: &Integration, config: &Config, fields: &[&str]) -> bool {
    fields.iter().any(|name| kind.table.value(config, name).is_some())
}

fn has_own_address(kind: &Integration, config: &Config) -> bool {
    has_any(kind, config, kind.addresses) || config.get("http_config").is_some_and(|it| !it["proxy_url"].is_null())
}

fn collect_names(value: &Value, is_name: bool, names: &mut BTreeSet<String>) {
    const NAMING: [&str; 4] = ["name", "receiver", "mute_time_intervals", "active_time_intervals"];
    match value {
        Value::String(name) if is_name && name.contains('/') => drop(names.insert(name.clone())),
        Value::Array(items) => items.iter().for_each(|item| collect_names(item, is_name, names)),
        Value::Object(map) => map.iter().for_each(|(key, it)| collect_names(it, NAMING.contains(&key.as_str()), names)),
        _ => {}
    }
}
