//! Asks Prometheus how targets and rules are doing. Nothing of it is kept or written.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded::byte_serialize;

use super::audience::Audience;
use super::{Error, Ops};
use crate::compile::layout::Destination;
use crate::k8s::pod_client::PodError;
use crate::mirror::store::Live;
use crate::model::StringMap;
use crate::model::cluster::ClusterId;
use crate::model::discovered::{DiscoveredLabels, Scraped};
use crate::model::survey::{self, Survey};
use crate::monitors::pools::Pools;
use crate::render::Stack;
use crate::render::prometheus_config::{self, REPLICA_LABEL};

/// A serving pod of each destination.
pub type Witnesses = Vec<(Destination, Arc<Live>)>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    pub scrape_pool: String,
    /// Its parameters may hold a token.
    pub scrape_url: String,
    pub labels: TargetLabels,
    pub discovered_labels: DiscoveredLabels,
    pub health: String,
    pub last_error: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct TargetLabels {
    pub job: String,
    pub instance: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub name: String,
    pub health: String,
    pub last_error: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lists {
    active_targets: Vec<Target>,
    dropped_targets: Vec<Dropped>,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Dropped {
    discovered_labels: StringMap,
}

#[derive(Deserialize)]
struct Group {
    file: String,
    rules: Option<Vec<Rule>>,
}

/// Of Prometheus's API.
#[derive(Deserialize)]
pub struct Reply<T> {
    pub data: T,
}

impl Target {
    pub fn is_down(&self) -> bool {
        self.health == "down"
    }

    pub fn is_up(&self) -> bool {
        self.health == "up"
    }
}

impl Scraped for Target {
    fn origin(&mut self) -> (&mut String, &DiscoveredLabels) {
        (&mut self.scrape_pool, &self.discovered_labels)
    }
}

impl Rule {
    pub fn is_failing(&self) -> bool {
        self.health == "err"
    }
}

impl Ops {
    /// The inner error is why a pod can't be asked.
    pub async fn survey(&self, id: &ClusterId) -> super::Result<Result<Survey, PodError>> {
        let running = self.running(id, &Audience::Platform).await?;
        if !running.spec.prometheus.enabled {
            return Err(Error::Precondition(format!("cluster {id} runs no Prometheus")));
        }
        let stack = running.stack(id, &self.mirror);
        let pools = self.pools(&stack, &Audience::Platform).await?;
        Ok(self.survey_of(&stack).await.map(|survey| Survey { targets: pools.hand_out(survey.targets), ..survey }))
    }

    async fn survey_of(&self, stack: &Stack<'_>) -> Result<Survey, PodError> {
        let mut survey = Survey::default();
        let scrapers = self.witnesses(stack, |destination| !destination.is_ruler())?;
        let evaluators = self.witnesses(stack, Destination::evaluates_rules)?;
        for (witnesses, path) in [(scrapers, survey::TARGETS_PATH), (evaluators, survey::RULES_PATH)] {
            self.ask(&witnesses, path, &[], &Audience::Platform).await?.into_iter().for_each(|reply| survey.add(reply));
        }
        if stack.spec.uses_ruler() {
            let external = prometheus_config::external_labels(stack);
            survey.alerts.iter_mut().for_each(|alert| remove_external(&mut alert.labels, &external));
        }
        Ok(survey)
    }

    /// Fails unless every destination that is `wanted` has one, because a part would pass for the whole.
    pub(super) fn witnesses(&self, stack: &Stack, wanted: fn(&Destination) -> bool) -> Result<Witnesses, PodError> {
        let witness = |destination: Destination| {
            let set = destination.stateful_set(stack.id);
            let pod = self.mirror.store.serving_pods_of(stack.id, &set).into_iter().next();
            Ok((destination, pod.ok_or_else(|| PodError::Unreachable(format!("{set} has no ready pod")))?))
        };
        Destination::all(stack.spec).into_iter().filter(wanted).map(witness).collect()
    }

    /// Of one scrape pool, or of all. Those of a merged pool come under the names of their own jobs.
    pub(super) async fn targets(
        &self,
        witnesses: &Witnesses,
        pool: Option<&str>,
        pools: &Pools,
        audience: &Audience,
    ) -> Result<Vec<Target>, PodError> {
        let filter = pool.map(|pool| ("scrapePool", pool));
        let lists = self.ask(witnesses, "/api/v1/targets?state=active", filter.as_slice(), audience).await?;
        let mut all = pools.hand_out(lists.into_iter().flat_map(|lists: Lists| lists.active_targets).collect());
        all.retain(|target| audience.sees_target(&target.scrape_pool, &target.discovered_labels.namespace));
        Ok(all)
    }

    /// The labels of the few that Prometheus remembers.
    pub(super) async fn dropped_targets(
        &self,
        witnesses: &Witnesses,
        pool: &str,
        audience: &Audience,
    ) -> Result<Vec<StringMap>, PodError> {
        let filter = &[("scrapePool", pool)];
        let lists: Vec<Lists> = self.ask(witnesses, "/api/v1/targets?state=dropped", filter, audience).await?;
        Ok(lists.into_iter().flat_map(|lists| lists.dropped_targets).map(|target| target.discovered_labels).collect())
    }

    /// By the path of their file. Without `files` it gives all, as Thanos Ruler always does.
    pub(super) async fn rules(
        &self,
        witnesses: &Witnesses,
        files: &[String],
        audience: &Audience,
    ) -> Result<HashMap<String, Vec<Rule>>, PodError> {
        let filter = &Vec::from_iter(files.iter().map(|file| ("file%5B%5D", file.as_str())));
        let lists: Vec<Lists> = self.ask(witnesses, "/api/v1/rules?exclude_alerts=true", filter, audience).await?;
        let mut rules: HashMap<_, Vec<_>> = HashMap::new();
        for group in lists.into_iter().flat_map(|lists| lists.groups) {
            rules.entry(group.file).or_default().extend(group.rules.unwrap_or_default());
        }
        Ok(rules)
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        witnesses: &Witnesses,
        path: &str,
        filter: &[(&str, &str)],
        audience: &Audience,
    ) -> Result<Vec<T>, PodError> {
        let encoded = |value: &str| String::from_iter(byte_serialize(value.as_bytes()));
        let path =
            filter.iter().fold(path.to_owned(), |path, (name, value)| format!("{path}&{name}={}", encoded(value)));
        let (_turn, mut found) = (self.surveys.take(audience).await, Vec::new());
        for (destination, pod) in witnesses {
            let body = self.mirror.pods.get(pod, destination.port(), &path).await?;
            let reply = tokio::task::block_in_place(|| serde_json::from_slice::<Reply<T>>(&body));
            found.push(reply.map_err(|_| PodError::Failed("its reply can't be read".into()))?.data);
        }
        Ok(found)
    }
}

/// Thanos Ruler shows its external labels on each alert, and Prometheus doesn't.
pub(super) fn remove_external(labels: &mut StringMap, external: &StringMap) {
    labels.retain(|name, value| name != REPLICA_LABEL && external.get(name) != Some(value));
}
