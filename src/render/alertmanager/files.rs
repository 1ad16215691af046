//! The files that an Alertmanager config names. Alertmanager loads the config without them, and then fails to notify.

use std::path::{Component, Path};

use serde_json::Value;

use super::{CONFIG_DIRECTORY, MAIN_FILE};
use crate::model::object::items;
use crate::model::workload::secrets_directory;
use crate::model::{Data, clip};
use crate::monitors::{is_in_images, is_within, path_from_secret};
use crate::syntax::yaml;

/// Where prometheus-operator mounts the same Secret.
const OPERATORS_DIRECTORY: &str = "/etc/alertmanager/config/";
/// Maps whose keys are the user's own.
const FREE_MAPS: [&str; 14] = [
    "details",
    "headers",
    "match",
    "match_re",
    "source_match",
    "source_match_re",
    "target_match",
    "target_match_re",
    "attributes",
    "endpoint_params",
    "custom_fields",
    "fields",
    "payload",
    "metadata",
];
const TEMPLATES: &str = "templates";
const MOST_NAMED: usize = 20;

#[derive(Debug, PartialEq)]
pub struct Missing {
    /// False where only a template is missed, or an image of the user's own could have the file.
    pub is_certain: bool,
    pub message: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Named {
    field: String,
    path: String,
    /// Whether a relative path starts at the config's directory. Others start at the data volume.
    is_beside_config: bool,
}

/// The same files, where the main one names the others as they are mounted here.
pub fn relocated(files: &Data) -> Data {
    let mut files = files.clone();
    let paths = named(&files).into_iter().map(|named| named.path);
    let moved = Vec::from_iter(paths.filter(|path| path.starts_with(OPERATORS_DIRECTORY)));
    if let Some(main) = files.get_mut(MAIN_FILE).filter(|_| !moved.is_empty())
        && let Ok(text) = str::from_utf8(main)
    {
        let here = |path: &str| format!("{CONFIG_DIRECTORY}/{}", &path[OPERATORS_DIRECTORY.len()..]);
        *main = moved.iter().fold(text.to_owned(), |text, path| text.replace(path, &here(path))).into_bytes();
    }
    files
}

/// `mounts` are the pods' other files, or directories that may hold any.
pub fn missing(files: &Data, mounts: &[String]) -> Vec<Missing> {
    let judge = |Named { field, path, is_beside_config }| {
        if is_in_images(&path) || mounts.iter().any(|mount| is_within(&path, mount) || matches(&path, mount)) {
            return None;
        }
        let name = name_in_secret(&path).filter(|_| is_beside_config || path.starts_with('/'));
        let is_glob = field == TEMPLATES;
        if name.is_some_and(|name| files.keys().any(|key| if is_glob { matches(name, key) } else { key == name })) {
            return None;
        }
        // kube-prometheus-stack lists a glob there, whether or not there are templates.
        if is_glob && path.starts_with(OPERATORS_DIRECTORY) && !calls_a_template_of_its_own(files) {
            return None;
        }
        let fix = if is_within(&path, &secrets_directory(super::NAME)) {
            "list its Secret in alerting.secrets, and check the key".to_owned()
        } else {
            format!("add the file as a key of the Secret, and name it as {CONFIG_DIRECTORY}/KEY")
        };
        let file = if is_glob { format!("{:?}", clip(&path, 300)) } else { path_from_secret(&path) };
        Some(Missing {
            is_certain: !is_glob && (!path.starts_with('/') || is_within(&path, CONFIG_DIRECTORY)),
            message: format!("{field}: no Alertmanager pod has the file {file}; {fix}"),
        })
    };
    named(files).into_iter().filter_map(judge).take(MOST_NAMED).collect()
}

/// A file that is no YAML names none, and Alertmanager refuses it.
fn named(files: &Data) -> Vec<Named> {
    let documents = files.get(MAIN_FILE).and_then(|main| yaml::documents(main).ok()).unwrap_or_default();
    let mut found = Vec::new();
    documents.iter().take(1).for_each(|config| collect(config, false, &mut found));
    found.retain(|named| !named.path.is_empty());
    found.sort();
    found.dedup();
    found
}

fn collect(value: &Value, is_in_client: bool, found: &mut Vec<Named>) {
    items(value).iter().for_each(|item| collect(item, is_in_client, found));
    for (key, inner) in value.as_object().into_iter().flatten().filter(|(key, _)| !FREE_MAPS.contains(&key.as_str())) {
        if key.ends_with("_file") || [TEMPLATES, "files"].contains(&key.as_str()) {
            let paths = items(inner).iter().chain([inner]).filter_map(Value::as_str);
            let is_beside_config = is_in_client || key == TEMPLATES;
            found.extend(paths.map(|path| Named { field: clip(key, 60), path: path.to_owned(), is_beside_config }));
        }
        collect(inner, is_in_client || key == "http_config", found);
    }
}

/// The key that a path would be, if it leads into the Secret.
fn name_in_secret(path: &str) -> Option<&str> {
    let inside = [OPERATORS_DIRECTORY, CONFIG_DIRECTORY].iter().find_map(|it| Path::new(path).strip_prefix(it).ok());
    let mut parts = inside.unwrap_or(Path::new(path)).components().filter(|part| *part != Component::CurDir);
    match (parts.next(), parts.next()) {
        (Some(Component::Normal(name)), None) => name.to_str(),
        _ => None,
    }
}

fn matches(glob: &str, name: &str) -> bool {
    let as_regex = |c: char| match c {
        '*' => ".*".to_owned(),
        '?' => ".".to_owned(),
        '[' | ']' | '^' | '-' => c.to_string(),
        other => regex::escape(&other.to_string()),
    };
    let pattern = String::from_iter(glob.chars().map(as_regex));
    regex::Regex::new(&format!("^{pattern}$")).is_ok_and(|pattern| pattern.is_match(name))
}

fn calls_a_template_of_its_own(files: &Data) -> bool {
    let main = String::from_utf8_lossy(files.get(MAIN_FILE).map_or(&[], Vec::as_slice));
    let calls =
        main.split("{{").skip(1).filter_map(|action| action.trim_start_matches(['-', ' ']).strip_prefix("template"));
    let mut names = calls.filter_map(|call| call.split('"').nth(1));
    names.any(|name| !name.starts_with("__") && !name.contains(".default."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(main: &str) -> Data {
        [(MAIN_FILE, main), ("floor.tmpl", ""), ("url", "")].map(|(key, text)| (key.into(), text.into())).into()
    }

    fn certainties(main: &str) -> Vec<bool> {
        missing(&secret(main), &["/vault".into()]).iter().map(|missing| missing.is_certain).collect()
    }

    #[test]
    fn paths_of_prometheus_operator_lead_to_the_same_keys() {
        let main =
            "templates: [/etc/alertmanager/config/*.tmpl] # note\nglobal: {a_file: /etc/alertmanager/config/url}";
        assert_eq!(relocated(&secret(main)), secret(&main.replace("config/", "")));
        assert!(certainties(main).is_empty());
        assert_eq!(relocated(&secret("text: /etc/alertmanager/config/a")), secret("text: /etc/alertmanager/config/a"));
    }

    #[test]
    fn only_a_path_that_nothing_provides_is_named() {
        let url_file = |path| certainties(&format!("receivers: [{{webhook_configs: [{{url_file: '{path}'}}]}}]"));
        for path in ["/etc/alertmanager/url", "/vault/url", "/etc/ssl/a", ""] {
            assert!(url_file(path).is_empty(), "{path}");
        }
        assert_eq!(["url", "/etc/alertmanager/secrets/a/url", "/a"].map(url_file), [[true], [true], [false]]);
        assert!(certainties("global: {http_config: {basic_auth: {password_file: ./url}}}").is_empty());
        let misplaced = missing(&secret("global: {slack_api_url_file: 'https://a.test/hunter2'}"), &[]);
        assert!(!misplaced[0].message.contains("hunter2"));
        assert!(certainties("route: {match: {source_file: a}}").is_empty());
    }

    #[test]
    fn an_empty_glob_of_the_chart_matters_only_where_a_template_is_called() {
        let calling =
            |name| format!("templates: [/etc/alertmanager/config/*.t]\ntext: '{{{{ template \"{name}\" . }}}}'");
        assert!(certainties(&calling("slack.default.text")).is_empty());
        assert_eq!([certainties(&calling("floor.text")), certainties("templates: ['*.t']")], [[false], [false]]);
    }
}
