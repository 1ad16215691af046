//! An estimate of one connection's buffers inside TLS and HTTP, which grow with its traffic and never shrink.

use crate::api::limits;

/// One that is being decrypted, and one that has been.
const TLS_RECORDS_BYTES: usize = 32 << 10;
/// HTTP/2's entries for one stream and its frames.
const STREAM_BYTES: usize = 1 << 10;

#[derive(Default)]
pub struct Buffers {
    received: Level,
    calls: Level,
}

#[derive(Default)]
struct Level {
    now: usize,
    peak: usize,
}

impl Level {
    /// Returns by how much the peak has risen.
    fn raise(&mut self, amount: usize, most: usize) -> usize {
        self.now = (self.now + amount).min(most);
        let rise = self.now.saturating_sub(self.peak);
        self.peak += rise;
        rise
    }
}

impl Buffers {
    /// Returns the growth in bytes.
    pub fn read(&mut self, bytes: usize, open_bodies: usize) -> usize {
        let windows =
            (open_bodies * limits::STREAM_WINDOW_BYTES as usize).min(limits::CONNECTION_WINDOW_BYTES as usize);
        self.received.raise(bytes, windows.max(limits::HEADER_BYTES) + TLS_RECORDS_BYTES)
    }

    /// Returns the growth in bytes.
    pub fn call(&mut self) -> usize {
        self.calls.raise(1, limits::STREAMS_PER_CONNECTION as usize) * STREAM_BYTES
    }

    /// The socket takes data, so finished calls have left. What was read has been used, unless a body is still open.
    pub fn wrote(&mut self, open_calls: usize, open_bodies: usize) {
        self.calls.now = open_calls;
        if open_bodies == 0 {
            self.received.now = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_are_answered_one_by_one_cost_as_much_as_one() {
        let (mut buffers, mut total) = (Buffers::default(), 0);
        for _ in 0..10_000 {
            total += buffers.read(300, 0) + buffers.call();
            buffers.wrote(0, 0);
        }
        assert_eq!(total, 300 + STREAM_BYTES);
    }

    #[test]
    fn what_piles_up_is_counted_up_to_what_the_protocol_allows() {
        let mut buffers = Buffers::default();
        let unanswered: usize = (0..10_000).map(|_| buffers.call()).sum();
        assert_eq!(unanswered, limits::STREAMS_PER_CONNECTION as usize * STREAM_BYTES);
        let mut unread = 0;
        for _ in 0..10_000 {
            unread += buffers.read(300, 100);
            buffers.wrote(100, 100);
        }
        assert_eq!(unread, limits::CONNECTION_WINDOW_BYTES as usize + TLS_RECORDS_BYTES);
    }
}
