//! The real cause of a workload's trouble, from its pods, its claims and their events.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::Mirror;
use super::store::Live;
use crate::k8s::{Query, Result};
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object, items, text, time};
use crate::model::status::Problem;
use crate::model::{clip, kinds, labels};

/// Reads pods and events once for a whole pass, however many workloads are unwell.
pub struct Diagnoser<'a> {
    mirror: &'a Mirror,
    id: &'a ClusterId,
    /// By `labels::NODE`, so that each of an exporter's many Deployments looks only at its own.
    pods: HashMap<String, Vec<Arc<Live>>>,
    warnings: Option<Vec<Object>>,
}

/// A container's last words, while it is down after a failure.
pub fn crash_of(container: &Value) -> Option<&Value> {
    let ended = [&container["state"]["terminated"], &container["lastState"]["terminated"]];
    ended
        .into_iter()
        .find(|ended| ended.is_object())
        .filter(|ended| container["ready"] != true && ended["reason"] != "Completed")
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
        for pod in &unready {
            if let Some(problem) = container_trouble(&component, pod) {
                return Ok(Some(problem));
            }
            if let Some(problem) = self.start_trouble(&component, pod).await? {
                return Ok(Some(problem));
            }
        }
        let Some(live) = self.mirror.store.get(&workload.key()).filter(|_| unready.is_empty()) else { return Ok(None) };
        let refusal = match live.condition("ReplicaFailure") {
            Some(failure) => Some(text(&failure["message"]).to_owned()),
            // An old event must not explain a later rollout, during which the pods exist.
            None if lacks_pods(&live) => self.warning(&live, &["FailedCreate"]).await?,
            None => None,
        };
        Ok(refusal.map(|refusal| pod_refused(&component, &self.id.namespace, &refusal)))
    }

    async fn start_trouble(&mut self, component: &str, pod: &Object) -> Result<Option<Problem>> {
        if pod.json["status"]["phase"] != "Pending" {
            return Ok(None);
        }
        for volume in items(&pod.json["spec"]["volumes"]) {
            let key = Key::new(kinds::CLAIM, pod.namespace(), text(&volume["persistentVolumeClaim"]["claimName"]));
            if let Some(claim) = self.mirror.store.get(&key).filter(|claim| claim.json["status"]["phase"] == "Pending")
                && let Some(problem) = self.claim_trouble(component, &claim).await?
            {
                return Ok(Some(problem));
            }
        }
        if let Some(scheduled) = pod.condition("PodScheduled").filter(|scheduled| scheduled["status"] == "False") {
            let message = format!("pod {} can't be scheduled: {}", pod.name(), text(&scheduled["message"]));
            // An exporter's pod waits for its predecessor on the node to end.
            let passes = ["unbound immediate", "anti-affinity rules"].iter().any(|cause| message.contains(cause));
            let problem = if passes { Problem::waiting } else { Problem::stalled };
            return Ok(Some(problem(component, "Unschedulable", message)));
        }
        let warning = self.warning(pod, &["FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"]).await?;
        Ok(warning.map(|warning| Problem::waiting(component, "CannotStart", format!("pod {}: {warning}", pod.name()))))
    }

    async fn claim_trouble(&mut self, component: &str, claim: &Object) -> Result<Option<Problem>> {
        let class = text(&claim.json["spec"]["storageClassName"]);
        let unbound = |reason, why: String| {
            Some(Problem::stalled(component, reason, format!("claim {} can't bind: {why}", claim.name())))
        };
        let classes = self.mirror.kube.list(&Query::all(kinds::STORAGE_CLASS)).await?;
        let names: Vec<_> = classes.iter().map(Object::name).collect();
        let choice = if names.is_empty() {
            "Install one".into()
        } else {
            format!("Set storage.storageClass to one of: {}", names.join(", "))
        };
        Ok(if class.is_empty() {
            unbound("NoDefaultStorageClass", format!("there is no default StorageClass. {choice}"))
        } else if !names.contains(&class) {
            unbound("NoSuchStorageClass", format!("StorageClass {class} does not exist. {choice}"))
        } else {
            self.warning(claim, &["ProvisioningFailed", "FailedBinding"])
                .await?
                .and_then(|why| unbound("ClaimUnbound", why))
        })
    }

    /// The message of an object's newest warning with one of these reasons.
    async fn warning(&mut self, object: &Object, reasons: &[&str]) -> Result<Option<String>> {
        if self.warnings.is_none() {
            let query = Query::within(kinds::EVENT, &self.id.namespace).fields("type=Warning");
            self.warnings = Some(self.mirror.kube.list(&query).await?);
        }
        let about = |event: &&Object| {
            event.json["involvedObject"]["uid"] == object.uid() && reasons.contains(&text(&event.json["reason"]))
        };
        let newest =
            self.warnings.iter().flatten().filter(about).max_by_key(|event| time(&event.json["lastTimestamp"]));
        Ok(newest.map(|event| text(&event.json["message"]).to_owned()))
    }
}

fn lacks_pods(workload: &Object) -> bool {
    let status = &workload.json["status"];
    match workload.kind {
        kinds::DAEMON_SET => status["currentNumberScheduled"].as_u64() < status["desiredNumberScheduled"].as_u64(),
        _ => status["replicas"].as_u64() < workload.json["spec"]["replicas"].as_u64(),
    }
}

pub fn pod_refused(component: &str, namespace: &str, refusal: &str) -> Problem {
    if !refusal.contains("violates PodSecurity") {
        return Problem::stalled(component, "PodRefused", refusal);
    }
    // Each refused pod has a new name, which would change the status every time.
    let violation = refusal.split_once("is forbidden: ").map_or(refusal, |(_, violation)| violation);
    let message = format!(
        "namespace {namespace} needs the label pod-security.kubernetes.io/enforce=privileged: the pod {violation}"
    );
    Problem::stalled(component, "PodSecurity", message)
}

pub fn container_trouble(component: &str, pod: &Object) -> Option<Problem> {
    let status = &pod.json["status"];
    items(&status["initContainerStatuses"]).iter().chain(items(&status["containerStatuses"])).find_map(|container| {
        let which = format!("container {} of pod {}", text(&container["name"]), pod.name());
        let waiting = &container["state"]["waiting"];
        let (reason, message) = match (text(&waiting["reason"]), crash_of(container)) {
            ("ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull", _) => {
                // The kubelet alternates between two wordings of one cause.
                let detail = text(&waiting["message"]).rsplit("ErrImagePull: ").next().unwrap_or_default();
                (
                    "ImagePullFailed",
                    format!("image {} can't be pulled for {which}: {detail}", text(&container["image"])),
                )
            }
            ("CreateContainerConfigError" | "CreateContainerError", _) => {
                ("CannotStart", format!("{which} can't start: {}", text(&waiting["message"])))
            }
            (_, Some(ended)) if ended["reason"] == "OOMKilled" => {
                ("OutOfMemory", format!("{which} ran out of memory. Raise its memory limit"))
            }
            (_, Some(ended)) => {
                let words = last_words(text(&ended["message"]));
                ("CrashLoop", format!("{which} exited with code {}: {words}", ended["exitCode"]))
            }
            _ => return None,
        };
        Some(Problem::stalled(component, reason, message))
    })
}

/// The last error line of a log's tail, or its last line.
fn last_words(log: &str) -> String {
    let lines = || log.lines().rev().map(str::trim).filter(|line| !line.is_empty());
    let error = lines().find(|line| line.to_ascii_lowercase().contains("level=error"));
    let line = error.or_else(|| lines().next()).unwrap_or("it left no message");
    // Go's YAML errors quote the offending value in backticks, and it may be a secret.
    let unquoted: Vec<_> =
        line.split('`').enumerate().map(|(index, part)| if index % 2 == 0 { part } else { "..." }).collect();
    clip(&unquoted.join("`"), 600)
}
