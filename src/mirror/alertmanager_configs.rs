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
        let snapshot = self.served(guards).await?;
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

    /// In the first API version that is served.
    async fn served(&self, guards: &mut WatchGuards) -> Option<Arc<Snapshot>> {
        let mut found = None;
        for api_version in KIND.api_versions() {
            let query = Query::all(Kind { api_version, ..KIND.api_kind() });
            if found.insert(self.on_demand.read(query, extract, guards).await?).is_served {
                break;
            }
        }
        found
    }
}

fn extract(object: &Object) -> Option<Value> {
    Some(json!({
        "uid": object.uid(),
        "generation": object.generation(),
        "created": object.json["metadata"]["creationTimestamp"],
        "labels": object.labels(),
        "spec": object.spec().to_string(),
    }))
}
