//! Requests to the API server.
//!
//! kube supplies the transport and the credentials. Its typed layer and its watcher are not used: they have no
//! deadlines, and they log the whole reply, Secrets included, when it fails to decode.

mod client;
mod error;
mod query;
pub mod snapshot;
#[cfg(test)]
pub mod testing;
pub mod watch;

pub use client::{Kube, Propagation};
pub use error::{Error, Result};
pub use query::Query;
