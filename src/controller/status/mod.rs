//! Finds out how a cluster is doing, and says so.

pub mod bucket;
pub mod causes;
pub mod diagnose;
pub mod health;
pub mod members;
pub mod publish;
pub mod refusal;
pub mod remote_write;
pub mod summary;
