//! TokenReview and SubjectAccessReview.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tonic::Status;
use tracing::warn;

use super::User;
use super::cache::Cache;
use crate::api::limits;
use crate::k8s::Kube;
use crate::model::object::Key;

const KEEP_YES: Duration = Duration::from_secs(10);
/// Short, so that a new binding works almost at once.
const KEEP_NO: Duration = Duration::from_secs(1);

pub struct Reviews {
    kube: Kube,
    users: Cache<Arc<User>>,
    /// Apart from the users, so that made-up tokens can't push those out.
    refused: Cache<()>,
    decisions: Cache<bool>,
    /// Likewise, a token that was accepted before doesn't queue behind made-up ones.
    familiar_turns: Semaphore,
    other_turns: Semaphore,
}

fn expiry(is_yes: bool) -> Instant {
    Instant::now() + if is_yes { KEEP_YES } else { KEEP_NO }
}

impl Reviews {
    pub fn new(kube: Kube) -> Self {
        Self {
            kube,
            users: Cache::default(),
            refused: Cache::default(),
            decisions: Cache::default(),
            familiar_turns: Semaphore::new(limits::REVIEWS),
            other_turns: Semaphore::new(limits::REVIEWS),
        }
    }

    pub(super) async fn user(&self, token: &str) -> Result<Option<Arc<User>>, Status> {
        if let Some(known) = self.remembered(token) {
            return Ok(known);
        }
        let turns = if self.users.has_seen(token) { &self.familiar_turns } else { &self.other_turns };
        let late = |_| Status::unavailable("the call is denied, because too many tokens await review. Try again");
        let _turn = tokio::time::timeout(limits::WAITING, turns.acquire()).await.map_err(late)?;
        // An earlier call may have had the same token.
        if let Some(known) = self.remembered(token) {
            return Ok(known);
        }
        let status = self.review("authentication.k8s.io/v1", "TokenReview", json!({"token": token})).await?;
        let user = serde_json::from_value::<User>(status["user"].clone()).ok();
        let user = user.filter(|user| status["authenticated"] == true && !user.username.is_empty()).map(Arc::new);
        match &user {
            Some(user) => self.users.put(token, Arc::clone(user), expiry(true)),
            None => self.refused.put(token, (), expiry(false)),
        }
        Ok(user)
    }

    fn remembered(&self, token: &str) -> Option<Option<Arc<User>>> {
        let now = Instant::now();
        self.users.get(token, now).map(Some).or_else(|| self.refused.get(token, now).map(|()| None))
    }

    /// An empty name in `key` asks about the whole namespace.
    pub(super) async fn allows(&self, user: &User, verb: &str, key: &Key, subresource: &str) -> Result<bool, Status> {
        let attributes = json!({
            "group": key.kind.group(),
            "resource": key.kind.plural,
            "subresource": subresource,
            "verb": verb,
            "namespace": key.namespace,
            "name": key.name,
        });
        let User { username, uid, groups, extra } = user;
        let spec =
            json!({"user": username, "uid": uid, "groups": groups, "extra": extra, "resourceAttributes": attributes});
        let question = spec.to_string();
        if let Some(known) = self.decisions.get(&question, Instant::now()) {
            return Ok(known);
        }
        let allowed = self.review("authorization.k8s.io/v1", "SubjectAccessReview", spec).await?["allowed"] == true;
        self.decisions.put(&question, allowed, expiry(allowed));
        Ok(allowed)
    }

    async fn review(&self, version: &str, kind: &str, spec: Value) -> Result<Value, Status> {
        let path = format!("/apis/{version}/{}s", kind.to_lowercase());
        let review = json!({"apiVersion": version, "kind": kind, "spec": spec});
        match self.kube.review(&path, &review).await {
            Ok(reply) => Ok(serde_json::from_slice::<Value>(&reply).unwrap_or_default()["status"].clone()),
            Err(error) => {
                // A refusal can quote the request, and with it the token.
                let cause = error.code().map_or_else(|| error.to_string(), |code| format!("HTTP status {code}"));
                warn!(cause, "a {kind} failed, so the call is denied");
                Err(Status::unavailable(format!("the call is denied, because its {kind} failed. Try again")))
            }
        }
    }
}
