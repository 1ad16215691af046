//! How a request to the API server fails.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Refused { code: u16, reason: String, message: String },
    /// The request may or may not have taken effect.
    #[error("Kubernetes did not answer: {0}")]
    NoAnswer(String),
}

impl Error {
    pub(super) fn from_reply(code: u16, body: &[u8]) -> Self {
        let status: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        // Proxies, and pods behind the pod proxy, answer in plain text.
        let plain =
            || format!("HTTP status {code}: {}", crate::model::clip(String::from_utf8_lossy(body).trim(), 1000));
        let message = status["message"].as_str().map_or_else(plain, str::to_owned);
        Self::Refused { code, reason: status["reason"].as_str().unwrap_or_default().to_owned(), message }
    }

    pub(super) fn no_answer(error: impl std::error::Error) -> Self {
        let mut root: &dyn std::error::Error = &error;
        while let Some(cause) = root.source() {
            root = cause;
        }
        Self::NoAnswer(root.to_string())
    }

    /// Says where the reply is malformed without quoting it.
    pub(super) fn undecodable(error: &serde_json::Error) -> Self {
        Self::NoAnswer(format!("the reply is malformed at byte {}", error.column()))
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::NoAnswer(_) => None,
        }
    }

    /// A stale resourceVersion, a failed precondition, or a name that is taken.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// The same request will be refused again until a person changes something.
    pub fn is_permanent(&self) -> bool {
        matches!(self.code(), Some(400 | 403 | 404 | 413 | 422))
    }
}
