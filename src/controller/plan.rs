//! Gathers what rendering needs and renders. It writes nothing, so a dry run uses it too.

use std::collections::BTreeSet;

use super::references::ReferenceGuards;
use super::views::WatchGuards;
use super::{Mirror, alerting, autoscalers, exporters, grafana, volumes};
use crate::k8s::Result;
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::render::{self, Inputs, Stack};
use crate::validate;

#[derive(Default)]
pub struct Plan {
    pub objects: Vec<Object>,
    pub problems: Vec<Problem>,
    /// Components whose inputs are unusable. What runs of them is neither changed nor pruned.
    pub frozen: BTreeSet<String>,
    pub inputs: Inputs,
    /// A change to any of these calls for a new plan.
    pub held: ReferenceGuards,
    pub(super) viewed: WatchGuards,
}

impl Plan {
    /// `credentials` stands in for those in the spec's Secret, which a dry run has not written.
    pub async fn make(mirror: &Mirror, stack: &Stack<'_>, credentials: Option<Credentials>) -> Result<Self> {
        let mut plan = Self::default();
        plan.inputs.smallest_volume = volumes::smallest(mirror, stack);
        match credentials {
            Some(credentials) => plan.inputs.credentials = credentials,
            None => plan.read_credentials(mirror, stack).await?,
        }
        if !stack.spec.is_withdrawn() {
            exporters::place(mirror, stack, &mut plan).await;
            autoscalers::clear(mirror, stack, &mut plan).await?;
        }
        alerting::gather(mirror, stack, &mut plan).await?;
        grafana::gather(mirror, stack, &mut plan).await?;
        plan.objects = render::render(stack, &plan.inputs);
        volumes::refuse_shrink(mirror, stack, &mut plan);
        Ok(plan)
    }

    /// Reports a problem, and keeps its component as it runs.
    pub(super) fn freeze(&mut self, problem: Problem) {
        self.frozen.insert(problem.component.clone());
        self.problems.push(problem);
    }

    async fn read_credentials(&mut self, mirror: &Mirror, stack: &Stack<'_>) -> Result<()> {
        let storage = &stack.spec.storage;
        if !stack.spec.uses_object_storage() {
            return Ok(());
        }
        if !storage.credentials_secret.is_empty() {
            let name = &storage.credentials_secret;
            match mirror.references.secret(&stack.id.namespace, name, &mut self.held).await? {
                Some(data) => self.inputs.credentials = Credentials::from_secret(&data, &storage.backend),
                None => {
                    let message =
                        format!("storage.credentialsSecret: Secret {}/{name} does not exist", stack.id.namespace);
                    self.freeze_storage("CredentialsMissing", message);
                    return Ok(());
                }
            }
        }
        if let Err(faults) = validate::credentials(storage, &self.inputs.credentials).or(()) {
            self.freeze_storage("CredentialsInvalid", faults.to_string());
        }
        Ok(())
    }

    fn freeze_storage(&mut self, reason: &'static str, message: String) {
        self.problems.push(Problem::stalled(crate::model::component::Component::Prometheus.name(), reason, message));
        self.frozen.insert(crate::model::component::Component::Prometheus.name().into());
        self.frozen.extend(
            crate::model::component::Component::ALL
                .iter()
                .filter(|component| component.facts().is_core)
                .map(|component| component.name().into()),
        );
    }
}
