//! The AlertmanagerConfigs. They are watched only on demand, so that a CRD which can't be listed, as when its
//! conversion webhook is gone, holds up nothing else.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Mirror;
use super::on_demand::WatchGuards;
use crate::k8s::Query;
use crate::k8s::snapshot::Snapshot;
use crate::model::StringMap;
use crate::model::kinds::Kind;
use crate::model::object::{Object, text};
use crate::monitors::{MonitorId, MonitorKind, Source};

const KIND: MonitorKind = MonitorKind::AlertmanagerConfig;

pub struct AlertmanagerConfig {
    pub id: MonitorId,
    pub labels: StringMap,
    pub source: Arc<Source>,
}

impl Mirror {
    /// The oldest first. None while they are not known.
    pub async fn alertmanager_configs(&self, guards: &mut WatchGuards) -> Option<Vec<AlertmanagerConfig>> {
        let (_, snapshot) = self.served(KIND, guards).await?;
        let mut found = Vec::from_iter(&snapshot.by_name);
        found.sort_by_key(|(_, object)| text(&object["created"]));
        let read = |(name, object): (&String, &Value)| {
            let (namespace, name) = name.split_once('/')?;
            let (uid, spec) = (text(&object["uid"]).into(), text(&object["spec"]).into());
            Some(AlertmanagerConfig {
                id: MonitorId::new(KIND, namespace, name),
                labels: serde_json::from_value(object["labels"].clone()).unwrap_or_default(),
                source: Arc::new(Source { uid, generation: object["generation"].as_i64().unwrap_or_default(), spec }),
            })
        };
        Some(found.into_iter().filter_map(read).collect())
    }

    /// The objects of a kind, each with its resource `version` and its `bindings`, in the first API version that is served.
    pub async fn served(&self, kind: MonitorKind, guards: &mut WatchGuards) -> Option<(Kind, Arc<Snapshot>)> {
        let mut found = None;
        for api_version in kind.api_versions() {
            let kind = Kind { api_version, ..kind.api_kind() };
            let (_, snapshot) = found.insert((kind, self.on_demand.read(Query::all(kind), extract, guards).await?));
            if snapshot.is_served {
                break;
            }
        }
        found
    }
}

/// The catalog has the other kinds' specs.
fn extract(object: &Object) -> Option<Value> {
    let mut kept = json!({"version": object.resource_version(), "bindings": object.status()["bindings"]});
    if object.kind.name == KIND.name() {
        kept["uid"] = object.uid().into();
        kept["generation"] = object.generation().into();
        kept["created"] = object.json["metadata"]["creationTimestamp"].clone();
        kept["labels"] = json!(object.labels());
        kept["spec"] = object.spec().to_string().into();
    }
    Some(kept)
}
