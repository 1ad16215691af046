//! Gets the user's config into Alertmanager without ever leaving a bad one there.
//!
//! The pods mount a copy. A new config is put into it on trial: once a replica has loaded it, it is the last good
//! one, and once a replica has refused it, the last good one comes back. Both verdicts are stored on the two
//! Secrets, which are part of the plan, so a restart of Narthex loses nothing.

mod batches;
mod replica;
mod verdict;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::Instant;

use self::replica::{Standing, TrialPod};
use self::verdict::{Evidence, Judge};
use crate::controller::status::refusal;
use crate::controller::write::Writer;
use crate::k8s::{Propagation, Result};
use crate::mirror::store;
use crate::model::component::Component;
use crate::model::object::Object;
use crate::model::status::{Problem, Severity};
use crate::model::{Data, kinds};
use crate::plan::Draft;
use crate::plan::alertmanager::meanwhile;
use crate::render::Stack;
use crate::render::alertmanager::MAIN_FILE;
use crate::render::alertmanager::copy::{COPY, ConfigCopy, DIGEST, config_hash, digest};

const NAME: &str = Component::Alertmanager.name();

#[derive(Default)]
pub struct ConfigTrial {
    /// The digest of the copy.
    copy: String,
    /// The uids of the pods that existed before this copy. A crash of theirs may be an earlier copy's doing.
    earlier: HashSet<String>,
    /// The serving pods, by uid.
    replicas: HashMap<String, TrialPod>,
    judge: Judge,
    /// The platform's files that every replica has been seen to load.
    settled: Option<Data>,
}

impl ConfigTrial {
    /// Puts its verdicts into the draft. Returns when to come back even if nothing changes.
    pub async fn advance(&mut self, writer: &Writer, stack: &Stack<'_>, draft: &mut Draft) -> Result<Option<Duration>> {
        if !Component::Alertmanager.runs(stack.spec) {
            *self = Self::default();
            return Ok(None);
        }
        let mirrored = &writer.mirror.store;
        let mut pods = mirrored.pods_of(stack.id, &stack.id.child(kinds::STATEFUL_SET, NAME));
        pods.retain(|pod| !pod.is_terminating());
        let pods = store::objects(&pods);
        let config = &mut draft.inputs.alertmanager;
        if let Some(copy) = mirrored.get(&stack.id.child(kinds::SECRET, COPY)) {
            self.follow(copy.annotation(DIGEST), &pods, Instant::now());
            self.try_copy(writer, stack, &pods, config).await?;
        }
        let (now, mounted) = (Instant::now(), config.mounted());
        self.follow(&digest(stack, mounted.files()), &pods, now);
        if !self.replicas.is_empty() && self.replicas.values().all(|replica| *replica.standing() == Standing::Loaded) {
            self.settled = Some(mounted.platform.clone());
        }
        let is_settled = self.settled.as_ref() == Some(&mounted.platform);
        config.next = Some(mounted);
        draft.problems.extend(self.problem(stack, config, is_settled, now));
        Ok(self.replicas.values().filter_map(|replica| replica.due_in(now)).min())
    }

    fn follow(&mut self, copy: &str, pods: &[&Object], now: Instant) {
        if self.copy != copy {
            self.copy = copy.to_owned();
            self.earlier = pods.iter().map(|pod| pod.uid().to_owned()).collect();
            self.replicas.values_mut().for_each(|replica| replica.start_over(now));
        }
    }

    async fn try_copy(
        &mut self,
        writer: &Writer,
        stack: &Stack<'_>,
        pods: &[&Object],
        config: &mut ConfigCopy,
    ) -> Result<()> {
        let Some(bundle) = config.in_copy.clone() else {
            // Someone has edited the copy in the middle of a trial.
            config.next = Some(config.fallback());
            return Ok(());
        };
        self.visit(writer, pods, config_hash(&bundle)).await?;
        let set = writer.mirror.store.get(&stack.id.child(kinds::STATEFUL_SET, NAME));
        // An outdated pod may run a version that the config is not meant for.
        let is_current = |pod: &&Object| set.as_ref().is_some_and(|set| set.is_observed() && !pod.is_outdated(set));
        let evidence = self.evidence(pods.iter().copied().filter(is_current), Instant::now());
        for pod in &evidence.to_restart {
            writer.delete(pod, Propagation::Background).await?;
        }
        config.next = Some(self.judge.next(stack, config, bundle, &evidence));
        Ok(())
    }

    async fn visit(&mut self, writer: &Writer, pods: &[&Object], hash: f64) -> Result<()> {
        let serving: HashMap<_, _> = pods.iter().filter(|pod| pod.is_serving()).map(|pod| (pod.uid(), *pod)).collect();
        self.replicas.retain(|uid, _| serving.contains_key(uid.as_str()));
        for (uid, pod) in &serving {
            self.replicas.entry((*uid).to_owned()).or_insert_with(|| TrialPod::new(pod.name(), Instant::now()));
        }
        let visits = self.replicas.iter_mut().filter_map(|(uid, replica)| Some((replica, serving.get(uid.as_str())?)));
        try_join_all(visits.map(|(replica, pod)| replica.visit(writer, pod, hash))).await?;
        Ok(())
    }

    fn evidence<'a>(&self, pods: impl Iterator<Item = &'a Object>, now: Instant) -> Evidence<'a> {
        let is_awaited = self.replicas.values().any(|replica| replica.is_awaited(now));
        let mut evidence = Evidence { is_awaited, is_serving: !self.replicas.is_empty(), ..Evidence::default() };
        for pod in pods {
            let standing = self.replicas.get(pod.uid()).map(TrialPod::standing);
            match (refusal::of_crash(pod), standing) {
                (Some(_), _) if self.earlier.contains(pod.uid()) => evidence.to_restart.push(pod),
                (Some(why), _) => (evidence.refusal, evidence.has_crashed) = (Some(why), true),
                (None, Some(Standing::Refused(why))) => evidence.refusal = Some(why.clone()),
                (None, Some(Standing::Loaded)) => evidence.is_loaded = true,
                // It can't be asked, but it has started on this copy.
                (None, Some(Standing::Unreachable)) if !self.earlier.contains(pod.uid()) => evidence.is_loaded = true,
                (None, _) => {}
            }
        }
        evidence
    }

    /// Once the platform's files have settled, a team's change on its way is no news about the cluster.
    fn problem(&self, stack: &Stack, config: &ConfigCopy, is_settled: bool, now: Instant) -> Option<Problem> {
        if let Some((_, why)) = &config.refusal {
            let message = format!(
                "Alertmanager refused {MAIN_FILE} of Secret {}/{}: {why}. Check it with amtool check-config. {}",
                stack.id.namespace,
                stack.spec.alerting.config_secret,
                meanwhile(config),
            );
            return Some(Problem::stalled(NAME, "ConfigRefused", message));
        }
        let problem = |replica: &TrialPod| {
            let is_routine = is_settled && replica.is_awaited(now);
            replica.problem(now).filter(|problem| !is_routine || problem.severity != Severity::Waiting)
        };
        let problems = self.replicas.values().filter_map(problem);
        problems.max_by(|a, b| (a.severity, &a.message).cmp(&(b.severity, &b.message)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{crashed, pod};

    #[test]
    fn a_crash_counts_only_against_a_copy_that_the_pod_started_with() {
        let [earlier, later] = [0, 1].map(|ordinal| pod(NAME, ordinal, crashed(NAME, "level=ERROR config: no route")));
        let (mut trial, now) = (ConfigTrial::default(), Instant::now());
        trial.follow("digest", &[&earlier], now);
        let evidence = trial.evidence([&earlier].into_iter(), now);
        assert_eq!((evidence.refusal, evidence.to_restart), (None, vec![&earlier]));
        assert_eq!(trial.evidence([&later].into_iter(), now).refusal.unwrap(), "there is no route");
    }
}
