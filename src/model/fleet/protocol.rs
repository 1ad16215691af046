//! What a member and the intake say to each other, as JSON. Either may be the newer, so fields are only ever added.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::settings::MemberSettings;
use super::state::{MemberReport, MemberState};

pub const JOIN_PATH: &str = "/v1/join";
pub const SYNC_PATH: &str = "/v1/sync";
pub const WRITE_PATH: &str = "/api/v1/write";
/// Where the intake passes writes on to Thanos Receive. Prometheus takes them at `WRITE_PATH`.
pub const RECEIVE_PATH: &str = "/api/v1/receive";
/// Of Join and Sync.
pub const MAX_REQUEST_BYTES: usize = 16 << 10;
pub const MAX_REPLY_BYTES: usize = 256 << 10;
/// The usual one, and the longest.
pub const SYNC_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JoinRequest {
    pub key_hash: String,
    pub cluster_uid: String,
}

/// It has a field, so that nobody else's `200 OK` passes for it.
#[derive(Serialize, Deserialize)]
pub struct JoinReply {
    pub member: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncRequest {
    pub cluster_uid: String,
    /// Asks the hub to take this key too.
    pub next_key_hash: Option<String>,
    /// Asks the hub to forget all keys but that of this call.
    pub retire_other_key: bool,
    pub report: MemberReport,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SyncReply {
    /// Whether the member should send samples.
    pub send: bool,
    /// How the hub sees the member, and why.
    #[serde(default)]
    pub state: MemberState,
    #[serde(default)]
    pub cause: String,
    /// None while the hub doesn't exist, and so its defaults are unknown. Like each None below, it changes nothing.
    pub settings: Option<MemberSettings>,
    /// Whether the store merges the series of a member's replicas. None while the intake knows of no store.
    pub merges_replicas: Option<bool>,
    /// The authorities to trust from now on, as PEM. Empty for the system's.
    pub ca: Option<String>,
    /// The hashes of the keys that the hub takes.
    pub key_hashes: Vec<String>,
    /// When to sync again.
    pub interval_seconds: u64,
}

/// The body of every refusal. A proxy's refusal lacks it, and so changes nothing on the member.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reason {
    WrongKey,
    InvitationUsed,
    InvitationExpired,
    Conflict,
    Suspended,
    GateClosed,
    WrongLabel,
    Malformed,
    Unsupported,
    TooLarge,
    TooFast,
    TooSlow,
    Busy,
    StoreRefused,
    StoreDown,
    /// Also any that a later release adds.
    #[default]
    #[serde(other)]
    Unavailable,
}

impl Reason {
    /// Prometheus tries again after a 429 or a 5xx, and drops the samples after any other.
    pub fn http_status(self) -> u16 {
        match self {
            Self::Malformed | Self::StoreRefused => 400,
            Self::WrongKey => 401,
            Self::InvitationUsed | Self::InvitationExpired | Self::Suspended | Self::GateClosed | Self::WrongLabel => {
                403
            }
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::Unsupported => 415,
            Self::TooFast | Self::Busy => 429,
            Self::TooSlow | Self::StoreDown | Self::Unavailable => 503,
        }
    }

    pub fn keeps_samples(self) -> bool {
        matches!(self.http_status(), 429 | 503)
    }

    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { reason: self, message: message.into() }
    }
}
