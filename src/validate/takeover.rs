//! The section `takeover`, and the fields that make Narthex's pods fit another stack's volumes.

use std::collections::BTreeSet;

use super::{optional, word};
use crate::fault::Faults;
use crate::model::spec::Spec;
use crate::render::shard_suffix;
use crate::syntax::decode::join;
use crate::syntax::names;

const MAX_REPLICAS: u32 = 9;

pub fn check(spec: &Spec, faults: &mut Faults) {
    for (section, replicas) in [("prometheus", spec.prometheus.replicas), ("alerting", spec.alerting.replicas)] {
        if replicas > MAX_REPLICAS {
            faults.add(join(section, "replicas"), format!("must be at most {MAX_REPLICAS}"));
        }
    }
    for (section, folder) in [("storage", &spec.storage.sub_path), ("alerting", &spec.alerting.sub_path)] {
        optional(&join(section, "subPath"), folder, |folder| word(folder, "-_.", "prometheus-db"), faults);
    }
    let mut taken = BTreeSet::new();
    for (pod, claim) in &spec.takeover.claims {
        let path = join("takeover.claims", pod);
        if !has_volume(spec, pod) {
            let examples = "prometheus-0, prometheus-shard-1-0, alertmanager-0 or grafana-0";
            faults.add(path, format!("is no pod with a volume in this spec; name one like {examples}, or remove it"));
        } else if faults.check(&path, names::dns_subdomain(claim)).is_some() && !taken.insert(claim) {
            faults.add(path, "is another pod's already, and two can't share a volume");
        }
    }
}

fn has_volume(spec: &Spec, pod: &str) -> bool {
    let is_of = |set: &str, replicas: u32| (0..replicas.min(MAX_REPLICAS)).any(|index| pod == format!("{set}-{index}"));
    let mut shards = 0..spec.prometheus.shards.min(super::prometheus::MAX_SHARDS);
    (spec.prometheus.enabled && shards.any(|shard| is_of(&shard_suffix(shard), spec.prometheus_replicas())))
        || (spec.alerting.enabled && is_of("alertmanager", spec.alertmanager_replicas()))
        || (spec.grafana.enabled && !spec.grafana.volume_size.is_empty() && is_of("grafana", 1))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::validate::faulty_paths;

    #[test]
    fn each_claim_goes_to_one_pod_that_exists() {
        let claims = json!({"prometheus-0": "a", "prometheus-2": "b", "prometheus-3": "c", "prometheus-1": "a", "grafana-0": "d"});
        let spec =
            json!({"prometheus": {"replicas": 3}, "storage": {"subPath": "../a"}, "takeover": {"claims": claims}});
        assert_eq!(
            faulty_paths(spec).join(" ").replace("takeover.claims.", ""),
            "storage.subPath grafana-0 prometheus-1 prometheus-3"
        );
        assert_eq!(faulty_paths(json!({"alerting": {"replicas": 10}})), ["alerting.replicas"]);
    }
}
