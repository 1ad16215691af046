//! What a member has last heard from its hub, and the remote write that follows from it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Upstream;
use super::protocol::WRITE_PATH;
use super::settings::{MemberSettings, any_of};
use crate::model::cluster::ClusterId;
use crate::model::object::{Key, Object};
use crate::model::{kinds, labels};
use crate::syntax::write_request::CLUSTER_LABEL;

/// The name of the remote write to the hub.
pub const HUB_WRITE: &str = "hub";
/// The keys of the member's Secret that Prometheus's config is made from.
pub const KEY: &str = "key";
pub const AUTHORITY: &str = "ca.crt";
/// After `<cluster>-`.
pub const SECRET_SUFFIX: &str = "upstream";

/// A stored format. It holds nothing secret, and is an annotation, so that the mirror has it without a read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Link {
    pub url: String,
    pub member: String,
    /// What `upstream` said when it last named this hub. While it names another, that hub gains no right.
    pub token_secret: String,
    pub is_managed: bool,
    /// The spec has been without an upstream since. Only this hub's own invitation brings the link back.
    pub has_left: bool,
    /// Without one, the system's authorities are trusted.
    pub has_authority: bool,
    pub send: bool,
    pub merges_replicas: bool,
    pub settings: MemberSettings,
}

pub fn secret_key(cluster: &ClusterId) -> Key {
    cluster.child(kinds::SECRET, SECRET_SUFFIX)
}

impl Link {
    /// None before the join.
    pub fn stored_in(secret: &Object) -> Option<Self> {
        serde_json::from_str(secret.annotation(labels::LINK)).ok()
    }

    pub fn may_manage(&self, upstream: &Upstream) -> bool {
        upstream.managed && (self.is_managed || self.token_secret == upstream.token_secret)
    }

    /// In the shape of `prometheus.remoteWrite`. None while nothing is to be sent.
    pub fn remote_write(&self, cluster: &ClusterId, upstream: &Upstream) -> Option<Value> {
        let secret = secret_key(cluster).name;
        let mut entry = json!({
            "name": HUB_WRITE,
            "url": format!("{}{WRITE_PATH}", self.url),
            "followRedirects": false,
            "authorization": {"credentials": {"name": secret, "key": KEY}},
            "metadataConfig": {"send": false},
            "queueConfig": {"retryOnRateLimit": true, "maxBackoff": "5s", "maxShards": 16},
            "writeRelabelConfigs": self.relabelings(),
        });
        if self.has_authority {
            entry["tlsConfig"] = json!({"ca": {"secret": {"name": secret, "key": AUTHORITY}}});
        }
        if !upstream.proxy_url.is_empty() {
            entry["proxyUrl"] = json!(upstream.proxy_url);
        }
        self.send.then_some(entry)
    }

    fn relabelings(&self) -> Vec<Value> {
        let mut steps = Vec::new();
        for (action, patterns) in [("keep", &self.settings.keep), ("drop", &self.settings.drop)] {
            if !patterns.is_empty() {
                steps.push(json!({"sourceLabels": ["__name__"], "regex": any_of(patterns), "action": action}));
            }
        }
        if !self.merges_replicas {
            // Two replicas would double every sum, so only the first of each shard sends.
            steps.push(json!({"sourceLabels": [labels::PROMETHEUS_REPLICA], "regex": ".*-0", "action": "keep"}));
            steps.push(json!({"regex": labels::PROMETHEUS_REPLICA, "action": "labeldrop"}));
        }
        // An external label would yield to a series' own.
        steps.push(json!({"sourceLabels": [CLUSTER_LABEL], "regex": "(.+)", "targetLabel": "exported_cluster"}));
        steps.push(json!({"targetLabel": CLUSTER_LABEL, "replacement": self.member}));
        steps
    }
}
