//! Puts the copy on trial: follows the replicas until each has loaded or refused it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;

use super::replica::{Replica, Standing};
use super::{meanwhile, refusal, replica};
use crate::controller::plan::Plan;
use crate::controller::store::Live;
use crate::controller::{Mirror, rollout};
use crate::k8s::{Propagation, Result};
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::model::{Data, kinds};
use crate::render::Stack;
const NAME: &str = crate::model::component::Component::Alertmanager.name();
use crate::render::alertmanager::copy::{COPY, ConfigCopy, DIGEST, MAIN_FILE, digest};

#[derive(Default)]
pub struct ConfigTrial {
    /// The digest of the copy.
    copy: String,
    /// The uids of the pods that existed before this copy. A crash of theirs may be an earlier copy's doing.
    earlier: HashSet<String>,
    replicas: HashMap<String, Replica>,
}

impl ConfigTrial {
    /// Puts its verdicts into the plan. Returns when to come back even if nothing changes.
    pub async fn tend(&mut self, mirror: &Mirror, stack: &Stack<'_>, plan: &mut Plan) -> Result<Option<Duration>> {
        if !stack.spec.alerting.enabled {
            *self = Self::default();
            return Ok(None);
        }
        let mut pods = rollout::pods_of(mirror, stack.id, &stack.id.child(kinds::STATEFUL_SET, NAME));
        pods.retain(|pod| !pod.is_terminating());
        let config = &mut plan.inputs.alertmanager;
        if let Some(copy) = mirror.store.get(&stack.id.child(kinds::SECRET, COPY)) {
            self.follow(copy.annotation(DIGEST), &pods);
            self.judge(mirror, stack, &pods, config).await?;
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
        mirror: &Mirror,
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
        self.visit(mirror, pods, &files).await?;
        // An outdated pod may run a version that the config is not meant for.
        let set = mirror.store.get(&stack.id.child(kinds::STATEFUL_SET, NAME));
        let set = set.filter(|set| set.is_observed());
        let (mut loaded, mut refusal) = (false, None);
        for pod in pods.iter().filter(|pod| set.as_ref().is_some_and(|set| !rollout::is_outdated(pod, set))) {
            match (refusal::of_crash(pod), self.replicas.get(pod.uid()).map(|replica| &replica.standing)) {
                (Some(_), _) if self.earlier.contains(pod.uid()) => mirror.delete(pod, Propagation::Background).await?,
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

    async fn visit(&mut self, mirror: &Mirror, pods: &[Arc<Live>], files: &Data) -> Result<()> {
        let serving: HashMap<_, _> =
            pods.iter().filter(|pod| rollout::is_serving(pod)).map(|pod| (pod.uid(), pod)).collect();
        self.replicas.retain(|uid, _| serving.contains_key(uid.as_str()));
        for (uid, pod) in &serving {
            self.replicas.entry((*uid).to_owned()).or_insert_with(|| Replica::new(pod.name()));
        }
        let hash = replica::config_hash(files.get(MAIN_FILE).map_or(&[], Vec::as_slice));
        let visits = self.replicas.iter_mut().filter_map(|(uid, replica)| Some((replica, serving.get(uid.as_str())?)));
        try_join_all(visits.map(|(replica, pod)| replica.visit(mirror, pod, hash))).await.map(drop)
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
