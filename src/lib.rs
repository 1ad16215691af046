//! Narthex installs and runs Prometheus monitoring on Kubernetes.
//!
//! The product is the `narthex` binary. The library offers one thing to other programs: the [`NodeGate`].

mod api;
mod cli;
mod compile;
mod controller;
mod fault;
#[cfg(test)]
mod golden;
mod import;
mod k8s;
#[cfg(test)]
mod layers;
mod metrics;
mod mirror;
mod model;
mod monitors;
mod ops;
mod plan;
mod render;
mod syntax;
mod validate;

#[doc(hidden)]
pub use cli::main;
pub use ops::gate::{NodeGate, NodeRefused};
