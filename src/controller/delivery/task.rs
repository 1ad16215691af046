//! The loop of one cluster's delivery: when to publish, probe and report.

use std::sync::Arc;
use std::time::Duration;

use backon::BackoffBuilder;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

use super::Settings;
use super::compiler::Compiler;
use super::publisher::Publisher;
use super::report::{self, Report};
use crate::controller::outage::Outage;
use crate::controller::{Mirror, cluster};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::status::Problem;

/// Edits within this time of a publication share the next one. The first edit after a quiet spell waits for nothing.
const BATCH: Duration = Duration::from_millis(400);
const WHILE_BLOCKED: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(3600);

pub struct Task {
    pub settings: watch::Receiver<Settings>,
    pub report: watch::Sender<Option<Report>>,
    pub reported: Arc<Notify>,
}

impl Task {
    pub async fn run(mut self, mirror: Arc<Mirror>, id: ClusterId, uid: String) {
        let (mut objects, mut catalog) = (mirror.store.subscribe(), mirror.catalog.subscribe());
        let settings = self.settings.borrow_and_update().clone();
        let mut delays = cluster::backoff().build();
        let mut publisher = loop {
            match Compiler::restore(Arc::clone(&mirror), id.clone(), uid.clone(), Arc::clone(&settings.spec)).await {
                Ok(compiler) => break Publisher::new(compiler, &settings),
                Err(error) => warn!(%error, "reading the stored config failed, retrying"),
            }
            sleep(delays.next().unwrap_or(BATCH)).await;
        };
        publisher.confirm_restored().await;
        let mut background = JoinSet::new();
        let mut next_publication = Instant::now();
        let mut outage = Outage::default();
        loop {
            let outcome = step(&mut publisher, &mut next_publication).await;
            // A step between two publications succeeds without having tried.
            let is_lasting = (outcome.is_err() || !publisher.has_work()) && outage.lasts(outcome.is_err());
            let mut due = match outcome {
                Ok(due) => {
                    delays = cluster::backoff().build();
                    due
                }
                Err(error) => {
                    warn!(%error, "delivering the config failed, retrying");
                    if error.is_permanent() {
                        publisher.obstacle = Some(Problem::stalled(
                            crate::model::component::Component::Prometheus.name(),
                            "Refused",
                            error.to_string(),
                        ));
                    } else if is_lasting {
                        let message = format!("a request keeps failing, so changes don't reach Prometheus: {error}");
                        publisher.obstacle = Some(Problem::waiting("delivery", "DeliveryFailing", message));
                    }
                    next_publication = Instant::now() + delays.next().unwrap_or(BATCH);
                    next_publication
                }
            };
            report::warn_of_rejections(&mut publisher.compiler, &mut background);
            self.tell(&publisher);
            loop {
                let soonest = tokio::select! {
                    biased;
                    () = sleep_until(due) => break,
                    Ok(()) = self.settings.changed() => {
                        publisher.configure(&self.settings.borrow_and_update());
                        next_publication = Instant::now();
                        Some(next_publication)
                    }
                    Some(Ok((run, observation))) = publisher.fleet.probes.join_next() => {
                        publisher.fleet.sighted(&run, observation);
                        Some(Instant::now())
                    }
                    change = catalog.recv() => {
                        match change {
                            Ok(change) => publisher.compiler.note(change),
                            Err(RecvError::Lagged(_) | RecvError::Closed) => publisher.compiler.all_due(),
                        }
                        publisher.has_work().then_some(next_publication)
                    }
                    change = objects.recv() => match change {
                        Ok(live) if live.cluster.as_ref() != Some(&id) => None,
                        Ok(live) if live.kind == kinds::POD => Some(Instant::now()),
                        Ok(live) if ![kinds::SECRET, kinds::STATEFUL_SET].contains(&live.kind) => None,
                        change => {
                            publisher.saw(change.ok().map(|live| live.key()).as_ref());
                            Some(Instant::now())
                        }
                    },
                    Some(_) = background.join_next() => None,
                };
                due = due.min(soonest.unwrap_or(due));
            }
        }
    }

    fn tell(&self, publisher: &Publisher) {
        let has_looked = publisher.compiler.ledger.published > 0 && publisher.fleet.is_surveyed();
        if !has_looked && publisher.obstacle.is_none() && self.report.borrow().is_none() {
            return;
        }
        let report = Report::of(publisher);
        // Replicas load a change a moment apart, and that moment is not worth a write to the status.
        let is_news = |told: &Report| match publisher.has_just_written() && told.replicas.len() == report.replicas.len()
        {
            true => *told != Report { replicas: told.replicas.clone(), ..report.clone() },
            false => *told != report,
        };
        if self.report.borrow().as_ref().is_none_or(is_news) {
            report::export(&publisher.compiler.id, Some(&report.monitors));
            self.report.send_replace(Some(report));
            self.reported.notify_one();
        }
    }
}

/// Returns when the next step is due, if nothing happens before.
async fn step(publisher: &mut Publisher, next_publication: &mut Instant) -> Result<Instant> {
    let mirror = Arc::clone(&publisher.compiler.mirror);
    publisher.fleet.sync_pods(&mirror, &publisher.compiler.id);
    if publisher.has_work() && *next_publication <= Instant::now() {
        let started = Instant::now();
        publisher.publish().await?;
        *next_publication = started + if publisher.obstacle.is_some() { WHILE_BLOCKED } else { BATCH };
    }
    if !publisher.has_work() {
        publisher.obstacle = None;
        publisher.prune().await?;
    }
    publisher.judge();
    let probe = publisher.fleet.poll(&mirror).await?;
    let publication = publisher.has_work().then_some(*next_publication);
    Ok(probe.into_iter().chain(publication).min().unwrap_or_else(|| Instant::now() + IDLE))
}
