//! When to try again, and when a failure has lasted long enough to belong in the status.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

const LONGEST_DELAY: Duration = Duration::from_secs(5);
/// Longer than a restart of the API server.
pub const WORTH_REPORTING: Duration = Duration::from_secs(20);

/// The growing delays between the attempts of a task that never gives up.
pub struct Backoff(ExponentialBackoff);

impl Default for Backoff {
    fn default() -> Self {
        let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_delay(LONGEST_DELAY);
        Self(delays.with_jitter().without_max_times().build())
    }
}

impl Backoff {
    pub fn delay(&mut self) -> Duration {
        self.0.next().unwrap_or(LONGEST_DELAY)
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }
}

#[derive(Default)]
pub struct Outage {
    since: Option<Instant>,
}

impl Outage {
    /// Takes in a failed attempt, and returns whether every attempt has failed for a long while.
    pub fn failed(&mut self, now: Instant) -> bool {
        now - *self.since.get_or_insert(now) > WORTH_REPORTING
    }

    pub fn end(&mut self) {
        self.since = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_success_starts_the_count_again() {
        let (mut outage, start) = (Outage::default(), Instant::now());
        let at = |second| start + Duration::from_secs(second);
        assert_eq!([0, 20, 21].map(|second| outage.failed(at(second))), [false, false, true]);
        outage.end();
        assert!(!outage.failed(at(22)));
    }
}
