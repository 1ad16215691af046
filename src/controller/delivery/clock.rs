//! Delivery's time. It is compared with the times in pods' statuses, and must never stand still or go back.

use std::time::{SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

use super::machine::Time;

pub struct Clock {
    last: Time,
    read_at: Instant,
}

impl Default for Clock {
    fn default() -> Self {
        Self { last: Time::ZERO, read_at: Instant::now() }
    }
}

impl Clock {
    pub fn now(&mut self) -> Time {
        let (wall, instant) = (SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(), Instant::now());
        self.last = wall.max(self.last + (instant - self.read_at));
        self.read_at = instant;
        self.last
    }

    pub fn instant_of(&self, time: Time) -> Instant {
        self.read_at + time.saturating_sub(self.last)
    }
}
