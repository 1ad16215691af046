//! Replaces a StatefulSet's outdated pods: broken ones at once, healthy ones singly and only while all others serve.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tracing::info;

use crate::controller::write::Writer;
use crate::k8s::{Propagation, Result};
use crate::mirror::store;
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object};

/// Time for a ready pod to reach every Service's endpoints. Readiness is stamped in whole seconds.
const SETTLE: Duration = Duration::from_secs(4);

pub async fn advance(writer: &Writer, id: &ClusterId, set: &Key) -> Result<()> {
    let Some(live) = writer.mirror.store.get(set) else { return Ok(()) };
    let pods = writer.mirror.store.pods_of(id, set);
    for pod in to_replace(&live, &store::objects(&pods), Timestamp::now()) {
        info!(pod = %pod.key(), "replacing an outdated pod");
        writer.delete(pod, Propagation::Background).await?;
    }
    Ok(())
}

fn to_replace<'a>(set: &Object, pods: &[&'a Object], now: Timestamp) -> Vec<&'a Object> {
    // Until Kubernetes has seen the spec, its revision is the old one.
    if !set.is_observed() || set.is_terminating() {
        return Vec::new();
    }
    let outdated = || pods.iter().copied().filter(|pod| pod.is_outdated(set) && !pod.is_terminating());
    let broken: Vec<_> = outdated().filter(|pod| !pod.is_serving()).collect();
    if !broken.is_empty() || set.spec()["replicas"] != pods.len() {
        return broken;
    }
    let next = outdated().next_back();
    next.filter(|next| pods.iter().all(|pod| pod.name() == next.name() || pod.has_served_for(SETTLE, now)))
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kinds;
    use serde_json::json;

    /// Each pod is its revision and how many seconds it has been ready.
    fn replaced(pods: &[(&str, Option<u64>)]) -> Vec<String> {
        let now = Timestamp::from_second(1000).unwrap();
        let status = json!({"observedGeneration": 2, "updateRevision": "new"});
        let set = Object::of(
            kinds::STATEFUL_SET,
            json!({"metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status}),
        );
        let pod = |(index, (revision, ready)): (usize, &(&str, Option<u64>))| {
            let since = ready.map(|age| (now - Duration::from_secs(age)).to_string());
            let conditions =
                since.map(|since| json!([{"type": "Ready", "status": "True", "lastTransitionTime": since}]));
            let metadata = json!({"name": index.to_string(), "labels": {"controller-revision-hash": revision}});
            Object::of(kinds::POD, json!({"metadata": metadata, "status": {"conditions": conditions}}))
        };
        let pods: Vec<_> = pods.iter().enumerate().map(pod).collect();
        to_replace(&set, &pods.iter().collect::<Vec<_>>(), now).iter().map(|pod| pod.name().to_owned()).collect()
    }

    #[test]
    fn healthy_pods_go_one_at_a_time() {
        assert_eq!(replaced(&[("old", Some(60)), ("old", Some(60))]), ["1"]);
        assert!(replaced(&[("old", Some(60))]).is_empty());
        assert!(replaced(&[("old", Some(60)), ("new", None)]).is_empty());
        assert!(replaced(&[("old", Some(60)), ("new", Some(1))]).is_empty());
        assert_eq!(replaced(&[("old", Some(60)), ("new", Some(5))]), ["0"]);
    }

    #[test]
    fn a_broken_pod_goes_before_a_healthy_one() {
        assert_eq!(replaced(&[("bad", None), ("old", Some(60))]), ["0"]);
    }
}
