//! Scaling a workload on CPU or on a query.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::workload::section;
use super::{Data, is_default};
use crate::syntax::text;

section! {
    Autoscaler {
        /// The entry's name.
        name: String,
        /// hpav2, the default, writes a HorizontalPodAutoscaler. keda writes a ScaledObject, and needs KEDA installed.
        #[serde(rename = "type")]
        kind: ScalerKind,
        /// A workload in the cluster's namespace. Of Narthex's own, only CLUSTER-thanos-query can be one.
        target: Target,
        /// At least 1, which is the default.
        min_replicas: u32 = 1,
        /// Default 2.
        max_replicas: u32 = 2,
        /// The average CPU use to hold, in percent of the pods' requests. It needs metrics-server. Default 80 when
        /// there is no query.
        #[serde(skip_serializing_if = "is_default")]
        cpu_utilization: Option<u32>,
        /// PromQL that gives one number: the load of the whole workload.
        #[serde(skip_serializing_if = "is_default")]
        query: String,
        /// The load for one replica: a result of 450 and a threshold of 100 ask for 5.
        #[serde(skip_serializing_if = "is_default")]
        threshold: String,
        #[serde(skip_serializing_if = "is_default")]
        source: QuerySource,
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
        /// The workload's name.
        name: String,
    }
}

section! {
    /// Another Prometheus to ask, in place of the cluster's own.
    QuerySource {
        /// Its address.
        #[serde(skip_serializing_if = "is_default")]
        url: String,
        /// A Secret with the keys token and ca.crt, or username and password.
        #[serde(skip_serializing_if = "is_default")]
        secret: String,
    }
}

impl Autoscaler {
    pub fn has_query(&self) -> bool {
        !self.query.is_empty()
    }

    pub fn cpu_target(&self) -> Option<u32> {
        self.cpu_utilization.or((!self.has_query()).then_some(80))
    }

    pub fn needs_adapter(&self) -> bool {
        self.kind == ScalerKind::Hpav2 && self.has_query()
    }
}

/// The content of a source's Secret.
#[derive(Clone, Default)]
pub struct Login {
    pub token: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub authority: Option<String>,
    /// A credential ended in a newline, which is not part of it.
    pub was_trimmed: bool,
}

impl Login {
    pub const TOKEN: &str = "token";
    pub const USERNAME: &str = "username";
    pub const PASSWORD: &str = "password";
    pub const AUTHORITY: &str = "ca.crt";

    pub fn from_secret(data: &Data) -> Self {
        let read = |key: &str| Some(text::value(data.get(key)?)).filter(|value| !value.is_empty());
        let differs = |key: &&str| read(key).zip(data.get(*key)).is_some_and(|(value, raw)| value.as_bytes() != raw);
        Self {
            was_trimmed: [Self::TOKEN, Self::USERNAME, Self::PASSWORD].iter().any(differs),
            token: read(Self::TOKEN),
            username: read(Self::USERNAME),
            password: read(Self::PASSWORD),
            authority: read(Self::AUTHORITY),
        }
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").finish_non_exhaustive()
    }
}
