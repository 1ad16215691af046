//! Turns a stack of prometheus-operator into a MonitoringCluster, the user's copies of its content, and a report.

mod alertmanager;
pub mod comparison;
mod content;
mod draft;
mod exporters;
mod grafana;
mod ingress;
mod jobs;
mod leftovers;
mod manifest;
mod old_stack;
mod operated;
mod placement;
mod pod_template;
mod prometheus;
mod report;
mod ruler;
mod scrub;
mod selection;
mod settle;
mod steps;
#[cfg(test)]
mod tests;
mod thanos;
mod volumes;

use serde_json::{Value, json};

use self::draft::Draft;
pub use self::manifest::{Inventory, OPERATED_KINDS};
use self::old_stack::OldStack;
pub use self::old_stack::{Choice, choose};
use crate::model::cluster::ClusterId;
use crate::model::object::Object;
use crate::validate;

pub struct Imported {
    /// The MonitoringCluster comes first.
    pub objects: Vec<Value>,
    /// Its lines. They end with the steps of the move.
    pub report: Vec<String>,
}

pub fn import(inventory: &Inventory, choice: &Choice) -> Result<Imported, String> {
    let old = OldStack::find(inventory, choice)?;
    let id = ClusterId::new(old.namespace(), &choice.cluster);
    validate::cluster_id(&id)
        .map_err(|faults| format!("the new cluster's {faults}; check --cluster and --namespace"))?;
    old.leaves_room_for(&id)?;

    let mut draft = Draft::new(id);
    let selectors = selection::Selectors::of(&old)?;
    prometheus::carry(&old, &mut draft);
    alertmanager::carry(&old, &mut draft);
    ruler::carry(&old, &mut draft);
    thanos::carry_compactor(&old, &mut draft);
    grafana::carry(&old, &mut draft);
    exporters::carry(&old, &mut draft);
    ingress::carry(&old, &mut draft);
    let renamed_jobs = jobs::replace_monitors(&old, &selectors, &mut draft);
    content::copy(&old, &selectors, &renamed_jobs, &mut draft);
    selectors.carry(&mut draft);
    draft.set("takeover.sideBySide", true);

    scrub::inline_credentials(&mut draft);
    let spec = settle::until_valid(&mut draft)?;
    content::judge(&old, &selectors, &spec, &mut draft);
    settle::without_defaults(&mut draft.spec);
    volumes::warn_of_size_limit(&spec, &mut draft);
    leftovers::account_for(&old, &mut draft);

    let mut report = draft.report.lines();
    report.extend(steps::of(&old, &draft));
    let cluster = Object::new(&draft.id.key(), json!({"spec": draft.spec}));
    Ok(Imported { objects: [cluster.json].into_iter().chain(draft.copies).collect(), report })
}
