//! MonitoringClusters, read and written as resources.

use serde_json::{Value, json};

use super::{Json, World, eventually, kube};

impl World {
    /// Applies a MonitoringCluster, as `kubectl apply` would.
    #[track_caller]
    pub fn apply_cluster(&self, name: &str, spec: Value) {
        let (version, kind) = ("narthex.dev/v1beta1", "MonitoringCluster");
        self.apply(json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}));
    }

    /// Returns the MonitoringCluster, once its current generation is installed.
    #[track_caller]
    pub fn wait_installed(&self, cluster: &str) -> Value {
        self.wait_observed(cluster, "Installed", |cluster| cluster["status"]["state"] == "Installed")
    }

    /// Returns the condition, once the current generation has it. An empty `reason` accepts any.
    #[track_caller]
    pub fn wait_condition(&self, cluster: &str, kind: &str, status: &str, reason: &str) -> Value {
        let cluster = self.wait_observed(cluster, &format!("{kind}={status} {reason}"), |cluster| {
            let condition = cluster.condition(kind);
            condition["status"] == status && (reason.is_empty() || condition["reason"] == reason)
        });
        cluster.condition(kind).clone()
    }

    #[track_caller]
    fn wait_observed(&self, name: &str, what: &str, accept: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("the cluster {name} to be {what}"), || {
            let cluster = kube().fetch("monitoringclusters", &self.ns, name).map_err(|error| error.to_string())?;
            let (generation, status) = (&cluster["metadata"]["generation"], &cluster["status"]);
            if status["observedGeneration"] == *generation && accept(&cluster) {
                Ok(cluster)
            } else {
                Err(format!("generation {generation} with status {status}"))
            }
        })
    }
}
