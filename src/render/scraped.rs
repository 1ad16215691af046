//! The Service and ServiceMonitor through which Prometheus finds an exporter.

use serde_json::{Value, json};

use super::pod::merged;
use super::stack::Stack;
use crate::model::object::{Object, items};
use crate::model::{StringMap, kinds};

pub const PORT_NAME: &str = "metrics";

/// The pods of one exporter, as Prometheus finds them.
pub struct Scraped<'a> {
    pub name: &'a str,
    pub labels: &'a StringMap,
    pub selector: &'a StringMap,
    pub port: u32,
}

impl Scraped<'_> {
    /// A Service and its ServiceMonitor. The Service has one IP family, or each pod would be scraped twice.
    pub fn objects(&self, stack: &Stack, job_label: &str, mut endpoint: Value) -> [Object; 2] {
        let ports = json!([{"name": PORT_NAME, "port": self.port, "targetPort": self.port}]);
        let service = json!({"spec": {"clusterIP": "None", "selector": self.selector, "ports": ports}});
        endpoint["relabelings"] = json!([&[node_name_as("node")], items(&endpoint["relabelings"])].concat());
        let monitor = json!({"spec": {
            "jobLabel": job_label,
            "selector": {"matchLabels": self.selector},
            "endpoints": [merged(json!({"port": PORT_NAME}), endpoint)],
        }});
        [
            stack.named_object(kinds::SERVICE, self.name, self.labels, service),
            stack.named_object(kinds::SERVICE_MONITOR, self.name, self.labels, monitor),
        ]
    }
}

pub fn node_name_as(label: &str) -> Value {
    json!({"action": "replace", "sourceLabels": ["__meta_kubernetes_pod_node_name"], "targetLabel": label})
}
