//! Numbered entries and their versions, for unit tests.

use std::sync::Arc;

use serde_json::Value;

use super::entry::{EntryId, Version};
use super::sources;
use crate::monitors::{MonitorId, MonitorKind, Policy, Source, Unchecked};

pub fn id(number: usize) -> EntryId {
    job("team-namespace", number)
}

pub fn job(namespace: &str, number: usize) -> EntryId {
    EntryId::Monitor(MonitorId::new(MonitorKind::ServiceMonitor, namespace, &format!("monitor-{number}")))
}

pub fn rule(namespace: &str, number: usize) -> EntryId {
    EntryId::Monitor(MonitorId::new(MonitorKind::PrometheusRule, namespace, &format!("rule-{number}")))
}

pub fn compiled(id: &EntryId, spec: &Value) -> Version {
    let source = Arc::new(Source { uid: "uid".into(), generation: 1, spec: spec.to_string().into() });
    let policy = Policy::new("ns", &Default::default(), &Default::default());
    let context = policy.context("ns", &Unchecked);
    let output = sources::compile(id, &source, &id.monitor().unwrap().namespace, &context).unwrap();
    Version::new(source, output)
}

/// A version without any text, whose source is that of this generation.
pub fn version(generation: i64, hash: u64, weight: usize) -> Version {
    let source = Arc::new(Source { uid: "uid".into(), generation, spec: "".into() });
    Version { source, output: Arc::default(), hash, weight, may_loop: false }
}
