//! The section `prometheus`, apart from its jobs and what every workload has.

use std::time::Duration;

use super::storage::{SMALLEST_VOLUME, retention};
use super::{each, interval, label_name, optional, word};
use crate::fault::Faults;
use crate::model::environment::Environment;
use crate::model::spec::Spec;
use crate::monitors::{self, Connections, Policy, REMOTE_WRITE, Unchecked, check_relabelings};
use crate::render::prometheus_config::REPLICA_LABEL;
use crate::syntax::{duration, names};

pub const MAX_SHARDS: u32 = 64;
/// Three blocks. A shorter one would let a brief outage of the bucket lose samples.
const SHORTEST_BESIDE_BUCKET: Duration = Duration::from_secs(6 * 3600);

pub fn check(spec: &Spec, environment: &Environment, faults: &mut Faults) {
    let prometheus = &spec.prometheus;
    if !(1..=MAX_SHARDS).contains(&prometheus.shards) {
        faults.add("prometheus.shards", format!("must be between 1 and {MAX_SHARDS}"));
    }
    periods(spec, faults);
    retentions(spec, faults);
    for name in prometheus.external_labels.keys() {
        let path = format!("prometheus.externalLabels.{name}");
        if faults.check(&path, label_name(name)).is_some() && name == REPLICA_LABEL {
            faults.add(path, "Narthex sets this label to tell replicas apart; choose another name");
        }
    }
    let secret = &prometheus.additional_scrape_configs_secret;
    optional("prometheus.additionalScrapeConfigsSecret", secret, names::dns_subdomain, faults);
    each("prometheus.enableFeatures", &prometheus.enable_features, |name| word(name, "-", "exemplar-storage"), faults);
    check_relabelings(&prometheus.alert_relabelings, "prometheus.alertRelabelings", faults);

    let home = environment.home();
    let policy = Policy::new(home, spec, environment);
    let context = policy.context(home, &Unchecked);
    if let Err(found) = monitors::remote_write(&prometheus.remote_write, REMOTE_WRITE, home, &context) {
        faults.extend(found);
    }
    faults.extend(Connections::of(spec, home, &context).faults);
}

fn periods(spec: &Spec, faults: &mut Faults) {
    let prometheus = &spec.prometheus;
    interval("prometheus.scrapeInterval", &prometheus.scrape_interval, faults);
    let intervals =
        [("evaluationInterval", &prometheus.evaluation_interval), ("scrapeTimeout", &prometheus.scrape_timeout)];
    for (field, text) in intervals.into_iter().filter(|(_, text)| !text.is_empty()) {
        interval(&format!("prometheus.{field}"), text, faults);
    }
    if duration::parse_lenient(&prometheus.scrape_timeout).is_ok_and(|timeout| timeout > spec.scrape_interval()) {
        faults.add("prometheus.scrapeTimeout", "is longer than scrapeInterval; lower it, or raise that");
    }
    for (field, text) in [
        ("outOfOrderTimeWindow", &prometheus.out_of_order_time_window),
        ("query.timeout", &prometheus.query.timeout),
        ("query.lookbackDelta", &prometheus.query.lookback_delta),
    ] {
        optional(&format!("prometheus.{field}"), text, duration::parse, faults);
    }
}

fn retentions(spec: &Spec, faults: &mut Faults) {
    let prometheus = &spec.prometheus;
    let local = |text: &str| match retention(text)? {
        period if !period.is_zero() && period < SHORTEST_BESIDE_BUCKET && spec.storage.has_bucket() => {
            Err("must be at least 6h with a bucket, so that every block is uploaded first".into())
        }
        _ => Ok(()),
    };
    optional("prometheus.retention", &prometheus.retention, local, faults);
    let size = |_: &str| match prometheus.retention_bytes() {
        Some(bytes) if bytes >= spec.storage.volume_bytes() => Err("must be less than storage.volumeSize".to_owned()),
        Some(bytes) if bytes >= SMALLEST_VOLUME / 2 => Ok(()),
        _ => Err("must be a size of at least 128Mi, such as 80Gi or 80GB".to_owned()),
    };
    optional("prometheus.retentionSize", &prometheus.retention_size, size, faults);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::validate::faulty_paths;

    #[test]
    fn every_fault_names_its_field() {
        let prometheus = json!({
            "evaluationInterval": "0s", "scrapeTimeout": "1m", "outOfOrderTimeWindow": "soon", "retention": "3h",
            "retentionSize": "10GB", "enableFeatures": ["a,b"], "alertRelabelings": [{"action": "explode"}],
            "remoteRead": [{"url": "http://a"}, {"url": "http://a"}, {"url": "http://b", "readRecnt": true}],
        });
        let paths = faulty_paths(json!({"prometheus": prometheus, "storage": {"objstoreSecret": {"name": "a"}}}));
        let expected = "evaluationInterval scrapeTimeout outOfOrderTimeWindow retention retentionSize enableFeatures[0] \
            alertRelabelings[0].action remoteRead[1].name remoteRead[2].readRecnt";
        assert_eq!(paths.join(" ").replace("prometheus.", ""), expected);
    }
}
