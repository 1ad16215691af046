//! Gets the user's config into Alertmanager without ever leaving a bad one there.
//!
//! The pods mount a copy. A new config is put into it on trial: once a replica has loaded it, it is the last good
//! one, and once a replica has refused it, the last good one comes back. Both verdicts are stored on the two
//! Secrets, which are part of the plan, so a restart of Narthex loses nothing.

mod courier;
mod refusal;
mod replica;

pub use self::courier::ConfigTrial;
pub use self::refusal::conceal;
use super::Mirror;
use super::plan::Plan;
use crate::k8s::Result;
use crate::model::status::Problem;
use crate::model::{Data, kinds};
use crate::render::Stack;
const NAME: &str = crate::model::component::Component::Alertmanager.name();
use crate::render::alertmanager::copy::{COPY, ConfigCopy, DIGEST, LAST_GOOD, MAIN_FILE, REFUSAL, REFUSED, digest};

/// Reads the user's config and what is known about it.
pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, plan: &mut Plan) -> Result<()> {
    if !stack.spec.alerting.enabled {
        return Ok(());
    }
    let mut config = ConfigCopy::default();
    let (namespace, name) = (&stack.id.namespace, &stack.spec.alerting.config_secret);
    let mut lack = None;
    if !name.is_empty() {
        match mirror.references.secret(namespace, name, &mut plan.held).await? {
            Some(files) if files.contains_key(MAIN_FILE) => config.want(stack, &files),
            Some(_) => lack = Some(format!("has no key {MAIN_FILE}")),
            None => lack = Some("does not exist".to_owned()),
        }
    }
    config.last_good = last_good(mirror, stack, &config.wanted).await?;
    if let Some(lack) = lack {
        let message = format!("alerting.configSecret: Secret {namespace}/{name} {lack}. {}", meanwhile(&config));
        plan.problems.push(Problem::stalled(NAME, "ConfigMissing", message));
        config.wanted = config.fallback();
    }
    let copy = mirror.store.get(&stack.id.child(kinds::SECRET, COPY));
    let refused = copy.filter(|copy| copy.annotation(REFUSED) == config.attempt(stack));
    config.refusal = refused.map(|copy| copy.annotation(REFUSAL).to_owned());
    plan.inputs.alertmanager = config;
    Ok(())
}

/// Outside a trial the copy has the same files, so either Secret can repair the other.
async fn last_good(mirror: &Mirror, stack: &Stack<'_>, wanted: &Data) -> Result<Option<Data>> {
    let secret = |suffix| mirror.store.get(&stack.id.child(kinds::SECRET, suffix));
    let restored = secret(COPY).filter(|copy| !copy.annotation(REFUSED).is_empty());
    for secret in secret(LAST_GOOD).into_iter().chain(restored) {
        if secret.annotation(DIGEST) == digest(stack, wanted) {
            return Ok(Some(wanted.clone()));
        }
        let stored = mirror.kube.get(&secret.key()).await?;
        if let Some(intact) = stored.filter(|stored| stored.annotation(DIGEST) == digest(stack, &stored.data())) {
            return Ok(Some(intact.data()));
        }
    }
    Ok(None)
}

fn meanwhile(config: &ConfigCopy) -> &'static str {
    if config.fallback() == ConfigCopy::default().wanted {
        "Alertmanager runs with no receivers"
    } else {
        "Alertmanager runs with the last good config"
    }
}
