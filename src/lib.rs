//! Narthex installs and runs Prometheus monitoring on Kubernetes.

mod fault;
mod monitors;
mod syntax;
