//! Tells whose targets those of a merged scrape pool are.

use std::collections::HashMap;

use super::compiled::Job;
use super::merging::Member;
use crate::model::discovered::Scraped;

/// Of some jobs that are merged.
#[derive(Default)]
pub struct Pools {
    members: HashMap<String, Vec<(String, Member)>>,
    of_job: HashMap<String, String>,
}

impl Pools {
    pub fn add(&mut self, job: &Job, slot: usize) {
        if let Some(member) = Member::of(job) {
            let pool = member.shape.pool(slot);
            self.of_job.insert(job.name().to_owned(), pool.clone());
            self.members.entry(pool).or_default().push((job.name().to_owned(), member));
        }
    }

    /// The name under which Prometheus runs a job.
    pub fn of<'a>(&'a self, job: &'a str) -> &'a str {
        self.of_job.get(job).map_or(job, String::as_str)
    }

    /// Puts each target under every known job that selects it. One that none does keeps its pool's name.
    pub fn hand_out<T: Scraped + Clone>(&self, targets: Vec<T>) -> Vec<T> {
        let mut all = Vec::with_capacity(targets.len());
        for mut target in targets {
            let (pool, discovered) = target.origin();
            let members = self.members.get(pool).into_iter().flatten();
            let owners = Vec::from_iter(members.filter(|(_, member)| member.selects(discovered)));
            for (job, _) in &owners {
                target.origin().0.clone_from(job);
                all.push(target.clone());
            }
            all.extend(owners.is_empty().then_some(target));
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::survey::Target;
    use crate::monitors::tests::Cluster;
    use crate::monitors::{MonitorKind, compile};

    #[test]
    fn a_target_goes_to_each_job_that_selects_its_service() {
        let (cluster, mut pools) = (Cluster::default(), Pools::default());
        for (name, values) in [("one", json!(["a.b"])), ("both", json!(["a.b", "c"]))] {
            let selector = json!({"matchExpressions": [{"key": "app", "operator": "In", "values": values}]});
            let spec = json!({"selector": selector, "endpoints": [{}]}).to_string();
            let compiled = compile(MonitorKind::ServiceMonitor, "shop", name, &spec, &cluster.context(false)).unwrap();
            pools.add(&compiled.jobs()[0], 1);
        }
        let pool = pools.of("serviceMonitor/shop/one/0");
        let owners = |app: &str| {
            let target = json!({"scrapePool": pool, "discoveredLabels": {"__meta_kubernetes_service_label_app": app}});
            let handed = pools.hand_out(vec![serde_json::from_value::<Target>(target).unwrap()]);
            Vec::from_iter(handed.iter().map(|target| target.scrape_pool.split('/').nth(2).unwrap().to_owned()))
        };
        assert_eq!([owners("a.b"), owners("c"), owners("a-b")], [&["one", "both"][..], &["both"], &["(merged)"]]);
        assert_eq!(pools.of("kubelet"), "kubelet");
    }
}
