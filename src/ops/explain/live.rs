//! Asks the replicas whether they have loaded an object, and how its targets or rules are doing.

use std::sync::Arc;

use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use super::Step;
use crate::compile::layout::{Destination, rule_file_name};
use crate::compile::loaded::{Observation, probe};
use crate::compile::{EntryId, MonitorReport, Preview};
use crate::k8s::pod_client::PodError;
use crate::mirror::monitors::MonitorId;
use crate::mirror::store::Live;
use crate::model::clip;
use crate::model::object::{items, text};
use crate::monitors::MonitorKind;
use crate::ops::Ops;
use crate::render::prometheus_config::CONFIG_DIRECTORY;

/// A serving pod of each destination.
type Witnesses = Vec<(Destination, Arc<Live>)>;

impl Step {
    fn unreachable(name: &'static str, why: impl std::fmt::Display) -> Self {
        Self::failed(
            name,
            format!("Prometheus can't be asked: {why}"),
            "Allow Narthex or the API server to reach the pod's port",
        )
    }
}

impl Ops {
    /// The step `loaded`, and then `targets` or `rules`.
    pub(super) async fn live_steps(&self, preview: &Preview, report: &MonitorReport) -> Vec<Step> {
        let witnesses = match self.witnesses(preview, &report.id).await {
            Ok(witnesses) => witnesses,
            Err(failure) => return vec![failure],
        };
        let (name, last) = match report.id.kind {
            MonitorKind::PrometheusRule => ("rules", self.rule_step(&witnesses, &report.id).await),
            _ => ("targets", self.target_step(&witnesses, &report.jobs).await),
        };
        vec![
            Step::passed("loaded", "every ready replica has loaded it"),
            last.unwrap_or_else(|why| Step::unreachable(name, why)),
        ]
    }

    /// The replicas to ask about an object, once all have loaded the Secret that holds it.
    async fn witnesses(&self, preview: &Preview, monitor: &MonitorId) -> Result<Witnesses, Step> {
        let not_loaded =
            |detail: String| Step::failed("loaded", detail, "Wait a few seconds. If it lasts, see `narthex status`");
        let stack = preview.stack();
        let entry = EntryId::Monitor(monitor.clone());
        let mut witnesses = Vec::new();
        for destination in Destination::all(stack.spec).into_iter().filter(|found| found.loads(&entry)) {
            let expectation = preview.expectation(monitor, &destination);
            let set = destination.stateful_set(stack.id);
            let mut pods = self.mirror.store.pods_of(stack.id, &set);
            pods.retain(|pod| pod.is_serving());
            for pod in &pods {
                match probe(&self.mirror.pods, pod, &destination, None).await {
                    Observation::Loaded { markers, .. } if expectation.is_met_by(&markers) => {}
                    // Thanos Ruler tells how a reload went only to whoever asked for it.
                    Observation::Showing(markers) if destination.is_ruler() && expectation.is_met_by(&markers) => {}
                    Observation::Unreachable(why) => return Err(Step::unreachable("loaded", why)),
                    _ => return Err(not_loaded(format!("pod {} has not loaded the current config", pod.name()))),
                }
            }
            let pod = pods.into_iter().next().ok_or_else(|| not_loaded(format!("{set} has no ready pod")))?;
            witnesses.push((destination, pod));
        }
        Ok(witnesses)
    }

    async fn ask(
        &self,
        witnesses: &Witnesses,
        path: &str,
        parameter: &str,
        list: &str,
    ) -> Result<Vec<Value>, PodError> {
        let path = format!("{path}={}", byte_serialize(parameter.as_bytes()).collect::<String>());
        let mut found = Vec::new();
        for (destination, pod) in witnesses {
            found.extend_from_slice(items(&self.mirror.pods.api(pod, destination.port(), &path).await?[list]));
        }
        Ok(found)
    }

    async fn target_step(&self, witnesses: &Witnesses, jobs: &[String]) -> Result<Step, PodError> {
        let mut count = 0;
        for job in jobs {
            let targets = self.ask(witnesses, "/api/v1/targets?state=active&scrapePool", job, "activeTargets").await?;
            let failed = |detail: String, fix: &str| Ok(Step::failed("targets", detail, fix));
            if targets.is_empty() {
                let fix = "Check that running pods stand behind it, and that no relabeling drops them. \
                           New targets take 5 s to appear";
                return failed(format!("job {job} has no targets"), fix);
            }
            let down: Vec<_> = targets.iter().filter(|target| target["health"] == "down").collect();
            if let Some(first) = down.first() {
                let instance = text(&first["labels"]["instance"]);
                let error = without_queries(text(&first["lastError"]));
                let detail = format!(
                    "{} of {} targets of job {job} are down. {instance}: {}",
                    down.len(),
                    targets.len(),
                    clip(&error, 500)
                );
                return failed(detail, scrape_fix(&error));
            }
            if targets.iter().any(|target| target["health"] != "up") {
                return failed(
                    format!("job {job} has targets that were not scraped yet"),
                    "Wait for one scrape interval",
                );
            }
            count += targets.len();
        }
        Ok(Step::passed("targets", format!("{count} of {count} targets are up")))
    }

    async fn rule_step(&self, witnesses: &Witnesses, monitor: &MonitorId) -> Result<Step, PodError> {
        let file = format!("{CONFIG_DIRECTORY}/{}", rule_file_name(monitor));
        let groups = self.ask(witnesses, "/api/v1/rules?exclude_alerts=true&file%5B%5D", &file, "groups").await?;
        let rules: Vec<_> =
            groups.iter().filter(|group| group["file"] == *file).flat_map(|group| items(&group["rules"])).collect();
        Ok(match rules.iter().find(|rule| rule["health"] == "err") {
            Some(rule) => {
                let detail = format!("rule {} fails: {}", rule["name"], clip(text(&rule["lastError"]), 500));
                Step::failed("rules", detail, "Run its expression as a query, and correct it")
            }
            None => Step::passed("rules", format!("{} rules are loaded, and none fails", rules.len())),
        })
    }
}

/// Scrape errors quote the URL, whose parameters may hold a token.
fn without_queries(error: &str) -> String {
    let cut = |part: &str| {
        part.split_once('?').filter(|(url, _)| url.contains("://")).map_or(part, |(url, _)| url).to_owned()
    };
    error.split('"').map(cut).collect::<Vec<_>>().join("\"")
}

fn scrape_fix(error: &str) -> &'static str {
    let fixes = [
        (
            "connection refused",
            "Nothing listens there. Check the port, and that the program doesn't listen on loopback only",
        ),
        ("HTTP response to HTTPS", "The target speaks plain HTTP. Set scheme to http"),
        ("x509", "Give the target's CA and name in tlsConfig"),
        ("status 400", "The target may expect HTTPS. Check scheme and params"),
        ("status 401", "The target wants credentials. Check basicAuth or authorization"),
        ("status 403", "The target refuses these credentials"),
        ("status 404", "Check the metrics path"),
        ("deadline exceeded", "Check NetworkPolicies, or raise scrapeTimeout"),
        ("limit", "The target exceeds one of the monitor's limits. Raise it, or drop series"),
    ];
    fixes.into_iter().find(|(sign, _)| error.contains(sign)).map_or("Check the target's own log", |(_, fix)| fix)
}
