//! One object: its name, its spec, and what has become of it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::kind::MonitorKind;
use super::selected::Unselected;
use crate::model::object::Key;

/// Its serde names are a stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MonitorId {
    pub kind: MonitorKind,
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

/// One version of an object's spec. Its serde names are a stored format.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub uid: Box<str>,
    pub generation: i64,
    pub spec: Box<str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MonitorState {
    Active,
    /// Its last good version runs.
    Stale,
    Rejected,
    NotSelected(Unselected),
}

#[derive(Clone, Debug, PartialEq)]
pub struct MonitorReport {
    pub id: MonitorId,
    pub state: MonitorState,
    pub message: String,
    /// The names of its jobs in the config.
    pub jobs: Vec<String>,
    pub rules: usize,
    /// What runs of it, and won't do as its author expects.
    pub warnings: Vec<String>,
}

/// In the name of a merged scrape pool, in place of a monitor's, which can't have brackets.
pub(super) const MERGED: &str = "(merged)";

impl MonitorId {
    /// A monitor's jobs are named `KIND/NAMESPACE/NAME`, and some have a number after that.
    pub fn of_job(job: &str) -> Option<Self> {
        let mut parts = job.split('/');
        let (kind, namespace) = (MonitorKind::parse(parts.next()?)?, parts.next()?);
        Some(Self::new(kind, namespace, parts.next().filter(|name| *name != MERGED)?))
    }

    pub fn new(kind: MonitorKind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }

    pub fn key(&self) -> Key {
        Key::new(self.kind.api_kind(), &self.namespace, &self.name)
    }
}

impl fmt::Display for MonitorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.kind.name(), self.namespace, self.name)
    }
}

impl MonitorState {
    /// Of a selected object.
    pub fn of(has_fault: bool, runs: bool) -> Self {
        match (has_fault, runs) {
            (false, _) => Self::Active,
            (true, true) => Self::Stale,
            (true, false) => Self::Rejected,
        }
    }
}

impl MonitorReport {
    /// Without jobs, rules and warnings.
    pub fn new(id: MonitorId, state: MonitorState, message: &str) -> Self {
        Self { id, state, message: message.into(), jobs: Vec::new(), rules: 0, warnings: Vec::new() }
    }
}
