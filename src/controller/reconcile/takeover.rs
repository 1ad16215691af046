//! Moves volumes between an old stack's claims and ours.
//!
//! Both claims name the volume, and the volume names one of them. So one write moves it either way, nothing is deleted
//! or copied, and Kubernetes mounts it only for the claim that has it.

mod decision;

use std::collections::BTreeSet;

use futures::TryFutureExt;
use serde_json::json;
use tracing::info;

use self::decision::{Facts, Move, decide, stranded};
use crate::controller::write::Writer;
use crate::k8s::{Propagation, Query, Result};
use crate::mirror::store::Store;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::object::{Key, Object};
use crate::model::spec::Spec;
use crate::model::status::{Problem, Severity, TAKEOVER};
use crate::model::takeover::Takeover;
use crate::model::{kinds, labels};
use crate::plan::volumes::{TEMPLATE_SIZE, claim_of};

/// How far the volumes are from where the spec wants them.
#[derive(Default)]
pub struct Handover {
    pub problems: Vec<Problem>,
    /// The spec no longer says so, but the cluster stays side by side until every volume is ours.
    pub is_held: bool,
    /// In a cluster that has switched over, the components that wait for a volume.
    pub frozen: BTreeSet<String>,
}

/// One entry of `takeover.claims`.
struct Entry<'a> {
    pod: &'a str,
    component: Component,
    facts: Facts,
}

/// Leaves `spec` as it is to be carried out in this pass.
pub async fn advance(writer: &Writer, id: &ClusterId, spec: &mut Spec) -> Result<Handover> {
    let store = &writer.mirror.store;
    let (is_wanted, has_switched) = (!spec.takeover.side_by_side, has_switched(store, id));
    // A StatefulSet that is being replaced is absent for a moment.
    let is_over = is_wanted && (has_switched || store.list(kinds::STATEFUL_SET, id).is_empty());
    let entries = read(writer, id, &spec.takeover, is_over).await?;
    let mut open = Vec::from_iter(entries.iter().map(|entry| (entry, decide(&entry.facts, is_wanted))));
    open.retain(|(entry, next)| match next {
        Move::Final => !is_wanted && entry.component == Component::Prometheus,
        next => *next != Move::Done,
    });
    let mut problems = Vec::from_iter(open.iter().filter_map(|(entry, next)| match next {
        Move::Blocked(problem) | Move::Binding(problem) => Some(problem.clone()),
        Move::Final => Some(entry.facts.no_way_back()),
        _ => None,
    }));
    let due = |wanted: Move| Vec::from_iter(open.iter().filter(|(_, next)| *next == wanted).map(|(entry, _)| *entry));
    let mut handover = Handover::default();
    if is_wanted {
        // With only some of the volumes, neither stack could run.
        if !open.iter().any(|(_, next)| matches!(next, Move::Blocked(_))) {
            problems.extend(take(writer, id, &due(Move::Take)).await?);
        }
        handover.is_held = !open.is_empty() && !has_switched;
        handover
            .frozen
            .extend(open.iter().filter(|_| has_switched).map(|(entry, _)| entry.component.name().to_owned()));
        spec.takeover.side_by_side = handover.is_held;
        problems.extend(stranded_claims(store, id, &spec.takeover));
    } else if has_switched && problems.iter().any(|problem| problem.severity == Severity::Stalled) {
        // The old stack could not start, and then nobody would be notified.
        problems.retain(|problem| problem.severity == Severity::Stalled);
        spec.takeover.side_by_side = false;
    } else {
        for Entry { facts, .. } in due(Move::GiveBack) {
            problems.extend(give_back(writer, facts).await?);
        }
    }
    stop_pods_on_other_volumes(writer, id, spec).await?;
    Ok(Handover { problems, ..handover })
}

fn stranded_claims(store: &Store, id: &ClusterId, takeover: &Takeover) -> Vec<Problem> {
    let mut claims = store.list(kinds::CLAIM, id);
    let is_named = |old: &str| takeover.claims.values().any(|named| named == old);
    claims.retain(|claim| claim.status()["phase"] == "Lost" && !claim.annotation(labels::TAKEN_FROM).is_empty());
    claims.iter().filter(|claim| !is_named(claim.annotation(labels::TAKEN_FROM))).map(|it| stranded(it)).collect()
}

/// Whether the cluster runs on its own already. It is then never made quiet unasked.
pub fn has_switched(store: &Store, id: &ClusterId) -> bool {
    store.list(kinds::STATEFUL_SET, id).iter().any(|set| set.annotation(labels::SIDE_BY_SIDE).is_empty())
}

/// After the move nothing is read, so the right to the volumes can be withdrawn.
async fn read<'a>(writer: &Writer, id: &ClusterId, takeover: &'a Takeover, is_over: bool) -> Result<Vec<Entry<'a>>> {
    let (kube, mut entries) = (&writer.kube, Vec::new());
    for (pod, claim) in &takeover.claims {
        let Some(component) = Component::taking_over_as(pod) else { continue };
        let our_key = claim_of(&id.child(kinds::POD, pod));
        let is_taken = |ours: &Object| ours.annotation(labels::TAKEN_FROM) == claim && ours.has_its_volume();
        if is_over && writer.mirror.store.get(&our_key).is_some_and(|ours| is_taken(&ours)) {
            continue;
        }
        let old_key = Key::new(kinds::CLAIM, &id.namespace, claim);
        let (old, ours) = (kube.get(&old_key).await?, kube.get(&our_key).await?);
        let volume_key = Key::new(kinds::VOLUME, "", old.as_ref().map_or("", Object::volume_name));
        // The right to change it must not turn out to be missing once the old stack has been stopped.
        let changeable = async |volume: Option<Object>| match volume {
            Some(volume) => kube.rehearse_merge(&volume_key).await.map(|()| Some(volume)),
            None => Ok(None),
        };
        let volume = match kube.get(&volume_key).and_then(changeable).await {
            Err(error) if error.code() == Some(403) => None,
            volume => volume?,
        };
        entries.push(Entry { pod, component, facts: Facts { old_key, our_key, old, ours, volume, users: Vec::new() } });
    }
    if !entries.is_empty() {
        let pods = kube.list(&Query::within(kinds::POD, &id.namespace).unfinished()).await?;
        for Entry { facts, .. } in &mut entries {
            let is_user = |pod: &&Object| pod.uses_claim(&facts.old_key.name) || pod.uses_claim(&facts.our_key.name);
            facts.users = pods.iter().filter(is_user).cloned().collect();
        }
    }
    Ok(entries)
}

/// Every claim is made before any volume moves, because a quota may refuse one.
async fn take(writer: &Writer, id: &ClusterId, entries: &[&Entry<'_>]) -> Result<Vec<Problem>> {
    let (mut claims, mut problems) = (Vec::new(), Vec::new());
    for entry in entries {
        let claim = match &entry.facts.ours {
            Some(ours) => Ok(ours.clone()),
            None => writer.kube.create(&our_claim(id, entry)).await,
        };
        match claim {
            Err(error) if error.is_permanent() => {
                let message = format!("Kubernetes refused {}: {error}", entry.facts.our_key);
                return Ok(vec![Problem::stalled(TAKEOVER, "Refused", message)]);
            }
            claim => claims.push(claim?),
        }
    }
    for (Entry { facts, .. }, ours) in entries.iter().zip(claims) {
        problems.push(point_at(writer, facts, &ours).await?.unwrap_or_else(|| facts.binding()));
        // Without a change to the claim, Kubernetes notices only at its next round.
        let mark = json!({"metadata": {"annotations": {labels::REFRESH: ours.resource_version()}}});
        writer.mirror.store.record(writer.kube.merge(&facts.our_key, &mark).await?);
    }
    Ok(problems)
}

async fn give_back(writer: &Writer, facts: &Facts) -> Result<Option<Problem>> {
    let Some(old) = &facts.old else { return Ok(None) };
    point_at(writer, facts, old).await
}

/// As its StatefulSet would make it, but for the old claim's volume.
fn our_claim(id: &ClusterId, entry: &Entry) -> Object {
    let mut spec = json!({});
    for field in
        ["accessModes", "resources", "storageClassName", "volumeAttributesClassName", "volumeMode", "volumeName"]
    {
        spec[field] = entry.facts.old.as_ref().map(|old| old.spec()[field].clone()).unwrap_or_default();
    }
    let claim = Object::new(&entry.facts.our_key, json!({"spec": spec}));
    let mut claim = claim.with_annotation(labels::TAKEN_FROM, &entry.facts.old_key.name);
    claim.json["metadata"]["labels"] = json!(id.labels(entry.component.name()));
    if entry.component != Component::Prometheus {
        return claim;
    }
    let shard = entry.pod.strip_prefix("prometheus-shard-").and_then(|rest| rest.split('-').next());
    claim.with_label(labels::SHARD, shard.unwrap_or("0"))
}

/// Returns the problem if Narthex may not.
async fn point_at(writer: &Writer, facts: &Facts, claim: &Object) -> Result<Option<Problem>> {
    let Some(volume) = &facts.volume else { return Ok(Some(facts.forbidden())) };
    info!(volume = volume.name(), claim = %claim.key(), "handing a volume over");
    let holder =
        json!({"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid(), "resourceVersion": null});
    let patch = json!({"metadata": {"resourceVersion": volume.resource_version()}, "spec": {"claimRef": holder}});
    match writer.kube.merge(&volume.key(), &patch).await {
        Err(error) if error.code() == Some(403) => Ok(Some(facts.forbidden())),
        outcome => outcome.map(|_| None),
    }
}

/// A rollout would leave an Alertmanager without the silences running while alerts begin to arrive.
async fn stop_pods_on_other_volumes(writer: &Writer, id: &ClusterId, spec: &Spec) -> Result<()> {
    for set in writer.mirror.store.list(kinds::STATEFUL_SET, id) {
        let component = Component::taking_over_as(&set.component());
        let has_claims = set.json.pointer(TEMPLATE_SIZE).is_some();
        if set.is_rendered() && component.is_some_and(|component| component.is_on_scratch(spec) == has_claims) {
            info!(object = %set.key(), "replacing, because its pods change their volumes");
            writer.delete(&set, Propagation::Background).await?;
        }
    }
    Ok(())
}
