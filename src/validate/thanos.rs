//! The section `thanos`, apart from what every workload has.

use super::optional;
use super::storage::{retention, volume};
use crate::fault::Faults;
use crate::model::spec::Spec;
use crate::model::thanos::Resolutions;

pub fn check(spec: &Spec, faults: &mut Faults) {
    let thanos = &spec.thanos;
    volume("thanos.store", &thanos.store.volume_size, &thanos.store.storage_class, faults);
    volume("thanos.compactor", &thanos.compactor.volume_size, &thanos.compactor.storage_class, faults);
    volume("thanos.ruler", &thanos.ruler.volume_size, &thanos.ruler.storage_class, faults);

    volume("thanos.ingester", &thanos.ingester.volume_size, &thanos.ingester.storage_class, faults);
    let Resolutions { raw, five_minutes, one_hour } = &thanos.compactor.retention;
    for (field, period) in [("raw", raw), ("fiveMinutes", five_minutes), ("oneHour", one_hour)] {
        optional(&format!("thanos.compactor.retention.{field}"), period, retention, faults);
    }
    // Without downsampling, what is meant to outlive the raw samples would never be made.
    let [raw, coarser @ ..] = spec.bucket_retentions();
    let outlives_raw = raw.is_some_and(|raw| coarser.iter().any(|period| period.is_none_or(|period| period > raw)));
    if outlives_raw && !spec.downsamples() {
        faults.add("thanos.compactor.retention", "downsampling needs raw for at least 40h, and fiveMinutes for 10d");
    }

    let sidecar = &thanos.sidecar;
    let of_pod = [
        ("nodeSelector", sidecar.node_selector.is_empty()),
        ("tolerations", sidecar.tolerations.is_empty()),
        ("priorityClassName", sidecar.priority_class_name.is_empty()),
        ("labels", sidecar.labels.is_empty()),
        ("annotations", sidecar.annotations.is_empty()),
    ];
    for (field, _) in of_pod.into_iter().filter(|(_, is_empty)| !is_empty) {
        faults.add(
            format!("thanos.sidecar.{field}"),
            format!("the sidecar runs in Prometheus's pod; use prometheus.{field}"),
        );
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::validate::faulty_paths;

    #[test]
    fn a_resolution_that_would_never_be_made_is_refused() {
        let is_valid =
            |periods: Value| faulty_paths(json!({"thanos": {"compactor": {"retention": periods}}})).is_empty();
        assert!(is_valid(json!({"raw": "2d", "fiveMinutes": "10d"})));
        assert!(is_valid(json!({"raw": "1d", "fiveMinutes": "1d", "oneHour": "1d"})));
        assert!(!is_valid(json!({"raw": "1d"})) && !is_valid(json!({"raw": "7d", "fiveMinutes": "7d"})));
    }
}
