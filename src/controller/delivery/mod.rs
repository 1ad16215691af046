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

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use backon::BackoffBuilder;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{Instrument, warn};

use self::compiler::Compiler;
use self::publisher::Publisher;
pub use self::report::Report;
use super::store::{Live, fingerprint};
use super::{Shared, cluster};
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object};
use crate::model::spec::Spec;
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::{Stack, prometheus};

/// Edits within this time of a publication share the next one. The first edit after a quiet spell waits for nothing.
const BATCH: Duration = Duration::from_millis(400);
const WHILE_BLOCKED: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(3600);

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

struct Task {
    settings: watch::Receiver<Settings>,
    report: watch::Sender<Option<Report>>,
    reported: Arc<Notify>,
}

impl Delivery {
    /// `reported` is notified of each new report.
    pub fn start(shared: &Arc<Shared>, resource: &Object, spec: &Spec, reported: Arc<Notify>) -> Self {
        let (id, uid) = (ClusterId::of(resource), resource.uid().to_owned());
        let settings = watch::Sender::new(Settings { generation: resource.generation(), spec: Arc::new(spec.clone()) });
        let (sender, report) = watch::channel(None);
        let task = Task { settings: settings.subscribe(), report: sender, reported };
        let task = tokio::spawn(task.run(Arc::clone(shared), id.clone(), uid.clone()).in_current_span());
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
pub fn secrets(shared: &Shared, id: &ClusterId) -> Vec<Arc<Live>> {
    let mut secrets = shared.store.list(kinds::SECRET, id);
    secrets.retain(|secret| secret.label(labels::ROLE) == labels::ROLE_CONFIG && !secret.is_terminating());
    secrets
}

/// The config Secrets that a spec would have, each with the fingerprint of its content. It writes nothing.
pub async fn preview(shared: &Arc<Shared>, stack: &Stack<'_>) -> Result<BTreeMap<Key, u64>> {
    let mut secrets = BTreeMap::new();
    if stack.spec.prometheus.enabled {
        let mut compiler =
            Compiler::restore(Arc::clone(shared), stack.id.clone(), stack.uid.to_owned(), Arc::new(stack.spec.clone()))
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

impl Task {
    async fn run(mut self, shared: Arc<Shared>, id: ClusterId, uid: String) {
        let (mut objects, mut catalog) = (shared.store.subscribe(), shared.catalog.subscribe());
        let settings = self.settings.borrow_and_update().clone();
        let mut delays = cluster::backoff().build();
        let mut publisher = loop {
            match Compiler::restore(Arc::clone(&shared), id.clone(), uid.clone(), Arc::clone(&settings.spec)).await {
                Ok(compiler) => break Publisher::new(compiler, &settings),
                Err(error) => warn!(%error, "reading the stored config failed, retrying"),
            }
            sleep(delays.next().unwrap_or(BATCH)).await;
        };
        publisher.confirm_restored().await;
        let mut background = JoinSet::new();
        let mut next_publication = Instant::now();
        loop {
            let mut due = match step(&mut publisher, &mut next_publication).await {
                Ok(due) => {
                    delays = cluster::backoff().build();
                    due
                }
                Err(error) => {
                    warn!(%error, "delivering the config failed, retrying");
                    if error.is_permanent() {
                        publisher.obstacle = Some(Problem::stalled(prometheus::NAME, "Refused", error.to_string()));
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
                    Some(Ok((run, sighting))) = publisher.fleet.probes.join_next() => {
                        publisher.fleet.sighted(&run, sighting);
                        Some(Instant::now())
                    }
                    change = catalog.recv() => {
                        match change {
                            Ok(change) => publisher.compiler.note(change),
                            Err(RecvError::Lagged(_) | RecvError::Closed) => publisher.compiler.all_due(),
                        }
                        publisher.has_work().then_some(next_publication)
                    }
                    change = objects.recv() => {
                        let concerns = |live: Arc<Live>| {
                            live.cluster.as_ref() == Some(&id) && [kinds::POD, kinds::SECRET, kinds::STATEFUL_SET].contains(&live.kind)
                        };
                        change.map_or(true, concerns).then(Instant::now)
                    }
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
    let shared = Arc::clone(&publisher.compiler.shared);
    publisher.fleet.muster(&shared, &publisher.compiler.id);
    publisher.find_drift();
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
    let probe = publisher.fleet.chase(&shared).await?;
    let publication = publisher.has_work().then_some(*next_publication);
    Ok(probe.into_iter().chain(publication).min().unwrap_or_else(|| Instant::now() + IDLE))
}
