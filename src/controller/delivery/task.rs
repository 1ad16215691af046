//! Drives one cluster's machine: tells it what has happened, and carries out its actions. It decides nothing.

use std::future::ready;
use std::pin::pin;
use std::sync::Arc;

use tokio::sync::{Notify, broadcast, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{Instrument, warn};

use super::clock::Clock;
use super::machine::{Action, Inspection, Machine, Run, Time, Written};
use super::report::{self, Report};
use super::secrets::{Secrets, Stored};
use super::{errands, pods, rejections};
use crate::compile::layout::Destination;
use crate::compile::loaded::Observation;
use crate::compile::versions::Versions;
use crate::compile::{Compiler, EntryId};
use crate::controller::write::{Writer, events};
use crate::k8s::Error;
use crate::k8s::retry::{Backoff, Outage};
use crate::metrics::METRICS;
use crate::mirror::monitors::CatalogChange;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::kinds;
use crate::model::spec::Spec;
use crate::model::status::{Problem, Severity};
use crate::monitors::Reader;

#[derive(Clone)]
pub struct Settings {
    pub generation: i64,
    pub spec: Arc<Spec>,
}

/// Between delivery and its reconciler.
pub struct Channels {
    pub settings: watch::Receiver<Settings>,
    pub report: watch::Sender<Option<Report>>,
    pub start_trouble: watch::Sender<Option<Problem>>,
    pub reported: Arc<Notify>,
}

/// How something ended that ran in the background.
enum Outcome {
    Observed(Run, Observation),
    Inspected(Run, Option<Inspection>),
    RefreshFailed(Run),
    Done,
}

struct Task {
    writer: Writer,
    id: ClusterId,
    channels: Channels,
    objects: broadcast::Receiver<Arc<Live>>,
    catalog: broadcast::Receiver<CatalogChange>,
    clock: Clock,
    machine: Machine,
    compiler: Compiler,
    secrets: Secrets,
    background: JoinSet<Outcome>,
    /// Whether the posted verdicts are this task's own.
    has_posted: bool,
}

/// Runs until it is aborted.
pub async fn run(writer: Writer, id: ClusterId, uid: String, mut channels: Channels) {
    let (objects, catalog) = (writer.mirror.store.subscribe(), writer.mirror.catalog.subscribe());
    let spec = Arc::clone(&channels.settings.borrow_and_update().spec);
    let compiler = Compiler::new(Arc::clone(&writer.mirror), id.clone(), uid, spec);
    let versions = restore(&compiler, &channels).await;
    let mut clock = Clock::default();
    let mut task = Task {
        machine: Machine::new(versions, clock.now()),
        secrets: Secrets::new(writer.clone(), id.clone()),
        background: JoinSet::new(),
        has_posted: false,
        writer,
        id,
        channels,
        objects,
        catalog,
        clock,
        compiler,
    };
    task.configure();
    loop {
        let now = task.clock.now();
        match task.machine.next(now) {
            Some(action) => task.carry_out(action).await,
            None => task.rest(task.machine.wake(now)).await,
        }
        while task.take_in(ready(())).await {}
    }
}

async fn restore(compiler: &Compiler, channels: &Channels) -> Versions {
    let (mut backoff, mut outage) = (Backoff::default(), Outage::default());
    let tell = |trouble: Option<Problem>| {
        if channels.start_trouble.send_replace(trouble.clone()) != trouble {
            channels.reported.notify_one();
        }
    };
    loop {
        match compiler.restore().await {
            Ok(versions) => {
                tell(None);
                return versions;
            }
            Err(error) => {
                let has_lasted = outage.failed(Instant::now());
                tell(Some(failure(&error)).filter(|problem| has_lasted || problem.severity == Severity::Stalled));
            }
        }
        sleep(backoff.delay()).await;
    }
}

/// Logs an error, and words it for the status.
fn failure(error: &Error) -> Problem {
    warn!(%error, "delivering the config failed, retrying");
    if error.is_permanent() {
        return Problem::stalled(Component::Prometheus.name(), "Refused", error.to_string());
    }
    let message = format!("a request keeps failing, so changes don't reach Prometheus: {error}");
    Problem::waiting(report::DELIVERY, "DeliveryFailing", message)
}

impl Task {
    async fn carry_out(&mut self, action: Action) {
        let (writer, mirror) = (self.writer.clone(), Arc::clone(&self.writer.mirror));
        match action {
            Action::Compile(id) => {
                let error = self.compiler.settle(&id, &mut self.machine.versions).await.err();
                self.machine.compiled(&id, error.as_ref().map(failure), self.clock.now());
            }
            Action::Write { destination, slot } => {
                let written = self.write(&destination, slot).await;
                self.machine.wrote(written, self.clock.now());
            }
            Action::Refresh(run) => self.send_to(run, |run, pod| async move {
                let Err(error) = writer.refresh_volumes(&pod).await else { return Outcome::Done };
                warn!(%error, pod = pod.name(), "prompting the kubelet failed, retrying");
                Outcome::RefreshFailed(run)
            }),
            Action::Probe { run, destination, expected } => self.send_to(run, |run, pod| async move {
                Outcome::Observed(run, errands::probe(&mirror.pods, &pod, &destination, expected.as_ref()).await)
            }),
            Action::Inspect { run, destination, is_lagging } => self.send_to(run, |run, pod| async move {
                Outcome::Inspected(run, errands::inspect(&mirror.pods, &pod, &destination, is_lagging).await)
            }),
            Action::Restart { run, why } => self.send_to(run, |_, pod| async move {
                errands::restart(&writer, &pod, why).await;
                Outcome::Done
            }),
        }
    }

    async fn write(&mut self, destination: &Destination, slot: usize) -> Written {
        match self.secrets.write(&self.compiler.stack(), destination, slot, &self.machine.versions).await {
            Ok(Ok(Stored { marker, was_altered })) => Written::Stored { marker, was_altered },
            Ok(Err(problem)) => Written::Blocked(problem),
            Err(error) if error.is_permanent() => Written::Blocked(failure(&error)),
            Err(error) => Written::Failed(failure(&error)),
        }
    }

    /// Starts an errand. A pod that has gone gets none, and the machine forgets it.
    fn send_to<F>(&mut self, run: Run, errand: impl FnOnce(Run, Arc<Live>) -> F)
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        match self.writer.mirror.store.list(kinds::POD, &self.id).into_iter().find(|pod| pod.uid() == run.uid) {
            Some(pod) => drop(self.background.spawn(errand(run, pod).in_current_span())),
            None => self.read_pods(),
        }
    }

    /// For when the machine has nothing to do: reports, and waits for news or for its next deadline.
    async fn rest(&mut self, wake: Time) {
        if let Err(error) = self.secrets.tidy(&self.machine).await {
            warn!(%error, "removing unused config Secrets failed, retrying");
        }
        if let Some(time) = self.machine.take_delivery_time() {
            METRICS.delivery_seconds.observe(time.as_secs_f64());
        }
        self.warn_of_rejections();
        self.tell();
        self.take_in(sleep_until(self.clock.instant_of(wake))).await;
    }

    /// Takes in one piece of news that concerns delivery. Returns false when `until` comes first.
    async fn take_in(&mut self, until: impl Future<Output = ()>) -> bool {
        let mut until = pin!(until);
        loop {
            tokio::select! {
                biased;
                Ok(()) = self.channels.settings.changed() => self.configure(),
                change = self.objects.recv() => {
                    if !self.saw(change.ok()) {
                        continue;
                    }
                }
                Some(outcome) = self.background.join_next() => self.ended(outcome.unwrap_or(Outcome::Done)),
                change = self.catalog.recv() => match change {
                    Ok(change) => self.machine.versions.due.extend(self.compiler.affected_by(change)),
                    Err(_) => self.compiler.make_all_due(&mut self.machine.versions),
                },
                () = &mut until => return false,
            }
            return true;
        }
    }

    fn ended(&mut self, outcome: Outcome) {
        let now = self.clock.now();
        match outcome {
            Outcome::Observed(run, observation) => self.machine.observed(&run, observation, now),
            Outcome::Inspected(run, inspection) => self.machine.inspected(&run, inspection, now),
            Outcome::RefreshFailed(run) => self.machine.refresh_failed(&run, now),
            Outcome::Done => {}
        }
    }

    /// Returns whether the change concerns delivery. None means that anything may have changed.
    fn saw(&mut self, changed: Option<Arc<Live>>) -> bool {
        let is_ours = changed.as_ref().is_none_or(|live| live.cluster.as_ref() == Some(&self.id));
        let may_be = |kind| is_ours && changed.as_ref().is_none_or(|live| live.kind == kind);
        let (pod, set, secret) = (may_be(kinds::POD), may_be(kinds::STATEFUL_SET), may_be(kinds::SECRET));
        if pod || set {
            self.read_pods();
        }
        if secret || set {
            self.secrets.saw(changed.map(|live| live.key()).as_ref(), &mut self.machine);
        }
        pod || set || secret
    }

    fn read_pods(&mut self) {
        let (store, id) = (&self.writer.mirror.store, &self.id);
        let pods_of = |destination: &Destination| {
            let set = destination.stateful_set(id);
            let size = store.get(&set).and_then(|set| set.replicas()).unwrap_or_default();
            let pods = store.pods_of(id, &set);
            (size as usize, pods.iter().map(|pod| pods::read(pod, destination.component())).collect())
        };
        self.machine.set_pods(pods_of, self.clock.now());
        self.compiler.review_policy(&mut self.machine.versions);
    }

    fn tell(&mut self) {
        let (machine, now) = (&self.machine, self.clock.now());
        if !machine.has_looked(now) && self.channels.report.borrow().is_none() {
            return;
        }
        let report = Report::of(machine.standing(now), &machine.versions, self.compiler.remarks());
        let is_news = |told: &Report| report.is_news_after(told, machine.has_just_written(now));
        let is_news = self.channels.report.borrow().as_ref().is_none_or(is_news);
        if is_news {
            self.channels.report.send_replace(Some(report));
            self.channels.reported.notify_one();
        }
        self.post_verdicts();
    }

    /// After the first time it posts only what has changed, so that a change doesn't cost more in a large cluster.
    fn post_verdicts(&mut self) {
        let (versions, posted) = (&mut self.machine.versions, &self.writer.verdicts);
        let is_known = posted.has(&self.id, Reader::Prometheus);
        // After a restart, an object that is still due would seem not to be selected.
        if !is_known && !versions.due.is_empty() {
            return;
        }
        let touched = versions.take_touched();
        let judge = |entry: &EntryId| {
            Some((entry.monitor()?.clone(), rejections::verdict(entry, versions, &self.writer.mirror.catalog)))
        };
        if is_known && self.has_posted {
            posted.amend(&self.id, Reader::Prometheus, touched.iter().filter_map(judge));
        } else {
            let all = versions.ids().filter_map(judge).filter_map(|(id, verdict)| Some((id, verdict?)));
            posted.post(&self.id, Reader::Prometheus, all.collect());
        }
        self.has_posted = true;
    }

    fn warn_of_rejections(&mut self) {
        let events = rejections::take_events(&self.id, &mut self.machine.versions, &self.writer.mirror.catalog);
        if events.is_empty() {
            return;
        }
        let kube = self.writer.kube.clone();
        self.background.spawn(async move {
            for event in events {
                events::publish(&kube, event).await;
            }
            Outcome::Done
        });
    }

    fn configure(&mut self) {
        let Settings { generation, spec } = self.channels.settings.borrow_and_update().clone();
        let destinations = Destination::all(&spec);
        self.compiler.set_spec(spec, &mut self.machine.versions);
        let stored_markers = |destination: &Destination| self.secrets.markers(destination);
        self.machine.configure(generation, destinations, stored_markers, self.clock.now());
        self.secrets.expect_surplus();
        self.read_pods();
    }
}
