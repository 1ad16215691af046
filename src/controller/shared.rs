//! The watches that every replica keeps, whether or not it leads.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinSet;

use super::catalog::Catalog;
use super::outage::Outage;
use super::references::References;
use super::store::Store;
use super::{catalog, pods, views};
use crate::k8s::watch::WatchEvent;
use crate::k8s::{Kube, Query};
use crate::model::environment::Environment;
use crate::model::kinds::{self, Kind};
use crate::model::labels;
use crate::model::status::Problem;
use crate::monitors::{self, ReferenceKind};

/// What this replica knows of the Kubernetes cluster.
pub struct Mirror {
    pub kube: Kube,
    pub environment: Environment,
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub references: Arc<References>,
    pub pods: pods::PodClient,
    pub(super) views: views::OnDemand,
    /// What keeps prometheus-adapter from running, as its task last found.
    pub(super) adapter_trouble: parking_lot::Mutex<Option<Problem>>,
    /// How many watches have yet to finish their first list.
    unsynced: watch::Sender<usize>,
    /// The kind and namespace of each watch that has been failing for a long while.
    pub(super) failing: watch::Sender<Vec<(Kind, String)>>,
}

impl Mirror {
    /// Starts the watches, which run until `tasks` is dropped.
    pub fn start(kube: Kube, environment: Environment, in_cluster: bool, tasks: &mut JoinSet<()>) -> Arc<Self> {
        let catalog = Arc::new(Catalog::default());
        let mirror = Arc::new(Self {
            references: Arc::new(References::new(kube.clone(), Arc::clone(&catalog))),
            pods: pods::PodClient::new(kube.clone(), in_cluster),
            store: Arc::default(),
            views: views::OnDemand::default(),
            adapter_trouble: parking_lot::Mutex::default(),
            unsynced: watch::Sender::new(0),
            failing: watch::Sender::default(),
            kube,
            environment,
            catalog,
        });
        for query in mirror.mirrored() {
            mirror.watch(tasks, query.clone(), mirror.store.feed(&query));
        }
        for kind in monitors::MonitorKind::ALL {
            mirror.watch(tasks, Query::all(catalog::api_kind(kind)), mirror.catalog.feed_monitors(kind));
        }
        mirror.watch(tasks, Query::all(kinds::NAMESPACE).metadata_only(), mirror.catalog.feed_namespaces());
        for (kind, source) in [(kinds::SECRET, ReferenceKind::Secret), (kinds::CONFIG_MAP, ReferenceKind::ConfigMap)] {
            mirror.watch(tasks, Query::all(kind).metadata_only(), mirror.references.feed(source));
        }
        mirror
    }

    fn mirrored(&self) -> Vec<Query> {
        let mut queries = Vec::new();
        for namespace in &self.environment.namespaces {
            let history = format!("{},{}={}", labels::OURS, labels::ROLE, labels::ROLE_HISTORY);
            queries.push(Query::within(kinds::MONITORING_CLUSTER, namespace));
            queries.push(Query::within(kinds::CONTROLLER_REVISION, namespace).labels(history));
            for kind in kinds::RENDERED.iter().chain(&[kinds::POD, kinds::CLAIM, kinds::API_SERVICE]) {
                let query = Query::within(*kind, namespace).labels(labels::OURS);
                if !queries.contains(&query) {
                    queries.push(query);
                }
            }
        }
        queries
    }

    fn watch(&self, tasks: &mut JoinSet<()>, query: Query, mut handler: impl FnMut(WatchEvent) + Send + 'static) {
        self.unsynced.send_modify(|count| *count += 1);
        let mut unsynced = Some(self.unsynced.clone());
        let mut note_outage = self.outage_tracker(&query);
        tasks.spawn(crate::k8s::watch::watch(self.kube.clone(), query, move |event| {
            note_outage(&event);
            let first_list = unsynced.take_if(|_| matches!(event, WatchEvent::Synced(_)));
            handler(event);
            first_list.inspect(|unsynced| unsynced.send_modify(|count| *count -= 1));
        }));
    }

    fn outage_tracker(&self, query: &Query) -> impl FnMut(&WatchEvent) + Send + use<> {
        let (failing, scope) = (self.failing.clone(), (query.kind, query.namespace.clone()));
        let (mut outage, mut is_listed) = (Outage::default(), false);
        move |event| {
            let ends_an_attempt = matches!(event, WatchEvent::Broken | WatchEvent::Synced(_) | WatchEvent::Resumed);
            if ends_an_attempt && is_listed != outage.lasts(matches!(event, WatchEvent::Broken)) {
                is_listed = !is_listed;
                failing.send_modify(|failing| {
                    if is_listed { failing.push(scope.clone()) } else { failing.retain(|other| *other != scope) }
                });
            }
        }
    }

    /// What a cluster in this namespace can't see. Without a word, it would look well while it ignores changes.
    pub(super) fn blind_spots(&self, namespace: &str) -> Option<Problem> {
        let failing = self.failing.borrow();
        let concerning = failing.iter().filter(|(_, scope)| scope.is_empty() || scope == namespace);
        let kinds = Vec::from_iter(concerning.map(|(kind, _)| kind.plural).collect::<BTreeSet<_>>()).join(", ");
        let message = format!("changes to {kinds} are not seen, because watching them fails. Narthex's log says why");
        (!kinds.is_empty()).then(|| Problem::waiting("watches", "WatchFailing", message))
    }

    pub fn is_synced(&self) -> bool {
        *self.unsynced.borrow() == 0
    }

    pub async fn synced(&self) {
        // The sender lives in `self`, so the channel can't close.
        let _ = self.unsynced.subscribe().wait_for(|count| *count == 0).await;
    }

    pub fn runs(&self, namespace: &str) -> bool {
        self.environment.namespaces.iter().any(|ours| ours == namespace)
    }
}
