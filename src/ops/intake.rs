//! What a hub's intake decides and records: who may write, how much, and how each member is doing.
//!
//! It runs in a process of its own, which can read only FleetMembers and MonitoringClusters.

mod allowance;
mod calls;
mod hub;
pub mod limits;
mod metrics;
mod reports;
mod roster;
mod seat;
mod traffic;
mod verdict;
mod writes;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;

use self::allowance::Allowance;
use self::hub::HubWatch;
use self::roster::{Roster, SharedSeat};
pub use self::writes::Write;
use crate::k8s::Kube;
use crate::model::cluster::ClusterId;
use crate::model::fleet::identity::{Identity, wrong_key};
use crate::model::fleet::member::Member;
use crate::model::fleet::protocol::{Reason, Refusal};
use crate::model::fleet::{Time, invitation};
use crate::model::kinds;
use crate::model::object::{Key, Object};
use crate::syntax::names;

/// For the watch to bring a key that a live read has found.
const WATCH_LAG: Duration = Duration::from_millis(200);

pub struct Intake {
    kube: Kube,
    namespace: String,
    hub: HubWatch,
    roster: Roster,
    sync_interval: Duration,
    /// For secrets that the roster doesn't know, and so for anyone.
    live_reads: Mutex<Allowance>,
    /// Of all members' bodies.
    held_bytes: AtomicUsize,
}

/// What an Authorization header claims.
pub struct Claim {
    member: String,
    hash: String,
}

/// A member whose key was right a moment ago.
#[derive(Clone)]
pub struct Sender {
    pub name: String,
    key_hash: String,
    seat: SharedSeat,
}

impl Claim {
    pub fn of(header: Option<&[u8]>) -> Result<Self, Refusal> {
        let missing = || Reason::WrongKey.because("send a member's key, as \"Authorization: Bearer KEY\"");
        let (scheme, key) =
            header.and_then(|header| str::from_utf8(header).ok()?.split_once(' ')).ok_or_else(missing)?;
        let (member, _) = key.split_once('.').ok_or_else(missing)?;
        if !scheme.eq_ignore_ascii_case("bearer") || names::dns_label(member).is_err() {
            return Err(missing());
        }
        Ok(Self { member: member.to_owned(), hash: invitation::hash(key) })
    }
}

fn now() -> Time {
    Timestamp::now().into()
}

/// The cause is for the log. A member has no business with the hub's Kubernetes.
fn unavailable(error: crate::k8s::Error) -> Refusal {
    tracing::warn!(%error, "a request to Kubernetes failed");
    Reason::Unavailable.because("the intake can't use the hub's Kubernetes; its log says why")
}

impl Intake {
    /// Starts the watches. `store` replaces the address in the hub's status.
    pub fn start(kube: Kube, hub: &ClusterId, store: Option<http::Uri>, sync_interval: Duration) -> Arc<Self> {
        Arc::new(Self {
            namespace: hub.namespace.clone(),
            hub: HubWatch::start(&kube, hub, store),
            roster: Roster::start(kube.reader(), &hub.namespace),
            sync_interval,
            live_reads: Mutex::new(Allowance::default()),
            held_bytes: AtomicUsize::new(0),
            kube,
        })
    }

    pub fn is_ready(&self) -> bool {
        self.roster.is_current() && self.hub.has_synced()
    }

    /// A refusal as wrong makes Prometheus drop its samples, so only a live read can justify one.
    pub async fn authenticate(&self, claim: &Claim) -> Result<Sender, Refusal> {
        if !self.is_ready() {
            return Err(Reason::Unavailable.because("the intake can't see the hub's members now"));
        }
        let known = || {
            let seat = self.roster.get(&claim.member).filter(|seat| seat.lock().has_key(&claim.hash))?;
            Some(Sender { name: claim.member.clone(), key_hash: claim.hash.clone(), seat })
        };
        if let Some(sender) = known() {
            return Ok(sender);
        }
        let seat = self.roster.get(&claim.member);
        seat.iter().try_for_each(|seat| seat.lock().await_new_key(&claim.hash, now()))?;
        if !seat.as_ref().is_some_and(|seat| seat.lock().knows_to_be_wrong(&claim.hash)) {
            self.spend_live_read()?;
            if self.read(&claim.member).await?.is_some_and(|(_, identity)| identity.has_key(&claim.hash)) {
                tokio::time::sleep(WATCH_LAG).await;
                return known().ok_or_else(|| Reason::Unavailable.because("the intake has not seen this key yet"));
            }
        }
        seat.inspect(|seat| seat.lock().saw_wrong_key(&claim.hash, now()));
        Err(wrong_key())
    }

    fn spend_live_read(&self) -> Result<(), Refusal> {
        let is_allowed = self.live_reads.lock().take(1.0, limits::LIVE_READS, Instant::now());
        is_allowed.then_some(()).ok_or_else(|| Reason::Unavailable.because("the intake can't check this key now"))
    }

    fn key_of(&self, member: &str) -> Key {
        Key::new(kinds::FLEET_MEMBER, &self.namespace, member)
    }

    async fn read(&self, member: &str) -> Result<Option<(Object, Identity)>, Refusal> {
        let with_identity = |resource: Object| {
            let identity = Member::of(&resource).spec.identity;
            (resource, identity)
        };
        Ok(self.kube.get(&self.key_of(member)).await.map_err(unavailable)?.map(with_identity))
    }
}
