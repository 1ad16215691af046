//! Gathers a draft, and renders it.

use std::collections::BTreeSet;

use super::draft::{Draft, Guards, Routed};
use super::{
    alertmanager, autoscalers, compactor, connections, exporters, grafana, ignored, notices, ring, silences, storage,
    system_jobs, volumes,
};
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::model::component::Component;
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::model::{kinds, labels};
use crate::render::{self, Stack};

#[derive(Default)]
pub struct Plan {
    /// In the order of applying, except that the reconciler takes Alertmanager's Secrets first.
    pub objects: Vec<Object>,
    pub problems: Vec<Problem>,
    /// Components whose inputs are unusable. What runs of them is neither changed nor pruned.
    pub frozen: BTreeSet<String>,
    /// The bucket's, which must be taken out of whatever a component says.
    pub credentials: Credentials,
    /// How many bytes Prometheus keeps on the volumes that exist.
    pub size_limit: Option<u64>,
    /// Each AlertmanagerConfig, if they are known.
    pub routing: Option<Vec<Routed>>,
}

/// `credentials` stands in for those in the spec's Secret, which a dry run has not written.
pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, credentials: Option<Credentials>) -> Result<Draft> {
    let mut draft = Draft::default();
    match credentials {
        Some(credentials) => draft.inputs.credentials = credentials,
        None => storage::gather(mirror, stack, &mut draft).await?,
    }
    storage::gather_files(mirror, stack, &mut draft).await?;
    for component in Component::running(stack.spec) {
        let set = mirror.store.get(&stack.id.child(kinds::STATEFUL_SET, component.name()));
        if set.is_some_and(|set| set.annotation(labels::HAS_LINKS).is_empty()) {
            draft.inputs.linking_to_pods.insert(component);
        }
        match component {
            Component::Prometheus => {
                volumes::gather(mirror, stack, &mut draft).await?;
                system_jobs::gather(mirror, stack, &mut draft).await;
            }
            Component::ThanosRuler => connections::gather(mirror, stack, &mut draft).await?,
            Component::ThanosCompactor => compactor::gather(mirror, stack, &mut draft).await,
            Component::ThanosIngester => ring::gather(mirror, stack, &mut draft),
            Component::Exporter => exporters::gather(mirror, stack, &mut draft).await,
            Component::Autoscaler => autoscalers::gather(mirror, stack, &mut draft).await?,
            Component::Alertmanager => {
                alertmanager::gather(mirror, stack, &mut draft).await?;
                silences::gather(mirror, stack, &mut draft);
            }
            Component::Grafana => grafana::gather(mirror, stack, &mut draft).await?,
            Component::NodeExporter
            | Component::ThanosQuery
            | Component::ThanosRouter
            | Component::ThanosStore
            | Component::KubeStateMetrics => {}
        }
    }
    ignored::gather(mirror, stack, &mut draft).await;
    draft.problems.extend(notices::of(stack));
    Ok(draft)
}

impl Plan {
    /// For a caller that neither amends the draft nor waits for changes.
    pub async fn make(mirror: &Mirror, stack: &Stack<'_>, credentials: Option<Credentials>) -> Result<Self> {
        let (plan, _) = Self::render(mirror, stack, gather(mirror, stack, credentials).await?);
        Ok(plan)
    }

    pub fn render(mirror: &Mirror, stack: &Stack, draft: Draft) -> (Self, Guards) {
        let Draft { inputs, mut problems, frozen, routing, guards } = draft;
        let mut objects = render::render(stack, &inputs);
        let size_limit = inputs.smallest_volume.map(|bytes| render::size_limit(stack.spec, bytes));
        problems.extend(volumes::refuse_shrink(&mirror.store, stack, &mut objects));
        (Self { objects, problems, frozen, credentials: inputs.credentials, size_limit, routing }, guards)
    }
}
