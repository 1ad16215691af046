//! The custom resources and the vocabulary that every other layer shares. No I/O.

pub mod autoscaler;
pub mod cluster;
pub mod component;
pub mod crd;
pub mod credentials;
pub mod diff;
pub mod environment;
pub mod exporter;
pub mod kinds;
pub mod labels;
pub mod object;
pub mod spec;
pub mod status;
pub mod storage;
pub mod workload;

use std::collections::BTreeMap;
use std::fmt::Write;

pub type StringMap = BTreeMap<String, String>;

/// The decoded data of a Secret or ConfigMap.
pub type Data = BTreeMap<String, Vec<u8>>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The first `digits` hex digits of a SHA-256. These end up in stored names, so the algorithm is fixed.
pub fn short_hash(content: impl AsRef<[u8]>, digits: usize) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, content.as_ref());
    let mut hex = digest.as_ref().iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    });
    hex.truncate(digits);
    hex
}

/// Cuts text to at most `limit` characters, and marks the cut.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
