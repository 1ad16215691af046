//! Adopts and collects the credentials Secrets that the API wrote, and a member's key.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use crate::controller::write::Writer;
use crate::k8s::Result;
use crate::mirror::store::{self, Live};
use crate::model::cluster::ClusterId;
use crate::model::fleet::link;
use crate::model::object::{Object, text};
use crate::model::{kinds, labels};

/// The API writes credentials before the resource that names them, so a young Secret may be about to be used.
const GRACE: Duration = Duration::from_secs(600);
/// How often to look whether that has passed.
pub const RECHECK: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Sorted {
    to_remove: Vec<Arc<Live>>,
    to_adopt: Vec<Arc<Live>>,
    /// Nothing names one of them, but it is too young to go.
    has_unripe: bool,
}

/// `unrecorded` are earlier generations of the resource, which will be revisions. Returns when to come back even if
/// nothing changes.
pub async fn collect(writer: &Writer, resource: &Object, unrecorded: Vec<Arc<Live>>) -> Result<Option<Duration>> {
    let (id, store) = (ClusterId::of(resource), &writer.mirror.store);
    let holders = [unrecorded, store.list(kinds::CONTROLLER_REVISION, &id), store.list(kinds::POD, &id)].concat();
    let secrets = store.secrets(&id, labels::ROLE_CREDENTIALS);
    let sorted = sort(secrets, resource, &store::objects(&holders), Timestamp::now());
    let has_work = !sorted.to_remove.is_empty() || !sorted.to_adopt.is_empty();
    if has_work && is_current(writer, resource).await? {
        writer.remove(&sorted.to_remove).await?;
        let patch = json!({"metadata": {"ownerReferences": [id.owner_reference(resource.uid())]}});
        for secret in sorted.to_adopt {
            store.record(writer.kube.merge(&secret.key(), &patch).await?);
        }
    }
    Ok(sorted.has_unripe.then_some(RECHECK))
}

/// The mirror may lag behind a reinstall, and Kubernetes deletes a Secret that is given to an owner that is gone.
async fn is_current(writer: &Writer, resource: &Object) -> Result<bool> {
    let Some(live) = writer.kube.get(&resource.key()).await? else { return Ok(false) };
    Ok(live.uid() == resource.uid() && live.generation() == resource.generation() && !live.is_terminating())
}

fn sort(secrets: Vec<Arc<Live>>, resource: &Object, holders: &[&Object], now: Timestamp) -> Sorted {
    let membership = link::secret_key(&ClusterId::of(resource)).name;
    let named =
        HashSet::<&str>::from_iter(holders.iter().copied().chain([resource]).flat_map(|it| named_by(it, &membership)));
    let mut sorted = Sorted::default();
    for secret in secrets {
        let is_named = named.contains(secret.name());
        if !is_named && is_past_grace(&secret, now) {
            sorted.to_remove.push(secret);
            continue;
        }
        sorted.has_unripe |= !is_named;
        if !secret.is_owned_by(resource.uid()) {
            sorted.to_adopt.push(secret);
        }
    }
    sorted
}

/// The Secrets that a resource, a revision or a pod may still need.
fn named_by<'a>(holder: &'a Object, membership: &'a str) -> Vec<&'a str> {
    if holder.kind == kinds::POD {
        return holder.volumes().iter().map(|volume| text(&volume["secret"]["secretName"])).collect();
    }
    let spec = if holder.kind == kinds::CONTROLLER_REVISION { &holder.json["data"]["spec"] } else { holder.spec() };
    match (text(&spec["storage"]["credentialsSecret"]), text(&spec["upstream"]["tokenSecret"])) {
        (of_bucket, "") => vec![of_bucket],
        (of_bucket, invitation) => vec![of_bucket, invitation, membership],
    }
}

pub fn is_past_grace(secret: &Object, now: Timestamp) -> bool {
    secret.created().is_some_and(|created| created + GRACE < now)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::cluster;

    #[test]
    fn a_secret_goes_only_when_it_is_old_and_nothing_names_it() {
        let naming = |name| json!({"spec": {"storage": {"credentialsSecret": name}}});
        let mut resource = Object::of(kinds::MONITORING_CLUSTER, naming("main-current"));
        resource.json["metadata"] = json!({"uid": "uid"});
        let revision = Object::of(kinds::CONTROLLER_REVISION, json!({"data": naming("main-earlier")}));
        let unrecorded = Object::of(kinds::MONITORING_CLUSTER, naming("main-unrecorded"));
        let pod = Object::of(kinds::POD, json!({"spec": {"volumes": [{"secret": {"secretName": "main-mounted"}}]}}));
        let secrets =
            [("current", ""), ("earlier", "uid"), ("mounted", "uid"), ("unrecorded", "uid"), ("unused", "uid")].map(
                |(name, owner)| {
                    let mut secret = cluster().object(owner, kinds::SECRET, "credentials", name, json!({}));
                    secret.json["metadata"]["creationTimestamp"] = json!(Timestamp::UNIX_EPOCH.to_string());
                    Arc::new(Live::new(secret))
                },
            );
        let at = |age: Duration| {
            sort(secrets.to_vec(), &resource, &[&revision, &unrecorded, &pod], Timestamp::UNIX_EPOCH + age)
        };
        let names = |secrets: &[Arc<Live>]| Vec::from_iter(secrets.iter().map(|secret| secret.name().to_owned()));

        let (young, old) = (at(GRACE), at(GRACE * 2));
        assert!(young.to_remove.is_empty() && young.has_unripe && !old.has_unripe);
        assert_eq!(names(&old.to_remove), ["main-unused"]);
        assert_eq!(names(&old.to_adopt), ["main-current"]);
    }
}
