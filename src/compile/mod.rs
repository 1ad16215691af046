//! Monitors and the mirror to config Secrets. It never writes, so any replica can answer for the leader.

mod compiler;
mod contents;
mod due;
mod entry;
pub mod layout;
pub mod loaded;
mod packing;
mod policy;
mod preview;
mod remarks;
mod restore;
mod sources;
mod stored;
#[cfg(test)]
pub mod testing;
pub mod versions;

pub use self::compiler::Compiler;
#[cfg(test)]
pub use self::entry::Version;
pub use self::entry::{EntryId, Owner};
pub use self::preview::Preview;
pub use self::remarks::Remarks;
pub use self::sources::check_additional;
