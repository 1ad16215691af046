//! Takes out credentials that the old objects held in plain text. The output goes to Git, and viewers read the spec.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use url::Url;

use super::draft::Draft;
use super::manifest::Manifest;
use super::report::{Report, Verdict};
use crate::model::object::{items, text};
use crate::syntax::decode::join;

const ADVICE: &str =
    "it holds a credential in plain text, which import doesn't print. Put that into a Secret, and refer to it";
/// A name that ends in one of these, whatever its case and its separators, is that of a credential.
const ENDINGS: [&str; 7] = ["password", "passwd", "pass", "secret", "token", "key", "authorization"];
/// These name a Secret, or a key of something, and hold no credential.
const HARMLESS: [&str; 6] =
    ["key", "topologyKey", "configSecret", "tlsSecret", "envFromSecret", "additionalScrapeConfigsSecret"];
/// Their keys are the user's own words, and not the names of settings.
const FREE_MAPS: [&str; 6] =
    ["labels", "annotations", "serviceAccountAnnotations", "externalLabels", "matchLabels", "nodeSelector"];

/// In a script, a connection string or an inline file.
static ASSIGNMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let name = "(?i)(password|passwd|secret|token|(secret|api|access)[-_]?key)";
    Regex::new(&format!(r#"{name}["']?\s*[=:]\s*["']?(?<value>[^\s"']+)"#)).ok()
});

/// What was taken out: its path, and its name if it has one.
type Removed = Vec<(String, String)>;

pub fn inline_credentials(draft: &mut Draft) {
    let mut removed = Vec::new();
    scrub(&mut draft.spec, "", &mut removed);
    removed.iter().for_each(|(path, name)| draft.report.withdraw(path, name, ADVICE));
}

pub fn copy(original: &Manifest, spec: &mut Value, report: &mut Report) {
    let mut removed = Vec::new();
    scrub(spec, "spec", &mut removed);
    removed.iter().for_each(|(path, _)| report.add(original, path, Verdict::NotCarried, ADVICE));
}

fn names_credential(name: &str) -> bool {
    let word = name.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
    !HARMLESS.contains(&name) && ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// A variable or a file only points at one.
fn is_literal(value: &str) -> bool {
    let is_variable = |name: &str| name.starts_with(['(', '{', '_']) || !name.contains(char::is_lowercase);
    !["", "true", "false"].contains(&value)
        && !value.starts_with('/')
        && !value.strip_prefix('$').is_some_and(is_variable)
}

/// Returns whether the value itself must go.
fn scrub(value: &mut Value, path: &str, removed: &mut Removed) -> bool {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            let path = join(path, name);
            let has_literal = is_literal(text(field)) || items(field).iter().any(|item| is_literal(text(item)));
            let is_named = names_credential(name) || path.contains(".secureJsonData.");
            let goes =
                (is_named && has_literal) || (!FREE_MAPS.contains(&name.as_str()) && scrub(field, &path, removed));
            removed.extend(goes.then(|| (path, String::new())));
            !goes
        }),
        Value::Array(items) => {
            let (mut index, mut follows_flag) = (0, false);
            items.retain_mut(|item| {
                let (path, name) = (format!("{path}[{index}]"), text(&item["name"]).to_owned());
                index += 1;
                let (flag, given) =
                    text(item).split_once('=').map_or((text(item), None), |(flag, it)| (flag, Some(it)));
                let is_flag = flag.starts_with('-') && names_credential(flag);
                let is_secret = (is_flag && given.is_none_or(is_literal))
                    || (follows_flag && !flag.starts_with('-'))
                    || (names_credential(&name) && is_literal(text(&item["value"])));
                follows_flag = is_flag && given.is_none();
                let goes = is_secret || scrub(item, &path, removed);
                removed.extend(goes.then_some((path, name)));
                !goes
            });
        }
        Value::String(text) => {
            if let Some(bare) = without_credentials(text) {
                *text = bare;
                removed.push((format!("{path}.credentials"), String::new()));
            }
            let mut assignments = ASSIGNMENT.iter().flat_map(|pattern| pattern.captures_iter(text));
            return assignments.any(|assignment| is_literal(&assignment["value"]));
        }
        _ => {}
    }
    false
}

/// For a text that ends in a URL with a user, or with a credential among its parameters.
fn without_credentials(text: &str) -> Option<String> {
    let scheme = &text[..text.find("://")?];
    let start = scheme.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
    let mut url = Url::parse(&text[start..]).ok()?;
    let is_secret = |name: &str| names_credential(name) || ["key", "p"].contains(&name);
    let has_login = is_literal(url.password().unwrap_or(url.username()));
    if !has_login && !url.query_pairs().any(|(name, _)| is_secret(&name)) {
        return None;
    }
    let kept = Vec::from_iter(url.query_pairs().into_owned().filter(|(name, _)| !is_secret(name)));
    url.set_query(None);
    if !kept.is_empty() {
        url.query_pairs_mut().extend_pairs(kept);
    }
    url.set_password(None).and(url.set_username("")).ok()?;
    Some(format!("{}{url}", &text[..start]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_go_and_references_to_them_stay() {
        let kept = json!({
            "configSecret": "a", "password": {"name": "a", "key": "b"}, "bearerTokenFile": "/token",
            "client_secret": "$__env{A}", "annotations": {"a/auth-secret": "name"}, "url": "https://a.test/?org=1",
            "args": ["--cookie-secret=$(A)", "--tls-key=/tls/key", "--pass-access-token=true"],
            "env": [{"name": "TOKEN", "valueFrom": {}}], "topologyKey": "zone",
        });
        let mut spec = json!({"kept": kept, "plain": {
            "bearerToken": "hunter2", "headers": {"X-Auth-Key": "hunter2"}, "secureJsonData": {"header1": "hunter2"},
            "url": "https://hunter2@a.test/push?org=1&api_key=hunter2", "params": {"token": ["hunter2"]},
            "args": ["--client-secret=hunter2", "--token", "hunter2", "--store=redis://:hunter2@a.test"],
            "command": ["sh", "run --config='secret_key: hunter2'"], "connstr": "host=a password=hunter2",
            "env": [{"name": "DB_PASS", "value": "$hunter2"}],
        }});
        let mut removed = Vec::new();
        scrub(&mut spec, "", &mut removed);
        let rest = json!({
            "headers": {}, "secureJsonData": {}, "url": "https://a.test/push?org=1", "params": {},
            "args": ["--store=redis://a.test"], "command": ["sh"], "env": [],
        });
        assert_eq!((spec, removed.len()), (json!({"kept": kept, "plain": rest}), 12));
    }
}
