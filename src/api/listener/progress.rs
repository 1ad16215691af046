//! Whether a client is taking its reply.

use std::time::Duration;

use crate::api::limits;

/// How often each reply is looked at.
pub const INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Progress {
    unsent: usize,
    stalled: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Wait,
    /// Spares the other calls of an HTTP/2 connection.
    ResetStream,
    /// For HTTP/1, and for a reply that HTTP/2 has queued whole, which nothing else takes back.
    CloseConnection,
}

impl Progress {
    pub fn queued(&mut self, bytes: usize) {
        self.unsent += bytes;
    }

    pub fn sent(&mut self, bytes: usize) {
        self.unsent -= bytes;
        self.stalled = Duration::ZERO;
    }

    /// A part of the reply was dropped unsent, which is no progress.
    pub fn dropped(&mut self, bytes: usize) {
        self.unsent -= bytes;
    }

    pub fn after_interval(&mut self) -> Verdict {
        self.stalled = if self.unsent == 0 { Duration::ZERO } else { self.stalled + INTERVAL };
        // The first interval may have begun before the stall.
        match self.stalled.saturating_sub(INTERVAL).cmp(&limits::STALLED) {
            std::cmp::Ordering::Less => Verdict::Wait,
            std::cmp::Ordering::Equal => Verdict::ResetStream,
            std::cmp::Ordering::Greater => Verdict::CloseConnection,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quiet_stream_and_a_slow_reader_are_left_alone() {
        let mut progress = Progress::default();
        assert!((0..100).all(|_| progress.after_interval() == Verdict::Wait));
        progress.queued(1000);
        for _ in 0..100 {
            assert!((0..6).all(|_| progress.after_interval() == Verdict::Wait));
            progress.sent(1);
        }
    }

    #[test]
    fn a_stalled_reply_loses_its_stream_and_then_its_connection() {
        let mut progress = Progress::default();
        progress.queued(1000);
        assert!((0..6).all(|_| progress.after_interval() == Verdict::Wait));
        assert_eq!(progress.after_interval(), Verdict::ResetStream);
        progress.dropped(500);
        assert_eq!(progress.after_interval(), Verdict::CloseConnection);
        progress.dropped(500);
        assert_eq!(progress.after_interval(), Verdict::Wait);
    }
}
