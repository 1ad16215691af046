//! How records are compressed, and so how much room a source takes in a Secret.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::mirror::monitors::Source;

/// The most that it can take.
pub fn weight(source: &Source) -> usize {
    const NAMES: usize = 200;
    NAMES + if source.spec.len() < 16_384 { source.spec.len() } else { compress(source.spec.as_bytes()).len() }
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    // Writing to memory can't fail.
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default()
}
