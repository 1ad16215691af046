//! Numbered monitors, for unit tests.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::entry::{EntryId, Output};
use super::versions::Versions;
use crate::mirror::monitors::{MonitorId, Source};
use crate::model::component::OLDEST_PROMETHEUS;
use crate::monitors::{self, Context, MonitorKind, Unchecked};

pub fn id(number: usize) -> EntryId {
    EntryId::Monitor(MonitorId::new(MonitorKind::ServiceMonitor, "team-namespace", &format!("monitor-{number}")))
}

pub fn admit(versions: &mut Versions, number: usize, path: &str) -> Result<(), String> {
    let relabeling = json!({"action": "drop", "sourceLabels": ["__name__"], "regex": "go_.*"});
    let endpoint = json!({"port": "metrics", "path": path, "metricRelabelings": [relabeling]});
    let spec =
        json!({"selector": {"matchLabels": {"app": format!("app-{number}")}}, "endpoints": [endpoint]}).to_string();
    let context = Context {
        version: OLDEST_PROMETHEUS,
        scrape_interval: Duration::from_secs(30),
        file_access: false,
        waives_costs: false,
        references: &Unchecked,
    };
    let compiled =
        monitors::compile(MonitorKind::ServiceMonitor, "team-namespace", &format!("monitor-{number}"), &spec, &context);
    let source = Arc::new(Source { uid: "uid".into(), generation: 1, spec: spec.into() });
    versions.admit(&id(number), source, Output { main_file: None, parts: vec![compiled.unwrap()] }, true)
}
