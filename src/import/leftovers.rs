//! The objects of the release that nothing else has spoken of, and the old Services that would reach our pods.

use std::collections::BTreeSet;

use serde_json::Value;

use super::draft::Draft;
use super::manifest::{Manifest, string_map};
use super::old_stack::{OldStack, Release, pod_labels};
use super::report::Verdict;
use crate::model::component::Component;
use crate::model::object::{items, text};
use crate::model::{kinds, labels};

const OURS: [&str; 8] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "ServiceAccount",
    "PodDisruptionBudget",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

pub fn account_for(old: &OldStack, draft: &mut Draft) {
    let named = BTreeSet::from_iter(draft.report.entries.iter().map(|entry| entry.subject.clone()));
    let needed = BTreeSet::from_iter(still_needed(old, draft).iter().map(ToString::to_string));
    for object in old.inventory.all() {
        let (title, is_near) = (object.to_string(), object.namespace() == old.namespace());
        if needed.contains(&title) {
            draft.report.add(object, "", Verdict::Carried, "the same object, which step 4 keeps");
        } else if named.contains(&title) || old.programs.iter().any(|(_, program)| std::ptr::eq(*program, object)) {
            continue;
        } else if let Some((verdict, remark)) = fate(old, object, is_near) {
            draft.report.add(object, "", verdict, remark);
        }
    }
    for (component, _) in &old.programs {
        let ours = draft.id.labels(component.name());
        let services = old.inventory.within("Service", old.namespace());
        for service in services.filter(|service| service.leads_to(&ours) && service.name() != "alertmanager-operated") {
            draft
                .report
                .warn(format!("{service} selects Narthex's pods too, so while both run its clients may reach either"));
        }
    }
}

fn fate(old: &OldStack, object: &Manifest, is_near: bool) -> Option<(Verdict, &'static str)> {
    let is_service_of_old = object.kind() == "Service" && old.behind(object.namespace(), object.name()).is_some();
    let is_operator = old.operator().is_some_and(|operator| {
        std::ptr::eq(operator, object)
            || (object.kind() == "Service" && object.leads_to(&pod_labels(Component::Exporter, operator)))
    });
    Some(match object.kind() {
        _ if is_service_of_old && !["", "ClusterIP"].contains(&text(&object.spec()["type"])) => {
            (Verdict::NotCarried, "Narthex's Services are of the type ClusterIP; make one of your own for its pods")
        }
        "Prometheus" | "Alertmanager" | "ThanosRuler" | "PrometheusAgent" => {
            (Verdict::NotCarried, "it is no part of this import, and needs the operator for as long as it runs")
        }
        _ if !old.owns(object) && is_near && object.container_of("grafana").is_some() => (
            Verdict::NotNeeded,
            "it is no part of the release, and stays. Point its data source at `narthex status`'s Query",
        ),
        _ if !old.owns(object) => return None,
        _ if is_operator || !object.annotation("helm.sh/hook").is_empty() => {
            (Verdict::NotNeeded, "Narthex takes the operator's place")
        }
        _ if belongs_to_what_stays(old, object) => unreplaced(old),
        _ if is_service_of_old => (Verdict::NotNeeded, "Narthex has its own; point their clients at those"),
        "Secret" | "ConfigMap" | "Endpoints" | "EndpointSlice" => {
            (Verdict::NotNeeded, "nothing that is carried over names it")
        }
        kind if OURS.contains(&kind) => (Verdict::NotNeeded, "Narthex makes those that it needs"),
        "NetworkPolicy" => {
            (Verdict::NotCarried, "Narthex's pods have other labels; write policies for them, which let Narthex in")
        }
        _ => unreplaced(old),
    })
}

fn unreplaced(old: &OldStack) -> (Verdict, &'static str) {
    match old.release {
        Release::KubePrometheus => (Verdict::NotCarried, "Narthex doesn't replace it, so keep it"),
        _ => (Verdict::NotCarried, "it goes with the release; if you need it, keep a copy"),
    }
}

/// Whether it is part of a program that Narthex doesn't replace, such as prometheus-adapter.
fn belongs_to_what_stays(old: &OldStack, object: &Manifest) -> bool {
    let name = object.label(labels::COMPONENT);
    let is_replaced = |workload: &Manifest| {
        old.programs.iter().map(|(_, program)| *program).chain(old.operator()).any(|it| std::ptr::eq(it, workload))
    };
    let mut workloads = ["Deployment", "DaemonSet", "StatefulSet"].into_iter().flat_map(|kind| old.inventory.of(kind));
    !name.is_empty() && workloads.any(|it| it.label(labels::COMPONENT) == name && old.owns(it) && !is_replaced(it))
}

/// What an uninstall would delete with the release, and would take data or monitors with it.
pub fn endangered<'a>(old: &OldStack<'a>, draft: &Draft) -> Vec<&'a Manifest> {
    let taken = string_map(draft.get("takeover.claims"));
    let kinds = [kinds::NAMESPACE, kinds::CRD, kinds::CLAIM].into_iter();
    let goes = |object: &&Manifest| old.owns(object) && object.annotation("helm.sh/resource-policy") != "keep";
    let is_empty_by_then =
        |object: &Manifest| object.kind() == kinds::CLAIM.name && taken.values().any(|it| it == object.name());
    kinds.flat_map(|kind| old.inventory.of(kind.name)).filter(goes).filter(|it| !is_empty_by_then(it)).collect()
}

/// The release's Secrets and ConfigMaps that the new cluster, a copy or another monitor names.
pub fn still_needed<'a>(old: &OldStack<'a>, draft: &Draft) -> Vec<&'a Manifest> {
    let mut names = BTreeSet::new();
    let others = old.inventory.all().filter(|object| object.monitor_kind().is_some() && !old.owns(object));
    collect_names(&draft.spec, "", &mut names);
    draft.copies.iter().for_each(|copy| collect_names(&copy["spec"], "", &mut names));
    others.for_each(|monitor| collect_names(monitor.spec(), "", &mut names));
    let candidates = ["Secret", "ConfigMap"].into_iter().flat_map(|kind| old.inventory.of(kind));
    candidates.filter(|object| old.owns(object) && names.contains(object.name())).collect()
}

fn collect_names<'a>(value: &'a Value, field: &str, names: &mut BTreeSet<&'a str>) {
    match value {
        Value::String(name) if field == "name" || field.to_ascii_lowercase().contains("secret") => {
            names.extend([name.as_str()])
        }
        Value::Object(fields) => {
            let others = fields.iter().filter(|(field, _)| *field != "exemptions");
            others.for_each(|(field, inner)| collect_names(inner, field, names));
        }
        list => items(list).iter().for_each(|item| collect_names(item, field, names)),
    }
}
