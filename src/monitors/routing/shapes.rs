//! The fields of integrations that have a form of their own.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::monitors::fields::{Config, Fields, Section, one_of};
use crate::monitors::http::{self, check_web_url};
use crate::monitors::references::Scope;
use crate::monitors::table::check_template;
use crate::syntax::shown;

const RESPONDER_TYPES: [&str; 5] = ["team", "teams", "user", "escalation", "schedule"];
const VICTOROPS_OWN_FIELDS: &str =
    "entity_display_name entity_id entity_state message_type monitoring_tool routing_key state_message";

/// What every integration but email has.
pub fn read_shared(config: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    out.put("sendResolved", config.flag("sendResolved"));
    let client = config.object("httpConfig", |client| {
        let mut out = http::client(client, scope);
        // The older spelling.
        out.put("proxyUrl", http::url(client, "proxyURL", &http::PROXY_SCHEMES));
        out
    });
    out.put("httpConfig", client);
    out
}

pub fn read_authorized(config: &mut Fields, scope: &Scope) -> Config {
    let out = read_shared(config, scope);
    if out.field("httpConfig").is_none_or(|client| client["authorization"].is_null()) {
        config.fault("httpConfig.authorization", "is required");
    }
    out
}

/// A list of `{key, value}`, as a map of templates.
pub fn read_pairs(config: &mut Fields, list: &str, scope: &Scope) -> Option<Value> {
    let mut seen = BTreeSet::new();
    let pairs = config.objects(list, |pair| {
        pair.require("key");
        let (key, value) = (pair.text("key").unwrap_or_default(), pair.text("value").unwrap_or_default());
        // A header's name has no case.
        if !seen.insert(if list == "headers" { key.to_lowercase() } else { key.to_owned() }) {
            pair.fault("key", format!("{} appears twice; remove one", shown(key)));
        }
        check_template(pair, "value", value, scope);
        (key, value)
    });
    Some(Value::from_iter(pairs))
}

pub fn read_custom_fields(config: &mut Fields, list: &str, scope: &Scope) -> Option<Value> {
    let fields = read_pairs(config, list, scope)?;
    for name in VICTOROPS_OWN_FIELDS.split(' ').filter(|name| fields.get(name).is_some()) {
        config.fault(list, format!("Alertmanager sets {name} itself; remove it"));
    }
    Some(fields)
}

pub fn read_attributes(config: &mut Fields, name: &str, scope: &Scope) -> Option<Value> {
    let attributes = config.pairs(name);
    attributes.iter().flat_map(|(key, value)| [key, value]).for_each(|text| check_template(config, name, text, scope));
    Some(json!(attributes))
}

/// An empty one switches the default off, for mail in plain text.
pub fn read_html(config: &mut Fields, name: &str, scope: &Scope) -> Option<Value> {
    config.string(name).inspect(|text| check_template(config, name, text, scope)).map(Value::from)
}

pub fn read_threading(config: &mut Fields, name: &str, _: &Scope) -> Option<Value> {
    config.object(name, |threading| {
        threading.require("threadByDate");
        json!({"enabled": true, "thread_by_date": threading.choice("threadByDate", &["daily", "none"])})
    })
}

/// A template in a Secret could not be checked without quoting it.
pub fn no_template(text: &str) -> Result<(), String> {
    if text.contains("{{") { Err("holds a template, which a Secret may not".into()) } else { Ok(()) }
}

pub fn plain_url(text: &str) -> Result<(), String> {
    no_template(text).and_then(|()| check_web_url(text))
}

pub fn url_or_template(text: &str) -> Result<(), String> {
    if text.contains("{{") { Ok(()) } else { check_web_url(text) }
}

pub fn host_and_port(text: &str) -> Result<(), String> {
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if has_port && http::is_host(text) { Ok(()) } else { Err("must be a host and port, such as mail:587".into()) }
}

pub fn responder_type(text: &str) -> Result<(), String> {
    if text.contains("{{") { Ok(()) } else { one_of(text, &RESPONDER_TYPES).map(drop) }
}
