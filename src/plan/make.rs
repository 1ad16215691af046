//! Gathers a draft, and renders it.

use std::collections::BTreeSet;

use super::draft::{Draft, Guards};
use super::{alertmanager, autoscalers, exporters, grafana, ignored, silences, storage, volumes};
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::model::component::Component;
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::model::status::{Problem, REMOTE_WRITE};
use crate::render::{self, Stack};
use crate::validate;

#[derive(Default)]
pub struct Plan {
    /// In the order of applying, except that the reconciler takes Alertmanager's Secrets first.
    pub objects: Vec<Object>,
    pub problems: Vec<Problem>,
    /// Components whose inputs are unusable. What runs of them is neither changed nor pruned.
    pub frozen: BTreeSet<String>,
    /// The bucket's, which must be taken out of whatever a component says.
    pub credentials: Credentials,
    /// The smallest Prometheus volume that exists, in bytes.
    pub smallest_volume: Option<u64>,
}

/// `credentials` stands in for those in the spec's Secret, which a dry run has not written.
pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, credentials: Option<Credentials>) -> Result<Draft> {
    let mut draft = Draft::default();
    match credentials {
        Some(credentials) => draft.inputs.credentials = credentials,
        None => storage::gather(mirror, stack, &mut draft).await?,
    }
    for component in Component::running(stack.spec) {
        match component {
            Component::Prometheus => volumes::gather(mirror, stack, &mut draft).await?,
            Component::Exporter => exporters::gather(mirror, stack, &mut draft).await,
            Component::Autoscaler => autoscalers::gather(mirror, stack, &mut draft).await?,
            Component::Alertmanager => {
                alertmanager::gather(mirror, stack, &mut draft).await?;
                silences::gather(mirror, stack, &mut draft);
            }
            Component::Grafana => grafana::gather(mirror, stack, &mut draft).await?,
            Component::NodeExporter
            | Component::ThanosQuery
            | Component::ThanosStore
            | Component::ThanosCompactor
            | Component::ThanosRuler
            | Component::KubeStateMetrics => {}
        }
    }
    ignored::gather(mirror, stack, &mut draft).await;
    draft.problems.extend(shortcomings(stack));
    Ok(draft)
}

/// What a valid spec asks for, and doesn't get.
fn shortcomings(stack: &Stack) -> Vec<Problem> {
    let faults = validate::stricter(stack.spec, stack.environment);
    let mut problems =
        Vec::from_iter(faults.iter().map(|fault| Problem::stalled("spec", "Unusable", fault.to_string())));
    if stack.spec.uses_ruler() && !stack.spec.prometheus.remote_write.is_empty() {
        let why = "with several shards, Thanos Ruler evaluates the rules, so recorded series and ALERTS don't reach a \
                   remote write";
        problems.push(Problem::notice(REMOTE_WRITE, "RulesNotSent", why));
    }
    problems
}

impl Plan {
    /// For a caller that neither amends the draft nor waits for changes.
    pub async fn make(mirror: &Mirror, stack: &Stack<'_>, credentials: Option<Credentials>) -> Result<Self> {
        let (plan, _) = Self::render(mirror, stack, gather(mirror, stack, credentials).await?);
        Ok(plan)
    }

    pub fn render(mirror: &Mirror, stack: &Stack, draft: Draft) -> (Self, Guards) {
        let Draft { inputs, mut problems, frozen, guards } = draft;
        let mut objects = render::render(stack, &inputs);
        problems.extend(volumes::refuse_shrink(&mirror.store, stack, &mut objects));
        (
            Self {
                objects,
                problems,
                frozen,
                credentials: inputs.credentials,
                smallest_volume: inputs.smallest_volume,
            },
            guards,
        )
    }
}
