//! Grafana's provisioned data sources.

use serde_json::{Value, json};
use url::Url;

use crate::import::draft::Draft;
use crate::import::manifest::Manifest;
use crate::import::old_stack::OldStack;
use crate::import::report::Verdict;
use crate::model::component::{Component, Port};
use crate::model::object::{items, text};
use crate::syntax::yaml;

const TARGET: &str = "grafana.dataSources";

pub fn carry(old: &OldStack, files: &[&Manifest], draft: &mut Draft) {
    for file in files {
        let contents =
            file.data().into_iter().filter(|(key, _)| [".yaml", ".yml"].iter().any(|end| key.ends_with(end)));
        for (key, content) in contents {
            let Ok(documents) = yaml::documents(&content) else {
                draft.report.add(
                    file,
                    &key,
                    Verdict::NotCarried,
                    format!("it is not YAML; write its data sources into {TARGET}"),
                );
                continue;
            };
            let sources = documents.iter().flat_map(|document| items(&document["datasources"]));
            for (index, source) in sources.enumerate().filter(|(_, source)| source.is_object()) {
                let (verdict, remark) = carry_one(old, file.kind() == "Secret", source.clone(), draft);
                let name = if file.kind() == "Secret" { index.to_string() } else { text(&source["name"]).to_owned() };
                draft.report.add(file, &format!("{key} datasources[{name}]"), verdict, remark);
            }
        }
    }
}

fn carry_one(old: &OldStack, is_secret: bool, mut source: Value, draft: &mut Draft) -> (Verdict, String) {
    let url = Url::parse(text(&source["url"])).ok();
    let behind = url.as_ref().and_then(|url| old.behind_host(url.host_str()?));
    let is_our_name = text(&source["name"]).eq_ignore_ascii_case("prometheus") || source["uid"] == "prometheus";
    if behind == Some(Component::Prometheus) && is_our_name {
        return (Verdict::NotNeeded, "Narthex provides the data source Prometheus, with the uid prometheus".into());
    }
    if is_secret {
        return (Verdict::NotCarried, format!("import prints nothing from a Secret; write it into {TARGET}"));
    }
    let port = if behind == Some(Component::Prometheus) { Port::PROMETHEUS } else { Port::ALERTMANAGER };
    if let Some((component, url)) =
        behind.filter(|it| [Component::Prometheus, Component::Alertmanager].contains(it)).zip(url)
    {
        let (service, path) = (draft.id.child_name(component.name()), url.path().trim_end_matches('/'));
        source["url"] = json!(format!("http://{service}.{}.svc:{}{path}", draft.id.namespace, port.number));
    }
    draft.push(TARGET, source);
    (Verdict::Carried, TARGET.into())
}
