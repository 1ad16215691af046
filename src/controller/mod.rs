//! Turns each MonitoringCluster into its objects and keeps them so.
//!
//! Every replica keeps the watches in `Mirror`. The holder of the Lease also runs one task for each cluster.

pub mod adapter;
mod alerting;
mod apply;
mod autoscalers;
mod bucket;
pub mod catalog;
mod cluster;
pub mod crds;
mod credentials;
pub mod delivery;
mod diagnose;
mod events;
mod exporters;
mod grafana;
mod health;
pub mod history;
pub mod lease;
mod outage;
pub mod plan;
pub mod pods;
pub mod prune;
pub mod random;
mod reconcile;
pub mod references;
pub mod rollout;
mod shared;
mod status;
pub mod store;
mod takeover;
mod views;
pub mod volumes;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinSet;
use tracing::error;

pub use self::shared::Mirror;
use crate::model::cluster::ClusterId;

/// Reconciles until it is dropped, which stops every write at once. Call it only after the watches have synced:
/// before that it would publish an empty config, and prune.
pub async fn run(mirror: Arc<Mirror>) {
    let mut changes = mirror.store.subscribe();
    let mut tasks = JoinSet::new();
    let mut running: HashMap<tokio::task::Id, ClusterId> = HashMap::new();
    let mut named = mirror.store.clusters();
    let mut adapter = tasks.spawn(adapter::run(Arc::clone(&mirror))).id();
    loop {
        for id in std::mem::take(&mut named) {
            if !running.values().any(|known| *known == id) && cluster::has_work(&mirror, &id) {
                running.insert(tasks.spawn(cluster::run(Arc::clone(&mirror), id.clone())).id(), id);
            }
        }
        tokio::select! {
            change = changes.recv() => named = match change {
                Ok(live) => live.cluster.iter().cloned().collect(),
                Err(RecvError::Lagged(_) | RecvError::Closed) => mirror.store.clusters(),
            },
            Some(ended) = tasks.join_next_with_id() => {
                let task = ended.as_ref().map_or_else(tokio::task::JoinError::id, |(task, ())| *task);
                if let Err(error) = ended {
                    error!(%error, "a cluster's task failed, starting it again");
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                }
                if task == adapter {
                    adapter = tasks.spawn(adapter::run(Arc::clone(&mirror))).id();
                }
                // The cluster may have come back while its task was ending.
                named = HashSet::from_iter(running.remove(&task));
            }
        }
    }
}
