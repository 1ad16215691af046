//! How a member is doing, as the hub sees it and as it says itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::is_default;
use crate::model::workload::section;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MemberState {
    Invited,
    Sending,
    Behind,
    Refused,
    Suspended,
    Withdrawn,
    Revoked,
    Conflict,
    // Also any that a later release adds.
    #[default]
    #[serde(other)]
    Silent,
}

section! {
    /// What the member said of itself at its last sync.
    MemberReport {
        /// Of its Narthex.
        version: String,
        /// Of its MonitoringCluster.
        state: String,
        managed: bool,
        /// Its default interval of scrapes.
        scrape_seconds: u64,
        /// The first few.
        #[serde(skip_serializing_if = "is_default")]
        problems: Vec<String>,
    }
}
