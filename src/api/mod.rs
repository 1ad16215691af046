//! The network edge. Proto types end here.

mod access;
mod admission;
pub mod browser;
mod console;
pub mod convert;
mod cortexops;
mod error;
pub mod gateway;
pub mod intake;
pub mod limits;
mod listener;
mod native;
pub mod proto;
pub mod rest;
pub mod server;
pub mod tls;

/// What a client asks for in an HTTP upgrade, to go on with TLS.
pub const UPGRADE_PROTOCOL: &str = "narthex-tls";
