//! What delivery tells the cluster's status and Narthex's metrics.

use super::machine::{Standing, Trouble};
use crate::compile::versions::Versions;
use crate::compile::{EntryId, Remarks};
use crate::metrics::METRICS;
use crate::model::clip;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::status::{
    BLOCKED, CONFIG_LOADED, Condition, MONITORS_VALID, MonitorCounts, Problem, REMOTE_WRITE, Replica, Truth, digest,
};
use crate::monitors::{MonitorId, MonitorReport, MonitorState};

/// Its name among the components of the status.
pub const DELIVERY: &str = "delivery";
const ADDITIONAL: &str = "additional-scrape-configs";
const ADDITIONAL_FIELD: &str = "prometheus.additionalScrapeConfigsSecret";
const WARNING: &str = "Warning";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub loaded_generation: i64,
    /// The same, without the replicas that can't be asked.
    pub delivered_generation: i64,
    pub monitors: MonitorCounts,
    pub replicas: Vec<Replica>,
    pub conditions: Vec<Condition>,
    pub problems: Vec<Problem>,
    /// What the condition MonitorsValid names.
    pub faults: Vec<String>,
}

/// An entry whose current version is not in the config.
struct Faulty<'a> {
    id: &'a EntryId,
    why: &'a str,
    has_last_good: bool,
}

impl Report {
    pub(super) fn of(standing: Standing, versions: &Versions, remarks: &Remarks) -> Self {
        let faults = versions.faults().iter();
        let faults: Vec<_> =
            faults.map(|(id, why)| Faulty { id, why, has_last_good: versions.get(id).is_some() }).collect();
        let mut problems = Vec::from_iter(standing.obstacle.clone());
        problems.extend(standing.trouble.as_ref().and_then(|(trouble, pod)| problem(*trouble, pod)));
        problems.extend(faults.iter().filter_map(Faulty::problem));
        problems.extend(remarked(remarks));
        let named = Vec::from_iter(faults.iter().filter_map(|faulty| Some(named(faulty.id.monitor()?, faulty.why))));
        Self {
            loaded_generation: standing.loaded_generation,
            delivered_generation: standing.delivered_generation,
            conditions: vec![loading(&standing), validity(&named)],
            monitors: counts(versions.monitor_count(), &faults),
            replicas: standing.replicas,
            problems,
            faults: named,
        }
    }

    /// With the selected objects that go to Alertmanager instead.
    pub fn with<'a>(mut self, others: impl Iterator<Item = &'a MonitorReport>) -> Self {
        let mut warnings = Vec::new();
        for MonitorReport { id, state, message, warnings: own, .. } in others {
            let MonitorCounts { active, stale, rejected } = &mut self.monitors;
            *match state {
                MonitorState::Active => active,
                MonitorState::Stale => stale,
                MonitorState::Rejected | MonitorState::NotSelected(_) => rejected,
            } += 1;
            self.faults.extend((*state != MonitorState::Active).then(|| named(id, message)));
            warnings.extend(own.first().map(|warning| format!("{id}: {}", clip(warning, 280))));
        }
        self.problems
            .extend((!warnings.is_empty()).then(|| Problem::notice("monitors", WARNING, digest(warnings.into_iter()))));
        self.conditions.retain(|condition| condition.kind != MONITORS_VALID);
        self.conditions.push(validity(&self.faults));
        self
    }

    /// Replicas load a change a moment apart, and just after a write that is not worth a write to the status.
    pub(super) fn is_news_after(&self, told: &Self, has_just_written: bool) -> bool {
        if has_just_written && told.replicas.len() == self.replicas.len() {
            return *told != Self { replicas: told.replicas.clone(), ..self.clone() };
        }
        told != self
    }
}

impl Faulty<'_> {
    /// A monitor's fault is its owner's, and no problem of the cluster.
    fn problem(&self) -> Option<Problem> {
        let why = self.why;
        match self.id {
            EntryId::Monitor(_) => None,
            EntryId::Main => {
                Some(Problem::stalled(Component::Prometheus.name(), "ConfigRefused", format!("the main config: {why}")))
            }
            EntryId::Additional => {
                let meanwhile = if self.has_last_good { ". Its last good version keeps running" } else { "" };
                Some(Problem::stalled(ADDITIONAL, "Rejected", format!("{ADDITIONAL_FIELD}: {why}{meanwhile}")))
            }
        }
    }
}

fn remarked(remarks: &Remarks) -> Vec<Problem> {
    let Remarks { warnings, remote_writes, connections, jobs } = remarks;
    let mut problems = Vec::new();
    if !remote_writes.is_empty() {
        problems.push(Problem::stalled(REMOTE_WRITE, "Rejected", remote_writes.to_string()));
    }
    if !connections.is_empty() {
        problems.push(Problem::stalled("connections", "Rejected", format!("{connections}. That entry is left out")));
    }
    if !jobs.is_empty() {
        problems.push(Problem::stalled(
            ADDITIONAL,
            "Rejected",
            format!("{ADDITIONAL_FIELD}: {jobs}. The other jobs run"),
        ));
    }
    for (component, id) in [(REMOTE_WRITE, EntryId::Main), (ADDITIONAL, EntryId::Additional)] {
        let own = warnings.get(&id).into_iter().flatten();
        problems.extend(own.map(|warning| Problem::notice(component, WARNING, warning)));
    }
    let describe =
        |(id, all): (&EntryId, &Vec<String>)| Some(format!("{}: {}", id.monitor()?, clip(all.first()?, 280)));
    let of_monitors = Some(digest(warnings.iter().filter_map(describe))).filter(|message| !message.is_empty());
    problems.extend(of_monitors.map(|message| Problem::notice("monitors", WARNING, message)));
    problems
}

fn describe(trouble: Trouble, pod: &str) -> String {
    match trouble {
        Trouble::Unreachable => {
            format!("pod {pod} answers neither at its address nor through the API server, so its config is unconfirmed")
        }
        Trouble::Lagging => format!("pod {pod} is slow to load the current config"),
        Trouble::Refusing => format!("pod {pod} refused the config. Its log says why"),
        Trouble::Hung => format!("pod {pod} hangs, so it loads no config. Narthex replaces it"),
        Trouble::RefusingForGood => {
            format!("pod {pod} refuses the config, and taking changes back doesn't help. Its log says why")
        }
    }
}

/// A refusal that is being mended is its owner's trouble, and not the cluster's.
fn problem(trouble: Trouble, pod: &str) -> Option<Problem> {
    let message = describe(trouble, pod);
    match trouble {
        Trouble::Unreachable => Some(Problem::notice(DELIVERY, "ConfigUnconfirmed", message)),
        Trouble::Lagging => Some(Problem::waiting(DELIVERY, "LoadingConfig", message)),
        Trouble::Refusing => None,
        Trouble::Hung => Some(Problem::waiting(DELIVERY, "Hung", message)),
        Trouble::RefusingForGood => Some(Problem::stalled(DELIVERY, "ConfigRefused", message)),
    }
}

fn loading(standing: &Standing) -> Condition {
    let condition = |truth, reason, message: &str| Condition::new(CONFIG_LOADED, truth, reason, message);
    let trouble = standing.trouble.as_ref().map(|(trouble, pod)| (*trouble, describe(*trouble, pod)));
    match (trouble, &standing.obstacle) {
        (Some((Trouble::Refusing | Trouble::RefusingForGood, message)), _) => {
            condition(Truth::False, "Refused", &message)
        }
        (Some((Trouble::Hung, message)), _) => condition(Truth::False, "Hung", &message),
        (_, Some(obstacle)) => condition(Truth::False, BLOCKED, &obstacle.message),
        _ if !standing.is_delivered => {
            condition(Truth::False, "Loading", "not every replica has loaded the current config")
        }
        (Some((Trouble::Unreachable, message)), _) => condition(Truth::Unknown, "Unreachable", &message),
        _ => condition(Truth::True, "Loaded", "every ready replica has loaded the current config"),
    }
}

fn counts(in_config: usize, faults: &[Faulty]) -> MonitorCounts {
    let faulty = || faults.iter().filter(|faulty| faulty.id.monitor().is_some());
    let stale = faulty().filter(|faulty| faulty.has_last_good).count();
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    MonitorCounts { active: count(in_config - stale), stale: count(stale), rejected: count(faulty().count() - stale) }
}

fn named(id: &MonitorId, fault: &str) -> String {
    format!("{id}: {}", clip(fault, 400))
}

fn validity(faults: &[String]) -> Condition {
    match digest(faults.iter().cloned()).as_str() {
        "" => Condition::new(MONITORS_VALID, Truth::True, "Valid", "every selected monitor and rule is valid"),
        faults => Condition::new(MONITORS_VALID, Truth::False, "Rejected", faults),
    }
}

/// Sets the gauges of a cluster's monitors, or removes them.
pub fn export(id: &ClusterId, counts: Option<&MonitorCounts>) {
    let values = counts.map(|counts| [counts.active, counts.stale, counts.rejected]);
    for (index, state) in ["active", "stale", "rejected"].into_iter().enumerate() {
        let labels = vec![("cluster", id.to_string()), ("state", state.to_owned())];
        if let Some(values) = values {
            METRICS.monitors.get_or_create(&labels).set(values[index].into());
        } else {
            METRICS.monitors.remove(&labels);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::testing::{id, version};
    use crate::compile::versions::Wanted;

    fn well() -> Standing {
        let replicas = vec![Replica { pod: "pod".into(), config_loaded: Truth::True }];
        Standing { is_delivered: true, replicas, ..Standing::default() }
    }

    #[test]
    fn loaded_is_true_only_when_the_wanted_config_was_seen_everywhere() {
        let reason = |standing| loading(&standing).reason;
        let with = |trouble| Standing { trouble: Some((trouble, "pod".into())), ..well() };
        assert_eq!(reason(well()), "Loaded");
        assert_eq!(reason(Standing { is_delivered: false, ..with(Trouble::Unreachable) }), "Loading");
        assert_eq!(reason(Standing { obstacle: Some(Problem::stalled("", "", "")), ..well() }), "Blocked");
        assert_eq!(reason(with(Trouble::Unreachable)), "Unreachable");
        assert_eq!(reason(with(Trouble::Refusing)), "Refused");
        assert_eq!(reason(with(Trouble::Hung)), "Hung");
    }

    #[test]
    fn a_bad_monitor_is_counted_and_only_the_clusters_own_faults_are_problems() {
        let mut versions = Versions::default();
        for entry in [EntryId::Additional, id(0), id(1)] {
            versions.offer(&entry, Wanted::Version(version(1, 1, 1)));
        }
        for entry in [EntryId::Additional, id(1), id(2)] {
            versions.offer(&entry, Wanted::Invalid { source: version(2, 2, 1).source, why: "why".into() });
        }
        let report = Report::of(well(), &versions, &Remarks::default());
        assert_eq!(report.monitors, MonitorCounts { active: 1, stale: 1, rejected: 1 });
        assert_eq!(
            report.conditions[1].message,
            "ServiceMonitor/team-namespace/monitor-1: why; ServiceMonitor/team-namespace/monitor-2: why"
        );
        let route = MonitorId::new(crate::monitors::MonitorKind::AlertmanagerConfig, "shop", "web");
        let both = report.clone().with([MonitorReport::new(route, MonitorState::Stale, "why")].iter());
        assert!(both.monitors.stale == 2 && both.conditions[1].message.ends_with("; AlertmanagerConfig/shop/web: why"));
        assert!(matches!(&report.problems[..], [only] if only.component == "additional-scrape-configs"));
    }

    #[test]
    fn a_replica_that_is_a_moment_behind_is_no_news() {
        let told = Report::of(well(), &Versions::default(), &Remarks::default());
        let mut report = told.clone();
        report.replicas[0].config_loaded = Truth::False;
        assert!(!report.is_news_after(&told, true) && report.is_news_after(&told, false));
        report.monitors.active += 1;
        assert!(report.is_news_after(&told, true));
    }
}
