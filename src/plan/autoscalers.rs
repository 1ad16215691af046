//! Reads what could conflict with a cluster's autoscalers.

mod survey;

use std::collections::BTreeMap;

use self::survey::{Surroundings, Survey, Verdict, summary, unlisted};
use super::adapter::{self, Registration};
use super::draft::Draft;
use crate::k8s::{Query, Result};
use crate::mirror::Mirror;
use crate::mirror::on_demand::WatchGuards;
use crate::model::autoscaler::Autoscaler;
use crate::model::kinds;
use crate::model::object::Key;
use crate::render::Stack;

pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    let Some(survey) = survey(mirror, stack, &mut draft.guards.watches).await else {
        stack.spec.autoscalers.iter().for_each(|entry| draft.freeze(unlisted(entry)));
        return Ok(());
    };
    for entry in &stack.spec.autoscalers {
        let secret = match entry.source.secret.as_str() {
            "" => None,
            name => mirror.references.secret(&stack.id.namespace, name, &mut draft.guards.references).await?,
        };
        let surroundings = Surroundings {
            secret,
            target: mirror.store.get(&survey.target_key(entry)),
            scaler: mirror.store.get(&survey.scaler_key(entry)),
        };
        match survey.decide(entry, &surroundings) {
            Verdict::Frozen(problem) => {
                draft.inputs.is_query_unscaled |= survey.leaves_query_unscaled(entry);
                draft.freeze(problem);
            }
            Verdict::LeftOut(problems) => draft.problems.extend(problems),
            Verdict::Cleared(login, problems) => {
                draft.problems.extend(problems);
                draft.inputs.scalers.insert(entry.name.clone(), login);
            }
        }
    }
    Ok(())
}

/// None until the namespace's scalers have been listed.
async fn survey<'a>(mirror: &Mirror, stack: &Stack<'a>, guards: &mut WatchGuards) -> Option<Survey<'a>> {
    let namespace = &stack.id.namespace;
    let mut survey = Survey {
        stack: *stack,
        scalers: BTreeMap::new(),
        has_keda: false,
        registration: Registration::Unknown,
        requests: adapter::requests(&mirror.store),
        adapter_trouble: mirror.adapter_trouble.get(),
    };
    for kind in [kinds::HPA, kinds::SCALED_OBJECT] {
        let listed = mirror.on_demand.read(Query::within(kind, namespace), summary, guards).await?;
        if kind == kinds::SCALED_OBJECT {
            survey.has_keda = listed.is_served;
        }
        for (name, facts) in &listed.by_name {
            survey.scalers.insert(Key::new(kind, namespace, name), facts.clone());
        }
        // The store knows of our own writes before any watch does.
        for live in mirror.store.list(kind, stack.id) {
            survey.scalers.extend(summary(&live).map(|facts| (live.key(), facts)));
        }
    }
    if stack.spec.autoscalers.iter().any(Autoscaler::needs_adapter) {
        survey.registration = adapter::registration(mirror, guards).await;
    }
    Some(survey)
}
