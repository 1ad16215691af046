//! The task of one cluster: when to reconcile.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, broadcast, watch};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, info_span, warn};

use super::pass::{Ending, Reconciler};
use crate::controller::write::Writer;
use crate::k8s::Query;
use crate::k8s::retry::Backoff;
use crate::metrics::METRICS;
use crate::mirror::Mirror;
use crate::mirror::monitors::CatalogChange;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::plan::surplus;

/// Events within this time of a pass share the next one. The first event after a quiet spell waits for nothing.
const SPACING: Duration = Duration::from_millis(50);
const NEVER: Duration = Duration::from_secs(24 * 3600);

/// All that can call for another pass.
struct Triggers {
    id: ClusterId,
    wake: Arc<Notify>,
    objects: broadcast::Receiver<Arc<Live>>,
    catalog: broadcast::Receiver<CatalogChange>,
    failing_watches: watch::Receiver<Vec<Query>>,
    crd_trouble: watch::Receiver<Option<Problem>>,
    adapter_trouble: watch::Receiver<Option<Problem>>,
}

pub fn has_work(mirror: &Mirror, id: &ClusterId) -> bool {
    let has_leftovers = || !surplus::leftovers(mirror.store.children(id)).is_empty();
    mirror.runs(&id.namespace) && (mirror.store.get(&id.key()).is_some() || has_leftovers())
}

/// Runs until nothing of the cluster is left.
pub async fn run(writer: Writer, id: ClusterId) {
    let span = info_span!("cluster", name = %id);
    run_in_span(writer, id).instrument(span).await;
}

async fn run_in_span(writer: Writer, id: ClusterId) {
    let mirror = Arc::clone(&writer.mirror);
    let mut triggers = Triggers {
        id: id.clone(),
        wake: Arc::default(),
        objects: mirror.store.subscribe(),
        catalog: mirror.catalog.subscribe(),
        failing_watches: mirror.watches.subscribe(),
        crd_trouble: mirror.crd_trouble.subscribe(),
        adapter_trouble: mirror.adapter_trouble.subscribe(),
    };
    let verdicts = writer.verdicts.clone();
    let mut reconciler = Reconciler::new(writer, id.clone(), Arc::clone(&triggers.wake));
    let mut backoff = Backoff::default();
    while has_work(&mirror, &id) {
        let started = Instant::now();
        let Ending { again, to_retry, has_failed } = reconciler.pass().await;
        METRICS.reconcile_seconds.observe(started.elapsed().as_secs_f64());
        let result = if has_failed { "error" } else { "ok" };
        METRICS.reconciles.get_or_create(&vec![("result", result.into())]).inc();
        if let Some(error) = to_retry {
            warn!(%error, "reconcile failed, retrying");
            let delay = backoff.delay();
            triggers.wait(&mut reconciler, delay, delay).await;
        } else {
            backoff.reset();
            triggers.wait(&mut reconciler, SPACING, again.unwrap_or(NEVER)).await;
        }
    }
    // A cluster that leaves nothing behind gets no pass after its deletion.
    verdicts.withdraw(&id);
}

impl Triggers {
    async fn wait(&mut self, reconciler: &mut Reconciler, at_least: Duration, at_most: Duration) {
        let soonest = Instant::now() + at_least;
        let mut due = Instant::now() + at_most;
        loop {
            let is_relevant = tokio::select! {
                biased;
                () = sleep_until(due) => return,
                () = self.wake.notified() => true,
                Ok(()) = self.failing_watches.changed() => true,
                Ok(()) = self.crd_trouble.changed() => true,
                Ok(()) = self.adapter_trouble.changed() => true,
                change = self.objects.recv() => match change {
                    Ok(live) if live.cluster.as_ref() != Some(&self.id) => false,
                    Ok(live) if live.kind == kinds::MONITORING_CLUSTER => {
                        reconciler.saw(live);
                        true
                    }
                    Ok(live) => live.label(labels::ROLE) != labels::ROLE_CONFIG,
                    Err(RecvError::Lagged(_) | RecvError::Closed) => true,
                },
                change = self.catalog.recv() => match change {
                    Ok(CatalogChange::Reference(reference)) => reconciler.uses(&reference),
                    Ok(CatalogChange::Namespace(name)) => reconciler.uses_labels_of(&name),
                    Ok(CatalogChange::Monitor(_)) => false,
                    Err(_) => true,
                },
            };
            if is_relevant {
                due = due.min(soonest);
            }
        }
    }
}
