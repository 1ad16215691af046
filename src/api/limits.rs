//! What one replica takes on. docs/security.md lists these.

use std::time::Duration;

/// Above what Kubernetes stores in one object.
pub const MESSAGE_BYTES: usize = 2 << 20;
/// For health and reflection, which anyone may call.
pub const PUBLIC_MESSAGE_BYTES: usize = 4 << 10;
pub const HEADER_BYTES: usize = 64 << 10;
/// What is queued for a stream whose client doesn't read.
pub const UNSENT_BYTES: usize = 64 << 10;

pub const CALLS: usize = 256;
pub const WATCHES: usize = 512;
/// Health and reflection have their own share, so that callers without a token can't use up the others.
pub const PUBLIC_CALLS: usize = 1024;
/// On each listener.
pub const CONNECTIONS: usize = 1024;
/// Above the limits on calls, so that a client is refused rather than silently queued.
pub const STREAMS_PER_CONNECTION: u32 = 1024;

/// For each of the TLS handshake, the request's head and its body.
pub const SENDING: Duration = Duration::from_secs(10);
pub const IDLE: Duration = Duration::from_secs(60);
pub const REFLECTION: Duration = Duration::from_secs(60);
