//! The settings that every workload takes.

use super::pod_template::{self, Own, is_reserved};
use super::{each, extra_args, optional};
use crate::fault::Faults;
use crate::model::StringMap;
use crate::model::workload::Workload;
use crate::syntax::{names, size};

pub fn check(path: &str, workload: Workload, own: &Own, faults: &mut Faults) {
    label_map(&format!("{path}.nodeSelector"), workload.node_selector, faults);
    label_map(&format!("{path}.labels"), workload.labels, faults);
    for key in workload.labels.keys().filter(|key| is_reserved(key)) {
        faults.add(format!("{path}.labels.{key}"), "Narthex sets this label itself; choose another");
    }
    annotations(&format!("{path}.annotations"), workload.annotations, faults);
    annotations(&format!("{path}.serviceAccountAnnotations"), workload.service_account_annotations, faults);
    extra_args::check(&format!("{path}.extraArgs"), workload.extra_args, own.flags, faults);
    each(&format!("{path}.secrets"), workload.secrets, names::dns_subdomain, faults);
    if let Some(template) = workload.pod_template {
        pod_template::check(&format!("{path}.podTemplate"), template, own, faults);
    }
    optional(&format!("{path}.priorityClassName"), workload.priority_class_name, names::dns_subdomain, faults);
    for (index, toleration) in workload.tolerations.iter().enumerate() {
        let path = format!("{path}.tolerations[{index}]");
        if !matches!(toleration.operator.as_deref(), None | Some("" | "Equal" | "Exists")) {
            faults.add(format!("{path}.operator"), "must be Equal or Exists");
        }
        if !matches!(toleration.effect.as_deref(), None | Some("" | "NoSchedule" | "PreferNoSchedule" | "NoExecute")) {
            faults.add(format!("{path}.effect"), "must be NoSchedule, PreferNoSchedule or NoExecute");
        }
    }
    let Some(resources) = workload.resources else { return };
    for (field, amounts) in [("requests", &resources.requests), ("limits", &resources.limits)] {
        for (name, amount) in amounts.iter().flatten() {
            faults.check(format!("{path}.resources.{field}.{name}"), size::check_quantity(&amount.0));
        }
    }
}

pub fn annotations(path: &str, map: &StringMap, faults: &mut Faults) {
    for key in map.keys() {
        faults.check(format!("{path}.{key}"), names::label_key(key));
    }
}

fn label_map(path: &str, map: &StringMap, faults: &mut Faults) {
    for (key, value) in map {
        faults.check(format!("{path}.{key}"), names::label_key(key).and_then(|()| names::label_value(value)));
    }
}
