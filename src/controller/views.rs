//! Watches of other people's objects that run only while a plan needs them, and keep only what it reads.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::k8s::watch::{Event, watch};
use crate::k8s::{Kube, Query};
use crate::model::object::Object;

/// How long the first reader waits for the first list.
const FIRST_LIST: Duration = Duration::from_secs(2);

/// What matters of an object, or None when the object doesn't. A kind has one such function.
pub type Extract = fn(&Object) -> Option<Value>;

#[derive(Clone, Default, PartialEq)]
pub struct Snapshot {
    /// False when the kind's CRD is absent.
    pub is_served: bool,
    pub by_name: BTreeMap<String, Value>,
}

#[derive(Default)]
struct State {
    /// None until a list has completed.
    snapshot: Option<Arc<Snapshot>>,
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
pub struct Views(Mutex<Vec<Weak<View>>>);

/// The views that one piece of work has read, with their count of changes then. They run while this lives.
#[derive(Default)]
pub struct Viewed(Vec<(Arc<View>, u64)>);

impl Views {
    /// None while nothing is known, which must never be taken for an empty list.
    pub async fn read(
        &self,
        kube: &Kube,
        query: Query,
        extract: Extract,
        viewed: &mut Viewed,
    ) -> Option<Arc<Snapshot>> {
        let (view, answered) = self.open(kube, query, extract);
        if let Some(answered) = answered {
            // A list that is late wakes the reader when it comes.
            let _ = tokio::time::timeout(FIRST_LIST, answered.notified()).await;
        }
        let state = view.state.lock();
        viewed.0.push((Arc::clone(&view), state.changes));
        state.snapshot.clone()
    }

    /// A new view comes with the signal that its first list has ended, well or badly.
    fn open(&self, kube: &Kube, query: Query, extract: Extract) -> (Arc<View>, Option<Arc<Notify>>) {
        let mut views = self.0.lock();
        views.retain(|view| view.strong_count() > 0);
        if let Some(view) = views.iter().filter_map(Weak::upgrade).find(|view| view.query == query) {
            return (view, None);
        }
        let (state, answered, mut task) = (Arc::default(), Arc::default(), JoinSet::new());
        task.spawn(watch(
            kube.clone(),
            query.clone(),
            feed(&query, extract, Arc::clone(&state), Arc::clone(&answered)),
        ));
        let view = Arc::new(View { query, state, _task: task });
        views.push(Arc::downgrade(&view));
        (view, Some(answered))
    }
}

impl Viewed {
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
    fn set(&mut self, name: String, value: Option<Value>) {
        let Some(snapshot) = self.snapshot.as_mut().filter(|known| known.by_name.get(&name) != value.as_ref()) else {
            return;
        };
        let by_name = &mut Arc::make_mut(snapshot).by_name;
        match value {
            Some(value) => by_name.insert(name, value),
            None => by_name.remove(&name),
        };
        self.announce();
    }

    fn replace(&mut self, snapshot: Snapshot) {
        if self.snapshot.as_deref() != Some(&snapshot) {
            self.snapshot = Some(Arc::new(snapshot));
            self.announce();
        }
    }

    fn announce(&mut self) {
        self.changes += 1;
        self.readers.iter().filter_map(Weak::upgrade).for_each(|reader| reader.notify_one());
    }
}

/// A list replaces the snapshot only once it is complete.
fn feed(
    query: &Query,
    extract: Extract,
    state: Arc<Mutex<State>>,
    answered: Arc<Notify>,
) -> impl FnMut(Event) + Send + use<> {
    let kind = query.kind;
    let mut listed: Option<BTreeMap<String, Value>> = None;
    move |event| match event {
        Event::Listing => listed = Some(BTreeMap::new()),
        Event::Put(item) => {
            let value = extract(&item.object(kind));
            match &mut listed {
                Some(listed) => listed.extend(value.map(|value| (item.name, value))),
                None => state.lock().set(item.name, value),
            }
        }
        Event::Remove(item) => state.lock().set(item.name, None),
        Event::Synced(version) => {
            let by_name = listed.take().unwrap_or_default();
            state.lock().replace(Snapshot { is_served: version != u64::MAX, by_name });
            answered.notify_one();
        }
        Event::Broken => answered.notify_one(),
        Event::Resumed => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use serde_json::value::to_raw_value;

    use super::*;
    use crate::k8s::watch::Item;
    use crate::model::kinds;

    #[test]
    fn only_complete_lists_and_real_changes_count() {
        let state = Arc::<Mutex<State>>::default();
        let zone: Extract = |node| Some(json!(node.label("zone")));
        let mut handle = feed(&Query::all(kinds::NODE), zone, Arc::clone(&state), Arc::default());
        let mut send = |events: &[&str]| {
            for event in events {
                let json = to_raw_value(&json!({"metadata": {"labels": {"zone": event}}})).unwrap();
                handle(match *event {
                    "list" => Event::Listing,
                    "fail" => Event::Broken,
                    "done" => Event::Synced(1),
                    _ => Event::Put(Item { namespace: String::new(), name: "node".into(), version: 1, json: &json }),
                });
            }
            let state = state.lock();
            (state.changes, state.snapshot.as_ref().map(|snapshot| snapshot.by_name.len()))
        };
        assert_eq!(send(&["list", "a", "fail"]), (0, None));
        assert_eq!(send(&["list", "a", "done", "a", "a"]), (1, Some(1)));
        assert_eq!(send(&["b", "list", "fail"]), (2, Some(1)));
        assert_eq!(send(&["list", "done"]), (3, Some(0)));
    }
}
