//! What each cluster makes of the objects that it selects, for the task that writes that into their status.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;

use crate::model::cluster::ClusterId;
use crate::monitors::{MonitorId, MonitorState, Reader};

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub generation: i64,
    /// None for an object that is accepted.
    pub fault: Option<Box<str>>,
}

/// An object that is absent is not selected.
pub type OfCluster = BTreeMap<MonitorId, Verdict>;
pub type Posted = BTreeMap<(ClusterId, Reader), Arc<OfCluster>>;

#[derive(Clone, Default)]
pub struct Verdicts(watch::Sender<Posted>);

impl Verdict {
    pub fn new(generation: i64, state: MonitorState, why: &str) -> Self {
        let fault = match state {
            MonitorState::Active => None,
            MonitorState::Stale => Some(format!("{why}. Its last good version keeps running").into()),
            MonitorState::Rejected | MonitorState::NotSelected(_) => Some(why.into()),
        };
        Self { generation, fault }
    }
}

impl Verdicts {
    /// Subscribers hear only of a change.
    pub fn post(&self, cluster: &ClusterId, reader: Reader, verdicts: OfCluster) {
        let verdicts = Arc::new(verdicts);
        self.0.send_if_modified(|all| all.insert((cluster.clone(), reader), Arc::clone(&verdicts)) != Some(verdicts));
    }

    pub fn has(&self, cluster: &ClusterId, reader: Reader) -> bool {
        self.0.borrow().contains_key(&(cluster.clone(), reader))
    }

    /// For a cluster that goes.
    pub fn withdraw(&self, cluster: &ClusterId) {
        self.0.send_modify(|all| all.retain(|(poster, _), _| poster != cluster));
    }

    pub fn subscribe(&self) -> watch::Receiver<Posted> {
        self.0.subscribe()
    }
}
