//! A hub and its members: the sections `hub` and `upstream`, and what the two sides store and tell each other.

pub mod identity;
pub mod invitation;
pub mod link;
pub mod member;
pub mod protocol;
pub mod settings;
pub mod state;
mod time;

use self::settings::MemberSettings;
pub use self::time::Time;
use super::is_default;
use super::workload::section;

/// The label `app.kubernetes.io/name` of the intake's pods, and the `job` of its metrics.
pub const INTAKE: &str = "narthex-intake";
/// As far back as a member can catch up, and then some.
pub const OUT_OF_ORDER_WINDOW: &str = "3h";
/// How often a highly available hub stores each sample.
pub const REPLICATION: u32 = 3;

section! {
    /// Makes this cluster the store for the samples of other clusters, its members.
    Hub {
        /// Default false.
        #[serde(skip_serializing_if = "is_default")]
        enabled: bool,
        /// Only with a bucket: 1, or with the mode HighlyAvailable from 3, which is then the default, to 100.
        #[serde(skip_serializing_if = "is_default")]
        ingesters: u32,
        /// A member's settings, field by field, where it has none.
        #[serde(skip_serializing_if = "is_default")]
        member_defaults: MemberSettings,
    }
}

section! {
    /// Makes this cluster a member of a hub.
    Upstream {
        /// A Secret whose key token holds the hub's invitation.
        #[serde(skip_serializing_if = "is_default")]
        token_secret: String,
        /// The http, https or socks5 proxy through which the hub is reached. Whoever may read the spec sees a password
        /// in it.
        #[serde(skip_serializing_if = "is_default")]
        proxy_url: String,
        /// Lets the hub switch components on and off, and set the scrape interval. Each narthex join sets it anew.
        /// Default false.
        #[serde(skip_serializing_if = "is_default")]
        managed: bool,
    }
}

impl Upstream {
    pub fn is_set(&self) -> bool {
        !self.token_secret.is_empty()
    }
}
