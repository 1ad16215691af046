//! How much room a source takes in a Secret.

use crate::monitors::Source;
use crate::syntax::gzip::compress;

/// The most that it can take.
pub fn weight(source: &Source) -> usize {
    const NAMES: usize = 200;
    const WORTH_COMPRESSING: usize = 1024;
    if source.spec.len() < WORTH_COMPRESSING {
        return NAMES + source.spec.len();
    }
    // Escaped as in the records, where it can compress less well.
    NAMES + compress(&serde_json::to_vec(&source.spec).unwrap_or_default()).len()
}
