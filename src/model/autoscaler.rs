//! Scaling a workload on CPU or on a query.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use super::workload::section;

section! {
    Autoscaler {
        name: String,
        /// hpav2 (default) or keda.
        #[serde(rename = "type")]
        kind: ScalerKind,
        target: Target,
        /// Default 1.
        min_replicas: u32 = 1,
        /// Default 2.
        max_replicas: u32 = 2,
        /// The average CPU use to hold, in percent of the pods' requests. Default 80 when there is no query.
        #[serde(skip_serializing_if = "is_default")]
        cpu_utilization: Option<u32>,
        /// PromQL that gives one number: the load of the whole workload.
        #[serde(skip_serializing_if = "is_default")]
        query: String,
        /// The share of the query's result that one replica should carry.
        #[serde(skip_serializing_if = "is_default")]
        threshold: String,
        #[serde(skip_serializing_if = "is_default")]
        source: Source,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScalerKind {
    #[default]
    Hpav2,
    Keda,
    #[serde(untagged)]
    #[schemars(skip)]
    Unknown(String),
}

section! {
    /// A workload in the cluster's namespace.
    Target {
        /// Deployment (default) or StatefulSet.
        kind: String = "Deployment".into(),
        name: String,
    }
}

section! {
    /// Another Prometheus to ask, in place of the cluster's own.
    Source {
        #[serde(skip_serializing_if = "is_default")]
        url: String,
        /// A Secret with the keys token and ca.crt, or username and password.
        #[serde(skip_serializing_if = "is_default")]
        secret: String,
    }
}
