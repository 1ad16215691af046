//! Monitors and the mirror to config Secrets. It never writes, so any replica can answer for the leader.

mod compiler;
mod entry;
pub mod layout;
pub mod loaded;
mod preview;
mod selection;
mod sources;
mod stored;
#[cfg(test)]
pub mod testing;
mod versions;

pub use self::compiler::Compiler;
pub use self::entry::EntryId;
pub use self::preview::{MonitorReport, MonitorState, Preview};
pub use self::selection::Unselected;
pub use self::versions::{Publication, Versions};
