//! The task of one cluster: when to reconcile.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, info_span, warn};

use super::catalog::CatalogChange;
use super::reconcile::Reconciler;
use super::{Mirror, prune};
use crate::metrics::METRICS;
use crate::model::cluster::ClusterId;
use crate::model::{kinds, labels};

/// Events within this time of a pass share the next one. The first event after a quiet spell waits for nothing.
const SPACING: Duration = Duration::from_millis(50);
const NEVER: Duration = Duration::from_secs(24 * 3600);

pub fn has_work(mirror: &Mirror, id: &ClusterId) -> bool {
    mirror.runs(&id.namespace) && (mirror.store.get(&id.key()).is_some() || !prune::leftovers(mirror, id).is_empty())
}

pub fn backoff() -> ExponentialBuilder {
    let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100));
    delays.with_max_delay(Duration::from_secs(5)).with_jitter().without_max_times()
}

/// Runs until nothing of the cluster is left.
pub async fn run(mirror: Arc<Mirror>, id: ClusterId) {
    let span = info_span!("cluster", name = %id);
    run_in_span(mirror, id).instrument(span).await;
}

async fn run_in_span(mirror: Arc<Mirror>, id: ClusterId) {
    let (mut objects, mut catalog) = (mirror.store.subscribe(), mirror.catalog.subscribe());
    let mut reconciler = Reconciler::new(Arc::clone(&mirror), id.clone());
    let (wake, mut failing) = (reconciler.waker(), mirror.failing.subscribe());
    let mut delays = backoff().build();
    while has_work(&mirror, &id) {
        let started = Instant::now();
        let outcome = reconciler.pass().await;
        METRICS.reconcile_seconds.observe(started.elapsed().as_secs_f64());
        let result = if outcome.is_ok() { "ok" } else { "error" };
        METRICS.reconciles.get_or_create(&vec![("result", result.into())]).inc();
        let (spacing, again) = match outcome {
            Ok(again) => {
                delays = backoff().build();
                (SPACING, again.unwrap_or(NEVER))
            }
            Err(error) => {
                warn!(%error, "reconcile failed, retrying");
                let delay = delays.next().unwrap_or(SPACING);
                (delay, delay)
            }
        };
        let soonest = Instant::now() + spacing;
        let mut due = Instant::now() + again;
        loop {
            let relevant = tokio::select! {
                biased;
                () = sleep_until(due) => break,
                () = wake.notified() => true,
                _ = failing.changed() => true,
                change = objects.recv() => match change {
                    Ok(live) if live.cluster.as_ref() != Some(&id) => false,
                    Ok(live) if live.kind == kinds::MONITORING_CLUSTER => {
                        reconciler.saw(live);
                        true
                    }
                    Ok(live) => live.label(labels::ROLE) != labels::ROLE_CONFIG,
                    Err(RecvError::Lagged(_) | RecvError::Closed) => true,
                },
                change = catalog.recv() => match change {
                    Ok(CatalogChange::Reference(reference)) => reconciler.uses(&reference),
                    Ok(_) => false,
                    Err(_) => true,
                },
            };
            if relevant {
                due = due.min(soonest);
            }
        }
    }
}
