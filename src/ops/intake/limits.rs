//! What the intake takes on. docs/fleet-reference.md lists these.

use std::time::Duration;

use super::allowance::Rate;

pub const DECOMPRESSED_BYTES: usize = 32 << 20;
/// Series, labels and samples in one request. The store takes about 64 bytes for each, however short it is.
pub const ELEMENTS: usize = 1_000_000;
/// An element counts as at least this much of `MEMBER_DECOMPRESSION`. A usual one is larger.
pub const ELEMENT_BYTES: usize = 16;
/// Of one request as it is sent, and of all that one member has in flight.
pub const MEMBER_BYTES: usize = 8 << 20;
pub const MEMBER_REQUESTS: usize = 16;
/// Of all members. Half of it is kept for those that hold no more than `MODEST_BYTES`.
pub const ALL_BYTES: usize = 32 << 20;
pub const MODEST_BYTES: usize = 256 << 10;
/// For a body to arrive.
pub const SENDING: Duration = Duration::from_secs(20);
/// For the store to answer. Prometheus gives a request 30 s.
pub const STORING: Duration = Duration::from_secs(25);

/// Bounds the CPU that one member takes, also with requests that are refused.
pub(super) const MEMBER_DECOMPRESSION: Rate = Rate { per_second: (64 << 20) as f64, burst: (64 << 20) as f64 };
/// For how many seconds a member can save up its `samplesPerSecond`. Scrapes come in bursts.
pub(super) const SAMPLE_BURST_SECONDS: f64 = 30.0;
pub(super) const MEMBER_SYNCS: Rate = Rate { per_second: 2.0, burst: 20.0 };
/// Each of these two is a write to Kubernetes.
pub(super) const MEMBER_KEY_CHANGES: Rate = Rate { per_second: 1.0 / 60.0, burst: 5.0 };
pub(super) const MEMBER_STATE_CHANGES: Rate = Rate { per_second: 1.0 / 60.0, burst: 20.0 };
pub(super) const LIVE_READS: Rate = Rate { per_second: 10.0, burst: 50.0 };
