//! A mirror of the MonitoringClusters and of everything that carries our labels.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;
use tokio::sync::broadcast;

use crate::k8s::Query;
use crate::k8s::watch::WatchEvent;
use crate::model::cluster::ClusterId;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object};

/// An object as last seen, without its bulky parts.
pub struct Live {
    object: Object,
    pub cluster: Option<ClusterId>,
    /// The hash of its `content`, taken before the bulky parts went.
    pub fingerprint: u64,
    version: u64,
}

pub struct Store {
    state: RwLock<State>,
    changes: broadcast::Sender<Arc<Live>>,
}

#[derive(Default)]
struct State {
    objects: BTreeMap<Key, Arc<Live>>,
    /// How far the watch of each kind and namespace has come.
    progress: HashMap<(Kind, String), u64>,
}

/// The fields of an object that say what it is, as opposed to its metadata and status.
pub fn content(object: &Object) -> impl Iterator<Item = (&String, &Value)> {
    let fields = object.json.as_object().into_iter().flatten();
    fields.filter(|(name, _)| !["apiVersion", "kind", "metadata", "status"].contains(&name.as_str()))
}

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
        if progress.is_some_and(|progress| *progress < live.version) {
            self.put(&mut state, &live);
        }
        live
    }

    /// Takes in a deletion that the API server has confirmed.
    pub fn forget(&self, deleted: &Object) {
        let mut state = self.state.write();
        if state.objects.get(&deleted.key()).is_some_and(|live| live.uid() == deleted.uid()) {
            state.objects.remove(&deleted.key());
        }
    }

    fn put(&self, state: &mut State, live: &Arc<Live>) {
        let key = live.key();
        if state.objects.get(&key).is_some_and(|known| known.version >= live.version) {
            return;
        }
        let replaced = state.objects.insert(key, Arc::clone(live));
        self.announce(replaced.filter(|replaced| replaced.cluster != live.cluster));
        self.announce(Some(Arc::clone(live)));
    }

    fn announce(&self, live: Option<Arc<Live>>) {
        // An error only means that nobody listens.
        let _ = live.map(|live| self.changes.send(live));
    }

    /// The handler for a watch of `query`, which must name a namespace if its kind has one.
    pub fn feed(self: &Arc<Self>, query: &Query) -> impl FnMut(WatchEvent) + Send + use<> {
        let (store, scope) = (Arc::clone(self), (query.kind, query.namespace.clone()));
        let mut listed: Option<HashSet<String>> = None;
        move |event| match event {
            WatchEvent::Listing => listed = Some(HashSet::new()),
            WatchEvent::Put(item) => {
                // The reply to a write of ours often comes first, and a Secret is costly to decode.
                let known = store.get(&Key::new(scope.0, &item.namespace, &item.name));
                let live = known
                    .filter(|known| known.version == item.version)
                    .unwrap_or_else(|| Arc::new(Live::new(item.object(scope.0))));
                let mut state = store.state.write();
                match &mut listed {
                    Some(listed) => drop(listed.insert(item.name)),
                    None => drop(state.progress.insert(scope.clone(), item.version)),
                }
                store.put(&mut state, &live);
            }
            WatchEvent::Remove(item) => {
                let key = Key::new(scope.0, &item.namespace, &item.name);
                let mut state = store.state.write();
                state.progress.insert(scope.clone(), item.version);
                if state.objects.get(&key).is_none_or(|known| known.version <= item.version) {
                    let removed = state.objects.remove(&key);
                    store.announce(removed.or_else(|| Some(Arc::new(Live::new(item.object(scope.0))))));
                }
            }
            WatchEvent::Synced(version) => {
                let listed = listed.take().unwrap_or_default();
                let mut state = store.state.write();
                state.progress.insert(scope.clone(), version);
                let vanished = |key: &Key, live: &mut Arc<Live>| {
                    (key.kind, &key.namespace) == (scope.0, &scope.1)
                        && live.version <= version
                        && !listed.contains(&key.name)
                };
                state.objects.extract_if(.., vanished).for_each(|(_, live)| store.announce(Some(live)));
            }
            WatchEvent::Broken | WatchEvent::Resumed => {}
        }
    }
}
