//! Every monitor and rule object in the Kubernetes cluster, as compact text, and the namespaces' labels.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::broadcast;

use crate::k8s::watch::{Item, WatchEvent};
use crate::model::cluster::ClusterId;
use crate::model::kinds::{self, Kind};
use crate::model::spec::Spec;
use crate::model::{StringMap, labels};
use crate::monitors::{self, Reference};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MonitorId {
    pub kind: monitors::MonitorKind,
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

/// One version of an object's spec.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub uid: Box<str>,
    pub generation: i64,
    pub spec: Box<str>,
}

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
    namespaces: RwLock<BTreeMap<String, StringMap>>,
    changes: broadcast::Sender<CatalogChange>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored<'a> {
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

pub fn api_kind(kind: monitors::MonitorKind) -> Kind {
    let api_version =
        if kind.version() == "v1" { kinds::SERVICE_MONITOR.api_version } else { "monitoring.coreos.com/v1alpha1" };
    Kind { name: kind.name(), api_version, plural: kind.plural(), namespaced: true }
}

impl MonitorId {
    pub fn new(kind: monitors::MonitorKind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }
}

impl fmt::Display for MonitorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.kind.name(), self.namespace, self.name)
    }
}

impl Monitor {
    fn read(item: &Item) -> Self {
        let Stored { metadata, spec } = serde_json::from_str(item.json.get()).unwrap_or_default();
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

    pub fn announce(&self, change: CatalogChange) {
        // An error only means that nobody listens.
        let _ = self.changes.send(change);
    }

    pub fn get(&self, id: &MonitorId) -> Option<Monitor> {
        self.monitors.read().get(id).cloned()
    }

    pub fn ids(&self) -> Vec<MonitorId> {
        self.monitors.read().keys().cloned().collect()
    }

    /// Says why a cluster doesn't select an object, and what would make it.
    pub fn selection(
        &self,
        cluster: &ClusterId,
        spec: &Spec,
        id: &MonitorId,
        monitor: &Monitor,
    ) -> Result<(), Unselected> {
        let labels = monitor.labels();
        let is = |key: &str, value: &str| labels.get(key).is_some_and(|found| found == value);
        // An exporter's own ServiceMonitor is for its cluster, and for no other.
        if is(labels::MANAGED_BY, labels::NARTHEX) && labels.contains_key(labels::ENTRY) {
            let own = *id.namespace == cluster.namespace && is(labels::INSTANCE, &cluster.name);
            return if own { Ok(()) } else { Err(Unselected::OtherCluster) };
        }
        let selector = &spec.monitors.namespace_selector;
        if !selector.is_empty()
            && !self.namespaces.read().get(&*id.namespace).is_some_and(|labels| selector.matches(labels))
        {
            return Err(Unselected::Namespace);
        }
        if spec.monitors.selectors.iter().any(|selector| selector.matches(&labels)) {
            Ok(())
        } else {
            Err(Unselected::Labels)
        }
    }

    pub fn feed_monitors(self: &Arc<Self>, kind: monitors::MonitorKind) -> impl FnMut(WatchEvent) + Send + use<> {
        let catalog = Arc::clone(self);
        let mut unseen = HashSet::new();
        move |event| {
            let remove = |id: MonitorId| {
                catalog.monitors.write().remove(&id);
                catalog.announce(CatalogChange::Monitor(id));
            };
            match event {
                WatchEvent::Listing => unseen = catalog.ids().into_iter().filter(|id| id.kind == kind).collect(),
                WatchEvent::Put(item) => {
                    let (id, monitor) = (MonitorId::new(kind, &item.namespace, &item.name), Monitor::read(&item));
                    unseen.remove(&id);
                    if catalog.get(&id).as_ref() != Some(&monitor) {
                        catalog.monitors.write().insert(id.clone(), monitor);
                        catalog.announce(CatalogChange::Monitor(id));
                    }
                }
                WatchEvent::Remove(item) => remove(MonitorId::new(kind, &item.namespace, &item.name)),
                WatchEvent::Synced(_) => std::mem::take(&mut unseen).into_iter().for_each(remove),
                WatchEvent::Broken | WatchEvent::Resumed => {}
            }
        }
    }

    /// A namespace that vanished unseen keeps its entry. That is harmless: its monitors went with it.
    pub fn feed_namespaces(self: &Arc<Self>) -> impl FnMut(WatchEvent) + Send + use<> {
        let catalog = Arc::clone(self);
        move |event| match event {
            WatchEvent::Put(item) => {
                let labels = item.object(kinds::NAMESPACE).labels();
                if catalog.namespaces.write().insert(item.name.clone(), labels.clone()) != Some(labels) {
                    catalog.announce(CatalogChange::Namespace(item.name));
                }
            }
            WatchEvent::Remove(item) => drop(catalog.namespaces.write().remove(&item.name)),
            _ => {}
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unselected {
    Namespace,
    Labels,
    OtherCluster,
}
