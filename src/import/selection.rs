//! The operator's pair of selectors for each kind, as `monitors`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::draft::{Draft, Reading};
use super::manifest::{Inventory, Manifest, selector, string_map};
use super::old_stack::OldStack;
use super::report::Verdict;
use crate::model::component::Component;
use crate::model::monitors::Selection;
use crate::model::{StringMap, labels};
use crate::monitors::MonitorKind;
use crate::syntax::selector::{Operator, Requirement, Selector};

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

/// For each kind that something reads, the selections of all that do.
pub struct Selectors<'a> {
    by_kind: BTreeMap<MonitorKind, Vec<Selection>>,
    namespaces: BTreeMap<&'a str, StringMap>,
}

/// The operator's two fields for a kind: that for its objects' labels, and that for their namespaces'.
pub fn fields(kind: MonitorKind) -> [String; 2] {
    let stem = match kind {
        MonitorKind::ServiceMonitor => "serviceMonitor",
        MonitorKind::PodMonitor => "podMonitor",
        MonitorKind::Probe => "probe",
        MonitorKind::PrometheusRule => "rule",
        MonitorKind::ScrapeConfig => "scrapeConfig",
        MonitorKind::AlertmanagerConfig => "alertmanagerConfig",
    };
    [format!("{stem}Selector"), format!("{stem}NamespaceSelector")]
}

pub fn account_for(spec: &mut Reading, kinds: &[MonitorKind]) {
    for field in kinds.iter().flat_map(|kind| fields(*kind)) {
        spec.settle(&field, Verdict::Carried, "monitors");
    }
}

/// What keeps the old stack from loading the copies, and the monitors of Narthex's exporters.
pub fn hiding() -> [Requirement; 2] {
    [
        Requirement { key: labels::IMPORTED.into(), operator: Operator::DoesNotExist, values: Vec::new() },
        Requirement { key: labels::MANAGED_BY.into(), operator: Operator::NotIn, values: vec![labels::NARTHEX.into()] },
    ]
}

/// Without a selector the operator selects nothing, and without one for namespaces it stays in its own.
pub fn of_reader(reader: &Manifest, kind: MonitorKind) -> Result<Option<Selection>, String> {
    let read = |field: &str| match &reader.spec()[field] {
        Value::Null => Ok(None),
        written => {
            let is_known = |name: &String| ["matchLabels", "matchExpressions"].contains(&name.as_str());
            let found = selector(written).filter(|_| written.as_object().is_some_and(|all| all.keys().all(is_known)));
            found.map(Some).ok_or_else(|| {
                format!("{reader}: spec.{field}: must be a label selector, with matchLabels or matchExpressions")
            })
        }
    };
    let [objects, namespaces] = fields(kind);
    let Some(mut objects) = read(&objects)? else { return Ok(None) };
    objects.match_expressions.retain(|requirement| !hiding().contains(requirement));
    let own = || with_label(NAMESPACE_NAME, reader.namespace());
    Ok(Some(Selection { selector: objects, namespace_selector: read(&namespaces)?.unwrap_or_else(own) }))
}

fn with_label(key: &str, value: &str) -> Selector {
    Selector { match_labels: [(key.into(), value.into())].into(), ..Selector::default() }
}

impl<'a> Selectors<'a> {
    pub fn of(old: &OldStack<'a>) -> Result<Self, String> {
        let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (component, reader) in &old.programs {
            let kinds: &[MonitorKind] = match component {
                Component::Prometheus => &MonitorKind::OF_PROMETHEUS,
                Component::ThanosRuler => &[MonitorKind::PrometheusRule],
                Component::Alertmanager => &[MonitorKind::AlertmanagerConfig],
                _ => &[],
            };
            for kind in kinds {
                let known = by_kind.entry(*kind).or_default();
                let new = of_reader(reader, *kind)?.filter(|new| !known.contains(new));
                known.extend(new);
            }
        }
        Ok(Self { by_kind, namespaces: namespace_labels(old.inventory) })
    }

    /// A namespace that the input lacks is taken to match, unless the selector goes by names alone.
    pub fn select(&self, object: &Manifest) -> bool {
        let is_in = |namespaces: &Selector| match self.namespaces.get(object.namespace()) {
            Some(labels) => namespaces.matches(labels),
            None => {
                let mut by_name = namespaces.clone();
                by_name.match_labels.retain(|key, _| key == NAMESPACE_NAME);
                by_name.match_expressions.retain(|requirement| requirement.key == NAMESPACE_NAME);
                by_name.matches(&[(NAMESPACE_NAME.into(), object.namespace().into())].into())
            }
        };
        let mut selections = object.monitor_kind().and_then(|kind| self.by_kind.get(&kind)).into_iter().flatten();
        selections.any(|selection| selection.selector.matches(&object.labels()) && is_in(&selection.namespace_selector))
    }

    /// What most kinds have in common becomes the rule, and the other kinds are listed.
    pub fn carry(&self, draft: &mut Draft) {
        let mut by_kind = self.by_kind.clone();
        if draft.copies.iter().any(|copy| self.misses(copy)) {
            by_kind.values_mut().for_each(|selections| add_copies(selections, &draft.id.name));
        }
        let has_one_scope = |all: &&Vec<Selection>| {
            !all.is_empty() && all.iter().all(|it| it.namespace_selector == all[0].namespace_selector)
        };
        let sharing = |candidate: &&Vec<Selection>| by_kind.values().filter(|other| other == candidate).count();
        let common = by_kind.values().rev().filter(has_one_scope).max_by_key(sharing).cloned().unwrap_or_default();
        draft.set("monitors.selectors", Vec::from_iter(common.iter().map(|selection| &selection.selector)));
        draft.set("monitors.namespaceSelector", common.first().map(|selection| &selection.namespace_selector));
        for (kind, selections) in by_kind.iter().filter(|(_, selections)| **selections != common) {
            draft.set(&format!("monitors.kinds.{kind}"), json!(selections));
        }
        let of_jobs = MonitorKind::OF_PROMETHEUS.into_iter().filter(|kind| *kind != MonitorKind::PrometheusRule);
        if of_jobs.filter_map(|kind| by_kind.get(&kind)).all(Vec::is_empty) {
            draft.report.warn(
                "the old Prometheus selects no monitors. If you write its config yourself, put the jobs into \
                 prometheus.additionalScrapeConfigsSecret",
            );
        }
    }

    /// A copy lacks the release's labels, by which it may have been selected.
    fn misses(&self, copy: &Value) -> bool {
        let copy = Manifest(json!({"kind": copy["kind"], "metadata": copy["metadata"]}));
        copy.monitor_kind().is_some() && !self.select(&copy)
    }
}

fn add_copies(selections: &mut Vec<Selection>, cluster: &str) {
    for selection in selections.clone().into_iter().filter(|selection| !selection.selector.is_empty()) {
        let of_copies = Selection { selector: with_label(labels::IMPORTED, cluster), ..selection };
        if !selections.contains(&of_copies) {
            selections.push(of_copies);
        }
    }
}

fn namespace_labels(inventory: &Inventory) -> BTreeMap<&str, StringMap> {
    let mut namespaces = BTreeMap::new();
    for namespace in inventory.of("Namespace") {
        let mut labels = string_map(&namespace.0["metadata"]["labels"]);
        labels.insert(NAMESPACE_NAME.into(), namespace.name().into());
        namespaces.insert(namespace.name(), labels);
    }
    namespaces
}
