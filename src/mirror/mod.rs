//! One API server as this replica sees it, whether or not it leads. It never writes.

pub mod alertmanager_configs;
mod children;
pub mod leadership;
pub mod monitors;
pub mod namespaces;
pub mod on_demand;
pub mod references;
pub mod statuses;
pub mod store;
mod watches;

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinSet;

use self::leadership::Leadership;
use self::monitors::Catalog;
use self::on_demand::OnDemand;
use self::references::References;
use self::store::Store;
use self::watches::Watches;
use crate::k8s::pod_client::PodClient;
use crate::k8s::{Query, Reader};
use crate::model::environment::Environment;
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::monitors::{MonitorKind, ReferenceKind};

pub struct Mirror {
    /// For what must be read live, or is not watched.
    pub reader: Reader,
    pub pods: PodClient,
    pub environment: Environment,
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub references: Arc<References>,
    pub on_demand: OnDemand,
    pub watches: Watches,
    pub leadership: Leadership,
    /// What keeps prometheus-adapter from running, as the leader's task for it last found.
    pub adapter_trouble: Trouble,
    /// What keeps our CRDs from being restored.
    pub crd_trouble: Trouble,
}

/// A problem that one task finds, and that the status of many clusters shows.
#[derive(Default)]
pub struct Trouble(watch::Sender<Option<Problem>>);

impl Trouble {
    pub fn get(&self) -> Option<Problem> {
        self.0.borrow().clone()
    }

    /// Subscribers hear only of a change.
    pub fn set(&self, problem: Option<Problem>) {
        self.0.send_if_modified(|known| std::mem::replace(known, problem) != *known);
    }

    pub fn subscribe(&self) -> watch::Receiver<Option<Problem>> {
        self.0.subscribe()
    }
}

impl Mirror {
    /// Starts the watches, which run until `tasks` is dropped.
    pub fn start(reader: Reader, environment: Environment, in_cluster: bool, tasks: &mut JoinSet<()>) -> Arc<Self> {
        let (store, catalog) = (Arc::new(Store::default()), Arc::new(Catalog::default()));
        let references = Arc::new(References::new(reader.clone(), Arc::clone(&catalog)));
        let watches = Watches::new(reader.clone());
        for query in stored_queries(&environment.namespaces) {
            watches.start(tasks, query.clone(), store.feed(&query));
        }
        for kind in MonitorKind::OF_PROMETHEUS {
            watches.start(tasks, Query::all(kind.api_kind()), catalog.feed_monitors(kind));
        }
        watches.start(tasks, Query::all(kinds::NAMESPACE).metadata_only(), catalog.feed_namespaces());
        for kind in [ReferenceKind::Secret, ReferenceKind::ConfigMap] {
            watches.start(tasks, Query::all(kind.api_kind()).metadata_only(), references.feed(kind));
        }
        Arc::new(Self {
            pods: PodClient::new(reader.clone(), in_cluster),
            on_demand: OnDemand::new(reader.clone()),
            leadership: Leadership::default(),
            adapter_trouble: Trouble::default(),
            crd_trouble: Trouble::default(),
            reader,
            environment,
            store,
            catalog,
            references,
            watches,
        })
    }

    /// Why this replica is not ready. With `leader_once`, it is enough that there has been a leader: the API is of use
    /// without one, and a gateway that can't reach it disables its nodes.
    pub fn unready(&self, leader_once: bool) -> Option<String> {
        if !self.watches.are_synced() {
            return Some("the watches have not synced".into());
        }
        let vacancy = self.leadership.vacancy(tokio::time::Instant::now());
        if self.leadership.has_had_a_leader() {
            vacancy.filter(|_| !leader_once)
        } else {
            vacancy.or_else(|| Some("no replica leads yet".into()))
        }
    }

    pub fn runs(&self, namespace: &str) -> bool {
        self.environment.namespaces.iter().any(|ours| ours == namespace)
    }
}

fn stored_queries(namespaces: &[String]) -> Vec<Query> {
    let history = format!("{},{}={}", labels::OURS, labels::ROLE, labels::ROLE_HISTORY);
    let mut queries = Vec::new();
    for namespace in namespaces {
        queries.push(Query::within(kinds::MONITORING_CLUSTER, namespace));
        queries.push(Query::within(kinds::CONTROLLER_REVISION, namespace).labels(&history));
        for kind in kinds::RENDERED.iter().chain(&[kinds::POD, kinds::CLAIM, kinds::API_SERVICE]) {
            let query = Query::within(*kind, namespace).labels(labels::OURS);
            if !queries.contains(&query) {
                queries.push(query);
            }
        }
    }
    queries
}
