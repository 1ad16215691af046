//! Tells a failure that lasts, and so belongs in the status, from one that a retry mends.

use std::time::{Duration, Instant};

/// Longer than a restart of the API server.
const WORTH_REPORTING: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Outage {
    since: Option<Instant>,
}

impl Outage {
    /// Takes in one attempt, and returns whether every attempt has failed for a long while.
    pub fn lasts(&mut self, failed: bool) -> bool {
        self.since = failed.then(|| self.since.unwrap_or_else(Instant::now));
        self.since.is_some_and(|since| since.elapsed() > WORTH_REPORTING)
    }
}
