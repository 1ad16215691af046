//! What each config Secret remembers beside its config: the source of every version in it. That is how a last good
//! version outlives a restart. This is a stored format: gzipped JSON under `record_key`.

use std::io::{Read, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::entry::EntryId;
use crate::mirror::monitors::Source;

/// Bounds what an edited Secret can unpack to.
const LARGEST: u64 = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Records {
    pub entries: Vec<Record>,
    pub refused: Vec<(EntryId, Refusal)>,
    pub restores: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub id: EntryId,
    pub source: Arc<Source>,
    /// The `Output::stored_hash` of what it compiled to.
    pub hash: u64,
    /// Prometheus had not loaded this version when the Secret was written.
    pub pending: bool,
    /// The version that it had loaded.
    pub loaded: Option<(Arc<Source>, u64)>,
}

/// A version that is kept out of the config.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Refusal {
    pub hash: u64,
    /// False while it is only one of several suspects.
    pub certain: bool,
}

/// Keys differ between Secrets, because all are projected into one directory.
pub fn record_key(slot: usize) -> String {
    format!("sources-v1-{slot:02}.json.gz")
}

/// The most room that a source takes in a Secret.
pub fn weight(source: &Source) -> usize {
    const NAMES: usize = 200;
    NAMES + if source.spec.len() < 16_384 { source.spec.len() } else { compress(source.spec.as_bytes()).len() }
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    // Writing to memory can't fail.
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default()
}

impl Records {
    pub fn encode(&self) -> Vec<u8> {
        compress(&serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut json = Vec::new();
        GzDecoder::new(bytes).take(LARGEST).read_to_end(&mut json).ok()?;
        serde_json::from_slice(&json).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_reads_and_writes_unchanged() {
        let source = r#"{"uid":"u","generation":2,"spec":"{}"}"#;
        let id = r#"{"Monitor":{"kind":"Probe","namespace":"n","name":"p"}}"#;
        let entry = format!(r#"{{"id":{id},"source":{source},"hash":7,"pending":true,"loaded":[{source},6]}}"#);
        let refused = r#"["Main",{"hash":1,"certain":true}],["Additional",{"hash":2,"certain":false}]"#;
        let stored = compress(format!(r#"{{"entries":[{entry}],"refused":[{refused}],"restores":3}}"#).as_bytes());
        assert_eq!(Records::decode(&stored).unwrap().encode(), stored);
    }
}
