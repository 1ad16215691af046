//! The status of a MonitoringCluster. Conditions follow Flux's conventions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fleet::member::MemberCounts;
use super::object::Object;
use super::workload::section;
use super::{clip, is_default};

pub const READY: &str = "Ready";
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";
pub const CONFIG_LOADED: &str = "ConfigLoaded";
/// The reason of `CONFIG_LOADED` while changes can't be written.
pub const BLOCKED: &str = "Blocked";
pub const MONITORS_VALID: &str = "MonitorsValid";
/// The reason of `STALLED` for a stored spec that the validator refuses.
pub const INVALID_SPEC: &str = "InvalidSpec";
/// The name of the remote writes among the components.
pub const REMOTE_WRITE: &str = "remote-write";
/// The same for the volumes of an old stack.
pub const TAKEOVER: &str = "takeover";
/// The same for a member's link to its hub.
pub const UPSTREAM: &str = "upstream";
/// And for what the hub asks of it.
pub const UPSTREAM_SETTINGS: &str = "upstream-settings";
pub const UPSTREAM_READY: &str = "UpstreamReady";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum State {
    NotInstalled,
    #[default]
    Updating,
    Installed,
    Uninstalling,
}

section! {
    Status {
        observed_generation: i64,
        state: State,
        /// The version of Prometheus.
        #[serde(skip_serializing_if = "is_default")]
        version: String,
        /// The one address to query, inside the cluster.
        #[serde(skip_serializing_if = "is_default")]
        query_url: String,
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
        #[serde(skip_serializing_if = "is_default")]
        conditions: Vec<Condition>,
        #[serde(skip_serializing_if = "is_default")]
        components: Vec<ComponentStatus>,
        monitors: MonitorCounts,
        /// The last generation whose config every replica loaded.
        #[serde(skip_serializing_if = "is_default")]
        loaded_generation: i64,
        #[serde(skip_serializing_if = "is_default")]
        replicas: Vec<Replica>,
        /// Of a hub: where the intake forwards its members' samples, inside the cluster.
        #[serde(skip_serializing_if = "is_default")]
        write_url: String,
        /// Absent while they can't be listed.
        #[serde(skip_serializing_if = "is_default")]
        members: Option<MemberCounts>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Truth {
    True,
    False,
    #[default]
    Unknown,
}

impl From<bool> for Truth {
    fn from(value: bool) -> Self {
        if value { Self::True } else { Self::False }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: Truth,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
    pub last_transition_time: String,
}

section! {
    ComponentStatus {
        name: String,
        ready: bool,
        desired_replicas: u32,
        ready_replicas: u32,
        /// Why the component is not ready.
        #[serde(skip_serializing_if = "is_default")]
        reason: String,
        #[serde(skip_serializing_if = "is_default")]
        message: String,
    }
}

section! {
    /// The selected monitors and rules. A stale one runs in its last good version.
    MonitorCounts {
        active: u32,
        stale: u32,
        rejected: u32,
    }
}

section! {
    /// Whether one Prometheus or Thanos Ruler pod has loaded the current config.
    Replica {
        pod: String,
        config_loaded: Truth,
    }
}

impl Condition {
    /// Without its generation and time, which the status that takes it adds.
    pub fn new(kind: &str, status: Truth, reason: &str, message: &str) -> Self {
        Self { kind: kind.into(), status, reason: reason.into(), message: clip(message, 2000), ..Self::default() }
    }
}

/// Joins the first few messages and counts the rest.
pub fn digest(messages: impl Iterator<Item = String>) -> String {
    let mut messages = messages.fuse();
    let shown = messages.by_ref().take(3).collect::<Vec<_>>().join("; ");
    match messages.count() {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    }
}

impl Status {
    pub fn of(resource: &Object) -> Self {
        Self::deserialize(resource.status()).unwrap_or_default()
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }
}

/// Why a component is not as it should be. The severity decides what follows.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub severity: Severity,
    /// As `Object::component` gives it.
    pub component: String,
    /// One CamelCase word.
    pub reason: &'static str,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Worth knowing. The component stays ready.
    Notice,
    /// It passes by itself.
    Waiting,
    /// A person must act.
    Stalled,
}

impl Problem {
    pub fn notice(component: impl Into<String>, reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Notice, component: component.into(), reason, message: message.into() }
    }

    pub fn waiting(component: impl Into<String>, reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Waiting, ..Self::notice(component, reason, message) }
    }

    pub fn stalled(component: impl Into<String>, reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Stalled, ..Self::notice(component, reason, message) }
    }
}
