//! Requests to the API server and to our pods. A [`Reader`] can't write; a [`Kube`] can.
//!
//! kube supplies the transport and the credentials. Its typed layer and its watcher are not used, because they decode
//! every object. Undecoded, a bad object harms only itself, memory stays small, and no Secret reaches kube's log.

mod absence;
mod access;
mod client;
mod error;
pub mod hub_client;
pub mod pod_client;
mod query;
pub mod random;
mod reader;
mod restores;
pub mod retry;
pub mod snapshot;
#[cfg(test)]
pub mod testing;
mod throttle;
pub mod watch;

pub use access::Access;
pub use client::{Kube, Propagation};
pub use error::{Error, Result, root_cause};
pub use query::Query;
pub use reader::Reader;
