//! Looks for the real cause of a workload's trouble in its pods, its claims and their events.

use std::collections::HashMap;
use std::sync::Arc;

use super::causes;
use crate::k8s::{Query, Result};
use crate::mirror::Mirror;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object, text};
use crate::model::status::Problem;
use crate::model::{kinds, labels};

/// Reads pods and events once for a whole pass, however many workloads are unwell.
pub struct Diagnoser<'a> {
    mirror: &'a Mirror,
    id: &'a ClusterId,
    /// By `labels::NODE`, so that each of an exporter's many Deployments looks only at its own.
    pods: HashMap<String, Vec<Arc<Live>>>,
    warnings: Option<Vec<Object>>,
}

impl<'a> Diagnoser<'a> {
    pub fn new(mirror: &'a Mirror, id: &'a ClusterId) -> Self {
        let mut pods: HashMap<_, Vec<_>> = HashMap::new();
        for pod in mirror.store.list(kinds::POD, id) {
            pods.entry(pod.label(labels::NODE).to_owned()).or_default().push(pod);
        }
        Self { mirror, id, pods, warnings: None }
    }

    pub async fn cause(&mut self, workload: &Object) -> Result<Option<Problem>> {
        let component = workload.component();
        let pods = self.pods.get(workload.label(labels::NODE)).into_iter().flatten();
        let unready = pods.filter(|pod| workload.selects(pod) && !pod.is_true("Ready") && !pod.is_terminating());
        let unready: Vec<_> = unready.cloned().collect();
        if unready.is_empty() {
            return self.creation_trouble(workload).await;
        }
        for pod in &unready {
            if let Some(problem) = self.pod_trouble(&component, pod).await? {
                return Ok(Some(problem));
            }
        }
        Ok(None)
    }

    pub async fn pod_trouble(&mut self, component: &str, pod: &Object) -> Result<Option<Problem>> {
        match causes::container_trouble(component, pod) {
            None => self.start_trouble(component, pod).await,
            found => Ok(found),
        }
    }

    async fn creation_trouble(&mut self, workload: &Object) -> Result<Option<Problem>> {
        let Some(live) = self.mirror.store.get(&workload.key()) else { return Ok(None) };
        let refusal = match live.condition("ReplicaFailure") {
            Some(failure) => Some(text(&failure["message"]).to_owned()),
            // An old event must not explain a later rollout, during which the pods exist.
            None if causes::lacks_pods(&live) => self.warning(&live, &["FailedCreate"]).await?,
            None => None,
        };
        Ok(refusal.map(|refusal| causes::pod_refused(&workload.component(), &self.id.namespace, &refusal)))
    }

    async fn start_trouble(&mut self, component: &str, pod: &Object) -> Result<Option<Problem>> {
        if !pod.is_pending() {
            return Ok(None);
        }
        for volume in pod.volumes() {
            let key = Key::new(kinds::CLAIM, pod.namespace(), text(&volume["persistentVolumeClaim"]["claimName"]));
            if let Some(claim) = self.mirror.store.get(&key).filter(|claim| claim.is_pending())
                && let Some(problem) = self.claim_trouble(component, &claim).await?
            {
                return Ok(Some(problem));
            }
        }
        if let Some(problem) = causes::unschedulable(component, pod) {
            return Ok(Some(problem));
        }
        let warning = self.warning(pod, &["FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"]).await?;
        Ok(warning.map(|warning| Problem::waiting(component, "CannotStart", format!("pod {}: {warning}", pod.name()))))
    }

    async fn claim_trouble(&mut self, component: &str, claim: &Object) -> Result<Option<Problem>> {
        let classes = self.mirror.reader.list(&Query::all(kinds::STORAGE_CLASS)).await?;
        let names: Vec<_> = classes.iter().map(Object::name).collect();
        if let Some(problem) = causes::class_trouble(component, claim, &names) {
            return Ok(Some(problem));
        }
        let warning = self.warning(claim, &["ProvisioningFailed", "FailedBinding"]).await?;
        Ok(warning.map(|why| causes::unbound(component, claim, "ClaimUnbound", &why)))
    }

    async fn warning(&mut self, object: &Object, reasons: &[&str]) -> Result<Option<String>> {
        if self.warnings.is_none() {
            let query = Query::within(kinds::EVENT, &self.id.namespace).fields("type=Warning");
            self.warnings = Some(self.mirror.reader.list(&query).await?);
        }
        Ok(causes::newest_message(self.warnings.as_deref().unwrap_or_default(), object, reasons))
    }
}
