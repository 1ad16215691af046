//! Writes each cluster's verdict into the status of monitors and rules, where their CRD has one and
//! prometheus-operator is not there to write it.

mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::sleep;
use tracing::warn;

use super::write::Writer;
use super::write::verdicts::Posted;
use crate::k8s::retry::Backoff;
use crate::k8s::{Query, Result};
use crate::mirror::on_demand::WatchGuards;
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::object::{Key, Object, items};
use crate::monitors::{GROUP, MonitorId, MonitorKind};

/// Its pods have one of these, from its own manifests or from kube-prometheus-stack.
const OPERATOR_LABELS: [&str; 2] =
    ["app.kubernetes.io/name=prometheus-operator", "app.kubernetes.io/component=prometheus-operator"];
const PAUSE: Duration = Duration::from_secs(1);
/// Spares the API server when thousands of objects get their first status.
const BETWEEN_WRITES: Duration = Duration::from_millis(20);

struct Bindings {
    writer: Writer,
    /// Each CRD as it was last read, and whether it has a status.
    definitions: BTreeMap<MonitorKind, (Value, bool)>,
}

/// Runs until it is dropped.
pub async fn run(writer: Writer) {
    let (wake, mut verdicts) = (Arc::new(Notify::new()), writer.verdicts.subscribe());
    let (mut bindings, mut backoff) = (Bindings { writer, definitions: BTreeMap::new() }, Backoff::default());
    let mut _watches;
    loop {
        let (posted, mut guards) = (verdicts.borrow_and_update().clone(), WatchGuards::default());
        let outcome = bindings.pass(&posted, &mut guards).await;
        _watches = guards.waking(&wake);
        drop(posted);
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
        }
    }
}

impl Bindings {
    async fn pass(&mut self, posted: &Posted, guards: &mut WatchGuards) -> Result<()> {
        let kinds = self.kinds_with_status(guards).await?;
        if kinds.is_empty() || self.operator_may_run(guards).await {
            return Ok(());
        }
        let mut outcome = Ok(());
        for kind in kinds {
            outcome = outcome.and(self.write_all(kind, posted, guards).await);
        }
        outcome
    }

    async fn kinds_with_status(&mut self, guards: &mut WatchGuards) -> Result<Vec<MonitorKind>> {
        let mirror = &self.writer.mirror;
        let version = |crd: &Object| crd.name().ends_with(GROUP).then(|| json!([crd.uid(), crd.generation()]));
        let Some(listed) = mirror.on_demand.read(Query::all(kinds::CRD).metadata_only(), version, guards).await else {
            return Ok(Vec::new());
        };
        for kind in MonitorKind::ALL {
            let name = format!("{}.{GROUP}", kind.plural());
            let version = listed.by_name.get(&name).cloned().unwrap_or_default();
            if self.definitions.get(&kind).is_none_or(|(known, _)| *known != version) {
                let crd = mirror.reader.get(&Key::new(kinds::CRD, "", &name)).await?;
                self.definitions.insert(kind, (version, crd.is_some_and(|crd| status::is_defined_by(&crd, kind))));
            }
        }
        Ok(self.definitions.iter().filter(|(_, (_, has_status))| *has_status).map(|(kind, _)| *kind).collect())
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

    /// One object that can't be written doesn't stop the others.
    async fn write_all(&self, kind: MonitorKind, posted: &Posted, guards: &mut WatchGuards) -> Result<()> {
        let mirror = &self.writer.mirror;
        let Some((served, objects)) = mirror.served(kind, guards).await else { return Ok(()) };
        let is_gone = |cluster: &ClusterId| {
            mirror.runs(&cluster.namespace) && mirror.store.get(&cluster.key()).is_none_or(|it| it.is_terminating())
        };
        let (mut outcome, mut forbidden) = (Ok(()), "");
        for (name, object) in &objects.by_name {
            let Some((namespace, name)) = name.split_once('/') else { continue };
            let (id, stored) = (MonitorId::new(kind, namespace, name), items(&object["bindings"]));
            let wanted = status::bindings(&id, stored, posted, is_gone, Timestamp::now());
            if wanted == stored || namespace == forbidden {
                continue;
            }
            // The list is replaced whole, so another writer's entry must not have come meanwhile.
            let wanted = Some(wanted).filter(|wanted| !wanted.is_empty());
            let patch = json!({"metadata": {"resourceVersion": object["version"]}, "status": {"bindings": wanted}});
            match self.writer.kube.merge_status(&Key::new(served, namespace, name), &patch).await {
                Err(error) if error.code() == Some(403) => (outcome, forbidden) = (Err(error), namespace),
                Err(error) if !error.is_conflict() && !error.is_not_found() => outcome = Err(error),
                _ => {}
            }
            sleep(BETWEEN_WRITES).await;
        }
        outcome
    }
}
