//! Takes out credentials that the old objects held in plain text. The output is meant for Git, and viewers read the spec.

use serde_json::Value;
use url::Url;

use super::draft::Draft;
use crate::model::object::text;
use crate::syntax::decode::join;

const ADVICE: &str =
    "it holds a credential in plain text, which import doesn't print. Put that into a Secret, and refer to it";
/// A name that ends in one of these, whatever its case and its separators, is that of a credential.
const ENDINGS: [&str; 10] = [
    "password",
    "passwd",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "licensekey",
    "authorization",
];
/// These name a Secret, and hold none.
const REFERENCES: [&str; 4] = ["configSecret", "tlsSecret", "envFromSecret", "additionalScrapeConfigsSecret"];
/// Their keys are the user's own words, and not the names of settings.
const FREE_MAPS: [&str; 6] =
    ["labels", "annotations", "serviceAccountAnnotations", "externalLabels", "matchLabels", "nodeSelector"];

pub fn inline_credentials(draft: &mut Draft) {
    let mut removed = Vec::new();
    scrub(&mut draft.spec, "", &mut removed);
    removed.iter().for_each(|path| draft.report.withdraw(path, ADVICE));
}

fn names_credential(name: &str) -> bool {
    let word = name.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
    !REFERENCES.contains(&name) && ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// A variable only points at one.
fn is_literal(value: &str) -> bool {
    !value.is_empty() && !value.starts_with('$')
}

fn scrub(value: &mut Value, path: &str, removed: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            let path = join(path, name);
            let is_secret = (names_credential(name) || path.contains(".secureJsonData.")) && is_literal(text(field));
            if is_secret {
                removed.push(path);
            } else if !FREE_MAPS.contains(&name.as_str()) {
                scrub(field, &path, removed);
            }
            !is_secret
        }),
        Value::Array(items) => {
            let (mut index, mut follows_flag) = (0, false);
            items.retain_mut(|item| {
                let path = format!("{path}[{index}]");
                index += 1;
                let (flag, given) =
                    text(item).split_once('=').map_or((text(item), None), |(flag, value)| (flag, Some(value)));
                let is_flag = flag.starts_with('-') && names_credential(flag);
                let is_secret = (is_flag && given.is_none_or(is_literal))
                    || (follows_flag && !flag.starts_with('-'))
                    || (names_credential(text(&item["name"])) && is_literal(text(&item["value"])));
                follows_flag = is_flag && given.is_none();
                if is_secret {
                    removed.push(path)
                } else {
                    scrub(item, &path, removed)
                }
                !is_secret
            });
        }
        Value::String(text) => {
            if let Some(bare) = without_credentials(text) {
                *text = bare;
                removed.push(format!("{path}.credentials"));
            }
        }
        _ => {}
    }
}

/// For a text that ends in a URL with a password or a credential among its parameters.
fn without_credentials(text: &str) -> Option<String> {
    let start = text[..text.find("://")?].rfind(|c: char| !c.is_ascii_alphanumeric()).map_or(0, |before| before + 1);
    let mut url = Url::parse(text.get(start..)?).ok()?;
    let is_secret = |name: &str| names_credential(name) || name == "key";
    let has_password = url.password().is_some_and(is_literal);
    if !has_password && !url.query_pairs().any(|(name, _)| is_secret(&name)) {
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
            "args": ["--cookie-secret=$(A)", "--b"], "env": [{"name": "TOKEN", "valueFrom": {}}],
        });
        let mut spec = json!({"kept": kept, "plain": {
            "bearerToken": "hunter2", "headers": {"X-API-Key": "hunter2"}, "secureJsonData": {"header1": "hunter2"},
            "url": "https://me:hunter2@a.test/push?org=1&api_key=hunter2",
            "args": ["--client-secret=hunter2", "--token", "hunter2", "--store=redis://:hunter2@a.test"],
            "env": [{"name": "DB_PASSWORD", "value": "hunter2"}],
        }});
        let mut removed = Vec::new();
        scrub(&mut spec, "", &mut removed);
        let rest = json!({
            "headers": {}, "secureJsonData": {}, "url": "https://a.test/push?org=1", "args": ["--store=redis://a.test"], "env": [],
        });
        assert_eq!((spec, removed.len()), (json!({"kept": kept, "plain": rest}), 9));
    }
}
