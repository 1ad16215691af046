//! Asks the replicas whether they have loaded an object, and how its rules are doing.

use super::{Step, Subject};
use crate::compile::layout::Destination;
use crate::compile::loaded::{Observation, probe};
use crate::compile::{EntryId, Preview};
use crate::k8s::pod_client::PodError;
use crate::model::clip;
use crate::monitors::{MonitorId, MonitorKind, MonitorReport};
use crate::ops::Ops;
use crate::ops::monitors::rule_file_path;
use crate::ops::survey::Witnesses;

const PROGRAM: &str = "Prometheus";

impl Ops {
    /// The step `loaded`, and then `targets` or `rules`.
    pub(super) async fn live_steps(&self, subject: &Subject<'_>, report: &mut MonitorReport) -> Vec<Step> {
        let witnesses = match self.having_loaded(subject.preview, &report.id).await {
            Ok(witnesses) => witnesses,
            Err(failure) => return vec![failure],
        };
        let (name, last) = match report.id.kind {
            MonitorKind::PrometheusRule => ("rules", self.rule_step(&witnesses, subject, &report.id).await),
            _ => ("targets", self.target_step(&witnesses, subject, report).await),
        };
        vec![Step::loaded(), last.unwrap_or_else(|why| Step::unreachable(name, PROGRAM, why))]
    }

    /// The replicas to ask about an object, once all have loaded the Secret that holds it.
    async fn having_loaded(&self, preview: &Preview, monitor: &MonitorId) -> Result<Witnesses, Step> {
        let stack = preview.stack();
        let entry = EntryId::Monitor(monitor.clone());
        let mut witnesses = Vec::new();
        for destination in Destination::all(stack.spec).into_iter().filter(|found| found.loads(&entry)) {
            let expectation = preview.expectation(monitor, &destination);
            let set = destination.stateful_set(stack.id);
            let pods = self.mirror.store.serving_pods_of(stack.id, &set);
            for pod in &pods {
                match probe(&self.mirror.pods, pod, &destination, None).await {
                    Observation::Loaded { markers, .. } if expectation.is_met_by(&markers) => {}
                    // Thanos Ruler tells how a reload went only to whoever asked for it.
                    Observation::Showing(markers) if destination.is_ruler() && expectation.is_met_by(&markers) => {}
                    Observation::Unreachable(why) => return Err(Step::unreachable("loaded", PROGRAM, why)),
                    _ => return Err(Step::not_loaded(format!("pod {} has not loaded the current config", pod.name()))),
                }
            }
            let pod = pods.into_iter().next().ok_or_else(|| Step::not_loaded(format!("{set} has no ready pod")))?;
            witnesses.push((destination, pod));
        }
        Ok(witnesses)
    }

    async fn rule_step(
        &self,
        witnesses: &Witnesses,
        subject: &Subject<'_>,
        monitor: &MonitorId,
    ) -> Result<Step, PodError> {
        let file = rule_file_path(monitor);
        let rules = self
            .rules(witnesses, std::slice::from_ref(&file), subject.audience)
            .await?
            .remove(&file)
            .unwrap_or_default();
        Ok(match rules.iter().find(|rule| rule.is_failing()) {
            Some(rule) => {
                let is_confined = subject.preview.limits_of(monitor).namespace_label.is_some();
                let error = if subject.audience.team().is_none() || is_confined {
                    &rule.last_error
                } else {
                    without_series(&rule.last_error)
                };
                let detail = format!("rule {:?} fails: {}", rule.name, clip(error, 500));
                Step::failed("rules", detail, "Run its expression as a query, and correct it")
            }
            None => Step::passed("rules", format!("{} rules are loaded, and none fails", rules.len())),
        })
    }
}

/// An error may quote the labels of any series that the rule reads.
fn without_series(error: &str) -> &str {
    error.split(['{', '"', '[']).next().unwrap_or_default().trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_ends_where_it_begins_to_quote() {
        let error = r#"found duplicate series for the match group {namespace="bank"} on the right hand-side"#;
        assert_eq!(without_series(error), "found duplicate series for the match group");
    }
}
