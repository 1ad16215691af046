//! Follows an alert through a config's routes, as Alertmanager does.

use serde_json::Value;

use super::matchers::{self, Matcher};
use super::platform::NOBODY;
use crate::model::StringMap;
use crate::model::object::{items, text};
use crate::syntax::yaml;

/// A route at which an alert ends. Nothing in it is a secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Destination {
    pub receiver: String,
    /// Such as `slack`, once for each of the receiver's configs. Without any, nobody is notified.
    pub integrations: Vec<String>,
    pub group_by: Vec<String>,
    pub mute_time_intervals: Vec<String>,
    pub active_time_intervals: Vec<String>,
}

/// Where the config in `main_file` sends an alert. The error quotes nothing of the file.
pub fn destinations(main_file: &[u8], labels: &StringMap) -> Result<Vec<Destination>, String> {
    let typed = yaml::documents(main_file)?.into_iter().next().unwrap_or_default();
    let written = yaml::as_written(main_file, &typed)?;
    let mut found = follow(&written["route"], &typed["route"], &Destination::default(), labels)?;
    found.retain(|destination| destination.receiver != NOBODY);
    for destination in &mut found {
        let receiver = items(&written["receivers"]).iter().find(|it| it["name"] == destination.receiver);
        for (key, configs) in receiver.and_then(Value::as_object).into_iter().flatten() {
            let kinds = items(configs).iter().filter_map(|_| key.strip_suffix("_configs"));
            destination.integrations.extend(kinds.map(String::from));
        }
    }
    Ok(found)
}

fn follow(route: &Value, typed: &Value, parent: &Destination, labels: &StringMap) -> Result<Vec<Destination>, String> {
    if !matches(route, labels).ok_or("a route has a matcher that only Alertmanager can read")? {
        return Ok(Vec::new());
    }
    let texts = |key: &str| Vec::from_iter(items(&route[key]).iter().map(|item| text(item).to_owned()));
    let here = Destination {
        receiver: Some(text(&route["receiver"])).filter(|name| !name.is_empty()).unwrap_or(&parent.receiver).into(),
        integrations: Vec::new(),
        group_by: if route["group_by"].is_null() { parent.group_by.clone() } else { texts("group_by") },
        mute_time_intervals: texts("mute_time_intervals"),
        active_time_intervals: texts("active_time_intervals"),
    };
    let mut found = Vec::new();
    for (child, typed) in items(&route["routes"]).iter().zip(items(&typed["routes"])) {
        let below = follow(child, typed, &here, labels)?;
        let is_last = !below.is_empty() && typed["continue"] != true;
        found.extend(below);
        if is_last {
            break;
        }
    }
    Ok(if found.is_empty() { vec![here] } else { found })
}

/// None if that hangs on a matcher that can't be read here. One team's regex then spoils no other's answer.
fn matches(route: &Value, labels: &StringMap) -> Option<bool> {
    let mut verdicts = Vec::new();
    for (key, operator) in [("match", "="), ("match_re", "=~")] {
        for (name, value) in route[key].as_object().into_iter().flatten() {
            verdicts.push(Matcher { name: name.clone(), operator, value: text(value).into() }.matches(labels));
        }
    }
    // An object's own matchers come before the one for its namespace, and may be costly.
    for entry in items(&route["matchers"]).iter().rev() {
        if verdicts.contains(&Some(false)) {
            break;
        }
        match matchers::parse(text(entry)) {
            Some(matchers) => verdicts.extend(matchers.iter().map(|matcher| matcher.matches(labels))),
            None => verdicts.push(None),
        }
    }
    if verdicts.contains(&Some(false)) { Some(false) } else { verdicts.iter().all(Option::is_some).then_some(true) }
}
