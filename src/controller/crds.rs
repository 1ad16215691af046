//! Installs the CustomResourceDefinitions, and keeps ours from being downgraded.

mod schema;

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use crate::k8s::retry::{Backoff, Outage};
use crate::k8s::{Error, Kube, Query, Result};
use crate::mirror::Mirror;
use crate::mirror::on_demand::WatchGuards;
use crate::model::object::{Key, Object};
use crate::model::status::Problem;
use crate::model::{crd, kinds};
use crate::monitors;

const SERVED_WITHIN: Duration = Duration::from_secs(30);

/// Installs or upgrades our CRDs, adds the ecosystem's where they are absent, and waits until all are served.
pub async fn install(kube: &Kube) -> Result<()> {
    let ours = crd::definitions();
    let ecosystems: Vec<_> = monitors::crds().into_iter().map(|json| Object::of(kinds::CRD, json)).collect();
    // All at once, because a slow webhook would make one after the other outlast the pod's startup probe.
    try_join_all(ours.iter().chain(&ecosystems).map(|definition| create_if_absent(kube, definition))).await?;
    // The ecosystem's belong to whoever installed them, so they are never changed.
    upgrade(kube, &ours).await?;
    for definition in ours.iter().chain(&ecosystems) {
        wait_until_served(kube, &definition.key()).await?;
    }
    Ok(())
}

async fn create_if_absent(kube: &Kube, definition: &Object) -> Result<()> {
    if kube.get(&definition.key()).await?.is_none() && kube.create_if_absent(definition).await?.is_some() {
        info!(name = definition.name(), "created CRD");
    }
    Ok(())
}

/// Restores our CRDs whenever an older release overwrites them, because until then Kubernetes prunes the newer fields
/// from every resource that is written. Runs until it is dropped.
///
/// Every replica does this, because during a rolling upgrade the leader is often the older one. That is safe: the
/// write never downgrades, and fails when another came first.
pub async fn keep(kube: Kube, mirror: Arc<Mirror>) {
    let wake = Arc::new(Notify::new());
    let mut backoff = Backoff::default();
    let mut outage = Outage::default();
    let _watches = watch_for_changes(&mirror).await.waking(&wake);
    loop {
        let outcome = upgrade(&kube, &crd::definitions()).await;
        let Err(error) = outcome else {
            backoff.reset();
            outage.end();
            mirror.crd_trouble.set(None);
            wake.notified().await;
            continue;
        };
        warn!(%error, "restoring the CRDs failed, retrying");
        if outage.failed(Instant::now()) || error.is_permanent() {
            let message = format!("Narthex's CRDs can't be kept up to date, so fields may be lost: {error}");
            mirror.crd_trouble.set(Some(Problem::stalled("crds", "CrdOutdated", message)));
        }
        sleep(backoff.delay()).await;
    }
}

async fn watch_for_changes(mirror: &Mirror) -> WatchGuards {
    let mut guards = WatchGuards::default();
    for definition in crd::definitions() {
        let query = Query::all(kinds::CRD).fields(format!("metadata.name={}", definition.name())).metadata_only();
        mirror.on_demand.read(query, |live| Some(json!([live.uid(), live.generation()])), &mut guards).await;
    }
    guards
}

/// A CRD that someone has deleted stays deleted.
async fn upgrade(kube: &Kube, definitions: &[Object]) -> Result<()> {
    for ours in definitions {
        let Some(live) = kube.get(&ours.key()).await?.filter(|live| !live.is_terminating()) else { continue };
        if let Some(upgraded) = schema::upgraded(&live, ours) {
            kube.apply(&upgraded).await?;
            info!(name = ours.name(), "upgraded CRD");
        }
    }
    Ok(())
}

async fn wait_until_served(kube: &Kube, key: &Key) -> Result<()> {
    let deadline = Instant::now() + SERVED_WITHIN;
    while !kube.get(key).await?.is_some_and(|live| live.is_true("Established")) {
        if Instant::now() > deadline {
            return Err(Error::NoAnswer(format!("{key} is not being served")));
        }
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}
