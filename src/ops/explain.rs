//! Follows one object from selection to its targets, and stops at the first step that fails.

use std::sync::Arc;

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::monitors::{MonitorReport, MonitorState, report};
use super::{Error, Ops, Result};
use crate::controller::catalog::{MonitorId, Unselected};
use crate::controller::delivery::compiler::Compiler;
use crate::controller::delivery::layout::{self, Destination, rule_file_name};
use crate::controller::delivery::ledger::EntryId;
use crate::controller::delivery::probe::{Sighting, probe};
use crate::controller::pods::PodError;
use crate::controller::rollout;
use crate::controller::store::Live;
use crate::fault::Faults;
use crate::model::cluster::ClusterId;
use crate::model::object::{items, text};
use crate::model::{clip, kinds};
use crate::monitors::{self, Kind};
use crate::render::prometheus_config::CONFIG_DIRECTORY;

pub struct Step {
    pub name: &'static str,
    pub detail: String,
    /// The likely fix. None when the step passed.
    pub fix: Option<String>,
}

/// A serving pod of each destination.
type Witnesses = Vec<(Destination, Arc<Live>)>;

impl Step {
    pub(super) fn passed(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, detail: detail.into(), fix: None }
    }

    pub(super) fn failed(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name, detail: detail.into(), fix: Some(fix.into()) }
    }

    fn unreachable(name: &'static str, why: impl std::fmt::Display) -> Self {
        Self::failed(
            name,
            format!("Prometheus can't be asked: {why}"),
            "Allow Narthex or the API server to reach the pod's port",
        )
    }
}

fn parse(name: &str) -> Result<MonitorId> {
    if let [kind, namespace, name] = name.split('/').collect::<Vec<_>>()[..]
        && let Some(kind) = Kind::parse(kind)
    {
        return Ok(MonitorId::new(kind, namespace, name));
    }
    let kinds = Kind::ALL.map(|kind| kind.name()).join(", ");
    Err(Faults::one("monitor", format!("must be KIND/NAMESPACE/NAME, where KIND is one of {kinds}")).into())
}

impl Ops {
    pub async fn explain(&self, id: &ClusterId, monitor: &str) -> Result<(MonitorReport, Vec<Step>)> {
        let monitor = parse(monitor)?;
        let _compiling = self.compiles.acquire().await;
        let compiler = self.compile(id).await?;
        let absent = || Error::NotFound(format!("{} doesn't exist", clip(&monitor.to_string(), 400)));
        let (source, report) =
            self.shared.catalog.get(&monitor).zip(report(&compiler, monitor.clone())).ok_or_else(absent)?;
        let selected = Step::passed("selected", format!("cluster {id} selects it"));
        let mut steps = match report.state {
            MonitorState::NotSelected(why) => {
                vec![Step::failed("selected", &report.message, selection_fix(&compiler, why))]
            }
            MonitorState::Rejected => vec![
                selected,
                Step::failed("valid", &report.message, "Correct that. Nothing of it is loaded until then"),
            ],
            MonitorState::Stale => vec![
                selected,
                Step::failed("valid", &report.message, "Correct that. Its last good version keeps running"),
            ],
            MonitorState::Active => {
                vec![selected, Step::passed("valid", format!("jobs: {}, rules: {}", report.jobs.len(), report.rules))]
            }
        };
        let is_well = |steps: &[Step]| steps.iter().all(|step| step.fix.is_none());
        if let Some(discovery) =
            monitors::discovery(monitor.kind, &monitor.namespace, &source.source.spec).filter(|_| is_well(&steps))
        {
            steps.extend(self.match_steps(&discovery).await?);
        }
        if is_well(&steps) {
            match self.witnesses(&compiler, &monitor).await {
                Err(failure) => steps.push(failure),
                Ok(witnesses) => {
                    steps.push(Step::passed("loaded", "every ready replica has loaded it"));
                    steps.push(match monitor.kind {
                        Kind::PrometheusRule => self
                            .rule_step(&witnesses, &monitor)
                            .await
                            .unwrap_or_else(|why| Step::unreachable("rules", why)),
                        _ => self
                            .target_step(&witnesses, &report.jobs)
                            .await
                            .unwrap_or_else(|why| Step::unreachable("targets", why)),
                    });
                }
            }
        }
        Ok((report, steps))
    }

    /// The replicas to ask about an object, once all have loaded the Secret that holds it.
    async fn witnesses(&self, compiler: &Compiler, monitor: &MonitorId) -> std::result::Result<Witnesses, Step> {
        let not_loaded =
            |detail: String| Step::failed("loaded", detail, "Wait a few seconds. If it lasts, see `narthex status`");
        let bucket = compiler.ledger.get(&EntryId::Monitor(monitor.clone())).map_or(0, |entry| entry.bucket);
        let mut witnesses = Vec::new();
        for destination in Destination::all(&compiler.spec) {
            if if monitor.kind == Kind::PrometheusRule { !destination.rules } else { destination.is_ruler() } {
                continue;
            }
            let expected =
                layout::secret(&compiler.stack(), &destination, bucket, &compiler.ledger).map(|(_, marker)| marker);
            let set = compiler.id.child(kinds::STATEFUL_SET, &destination.workload);
            let mut pods = rollout::pods_of(&self.shared, &compiler.id, &set);
            pods.retain(|pod| rollout::is_serving(pod));
            for pod in &pods {
                match probe(&self.shared.pods, pod, &destination, None).await {
                    Some(Sighting::Loaded(markers)) if markers.get(&bucket) == expected.as_ref() => {}
                    Some(Sighting::Unreachable(why)) => return Err(Step::unreachable("loaded", why)),
                    _ => return Err(not_loaded(format!("pod {} has not loaded the current config", pod.name()))),
                }
            }
            witnesses.push((
                destination,
                pods.into_iter().next().ok_or_else(|| not_loaded(format!("{set} has no ready pod")))?,
            ));
        }
        Ok(witnesses)
    }

    async fn ask(
        &self,
        witnesses: &Witnesses,
        path: &str,
        parameter: &str,
        list: &str,
    ) -> std::result::Result<Vec<Value>, PodError> {
        let path = format!("{path}={}", byte_serialize(parameter.as_bytes()).collect::<String>());
        let mut found = Vec::new();
        for (destination, pod) in witnesses {
            found.extend_from_slice(items(&self.shared.pods.api(pod, destination.port(), &path).await?[list]));
        }
        Ok(found)
    }

    async fn target_step(&self, witnesses: &Witnesses, jobs: &[String]) -> std::result::Result<Step, PodError> {
        let mut count = 0;
        for job in jobs {
            let targets = self.ask(witnesses, "/api/v1/targets?state=active&scrapePool", job, "activeTargets").await?;
            let failed = |detail: String, fix: &str| Ok(Step::failed("targets", detail, fix));
            if targets.is_empty() {
                let fix = "Check that running pods stand behind it, and that no relabeling drops them. New targets take 5 s to appear";
                return failed(format!("job {job} has no targets"), fix);
            }
            let down: Vec<_> = targets.iter().filter(|target| target["health"] == "down").collect();
            if let Some(first) = down.first() {
                let (instance, error) =
                    (text(&first["labels"]["instance"]), without_queries(text(&first["lastError"])));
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

    async fn rule_step(&self, witnesses: &Witnesses, monitor: &MonitorId) -> std::result::Result<Step, PodError> {
        let file = format!("{CONFIG_DIRECTORY}/{}", rule_file_name(&EntryId::Monitor(monitor.clone())));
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

fn selection_fix(compiler: &Compiler, why: Unselected) -> String {
    let monitors = &compiler.spec.monitors;
    match why {
        Unselected::Namespace => format!("Label its namespace to match {}", monitors.namespace_selector),
        Unselected::Labels if monitors.selectors.is_empty() => {
            "monitors.selectors is empty. Add a selector; {} selects everything".into()
        }
        Unselected::Labels => format!(
            "Label it to match one of {}",
            json!(monitors.selectors.iter().map(ToString::to_string).collect::<Vec<_>>())
        ),
        Unselected::OtherCluster => "Ask that cluster".into(),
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
