//! Tells of the AlertmanagerConfigs: their owners by events and bindings, and the cluster's status by their reports.

use std::collections::BTreeSet;
use std::time::Duration;

use tracing::warn;

use crate::controller::write::Writer;
use crate::controller::write::events::{self, Event};
use crate::controller::write::verdicts::Verdict;
use crate::model::cluster::ClusterId;
use crate::monitors::{MonitorId, MonitorState, Reader};
use crate::plan::Routed;

/// The pass waits for them.
const MOST_EVENTS: usize = 10;
const UNTIL_MORE_EVENTS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Routing {
    /// The selected objects, as they were last known.
    pub selected: Vec<Routed>,
    /// The faults that have had their event, by generation.
    told: BTreeSet<(MonitorId, i64, String)>,
}

impl Routing {
    /// Returns when to come back for further events.
    pub async fn tell(&mut self, writer: &Writer, cluster: &ClusterId, mut all: Vec<Routed>) -> Option<Duration> {
        all.retain(|routed| !matches!(routed.report.state, MonitorState::NotSelected(_)));
        let verdict = |Routed { report, source }: &Routed| {
            (report.id.clone(), Verdict::new(source.generation, report.state, &report.message))
        };
        writer.verdicts.post(cluster, Reader::Alertmanager, all.iter().map(verdict).collect());

        let fault = |Routed { report, source }: &Routed| (report.id.clone(), source.generation, report.message.clone());
        let faulty = || all.iter().filter(|routed| routed.report.state != MonitorState::Active);
        self.told = &self.told & &faulty().map(fault).collect();
        let untold = Vec::from_iter(faulty().filter(|routed| !self.told.contains(&fault(routed))));
        for routed @ Routed { report, source } in untold.iter().take(MOST_EVENTS) {
            warn!(object = %report.id, fault = report.message, "rejected");
            events::publish(&writer.kube, Event::rejection(cluster, &report.id, source, &report.message)).await;
            self.told.insert(fault(routed));
        }
        let again = (untold.len() > MOST_EVENTS).then_some(UNTIL_MORE_EVENTS);
        self.selected = all;
        again
    }
}
