//! Leader election on a Lease. Every write is a compare-and-swap, and all timing is on the local monotonic clock.

mod candidate;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tracing::{info, warn};

use self::candidate::Candidate;
use super::write::events::{self, Event, EventType};
use crate::k8s::watch::ResourceVersion;
use crate::k8s::{Error, Kube, Result};
use crate::metrics::METRICS;
use crate::mirror::Mirror;
use crate::mirror::leadership::Obstacle;
use crate::model::object::{Key, Object};
use crate::model::{kinds, labels};

const RENEW: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(500);
/// How often an obstacle that lasts is logged and announced again.
const REMIND: Duration = Duration::from_secs(60);

pub struct Lease {
    kube: Kube,
    mirror: Arc<Mirror>,
    key: Key,
    candidate: Candidate,
    /// When our term ends. It is in the past while we don't lead.
    term: watch::Sender<Instant>,
    /// The Lease's last resourceVersion, and the count of restores then.
    seen: (ResourceVersion, u64),
    /// The obstacle that was last logged, and when.
    logged: Option<(String, Instant)>,
    /// The events about this vacancy. They are written aside, because what slows the Lease slows them too.
    announcements: JoinSet<()>,
    announced: Option<Instant>,
}

impl Lease {
    /// No two live processes may share an `identity`. A restarted one that keeps it takes its lease back at once.
    pub fn new(kube: Kube, mirror: Arc<Mirror>, identity: String) -> Self {
        Self {
            key: Key::new(kinds::LEASE, mirror.environment.home(), labels::NARTHEX),
            candidate: Candidate::new(identity),
            term: watch::Sender::new(Instant::now()),
            seen: (0, 0),
            logged: None,
            announcements: JoinSet::new(),
            announced: None,
            kube,
            mirror,
        }
    }

    /// Does `work` during each of our terms, and drops it as soon as we can no longer be sure of holding the lease.
    /// Runs until it is dropped.
    pub async fn lead<F: Future<Output = ()>>(&mut self, work: impl Fn() -> F) {
        let (mut term, identity) = (self.term.subscribe(), self.candidate.identity.clone());
        let serve = async {
            while term.wait_for(|end| *end > Instant::now()).await.is_ok() {
                info!(identity, "leading");
                METRICS.leader.set(1);
                tokio::select! { biased; () = ended(&mut term) => {}, () = work() => {} }
                METRICS.leader.set(0);
                warn!("lost the lease, no longer reconciling");
            }
        };
        tokio::join!(self.campaign(), serve);
    }

    /// Hands the lease over, if it is ours. The caller has stopped writing.
    pub async fn release(&self) -> Result<()> {
        let held =
            self.kube.get(&self.key).await?.filter(|lease| lease.spec()["holderIdentity"] == *self.candidate.identity);
        if let Some(mut lease) = held {
            lease.json["spec"]["holderIdentity"] = Value::Null;
            self.kube.replace(&lease).await?;
        }
        Ok(())
    }

    /// A write that outlasts our term goes on, because the time that it takes sets the length of the next.
    async fn campaign(&mut self) {
        loop {
            let started = Instant::now();
            let next = match self.read().await {
                Ok(live) => self.claim(live, started).await,
                Err(error) => {
                    self.report(obstacle("read", &self.key, &error));
                    Instant::now() + POLL
                }
            };
            sleep_until(next).await;
        }
    }

    async fn read(&mut self) -> Result<Option<Object>> {
        let live = self.kube.get(&self.key).await?;
        match &live {
            Some(lease) => self.note_version(lease),
            None => self.candidate.lost_track(Instant::now()),
        }
        Ok(live)
    }

    /// The Lease changes all the time, so it shows a restore also to a replica whose watches just hang.
    fn note_version(&mut self, lease: &Object) {
        let (version, restores) = (lease.resource_version().parse().unwrap_or_default(), self.kube.restores());
        if version < self.seen.0 {
            restores.report(self.seen.1);
            self.candidate.lost_track(Instant::now());
        }
        self.seen = (version, restores.count());
    }

    /// Takes or renews the lease, unless it is another's. Returns when to look again.
    async fn claim(&mut self, live: Option<Object>, started: Instant) -> Instant {
        let exists = live.is_some();
        let mut lease = live.unwrap_or_else(|| Object::new(&self.key, json!({"spec": {}})));
        if let Some(end) = self.candidate.taken_until(lease.spec(), Instant::now()) {
            self.end_term_by(started);
            if self.candidate.seems_abandoned(lease.spec(), Timestamp::now()) {
                let cause = format!("the holder of {} has stopped renewing it, and is given one more term", self.key);
                self.report(Obstacle { cause, is_permanent: false });
            } else {
                self.led_until(end);
            }
            return Instant::now() + POLL;
        }
        let end = started + self.candidate.sign(&mut lease.json["spec"], Timestamp::now());
        // A write that shortens the lease may take effect without our hearing of it.
        self.end_term_by(end);
        let written = if exists { self.kube.replace(&lease).await } else { self.kube.create(&lease).await };
        match written {
            Ok(written) => {
                self.note_version(&written);
                self.renewed(end, started.elapsed());
                return started + RENEW;
            }
            Err(error) if error.is_conflict() => {}
            Err(error) => {
                self.report(obstacle("written", &self.key, &error));
                self.announce_vacancy();
            }
        }
        Instant::now() + POLL
    }

    fn renewed(&mut self, end: Instant, took: Duration) {
        self.candidate.renewal_took(took);
        // A term that would end before the next renewal is not worth starting.
        if Instant::now() + took < end || *self.term.borrow() > Instant::now() {
            self.term.send_replace(end);
            return self.led_until(end);
        }
        let cause = format!(
            "writing {} took {} s, so a longer lease is being taken. Look for a slow admission webhook",
            self.key,
            took.as_secs()
        );
        self.report(Obstacle { cause, is_permanent: false });
    }

    fn end_term_by(&self, latest: Instant) {
        self.term.send_modify(|end| *end = latest.min(*end));
    }

    fn led_until(&mut self, end: Instant) {
        self.mirror.leadership.led_until(end);
        self.logged = None;
        (self.announcements, self.announced) = (JoinSet::new(), None);
    }

    fn report(&mut self, obstacle: Obstacle) {
        if self.logged.as_ref().is_none_or(|(cause, at)| *cause != obstacle.cause || at.elapsed() > REMIND) {
            warn!("this replica can't lead: {}", obstacle.cause);
            self.logged = Some((obstacle.cause.clone(), Instant::now()));
        }
        self.mirror.leadership.obstructed(obstacle);
    }

    /// Only a leader writes the status, so an event is all that kubectl can show.
    fn announce_vacancy(&mut self) {
        let vacancy = self.mirror.leadership.vacancy(Instant::now());
        let is_due = self.announced.is_none_or(|at| at.elapsed() > REMIND);
        let Some(message) = vacancy.filter(|_| is_due) else { return };
        (self.announcements, self.announced) = (JoinSet::new(), Some(Instant::now()));
        for resource in self.mirror.store.of_kind(kinds::MONITORING_CLUSTER) {
            let event = Event {
                about: resource.key(),
                uid: resource.uid().to_owned(),
                event_type: EventType::Warning,
                reason: "NoLeader".into(),
                message: message.clone(),
                occasion: self.seen.0.to_string(),
            };
            let kube = self.kube.clone();
            self.announcements.spawn(async move { events::publish(&kube, event).await });
        }
    }
}

async fn ended(term: &mut watch::Receiver<Instant>) {
    loop {
        let end = *term.borrow_and_update();
        if end <= Instant::now() {
            return;
        }
        tokio::select! { () = sleep_until(end) => {}, Ok(()) = term.changed() => {} }
    }
}

/// `action` is what can't be done to the Lease, as a participle.
fn obstacle(action: &str, lease: &Key, error: &Error) -> Obstacle {
    let fix = match error.code() {
        Some(403) => "Grant what `narthex rbac` prints, and exempt the Lease from admission policies",
        _ => "Check the API server, and the admission webhooks that match Leases",
    };
    Obstacle { cause: format!("{lease} can't be {action}: {error}. {fix}"), is_permanent: error.is_permanent() }
}
