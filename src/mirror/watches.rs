//! The watches that always run: whether they have synced, and which keep failing.

use std::collections::BTreeSet;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::k8s::retry::Outage;
use crate::k8s::watch::WatchEvent;
use crate::k8s::{self, Query, Reader};
use crate::model::status::Problem;

pub struct Watches {
    reader: Reader,
    /// For each, how many restores of etcd its last list came after. None before its first.
    listed: watch::Sender<Vec<Option<u64>>>,
    /// Those that have been failing for a long while.
    failing: watch::Sender<Vec<Query>>,
}

impl Watches {
    pub(super) fn new(reader: Reader) -> Self {
        Self { reader, listed: watch::Sender::default(), failing: watch::Sender::default() }
    }

    pub(super) fn start(
        &self,
        tasks: &mut JoinSet<()>,
        query: Query,
        mut handler: impl FnMut(WatchEvent) + Send + 'static,
    ) {
        let (listed, index) = (self.listed.clone(), self.listed.borrow().len());
        listed.send_modify(|listed| listed.push(None));
        let mut note_outage = self.outage_tracker(query.clone());
        tasks.spawn(k8s::watch::watch(self.reader.clone(), query, move |event| {
            note_outage(&event);
            let restores = if let WatchEvent::Synced(list) = event { Some(list.restores) } else { None };
            handler(event);
            if restores.is_some() {
                listed.send_modify(|listed| listed[index] = restores);
            }
        }));
    }

    fn outage_tracker(&self, query: Query) -> impl FnMut(&WatchEvent) + Send + use<> {
        let failing = self.failing.clone();
        let mut outage = Outage::default();
        move |event| match event {
            WatchEvent::Broken => {
                let is_lasting = outage.failed(Instant::now());
                if is_lasting && !failing.borrow().contains(&query) {
                    failing.send_modify(|failing| failing.push(query.clone()));
                }
            }
            WatchEvent::Synced(_) | WatchEvent::Resumed => {
                outage.end();
                if failing.borrow().contains(&query) {
                    failing.send_modify(|failing| failing.retain(|other| *other != query));
                }
            }
            WatchEvent::Found(_) | WatchEvent::Put(_) | WatchEvent::Remove(_) => {}
        }
    }

    /// Changes whenever `blind_spots` may have.
    pub fn subscribe(&self) -> watch::Receiver<Vec<Query>> {
        self.failing.subscribe()
    }

    /// What a cluster in this namespace can't see. Without a word, it would look well while it ignores changes.
    pub fn blind_spots(&self, namespace: &str) -> Option<Problem> {
        let failing = self.failing.borrow();
        let concerning = failing.iter().filter(|query| query.namespace.is_empty() || query.namespace == namespace);
        let kinds: BTreeSet<_> = concerning.map(|query| query.kind.plural).collect();
        if kinds.is_empty() {
            return None;
        }
        let kinds = Vec::from_iter(kinds).join(", ");
        let message = format!("changes to {kinds} are not seen, because watching them fails. Narthex's log says why");
        Some(Problem::waiting("watches", "WatchFailing", message))
    }

    /// Whether each has listed, and has done so since the last restore of etcd.
    pub fn are_synced(&self) -> bool {
        self.are_current(&self.listed.borrow())
    }

    pub async fn synced(&self) {
        // The sender lives in `self`, so the channel can't close.
        let _ = self.listed.subscribe().wait_for(|listed| self.are_current(listed)).await;
    }

    fn are_current(&self, listed: &[Option<u64>]) -> bool {
        let restores = self.reader.restores().count();
        listed.iter().all(|last| *last == Some(restores))
    }
}
