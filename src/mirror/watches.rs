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
    /// How many have yet to finish their first list.
    unsynced: watch::Sender<usize>,
    /// Those that have been failing for a long while.
    failing: watch::Sender<Vec<Query>>,
}

impl Watches {
    pub(super) fn new(reader: Reader) -> Self {
        Self { reader, unsynced: watch::Sender::new(0), failing: watch::Sender::default() }
    }

    pub(super) fn start(
        &self,
        tasks: &mut JoinSet<()>,
        query: Query,
        mut handler: impl FnMut(WatchEvent) + Send + 'static,
    ) {
        self.unsynced.send_modify(|count| *count += 1);
        let mut unsynced = Some(self.unsynced.clone());
        let mut note_outage = self.outage_tracker(query.clone());
        tasks.spawn(k8s::watch::watch(self.reader.clone(), query, move |event| {
            note_outage(&event);
            let ends_a_list = matches!(event, WatchEvent::Synced(_));
            handler(event);
            if ends_a_list && let Some(unsynced) = unsynced.take() {
                unsynced.send_modify(|count| *count -= 1);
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

    pub fn are_synced(&self) -> bool {
        *self.unsynced.borrow() == 0
    }

    pub async fn synced(&self) {
        // The sender lives in `self`, so the channel can't close.
        let _ = self.unsynced.subscribe().wait_for(|count| *count == 0).await;
    }
}
