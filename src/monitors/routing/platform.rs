//! The platform's own config: which parts suit it, and their merge into it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Part, globals};
use crate::fault::Faults;
use crate::model::object::items;
use crate::syntax::yaml;

/// Notifies nobody. An object's receivers have two slashes.
pub const NOBODY: &str = "narthex/nobody";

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
        globals::check(&self.written["global"], part, &mut faults);
        faults.or(())
    }

    /// The most bytes that a part adds to the merged config.
    pub fn size_of(&self, part: &Part) -> usize {
        let last_route = self.way_to_root(&part.confinement, items(&self.written["route"]["routes"]));
        part.size() + globals::added_bytes(&self.written["global"], part) + yaml::to_flow(&last_route).len()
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
            append(
                "receivers",
                parts.iter().flat_map(|part| globals::receivers(&config["global"], part)).chain(nobody).collect(),
            );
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

fn collect_names(value: &Value, is_name: bool, names: &mut BTreeSet<String>) {
    const NAMING: [&str; 4] = ["name", "receiver", "mute_time_intervals", "active_time_intervals"];
    match value {
        Value::String(name) if is_name && name.contains('/') => drop(names.insert(name.clone())),
        Value::Array(items) => items.iter().for_each(|item| collect_names(item, is_name, names)),
        Value::Object(map) => map.iter().for_each(|(key, it)| collect_names(it, NAMING.contains(&key.as_str()), names)),
        _ => {}
    }
}
