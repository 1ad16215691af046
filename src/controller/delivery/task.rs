//! The loop of one cluster's delivery: when to publish, probe and report.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, broadcast, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

use super::publisher::{Publisher, Settings};
use super::replicas::{Probe, Replicas, RunId};
use super::report::{self, Report};
use crate::compile::Compiler;
use crate::compile::loaded::{Observation, probe};
use crate::controller::write::Writer;
use crate::controller::write::events::{self, Event, EventType};
use crate::k8s::retry::{Backoff, Outage};
use crate::k8s::{Error, Result};
use crate::mirror::monitors::CatalogChange;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::kinds;
use crate::model::object::Key;
use crate::model::status::Problem;

/// Edits within this time of a publication share the next one. The first edit after a quiet spell waits for nothing.
const BATCH: Duration = Duration::from_millis(400);
const WHILE_BLOCKED: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(3600);

/// Between delivery and its reconciler.
pub struct Channels {
    pub settings: watch::Receiver<Settings>,
    pub report: watch::Sender<Option<Report>>,
    pub start_trouble: watch::Sender<Option<Problem>>,
    pub reported: Arc<Notify>,
}

struct Task {
    writer: Writer,
    id: ClusterId,
    channels: Channels,
    objects: broadcast::Receiver<Arc<Live>>,
    catalog: broadcast::Receiver<CatalogChange>,
    publisher: Publisher,
    replicas: Replicas,
    probes: JoinSet<(RunId, Option<Observation>)>,
    events: JoinSet<()>,
    next_publication: Instant,
    backoff: Backoff,
    outage: Outage,
}

/// Runs until it is aborted.
pub async fn run(writer: Writer, id: ClusterId, uid: String, mut channels: Channels) {
    let (objects, catalog) = (writer.mirror.store.subscribe(), writer.mirror.catalog.subscribe());
    let settings = channels.settings.borrow_and_update().clone();
    let compiler = restore(&writer, &id, &uid, &settings, &channels).await;
    let mut task = Task {
        publisher: Publisher::new(writer.clone(), compiler),
        writer,
        id,
        channels,
        objects,
        catalog,
        replicas: Replicas::default(),
        probes: JoinSet::new(),
        events: JoinSet::new(),
        next_publication: Instant::now(),
        backoff: Backoff::default(),
        outage: Outage::default(),
    };
    task.publisher.configure(&settings, &mut task.replicas);
    task.publisher.confirm_restored(&task.replicas).await;
    loop {
        let due = match task.step().await {
            Ok(()) => task.succeeded(),
            Err(error) => task.failed(&error),
        };
        task.warn_of_rejections();
        task.tell();
        task.wait(due).await;
    }
}

async fn restore(writer: &Writer, id: &ClusterId, uid: &str, settings: &Settings, channels: &Channels) -> Compiler {
    let mut backoff = Backoff::default();
    let mut outage = Outage::default();
    let tell = |trouble: Option<Problem>| {
        if channels.start_trouble.send_replace(trouble.clone()) != trouble {
            channels.reported.notify_one();
        }
    };
    loop {
        let (mirror, spec) = (Arc::clone(&writer.mirror), Arc::clone(&settings.spec));
        match Compiler::restore(mirror, id.clone(), uid.to_owned(), spec).await {
            Ok(compiler) => {
                tell(None);
                return compiler;
            }
            Err(error) => {
                warn!(%error, "reading the stored config failed, retrying");
                tell(obstacle(&error, outage.failed(Instant::now())));
            }
        }
        sleep(backoff.delay()).await;
    }
}

/// What the status should say of an error, if anything.
fn obstacle(error: &Error, has_lasted: bool) -> Option<Problem> {
    if error.is_permanent() {
        return Some(Problem::stalled(Component::Prometheus.name(), "Refused", error.to_string()));
    }
    let message = format!("a request keeps failing, so changes don't reach Prometheus: {error}");
    has_lasted.then(|| Problem::waiting("delivery", "DeliveryFailing", message))
}

impl Task {
    async fn step(&mut self) -> Result<()> {
        let (store, id, started) = (&self.writer.mirror.store, &self.id, Instant::now());
        self.replicas.sync_pods(|destination| store.pods_of(id, &destination.stateful_set(id)), started);
        if self.publisher.has_work() && self.next_publication <= started {
            self.publisher.publish(&mut self.replicas).await?;
            self.next_publication = started + if self.publisher.is_blocked() { WHILE_BLOCKED } else { BATCH };
        }
        if !self.publisher.has_work() {
            self.publisher.tidy(&self.replicas).await?;
        }
        self.publisher.conclude(&self.replicas, Instant::now());
        self.poll().await
    }

    /// Probes and refreshes the replicas that are behind.
    async fn poll(&mut self) -> Result<()> {
        for Probe { run, pod, destination, expected } in self.replicas.begin_probes(Instant::now()) {
            let mirror = Arc::clone(&self.writer.mirror);
            self.probes.spawn(async move { (run, probe(&mirror.pods, &pod, &destination, expected.as_ref()).await) });
        }
        for (run, pod) in self.replicas.due_refreshes(Instant::now()) {
            self.writer.refresh_volumes(&pod).await?;
            self.replicas.refreshed(&run, Instant::now());
        }
        Ok(())
    }

    /// Returns when the next step is due, if nothing happens before.
    fn succeeded(&mut self) -> Instant {
        self.backoff.reset();
        // A step between two publications succeeds without having tried.
        if !self.publisher.has_work() {
            self.outage.end();
        }
        let publication = self.publisher.has_work().then_some(self.next_publication);
        self.replicas.next_probe().into_iter().chain(publication).min().unwrap_or_else(|| Instant::now() + IDLE)
    }

    /// Returns when to try again.
    fn failed(&mut self, error: &Error) -> Instant {
        warn!(%error, "delivering the config failed, retrying");
        if let Some(obstacle) = obstacle(error, self.outage.failed(Instant::now())) {
            self.publisher.block(obstacle);
        }
        self.next_publication = Instant::now() + self.backoff.delay();
        self.next_publication
    }

    /// Takes in changes until the next step is due.
    async fn wait(&mut self, mut due: Instant) {
        loop {
            let calls_for_step = tokio::select! {
                biased;
                () = sleep_until(due) => return,
                Ok(()) = self.channels.settings.changed() => {
                    self.publisher.configure(&self.channels.settings.borrow_and_update(), &mut self.replicas);
                    self.next_publication = Instant::now();
                    true
                }
                Some(Ok((run, observation))) = self.probes.join_next() => {
                    self.replicas.observed(&run, observation, Instant::now());
                    true
                }
                change = self.catalog.recv() => {
                    match change {
                        Ok(change) => self.publisher.compiler().note(change),
                        Err(RecvError::Lagged(_) | RecvError::Closed) => self.publisher.compiler().all_due(),
                    }
                    if self.publisher.has_work() {
                        due = due.min(self.next_publication);
                    }
                    false
                }
                change = self.objects.recv() => self.saw(change.ok()),
                Some(_) = self.events.join_next() => false,
            };
            if calls_for_step {
                due = due.min(Instant::now());
            }
        }
    }

    /// Returns whether the change concerns delivery. None means that anything may have changed.
    fn saw(&mut self, changed: Option<Arc<Live>>) -> bool {
        match &changed {
            Some(live) if live.cluster.as_ref() != Some(&self.id) => false,
            Some(live) if live.kind == kinds::POD => true,
            Some(live) if ![kinds::SECRET, kinds::STATEFUL_SET].contains(&live.kind) => false,
            _ => {
                self.publisher.saw(changed.map(|live| live.key()).as_ref(), &self.replicas);
                true
            }
        }
    }

    fn tell(&self) {
        let has_looked = self.publisher.has_published() && self.replicas.is_surveyed();
        if !has_looked && !self.publisher.is_blocked() && self.channels.report.borrow().is_none() {
            return;
        }
        let report = self.publisher.report(&self.replicas, Instant::now());
        let is_news = |told: &Report| report.is_news_after(told, self.publisher.has_just_written());
        if self.channels.report.borrow().as_ref().is_none_or(is_news) {
            report::export(&self.id, Some(&report.monitors));
            self.channels.report.send_replace(Some(report));
            self.channels.reported.notify_one();
        }
    }

    /// Gives each newly rejected object one Warning event, without holding delivery up.
    fn warn_of_rejections(&mut self) {
        let compiler = self.publisher.compiler();
        let mut rejections = Vec::new();
        for entry in compiler.take_newly_faulty() {
            if let (Some(id), Some(fault)) = (entry.monitor(), compiler.faults().get(&entry))
                && !compiler.versions().is_suspected(&entry)
                && let Some(monitor) = self.writer.mirror.catalog.get(id)
            {
                warn!(object = %id, fault, "rejected");
                rejections.push(Event {
                    about: Key::new(id.kind.api_kind(), &id.namespace, &id.name),
                    uid: monitor.source.uid.to_string(),
                    event_type: EventType::Warning,
                    reason: "Rejected".into(),
                    message: format!("rejected by MonitoringCluster {}: {fault}", self.id),
                    occasion: monitor.source.generation.to_string(),
                });
            }
        }
        if rejections.is_empty() {
            return;
        }
        let kube = self.writer.kube.clone();
        self.events.spawn(async move {
            for event in rejections {
                events::publish(&kube, event).await;
            }
        });
    }
}
