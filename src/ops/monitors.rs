//! The state of each monitor and rule object. Any replica can tell: it compiles as the controller does, starting
//! from the stored config.

use std::sync::Arc;

use super::{Error, Ops, Result};
use crate::controller::catalog::{MonitorId, Unselected};
use crate::controller::delivery::compiler::Compiler;
use crate::controller::delivery::ledger::EntryId;
use crate::model::cluster::ClusterId;
use crate::monitors::Compiled;
use crate::validate;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MonitorState {
    Active,
    Stale,
    Rejected,
    NotSelected(Unselected),
}

pub struct MonitorReport {
    pub id: MonitorId,
    pub state: MonitorState,
    pub message: String,
    /// The names of its jobs in the config.
    pub jobs: Vec<String>,
    pub rules: usize,
}

impl Ops {
    pub async fn monitors(&self, id: &ClusterId) -> Result<Vec<MonitorReport>> {
        let _compiling = self.compiles.acquire().await;
        let compiler = self.compile(id).await?;
        Ok(self.mirror.catalog.ids().into_iter().filter_map(|monitor| report(&compiler, monitor)).collect())
    }

    pub(super) async fn compile(&self, id: &ClusterId) -> Result<Compiler> {
        let resource = self.resource(id).await?.ok_or_else(|| Error::not_installed(id))?;
        let spec = validate::parse(&resource.json["spec"], &self.mirror.environment)
            .map_err(|faults| Error::Precondition(format!("the configuration of cluster {id} is invalid: {faults}")))?;
        if !spec.prometheus.enabled {
            return Err(Error::Precondition(format!(
                "cluster {id} loads no monitors while prometheus.enabled is false"
            )));
        }
        let mut compiler =
            Compiler::restore(Arc::clone(&self.mirror), id.clone(), resource.uid().to_owned(), Arc::new(spec)).await?;
        compiler.catch_up().await?;
        Ok(compiler)
    }
}

/// None when the object doesn't exist.
pub(super) fn report(compiler: &Compiler, id: MonitorId) -> Option<MonitorReport> {
    let catalog = &compiler.mirror.catalog;
    let selection = catalog.selection(&compiler.id, &compiler.spec, &id, &catalog.get(&id)?);
    let entry = EntryId::Monitor(id.clone());
    let parts = compiler.ledger.get(&entry).and_then(|entry| entry.output.as_ref()).map(|output| &output.parts[..]);
    let (state, message) = match (selection, compiler.faults.get(&entry)) {
        (Err(why), _) => (MonitorState::NotSelected(why), unselected(why).to_owned()),
        (_, Some(fault)) => (if parts.is_some() { MonitorState::Stale } else { MonitorState::Rejected }, fault.clone()),
        (_, None) => (MonitorState::Active, String::new()),
    };
    let parts = parts.unwrap_or_default();
    let jobs = parts.iter().flat_map(Compiled::jobs).map(|job| job.name().to_owned()).collect();
    Some(MonitorReport { id, state, message, jobs, rules: parts.iter().map(Compiled::rule_count).sum() })
}

fn unselected(why: Unselected) -> &'static str {
    match why {
        Unselected::Namespace => "its namespace's labels don't match monitors.namespaceSelector",
        Unselected::Labels => "its labels match none of monitors.selectors",
        Unselected::OtherCluster => "it belongs to an exporter of another cluster",
    }
}
