//! The section `monitors`. Scrape classes are checked where they are compiled.

use super::{each, interval, known_key, label_name, optional};
use crate::fault::Faults;
use crate::model::monitors::{Enforced, Monitors};
use crate::monitors::{ENFORCED, MonitorKind};
use crate::syntax::decode::join;
use crate::syntax::{names, size};

/// Prometheus or Narthex gives these a meaning of their own.
const TAKEN_LABELS: [&str; 6] = ["alertname", "alertstate", "instance", "job", "le", "quantile"];

pub fn check(monitors: &Monitors, faults: &mut Faults) {
    for (index, selector) in monitors.selectors.iter().enumerate() {
        selector.validate(&format!("monitors.selectors[{index}]"), faults);
    }
    monitors.namespace_selector.validate("monitors.namespaceSelector", faults);
    for (kind, selections) in &monitors.kinds {
        let path = join("monitors.kinds", kind);
        faults.check(&path, known_key(kind, &MonitorKind::ALL.map(MonitorKind::name)));
        for (index, selection) in selections.iter().enumerate() {
            selection.selector.validate(&format!("{path}[{index}].selector"), faults);
            selection.namespace_selector.validate(&format!("{path}[{index}].namespaceSelector"), faults);
        }
    }
    each("monitors.excluded", &monitors.excluded, object_path, faults);
    each("monitors.fileAccessNamespaces", &monitors.file_access_namespaces, names::dns_label, faults);
    enforced(&monitors.enforced, faults);
}

fn object_path(path: &str) -> Result<(), String> {
    let [kind, namespace, name] = Vec::from_iter(path.split('/'))[..] else {
        return Err("must be KIND/NAMESPACE/NAME, such as PrometheusRule/shop/tills".into());
    };
    known_key(kind, &MonitorKind::ALL.map(MonitorKind::name)).map_err(|why| format!("its kind {why}"))?;
    names::dns_label(namespace).and(names::dns_subdomain(name))
}

fn enforced(enforced: &Enforced, faults: &mut Faults) {
    let at = |field: &str| format!("{ENFORCED}.{field}");
    optional(&at("bodySizeLimit"), &enforced.body_size_limit, size::prometheus_bytes, faults);
    optional(&at("namespaceLabel"), &enforced.namespace_label, namespace_label, faults);
    if !["", "0s"].contains(&&*enforced.min_interval) {
        interval(&at("minInterval"), &enforced.min_interval, faults);
    }
    for (index, exemption) in enforced.exemptions.iter().enumerate() {
        let at = |field: &str| at(&format!("exemptions[{index}].{field}"));
        faults.check(at("namespace"), names::dns_label(&exemption.namespace));
        optional(&at("kind"), &exemption.kind, limited_kind, faults);
        optional(&at("name"), &exemption.name, names::dns_subdomain, faults);
    }
}

fn namespace_label(name: &str) -> Result<(), String> {
    if TAKEN_LABELS.contains(&name) {
        return Err("has another meaning to Prometheus; use a label such as namespace".into());
    }
    label_name(name)
}

fn limited_kind(name: &str) -> Result<(), String> {
    let kinds = MonitorKind::OF_PROMETHEUS;
    if MonitorKind::parse(name).is_some_and(|kind| kinds.contains(&kind)) {
        return Ok(());
    }
    Err(format!("must be one of {}", kinds.map(MonitorKind::name).join(", ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::validate::faulty_paths;

    #[test]
    fn each_bad_limit_is_named() {
        let exemptions = json!([{"kind": "Pod", "name": "A"}, {"namespace": "a", "kind": "probes"}]);
        let enforced =
            json!({"bodySizeLimit": "9", "namespaceLabel": "job", "minInterval": "soon", "exemptions": exemptions});
        let paths = faulty_paths(json!({"monitors": {"enforced": enforced}})).join(" ");
        assert_eq!(
            paths.replace("monitors.enforced.", ""),
            "bodySizeLimit namespaceLabel minInterval exemptions[0].namespace exemptions[0].kind exemptions[0].name"
        );
    }

    #[test]
    fn classes_need_distinct_names_and_one_default() {
        let classes = json!([{"name": "a", "default": true}, {"name": "a", "default": true}, {"relabelings": [{}]}]);
        let paths = faulty_paths(json!({"monitors": {"scrapeClasses": classes}})).join(" ");
        assert_eq!(
            paths.replace("monitors.scrapeClasses", ""),
            "[1].name [1].default [2].name [2].relabelings[0].targetLabel"
        );
    }

    #[test]
    fn kinds_and_excluded_objects_are_named_in_full() {
        let kinds = json!({"probes": [], "Probe": [{"selector": {"matchLabels": {"a": "b c"}}}]});
        let paths = faulty_paths(json!({"monitors": {"kinds": kinds, "excluded": ["Probe/a/b", "a/b", "Pod/a/b"]}}));
        assert_eq!(
            paths.join(" ").replace("monitors.", ""),
            "kinds.Probe[0].selector.matchLabels.a kinds.probes excluded[1] excluded[2]"
        );
    }
}
