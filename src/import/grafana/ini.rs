//! `grafana.ini`, as `grafana.settings`.

use serde_json::{Value, json};

use crate::import::draft::Draft;
use crate::import::manifest::Manifest;
use crate::import::report::Verdict;
use crate::syntax::text;

const KEY: &str = "grafana.ini";
const OURS: [&str; 5] =
    ["log.mode", "server.serve_from_sub_path", "unified_storage.index_path", "server.domain", "paths"];

pub fn carry(file: &Manifest, draft: &mut Draft) {
    let ini = file.data().remove(KEY).and_then(|bytes| text::decode(&bytes).ok()).unwrap_or_default();
    let settings = settings(&ini);
    let value_of =
        |wanted: &str| settings.iter().find(|(section, key, _)| format!("{section}.{key}") == wanted).map(|it| it.2);
    for (section, key, value) in &settings {
        let name = format!("{section}.{key}");
        let (verdict, remark) = if file.kind() == "Secret" {
            (Verdict::NotCarried, "import prints nothing from a Secret; write it into grafana.settings".to_owned())
        } else if OURS.contains(section) || OURS.contains(&name.as_str()) {
            (Verdict::NotNeeded, "Narthex sets what Grafana needs of this".to_owned())
        } else if name == "server.root_url" {
            let url = value
                .replace("%(protocol)s", "http")
                .replace("%(domain)s", value_of("server.domain").unwrap_or("localhost"));
            draft.set("grafana.externalUrl", url.replace(":%(http_port)s", ""));
            (Verdict::Carried, "grafana.externalUrl".to_owned())
        } else {
            let all = draft.slot("grafana.settings");
            let place = if section.is_empty() { all } else { &mut all[section] };
            if place.is_object() || place.is_null() {
                place[key] = value.parse::<bool>().map_or(json!(value), Value::from);
            }
            (Verdict::Carried, format!("grafana.settings.{}", name.trim_start_matches('.')))
        };
        draft.report.add(file, &format!("{KEY} [{section}] {key}"), verdict, remark);
    }
}

/// Each with its section and key.
fn settings(ini: &str) -> Vec<(&str, &str, &str)> {
    let (mut section, mut settings) = ("", Vec::new());
    for line in ini.lines().map(str::trim).filter(|line| !line.starts_with([';', '#'])) {
        if let Some(name) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            section = name.trim();
        } else if let Some((key, value)) = line.split_once('=') {
            let value = value.trim();
            let unquoted =
                ["\"\"\"", "\"", "`"].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            settings.push((section, key.trim(), unquoted.unwrap_or(value)));
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_quotes_are_no_part_of_a_setting() {
        let ini = "name = a\r\n; b = c\n[auth.proxy]\nrule = \"\"\"x == 'y;z'\"\"\"\n";
        assert_eq!(settings(ini), [("", "name", "a"), ("auth.proxy", "rule", "x == 'y;z'")]);
    }
}
