//! Asks one replica which config it has loaded. Asking changes nothing.

use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::layout::{Destination, MARKER_RULE, Markers, marker_of};
use crate::k8s::pod_client::{PodClient, PodError};
use crate::model::object::{Object, items, text};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    /// Its last reload succeeded, and it shows these markers.
    Loaded {
        markers: Markers,
        evidence: Evidence,
    },
    /// It shows these markers, and has not said how its last reload went.
    Showing(Markers),
    ReloadFailed,
    /// It is up, but its rules don't answer, as during a reload.
    Busy,
    Unreachable(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// When the last successful reload ended, which tells one reload from the next. Empty when it doesn't say.
    ReloadedAt(String),
    /// A whole reload began and ended while it showed the markers.
    Reloaded,
}

/// Prometheus gathers all its own metrics to say whether a reload succeeded. So that is asked only when the markers
/// are the `expected` ones, or none are expected.
pub async fn probe(
    pods: &PodClient,
    pod: &Object,
    destination: &Destination,
    expected: Option<&Markers>,
) -> Observation {
    let port = destination.port();
    let markers = match markers(pods, pod, port).await {
        Err(unreachable @ Observation::Unreachable(_)) => return unreachable,
        markers => markers,
    };
    let is_old = markers.as_ref().is_ok_and(|markers| expected.is_some_and(|expected| expected != markers));
    let info = if is_old || destination.is_ruler() {
        Value::Null
    } else {
        patiently(pods.api(pod, port, "/api/v1/status/runtimeinfo")).await.unwrap_or_default()
    };
    match (markers, info["reloadConfigSuccess"].as_bool()) {
        (_, Some(false)) => Observation::ReloadFailed,
        (Ok(markers), Some(true)) => {
            Observation::Loaded { markers, evidence: Evidence::ReloadedAt(text(&info["lastConfigTime"]).to_owned()) }
        }
        (Ok(markers), None) => Observation::Showing(markers),
        (Err(busy), _) => busy,
    }
}

/// The markers that a replica shows, or else whether it is busy or unreachable.
pub async fn markers(pods: &PodClient, pod: &Object, port: u16) -> Result<Markers, Observation> {
    let path = format!("/api/v1/rules?type=record&rule_name%5B%5D={MARKER_RULE}");
    let asked = tokio::time::Instant::now();
    match patiently(pods.api(pod, port, &path)).await {
        Ok(rules) => Ok(markers_in(&rules)),
        Err(_) if asked.elapsed() >= PATIENCE && is_up(pods, pod, port).await => Err(Observation::Busy),
        Err(error) => Err(Observation::Unreachable(error.to_string())),
    }
}

async fn is_up(pods: &PodClient, pod: &Object, port: u16) -> bool {
    patiently(pods.get(pod, port, "/-/healthy")).await.is_ok()
}

pub async fn patiently<T>(request: impl Future<Output = Result<T, PodError>>) -> Result<T, PodError> {
    let too_slow = |_| PodError::Unreachable(format!("no answer in {} s", PATIENCE.as_secs()));
    timeout(PATIENCE, request).await.map_err(too_slow)?
}

fn markers_in(rules: &Value) -> Markers {
    let marker = |group: &Value| marker_of(text(&group["file"]), &group["rules"][0]["labels"]);
    items(&rules["groups"]).iter().filter_map(marker).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_users_group_with_the_markers_rule_is_passed_over() {
        let group = |file, content| json!({"file": file, "rules": [{"labels": {"narthex_content": content}}]});
        let rules = json!({"groups": [
            group("/etc/narthex/rules--marker-00.yaml", "ours"),
            group("/etc/narthex/rules-shop_rules--marker-01.yaml", "theirs"),
        ]});
        assert_eq!(markers_in(&rules), [(0, "ours".into())].into());
    }
}
