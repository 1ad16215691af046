//! The targets of all shards, each once.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;

use super::{Found, one_of, searchable, shown_time};
use crate::fault::Faults;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::discovered::{DiscoveredLabels, Scraped};
use crate::model::survey::{TARGETS_PATH, bare};
use crate::model::{StringMap, clip, short_hash};
use crate::monitors::MonitorId;
use crate::monitors::pools::Pools;
use crate::ops::audience::Audience;
use crate::ops::explain::{scrape_fix, without_queries};
use crate::ops::page::{Paging, Search};
use crate::ops::survey::Reply;
use crate::ops::{Ops, Result};

/// The worst comes first.
const HEALTHS: [&str; 3] = ["down", "unknown", "up"];

/// An empty part lets everything through.
#[derive(Default)]
pub struct Filter {
    pub namespace: String,
    pub monitor: Option<MonitorId>,
    pub job: String,
    pub health: String,
    pub search: Search,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    pub scrape_pool: String,
    pub scrape_url: String,
    pub labels: StringMap,
    pub health: String,
    pub last_error: String,
    pub last_scrape: String,
    pub last_scrape_duration: f64,
    discovered_labels: DiscoveredLabels,
    #[serde(skip)]
    pub pod: String,
    /// The same on every replica.
    #[serde(skip)]
    identity: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Active {
    active_targets: Vec<Target>,
}

impl Ops {
    pub async fn list_targets(
        &self,
        id: &ClusterId,
        filter: &Filter,
        paging: &Paging,
        audience: &Audience,
    ) -> Result<Found<Target>> {
        filter.check()?;
        let running = self.running_with(Component::Prometheus, id, audience).await?;
        let (stack, mut merged) = (running.stack(id, &self.mirror), HashMap::new());
        let pools = &self.pools(&stack, audience).await?;
        let ask = |pod: Arc<Live>, port| async move { self.targets_of(&pod, port, pools, audience).await };
        let take = |_: &_, targets| merge(&mut merged, targets);
        let gaps = self.ask_replicas(&stack, audience, |it| !it.is_ruler(), ask, take).await?;
        let targets = merged.into_values().filter(|target| filter.takes(target));
        Ok(Found { page: paging.cut(targets, Target::key), gaps })
    }

    /// Those that the audience may see, without what may be secret.
    pub(super) async fn targets_of(
        &self,
        pod: &Live,
        port: u16,
        pools: &Pools,
        audience: &Audience,
    ) -> std::result::Result<Vec<Target>, String> {
        let reply = self.read_from::<Reply<Active>>(pod, port, TARGETS_PATH).await?;
        let mut targets = pools.hand_out(reply.data.active_targets);
        targets.retain(|target| audience.sees_target(&target.scrape_pool, &target.discovered_labels.namespace));
        Ok(targets.into_iter().map(|target| target.told_by(pod.name())).collect())
    }
}

impl Scraped for Target {
    fn origin(&mut self) -> (&mut String, &DiscoveredLabels) {
        (&mut self.scrape_pool, &self.discovered_labels)
    }
}

impl Target {
    pub fn fix(&self) -> &'static str {
        if self.health == "down" { scrape_fix(&self.last_error) } else { "" }
    }

    pub(super) fn identity(&self) -> &str {
        &self.identity
    }

    pub(super) fn told_by(self, pod: &str) -> Self {
        let scrape_url = bare(&self.scrape_url);
        Self {
            identity: short_hash(format!("{:?}", (&self.scrape_pool, &scrape_url, &self.labels)), 32),
            scrape_url,
            last_error: clip(&without_queries(&self.last_error), 500),
            last_scrape: shown_time(&self.last_scrape),
            pod: pod.to_owned(),
            ..self
        }
    }

    fn rank(&self) -> usize {
        HEALTHS.iter().position(|health| *health == self.health).unwrap_or_default()
    }

    fn key(&self) -> String {
        format!("{} {} {} {}", self.rank(), clip(&self.scrape_pool, 400), clip(&self.scrape_url, 200), self.identity)
    }
}

/// A replica that has just started knows nothing yet, which doesn't outweigh what another has seen.
fn merge(merged: &mut HashMap<String, Target>, targets: Vec<Target>) {
    for target in targets {
        let outweighs = |known: &Target| known.health == "unknown" || (target.health == "down" && known.health == "up");
        if merged.get(&target.identity).is_none_or(outweighs) {
            merged.insert(target.identity.clone(), target);
        }
    }
}

impl Filter {
    fn check(&self) -> std::result::Result<(), Faults> {
        one_of("health", &self.health, &HEALTHS)
    }

    fn takes(&self, target: &Target) -> bool {
        let Target { scrape_pool, scrape_url, labels, last_error, .. } = target;
        let monitor = MonitorId::of_job(scrape_pool);
        (self.namespace.is_empty() || monitor.as_ref().is_some_and(|monitor| *monitor.namespace == self.namespace))
            && (self.monitor.is_none() || self.monitor == monitor)
            && (self.job.is_empty() || *scrape_pool == self.job || labels.get("job") == Some(&self.job))
            && (self.health.is_empty() || target.health == self.health)
            && self.search.finds(|| format!("{scrape_pool} {scrape_url} {} {last_error}", searchable(labels)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitors::MonitorKind;

    fn target(pod: &str, health: &str) -> Target {
        let target = Target {
            scrape_pool: "serviceMonitor/shop/web/0".into(),
            scrape_url: "http://me:hunter2@a.test/metrics?key=hunter2".into(),
            last_error: r#"Get "http://a.test/metrics?key=hunter2": refused"#.into(),
            labels: [("job".into(), "web".into())].into(),
            health: health.into(),
            ..Target::default()
        };
        target.told_by(pod)
    }

    #[test]
    fn a_target_is_down_if_any_replica_says_so_and_unknown_only_if_all_do() {
        let verdict = |healths: [&str; 2]| {
            let mut merged = HashMap::new();
            merge(&mut merged, vec![target("a", healths[0]), target("b", healths[1])]);
            Vec::from_iter(merged.into_values().map(|target| format!("{} on {}", target.health, target.pod)))
        };
        assert_eq!(verdict(["up", "down"]), ["down on b"]);
        assert_eq!(verdict(["down", "up"]), ["down on a"]);
        assert_eq!(verdict(["up", "unknown"]), ["up on a"]);
        assert_eq!(verdict(["unknown", "up"]), ["up on b"]);
    }

    #[test]
    fn a_targets_parameters_can_be_neither_read_nor_searched_for() {
        let finds =
            |words| Filter { search: Search::read(words).unwrap(), ..Filter::default() }.takes(&target("a", "up"));
        assert!(finds("refused job=web a.test") && !finds("hunter2"));
    }

    #[test]
    fn a_filter_names_a_monitor_whole() {
        let of = |name| {
            let monitor = Some(MonitorId::new(MonitorKind::ServiceMonitor, "shop", name));
            Filter { monitor, ..Filter::default() }.takes(&target("a", "up"))
        };
        assert!(of("web") && !of("we"));
        assert_eq!(MonitorId::of_job("kubelet"), None);
    }
}
