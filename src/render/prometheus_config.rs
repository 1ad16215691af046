//! Prometheus's main configuration file, and the layout of the directory that holds it.

use serde_json::{Value, json};

use super::{Stack, jobs};
use crate::syntax::{duration, yaml};

pub const CONFIG_DIRECTORY: &str = "/etc/narthex";
pub const MAIN_FILE: &str = "prometheus.yaml";
pub const RULE_FILE_PREFIX: &str = "rules-";
pub const JOB_FILE_PREFIX: &str = "jobs-";
/// The list of Secrets is fixed, so that growth never changes the pod template.
pub const CONFIG_SECRETS: usize = 64;
/// With several shards, rules are delivered to this workload and not to Prometheus.
pub const RULER: &str = "thanos-ruler";
pub const RULER_PORT: u16 = 10902;
pub const REPLICA_LABEL: &str = "prometheus_replica";

/// The name, after `<cluster>-`, of one config Secret of the workload `<cluster>-<workload>`.
pub fn secret_suffix(workload: &str, index: usize) -> String {
    format!("{workload}-config-{index:02}")
}

/// Projects a workload's config Secrets into one directory. The pod waits for the first, which is written last.
pub(super) fn config_volume(stack: &Stack, workload: &str) -> Value {
    let sources: Vec<_> = (0..CONFIG_SECRETS)
        .map(|index| json!({"secret": {"name": stack.id.child_name(&secret_suffix(workload, index)), "optional": index > 0}}))
        .collect();
    json!({"name": "config", "projected": {"sources": sources}})
}

/// The main file of every shard. Jobs and rules are in files beside it.
pub fn main_file(stack: &Stack, remote_write: Vec<Value>) -> String {
    let interval = duration::format(stack.spec.scrape_interval());
    let mut external_labels = json!({"prometheus": stack.id.to_string()});
    for (name, value) in &stack.spec.prometheus.external_labels {
        // Prometheus expands environment variables in these values.
        external_labels[name] = json!(value.replace('$', "$$"));
    }
    external_labels[REPLICA_LABEL] = json!("${POD_NAME}");
    let mut config = json!({
        "global": {
            "scrape_interval": interval,
            "evaluation_interval": interval,
            "external_labels": external_labels,
            // Every job sees every discovered target, so remembering the dropped ones costs jobs times targets.
            "keep_dropped_targets": 1,
        },
        "rule_files": [format!("{CONFIG_DIRECTORY}/{RULE_FILE_PREFIX}*.yaml")],
        "scrape_config_files": [format!("{CONFIG_DIRECTORY}/{JOB_FILE_PREFIX}*.yaml")],
    });
    if !remote_write.is_empty() {
        config["remote_write"] = json!(remote_write);
    }
    yaml::to_string(&config)
}

pub fn built_in_jobs(stack: &Stack) -> Vec<Value> {
    jobs::built_in(stack)
}

/// The spec of a PrometheusRule with Narthex's own alerts, or None when they are all switched off.
pub fn default_alerts(_stack: &Stack) -> Option<Value> {
    None
}
