//! Turns each MonitoringCluster into its objects and keeps them so.
//!
//! Every replica keeps the watches in `Shared`. The holder of the Lease also runs one task for each cluster.

pub mod adapter;
mod alerting;
mod apply;
mod autoscalers;
mod bucket;
pub mod catalog;
mod cluster;
pub mod crds;
pub mod delivery;
mod diagnose;
mod events;
mod exporters;
mod grafana;
mod health;
pub mod history;
pub mod lease;
pub mod plan;
pub mod pods;
pub mod prune;
mod reconcile;
pub mod references;
pub mod rollout;
mod status;
pub mod store;
mod takeover;
mod views;
pub mod volumes;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::error;

use self::catalog::Catalog;
use self::references::References;
use self::store::Store;
use crate::k8s::watch::Event;
use crate::k8s::{Kube, Query};
use crate::model::cluster::ClusterId;
use crate::model::kinds::{self, Kind};
use crate::model::labels;
use crate::model::status::Problem;
use crate::monitors::{self, Source};
use crate::render::environment::Environment;

/// The kinds that a spec renders to. They are repaired when they drift, and pruned when no longer rendered.
const RENDERED: &[Kind] = &[
    kinds::CLUSTER_ROLE,
    kinds::CLUSTER_ROLE_BINDING,
    kinds::CONFIG_MAP,
    kinds::DAEMON_SET,
    kinds::DEPLOYMENT,
    kinds::DISRUPTION_BUDGET,
    kinds::HPA,
    kinds::INGRESS,
    kinds::SCALED_OBJECT,
    kinds::SECRET,
    kinds::SERVICE,
    kinds::SERVICE_ACCOUNT,
    kinds::SERVICE_MONITOR,
    kinds::STATEFUL_SET,
    kinds::TRIGGER_AUTHENTICATION,
];

/// What this replica knows of the Kubernetes cluster.
pub struct Shared {
    pub kube: Kube,
    pub environment: Environment,
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub references: Arc<References>,
    pub pods: pods::PodClient,
    views: views::Views,
    /// What keeps prometheus-adapter from running, as its task last found.
    adapter_trouble: parking_lot::Mutex<Option<Problem>>,
    dashboards: Arc<grafana::Dashboards>,
    /// How many watches have yet to finish their first list.
    unsynced: watch::Sender<usize>,
}

impl Shared {
    /// Starts the watches, which run until `tasks` is dropped.
    pub fn start(kube: Kube, environment: Environment, in_cluster: bool, tasks: &mut JoinSet<()>) -> Arc<Self> {
        let catalog = Arc::new(Catalog::default());
        let shared = Arc::new(Self {
            references: Arc::new(References::new(kube.clone(), Arc::clone(&catalog))),
            pods: pods::PodClient::new(kube.clone(), in_cluster),
            store: Arc::default(),
            views: views::Views::default(),
            adapter_trouble: parking_lot::Mutex::default(),
            dashboards: Arc::default(),
            unsynced: watch::Sender::new(0),
            kube,
            environment,
            catalog,
        });
        for query in shared.mirrored() {
            shared.watch(tasks, query.clone(), shared.store.feed(&query));
        }
        for kind in monitors::Kind::ALL {
            shared.watch(tasks, Query::all(catalog::api_kind(kind)), shared.catalog.feed_monitors(kind));
        }
        shared.watch(tasks, Query::all(kinds::NAMESPACE).metadata_only(), shared.catalog.feed_namespaces());
        for (kind, source) in [(kinds::SECRET, Source::Secret), (kinds::CONFIG_MAP, Source::ConfigMap)] {
            shared.watch(tasks, Query::all(kind).metadata_only(), shared.references.feed(source));
        }
        for namespace in &shared.environment.namespaces {
            shared.watch(
                tasks,
                grafana::Dashboards::query(namespace),
                shared.dashboards.feed(namespace, &shared.catalog),
            );
        }
        shared
    }

    fn mirrored(&self) -> Vec<Query> {
        let mut queries = Vec::new();
        for namespace in &self.environment.namespaces {
            let history = format!("{},{}={}", labels::OURS, labels::ROLE, labels::ROLE_HISTORY);
            queries.push(Query::within(kinds::MONITORING_CLUSTER, namespace));
            queries.push(Query::within(kinds::CONTROLLER_REVISION, namespace).labels(history));
            for kind in RENDERED.iter().chain(&[kinds::POD, kinds::CLAIM, kinds::API_SERVICE]) {
                let query = Query::within(*kind, namespace).labels(labels::OURS);
                if !queries.contains(&query) {
                    queries.push(query);
                }
            }
        }
        queries
    }

    fn watch(&self, tasks: &mut JoinSet<()>, query: Query, mut handler: impl FnMut(Event) + Send + 'static) {
        self.unsynced.send_modify(|count| *count += 1);
        let mut unsynced = Some(self.unsynced.clone());
        tasks.spawn(crate::k8s::watch::watch(self.kube.clone(), query, move |event| {
            let first_list = unsynced.take_if(|_| matches!(event, Event::Synced(_)));
            handler(event);
            first_list.inspect(|unsynced| unsynced.send_modify(|count| *count -= 1));
        }));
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

/// Reconciles until it is dropped, which stops every write at once. Call it only after the watches have synced:
/// before that it would publish an empty config, and prune.
pub async fn run(shared: Arc<Shared>) {
    let mut changes = shared.store.subscribe();
    let mut tasks = JoinSet::new();
    let mut running: HashMap<tokio::task::Id, ClusterId> = HashMap::new();
    let mut named = shared.store.clusters();
    let mut adapter = tasks.spawn(adapter::run(Arc::clone(&shared))).id();
    loop {
        for id in std::mem::take(&mut named) {
            if !running.values().any(|known| *known == id) && cluster::has_work(&shared, &id) {
                running.insert(tasks.spawn(cluster::run(Arc::clone(&shared), id.clone())).id(), id);
            }
        }
        tokio::select! {
            change = changes.recv() => named = match change {
                Ok(live) => live.cluster.iter().cloned().collect(),
                Err(RecvError::Lagged(_) | RecvError::Closed) => shared.store.clusters(),
            },
            Some(ended) = tasks.join_next_with_id() => {
                let task = ended.as_ref().map_or_else(tokio::task::JoinError::id, |(task, ())| *task);
                if let Err(error) = ended {
                    error!(%error, "a cluster's task failed, starting it again");
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                }
                if task == adapter {
                    adapter = tasks.spawn(adapter::run(Arc::clone(&shared))).id();
                }
                // The cluster may have come back while its task was ending.
                named = HashSet::from_iter(running.remove(&task));
            }
        }
    }
}
