//! Gets monitors and rules into Prometheus. Each cluster has one such task beside its reconciler, so that neither
//! waits for the other.

pub mod compiler;
mod fleet;
mod history;
pub mod layout;
pub mod ledger;
pub mod probe;
mod publisher;
mod record;
mod report;
mod task;

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tracing::Instrument;

use self::compiler::Compiler;
pub use self::report::Report;
use self::task::Task;
use super::Mirror;
use super::store::{Live, fingerprint};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object};
use crate::model::spec::Spec;
use crate::model::{kinds, labels};
use crate::render::Stack;

#[derive(Clone)]
pub struct Settings {
    generation: i64,
    spec: Arc<Spec>,
}

/// Delivers until it is dropped.
pub struct Delivery {
    id: ClusterId,
    uid: String,
    settings: watch::Sender<Settings>,
    report: watch::Receiver<Option<Report>>,
    task: JoinHandle<()>,
}

impl Delivery {
    /// `reported` is notified of each new report.
    pub fn start(mirror: &Arc<Mirror>, resource: &Object, spec: &Spec, reported: Arc<Notify>) -> Self {
        let (id, uid) = (ClusterId::of(resource), resource.uid().to_owned());
        let settings = watch::Sender::new(Settings { generation: resource.generation(), spec: Arc::new(spec.clone()) });
        let (sender, report) = watch::channel(None);
        let task = Task { settings: settings.subscribe(), report: sender, reported };
        let task = tokio::spawn(task.run(Arc::clone(mirror), id.clone(), uid.clone()).in_current_span());
        Self { id, uid, settings, report, task }
    }

    /// False also after a panic, so that the reconciler starts another.
    pub fn serves(&self, resource: &Object) -> bool {
        self.uid == resource.uid() && !self.task.is_finished()
    }

    pub fn update(&self, generation: i64, spec: &Spec) {
        if self.settings.borrow().generation != generation {
            self.settings.send_replace(Settings { generation, spec: Arc::new(spec.clone()) });
        }
    }

    /// None until the config is written and every ready replica has been asked.
    pub fn report(&self) -> Option<Report> {
        self.report.borrow().clone()
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        self.task.abort();
        report::export(&self.id, None);
    }
}

/// A cluster's config Secrets.
pub fn secrets(mirror: &Mirror, id: &ClusterId) -> Vec<Arc<Live>> {
    let mut secrets = mirror.store.list(kinds::SECRET, id);
    secrets.retain(|secret| secret.label(labels::ROLE) == labels::ROLE_CONFIG && !secret.is_terminating());
    secrets
}

/// The config Secrets that a spec would have, each with the fingerprint of its content. It writes nothing.
pub async fn preview(mirror: &Arc<Mirror>, stack: &Stack<'_>) -> Result<BTreeMap<Key, u64>> {
    let mut secrets = BTreeMap::new();
    if stack.spec.prometheus.enabled {
        let mut compiler =
            Compiler::restore(Arc::clone(mirror), stack.id.clone(), stack.uid.to_owned(), Arc::new(stack.spec.clone()))
                .await?;
        compiler.catch_up().await?;
        for destination in layout::Destination::all(stack.spec) {
            let wanted = compiler
                .ledger
                .buckets()
                .filter_map(|bucket| layout::secret(stack, &destination, bucket, &compiler.ledger));
            secrets.extend(wanted.map(|(secret, _)| (secret.key(), fingerprint(&secret))));
        }
    }
    Ok(secrets)
}
