//! The token that a hub prints, and with which a member joins once.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::model::short_hash;
use crate::syntax::text;

/// The key of the Secret that `upstream.tokenSecret` names.
pub const TOKEN_KEY: &str = "token";
/// Room for a bundle of many CAs.
pub const MAX_TOKEN_BYTES: usize = 128 << 10;
const PREFIX: &str = "narthex-invitation-v1.";

/// No Debug: it holds a secret.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    /// The intake's.
    pub url: String,
    /// As PEM. Empty for the system's.
    pub ca: String,
    pub member: String,
    pub secret: String,
}

/// What follows `Bearer` in a call to the intake.
pub fn key(member: &str, secret: &str) -> String {
    format!("{member}.{secret}")
}

/// What a hub stores of a key. It has 256 random bits, so no salt is needed.
pub fn hash(key: &str) -> String {
    short_hash(key, 64)
}

impl Invitation {
    /// The key for Join.
    pub fn key(&self) -> String {
        key(&self.member, &self.secret)
    }

    pub fn hash(&self) -> String {
        hash(&self.key())
    }

    pub fn token(&self) -> String {
        format!("{PREFIX}{}", BASE64.encode(json!(self).to_string()))
    }

    /// Mail and terminals wrap a long line, so white space doesn't count. No fault quotes the token.
    pub fn read(token: &[u8]) -> Result<Self, String> {
        const FIX: &str = "use all that `narthex members invite NAME` prints on the hub";
        if token.len() > MAX_TOKEN_BYTES {
            return Err(format!("is larger than {} KiB, so it is no invitation; {FIX}", MAX_TOKEN_BYTES >> 10));
        }
        let token: String = text::decode(token)?.split_whitespace().collect();
        if token.is_empty() {
            return Err(format!("is empty; {FIX}"));
        }
        let payload =
            token.strip_prefix(PREFIX).ok_or(format!("is no invitation, which starts with {PREFIX}; {FIX}"))?;
        let invitation = BASE64.decode(payload).ok().and_then(|json| serde_json::from_slice(&json).ok());
        invitation.ok_or(format!("is cut short or altered; {FIX}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invitation() -> Invitation {
        Invitation {
            url: "https://hub.test".into(),
            ca: "PEM\n".into(),
            member: "east".into(),
            secret: "s3cret".into(),
        }
    }

    #[test]
    fn a_token_is_the_same_however_it_was_saved() {
        let token = invitation().token();
        let wrapped = format!("\u{feff} {}\r\n{}\r\n\r\n", &token[..40], &token[40..]);
        let utf16 = wrapped.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [token.into_bytes(), wrapped.into_bytes(), utf16] {
            assert!(Invitation::read(&saved) == Ok(invitation()));
        }
    }

    #[test]
    fn what_is_no_token_is_named_and_not_quoted() {
        let token = invitation().token();
        let large = token.repeat(10_000);
        let cases = [("\n", "empty"), ("eyJhbGci", "no invitation"), (&token[..60], "cut short"), (&large, "128 KiB")];
        for (saved, cause) in cases {
            let fault = Invitation::read(saved.as_bytes()).err().unwrap();
            assert!(fault.contains(cause) && !fault.contains("eyJ"), "{fault}");
        }
    }
}
