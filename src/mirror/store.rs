//! A mirror of the MonitoringClusters and of everything that carries our labels.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;
use tokio::sync::broadcast;

use crate::k8s::Query;
use crate::k8s::watch::{Item, List, Listed, ResourceVersion, WatchEvent};
use crate::model::cluster::ClusterId;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object};

/// An object as last seen, without its bulky parts.
pub struct Live {
    object: Object,
    pub cluster: Option<ClusterId>,
    /// The hash of its `content`, taken before the bulky parts went.
    pub fingerprint: u64,
    version: ResourceVersion,
}

pub struct Store {
    state: RwLock<State>,
    changes: broadcast::Sender<Arc<Live>>,
}

#[derive(Default)]
struct State {
    objects: BTreeMap<Key, Arc<Live>>,
    progress: HashMap<Scope, Listed>,
    /// What was known before its watch last broke. A restore of etcd may have undone it, whatever its version.
    doubted: HashSet<Key>,
}

/// The kind and namespace of one watch.
type Scope = (Kind, String);

/// The fields of an object that say what it is, as opposed to its metadata and status.
fn content(object: &Object) -> impl Iterator<Item = (&String, &Value)> {
    let fields = object.json.as_object().into_iter().flatten();
    fields.filter(|(name, _)| !["apiVersion", "kind", "metadata", "status"].contains(&name.as_str()))
}

/// It lives only in memory, so it may differ between builds.
pub fn fingerprint(object: &Object) -> u64 {
    let mut hasher = DefaultHasher::new();
    content(object).for_each(|field| field.hash(&mut hasher));
    hasher.finish()
}

impl Live {
    pub fn new(mut object: Object) -> Self {
        let fingerprint = fingerprint(&object);
        let is_resource = object.kind == kinds::MONITORING_CLUSTER;
        let cluster = if is_resource { Some(ClusterId::of(&object)) } else { ClusterId::labelled_on(&object) };
        let mut drop_field = |parent: &str, field: &str| {
            object.json.pointer_mut(parent).and_then(Value::as_object_mut).and_then(|fields| fields.remove(field))
        };
        // A resource's managed fields name the author of an edit.
        if !is_resource {
            drop_field("/metadata", "managedFields");
        }
        drop_field("/metadata/annotations", "kubectl.kubernetes.io/last-applied-configuration");
        drop_field("/spec", "template");
        if [kinds::SECRET, kinds::CONFIG_MAP].contains(&object.kind) {
            object.json["data"].take();
        } else if object.kind == kinds::POD {
            // The 64 projected sources would outweigh the rest of the pod.
            let volumes = object.json.pointer_mut("/spec/volumes").and_then(Value::as_array_mut);
            volumes.into_iter().for_each(|volumes| volumes.retain(|volume| volume.get("projected").is_none()));
        }
        Self { version: object.resource_version().parse().unwrap_or_default(), object, cluster, fingerprint }
    }
}

/// The objects themselves, for a decision that needn't know where they came from.
pub fn objects(lives: &[Arc<Live>]) -> Vec<&Object> {
    lives.iter().map(|live| &live.object).collect()
}

impl Deref for Live {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

impl Default for Store {
    fn default() -> Self {
        Self { state: RwLock::default(), changes: broadcast::Sender::new(256) }
    }
}

impl Store {
    /// Each object that changed or went. A receiver that lags must assume that everything changed.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Live>> {
        self.changes.subscribe()
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Live>> {
        self.state.read().objects.get(key).cloned()
    }

    /// A cluster's objects of one kind, in name order.
    pub fn list(&self, kind: Kind, cluster: &ClusterId) -> Vec<Arc<Live>> {
        self.of_kind(kind).into_iter().filter(|live| live.cluster.as_ref() == Some(cluster)).collect()
    }

    /// The objects of one kind, of any cluster or of none, in name order.
    pub fn of_kind(&self, kind: Kind) -> Vec<Arc<Live>> {
        let state = self.state.read();
        let of_kind = state.objects.range(Key::new(kind, "", "")..).take_while(|(key, _)| key.kind == kind);
        of_kind.map(|(_, live)| Arc::clone(live)).collect()
    }

    /// Everything that carries a cluster's labels.
    pub fn children(&self, cluster: &ClusterId) -> Vec<Arc<Live>> {
        let is_child =
            |live: &&Arc<Live>| live.cluster.as_ref() == Some(cluster) && live.kind != kinds::MONITORING_CLUSTER;
        self.state.read().objects.values().filter(is_child).cloned().collect()
    }

    pub fn clusters(&self) -> HashSet<ClusterId> {
        self.state.read().objects.values().filter_map(|live| live.cluster.clone()).collect()
    }

    /// Takes in the reply to a write, so that the next pass doesn't act on what was there before.
    pub fn record(&self, written: Object) -> Arc<Live> {
        let live = Arc::new(Live::new(written));
        let mut state = self.state.write();
        // A watch that has passed this write may have seen the object's deletion too.
        let progress = state.progress.get(&(live.kind, live.namespace().to_owned()));
        if progress.is_some_and(|progress| !progress.covers(live.version)) {
            self.put(&mut state, &live);
        }
        live
    }

    /// Takes in a deletion that the API server has confirmed.
    pub fn forget(&self, deleted: &Object) {
        let mut state = self.state.write();
        if state.objects.get(&deleted.key()).is_some_and(|live| live.uid() == deleted.uid()) {
            state.objects.remove(&deleted.key());
            state.doubted.remove(&deleted.key());
        }
    }

    fn put(&self, state: &mut State, live: &Arc<Live>) {
        if state.objects.get(&live.key()).is_none_or(|known| known.version < live.version) {
            self.replace(state, live);
        }
    }

    fn replace(&self, state: &mut State, live: &Arc<Live>) {
        let key = live.key();
        state.doubted.remove(&key);
        if let Some(replaced) = state.objects.insert(key, Arc::clone(live))
            && replaced.cluster != live.cluster
        {
            self.announce(replaced);
        }
        self.announce(Arc::clone(live));
    }

    fn announce(&self, live: Arc<Live>) {
        // An error only means that nobody listens.
        let _ = self.changes.send(live);
    }

    /// The handler for a watch of `query`, which must name a namespace if its kind has one.
    pub(super) fn feed(self: &Arc<Self>, query: &Query) -> impl FnMut(WatchEvent) + Send + use<> {
        let (store, scope) = (Arc::clone(self), (query.kind, query.namespace.clone()));
        move |event| match event {
            WatchEvent::Found(item) => store.found(Arc::new(Live::new(item.object(scope.0)))),
            WatchEvent::Put(item) => {
                let live = store.decode(scope.0, &item);
                let mut state = store.state.write();
                state.progress.insert(scope.clone(), Listed::At(item.version));
                store.put(&mut state, &live);
            }
            WatchEvent::Remove(item) => store.remove(&scope, &item),
            WatchEvent::Synced(list) => store.sync(&scope, list),
            WatchEvent::Broken => store.doubt(&scope),
            WatchEvent::Resumed => {}
        }
    }

    fn doubt(&self, scope: &Scope) {
        let State { objects, doubted, .. } = &mut *self.state.write();
        doubted.extend(objects.keys().filter(|key| is_in(scope, key)).cloned());
    }

    fn found(&self, live: Arc<Live>) {
        let (key, mut state) = (live.key(), self.state.write());
        let differs = |known: &Arc<Live>| known.fingerprint != live.fingerprint || known.json != live.json;
        if state.doubted.remove(&key) && state.objects.get(&key).is_none_or(differs) {
            self.replace(&mut state, &live);
        } else {
            self.put(&mut state, &live);
        }
    }

    /// The reply to a write of ours often comes first, and a Secret is costly to decode.
    fn decode(&self, kind: Kind, item: &Item) -> Arc<Live> {
        match self.get(&Key::new(kind, &item.namespace, &item.name)) {
            Some(known) if known.version == item.version => known,
            _ => Arc::new(Live::new(item.object(kind))),
        }
    }

    fn remove(&self, scope: &Scope, item: &Item) {
        let key = Key::new(scope.0, &item.namespace, &item.name);
        let mut state = self.state.write();
        state.progress.insert(scope.clone(), Listed::At(item.version));
        if state.objects.get(&key).is_none_or(|known| known.version <= item.version) {
            state.doubted.remove(&key);
            let removed = state.objects.remove(&key);
            self.announce(removed.unwrap_or_else(|| Arc::new(Live::new(item.object(key.kind)))));
        }
    }

    /// An object that we wrote after the list was taken is missing from it, and stays.
    fn sync(&self, scope: &Scope, list: &List) {
        let State { objects, progress, doubted } = &mut *self.state.write();
        progress.insert(scope.clone(), list.listed);
        let has_vanished = |key: &Key, live: &mut Arc<Live>| {
            let is_older = || doubted.contains(key) || list.listed.covers(live.version);
            is_in(scope, key) && is_older() && !list.contains(&key.namespace, &key.name)
        };
        for (_, live) in objects.extract_if(.., has_vanished) {
            self.announce(live);
        }
        doubted.retain(|key| !is_in(scope, key));
    }
}

fn is_in(scope: &Scope, key: &Key) -> bool {
    key.kind == scope.0 && key.namespace == scope.1
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::testing::{child, cluster};

    #[test]
    fn a_list_removes_only_what_it_could_have_seen() {
        let store = Arc::new(Store::default());
        let mut feed = store.feed(&Query::within(kinds::SERVICE, "ns"));
        let mut sync = |listed| feed(WatchEvent::Synced(&List::new("ns", listed)));
        let write = |suffix: &str, version: &str| {
            let mut service = child(kinds::SERVICE, "grafana", suffix, json!({}));
            service.json["metadata"]["resourceVersion"] = json!(version);
            store.record(service);
        };
        let names = || Vec::from_iter(store.children(&cluster()).iter().map(|live| live.name().to_owned()));
        sync(Listed::At(10));
        write("already-passed", "10");
        write("earlier", "11");
        write("later", "13");
        assert_eq!(names(), ["main-earlier", "main-later"]);
        sync(Listed::At(12));
        assert_eq!(names(), ["main-later"]);
        sync(Listed::KindAbsent);
        assert!(names().is_empty());
    }

    #[test]
    fn a_list_outranks_what_was_known_before_its_watch_broke() {
        let store = Arc::new(Store::default());
        let mut feed = store.feed(&Query::within(kinds::SERVICE, "ns"));
        let service = |suffix: &str, version: u64| {
            let mut service = child(kinds::SERVICE, "grafana", suffix, json!({}));
            service.json["metadata"]["resourceVersion"] = json!(version.to_string());
            service
        };
        feed(WatchEvent::Synced(&List::new("ns", Listed::At(10))));
        store.record(service("edited", 900));
        store.record(service("made", 901));
        feed(WatchEvent::Broken);
        store.record(service("made-since", 21));

        let json = serde_json::value::to_raw_value(&service("edited", 5).json).unwrap();
        let item = Item { namespace: "ns".into(), name: "main-edited".into(), version: 5, json: &json };
        let mut list = List::new("ns", Listed::At(20));
        list.add(&item);
        feed(WatchEvent::Found(item));
        feed(WatchEvent::Synced(&list));
        assert_eq!(Vec::from_iter(store.children(&cluster()).iter().map(|live| live.version)), [5, 21]);
    }
}
