//! How many series each monitor brings, by what the last scrape of each of its targets kept.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Found;
use super::targets::Target;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::{StringMap, clip};
use crate::monitors::MonitorId;
use crate::ops::audience::Audience;
use crate::ops::page::Paging;
use crate::ops::survey::Reply;
use crate::ops::{Ops, Result};

/// Over an hour, for the targets that are scraped less often than a query looks back.
const KEPT_SAMPLES: &str = "/api/v1/query?query=last_over_time(scrape_samples_post_metric_relabeling%5B1h%5D)";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Monitor(MonitorId),
    Job(String),
}

#[derive(Debug, PartialEq)]
pub struct Count {
    pub origin: Origin,
    pub series: u64,
    pub targets: u32,
}

#[derive(Deserialize)]
struct Vector {
    result: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    metric: StringMap,
    value: (IgnoredAny, String),
}

/// The pool and the series of each target, by its identity.
#[derive(Default)]
struct Tally(HashMap<String, (String, u64)>);

impl Ops {
    /// Also returns the sum of all counts.
    pub async fn count_series(
        &self,
        id: &ClusterId,
        namespace: &str,
        paging: &Paging,
        audience: &Audience,
    ) -> Result<(Found<Count>, u64)> {
        let running = self.running_with(Component::Prometheus, id, audience).await?;
        let (stack, mut tally) = (running.stack(id, &self.mirror), Tally::default());
        let pools = &self.pools(&stack, audience).await?;
        let ask = |pod: Arc<Live>, port| async move {
            let targets = self.targets_of(&pod, port, pools, audience).await?;
            Ok((targets, self.read_from::<Reply<Vector>>(&pod, port, KEPT_SAMPLES).await?.data.result))
        };
        let take = |_: &_, (targets, samples)| tally.add(targets, samples);
        let gaps = self.ask_replicas(&stack, audience, |it| !it.is_ruler(), ask, take).await?;
        let mut counts = tally.counts();
        let is_inside = |origin: &Origin| matches!(origin, Origin::Monitor(id) if *id.namespace == *namespace);
        counts.retain(|count| namespace.is_empty() || is_inside(&count.origin));
        let sum = counts.iter().map(|count| count.series).sum();
        let key =
            |count: &Count| format!("{:020} {}", u64::MAX - count.series, clip(&format!("{:?}", count.origin), 600));
        Ok((Found { page: paging.cut(counts, key), gaps }, sum))
    }
}

impl Tally {
    /// Takes in one replica. A target that several have counts once, with the most that any has of it.
    fn add(&mut self, targets: Vec<Target>, samples: Vec<Sample>) {
        let by_labels: HashMap<_, _> = (samples.into_iter())
            .map(|Sample { mut metric, value: (_, value) }| {
                metric.remove("__name__");
                (metric, value.parse::<f64>().unwrap_or_default() as u64)
            })
            .collect();
        for target in targets {
            // A scrape that a limit refuses reports its samples too, and stores none.
            let series = by_labels.get(&target.labels).filter(|_| target.health == "up").copied().unwrap_or_default();
            let (_, known) = self.0.entry(target.identity().to_owned()).or_insert((target.scrape_pool, 0));
            *known = series.max(*known);
        }
    }

    fn counts(self) -> Vec<Count> {
        let mut sums: HashMap<_, (u64, u32)> = HashMap::new();
        for (pool, series) in self.0.into_values() {
            let sum = sums.entry(MonitorId::of_job(&pool).map_or(Origin::Job(pool), Origin::Monitor)).or_default();
            *sum = (sum.0.saturating_add(series), sum.1 + 1);
        }
        sums.into_iter().map(|(origin, (series, targets))| Count { origin, series, targets }).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::monitors::MonitorKind;

    #[test]
    fn a_monitors_jobs_add_up_and_its_replicas_do_not() {
        let mut tally = Tally::default();
        for count in ["5", "7"] {
            let target = |job: usize, health| {
                let (pool, labels) = (format!("podMonitor/shop/web/{job}"), json!({"port": job.to_string()}));
                let read = json!({"scrapePool": pool, "labels": labels, "health": health});
                from_value::<Target>(read).unwrap().told_by("pod")
            };
            let sample = |labels| from_value(json!({"metric": labels, "value": [0, count]})).unwrap();
            let of_member = json!({"port": "0", "cluster": "east"});
            let samples =
                [json!({"__name__": "n", "port": "0"}), json!({"port": "1"}), json!({"port": "2"}), of_member];
            tally.add(vec![target(0, "up"), target(1, "up"), target(2, "down")], samples.map(sample).into());
        }
        let origin = Origin::Monitor(MonitorId::new(MonitorKind::PodMonitor, "shop", "web"));
        assert_eq!(tally.counts(), [Count { origin, series: 14, targets: 3 }]);
    }
}
