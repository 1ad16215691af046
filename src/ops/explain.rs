//! Follows one object from selection to its targets, and stops at the first step that fails.

mod candidates;
mod drops;
mod limits;
mod live;
mod matching;
mod routes;
mod targets;

use serde_json::json;

use self::candidates::Candidates;
pub(super) use self::targets::{scrape_fix, without_queries};
use super::audience::Audience;
use super::{Error, Ops, Result};
use crate::compile::Preview;
use crate::fault::Faults;
use crate::model::clip;
use crate::model::cluster::ClusterId;
use crate::model::monitors::Monitors;
use crate::monitors::{self, MonitorId, MonitorKind, MonitorReport, MonitorState, Unselected};
use crate::render::Stack;

pub struct Step {
    pub name: &'static str,
    pub detail: String,
    /// The likely fix. None when the step passed.
    pub fix: Option<String>,
}

/// What is known of an object before Prometheus is asked.
struct Subject<'a> {
    preview: &'a Preview,
    /// As JSON.
    spec: &'a str,
    candidates: Candidates,
    audience: &'a Audience,
}

impl Step {
    fn passed(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, detail: detail.into(), fix: None }
    }

    fn failed(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name, detail: detail.into(), fix: Some(fix.into()) }
    }

    fn loaded() -> Self {
        Self::passed("loaded", "every ready replica has loaded it")
    }

    fn not_loaded(detail: String) -> Self {
        Self::failed("loaded", detail, "Wait a few seconds. If it lasts, see `narthex status`")
    }

    fn unreachable(name: &'static str, program: &str, why: impl std::fmt::Display) -> Self {
        Self::failed(
            name,
            format!("{program} can't be asked: {why}"),
            "Allow Narthex or the API server to reach the pod's port",
        )
    }
}

pub fn parse(name: &str) -> Result<MonitorId> {
    if let [kind, namespace, name] = name.split('/').collect::<Vec<_>>()[..]
        && let Some(kind) = MonitorKind::parse(kind)
    {
        return Ok(MonitorId::new(kind, namespace, name));
    }
    let kinds = MonitorKind::ALL.map(|kind| kind.name()).join(", ");
    Err(Faults::one("monitor", format!("must be KIND/NAMESPACE/NAME, where KIND is one of {kinds}")).into())
}

impl Ops {
    pub async fn explain(
        &self,
        id: &ClusterId,
        monitor: &MonitorId,
        audience: &Audience,
    ) -> Result<(MonitorReport, Vec<Step>)> {
        let _compiling = self.compiles.take(audience).await;
        let running = self.running(id, audience).await?;
        let stack = running.stack(id, &self.mirror);
        if monitor.kind == MonitorKind::AlertmanagerConfig {
            return self.explain_routes(&stack, monitor, audience).await;
        }
        let preview = self.preview(id, &running, std::slice::from_ref(monitor)).await?;
        let object = self.mirror.catalog.get(monitor).ok_or_else(|| absent(monitor))?;
        let mut report = preview.report(monitor.clone()).ok_or_else(|| absent(monitor))?;
        let contents = format!("jobs: {}, rules: {}", report.jobs.len(), report.rules);
        let mut steps = first_steps(&stack, &report, contents, audience);
        let (spec, mut candidates) = (&*object.source.spec, Candidates::default());
        if is_well(&steps)
            && let Some(discovery) =
                monitors::discovery(monitor.kind, &monitor.namespace, spec, preview.limits_of(monitor))
        {
            steps.extend(self.match_steps(discovery, &mut candidates, audience).await?);
        }
        if is_well(&steps) {
            steps
                .extend(self.live_steps(&Subject { preview: &preview, spec, candidates, audience }, &mut report).await);
        }
        Ok((report, steps))
    }
}

fn absent(monitor: &MonitorId) -> Error {
    Error::NotFound(format!("{} doesn't exist", clip(&monitor.to_string(), 400)))
}

fn is_well(steps: &[Step]) -> bool {
    steps.iter().all(|step| step.fix.is_none())
}

/// The steps `selected` and `valid`. `contents` says what a valid object holds.
fn first_steps(stack: &Stack, report: &MonitorReport, contents: String, audience: &Audience) -> Vec<Step> {
    let valid = match report.state {
        MonitorState::NotSelected(why) => {
            return vec![Step::failed("selected", &report.message, selection_fix(&stack.spec.monitors, why, audience))];
        }
        MonitorState::Rejected => {
            Step::failed("valid", &report.message, "Correct that. Nothing of it is loaded until then")
        }
        MonitorState::Stale => {
            Step::failed("valid", &report.message, "Correct that. Its last good version keeps running")
        }
        MonitorState::Active => Step::passed("valid", contents),
    };
    vec![Step::passed("selected", format!("cluster {} selects it", stack.id)), valid]
}

fn selection_fix(monitors: &Monitors, why: Unselected, audience: &Audience) -> String {
    match why {
        // The selector may list other namespaces.
        Unselected::Namespace if audience.team().is_some() => {
            "Ask whoever runs the cluster to select this namespace".into()
        }
        Unselected::Namespace => format!("Label its namespace to match {}", monitors.namespace_selector),
        Unselected::Labels if monitors.selectors.is_empty() => {
            "monitors.selectors is empty. Add a selector; {} selects everything".into()
        }
        Unselected::Labels => format!(
            "Label it to match one of {}",
            json!(monitors.selectors.iter().map(ToString::to_string).collect::<Vec<_>>())
        ),
        Unselected::Kind | Unselected::Excluded if audience.team().is_some() => {
            "Ask whoever runs the cluster which objects of this kind it selects".into()
        }
        Unselected::Kind => format!("Label it, and its namespace, to match an item of {}", json!(monitors.kinds)),
        Unselected::Excluded => "Take it out of that list, unless a copy or a built-in job does its work".into(),
        Unselected::OtherCluster => "Ask that cluster".into(),
        Unselected::ForAHub => "Ask the hub, or remove the label".into(),
        Unselected::NotForAHub => "Add the label if it is about the whole fleet, or ask another cluster".into(),
        Unselected::NoAlertmanager => "Set alerting.enabled to true".into(),
        Unselected::SwitchedOff => "Set alerting.alertmanagerConfigs.enabled to true".into(),
    }
}
