//! Asks one replica which config it has loaded.

use serde_json::Value;

use super::layout::{Destination, MARKER_RULE, Markers, marker_of};
use crate::k8s::pod_client::{PodClient, PodError};
use crate::model::object::{Object, items, text};

#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    /// Its last reload succeeded, with these Secrets.
    Loaded(Markers),
    ReloadFailed,
    Unreachable(String),
}

/// Prometheus gathers all its own metrics to say whether a reload succeeded. So that is asked only when the markers
/// are the `expected` ones, or none are expected; otherwise there is no news.
pub async fn probe(
    pods: &PodClient,
    pod: &Object,
    destination: &Destination,
    expected: Option<&Markers>,
) -> Option<Observation> {
    look(pods, pod, destination, expected)
        .await
        .unwrap_or_else(|error| Some(Observation::Unreachable(error.to_string())))
}

async fn look(
    pods: &PodClient,
    pod: &Object,
    destination: &Destination,
    expected: Option<&Markers>,
) -> Result<Option<Observation>, PodError> {
    let port = destination.port();
    let markers = loaded_markers(pods, pod, port).await?;
    if destination.is_ruler() {
        // Thanos Ruler has no automatic reload.
        match pods.reload(pod, port).await {
            Err(PodError::Failed(_)) => return Ok(Some(Observation::ReloadFailed)),
            reloaded => reloaded?,
        }
        // It lists its files before it reads them, so the reload that brought a new marker may have missed a new file.
        return Ok((loaded_markers(pods, pod, port).await? == markers).then_some(Observation::Loaded(markers)));
    }
    if expected.is_some_and(|expected| *expected != markers) {
        return Ok(None);
    }
    let succeeded = pods.api(pod, port, "/api/v1/status/runtimeinfo").await?["reloadConfigSuccess"] == true;
    Ok(Some(if succeeded { Observation::Loaded(markers) } else { Observation::ReloadFailed }))
}

async fn loaded_markers(pods: &PodClient, pod: &Object, port: u16) -> Result<Markers, PodError> {
    let rules = pods.api(pod, port, &format!("/api/v1/rules?type=record&rule_name%5B%5D={MARKER_RULE}")).await?;
    Ok(markers_in(&rules))
}

fn markers_in(rules: &Value) -> Markers {
    items(&rules["groups"]).iter().filter_map(|group| marker_of(text(&group["file"]), text(&group["name"]))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_users_group_with_the_markers_rule_is_passed_over() {
        let rules = json!({"groups": [
            {"file": "/etc/narthex/rules--marker-00.yaml", "name": "narthex-config-00-ours"},
            {"file": "/etc/narthex/rules-shop_web.yaml", "name": "narthex-config-01-theirs"},
        ]});
        assert_eq!(markers_in(&rules), [(0, "ours".into())].into());
    }
}
