//! The truthful state of a cluster. It is read live, so that no replica shows Installed just after a change.

use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use k8s_openapi::jiff::Timestamp;

use super::{Ops, Result};
use crate::k8s::Query;
use crate::mirror::store;
use crate::model::cluster::ClusterId;
use crate::model::object::{Object, text};
use crate::model::status::{INVALID_SPEC, MONITORS_VALID, READY, State, Status, Truth};
use crate::model::{kinds, labels};

/// Opni's CLI polls every 500 ms until it has seen Updating, and only then waits for Installed.
const SHOWN_AS_UPDATING: Duration = Duration::from_millis(1200);
const BLOCKERS_NAMED: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct ClusterStatus {
    pub id: ClusterId,
    pub revision: i64,
    pub status: Status,
    /// Everything that is not yet well, in a fixed order.
    pub problems: Vec<String>,
}

impl Ops {
    pub async fn status(&self, id: &ClusterId) -> Result<ClusterStatus> {
        self.statuses.read(id, self.read_status(id)).await
    }

    async fn read_status(&self, id: &ClusterId) -> Result<ClusterStatus> {
        if let Some(resource) = self.resource(id).await? {
            return Ok(self.status_of(&resource));
        }
        // `kubectl delete` removes the resource first and its pods afterwards.
        let mut remaining = self.pods(id).await?;
        let roles = self.mirror.store.children(id).into_iter().filter(|live| !live.kind.namespaced);
        remaining.extend(roles.map(|live| Object::clone(&live)));
        let state = if remaining.is_empty() { State::NotInstalled } else { State::Uninstalling };
        Ok(ClusterStatus {
            id: id.clone(),
            revision: 0,
            status: Status { state, ..Status::default() },
            problems: self.after_vacancy(blockers(remaining.iter())),
        })
    }

    pub async fn list(&self, namespace: &str) -> Result<Vec<ClusterStatus>> {
        self.require_namespace(namespace)?;
        let resources = self.kube.list(&Query::within(kinds::MONITORING_CLUSTER, namespace)).await?;
        Ok(resources.iter().map(|resource| self.status_of(resource)).collect())
    }

    /// The status now and after each change. It is read only when the stream is, so a slow reader costs nothing.
    pub fn watch_status(self: &Arc<Self>, id: ClusterId) -> impl Stream<Item = Result<ClusterStatus>> + use<> {
        let start = (Arc::clone(self), self.mirror.store.subscribe(), None::<ClusterStatus>);
        futures::stream::try_unfold(start, move |(ops, mut changes, last)| {
            let id = id.clone();
            async move {
                loop {
                    if let Some(last) = &last {
                        let settled = matches!(last.status.state, State::Installed | State::NotInstalled);
                        let touched = async {
                            while changes.recv().await.is_ok_and(|live| live.cluster.as_ref() != Some(&id)) {}
                        };
                        // Time alone ends the spell of Updating after a change.
                        let _ =
                            tokio::time::timeout(Duration::from_millis(if settled { 30_000 } else { 400 }), touched)
                                .await;
                        changes = changes.resubscribe();
                    }
                    let status = ops.status(&id).await?;
                    if last.as_ref() != Some(&status) {
                        return Ok(Some((status.clone(), (ops, changes, Some(status)))));
                    }
                }
            }
        })
    }

    pub(super) async fn pods(&self, id: &ClusterId) -> Result<Vec<Object>> {
        Ok(self.kube.list(&Query::within(kinds::POD, &id.namespace).labels(id.selector())).await?)
    }

    fn status_of(&self, resource: &Object) -> ClusterStatus {
        let id = ClusterId::of(resource);
        let mut status = Status::of(resource);
        let mut problems = problems(&status);
        let changed = resource.annotation(labels::CHANGED_AT).parse::<Timestamp>();
        let just_changed =
            changed.is_ok_and(|at| Timestamp::now().duration_since(at).unsigned_abs() < SHOWN_AS_UPDATING);
        if resource.is_terminating() {
            let mut remaining = self.mirror.store.children(&id);
            remaining.retain(|live| live.kind != kinds::CLAIM || live.is_owned_by(resource.uid()));
            status = Status { state: State::Uninstalling, version: status.version, ..Status::default() };
            problems = blockers(store::objects(&remaining).into_iter().chain([resource]));
        } else if status.observed_generation != resource.generation() {
            status.state = State::Updating;
            problems = vec![format!("waiting for the controller to take up revision {}", resource.generation())];
        } else if just_changed && status.state != State::Updating {
            status.state = State::Updating;
            problems.insert(0, "the configuration has just changed".into());
        }
        ClusterStatus { id, revision: resource.generation(), status, problems: self.after_vacancy(problems) }
    }

    /// Only a leader writes the status, so the status can't say that there is none.
    fn after_vacancy(&self, problems: Vec<String>) -> Vec<String> {
        self.mirror.leadership.vacancy(tokio::time::Instant::now()).into_iter().chain(problems).collect()
    }
}

fn problems(status: &Status) -> Vec<String> {
    let failing = |kind| status.condition(kind).filter(|condition| condition.status == Truth::False);
    let halted =
        failing(READY).filter(|ready| ["Forbidden", INVALID_SPEC, "Retrying", "Suspended"].contains(&&*ready.reason));
    let components = status.components.iter().filter(|component| !component.message.is_empty());
    let components = components.map(|component| format!("{}: {}", component.name, component.message));
    let message = |condition: &crate::model::status::Condition| condition.message.clone();
    halted.map(message).into_iter().chain(components).chain(failing(MONITORS_VALID).map(message)).collect()
}

/// What an uninstall waits for. Objects that someone's finalizer holds come first, then pods.
fn blockers<'a>(remaining: impl Iterator<Item = &'a Object>) -> Vec<String> {
    let describe = |object: &Object| {
        let finalizers = object.finalizers().iter().map(text);
        let foreign: Vec<_> = finalizers.filter(|name| *name != "foregroundDeletion").collect();
        match (object.kind, object.node_name()) {
            _ if !foreign.is_empty() => {
                (0, format!("{} is held by the finalizer {}", object.key(), foreign.join(", ")))
            }
            (kinds::POD, node) if !node.is_empty() => {
                (1, format!("waiting for {} to stop on node {node}", object.key()))
            }
            (kinds::MONITORING_CLUSTER, _) => (3, "waiting for Kubernetes's garbage collector".to_owned()),
            _ => (2, format!("waiting for {} to go", object.key())),
        }
    };
    let mut described: Vec<_> = remaining.map(describe).collect();
    described.sort();
    described.into_iter().take(BLOCKERS_NAMED).map(|(_, text)| text).collect()
}
