//! A spec and the mirror to objects. It never writes, so a dry run uses it too.
//!
//! Each `gather` reads what one component needs, and leaves the decisions to functions without I/O.

pub mod adapter;
pub mod alertmanager;
mod autoscalers;
mod compactor;
mod connections;
mod draft;
mod exporters;
pub mod fleet;
mod grafana;
mod ignored;
mod make;
mod notices;
mod ring;
mod silences;
mod storage;
pub mod surplus;
mod system_jobs;
pub mod volumes;

pub use self::draft::{Draft, Guards, Routed};
pub use self::make::{Plan, gather};
