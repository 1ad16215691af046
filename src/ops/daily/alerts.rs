//! The alerts of whatever evaluates the rules, and which of them Alertmanager holds back.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;

use super::{Found, one_of, read_matchers, searchable, shown_time};
use crate::compile::layout::Destination;
use crate::fault::Faults;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::{StringMap, clip, short_hash};
use crate::monitors::routing::matchers::Matcher;
use crate::ops::audience::Audience;
use crate::ops::page::{Paging, Search};
use crate::ops::survey::{Reply, remove_external};
use crate::ops::{Ops, Result};
use crate::render::prometheus_config::{self, REPLICA_LABEL};

const NAME: &str = "alertname";
/// The loudest comes first.
const STATES: [&str; 4] = ["firing", "pending", "silenced", "inhibited"];
const REGEX_BYTES: usize = 256 << 10;
const SUPPRESSED: &str = "/api/v2/alerts?active=false&unprocessed=false";

/// An empty part lets everything through.
pub struct Filter {
    pub state: String,
    pub matchers: Vec<String>,
    pub search: Search,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Alert {
    pub labels: StringMap,
    pub annotations: StringMap,
    pub state: String,
    pub active_at: String,
    #[serde(skip)]
    pub silenced_by: Vec<String>,
}

#[derive(Deserialize)]
struct Alerts {
    /// Thanos Ruler has the capital.
    #[serde(alias = "Alerts")]
    alerts: Option<Vec<Alert>>,
}

/// An alert as Alertmanager has it.
#[derive(Deserialize)]
struct Received {
    labels: StringMap,
    status: Suppression,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suppression {
    silenced_by: Option<Vec<String>>,
    inhibited_by: Option<Vec<String>>,
}

impl Ops {
    pub async fn list_alerts(
        &self,
        id: &ClusterId,
        filter: &Filter,
        paging: &Paging,
        may_read_samples: bool,
    ) -> Result<Found<Alert>> {
        let matchers = filter.check()?;
        let running = self.running_with(Component::Prometheus, id, &Audience::Platform).await?;
        let (stack, mut merged) = (running.stack(id, &self.mirror), BTreeMap::new());
        let external = prometheus_config::external_labels(&stack);
        let ask = |pod: Arc<Live>, port| async move { self.read_from(&pod, port, "/api/v1/alerts").await };
        let take = |from: &Destination, reply: Reply<Alerts>| {
            for mut alert in reply.data.alerts.unwrap_or_default() {
                if from.is_ruler() {
                    remove_external(&mut alert.labels, &external);
                }
                merge(&mut merged, alert);
            }
        };
        let mut gaps = self.ask_replicas(&stack, &Audience::Platform, Destination::evaluates_rules, ask, take).await?;
        let mut alerts = Vec::from_iter(merged.into_values());
        if Component::Alertmanager.runs(stack.spec) && !alerts.is_empty() {
            match self.suppressed(id).await {
                Ok(received) => mark(&mut alerts, &received, &external),
                Err(why) => gaps.notes.push(format!("which alerts are silenced is unknown: {why}")),
            }
        }
        if !may_read_samples && alerts.iter().any(|alert| !alert.annotations.is_empty()) {
            alerts.iter_mut().for_each(|alert| alert.annotations.clear());
            gaps.notes.push("annotations are left out, because they take the right to query".into());
        }
        // Only now, so that calls that wait hold no compiled regex.
        let passes = filter.compile(&matchers)?;
        Ok(Found { page: paging.cut(alerts.into_iter().filter(passes), Alert::key), gaps })
    }

    async fn suppressed(&self, id: &ClusterId) -> std::result::Result<Vec<Received>, String> {
        let mut answer = Err("Alertmanager has no ready pod".to_owned());
        for pod in self.serving_pods(id, Component::Alertmanager) {
            answer = self.read_from(&pod, pod.alertmanager_port(), SUPPRESSED).await;
            if answer.is_ok() {
                break;
            }
        }
        answer
    }
}

impl Alert {
    fn key(&self) -> String {
        let rank = STATES.iter().position(|state| *state == self.state).unwrap_or_default();
        let name = self.labels.get(NAME).map_or("", String::as_str);
        let labels = searchable(&self.labels);
        format!("{rank} {} {} {}", clip(name, 200), clip(&labels, 200), short_hash(format!("{:?}", self.labels), 32))
    }
}

/// It fires if it does on any replica, and since the earliest time that one has.
fn merge(merged: &mut BTreeMap<StringMap, Alert>, mut alert: Alert) {
    alert.active_at = shown_time(&alert.active_at);
    let order = |alert: &Alert| (alert.state != "firing", alert.active_at.clone());
    if merged.get(&alert.labels).is_none_or(|known| order(&alert) < order(known)) {
        merged.insert(alert.labels.clone(), alert);
    }
}

/// On its way an alert gains the external labels. One that is relabeled too is not recognised, and shows as firing.
fn mark(alerts: &mut [Alert], received: &[Received], external: &StringMap) {
    let sent = |labels: &StringMap| {
        let mut all = StringMap::from_iter(external.clone().into_iter().chain(labels.clone()));
        all.remove(REPLICA_LABEL);
        all
    };
    let by_labels: HashMap<_, _> = received.iter().map(|alert| (sent(&alert.labels), &alert.status)).collect();
    for alert in alerts.iter_mut().filter(|alert| alert.state == "firing") {
        let Some(status) = by_labels.get(&sent(&alert.labels)) else { continue };
        alert.silenced_by = status.silenced_by.clone().unwrap_or_default();
        if !alert.silenced_by.is_empty() {
            alert.state = "silenced".into();
        } else if status.inhibited_by.as_ref().is_some_and(|others| !others.is_empty()) {
            alert.state = "inhibited".into();
        }
    }
}

impl Filter {
    fn check(&self) -> std::result::Result<Vec<Matcher>, Faults> {
        one_of("state", &self.state, &STATES)?;
        read_matchers(&self.matchers)
    }

    fn compile(&self, matchers: &[Matcher]) -> std::result::Result<impl Fn(&Alert) -> bool, Faults> {
        let tests = Option::<Vec<_>>::from_iter(matchers.iter().map(|matcher| matcher.compile(REGEX_BYTES)));
        let tests = tests.ok_or_else(|| Faults::one("matchers", "has a regex that is too large, or Go's alone"))?;
        Ok(move |alert: &Alert| {
            (self.state.is_empty() || alert.state == self.state)
                && tests.iter().all(|matches| matches(&alert.labels))
                && self.search.finds(|| searchable(&alert.labels))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn alert(name: &str, state: &str, hour: u8) -> Alert {
        let since = format!("2026-01-01T0{hour}:00:00Z");
        from_value(json!({"labels": {NAME: name}, "state": state, "activeAt": since})).unwrap()
    }

    #[test]
    fn a_replica_that_has_just_started_makes_no_alert_pending_or_younger() {
        let mut merged = BTreeMap::new();
        for (state, hour) in [("pending", 1), ("firing", 3), ("firing", 2), ("pending", 4)] {
            merge(&mut merged, alert("Down", state, hour));
        }
        let found = Vec::from_iter(merged.values().map(|alert| (&*alert.state, &*alert.active_at)));
        assert_eq!(found, [("firing", "2026-01-01T02:00:00Z")]);
    }

    #[test]
    fn only_the_very_alert_that_alertmanager_holds_back_is_marked() {
        let mut alerts = ["A", "B", "C"].map(|name| alert(name, "firing", 1));
        let received = json!([
            {"labels": {NAME: "A", "region": "east"}, "status": {"silencedBy": ["1"], "inhibitedBy": ["2"]}},
            {"labels": {NAME: "B", "region": "east"}, "status": {"silencedBy": [], "inhibitedBy": ["2"]}},
            {"labels": {NAME: "C", "region": "east", "pod": "other"}, "status": {"silencedBy": ["1"]}},
        ]);
        mark(&mut alerts, &from_value::<Vec<_>>(received).unwrap(), &[("region".into(), "east".into())].into());
        assert_eq!(alerts.map(|alert| alert.state), ["silenced", "inhibited", "firing"]);
    }
}
