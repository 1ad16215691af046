//! Follows one object from selection to its targets, and stops at the first step that fails.

mod candidates;
mod drops;
mod live;
mod matching;
mod targets;

use serde_json::json;

use self::candidates::Candidates;
use super::{Error, Ops, Result};
use crate::compile::{MonitorReport, MonitorState, Preview, Unselected};
use crate::fault::Faults;
use crate::mirror::monitors::MonitorId;
use crate::model::clip;
use crate::model::cluster::ClusterId;
use crate::monitors::{self, MonitorKind};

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
}

impl Step {
    fn passed(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, detail: detail.into(), fix: None }
    }

    fn failed(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name, detail: detail.into(), fix: Some(fix.into()) }
    }
}

fn parse(name: &str) -> Result<MonitorId> {
    if let [kind, namespace, name] = name.split('/').collect::<Vec<_>>()[..]
        && let Some(kind) = MonitorKind::parse(kind)
    {
        return Ok(MonitorId::new(kind, namespace, name));
    }
    let kinds = MonitorKind::ALL.map(|kind| kind.name()).join(", ");
    Err(Faults::one("monitor", format!("must be KIND/NAMESPACE/NAME, where KIND is one of {kinds}")).into())
}

impl Ops {
    pub async fn explain(&self, id: &ClusterId, monitor: &str) -> Result<(MonitorReport, Vec<Step>)> {
        let monitor = parse(monitor)?;
        let _compiling = self.compiles.acquire().await;
        let preview = self.preview(id).await?;
        let absent = || Error::NotFound(format!("{} doesn't exist", clip(&monitor.to_string(), 400)));
        let object = self.mirror.catalog.get(&monitor).ok_or_else(absent)?;
        let mut report = preview.report(monitor.clone()).ok_or_else(absent)?;
        let selected = Step::passed("selected", format!("cluster {id} selects it"));
        let mut steps = match report.state {
            MonitorState::NotSelected(why) => {
                vec![Step::failed("selected", &report.message, selection_fix(&preview, why))]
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
        let mut candidates = Candidates::default();
        if is_well(&steps)
            && let Some(discovery) = monitors::discovery(monitor.kind, &monitor.namespace, &object.source.spec)
        {
            steps.extend(self.match_steps(&discovery, &mut candidates).await?);
        }
        if is_well(&steps) {
            let subject = Subject { preview: &preview, spec: &object.source.spec, candidates };
            steps.extend(self.live_steps(&subject, &mut report).await);
        }
        Ok((report, steps))
    }
}

fn selection_fix(preview: &Preview, why: Unselected) -> String {
    let monitors = &preview.stack().spec.monitors;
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
