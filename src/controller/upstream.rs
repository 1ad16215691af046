//! A member's side of the fleet: one task that joins its hub, syncs with it, and stores what it hears.
//!
//! The task writes only the Secret `CLUSTER-upstream`. The reconciler lays that over the spec, so while the hub or this
//! task is away, everything goes on as it was last told.

mod membership;
mod round;
mod standing;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::round::Rounds;
use super::write::Writer;
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::fleet::Upstream;
use crate::model::fleet::link::{self, Link};
use crate::model::labels;
use crate::model::object::Object;
use crate::model::status::{Problem, UPSTREAM};
use crate::plan::fleet::link_of;

/// Syncs until it is dropped.
pub struct Uplink {
    uid: String,
    upstream: Upstream,
    problems: Arc<Mutex<Vec<Problem>>>,
    task: AbortOnDropHandle<()>,
}

/// For a spec without an upstream. Otherwise a join of another hub would wake the old link until it succeeds.
pub async fn mark_as_left(writer: &Writer, id: &ClusterId) -> Result<()> {
    if let Some(link) = link_of(&writer.mirror, id) {
        let patch =
            json!({"metadata": {"annotations": {labels::LINK: json!(Link { has_left: true, ..link }).to_string()}}});
        writer.mirror.store.record(writer.kube.merge(&link::secret_key(id), &patch).await?);
    }
    Ok(())
}

impl Uplink {
    /// `reported` is notified whenever the problems change.
    pub fn start(writer: &Writer, resource: &Object, upstream: &Upstream, reported: Arc<Notify>) -> Self {
        let connecting = Problem::waiting(UPSTREAM, "Connecting", "connecting to the hub");
        let problems = Arc::new(Mutex::new(vec![connecting]));
        let uid = resource.uid().to_owned();
        let mut rounds = Rounds::new(writer.clone(), ClusterId::of(resource), uid.clone(), upstream.clone());
        let told = Arc::clone(&problems);
        let task = async move {
            loop {
                let (found, pause) = rounds.next().await;
                if std::mem::replace(&mut *told.lock(), found.clone()) != found {
                    reported.notify_one();
                }
                tokio::time::sleep(pause).await;
            }
        };
        let task = AbortOnDropHandle::new(tokio::spawn(task.in_current_span()));
        Self { uid, upstream: upstream.clone(), problems, task }
    }

    /// False also after a panic, so that the reconciler starts another.
    pub fn serves(&self, resource: &Object, upstream: &Upstream) -> bool {
        self.uid == resource.uid() && self.upstream == *upstream && !self.task.is_finished()
    }

    /// None only while the hub says that it accepts this cluster's samples.
    pub fn problems(&self) -> Vec<Problem> {
        self.problems.lock().clone()
    }
}
