//! What delivery tells the cluster's status, and the events for rejected objects.

use std::sync::Arc;

use futures::StreamExt;
use tokio::task::JoinSet;
use tracing::warn;

use super::compiler::Compiler;
use super::ledger::EntryId;
use super::publisher::Publisher;
use crate::controller::catalog::api_kind;
use crate::controller::events::{self, Event};
use crate::controller::status::{condition, digest};
use crate::metrics::METRICS;
use crate::model::clip;
use crate::model::cluster::ClusterId;
use crate::model::object::Key;
use crate::model::status::{CONFIG_LOADED, Condition, MONITORS_VALID, MonitorCounts, Problem, Replica, Truth};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub loaded_generation: i64,
    pub monitors: MonitorCounts,
    pub replicas: Vec<Replica>,
    pub conditions: Vec<Condition>,
    pub problems: Vec<Problem>,
}

impl Report {
    pub fn of(publisher: &Publisher) -> Self {
        let compiler = &publisher.compiler;
        let (monitors, validity) = monitors(compiler);
        let mut problems: Vec<_> = publisher.obstacle.iter().cloned().collect();
        if let Some(fault) = compiler.faults.get(&EntryId::Main) {
            problems.push(Problem::stalled(
                crate::model::component::Component::Prometheus.name(),
                "ConfigRefused",
                format!("the main config: {fault}"),
            ));
        }
        if let Some(fault) = compiler.faults.get(&EntryId::Additional) {
            let running = if compiler.ledger.get(&EntryId::Additional).is_some() {
                ". Its last good version keeps running"
            } else {
                ""
            };
            let message = format!("prometheus.additionalScrapeConfigsSecret: {fault}{running}");
            problems.push(Problem::stalled("additional-scrape-configs", "Rejected", message));
        }
        if !compiler.remote_write_faults.is_empty() {
            problems.push(Problem::stalled("remote-write", "Rejected", compiler.remote_write_faults.to_string()));
        }
        Self {
            loaded_generation: publisher.loaded_generation,
            replicas: publisher.fleet.replicas(),
            conditions: vec![loading(publisher), validity],
            monitors,
            problems,
        }
    }
}

fn loading(publisher: &Publisher) -> Condition {
    let loaded = publisher.fleet.loaded() == u64::MAX && publisher.obstacle.is_none();
    match (publisher.refusing(), publisher.fleet.unreachable()) {
        (Some(pod), _) => condition(
            CONFIG_LOADED,
            Truth::False,
            "Refused",
            &format!("pod {pod} refused the config. Its log says why"),
        ),
        _ if !loaded => {
            condition(CONFIG_LOADED, Truth::False, "Loading", "not every replica has loaded the current config")
        }
        (_, Some(why)) => condition(CONFIG_LOADED, Truth::Unknown, "Unreachable", &why),
        _ => condition(CONFIG_LOADED, Truth::True, "Loaded", "every ready replica has loaded the current config"),
    }
}

fn monitors(compiler: &Compiler) -> (MonitorCounts, Condition) {
    let faulty = || {
        compiler.faults.iter().filter_map(|(entry, fault)| match entry {
            EntryId::Monitor(id) => Some((id, fault, compiler.ledger.get(entry).is_some())),
            _ => None,
        })
    };
    let stale = faulty().filter(|(.., running)| *running).count();
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    let counts = MonitorCounts {
        active: count(compiler.ledger.monitor_count() - stale),
        stale: count(stale),
        rejected: count(faulty().count() - stale),
    };
    let validity = match digest(faulty().map(|(id, fault, _)| format!("{id}: {}", clip(fault, 400)))).as_str() {
        "" => condition(MONITORS_VALID, Truth::True, "Valid", "every selected monitor and rule is valid"),
        faults => condition(MONITORS_VALID, Truth::False, "Rejected", faults),
    };
    (counts, validity)
}

/// Sets the gauges of a cluster's monitors, or removes them.
pub fn export(id: &ClusterId, counts: Option<&MonitorCounts>) {
    let values = counts.map(|counts| [counts.active, counts.stale, counts.rejected]);
    for (index, state) in ["active", "stale", "rejected"].into_iter().enumerate() {
        let labels = vec![("cluster", id.to_string()), ("state", state.to_owned())];
        match values {
            Some(values) => drop(METRICS.monitors.get_or_create(&labels).set(values[index].into())),
            None => drop(METRICS.monitors.remove(&labels)),
        }
    }
}

/// Gives each newly rejected object one Warning event, without holding delivery up.
pub fn warn_of_rejections(compiler: &mut Compiler, background: &mut JoinSet<()>) {
    let mut rejections = Vec::new();
    for entry in std::mem::take(&mut compiler.newly_faulty) {
        let (EntryId::Monitor(id), Some(fault)) = (&entry, compiler.faults.get(&entry)) else { continue };
        let Some(monitor) = compiler.mirror.catalog.get(id).filter(|_| !compiler.ledger.is_suspected(&entry)) else {
            continue;
        };
        warn!(object = %id, fault, "rejected");
        let message = format!("rejected by MonitoringCluster {}: {fault}", compiler.id);
        rejections.push((Key::new(api_kind(id.kind), &id.namespace, &id.name), monitor.source, message));
    }
    if rejections.is_empty() {
        return;
    }
    let mirror = Arc::clone(&compiler.mirror);
    background.spawn(async move {
        let publish = |(about, source, message): (Key, Arc<crate::controller::catalog::Source>, String)| {
            let kube = &mirror.kube;
            async move {
                let occasion = &source.generation.to_string();
                let event = Event {
                    about: &about,
                    uid: &source.uid,
                    warning: true,
                    reason: "Rejected",
                    message: &message,
                    occasion,
                };
                events::publish(kube, event).await;
            }
        };
        futures::stream::iter(rejections).for_each(publish).await;
    });
}
