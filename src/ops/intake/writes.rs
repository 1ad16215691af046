//! Whether a write may go on, at each step that costs more than the one before.

use std::sync::atomic::Ordering;
use std::time::Instant;

use http::Uri;

use super::allowance::Rate;
use super::seat::Seat;
use super::{Intake, Sender, limits, now};
use crate::model::fleet::identity::wrong_key;
use crate::model::fleet::protocol::{Reason, Refusal};
use crate::syntax::write_request::Contents;

/// One request in flight. Dropping it frees what it holds of its member's limits.
pub struct Write<'a> {
    intake: &'a Intake,
    sender: &'a Sender,
    bytes: usize,
    /// Those that were charged, and that the store has not taken or refused for good.
    samples_on_credit: u64,
}

/// None without a limit.
fn sample_rate(seat: &Seat) -> Option<Rate> {
    let per_second = seat.member.spec.samples_per_second as f64;
    (per_second > 0.0).then_some(Rate { per_second, burst: per_second * limits::SAMPLE_BURST_SECONDS })
}

fn over_its_rate(seat: &Seat) -> Refusal {
    let limit = seat.member.spec.samples_per_second;
    Reason::TooFast.because(format!("it is over its samplesPerSecond of {limit}; raise that, or drop some metrics"))
}

/// Members that send large requests can't take the room of those that don't.
fn has_room(of_member: usize, of_all: usize) -> bool {
    let share = if of_member <= limits::MODEST_BYTES { limits::ALL_BYTES } else { limits::ALL_BYTES / 2 };
    of_member <= limits::MEMBER_BYTES && of_all <= share
}

impl Sender {
    pub fn refused(&self, refusal: &Refusal) {
        self.seat.lock().traffic.refused(refusal, now());
    }
}

impl Intake {
    /// Before the body is read.
    pub fn begin_write<'a>(&'a self, sender: &'a Sender) -> Result<Write<'a>, Refusal> {
        self.store_for(sender)?;
        let mut seat = sender.seat.lock();
        if sample_rate(&seat).is_some_and(|rate| !seat.samples.is_open(rate, Instant::now())) {
            return Err(over_its_rate(&seat));
        }
        if seat.requests >= limits::MEMBER_REQUESTS {
            let why = format!("it has {} requests in flight, which the store is slow to take", seat.requests);
            return Err(Reason::Busy.because(why));
        }
        seat.requests += 1;
        Ok(Write { intake: self, sender, bytes: 0, samples_on_credit: 0 })
    }

    fn store_for(&self, sender: &Sender) -> Result<Uri, Refusal> {
        let closure = self.hub.closure();
        let seat = sender.seat.lock();
        if !seat.has_key(&sender.key_hash) {
            return seat.await_new_key(&sender.key_hash, now()).and(Err(wrong_key()));
        }
        if seat.member.spec.suspend {
            return Err(Reason::Suspended.because("the hub has suspended this member"));
        }
        closure.map_or(Ok(()), |closure| Err(Reason::GateClosed.because(closure)))?;
        self.hub.store().ok_or_else(|| Reason::StoreDown.because("the hub's status names no store yet"))
    }
}

impl Write<'_> {
    pub fn member(&self) -> &str {
        &self.sender.name
    }

    /// For each part of the body, as it arrives.
    pub fn hold(&mut self, bytes: usize) -> Result<(), Refusal> {
        let mut seat = self.sender.seat.lock();
        self.bytes += bytes;
        seat.held_bytes += bytes;
        let of_all = self.intake.held_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        let full = || Reason::Busy.because("the intake has no room for more requests until the store takes some");
        has_room(seat.held_bytes, of_all).then_some(()).ok_or_else(full)
    }

    /// Before the body is decompressed to this size, here or by the store.
    pub fn expand(&self, bytes: usize) -> Result<(), Refusal> {
        let rate = limits::MEMBER_DECOMPRESSION;
        if bytes == 0 || self.sender.seat.lock().decompression.take(bytes as f64, rate, Instant::now()) {
            return Ok(());
        }
        let most = rate.per_second as usize >> 20;
        Err(Reason::TooFast.because(format!("it sends more than {most} MiB a second, decompressed")))
    }

    /// Gives the store's address. The key is checked again, because a body can be sent slowly.
    pub fn clear(&mut self, contents: Contents) -> Result<Uri, Refusal> {
        let store = self.intake.store_for(self.sender)?;
        let mut seat = self.sender.seat.lock();
        if let Some(rate) = sample_rate(&seat) {
            if !seat.samples.take(contents.samples as f64, rate, Instant::now()) {
                return Err(over_its_rate(&seat));
            }
            self.samples_on_credit = contents.samples;
        }
        Ok(store)
    }

    /// Takes the store's answer. Samples that will be sent again are not charged twice.
    pub fn end(self, contents: Contents, outcome: &Result<(), Refusal>) {
        let mut seat = self.sender.seat.lock();
        match outcome {
            Ok(()) if contents.samples > 0 => {
                seat.traffic.accepted(contents, now());
                seat.writing_key.clone_from(&self.sender.key_hash);
            }
            Err(refusal) if refusal.reason.keeps_samples() => seat.samples.give_back(self.samples_on_credit as f64),
            _ => {}
        }
    }
}

impl Drop for Write<'_> {
    fn drop(&mut self) {
        let mut seat = self.sender.seat.lock();
        seat.requests -= 1;
        seat.held_bytes -= self.bytes;
        self.intake.held_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_requests_leave_room_for_modest_ones() {
        let hogged = limits::ALL_BYTES / 2;
        assert!(!has_room(1 << 20, hogged + (1 << 20)) && has_room(100 << 10, hogged + (100 << 10)));
        assert!(has_room(limits::MEMBER_BYTES, limits::MEMBER_BYTES));
        assert!(!has_room(limits::MEMBER_BYTES + 1, limits::MEMBER_BYTES + 1) && !has_room(1, limits::ALL_BYTES + 1));
    }
}
