//! Gets the user's config into Alertmanager without ever leaving a bad one there.
//!
//! The pods mount a copy. A new config is put into it on trial: once a replica has loaded it, it is the last good
//! one, and once a replica has refused it, the last good one comes back. Both verdicts are stored on the two
//! Secrets, which are part of the plan, so a restart of Narthex loses nothing.

mod refusal;
mod replica;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;

pub use self::refusal::conceal;
use self::replica::{Replica, Standing};
use super::plan::Plan;
use super::store::Live;
use super::{Shared, rollout};
use crate::k8s::{Propagation, Result};
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::model::{Data, kinds};
use crate::render::Stack;
use crate::render::alertmanager::{COPY, ConfigCopy, DIGEST, LAST_GOOD, MAIN_FILE, NAME, REFUSAL, REFUSED, digest};

/// Reads the user's config and what is known about it.
pub async fn gather(shared: &Shared, stack: &Stack<'_>, plan: &mut Plan) -> Result<()> {
    if !stack.spec.alerting.enabled {
        return Ok(());
    }
    let mut config = ConfigCopy::default();
    let (namespace, name) = (&stack.id.namespace, &stack.spec.alerting.config_secret);
    let mut lack = None;
    if !name.is_empty() {
        match shared.references.secret(namespace, name, &mut plan.held).await? {
            Some(files) if files.contains_key(MAIN_FILE) => config.want(stack, &files),
            Some(_) => lack = Some(format!("has no key {MAIN_FILE}")),
            None => lack = Some("does not exist".to_owned()),
        }
    }
    config.last_good = last_good(shared, stack, &config.wanted).await?;
    if let Some(lack) = lack {
        let message = format!("alerting.configSecret: Secret {namespace}/{name} {lack}. {}", meanwhile(&config));
        plan.problems.push(Problem::stalled(NAME, "ConfigMissing", message));
        config.wanted = config.fallback();
    }
    let copy = shared.store.get(&stack.id.child(kinds::SECRET, COPY));
    let refused = copy.filter(|copy| copy.annotation(REFUSED) == config.attempt(stack));
    config.refusal = refused.map(|copy| copy.annotation(REFUSAL).to_owned());
    plan.inputs.alertmanager = config;
    Ok(())
}

/// Outside a trial the copy has the same files, so either Secret can repair the other.
async fn last_good(shared: &Shared, stack: &Stack<'_>, wanted: &Data) -> Result<Option<Data>> {
    let secret = |suffix| shared.store.get(&stack.id.child(kinds::SECRET, suffix));
    let restored = secret(COPY).filter(|copy| !copy.annotation(REFUSED).is_empty());
    for secret in secret(LAST_GOOD).into_iter().chain(restored) {
        if secret.annotation(DIGEST) == digest(stack, wanted) {
            return Ok(Some(wanted.clone()));
        }
        let stored = shared.kube.get(&secret.key()).await?;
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

/// Follows the replicas until each has loaded the copy.
#[derive(Default)]
pub struct Courier {
    /// The digest of the copy.
    copy: String,
    /// The uids of the pods that existed before this copy. A crash of theirs may be an earlier copy's doing.
    earlier: HashSet<String>,
    replicas: HashMap<String, Replica>,
}

impl Courier {
    /// Puts its verdicts into the plan. Returns when to come back even if nothing changes.
    pub async fn tend(&mut self, shared: &Shared, stack: &Stack<'_>, plan: &mut Plan) -> Result<Option<Duration>> {
        if !stack.spec.alerting.enabled {
            *self = Self::default();
            return Ok(None);
        }
        let mut pods = rollout::pods_of(shared, stack.id, &stack.id.child(kinds::STATEFUL_SET, NAME));
        pods.retain(|pod| !pod.is_terminating());
        let config = &mut plan.inputs.alertmanager;
        if let Some(copy) = shared.store.get(&stack.id.child(kinds::SECRET, COPY)) {
            self.follow(copy.annotation(DIGEST), &pods);
            self.judge(shared, stack, &pods, config).await?;
        }
        self.follow(&digest(stack, &config.mounted()), &pods);
        plan.problems.extend(self.problem(stack, config));
        let secrets = config.secrets(stack);
        let is_stale = |object: &Object| object.kind == kinds::SECRET && object.component() == NAME;
        plan.objects.retain(|object| !is_stale(object));
        plan.objects.splice(..0, secrets);
        Ok(self.replicas.values().filter_map(Replica::due_in).min())
    }

    fn follow(&mut self, copy: &str, pods: &[Arc<Live>]) {
        if self.copy != copy {
            self.copy = copy.to_owned();
            self.earlier = pods.iter().map(|pod| pod.uid().to_owned()).collect();
            self.replicas.values_mut().for_each(Replica::start_over);
        }
    }

    async fn judge(
        &mut self,
        shared: &Shared,
        stack: &Stack<'_>,
        pods: &[Arc<Live>],
        config: &mut ConfigCopy,
    ) -> Result<()> {
        let known =
            [config.wanted.clone(), config.fallback()].into_iter().find(|files| digest(stack, files) == self.copy);
        let Some(files) = known else {
            // The user has moved on from a config that is still on trial.
            config.held_back = true;
            return Ok(());
        };
        self.visit(shared, pods, &files).await?;
        // An outdated pod may run a version that the config is not meant for.
        let set = shared.store.get(&stack.id.child(kinds::STATEFUL_SET, NAME));
        let set = set.filter(|set| set.json["status"]["observedGeneration"] == set.generation());
        let (mut loaded, mut refusal) = (false, None);
        for pod in pods.iter().filter(|pod| set.as_ref().is_some_and(|set| !rollout::is_outdated(pod, set))) {
            match (refusal::of_crash(pod), self.replicas.get(pod.uid()).map(|replica| &replica.standing)) {
                (Some(_), _) if self.earlier.contains(pod.uid()) => shared.delete(pod, Propagation::Background).await?,
                (Some(why), _) => refusal = Some(why),
                (None, Some(Standing::Refused(why))) => refusal = Some(why.clone()),
                (None, Some(Standing::Loaded)) => loaded = true,
                _ => {}
            }
        }
        if files != config.wanted {
            // A failed reload doesn't say which file it read. So a trial starts only from a config that loads.
            config.held_back = self.replicas.values().any(Replica::is_awaited);
        } else if loaded {
            config.last_good = Some(files);
        } else if files != config.fallback() {
            config.refusal = refusal;
        }
        Ok(())
    }

    async fn visit(&mut self, shared: &Shared, pods: &[Arc<Live>], files: &Data) -> Result<()> {
        let serving: HashMap<_, _> =
            pods.iter().filter(|pod| rollout::is_serving(pod)).map(|pod| (pod.uid(), pod)).collect();
        self.replicas.retain(|uid, _| serving.contains_key(uid.as_str()));
        for (uid, pod) in &serving {
            self.replicas.entry((*uid).to_owned()).or_insert_with(|| Replica::new(pod.name()));
        }
        let hash = replica::config_hash(files.get(MAIN_FILE).map_or(&[], Vec::as_slice));
        let visits = self.replicas.iter_mut().filter_map(|(uid, replica)| Some((replica, serving.get(uid.as_str())?)));
        try_join_all(visits.map(|(replica, pod)| replica.visit(shared, pod, hash))).await.map(drop)
    }

    fn problem(&self, stack: &Stack, config: &ConfigCopy) -> Option<Problem> {
        if let Some(why) = &config.refusal {
            let message = format!(
                "Alertmanager refused {MAIN_FILE} of Secret {}/{}: {why}. Check it with amtool check-config. {}",
                stack.id.namespace,
                stack.spec.alerting.config_secret,
                meanwhile(config),
            );
            return Some(Problem::stalled(NAME, "ConfigRefused", message));
        }
        let problems = self.replicas.values().filter_map(Replica::problem);
        problems.max_by(|a, b| (a.severity, &a.message).cmp(&(b.severity, &b.message)))
    }
}
