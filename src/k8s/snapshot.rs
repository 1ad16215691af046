//! What matters of each object that a watch sees, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::Query;
use super::watch::{Item, List, Listed, WatchEvent};
use crate::model::kinds::Kind;
use crate::model::object::Object;

/// What matters of an object, or None when the object doesn't.
pub type Extract = fn(&Object) -> Option<Value>;

#[derive(Clone, Default, PartialEq)]
pub struct Snapshot {
    /// False when the kind's CRD is absent.
    pub is_served: bool,
    /// Across namespaces, a name is `NAMESPACE/NAME`.
    pub by_name: BTreeMap<String, Value>,
}

/// Keeps a snapshot up to date.
pub struct Follower {
    kind: Kind,
    spans_namespaces: bool,
    extract: Extract,
    current: Arc<Snapshot>,
    has_synced: bool,
}

impl Follower {
    pub fn new(query: &Query, extract: Extract) -> Self {
        let spans_namespaces = query.kind.namespaced && query.namespace.is_empty();
        Self { kind: query.kind, spans_namespaces, extract, current: Arc::default(), has_synced: false }
    }

    /// None until a list has completed.
    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.has_synced.then(|| Arc::clone(&self.current))
    }

    /// Returns whether the snapshot changed.
    pub fn follow(&mut self, event: WatchEvent) -> bool {
        let has_changed = match event {
            WatchEvent::Found(item) | WatchEvent::Put(item) => {
                let value = (self.extract)(&item.object(self.kind));
                self.set(item, value)
            }
            WatchEvent::Remove(item) => self.set(item, None),
            WatchEvent::Synced(list) => self.sync(list),
            WatchEvent::Broken | WatchEvent::Resumed => false,
        };
        has_changed && self.has_synced
    }

    fn set(&mut self, item: Item, value: Option<Value>) -> bool {
        let name = if self.spans_namespaces { format!("{}/{}", item.namespace, item.name) } else { item.name };
        if self.current.by_name.get(&name) == value.as_ref() {
            return false;
        }
        let by_name = &mut Arc::make_mut(&mut self.current).by_name;
        match value {
            Some(value) => by_name.insert(name, value),
            None => by_name.remove(&name),
        };
        true
    }

    fn sync(&mut self, list: &List) -> bool {
        let snapshot = Arc::make_mut(&mut self.current);
        let before = (self.has_synced, snapshot.is_served, snapshot.by_name.len());
        snapshot.by_name.retain(|name, _| match name.split_once('/') {
            Some((namespace, name)) => list.contains(namespace, name),
            None => list.contains_name(name),
        });
        snapshot.is_served = list.listed != Listed::KindAbsent;
        self.has_synced = true;
        before != (self.has_synced, snapshot.is_served, snapshot.by_name.len())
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
    fn only_a_complete_list_removes_and_only_real_changes_count() {
        let mut follower = Follower::new(&Query::all(kinds::NODE), |node| Some(json!(node.label("zone"))));
        let mut changes = 0;
        let mut list = List::new("", Listed::At(1));
        let mut send = |events: &[&str]| {
            for event in events {
                let json = to_raw_value(&json!({"metadata": {"labels": {"zone": event}}})).unwrap();
                let item = Item { namespace: String::new(), name: "node".into(), version: 1, json: &json };
                match *event {
                    "list" => list = List::new("", Listed::At(1)),
                    "fail" => changes += u32::from(follower.follow(WatchEvent::Broken)),
                    "done" => changes += u32::from(follower.follow(WatchEvent::Synced(&list))),
                    _ => {
                        list.add(&item);
                        changes += u32::from(follower.follow(WatchEvent::Put(item)));
                    }
                }
            }
            (changes, follower.snapshot().map(|snapshot| snapshot.by_name.len()))
        };
        assert_eq!(send(&["list", "a", "fail"]), (0, None));
        assert_eq!(send(&["list", "a", "done", "a", "a"]), (1, Some(1)));
        assert_eq!(send(&["b", "list", "fail"]), (2, Some(1)));
        assert_eq!(send(&["list", "b", "done"]), (2, Some(1)));
        assert_eq!(send(&["list", "done"]), (3, Some(0)));
    }
}
