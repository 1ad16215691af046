//! The objects that a change would stop, from what runs before it and after it.

use std::collections::{BTreeMap, BTreeSet};

use crate::compile::{EntryId, Preview};
use crate::monitors::{MonitorId, MonitorReport, MonitorState};
use crate::plan::Routed;

/// What is kept of a preview, which is large.
#[derive(Default)]
pub struct Running {
    monitors: BTreeMap<MonitorId, MonitorReport>,
    /// Of the remote writes and the hand-written jobs.
    remarks: BTreeSet<String>,
    has_remote_write: bool,
    uses_ruler: bool,
}

impl Running {
    pub fn in_preview(preview: &Preview) -> Self {
        let monitors = preview.reports().map(|report| (report.id.clone(), report)).collect();
        Self { monitors, ..Self::of_spec(preview) }
    }

    /// Without the monitors.
    pub fn of_spec(preview: &Preview) -> Self {
        let (spec, found) = (preview.stack().spec, preview.remarks());
        let of_jobs = found.jobs.iter().map(ToString::to_string).chain(preview.fault_of_additional().cloned());
        let mut remarks = BTreeSet::from_iter(of_jobs.map(|why| format!("hand-written jobs would be rejected: {why}")));
        remarks.extend(found.remote_writes.iter().map(|why| format!("a remote write would send nothing: {why}")));
        remarks.extend(found.connections.iter().map(|why| format!("an entry would be left out: {why}")));
        let own = [EntryId::Main, EntryId::Additional].into_iter().filter_map(|id| found.warnings.get(&id));
        remarks.extend(own.flatten().cloned());
        Self {
            monitors: BTreeMap::new(),
            remarks,
            has_remote_write: !spec.prometheus.remote_write.is_empty(),
            uses_ruler: spec.uses_ruler(),
        }
    }

    /// One line for each object.
    pub fn stopped_by(&self, then: &Self) -> Vec<String> {
        let leaves_remote_write = self.has_remote_write && then.has_remote_write && !self.uses_ruler && then.uses_ruler;
        let describe = |before: &MonitorReport| {
            let fate = fate(before, then.monitors.get(&before.id), leaves_remote_write)?;
            Some(line(&before.id, &fate))
        };
        self.monitors.values().filter_map(describe).chain(then.remarks.difference(&self.remarks).cloned()).collect()
    }
}

fn line(id: &MonitorId, fate: &str) -> String {
    format!("{} {}/{} {fate}", id.kind, id.namespace, id.name)
}

/// One line for each AlertmanagerConfig that would stop, or start to notify people.
pub fn of_routes(before: &[Routed], after: &[Routed]) -> Vec<String> {
    let after = BTreeMap::from_iter(after.iter().map(|routed| (&routed.report.id, &routed.report)));
    let describe = |Routed { report: before, .. }: &Routed| {
        let after = after.get(&before.id)?;
        let starts =
            after.state == MonitorState::Active && !matches!(before.state, MonitorState::Active | MonitorState::Stale);
        let fate =
            if starts { "would be loaded, and start to notify".into() } else { fate(before, Some(after), false)? };
        Some(line(&before.id, &fate))
    };
    before.iter().filter_map(describe).collect()
}

fn fate(before: &MonitorReport, after: Option<&MonitorReport>, leaves_remote_write: bool) -> Option<String> {
    if !matches!(before.state, MonitorState::Active | MonitorState::Stale) {
        return None;
    }
    let Some(after) = after else { return Some("would stop with Prometheus".into()) };
    match after.state {
        MonitorState::NotSelected(_) => Some(format!("would no longer be selected: {}", after.message)),
        MonitorState::Rejected => Some(format!("would be rejected, and stop: {}", after.message)),
        MonitorState::Stale if before.state == MonitorState::Active => {
            Some(format!("would be rejected, and its last good version run: {}", after.message))
        }
        _ if leaves_remote_write && after.rules > 0 => {
            Some("would be evaluated by Thanos Ruler, so its series would no longer reach any remote write".into())
        }
        _ => {
            let new = after.warnings.iter().find(|warning| !before.warnings.contains(warning));
            new.map(|warning| format!("would get a warning: {warning}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitors::MonitorKind;
    use crate::monitors::Unselected;

    fn running(state: MonitorState, uses_ruler: bool) -> Running {
        let id = MonitorId::new(MonitorKind::PrometheusRule, "shop", "tills");
        let report =
            MonitorReport { id: id.clone(), state, message: "why".into(), jobs: vec![], rules: 1, warnings: vec![] };
        Running { monitors: [(id, report)].into(), has_remote_write: true, uses_ruler, ..Running::default() }
    }

    #[test]
    fn only_what_runs_now_can_be_stopped() {
        let change = |before, after| running(before, false).stopped_by(&running(after, false));
        let (active, unselected) = (MonitorState::Active, MonitorState::NotSelected(Unselected::Labels));
        assert_eq!(change(active, unselected), ["PrometheusRule shop/tills would no longer be selected: why"]);
        assert!(change(MonitorState::Stale, MonitorState::Rejected)[0].contains("rejected, and stop"));
        assert!(change(MonitorState::Rejected, unselected).is_empty() && change(active, active).is_empty());
        assert!(running(active, false).stopped_by(&running(active, true))[0].contains("no longer reach any remote"));
        assert!(running(active, true).stopped_by(&running(active, true)).is_empty());
    }
}
