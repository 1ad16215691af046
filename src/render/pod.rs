//! Pod templates and containers that meet the `restricted` Pod Security level.

use serde_json::{Value, json};

use super::Stack;
use crate::model::StringMap;
use crate::model::workload::Workload;

/// The kubelet refuses `runAsNonRoot` when an image names its user, so the number is always given.
pub const NOBODY: u32 = 65534;

/// Adds `extra`'s top-level fields to an object.
pub fn merged(mut base: Value, extra: Value) -> Value {
    if let (Some(base), Value::Object(extra)) = (base.as_object_mut(), extra) {
        base.extend(extra.into_iter().filter(|(_, value)| !value.is_null()));
    }
    base
}

/// A locked-down container. `fields` are further fields of a Kubernetes Container.
pub fn container(name: &str, image: &str, fields: Value) -> Value {
    let base = json!({
        "name": name,
        "image": image,
        // Status quotes this when the container crashes.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    });
    merged(base, fields)
}

pub fn http_probe(path: &str, port: &str, period_seconds: u32, failures: u32) -> Value {
    json!({
        "httpGet": {"path": path, "port": port},
        "periodSeconds": period_seconds,
        "timeoutSeconds": 3,
        "failureThreshold": failures,
    })
}

pub fn field_env(name: &str, field_path: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": field_path}}})
}

/// A pod template with the user's placement, labels and annotations. `selector` labels win over the user's, and
/// `fields` are further fields of a PodSpec.
pub fn template(stack: &Stack, selector: &StringMap, workload: Workload, fields: Value) -> Value {
    let mut labels = workload.labels.clone();
    labels.extend(selector.clone());
    let mut node_selector = StringMap::from([("kubernetes.io/os".into(), "linux".into())]);
    node_selector.extend(workload.node_selector.clone());
    let pull_secrets: Vec<_> = stack.spec.image_pull_secrets.iter().map(|name| json!({"name": name})).collect();
    let base = json!({
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "nodeSelector": node_selector,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": NOBODY,
            "runAsGroup": NOBODY,
            "fsGroup": NOBODY,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    });
    let optional = json!({
        "tolerations": (!workload.tolerations.is_empty()).then_some(workload.tolerations),
        "priorityClassName": (!workload.priority_class_name.is_empty()).then_some(workload.priority_class_name),
        "imagePullSecrets": (!pull_secrets.is_empty()).then_some(pull_secrets),
    });
    let annotations = json!({"annotations": (!workload.annotations.is_empty()).then_some(workload.annotations)});
    json!({"metadata": merged(json!({"labels": labels}), annotations), "spec": merged(merged(base, optional), fields)})
}

/// Prefers different nodes, and still schedules when there is only one. It is set for a single replica too, so that
/// a change of mode restarts nothing.
pub fn spread(selector: &StringMap) -> Value {
    json!({"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{
        "weight": 100,
        "podAffinityTerm": {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": selector}},
    }]}})
}

/// Keeps the kubelet from expanding `$(NAME)` in a user's text that goes into an argument or an environment value.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}
