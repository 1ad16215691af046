//! Watches that run only while some task needs them, and keep only what it reads.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::k8s::snapshot::{Extract, Follower, Snapshot};
use crate::k8s::watch::{WatchEvent, watch};
use crate::k8s::{Query, Reader};

/// How long the first reader waits for the first list.
const FIRST_LIST: Duration = Duration::from_secs(2);

struct State {
    follower: Follower,
    changes: u64,
    wakers: Vec<Weak<Notify>>,
}

struct View {
    query: Query,
    state: Arc<Mutex<State>>,
    /// Dropping it ends the watch.
    _task: JoinSet<()>,
}

pub struct OnDemand {
    reader: Reader,
    views: Mutex<Vec<Weak<View>>>,
}

/// The views that one piece of work has read, with their count of changes then. They run while this lives.
#[derive(Default)]
pub struct WatchGuards(Vec<(Arc<View>, u64)>);

impl OnDemand {
    pub(super) fn new(reader: Reader) -> Self {
        Self { reader, views: Mutex::default() }
    }

    /// None while nothing is known, which must never be taken for an empty list. Equal queries share a view,
    /// so they must have the same `extract`.
    pub async fn read(&self, query: Query, extract: Extract, guards: &mut WatchGuards) -> Option<Arc<Snapshot>> {
        let (view, answered) = self.open(query, extract);
        if let Some(answered) = answered {
            // A list that is late wakes the reader when it comes.
            let _ = tokio::time::timeout(FIRST_LIST, answered.notified()).await;
        }
        let state = view.state.lock();
        guards.0.push((Arc::clone(&view), state.changes));
        state.follower.snapshot()
    }

    /// A new view comes with the signal that its first list has ended, well or badly.
    fn open(&self, query: Query, extract: Extract) -> (Arc<View>, Option<Arc<Notify>>) {
        let mut views = self.views.lock();
        views.retain(|view| view.strong_count() > 0);
        if let Some(view) = views.iter().filter_map(Weak::upgrade).find(|view| view.query == query) {
            return (view, None);
        }
        let follower = Follower::new(&query, extract);
        let state = Arc::new(Mutex::new(State { follower, changes: 0, wakers: Vec::new() }));
        let (answered, mut task) = (Arc::new(Notify::new()), JoinSet::new());
        let (fed, answer) = (Arc::clone(&state), Arc::clone(&answered));
        task.spawn(watch(self.reader.clone(), query.clone(), move |event| {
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
        let weak = Arc::downgrade(waker);
        for (view, changes) in &self.0 {
            let mut state = view.state.lock();
            state.wakers.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&weak));
            state.wakers.push(weak.clone());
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
            self.wakers.iter().filter_map(Weak::upgrade).for_each(|waker| waker.notify_one());
        }
    }
}
