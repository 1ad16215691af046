//! The user's copies of the release's monitors, rules and dashboards.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::comparison::is_about_operator;
use super::draft::Draft;
use super::jobs::{self, Renamed};
use super::manifest::{Manifest, users_own};
use super::old_stack::{OldStack, Release};
use super::report::Verdict;
use super::scrub;
use super::selection::Selectors;
use crate::fault::Faults;
use crate::model::component::Component;
use crate::model::environment::Environment;
use crate::model::labels;
use crate::model::object::{items, text};
use crate::model::spec::Spec;
use crate::monitors::{self, Context, MonitorId, MonitorKind, Policy, Reader, Unchecked, routing};
use crate::render::alerts;
use crate::render::grafana::user_dashboards::LABEL;

const LONGEST_NAME: usize = 253;
/// The operator's alert for objects that it rejects, and ours.
const REJECTED: (&str, &str) = ("PrometheusOperatorRejectedResources", "MonitorsRejected");

/// In PromQL, or in PromQL inside JSON.
static JOB_MATCHER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(\bjob\s*(?:=~|!~|!=|=)\s*\\?["'])([^"'\\]*)"#).ok());

pub fn copy(old: &OldStack, selectors: &Selectors, renamed: &Renamed, draft: &mut Draft) {
    let mut alerts_of_rejections = false;
    let replaced = BTreeSet::from_iter(items(draft.get("monitors.excluded")).iter().map(|path| text(path).to_owned()));
    for object in MonitorKind::ALL.iter().flat_map(|kind| old.inventory.of(kind.name())) {
        if replaced.contains(&jobs::path_of(object)) {
            continue;
        }
        let written = object.spec().to_string();
        match (old.owns(object), selectors.select(object)) {
            (true, true) => {
                alerts_of_rejections |= written.contains(REJECTED.0);
                copy_monitor(old, object, renamed, draft);
            }
            (true, false) => draft.report.add(object, "", Verdict::NotNeeded, "the old stack doesn't select it"),
            (false, true) if with_new_jobs(&written, renamed) != written => {
                draft.report.warn(format!(
                    "{object} is your own, and selects a job that gets another name: {}",
                    listed(renamed)
                ));
            }
            (false, _) => {}
        }
    }
    default_alerts(alerts_of_rejections, draft);
    for object in old.inventory.of("ConfigMap").filter(|object| old.owns(object) && is_dashboard(old, object)) {
        let mut copy = unowned(object, draft);
        copy["metadata"]["labels"][LABEL] = json!(Some(object.label(LABEL)).filter(|it| !it.is_empty()).unwrap_or("1"));
        let files = object.data().into_iter();
        let files = files.map(|(key, file)| (key, json!(with_new_jobs(&String::from_utf8_lossy(&file), renamed))));
        copy["data"] = Value::Object(files.collect());
        keep(object, copy, draft);
    }
    if !renamed.is_empty() && !draft.copies.is_empty() {
        draft.report.warn(format!("these jobs get other names, which the copies use: {}", listed(renamed)));
    }
}

fn listed(renamed: &Renamed) -> String {
    Vec::from_iter(renamed.iter().map(|(old, new)| format!("{old} becomes {new}"))).join(", ")
}

/// Ours would page for what the old rules page for already, or for what nobody asked to be paged for.
fn default_alerts(of_rejections: bool, draft: &mut Draft) {
    if !of_rejections {
        return draft.set("alerting.defaultAlerts.enabled", false);
    }
    let mut spec = Spec::default();
    spec.alerting.default_alerts.groups.insert("cluster".into(), false);
    let others = Vec::from_iter(alerts::enabled_names(&spec).into_iter().filter(|name| *name != REJECTED.1));
    draft.set("alerting.defaultAlerts", json!({"groups": spec.alerting.default_alerts.groups, "disabled": others}));
}

fn is_dashboard(old: &OldStack, config_map: &Manifest) -> bool {
    let volumes = old.program(Component::Grafana).into_iter().flat_map(|grafana| items(&grafana.pod_spec()["volumes"]));
    let is_mounted = volumes.into_iter().any(|volume| volume["configMap"]["name"] == config_map.name());
    let keys = Vec::from_iter(config_map.0["data"].as_object().into_iter().flat_map(|data| data.keys()));
    config_map.0["metadata"]["labels"].get(LABEL).is_some()
        || (is_mounted && !keys.is_empty() && keys.iter().all(|key| key.ends_with(".json")))
}

/// Its type and metadata. It has a name of its own, or it would go with the release all the same.
fn unowned(object: &Manifest, draft: &Draft) -> Value {
    let mut labels = users_own(&object.0["metadata"]["labels"]);
    labels.insert(labels::IMPORTED.into(), draft.id.name.clone());
    let name = String::from_iter(draft.id.child_name(object.name()).chars().take(LONGEST_NAME));
    let mut metadata =
        json!({"name": name.trim_end_matches(['-', '.']), "namespace": object.namespace(), "labels": labels});
    let mut annotations = users_own(&object.0["metadata"]["annotations"]);
    annotations.remove("prometheus-operator-validated");
    if !annotations.is_empty() {
        metadata["annotations"] = json!(annotations);
    }
    json!({"apiVersion": object.0["apiVersion"], "kind": object.kind(), "metadata": metadata})
}

fn keep(object: &Manifest, copy: Value, draft: &mut Draft) {
    draft.report.add(object, "", Verdict::Carried, text(&copy["metadata"]["name"]));
    draft.copies.push(copy);
}

fn copy_monitor(old: &OldStack, object: &Manifest, renamed: &Renamed, draft: &mut Draft) {
    jobs::exclude(object, draft);
    let (mut copy, mut spec) = (unowned(object, draft), object.spec().clone());
    if object.monitor_kind() == Some(MonitorKind::PrometheusRule) && !corrected_rules(object, &mut spec, renamed, draft)
    {
        return;
    }
    keep_job_label(object, &mut spec);
    if object.monitor_kind() != Some(MonitorKind::PrometheusRule) {
        scrub::copy(object, &mut spec, &mut draft.report);
    }
    copy["spec"] = spec;
    let exemptions = draft.slot("monitors.enforced.exemptions").as_array_mut().into_iter().flatten();
    let own = json!({"kind": object.kind(), "namespace": object.namespace(), "name": object.name()});
    exemptions.filter(|exemption| **exemption == own).for_each(|it| it["name"] = copy["metadata"]["name"].clone());
    if let Some(service) = jobs::services_of(old, object).into_iter().find(|service| old.owns(service))
        && matches!(old.release, Release::Helm { .. })
        && object.monitor_kind() == Some(MonitorKind::ServiceMonitor)
    {
        draft.report.warn(format!("the copy of {object} needs {service}, which goes with the release"));
    }
    keep(object, copy, draft);
}

/// These kinds' `job` label is made of the object's name.
fn keep_job_label(object: &Manifest, spec: &mut Value) {
    let path = format!("{}/{}", object.namespace(), object.name());
    let Some(fields) = spec.as_object_mut() else { return };
    match object.monitor_kind() {
        Some(kind @ (MonitorKind::Probe | MonitorKind::ScrapeConfig)) => {
            let prefix = if kind == MonitorKind::Probe { "probe" } else { "scrapeConfig" };
            fields.entry("jobName").or_insert(json!(format!("{prefix}/{path}")));
        }
        Some(MonitorKind::PodMonitor) if !fields.contains_key("jobLabel") => {
            let endpoints = fields.get_mut("podMetricsEndpoints").and_then(Value::as_array_mut).into_iter().flatten();
            for endpoint in endpoints.filter(|endpoint| endpoint.is_object()) {
                let first = json!({"action": "replace", "targetLabel": "job", "replacement": path});
                endpoint["relabelings"] = json!([&[first], items(&endpoint["relabelings"])].concat());
            }
        }
        _ => {}
    }
}

/// Returns whether any rule is left.
fn corrected_rules(object: &Manifest, spec: &mut Value, renamed: &Renamed, draft: &mut Draft) -> bool {
    const WHY: &str = "it watches the operator or its reloaders, which go";
    let Some(groups) = spec.get_mut("groups").and_then(Value::as_array_mut) else { return true };
    let mut dropped = Vec::new();
    groups.retain_mut(|group| {
        let Some(rules) = group.get_mut("rules").and_then(Value::as_array_mut).filter(|it| !it.is_empty()) else {
            return true;
        };
        dropped.extend(rules.extract_if(.., |rule| is_about_operator(text(&rule["expr"]))));
        for (field, value) in rules.iter_mut().filter_map(Value::as_object_mut).flatten() {
            let texts = match value {
                Value::Object(annotations) if field == "annotations" => annotations.values_mut().collect(),
                expr if field == "expr" => vec![expr],
                _ => Vec::new(),
            };
            texts.into_iter().filter(|it| it.is_string()).for_each(|it| *it = json!(with_new_jobs(text(it), renamed)));
        }
        let is_left = |old: &&String| rules.iter().any(|rule| text(&rule["expr"]).contains(&format!("\"{old}")));
        for old in renamed.keys().filter(is_left) {
            draft
                .report
                .warn(format!("the copy of {object} still names {old}, in a pattern or another label; correct that"));
        }
        !rules.is_empty()
    });
    if groups.is_empty() && !dropped.is_empty() {
        draft.report.add(object, "", Verdict::NotNeeded, WHY);
        return false;
    }
    for rule in dropped {
        let name = rule["alert"].as_str().unwrap_or(text(&rule["record"]));
        draft.report.add(object, &format!("the rule {name}"), Verdict::NotNeeded, WHY);
    }
    true
}

fn with_new_jobs(text: &str, renamed: &Renamed) -> String {
    let rename = |found: &Captures| {
        let jobs = found[2].split('|').map(|job| renamed.get(job).copied().unwrap_or(job));
        format!("{}{}", &found[1], Vec::from_iter(jobs).join("|"))
    };
    JOB_MATCHER.as_ref().map_or(text.into(), |matcher| matcher.replace_all(text, rename).into_owned())
}

/// Compiles what the new cluster will load. The operator lets every namespace name files, so those that do keep that
/// right. A copy that Narthex would reject is left out.
pub fn judge(old: &OldStack, selectors: &Selectors, spec: &Spec, draft: &mut Draft) {
    let (home, environment) = (old.namespace(), Environment::default());
    let policies = [Policy::new(home, spec, &environment), Policy::of_alertmanager(home, spec, &environment)];
    let denies_files = old.prometheus.spec()["arbitraryFSAccessThroughSMs"]["deny"] == true;
    let verdict = |object: &Manifest, draft: &mut Draft| -> Result<(), Faults> {
        let Some(kind) = object.monitor_kind() else { return Ok(()) };
        let id = MonitorId::new(kind, object.namespace(), object.name());
        let policy = &policies[usize::from(kind.reader() == Reader::Alertmanager)];
        let compile = |context: Context| match (kind.reader(), object.spec().to_string()) {
            (Reader::Alertmanager, json) => {
                routing::compile(&id, &json, &spec.alerting.alertmanager_configs, &context).map(drop)
            }
            (Reader::Prometheus, json) => monitors::compile(kind, &id.namespace, &id.name, &json, &context).map(drop),
        };
        let Err(faults) = compile(policy.context_of(&id, &Unchecked)) else { return Ok(()) };
        if denies_files {
            return Err(faults);
        }
        compile(Context { file_access: true, ..policy.context_of(&id, &Unchecked) })?;
        draft.push("monitors.fileAccessNamespaces", object.namespace());
        Ok(())
    };
    for copy in std::mem::take(&mut draft.copies).into_iter().map(Manifest) {
        let Err(faults) = verdict(&copy, draft) else {
            draft.copies.push(copy.0);
            continue;
        };
        let of_copy = draft.report.entries.iter_mut().filter(|entry| entry.remark == copy.name());
        for entry in
            of_copy.filter(|entry| entry.subject.starts_with(&format!("{} {}/", copy.kind(), copy.namespace())))
        {
            (entry.verdict, entry.remark) =
                (Verdict::NotCarried, format!("correct this, and copy it yourself: {faults}"));
        }
    }
    let others = MonitorKind::ALL.iter().flat_map(|kind| old.inventory.of(kind.name()));
    for object in
        others.filter(|object| selectors.select(object) && !spec.monitors.excluded.contains(&jobs::path_of(object)))
    {
        if let Err(faults) = verdict(object, draft) {
            draft.report.warn(format!("Narthex would reject {object}: {faults}"));
        }
    }
    if !old.prometheus.is_live() && !denies_files {
        draft.report.warn(
            "only the monitors in the input were checked. Another namespace's that name files, such as \
             bearerTokenFile, need monitors.fileAccessNamespaces",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_job_names_change() {
        let renamed = Renamed::from([("old".to_owned(), "new")]);
        let text = r#"a{job="old", cronjob="old"} + b{job =~ 'x|old', pod="old"} + c{job!=\"old\"} + d{job="older"}"#;
        let expected =
            r#"a{job="new", cronjob="old"} + b{job =~ 'x|new', pod="old"} + c{job!=\"new\"} + d{job="older"}"#;
        assert_eq!(with_new_jobs(text, &renamed), expected);
    }
}
