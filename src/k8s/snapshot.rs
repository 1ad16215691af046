//! What matters of each object that a watch sees, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::watch::WatchEvent;
use crate::model::kinds::Kind;
use crate::model::object::Object;

/// What matters of an object, or None when the object doesn't.
pub type Extract = fn(&Object) -> Option<Value>;

#[derive(Clone, Default, PartialEq)]
pub struct Snapshot {
    /// False when the kind's CRD is absent.
    pub is_served: bool,
    pub by_name: BTreeMap<String, Value>,
}

/// Keeps a snapshot up to date. A list replaces it only once that list is complete.
pub struct Follower {
    kind: Kind,
    extract: Extract,
    listed: Option<BTreeMap<String, Value>>,
    current: Option<Arc<Snapshot>>,
}

impl Follower {
    pub fn new(kind: Kind, extract: Extract) -> Self {
        Self { kind, extract, listed: None, current: None }
    }

    /// None until a list has completed.
    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.current.clone()
    }

    /// Returns whether the snapshot changed.
    pub fn follow(&mut self, event: WatchEvent) -> bool {
        match event {
            WatchEvent::Listing => self.listed = Some(BTreeMap::new()),
            WatchEvent::Put(item) => {
                let value = (self.extract)(&item.object(self.kind));
                match &mut self.listed {
                    Some(listed) => listed.extend(value.map(|value| (item.name, value))),
                    None => return self.set(item.name, value),
                }
            }
            WatchEvent::Remove(item) => return self.set(item.name, None),
            WatchEvent::Synced(version) => {
                let by_name = self.listed.take().unwrap_or_default();
                let listed = Some(Arc::new(Snapshot { is_served: version != u64::MAX, by_name }));
                return std::mem::replace(&mut self.current, listed) != self.current;
            }
            WatchEvent::Broken | WatchEvent::Resumed => {}
        }
        false
    }

    fn set(&mut self, name: String, value: Option<Value>) -> bool {
        let Some(snapshot) = self.current.as_mut().filter(|known| known.by_name.get(&name) != value.as_ref()) else {
            return false;
        };
        let by_name = &mut Arc::make_mut(snapshot).by_name;
        match value {
            Some(value) => by_name.insert(name, value),
            None => by_name.remove(&name),
        };
        true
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
        let mut follower = Follower::new(kinds::NODE, |node| Some(json!(node.label("zone"))));
        let mut changes = 0;
        let mut send = |events: &[&str]| {
            for event in events {
                let json = to_raw_value(&json!({"metadata": {"labels": {"zone": event}}})).unwrap();
                changes += u32::from(follower.follow(match *event {
                    "list" => WatchEvent::Listing,
                    "fail" => WatchEvent::Broken,
                    "done" => WatchEvent::Synced(1),
                    _ => {
                        WatchEvent::Put(Item { namespace: String::new(), name: "node".into(), version: 1, json: &json })
                    }
                }));
            }
            (changes, follower.snapshot().map(|snapshot| snapshot.by_name.len()))
        };
        assert_eq!(send(&["list", "a", "fail"]), (0, None));
        assert_eq!(send(&["list", "a", "done", "a", "a"]), (1, Some(1)));
        assert_eq!(send(&["b", "list", "fail"]), (2, Some(1)));
        assert_eq!(send(&["list", "done"]), (3, Some(0)));
    }
}
