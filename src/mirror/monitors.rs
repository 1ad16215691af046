//! Every monitor and rule object in the Kubernetes cluster, as compact text, and the namespaces' labels.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::broadcast;

use crate::k8s::watch::{Item, WatchEvent};
use crate::model::{StringMap, kinds};
use crate::monitors::{MonitorId, MonitorKind, Reference, Source};

#[derive(Clone, PartialEq)]
pub struct Monitor {
    /// A slice, because a map's first entry costs half a kilobyte.
    labels: Arc<[(Box<str>, Box<str>)]>,
    /// Seconds since the epoch.
    pub created: i64,
    pub source: Arc<Source>,
}

#[derive(Clone, Debug)]
pub enum CatalogChange {
    Monitor(MonitorId),
    /// A namespace's labels changed.
    Namespace(String),
    Reference(Reference),
}

pub struct Catalog {
    monitors: RwLock<BTreeMap<MonitorId, Monitor>>,
    namespaces: RwLock<BTreeMap<String, Arc<StringMap>>>,
    changes: broadcast::Sender<CatalogChange>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    uid: Box<str>,
    generation: i64,
    creation_timestamp: String,
    labels: BTreeMap<Box<str>, Box<str>>,
}

impl Monitor {
    fn read(item: &Item) -> Self {
        let Envelope { metadata, spec } = serde_json::from_str(item.json.get()).unwrap_or_default();
        let spec = spec.map_or("null", RawValue::get).into();
        Self {
            labels: metadata.labels.into_iter().collect(),
            created: metadata.creation_timestamp.parse().map_or(0, k8s_openapi::jiff::Timestamp::as_second),
            source: Arc::new(Source { uid: metadata.uid, generation: metadata.generation, spec }),
        }
    }

    pub fn labels(&self) -> StringMap {
        self.labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
    }
}

impl Default for Catalog {
    fn default() -> Self {
        Self { monitors: RwLock::default(), namespaces: RwLock::default(), changes: broadcast::Sender::new(4096) }
    }
}

impl Catalog {
    /// A receiver that lags must assume that everything changed.
    pub fn subscribe(&self) -> broadcast::Receiver<CatalogChange> {
        self.changes.subscribe()
    }

    pub(super) fn announce(&self, change: CatalogChange) {
        // An error only means that nobody listens.
        let _ = self.changes.send(change);
    }

    pub fn get(&self, id: &MonitorId) -> Option<Monitor> {
        self.monitors.read().get(id).cloned()
    }

    pub fn ids(&self) -> Vec<MonitorId> {
        self.monitors.read().keys().cloned().collect()
    }

    pub fn namespace_labels(&self, namespace: &str) -> Option<Arc<StringMap>> {
        self.namespaces.read().get(namespace).cloned()
    }

    pub(super) fn feed_monitors(self: &Arc<Self>, kind: MonitorKind) -> impl FnMut(WatchEvent) + Send + use<> {
        let catalog = Arc::clone(self);
        move |event| match event {
            WatchEvent::Found(item) | WatchEvent::Put(item) => {
                catalog.put(MonitorId::new(kind, &item.namespace, &item.name), Monitor::read(&item));
            }
            WatchEvent::Remove(item) => catalog.remove(MonitorId::new(kind, &item.namespace, &item.name)),
            WatchEvent::Synced(list) => {
                let has_vanished = |id: &&MonitorId| id.kind == kind && !list.contains(&id.namespace, &id.name);
                let vanished: Vec<_> = catalog.monitors.read().keys().filter(has_vanished).cloned().collect();
                vanished.into_iter().for_each(|id| catalog.remove(id));
            }
            WatchEvent::Broken | WatchEvent::Resumed => {}
        }
    }

    fn put(&self, id: MonitorId, monitor: Monitor) {
        if self.get(&id).as_ref() != Some(&monitor) {
            self.monitors.write().insert(id.clone(), monitor);
            self.announce(CatalogChange::Monitor(id));
        }
    }

    fn remove(&self, id: MonitorId) {
        self.monitors.write().remove(&id);
        self.announce(CatalogChange::Monitor(id));
    }

    /// A namespace that goes is not announced: its monitors went with it.
    pub(super) fn feed_namespaces(self: &Arc<Self>) -> impl FnMut(WatchEvent) + Send + use<> {
        let catalog = Arc::clone(self);
        move |event| match event {
            WatchEvent::Found(item) | WatchEvent::Put(item) => {
                let labels = Arc::new(item.object(kinds::NAMESPACE).labels());
                let before = catalog.namespaces.write().insert(item.name.clone(), Arc::clone(&labels));
                if before != Some(labels) {
                    catalog.announce(CatalogChange::Namespace(item.name));
                }
            }
            WatchEvent::Remove(item) => {
                catalog.namespaces.write().remove(&item.name);
            }
            WatchEvent::Synced(list) => catalog.namespaces.write().retain(|name, _| list.contains_name(name)),
            WatchEvent::Broken | WatchEvent::Resumed => {}
        }
    }
}
