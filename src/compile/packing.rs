//! How much room a source takes in a Secret.

use crate::monitors::Source;
use crate::syntax::gzip::compress;

/// The most that it can take.
pub fn weight(source: &Source) -> usize {
    const NAMES: usize = 200;
    NAMES + if source.spec.len() < 16_384 { source.spec.len() } else { compress(source.spec.as_bytes()).len() }
}
