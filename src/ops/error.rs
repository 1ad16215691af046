//! How an operation fails. Each kind is one gRPC code.

use crate::fault::Faults;
use crate::k8s;
use crate::model::cluster::ClusterId;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(#[from] Faults),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Precondition(String),
    #[error("{}", Error::NO_CHANGES)]
    NoChanges,
    #[error("{0}")]
    Aborted(String),
    #[error("{0}")]
    Denied(String),
    /// A component that can't be asked.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Busy(String),
    #[error("{0}")]
    Kubernetes(#[from] k8s::Error),
}

impl Error {
    /// Clients compare with this text.
    pub const NO_CHANGES: &str = "no changes to apply";
    /// The CLI looks for this start of a message.
    pub const OTHER_NAMESPACE: &str = "this server doesn't run clusters in namespace";

    pub(super) fn not_installed(id: &ClusterId) -> Self {
        Self::NotFound(format!("cluster {id} is not installed"))
    }

    /// Another writer was faster, or the API server asked for patience. Nothing was written.
    pub(super) fn is_worth_retrying(&self) -> bool {
        matches!(self, Self::Kubernetes(error) if error.is_conflict() || error.code() == Some(429))
    }
}
