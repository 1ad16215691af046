//! Random text for passwords and names.

use ring::rand::{SystemRandom, generate};

use super::{Error, Result};
use crate::model::short_hash;

/// Up to 64 hex digits.
pub fn hex(digits: usize) -> Result<String> {
    let bytes = generate::<[u8; 32]>(&SystemRandom::new());
    let bytes = bytes.map_err(|_| Error::NoAnswer("the system gave no random bytes".into()))?;
    Ok(short_hash(bytes.expose(), digits))
}
