//! Questions about a cluster's pods and Secrets that several layers ask.

use std::sync::Arc;

use super::store::{Live, Store};
use crate::model::cluster::ClusterId;
use crate::model::object::Key;
use crate::model::{kinds, labels};

impl Store {
    /// The pods of one of the cluster's StatefulSets, in name order.
    pub fn pods_of(&self, cluster: &ClusterId, set: &Key) -> Vec<Arc<Live>> {
        let mut pods = self.list(kinds::POD, cluster);
        pods.retain(|pod| pod.stateful_set().as_ref() == Some(set));
        pods
    }

    /// Those of them that can be asked.
    pub fn serving_pods_of(&self, cluster: &ClusterId, set: &Key) -> Vec<Arc<Live>> {
        let mut pods = self.pods_of(cluster, set);
        pods.retain(|pod| pod.is_serving());
        pods
    }

    /// The cluster's Secrets of one `labels::ROLE_*`, without those that are going.
    pub fn secrets(&self, cluster: &ClusterId, role: &str) -> Vec<Arc<Live>> {
        let mut secrets = self.list(kinds::SECRET, cluster);
        secrets.retain(|secret| secret.label(labels::ROLE) == role && !secret.is_terminating());
        secrets
    }
}
