//! The small languages that Prometheus and Kubernetes read.
