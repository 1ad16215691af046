//! Grafana's settings: ours in its environment, and the user's in grafana.ini.

use serde_json::{Map, Value, json};

use crate::model::component::{Component, Program};
use crate::model::grafana::Grafana;
use crate::render::pod::given;
use crate::render::stack::Stack;
use crate::syntax::version::Version;

pub const ADMIN_SECRET: &str = "grafana-admin";
pub const PASSWORD_KEY: &str = "password";
pub const SETTINGS_DIRECTORY: &str = "/etc/grafana/settings";
pub const SETTINGS_FILE: &str = "grafana.ini";
/// From this release the Prometheus data source is a plugin. Updating it at start unloads it, and then fails on the
/// read-only image.
const PLUGIN_DATA_SOURCES: Version = Version::new(13, 2, 0);
/// From this release the server installs plugins itself.
const PREINSTALL: Version = Version::new(12, 1, 0);

/// Empty without settings.
pub fn file(settings: &Map<String, Value>) -> String {
    let line = |(key, value): (&String, &Value)| match value {
        // Between these, # and ; begin no comment.
        Value::String(text) => format!("{key} = \"\"\"{text}\"\"\"\n"),
        other => format!("{key} = {other}\n"),
    };
    let mut text = String::from_iter(settings.iter().filter(|(_, value)| !value.is_object()).map(line));
    for (section, keys) in settings.iter().filter_map(|(name, value)| Some((name, value.as_object()?))) {
        text.extend([format!("[{section}]\n")].into_iter().chain(keys.iter().map(line)));
    }
    text
}

pub fn environment(stack: &Stack) -> Vec<Value> {
    let settings = &stack.spec.grafana;
    let is_at_least = |first| stack.environment.version(Program::Grafana, stack.spec).is_none_or(|own| own >= first);
    let mut switched_off = vec![("analytics", "reporting_enabled"), ("analytics", "check_for_updates")];
    switched_off.extend(is_at_least(PLUGIN_DATA_SOURCES).then_some(("plugins", "preinstall_auto_update")));
    // The environment would win over the user's file.
    switched_off.retain(|(section, key)| settings.settings.get(*section).and_then(|keys| keys.get(key)).is_none());
    let variable = |(section, key)| (format!("GF_{section}_{key}").to_uppercase(), "false".to_owned());
    let mut values = Vec::from_iter(switched_off.into_iter().map(variable));
    let mut set = |name: &str, value: Option<String>| values.extend(value.map(|value| (name.into(), value)));
    set("GF_SERVER_ROOT_URL", root_url(settings));
    let has_prefix = !Component::Grafana.path_prefix(stack.spec).is_empty();
    set("GF_SERVER_SERVE_FROM_SUB_PATH", has_prefix.then(|| "true".into()));
    set("GF_PATHS_CONFIG", (!settings.settings.is_empty()).then(|| format!("{SETTINGS_DIRECTORY}/{SETTINGS_FILE}")));
    let plugins = Some(settings.plugins.join(",")).filter(|plugins| !plugins.is_empty());
    if is_at_least(PREINSTALL) {
        set("GF_PLUGINS_PREINSTALL_SYNC", plugins);
    } else {
        set("GF_INSTALL_PLUGINS", plugins.map(|plugins| plugins.replace('@', " ")));
    }

    let password = json!({"secretKeyRef": {"name": stack.id.child_name(ADMIN_SECRET), "key": PASSWORD_KEY}});
    let plain = values.into_iter().map(|(name, value)| json!({"name": name, "value": value}));
    [json!({"name": "GF_SECURITY_ADMIN_PASSWORD", "valueFrom": password})].into_iter().chain(plain).collect()
}

pub fn root_url(settings: &Grafana) -> Option<String> {
    let has_tls = !settings.tls_secret.is_empty() || !settings.ingress.tls_secret.is_empty();
    let of_hostname =
        given(&settings.hostname).map(|host| format!("{}://{host}", if has_tls { "https" } else { "http" }));
    given(&settings.external_url).map(String::from).or(of_hostname).map(|url| url + "/")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::testing::with_stack;

    #[test]
    fn keys_without_a_section_come_first_and_text_is_quoted() {
        let settings = json!({"auth.generic_oauth": {"enabled": true, "name": "a # b"}, "instance_name": "x"});
        let expected =
            "instance_name = \"\"\"x\"\"\"\n[auth.generic_oauth]\nenabled = true\nname = \"\"\"a # b\"\"\"\n";
        assert_eq!(file(settings.as_object().unwrap()), expected);
    }

    #[test]
    fn the_environment_follows_the_version_and_leaves_the_users_keys_alone() {
        let variables = |version: &str| {
            let settings = json!({"analytics": {"check_for_updates": true}});
            let grafana = json!({"version": version, "plugins": ["a@1.0.0", "b"], "settings": settings});
            json!(with_stack(json!({"grafana": grafana}), environment)).to_string()
        };
        assert!(variables("12.1.0").contains(r#""GF_PLUGINS_PREINSTALL_SYNC","value":"a@1.0.0,b""#));
        assert!(variables("12.0.0").contains(r#""GF_INSTALL_PLUGINS","value":"a 1.0.0,b""#));
        assert!(variables("12.0.0").contains("REPORTING_ENABLED") && !variables("12.0.0").contains("FOR_UPDATES"));
    }
}
