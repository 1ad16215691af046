//! The custom resources and the vocabulary that every other layer shares. No I/O.

pub mod alerting;
pub mod autoscaler;
pub mod claim;
pub mod cluster;
pub mod component;
pub mod crd;
pub mod credentials;
pub mod diff;
pub mod discovered;
pub mod environment;
pub mod exporter;
pub mod fixes;
pub mod fleet;
pub mod grafana;
pub mod jobs;
pub mod kinds;
pub mod labels;
pub mod monitors;
pub mod object;
pub mod pod;
pub mod prometheus;
pub mod revision;
pub mod spec;
pub mod status;
pub mod storage;
pub mod survey;
pub mod takeover;
#[cfg(test)]
pub mod testing;
pub mod thanos;
pub mod web;
pub mod workload;

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::syntax::duration;

pub type StringMap = BTreeMap<String, String>;

/// The decoded data of a Secret or ConfigMap.
pub type Data = BTreeMap<String, Vec<u8>>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn normalise_duration(text: &mut String) {
    if let Ok(parsed) = duration::parse_lenient(text.trim()) {
        // Rounding a value below a millisecond to zero would turn a fault into "no limit".
        if parsed.is_zero() || parsed.as_millis() > 0 {
            *text = duration::format(parsed);
        }
    }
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
