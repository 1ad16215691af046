//! The leader's writes. The holder of the Lease runs one task for each cluster, one for the adapter, and
//! one for the status of monitors.

mod adapter;
mod bindings;
pub mod crds;
mod delivery;
pub mod lease;
mod reconcile;
mod status;
mod upstream;
mod write;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::task::{self, JoinSet};
use tracing::error;

use self::write::Writer;
use crate::k8s::Kube;
use crate::mirror::Mirror;
use crate::model::cluster::ClusterId;

#[derive(PartialEq)]
enum Duty {
    Cluster(ClusterId),
    Adapter,
    Bindings,
}

struct Leader {
    writer: Writer,
    tasks: JoinSet<()>,
    duties: HashMap<task::Id, Duty>,
}

/// Reconciles until it is dropped, which stops every write at once.
pub async fn run(kube: Kube, mirror: Arc<Mirror>) {
    loop {
        let restores = kube.restores().count();
        // From a half-filled mirror it would publish an empty config, and prune.
        mirror.watches.synced().await;
        // What the tasks remember of their writes is wrong after a restore, so they start afresh.
        tokio::select! {
            biased;
            () = kube.restores().after(restores) => {}
            () = run_tasks(kube.clone(), Arc::clone(&mirror)) => {}
        }
    }
}

async fn run_tasks(kube: Kube, mirror: Arc<Mirror>) {
    let mut changes = mirror.store.subscribe();
    let writer = Writer { kube, mirror: Arc::clone(&mirror), verdicts: Default::default() };
    let mut leader = Leader { writer, tasks: JoinSet::new(), duties: HashMap::new() };
    leader.start(Duty::Adapter);
    leader.start(Duty::Bindings);
    leader.start_clusters(mirror.store.clusters());
    loop {
        tokio::select! {
            change = changes.recv() => match change {
                Ok(live) => leader.start_clusters(live.cluster.clone()),
                Err(RecvError::Lagged(_) | RecvError::Closed) => leader.start_clusters(mirror.store.clusters()),
            },
            Some(ended) = leader.tasks.join_next_with_id() => leader.restart(ended).await,
        }
    }
}

impl Leader {
    fn start_clusters(&mut self, clusters: impl IntoIterator<Item = ClusterId>) {
        clusters.into_iter().for_each(|id| self.start(Duty::Cluster(id)));
    }

    /// Does nothing when the duty has a task, or needs none.
    fn start(&mut self, duty: Duty) {
        if self.duties.values().any(|running| *running == duty) {
            return;
        }
        let writer = self.writer.clone();
        let task = match &duty {
            Duty::Cluster(id) if !reconcile::has_work(&writer.mirror, id) => return,
            Duty::Cluster(id) => self.tasks.spawn(reconcile::run(writer, id.clone())),
            Duty::Adapter => self.tasks.spawn(adapter::run(writer)),
            Duty::Bindings => self.tasks.spawn(bindings::run(writer)),
        };
        self.duties.insert(task.id(), duty);
    }

    /// Also after a task that ended well, because its cluster may have come back meanwhile.
    async fn restart(&mut self, ended: Result<(task::Id, ()), task::JoinError>) {
        let task = match ended {
            Ok((task, ())) => task,
            Err(error) => {
                error!(%error, "a task failed, starting it again");
                tokio::time::sleep(Duration::from_secs(1)).await;
                error.id()
            }
        };
        if let Some(duty) = self.duties.remove(&task) {
            self.start(duty);
        }
    }
}
