//! What the state of a pod, a claim or a workload says about its trouble.

use serde_json::Value;

use super::refusal;
use crate::model::component::Component;
use crate::model::object::{Object, items, text, time};
use crate::model::pod::crash_of;
use crate::model::status::Problem;
use crate::model::{clip, kinds};

pub fn container_trouble(component: &str, pod: &Object) -> Option<Problem> {
    let mut containers = items(&pod.status()["initContainerStatuses"]).iter().chain(pod.container_statuses());
    containers.find_map(|container| trouble_of(component, pod, container))
}

fn trouble_of(component: &str, pod: &Object, container: &Value) -> Option<Problem> {
    let which = format!("container {} of pod {}", text(&container["name"]), pod.name());
    let waiting = &container["state"]["waiting"];
    let (reason, message) = match (text(&waiting["reason"]), crash_of(container)) {
        ("ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull", _) => {
            // The kubelet alternates between two wordings of one cause.
            let detail = text(&waiting["message"]).rsplit("ErrImagePull: ").next().unwrap_or_default();
            let image = text(&container["image"]);
            ("ImagePullFailed", format!("image {image} can't be pulled for {which}: {detail}"))
        }
        ("CreateContainerConfigError" | "CreateContainerError", _) => {
            ("CannotStart", format!("{which} can't start: {}", text(&waiting["message"])))
        }
        (_, Some(ended)) if ended["reason"] == "OOMKilled" => {
            ("OutOfMemory", format!("{which} ran out of memory. Raise its memory limit"))
        }
        (_, Some(ended)) => {
            let mut words = last_words(text(&ended["message"]));
            if component == Component::Alertmanager.name() {
                words = refusal::describe(&words);
            }
            ("CrashLoop", format!("{which} exited with code {}: {words}", ended["exitCode"]))
        }
        (_, None) => return None,
    };
    Some(Problem::stalled(component, reason, message))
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

pub fn unschedulable(component: &str, pod: &Object) -> Option<Problem> {
    let scheduled = pod.condition("PodScheduled").filter(|scheduled| scheduled["status"] == "False")?;
    let message = format!("pod {} can't be scheduled: {}", pod.name(), text(&scheduled["message"]));
    // A claim is about to bind, or an exporter's pod waits for its predecessor on the node to end.
    if ["unbound immediate", "anti-affinity rules"].iter().any(|cause| message.contains(cause)) {
        return Some(Problem::waiting(component, "Unschedulable", message));
    }
    Some(Problem::stalled(component, "Unschedulable", message))
}

/// Says so when a claim's StorageClass is not among those that exist.
pub fn class_trouble(component: &str, claim: &Object, classes: &[&str]) -> Option<Problem> {
    let (reason, lack) = match claim.storage_class() {
        "" => ("NoDefaultStorageClass", "there is no default StorageClass".to_owned()),
        class if !classes.contains(&class) => ("NoSuchStorageClass", format!("StorageClass {class} does not exist")),
        _ => return None,
    };
    let fix = match classes {
        [] => "Install one".to_owned(),
        classes => format!("Set storage.storageClass to one of: {}", classes.join(", ")),
    };
    Some(unbound(component, claim, reason, &format!("{lack}. {fix}")))
}

pub fn unbound(component: &str, claim: &Object, reason: &'static str, why: &str) -> Problem {
    Problem::stalled(component, reason, format!("claim {} can't bind: {why}", claim.name()))
}

pub fn lacks_pods(workload: &Object) -> bool {
    let count = |field: &str| workload.status()[field].as_u64();
    match workload.kind {
        kinds::DAEMON_SET => count("currentNumberScheduled") < count("desiredNumberScheduled"),
        _ => count("replicas") < workload.replicas(),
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

/// The message of an object's newest event with one of these reasons.
pub fn newest_message(events: &[Object], object: &Object, reasons: &[&str]) -> Option<String> {
    let is_about_it = |event: &&Object| {
        event.json["involvedObject"]["uid"] == object.uid() && reasons.contains(&text(&event.json["reason"]))
    };
    let newest = events.iter().filter(is_about_it).max_by_key(|event| time(&event.json["lastTimestamp"]))?;
    Some(text(&newest.json["message"]).to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::status::Severity;
    use crate::model::testing::{claim, crashed, pod};

    fn trouble(component: &str, status: Value) -> Option<String> {
        container_trouble(component, &pod(component, 0, status)).map(|problem| problem.message)
    }

    #[test]
    fn a_crash_quotes_the_last_error_without_what_may_be_secret() {
        let log = "level=error first\nlevel=error parse \"plain\": cannot use `hunter2`\nlevel=info bye\n";
        let words = |component| {
            trouble(component, crashed(component, log)).unwrap().split_once("code 1: ").unwrap().1.to_owned()
        };
        assert_eq!(words("prometheus"), "level=error parse \"plain\": cannot use `...`");
        assert_eq!(words("alertmanager"), "the pod's log has the cause");
    }

    #[test]
    fn a_container_that_has_recovered_is_no_trouble() {
        let mut status = crashed("prometheus", "long ago");
        status["containerStatuses"][0]["ready"] = json!(true);
        assert_eq!(trouble("prometheus", status), None);
    }

    #[test]
    fn a_cause_that_kubernetes_words_in_several_ways_has_one_message() {
        let pull = |reason: &str, message: &str| {
            let container = json!({"state": {"waiting": {"reason": reason, "message": message}}});
            trouble("grafana", json!({"initContainerStatuses": [container]})).unwrap()
        };
        assert_eq!(pull("ErrImagePull", "not found"), pull("ImagePullBackOff", "Back-off: ErrImagePull: not found"));
        let refused = |pod| pod_refused("exporter/a", "ns", &format!("pods {pod} is forbidden: violates PodSecurity"));
        assert_eq!(refused("one"), refused("two"));
    }

    #[test]
    fn only_scheduling_trouble_that_needs_a_person_stalls() {
        let severity = |message: &str| {
            let status = json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": message}]});
            unschedulable("prometheus", &pod("prometheus", 0, status)).unwrap().severity
        };
        assert_eq!(severity("pod has unbound immediate PersistentVolumeClaims"), Severity::Waiting);
        assert_eq!(severity("Insufficient memory"), Severity::Stalled);
    }

    #[test]
    fn a_missing_class_is_named_with_the_choices() {
        let message = |classes| class_trouble("prometheus", &claim("1Gi", None), classes).map(|found| found.message);
        assert_eq!(message(&["local"]), None);
        assert!(message(&[]).unwrap().ends_with("StorageClass local does not exist. Install one"));
        assert!(message(&["a", "b"]).unwrap().ends_with("one of: a, b"));
    }
}
