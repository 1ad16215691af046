//! The network edge. Proto types end here.

pub mod convert;
mod cortexops;
mod error;
mod native;
pub mod proto;
pub mod server;

/// The name under which changes are logged when nobody is authenticated.
const ANONYMOUS: &str = "anonymous";
