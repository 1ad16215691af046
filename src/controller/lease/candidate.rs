//! When the Lease may be taken, and for how long.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::model::object::text;

/// How long others wait for a silent holder, unless the Lease asks for longer.
const USUAL: Duration = Duration::from_secs(15);
/// Enough for writes that take as long as the API server lets them.
const LONGEST: Duration = Duration::from_secs(120);
/// The holder stops this long before others may take over, which lets its requests in flight end.
const MARGIN: Duration = Duration::from_secs(5);

pub struct Candidate {
    pub identity: String,
    /// Another holder's last renewal, and when we first saw it.
    rival: Option<(Value, Instant)>,
    has_seen_a_renewal: bool,
    /// How long our renewals take. It rises at once and falls slowly, because a webhook can be slow now and then.
    latency: Duration,
    /// Until when the Lease may have a holder that it doesn't name.
    unsure_until: Option<Instant>,
}

impl Candidate {
    pub fn new(identity: String) -> Self {
        Self { identity, rival: None, has_seen_a_renewal: false, latency: Duration::ZERO, unsure_until: None }
    }

    /// Until when the Lease is another's, which is until we have seen it unchanged for its whole duration.
    pub fn taken_until(&mut self, spec: &Value, now: Instant) -> Option<Instant> {
        let holder = text(&spec["holderIdentity"]);
        let is_rival = !holder.is_empty() && holder != self.identity;
        self.has_seen_a_renewal |= self.rival.take_if(|(seen, _)| seen != spec).is_some();
        if is_rival {
            self.rival.get_or_insert_with(|| (spec.clone(), now));
        }
        self.rival_until().max(self.unsure_until).filter(|until| now <= *until)
    }

    /// Whether its holder had stopped renewing before we first looked. Clocks differ, so this only decides what we
    /// report, and never when we take over.
    pub fn seems_abandoned(&self, spec: &Value, now: Timestamp) -> bool {
        let age = text(&spec["renewTime"]).parse().map(|renewed| now.duration_since(renewed));
        !self.has_seen_a_renewal && age.is_ok_and(|age| age.as_secs_f64() > duration_of(spec).as_secs_f64())
    }

    /// The Lease was deleted or restored from a backup, which its last holder may not know yet.
    pub fn lost_track(&mut self, now: Instant) {
        let term = self.rival.take().map(|(spec, _)| now + duration_of(&spec));
        self.unsure_until = self.unsure_until.max(term);
    }

    fn rival_until(&self) -> Option<Instant> {
        self.rival.as_ref().map(|(spec, since)| *since + duration_of(spec))
    }

    pub fn renewal_took(&mut self, time: Duration) {
        self.latency = time.max(self.latency.mul_f32(0.9));
    }

    /// Makes the Lease ours. Returns how long we may lead, from before the write is sent, if it succeeds.
    pub fn sign(&self, spec: &mut Value, now: Timestamp) -> Duration {
        let now = json!(format!("{now:.6}"));
        if spec["holderIdentity"] != self.identity {
            spec["holderIdentity"] = json!(self.identity);
            spec["acquireTime"] = now.clone();
            spec["leaseTransitions"] = json!(spec["leaseTransitions"].as_i64().map_or(0, |count| count + 1));
        }
        spec["renewTime"] = now;
        // A term must outlast its own write and the next, with one more to spare.
        spec["leaseDurationSeconds"] = json!((self.latency * 3 + MARGIN).clamp(USUAL, LONGEST).as_secs());
        duration_of(spec) - MARGIN
    }
}

fn duration_of(spec: &Value) -> Duration {
    Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or_default()).clamp(USUAL, LONGEST)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A candidate that looks at the Lease at given seconds.
    struct Onlooker(Candidate, Instant);

    impl Onlooker {
        fn new() -> Self {
            Self(Candidate::new("we".into()), Instant::now())
        }

        fn may_claim(&mut self, spec: &Value, second: u64) -> bool {
            self.0.taken_until(spec, self.1 + Duration::from_secs(second)).is_none()
        }
    }

    fn held(holder: &str, renewal: u32) -> Value {
        json!({"holderIdentity": holder, "renewTime": renewal})
    }

    #[test]
    fn a_lease_is_taken_only_from_a_holder_that_has_stopped_renewing() {
        let mut we = Onlooker::new();
        assert!(we.may_claim(&held("", 0), 0) && we.may_claim(&held("we", 0), 0));
        assert!(!we.may_claim(&held("they", 1), 0));
        assert_eq!([16, 31, 32].map(|second| we.may_claim(&held("they", 2), second)), [false, false, true]);
        assert!(!we.may_claim(&held("they", 3), 33) && we.may_claim(&held("", 3), 34));
    }

    #[test]
    fn an_old_lease_shows_a_leader_only_once_it_is_renewed() {
        let (mut we, holder, mut spec) = (Onlooker::new(), Candidate::new("they".into()), json!({}));
        let at = |second| Timestamp::from_second(second).unwrap();
        holder.sign(&mut spec, at(100));
        assert!(!we.may_claim(&spec, 0));
        assert_eq!([0, 115, 116].map(|second| we.0.seems_abandoned(&spec, at(second))), [false, false, true]);
        holder.sign(&mut spec, at(103));
        assert!(!we.may_claim(&spec, 3) && !we.0.seems_abandoned(&spec, at(1000)));
    }

    #[test]
    fn a_slow_holder_has_time_to_renew_and_stops_before_another_may_start() {
        for (latency, expected) in [(0, 10), (3, 10), (10, 30), (30, 90), (1000, 115)] {
            let (mut holder, mut spec, mut we) = (Candidate::new("they".into()), json!({}), Onlooker::new());
            holder.renewal_took(Duration::from_secs(latency));
            assert_eq!(holder.sign(&mut spec, Timestamp::UNIX_EPOCH).as_secs(), expected);
            let looks = [0, expected + 5, expected + 6];
            assert_eq!(looks.map(|second| we.may_claim(&spec, second)), [false, false, true]);
        }
    }

    #[test]
    fn a_lease_that_was_deleted_or_restored_is_left_to_its_last_holder_for_one_term() {
        for found in [held("", 0), held("we", 0)] {
            let mut we = Onlooker::new();
            we.0.lost_track(we.1);
            assert!(we.may_claim(&found, 0) && !we.may_claim(&held("they", 1), 0));
            we.0.lost_track(we.1);
            assert_eq!([15, 16].map(|second| we.may_claim(&found, second)), [false, true]);
        }
    }
}
