//! Gets monitors and rules into Prometheus. Each cluster has one such task beside its reconciler, so that neither
//! waits for the other.

mod clock;
mod errands;
mod inspection;
mod machine;
mod pods;
mod rejections;
mod report;
mod secrets;
#[cfg(test)]
mod simulation;
mod task;

use std::sync::Arc;

use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tracing::Instrument;

pub use self::report::{Report, export};
use self::task::{Channels, Settings};
use super::write::Writer;
use crate::model::cluster::ClusterId;
use crate::model::object::Object;
use crate::model::spec::Spec;
use crate::model::status::Problem;

/// Delivers until it is dropped.
pub struct Delivery {
    uid: String,
    settings: watch::Sender<Settings>,
    report: watch::Receiver<Option<Report>>,
    start_trouble: watch::Receiver<Option<Problem>>,
    task: JoinHandle<()>,
}

impl Delivery {
    /// `reported` is notified of each new report.
    pub fn start(writer: &Writer, resource: &Object, generation: i64, spec: &Spec, reported: Arc<Notify>) -> Self {
        let (id, uid) = (ClusterId::of(resource), resource.uid().to_owned());
        let settings = watch::Sender::new(Settings { generation, spec: Arc::new(spec.clone()) });
        let (sender, report) = watch::channel(None);
        let (trouble_sender, start_trouble) = watch::channel(None);
        let channels =
            Channels { settings: settings.subscribe(), report: sender, start_trouble: trouble_sender, reported };
        let task = tokio::spawn(task::run(writer.clone(), id, uid.clone(), channels).in_current_span());
        Self { uid, settings, report, start_trouble, task }
    }

    /// False also after a panic, so that the reconciler starts another.
    pub fn serves(&self, resource: &Object) -> bool {
        self.uid == resource.uid() && !self.task.is_finished()
    }

    pub fn update(&self, generation: i64, spec: &Spec) {
        // A takeover or a hub changes the spec within one generation.
        let is_new = {
            let known = self.settings.borrow();
            known.generation != generation || *known.spec != *spec
        };
        if is_new {
            self.settings.send_replace(Settings { generation, spec: Arc::new(spec.clone()) });
        }
    }

    /// What keeps it from reading the stored config, without which it has no report.
    pub fn start_trouble(&self) -> Option<Problem> {
        self.start_trouble.borrow().clone()
    }

    /// None until the config is written and every ready replica has been asked.
    pub fn report(&self) -> Option<Report> {
        self.report.borrow().clone()
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        self.task.abort();
    }
}
