//! Makes docs/fields.md from the CRD, so that the page and `kubectl explain` say the same.

use std::fmt::Write;

use serde_json::{Map, Value};

use crate::model::component::Program;
use crate::model::object::{items, text};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/fields.md");
const INTRODUCTION: &str = "# Fields

<!-- Made from the CRD by `UPDATE_GOLDEN=1 cargo test --lib golden`. Edit the comments in src/model. -->

Every field of a MonitoringCluster's `spec`. [Configuration](configuration.md) says how to set them.
";
/// The pages that say how a section behaves.
const PAGES: [(&str, &str); 14] = [
    ("alerting", "[Components](components.md), [Default alerts](alerts.md) and [Teams](teams.md#alertmanagerconfigs)"),
    ("autoscalers", "[Autoscaling](autoscaling.md)"),
    ("exporters", "[Exporters](exporters.md)"),
    ("grafana", "[Grafana](grafana.md)"),
    ("hub", "[Hub and members](fleet.md)"),
    ("kubeStateMetrics", "[Components](components.md#kube-state-metrics)"),
    ("monitors", "[Monitors and rules](monitors.md) and [Teams](teams.md#enforced-limits)"),
    ("nodeExporter", "[Exporters](exporters.md#node-exporter)"),
    ("prometheus", "[Components](components.md), [Built-in jobs](jobs.md) and [Ingresses](ingress.md)"),
    ("prometheusAdapter", "[Autoscaling](autoscaling.md)"),
    ("storage", "[Components](components.md) and [Secrets](configuration.md#secrets)"),
    ("takeover", "[Moving to Narthex](migrating.md#side-by-side)"),
    ("thanos", "[Components](components.md) and [Workloads](workloads.md#thanos-roles)"),
    ("upstream", "[Hub and members](fleet.md)"),
];
const HEADER: &str = "\n| Field | Type | Meaning |\n|---|---|---|\n";
const WORKLOAD: &str = "It also takes the fields of [every workload](#every-workload).";

type Fields = Map<String, Value>;

#[derive(Default)]
struct Page {
    text: String,
    of_workload: Fields,
    of_selector: Fields,
    /// Sets of fields that have been listed, and under which path.
    listed: Vec<(Fields, String)>,
}

/// What a path has after this field's name, and the fields below it.
fn below(schema: &Value) -> (&'static str, Fields) {
    let places = [("", schema), ("[]", &schema["items"]), (".NAME", &schema["additionalProperties"])];
    let has_fields = |(suffix, inner): (_, &Value)| Some((suffix, inner["properties"].as_object()?.clone()));
    // An embedded type is another project's, and its schema names only what the CRD checks.
    let own = places.into_iter().filter(|(_, inner)| inner["x-kubernetes-preserve-unknown-fields"] != true);
    own.into_iter().find_map(has_fields).unwrap_or_default()
}

fn type_of(schema: &Value) -> String {
    match (items(&schema["enum"]), text(&schema["type"])) {
        ([], "array") => "list".into(),
        ([], "object") if schema["additionalProperties"].is_object() => "map".into(),
        ([], "") => "string or number".into(),
        ([], plain) => plain.into(),
        (choices, _) => Vec::from_iter(choices.iter().filter_map(Value::as_str).map(|it| format!("`{it}`"))).join(", "),
    }
}

impl Page {
    /// Returns the field's description, and the fields below it that are still to be listed.
    fn describe(&mut self, path: &str, schema: &Value) -> (String, Fields) {
        let (mut description, (_, mut fields)) = (text(&schema["description"]).to_owned(), below(schema));
        assert!(!description.is_empty(), "{path} needs a comment");
        if !self.of_workload.is_empty() && self.of_workload.keys().all(|name| fields.contains_key(name)) {
            fields.retain(|name, _| !self.of_workload.contains_key(name));
            description = format!("{description} {WORKLOAD}");
        }
        if !self.of_selector.is_empty() && fields.keys().eq(self.of_selector.keys()) {
            return (format!("{description} See [label selectors](#label-selectors)."), Fields::new());
        }
        if let Some((_, first)) = self.listed.iter().find(|(known, _)| fields.len() > 1 && *known == fields) {
            return (format!("{description} Its fields are those of `{first}`."), Fields::new());
        }
        self.listed.push((fields.clone(), path.to_owned()));
        (description, fields)
    }

    /// `section` is left out of the names in its table.
    fn rows(&mut self, section: &str, prefix: &str, fields: &Fields) {
        for (name, schema) in fields {
            let (description, inner) = self.describe(&format!("{section}{prefix}{name}"), schema);
            writeln!(self.text, "| `{prefix}{name}` | {} | {description} |", type_of(schema)).unwrap();
            self.rows(section, &format!("{prefix}{name}{}.", below(schema).0), &inner);
        }
    }
}

fn page(spec: &Value) -> String {
    let see = |name: &str| PAGES.iter().find(|(section, _)| *section == name).map(|(_, pages)| *pages);
    let (sections, plain): (Fields, Fields) = below(spec).1.into_iter().partition(|(name, _)| see(name).is_some());
    let mut page = Page { text: format!("{INTRODUCTION}{HEADER}"), ..Page::default() };
    page.rows("", "", &plain);

    // The sidecar has no fields of its own.
    let of_workload = below(&sections["thanos"]["properties"]["sidecar"]).1;
    page.text.push_str(&format!("\n## Every workload\n\nSee [Workloads](workloads.md).\n{HEADER}"));
    page.rows("", "", &of_workload);
    page.of_workload = of_workload;

    let of_selector = below(&sections["monitors"]["properties"]["namespaceSelector"]).1;
    page.text.push_str(&format!("\n## Label selectors\n{HEADER}"));
    page.rows("", "", &of_selector);
    page.of_selector = of_selector;

    for (name, schema) in &sections {
        let (description, fields) = page.describe(name, schema);
        let description = description.replace(&format!(" {WORKLOAD}"), &format!("\n{WORKLOAD}"));
        let is_list = if schema["type"] == "array" { " It is a list." } else { "" };
        write!(page.text, "\n## {name}\n\n{description}{is_list}\nSee {}.\n{HEADER}", see(name).unwrap()).unwrap();
        page.rows(&format!("{name}{}.", below(schema).0), "", &fields);
    }

    page.text.push_str("\n## Default images\n\n| Program | Image |\n|---|---|\n");
    for facts in Program::ALL.iter().map(|program| program.facts()) {
        writeln!(page.text, "| `{}` | `{}` |", facts.name, facts.default_image).unwrap();
    }
    page.text
}

#[test]
fn the_golden_page_of_fields_is_the_crds() {
    let definition =
        super::definitions().into_iter().find(|it| it.spec()["names"]["kind"] == "MonitoringCluster").unwrap();
    let made = page(&definition.spec()["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]);
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(PAGE, &made).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).unwrap() == made, "docs/fields.md is stale: run with UPDATE_GOLDEN=1");
}
