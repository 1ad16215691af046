//! What `dropRarelyUsed` drops. Narthex's own alerts and dashboards read none of it.

use serde_json::Value;

use crate::monitors::relabel::filter;

/// Their sums and counts stay, and so do the buckets of `apiserver_request_sli_duration_seconds`.
const API_SERVER_BUCKETS: &str = "(apiserver_(admission|cache|flowcontrol|response|storage|watch)_.+|\
    apiserver_request_(body_size_bytes|duration_seconds|filter_duration_seconds)|\
    (authentication|authorization|etcd_request|field_validation|rest_client|workqueue)_.+)_bucket";
const KUBELET_BUCKETS: &str = "(csi_operations|kubelet_http_requests_duration|storage_operation_duration)_seconds_bucket|\
    (authentication|rest_client|workqueue)_.+_bucket";
const CONTAINER_SERIES: &str = "container_(blkio_.+|cpu_load_.+|file_descriptors|last_seen|sockets|spec_.+|tasks_state|\
    threads_max|ulimits_soft|memory_(failures_total|failcnt|mapped_file)|\
    fs_(io_.+|read_seconds_total|write_seconds_total|reads_merged_total|writes_merged_total|sector_.+))";

/// For the job with this field.
pub fn of(field: &str) -> Vec<Value> {
    let by_name = |pattern| filter("drop", &["__name__"], pattern);
    match field {
        "apiServer" => vec![by_name(API_SERVER_BUCKETS)],
        "kubelet" => vec![by_name(KUBELET_BUCKETS)],
        // The second drops the node's own services and the sums of its slices. The whole node, `/`, stays.
        "cadvisor" => vec![by_name(CONTAINER_SERIES), filter("drop", &["id", "pod"], "/.+;")],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::testing::{rendered_with, with_stack};
    use crate::render::{Inputs, alerts};

    #[test]
    fn no_alert_or_dashboard_of_ours_reads_what_is_dropped() {
        let spec = json!({"recommended": true, "grafana": {"enabled": true}});
        let content =
            json!([with_stack(spec.clone(), alerts::default_alerts), rendered_with(spec, &Inputs::default())]);
        let content = content.to_string();
        assert!(content.contains("apiserver_request_sli_duration_seconds_bucket"));
        let dropped = format!("^({API_SERVER_BUCKETS}|{KUBELET_BUCKETS}|{CONTAINER_SERIES})$");
        let dropped = regex::Regex::new(&dropped).unwrap();
        let mut names = content.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        assert_eq!(names.find(|name| dropped.is_match(name)), None);
    }
}
