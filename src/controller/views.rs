//! Watches of other people's objects that run only while a plan needs them, and keep only what it reads.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::k8s::snapshot::{Extract, Follower, Snapshot};
use crate::k8s::watch::{WatchEvent, watch};
use crate::k8s::{Kube, Query};

/// How long the first reader waits for the first list.
const FIRST_LIST: Duration = Duration::from_secs(2);

struct State {
    follower: Follower,
    changes: u64,
    readers: Vec<Weak<Notify>>,
}

struct View {
    query: Query,
    state: Arc<Mutex<State>>,
    /// Dropping it ends the watch.
    _task: JoinSet<()>,
}

#[derive(Default)]
pub struct OnDemand(Mutex<Vec<Weak<View>>>);

/// The views that one piece of work has read, with their count of changes then. They run while this lives.
#[derive(Default)]
pub struct WatchGuards(Vec<(Arc<View>, u64)>);

impl OnDemand {
    /// None while nothing is known, which must never be taken for an empty list. Equal queries share a view,
    /// so they must have the same `extract`.
    pub async fn read(
        &self,
        kube: &Kube,
        query: Query,
        extract: Extract,
        viewed: &mut WatchGuards,
    ) -> Option<Arc<Snapshot>> {
        let (view, answered) = self.open(kube, query, extract);
        if let Some(answered) = answered {
            // A list that is late wakes the reader when it comes.
            let _ = tokio::time::timeout(FIRST_LIST, answered.notified()).await;
        }
        let state = view.state.lock();
        viewed.0.push((Arc::clone(&view), state.changes));
        state.follower.snapshot()
    }

    /// A new view comes with the signal that its first list has ended, well or badly.
    fn open(&self, kube: &Kube, query: Query, extract: Extract) -> (Arc<View>, Option<Arc<Notify>>) {
        let mut views = self.0.lock();
        views.retain(|view| view.strong_count() > 0);
        if let Some(view) = views.iter().filter_map(Weak::upgrade).find(|view| view.query == query) {
            return (view, None);
        }
        let follower = Follower::new(query.kind, extract);
        let state = Arc::new(Mutex::new(State { follower, changes: 0, readers: Vec::new() }));
        let (answered, mut task) = (Arc::new(Notify::new()), JoinSet::new());
        let (fed, answer) = (Arc::clone(&state), Arc::clone(&answered));
        task.spawn(watch(kube.clone(), query.clone(), move |event| {
            let has_ended = matches!(event, WatchEvent::Synced(_) | WatchEvent::Broken);
            fed.lock().follow(event);
            if has_ended {
                answer.notify_one();
            }
        }));
        let view = Arc::new(View { query, state, _task: task });
        views.push(Arc::downgrade(&view));
        (view, Some(answered))
    }
}

impl WatchGuards {
    /// Notifies `waker` of every change since the views were read.
    pub fn waking(self, waker: &Arc<Notify>) -> Self {
        let reader = Arc::downgrade(waker);
        for (view, changes) in &self.0 {
            let mut state = view.state.lock();
            state.readers.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&reader));
            state.readers.push(reader.clone());
            if state.changes != *changes {
                waker.notify_one();
            }
        }
        self
    }
}

impl State {
    fn follow(&mut self, event: WatchEvent) {
        if self.follower.follow(event) {
            self.changes += 1;
            self.readers.iter().filter_map(Weak::upgrade).for_each(|reader| reader.notify_one());
        }
    }
}
