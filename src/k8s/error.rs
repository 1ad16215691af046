//! How a request to the API server fails.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Refused { code: u16, reason: String, message: String },
    /// The request may or may not have taken effect.
    #[error("Kubernetes did not answer: {0}")]
    NoAnswer(String),
    /// A 404 that names no object. It shows nothing to be gone, so it has no code.
    #[error("the request did not reach its API ({0}). Check what stands between Narthex and the API server")]
    Unrouted(String),
}

impl Error {
    pub(super) fn from_reply(code: u16, body: &[u8]) -> Self {
        let status: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        // Proxies, and pods behind the pod proxy, answer in plain text.
        let plain =
            || format!("HTTP status {code}: {}", crate::model::clip(String::from_utf8_lossy(body).trim(), 1000));
        let message = status["message"].as_str().map_or_else(plain, str::to_owned);
        if code == 404 && !names_a_missing_object(&status) {
            return Self::Unrouted(message);
        }
        Self::Refused { code, reason: status["reason"].as_str().unwrap_or_default().to_owned(), message }
    }

    pub(super) fn no_answer(error: impl std::error::Error) -> Self {
        Self::NoAnswer(root_cause(&error))
    }

    /// Says where the reply is malformed without quoting it.
    pub(super) fn undecodable(error: &serde_json::Error) -> Self {
        Self::NoAnswer(format!("the reply is malformed at byte {}", error.column()))
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::NoAnswer(_) | Self::Unrouted(_) => None,
        }
    }

    /// A stale resourceVersion, a failed precondition, or a name that is taken.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// The API server has said that the object, or its kind, doesn't exist.
    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// The same request will be refused again until a person changes something.
    pub fn is_permanent(&self) -> bool {
        matches!(self.code(), Some(400 | 403 | 404 | 413 | 422))
    }
}

pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}

/// For a path that it doesn't know, the API server has the same reason and other words.
fn names_a_missing_object(status: &serde_json::Value) -> bool {
    status["reason"] == "NotFound" && status["message"].as_str().is_some_and(|message| message.ends_with("not found"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_api_server_can_say_that_an_object_is_gone() {
        let reply = |body: &str| Error::from_reply(404, body.as_bytes());
        assert!(reply(r#"{"reason": "NotFound", "message": "secrets \"a\" not found"}"#).is_not_found());
        for body in [
            "",
            "404 page not found",
            r#"{"message": "route not found"}"#,
            r#"{"reason": "NotFound", "message": "the server could not find the requested resource"}"#,
        ] {
            assert!(!reply(body).is_not_found() && !reply(body).is_permanent(), "{body}");
        }
    }
}
