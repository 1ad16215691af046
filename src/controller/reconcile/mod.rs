//! Keeps one cluster's objects as its spec says.

mod alertmanager;
mod credentials;
mod failures;
mod pass;
mod prune;
mod revisions;
mod rollout;
mod routing;
mod steps;
mod takeover;
mod task;
mod trials;
mod volumes;

pub use self::task::{has_work, run};
