//! The test harness. It is synchronous, and sees Narthex only from outside.
//!
//! ```ignore
//! use crate::support::*;
//!
//! tests! {
//!     scrapes_itself,
//!     reads_blocks_back: thanos + exclusive,
//! }
//!
//! fn scrapes_itself() {
//!     let w = World::new();                   // a namespace, removed on drop
//!     let s = w.serve();                      // `narthex serve`, as the shipped ServiceAccount
//!     s.install(json!({}));
//!     w.prometheus().wait_for("up == 1");
//! }
//! ```
//!
//! A new module needs its `mod` line and its `TESTS` line in main.rs. Helpers panic on failure, except those that
//! return a `Result` for `eventually` to retry. Tests run side by side and a cluster selects every monitor by
//! default, so a test that counts monitors or targets sets `monitors` to `w.own_monitors()`.

// A toolbox: no test module needs all of it.
#![allow(dead_code, unused_imports)]

mod audit;
mod clusters;
mod discovery;
mod endpoint;
mod fault_proxy;
mod grpc;
mod http;
mod kube;
mod pods;
mod process;
mod receiver;
mod report;
mod runner;
mod server;
pub mod testbed;
mod values;
mod wait;
mod world;

pub use self::audit::{Audit, Request};
pub use self::endpoint::Endpoint;
pub use self::fault_proxy::{Fault, FaultProxy};
pub use self::grpc::{GrpcError, GrpcStream, Grpcurl};
pub use self::http::{Response, encode, http};
pub use self::kube::{ApiError, Kube, kube};
pub use self::pods::shell_pod;
pub use self::process::{
    NARTHEX, Output, Process, free_address, isolated_command, narthex, narthex_command, run_command,
};
pub use self::receiver::{Received, Receiver};
pub(crate) use self::runner::tests;
pub use self::runner::{Marker, Test, run};
pub use self::server::{Server, ServerOptions};
pub use self::values::{Json, assert_contains, assert_lacks, documents, names, yaml};
pub use self::wait::{consistently, eventually, eventually_eq, non_empty};
pub use self::world::{WORLD_LABEL, World};
pub use serde_json::{Value, json};
