//! How much room a source takes in a Secret.

use crate::monitors::Source;
use crate::syntax::gzip::compress;

/// The most that it can take.
pub fn weight(source: &Source) -> usize {
    const NAMES: usize = 200;
    const WORTH_COMPRESSING: usize = 1024;
    let spec = source.spec.as_bytes();
    NAMES + if spec.len() < WORTH_COMPRESSING { spec.len() } else { compress(spec).len() }
}
