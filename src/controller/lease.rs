//! Leader election on a Lease. Every write is a compare-and-swap, and all timing is on the local monotonic clock.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};
use tracing::{debug, info, warn};

use crate::k8s::{Kube, Result};
use crate::model::object::{Key, Object, text};
use crate::model::{kinds, labels};

/// How long others wait for a silent holder.
const DURATION: Duration = Duration::from_secs(15);
/// How long the holder goes on without a renewal. The margin lets its requests in flight end.
const HOLD: Duration = Duration::from_secs(10);
const RENEW: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(500);

pub struct Lease {
    kube: Kube,
    key: Key,
    candidate: Candidate,
    /// When the request for our last renewal was sent.
    renewed: Instant,
}

struct Candidate {
    identity: String,
    /// Another holder's last renewal, and when we first saw it.
    seen: Option<(Value, Instant)>,
}

impl Lease {
    /// No two live processes may share an `identity`. A restarted one that keeps it takes its lease back at once.
    pub fn new(kube: Kube, namespace: &str, identity: String) -> Self {
        Self {
            kube,
            key: Key::new(kinds::LEASE, namespace, labels::NARTHEX),
            candidate: Candidate { identity, seen: None },
            renewed: Instant::now(),
        }
    }

    /// Returns once we hold the lease.
    pub async fn acquire(&mut self) {
        let mut warned = false;
        loop {
            match self.claim().await {
                Ok(true) if self.renewed.elapsed() < RENEW => {
                    return info!(identity = self.candidate.identity, "leading");
                }
                Err(error) if !error.is_conflict() && !warned => {
                    warned = true;
                    warn!(%error, "can't take {}, so nothing is reconciled here; retrying", self.key);
                }
                _ => {}
            }
            sleep(POLL).await;
        }
    }

    /// Renews the lease, and returns as soon as we can no longer be sure of holding it.
    pub async fn hold(&mut self) {
        let mut pause = RENEW;
        loop {
            let deadline = self.renewed + HOLD;
            let renewal = async {
                sleep(pause).await;
                self.claim().await
            };
            match timeout_at(deadline, renewal).await {
                Ok(Ok(true)) => pause = RENEW,
                Ok(Err(error)) => {
                    debug!(%error, "lease renewal failed");
                    pause = POLL;
                }
                Ok(Ok(false)) | Err(_) => return warn!("lost the lease, no longer reconciling"),
            }
        }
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

    async fn claim(&mut self) -> Result<bool> {
        let started = Instant::now();
        let live = self.kube.get(&self.key).await?;
        let mut lease = live.clone().unwrap_or_else(|| Object::new(&self.key, json!({"spec": {}})));
        if !self.candidate.may_claim(lease.spec(), Instant::now()) {
            return Ok(false);
        }
        self.candidate.sign(&mut lease.json["spec"], Timestamp::now());
        if live.is_some() {
            self.kube.replace(&lease).await?;
        } else {
            self.kube.create(&lease).await?;
        }
        self.renewed = started;
        Ok(true)
    }
}

impl Candidate {
    /// Another holder's lease has expired when we have seen it unchanged for its whole duration.
    fn may_claim(&mut self, spec: &Value, now: Instant) -> bool {
        let holder = text(&spec["holderIdentity"]);
        if holder.is_empty() || holder == self.identity {
            return true;
        }
        self.seen.take_if(|(seen, _)| seen != spec);
        let (_, since) = self.seen.get_or_insert_with(|| (spec.clone(), now));
        now - *since > DURATION
    }

    fn sign(&self, spec: &mut Value, now: Timestamp) {
        let now = json!(format!("{now:.6}"));
        if spec["holderIdentity"] != self.identity {
            spec["holderIdentity"] = json!(self.identity);
            spec["acquireTime"] = now.clone();
            spec["leaseTransitions"] = json!(spec["leaseTransitions"].as_i64().map_or(0, |count| count + 1));
        }
        spec["renewTime"] = now;
        spec["leaseDurationSeconds"] = json!(DURATION.as_secs());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_taken_only_from_a_holder_that_has_stopped_renewing() {
        let (mut candidate, start) = (Candidate { identity: "we".into(), seen: None }, Instant::now());
        let mut may_claim = |holder: &str, renewal: u32, second: u64| {
            let spec = json!({"holderIdentity": holder, "renewTime": renewal});
            candidate.may_claim(&spec, start + Duration::from_secs(second))
        };
        assert!(may_claim("", 0, 0) && may_claim("we", 0, 0));
        assert!(!may_claim("they", 1, 0) && !may_claim("they", 2, 16) && !may_claim("they", 2, 31));
        assert!(may_claim("they", 2, 32));
    }
}
