//! Writes each cluster's verdict into the status of monitors and rules, where their CRD has one and
//! prometheus-operator is not there to write it.

mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast, watch};
use tokio::time::sleep;
use tracing::warn;

use super::write::Writer;
use super::write::verdicts::{News, Posted};
use crate::k8s::retry::Backoff;
use crate::k8s::{Query, Result};
use crate::mirror::on_demand::WatchGuards;
use crate::mirror::statuses::{Statuses, Stored};
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object};
use crate::monitors::{GROUP, MonitorId, MonitorKind};

/// Its pods have one of these, from its own manifests or from kube-prometheus-stack.
const OPERATOR_LABELS: [&str; 2] =
    ["app.kubernetes.io/name=prometheus-operator", "app.kubernetes.io/component=prometheus-operator"];
const PAUSE: Duration = Duration::from_secs(1);
/// Spares the API server when thousands of objects get their first status.
const BETWEEN_WRITES: Duration = Duration::from_millis(20);

struct Bindings {
    writer: Writer,
    wake: Arc<Notify>,
    /// Each CRD as it was last read, and what it serves with a status.
    definitions: BTreeMap<MonitorKind, (Value, Option<Kind>)>,
    watched: BTreeMap<MonitorKind, Statuses>,
    /// The uids of the clusters that were not gone at the last pass.
    clusters: BTreeSet<String>,
}

/// Runs until it is dropped.
pub async fn run(writer: Writer) {
    let (wake, mut verdicts) = (Arc::new(Notify::new()), writer.verdicts.subscribe());
    let mut objects = writer.mirror.store.subscribe();
    let mut bindings = Bindings {
        writer,
        wake: Arc::clone(&wake),
        definitions: BTreeMap::new(),
        watched: BTreeMap::new(),
        clusters: BTreeSet::new(),
    };
    let mut backoff = Backoff::default();
    let mut _watches;
    loop {
        verdicts.mark_unchanged();
        let mut guards = WatchGuards::default();
        let outcome = bindings.pass(&verdicts, &mut guards).await;
        _watches = guards.waking(&wake);
        if let Err(error) = outcome {
            warn!(%error, "writing the status of a monitor failed, retrying");
            sleep(backoff.delay().max(PAUSE)).await;
            continue;
        }
        backoff.reset();
        sleep(PAUSE).await;
        tokio::select! {
            () = wake.notified() => {}
            Ok(()) = verdicts.changed() => {}
            () = a_cluster_changes(&mut objects) => {}
        }
    }
}

async fn a_cluster_changes(objects: &mut broadcast::Receiver<Arc<Live>>) {
    while objects.recv().await.is_ok_and(|live| live.kind != kinds::MONITORING_CLUSTER) {}
}

impl Bindings {
    async fn pass(&mut self, posted: &watch::Receiver<Posted>, guards: &mut WatchGuards) -> Result<()> {
        self.mark_due(self.writer.verdicts.take_news());
        let mut kinds = self.kinds_with_status(guards).await?;
        if !kinds.is_empty() && self.operator_may_run(guards).await {
            kinds.clear();
        }
        self.watched.retain(|kind, statuses| kinds.get(kind) == Some(&statuses.served));
        for (kind, served) in kinds {
            let start = || Statuses::watch(&self.writer.mirror.reader, kind, served, &self.wake);
            self.watched.entry(kind).or_insert_with(start);
        }
        let mut outcome = Ok(());
        for statuses in self.watched.values() {
            outcome = outcome.and(self.write_due(statuses, posted).await);
        }
        outcome
    }

    fn mark_due(&mut self, news: News) {
        // A cluster can go, and come back, without a word from its reconcile.
        let clusters = self.writer.mirror.store.of_kind(kinds::MONITORING_CLUSTER);
        let uids = clusters.iter().filter(|it| !it.is_terminating()).map(|it| it.uid().to_owned()).collect();
        let one_came_or_went = std::mem::replace(&mut self.clusters, uids) != self.clusters;
        let whole = self.watched.iter().filter(|(kind, _)| one_came_or_went || news.readers.contains(&kind.reader()));
        whole.for_each(|(_, statuses)| statuses.mark_all_due());
        for id in news.objects {
            if let Some(statuses) = self.watched.get(&id.kind) {
                statuses.mark_due(id);
            }
        }
    }

    async fn kinds_with_status(&mut self, guards: &mut WatchGuards) -> Result<BTreeMap<MonitorKind, Kind>> {
        let mirror = &self.writer.mirror;
        let version = |crd: &Object| crd.name().ends_with(GROUP).then(|| json!([crd.uid(), crd.generation()]));
        let Some(listed) = mirror.on_demand.read(Query::all(kinds::CRD).metadata_only(), version, guards).await else {
            return Ok(BTreeMap::new());
        };
        for kind in MonitorKind::ALL {
            let name = format!("{}.{GROUP}", kind.plural());
            let version = listed.by_name.get(&name).cloned().unwrap_or_default();
            if self.definitions.get(&kind).is_none_or(|(known, _)| *known != version) {
                let crd = mirror.reader.get(&Key::new(kinds::CRD, "", &name)).await?;
                self.definitions.insert(kind, (version, crd.and_then(|crd| status::served_with_status(&crd, kind))));
                // The CRD may have dropped what was written under its old schema.
                self.watched.get(&kind).into_iter().for_each(Statuses::mark_all_due);
            }
        }
        Ok(self.definitions.iter().filter_map(|(kind, (_, served))| Some((*kind, (*served)?))).collect())
    }

    /// The two would undo each other's writes.
    async fn operator_may_run(&self, guards: &mut WatchGuards) -> bool {
        let alive =
            |pod: &Object| matches!(pod.status()["phase"].as_str(), Some("Pending" | "Running")).then_some(Value::Null);
        let mut may_run = false;
        for labels in OPERATOR_LABELS {
            let pods = self.writer.mirror.on_demand.read(Query::all(kinds::POD).labels(labels), alive, guards).await;
            may_run |= pods.is_none_or(|pods| !pods.by_name.is_empty());
        }
        may_run
    }

    /// One object that can't be written stays due, and doesn't stop the others.
    async fn write_due(&self, statuses: &Statuses, posted: &watch::Receiver<Posted>) -> Result<()> {
        let (mut outcome, mut forbidden) = (Ok(()), None);
        for id in statuses.take_due() {
            let Some(patch) = statuses.get(&id).and_then(|stored| self.patch(&id, &stored, &posted.borrow())) else {
                continue;
            };
            if forbidden.as_ref() == Some(&id.namespace) {
                statuses.mark_due(id);
                continue;
            }
            let key = Key::new(statuses.served, &id.namespace, &id.name);
            let written = self.writer.kube.merge_status(&key, &patch).await;
            // After a conflict, the watch brings the newer version.
            if let Some(error) = written.err().filter(|error| !error.is_conflict()) {
                forbidden = (error.code() == Some(403)).then(|| Arc::clone(&id.namespace));
                statuses.mark_due(id);
                // Most likely the object is gone. If the API server only lags behind a new CRD, a later pass tries again.
                if !error.is_not_found() {
                    outcome = Err(error);
                }
            }
            sleep(BETWEEN_WRITES).await;
        }
        outcome
    }

    /// None when the bindings are as they should be.
    fn patch(&self, id: &MonitorId, stored: &Stored, posted: &Posted) -> Option<Value> {
        let mirror = &self.writer.mirror;
        let is_gone = |cluster: &ClusterId| {
            mirror.runs(&cluster.namespace) && mirror.store.get(&cluster.key()).is_none_or(|it| it.is_terminating())
        };
        let before = stored.bindings();
        let wanted = status::bindings(id, &before, posted, is_gone, Timestamp::now());
        (wanted != before).then(|| {
            // The list is replaced whole, so another writer's entry must not have come meanwhile.
            let wanted = Some(wanted).filter(|wanted| !wanted.is_empty());
            json!({"metadata": {"resourceVersion": stored.version.to_string()}, "status": {"bindings": wanted}})
        })
    }
}
