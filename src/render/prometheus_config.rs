//! Prometheus's main configuration file, and the layout of the directory that holds it.

use serde_json::{Value, json};

use super::pod::given;
use super::receivers::{Receiver, receivers};
use super::stack::Stack;
use crate::model::{StringMap, labels};
use crate::monitors::{Connections, relabel};
use crate::syntax::{duration, yaml};

pub const CONFIG_DIRECTORY: &str = "/etc/narthex";
pub const MAIN_FILE: &str = "prometheus.yaml";
pub const RULE_FILE_PREFIX: &str = "rules-";
pub const JOB_FILE_PREFIX: &str = "jobs-";
/// The list of Secrets is fixed, so that growth never changes the pod template.
pub const CONFIG_SECRETS: usize = 64;
pub const REPLICA_LABEL: &str = labels::PROMETHEUS_REPLICA;

/// The name, after `<cluster>-`, of one config Secret of the workload `<cluster>-<workload>`.
pub fn secret_suffix(workload: &str, slot: usize) -> String {
    format!("{workload}-config-{slot:02}")
}

/// Projects a workload's config Secrets into one directory. The pod waits for the first, which is written last.
pub(super) fn config_volume(stack: &Stack, workload: &str) -> Value {
    let source = |slot| {
        let name = stack.id.child_name(&secret_suffix(workload, slot));
        json!({"secret": {"name": name, "optional": slot > 0}})
    };
    let sources: Vec<_> = (0..CONFIG_SECRETS).map(source).collect();
    json!({"name": "config", "projected": {"sources": sources}})
}

/// The labels of all that leaves the cluster, apart from the replica's.
pub fn external_labels(stack: &Stack) -> StringMap {
    let mut labels = StringMap::from([("prometheus".to_owned(), stack.id.to_string())]);
    labels.extend(stack.spec.prometheus.external_labels.clone());
    labels
}

/// The main file of every shard. Jobs and rules are in files beside it.
pub fn main_file(stack: &Stack, remote_write: Vec<Value>, connections: &Connections) -> String {
    let settings = &stack.spec.prometheus;
    let mut labels = json!({});
    for (name, value) in external_labels(stack) {
        // Prometheus expands environment variables in these values.
        labels[name] = json!(value.replace('$', "$$"));
    }
    labels[REPLICA_LABEL] = json!("${POD_NAME}");
    let mut config = json!({
        "global": {
            "scrape_interval": duration::format(stack.spec.scrape_interval()),
            "evaluation_interval": duration::format(stack.spec.evaluation_interval()),
            "external_labels": labels,
            // Every job sees every discovered target, so remembering the dropped ones costs jobs times targets.
            "keep_dropped_targets": 1,
        },
        "rule_files": [format!("{CONFIG_DIRECTORY}/{RULE_FILE_PREFIX}*.yaml")],
        "scrape_config_files": [format!("{CONFIG_DIRECTORY}/{JOB_FILE_PREFIX}*.yaml")],
    });
    if let Some(timeout) = given(&settings.scrape_timeout) {
        config["global"]["scrape_timeout"] = json!(timeout);
    }
    if stack.spec.takes_samples_out_of_order() {
        config["storage"] = json!({"tsdb": {"out_of_order_time_window": settings.out_of_order_time_window}});
    }
    let alertmanagers: Vec<_> = receivers(stack, connections).iter().map(Receiver::for_prometheus).collect();
    if !alertmanagers.is_empty() {
        // Without the replica's label, Alertmanager sees that both replicas send the same alert.
        let mut relabelings = vec![json!({"action": "labeldrop", "regex": REPLICA_LABEL})];
        relabelings.extend(relabel::native(&settings.alert_relabelings));
        config["alerting"] = json!({"alert_relabel_configs": relabelings, "alertmanagers": alertmanagers});
    }
    if !remote_write.is_empty() && !stack.spec.takeover.side_by_side {
        config["remote_write"] = json!(remote_write);
    }
    if !connections.remote_read.is_empty() {
        config["remote_read"] = json!(connections.remote_read);
    }
    yaml::to_string(&config)
}
