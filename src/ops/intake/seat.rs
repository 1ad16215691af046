//! One member at the intake: its resource, what has arrived from it, and what is left of its limits.

use std::collections::VecDeque;
use std::time::Duration;

use super::allowance::Allowance;
use super::traffic::Traffic;
use crate::model::fleet::Time;
use crate::model::fleet::member::{Member, MemberStatus};
use crate::model::fleet::protocol::{Reason, Refusal};
use crate::model::object::Object;

/// A revoked member's Prometheus tries several times a second, and each try must not cost a live read.
const WRONG_KEYS_KEPT: usize = 4;
const RELOADING: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Seat {
    pub uid: String,
    pub member: Member,
    pub traffic: Traffic,
    /// The hash of the key with which the store last accepted samples.
    pub writing_key: String,
    /// The last status that this intake wrote. The watch brings it back only later.
    pub written: Option<MemberStatus>,
    pub requests: usize,
    pub held_bytes: usize,
    pub samples: Allowance,
    pub decompression: Allowance,
    pub syncs: Allowance,
    pub key_changes: Allowance,
    pub state_changes: Allowance,
    wrong_keys: VecDeque<String>,
    /// The keys that the last join has replaced.
    replaced_keys: Vec<String>,
}

impl Seat {
    pub fn follow(&mut self, resource: &Object) {
        let member = Member::of(resource);
        if self.uid != resource.uid() {
            (self.uid, self.traffic) = (resource.uid().to_owned(), Traffic::default());
        }
        if member.spec.samples_per_second != self.member.spec.samples_per_second {
            self.samples = Allowance::default();
        }
        if member.spec.identity != self.member.spec.identity {
            self.wrong_keys.clear();
        }
        if !member.spec.identity.keys.iter().any(|key| self.has_key(key)) {
            self.traffic.forget_trouble();
            self.replaced_keys.clone_from(&self.member.spec.identity.keys);
        }
        self.traffic.take_in(&member.status);
        self.written.take_if(|_| member.status != self.member.status);
        self.member = member;
    }

    /// For a member that is gone, whose requests in flight still hold the seat.
    pub fn vacate(&mut self) {
        self.member.spec = Default::default();
    }

    pub fn has_key(&self, hash: &str) -> bool {
        self.member.spec.identity.has_key(hash)
    }

    /// After a join, Prometheus has the replaced key until its next reload. A 401 would make it drop its samples.
    pub fn await_new_key(&self, hash: &str, now: Time) -> Result<(), Refusal> {
        let is_replaced = self.replaced_keys.iter().any(|key| key == hash);
        if is_replaced && now.is_within(RELOADING, self.member.spec.identity.joined) {
            return Err(Reason::Unavailable.because("a join has just replaced this key"));
        }
        Ok(())
    }

    pub fn knows_to_be_wrong(&self, hash: &str) -> bool {
        self.wrong_keys.iter().any(|wrong| wrong == hash)
    }

    pub fn saw_wrong_key(&mut self, hash: &str, now: Time) {
        if !self.knows_to_be_wrong(hash) {
            self.wrong_keys.push_front(hash.to_owned());
            self.wrong_keys.truncate(WRONG_KEYS_KEPT);
        }
        self.traffic.refused(&Reason::WrongKey.because(""), now);
    }
}
