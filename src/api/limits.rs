//! What one replica takes on. docs/security.md lists these, and adds up the memory that they allow.

use std::time::Duration;

use tonic::Status;

/// Above what Kubernetes stores in one object.
pub const MESSAGE_BYTES: usize = 2 << 20;
/// For a client, and for REST. A list of monitors can pass gRPC's default of 4 MiB.
pub const REPLY_BYTES: usize = 64 << 20;
/// For health and reflection, which anyone may call.
pub const PUBLIC_MESSAGE_BYTES: usize = 4 << 10;
pub const HEADER_BYTES: usize = 64 << 10;
/// What is queued for a stream whose client doesn't read.
pub const UNSENT_BYTES: usize = 64 << 10;
/// What an HTTP/2 client may send on one stream ahead of the server's reading. It starts out with this much anyway.
pub const STREAM_WINDOW_BYTES: u32 = 65_535;
/// The same for a connection. With less, h2 takes a small message on each of its streams for an attack.
pub const CONNECTION_WINDOW_BYTES: u32 = 512 * STREAMS_PER_CONNECTION;

/// For all bodies that are arriving, or waiting to be parsed.
pub const BODIES_BYTES: usize = 16 << 20;
/// For all requests that are parsed and being answered, and so also for one.
pub const PARSED_BYTES: usize = 64 << 20;
/// A request this small needs no room under the two limits above, so large ones never keep it out.
pub const SMALL_BYTES: usize = 8 << 10;
/// For the buffers, heads and unsent replies of the connections on which no call has been authenticated.
pub const STRANGERS_BYTES: usize = 24 << 20;
/// The same, for the other connections.
pub const CALLERS_BYTES: usize = 32 << 20;

pub const CALLS: usize = 256;
pub const WATCHES: usize = 512;
/// TokenReviews at once, for tokens that were accepted before, and again for the others.
pub const REVIEWS: usize = 16;
/// Each takes a few SubjectAccessReviews, when a team asks which namespaces are its own.
pub const SCANNED_NAMESPACES: usize = 1000;
/// On each listener.
pub const CONNECTIONS: usize = 1024;
/// On a full listener, this many connections of strangers stay, so that probes and new callers get in.
pub const SPARED_STRANGERS: usize = 64;
/// Above the limits on calls, so that a client is refused rather than silently queued.
pub const STREAMS_PER_CONNECTION: u32 = 1024;

/// For each of the TLS handshake, the request's head and its body.
pub const SENDING: Duration = Duration::from_secs(10);
/// For a turn at a TokenReview, or for room to be parsed.
pub const WAITING: Duration = Duration::from_secs(10);
/// For a reply of which the client takes nothing.
pub const STALLED: Duration = Duration::from_secs(30);
pub const IDLE: Duration = Duration::from_secs(60);
pub const REFLECTION: Duration = Duration::from_secs(60);

pub fn too_large() -> Status {
    Status::resource_exhausted(format!("the request is larger than the limit of {} MiB", MESSAGE_BYTES >> 20))
}
