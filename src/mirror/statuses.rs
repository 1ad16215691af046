//! The `status.bindings` of one kind of monitor or rule, as compact text, and which of them are due for a look.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::k8s::watch::{Item, ResourceVersion, WatchEvent, watch};
use crate::k8s::{Query, Reader};
use crate::model::kinds::Kind;
use crate::monitors::{MonitorId, MonitorKind};

#[derive(Clone, PartialEq)]
pub struct Stored {
    pub version: ResourceVersion,
    bindings: Box<str>,
}

/// Its watch runs while this lives.
pub struct Statuses {
    pub served: Kind,
    state: Arc<Mutex<State>>,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct State {
    objects: BTreeMap<MonitorId, Stored>,
    due: BTreeSet<MonitorId>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope<'a> {
    #[serde(borrow)]
    status: Status<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status<'a> {
    #[serde(borrow)]
    bindings: Option<&'a RawValue>,
}

impl Stored {
    fn read(item: &Item) -> Self {
        let Envelope { status } = serde_json::from_str(item.json.get()).unwrap_or_default();
        Self { version: item.version, bindings: status.bindings.map_or("", RawValue::get).into() }
    }

    pub fn bindings(&self) -> Vec<Value> {
        serde_json::from_str(&self.bindings).unwrap_or_default()
    }
}

impl Statuses {
    /// An object is due when it is first seen and whenever it changes. `waker` hears of that.
    pub fn watch(reader: &Reader, kind: MonitorKind, served: Kind, waker: &Arc<Notify>) -> Self {
        let (state, mut task) = (Arc::<Mutex<State>>::default(), JoinSet::new());
        let (fed, waker) = (Arc::clone(&state), Arc::clone(waker));
        task.spawn(watch(reader.clone(), Query::all(served), move |event| {
            if fed.lock().follow(kind, event) {
                waker.notify_one();
            }
        }));
        Self { served, state, _task: task }
    }

    pub fn get(&self, id: &MonitorId) -> Option<Stored> {
        self.state.lock().objects.get(id).cloned()
    }

    pub fn mark_due(&self, id: MonitorId) {
        self.state.lock().due.insert(id);
    }

    pub fn mark_all_due(&self) {
        let state = &mut *self.state.lock();
        state.due = state.objects.keys().cloned().collect();
    }

    pub fn take_due(&self) -> BTreeSet<MonitorId> {
        std::mem::take(&mut self.state.lock().due)
    }
}

impl State {
    /// Returns whether an object became due.
    fn follow(&mut self, kind: MonitorKind, event: WatchEvent) -> bool {
        let id = |item: &Item| MonitorId::new(kind, &item.namespace, &item.name);
        match event {
            WatchEvent::Found(item) | WatchEvent::Put(item) => {
                let (id, stored) = (id(&item), Stored::read(&item));
                if self.objects.get(&id) != Some(&stored) {
                    self.objects.insert(id.clone(), stored);
                    self.due.insert(id);
                    return true;
                }
            }
            WatchEvent::Remove(item) => drop(self.objects.remove(&id(&item))),
            WatchEvent::Synced(list) => self.objects.retain(|id, _| list.contains(&id.namespace, &id.name)),
            WatchEvent::Broken | WatchEvent::Resumed => {}
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use serde_json::value::to_raw_value;

    use super::*;
    use crate::k8s::watch::{List, Listed};

    const KIND: MonitorKind = MonitorKind::Probe;

    fn put(state: &mut State, name: &str, version: ResourceVersion, status: Value) -> bool {
        let json = to_raw_value(&json!({"status": status})).unwrap();
        state.follow(KIND, WatchEvent::Put(Item { namespace: "shop".into(), name: name.into(), version, json: &json }))
    }

    #[test]
    fn only_an_object_that_changed_is_due() {
        let (mut state, id) = (State::default(), |name| MonitorId::new(KIND, "shop", name));
        assert!(put(&mut state, "a", 1, Value::Null) && put(&mut state, "b", 2, json!({"bindings": "no list"})));
        assert_eq!(std::mem::take(&mut state.due), [id("a"), id("b")].into());
        assert!(state.objects.values().all(|stored| stored.bindings().is_empty()));

        assert!(!put(&mut state, "a", 1, Value::Null));
        assert!(put(&mut state, "b", 3, json!({"bindings": [{"name": "main"}]})));
        assert_eq!(state.due, [id("b")].into());
        assert_eq!(state.objects[&id("b")].bindings(), [json!({"name": "main"})]);

        state.follow(KIND, WatchEvent::Synced(&List::new("", Listed::At(4))));
        assert!(state.objects.is_empty());
    }
}
