//! What has been gathered for a plan, before it is rendered.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::Notify;

use crate::mirror::namespaces::NamespaceGuards;
use crate::mirror::on_demand::WatchGuards;
use crate::mirror::references::ReferenceGuards;
use crate::model::status::Problem;
use crate::monitors::{MonitorReport, Source};
use crate::render::Inputs;

pub struct Draft {
    pub inputs: Inputs,
    pub problems: Vec<Problem>,
    /// Components whose inputs are unusable. What runs of them is neither changed nor pruned.
    pub frozen: BTreeSet<String>,
    /// Each AlertmanagerConfig. None while they can't be listed.
    pub routing: Option<Vec<Routed>>,
    pub guards: Guards,
}

impl Default for Draft {
    fn default() -> Self {
        let (inputs, problems, frozen, guards) = Default::default();
        Self { inputs, problems, frozen, routing: Some(Vec::new()), guards }
    }
}

/// What has become of this version of an AlertmanagerConfig.
pub struct Routed {
    pub report: MonitorReport,
    pub source: Arc<Source>,
}

/// What was read for a plan. It stays watched while this lives, because a change to it calls for a new plan.
#[derive(Default)]
pub struct Guards {
    pub references: ReferenceGuards,
    pub namespaces: NamespaceGuards,
    pub watches: WatchGuards,
}

impl Guards {
    pub fn waking(self, waker: &Arc<Notify>) -> Self {
        Self { watches: self.watches.waking(waker), ..self }
    }
}

impl Draft {
    /// Reports a problem, and keeps its component as it runs.
    pub(super) fn freeze(&mut self, problem: Problem) {
        self.frozen.insert(problem.component.clone());
        self.problems.push(problem);
    }
}
