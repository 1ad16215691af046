//! Gets the user's config into Alertmanager without ever leaving a bad one there.
//!
//! The pods mount a copy. A new config is put into it on trial: once a replica has loaded it, it is the last good
//! one, and once a replica has refused it, the last good one comes back. Both verdicts are stored on the two
//! Secrets, which are part of the plan, so a restart of Narthex loses nothing.

mod replica;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::Instant;

use self::replica::{Standing, TrialPod};
use crate::controller::status::refusal;
use crate::controller::write::Writer;
use crate::k8s::{Propagation, Result};
use crate::mirror::store;
use crate::model::component::Component;
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::model::{Data, kinds};
use crate::plan::Draft;
use crate::plan::alertmanager::meanwhile;
use crate::render::Stack;
use crate::render::alertmanager::copy::{COPY, ConfigCopy, DIGEST, MAIN_FILE, digest};

const NAME: &str = Component::Alertmanager.name();

#[derive(Default)]
pub struct ConfigTrial {
    /// The digest of the copy.
    copy: String,
    /// The uids of the pods that existed before this copy. A crash of theirs may be an earlier copy's doing.
    earlier: HashSet<String>,
    /// The serving pods, by uid.
    replicas: HashMap<String, TrialPod>,
}

/// What the pods say of the copy.
#[derive(Default)]
struct Evidence<'a> {
    is_loaded: bool,
    refusal: Option<String>,
    /// Some replica may yet load it.
    is_awaited: bool,
    /// These crashed on a config, but perhaps not on this one. Only a new pod can tell.
    to_restart: Vec<&'a Object>,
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
        let now = Instant::now();
        self.follow(&digest(stack, &config.mounted()), &pods, now);
        draft.problems.extend(self.problem(stack, config, now));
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
        let candidates = [config.wanted.clone(), config.fallback()];
        let Some(files) = candidates.into_iter().find(|files| digest(stack, files) == self.copy) else {
            // The user has moved on from a config that is still on trial.
            config.held_back = true;
            return Ok(());
        };
        self.visit(writer, pods, &files).await?;
        let set = writer.mirror.store.get(&stack.id.child(kinds::STATEFUL_SET, NAME));
        // An outdated pod may run a version that the config is not meant for.
        let is_current = |pod: &&Object| set.as_ref().is_some_and(|set| set.is_observed() && !pod.is_outdated(set));
        let evidence = self.evidence(pods.iter().copied().filter(is_current), Instant::now());
        for pod in &evidence.to_restart {
            writer.delete(pod, Propagation::Background).await?;
        }
        judge(config, files, evidence);
        Ok(())
    }

    async fn visit(&mut self, writer: &Writer, pods: &[&Object], files: &Data) -> Result<()> {
        let serving: HashMap<_, _> = pods.iter().filter(|pod| pod.is_serving()).map(|pod| (pod.uid(), *pod)).collect();
        self.replicas.retain(|uid, _| serving.contains_key(uid.as_str()));
        for (uid, pod) in &serving {
            self.replicas.entry((*uid).to_owned()).or_insert_with(|| TrialPod::new(pod.name(), Instant::now()));
        }
        let hash = replica::config_hash(files.get(MAIN_FILE).map_or(&[], Vec::as_slice));
        let visits = self.replicas.iter_mut().filter_map(|(uid, replica)| Some((replica, serving.get(uid.as_str())?)));
        try_join_all(visits.map(|(replica, pod)| replica.visit(writer, pod, hash))).await?;
        Ok(())
    }

    fn evidence<'a>(&self, pods: impl Iterator<Item = &'a Object>, now: Instant) -> Evidence<'a> {
        let is_awaited = self.replicas.values().any(|replica| replica.is_awaited(now));
        let mut evidence = Evidence { is_awaited, ..Evidence::default() };
        for pod in pods {
            let standing = self.replicas.get(pod.uid()).map(TrialPod::standing);
            match (refusal::of_crash(pod), standing) {
                (Some(_), _) if self.earlier.contains(pod.uid()) => evidence.to_restart.push(pod),
                (Some(why), _) => evidence.refusal = Some(why),
                (None, Some(Standing::Refused(why))) => evidence.refusal = Some(why.clone()),
                (None, Some(Standing::Loaded)) => evidence.is_loaded = true,
                (None, _) => {}
            }
        }
        evidence
    }

    fn problem(&self, stack: &Stack, config: &ConfigCopy, now: Instant) -> Option<Problem> {
        if let Some(why) = &config.refusal {
            let message = format!(
                "Alertmanager refused {MAIN_FILE} of Secret {}/{}: {why}. Check it with amtool check-config. {}",
                stack.id.namespace,
                stack.spec.alerting.config_secret,
                meanwhile(config),
            );
            return Some(Problem::stalled(NAME, "ConfigRefused", message));
        }
        let problems = self.replicas.values().filter_map(|replica| replica.problem(now));
        problems.max_by(|a, b| (a.severity, &a.message).cmp(&(b.severity, &b.message)))
    }
}

/// `files` are those in the copy: the wanted ones, or the fallback.
fn judge(config: &mut ConfigCopy, files: Data, evidence: Evidence) {
    if files != config.wanted {
        // A failed reload doesn't say which file it read. So a trial starts only from a config that loads.
        config.held_back = evidence.is_awaited;
    } else if evidence.is_loaded {
        config.last_good = Some(files);
    } else if files != config.fallback() {
        config.refusal = evidence.refusal;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{crashed, pod};

    fn files(text: &str) -> Data {
        [(MAIN_FILE.into(), text.into())].into()
    }

    /// The mounted and the last good files, while the user goes from `old` to `new`.
    fn judged(in_copy: &str, evidence: Evidence) -> [Data; 2] {
        let mut config = ConfigCopy { wanted: files("new"), last_good: Some(files("old")), ..ConfigCopy::default() };
        judge(&mut config, files(in_copy), evidence);
        [config.mounted(), config.fallback()]
    }

    #[test]
    fn a_config_is_good_once_one_replica_loads_it_and_taken_back_once_one_refuses() {
        let refused = || Evidence { refusal: Some("why".into()), ..Evidence::default() };
        assert_eq!(judged("new", Evidence::default()), ["new", "old"].map(files));
        assert_eq!(judged("new", refused()), ["old", "old"].map(files));
        assert_eq!(judged("new", Evidence { is_loaded: true, ..refused() }), ["new", "new"].map(files));
    }

    #[test]
    fn a_trial_waits_until_the_replicas_have_the_last_good_config() {
        assert_eq!(judged("old", Evidence { is_awaited: true, ..Evidence::default() }), ["old", "old"].map(files));
        assert_eq!(judged("old", Evidence::default()), ["new", "old"].map(files));
    }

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
