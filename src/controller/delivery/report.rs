//! What delivery tells the cluster's status and Narthex's metrics.

use super::markers::Progress;
use crate::compile::EntryId;
use crate::fault::Faults;
use crate::metrics::METRICS;
use crate::model::clip;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::status::{CONFIG_LOADED, Condition, MONITORS_VALID, MonitorCounts, Problem, Replica, Truth, digest};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub loaded_generation: i64,
    pub monitors: MonitorCounts,
    pub replicas: Vec<Replica>,
    pub conditions: Vec<Condition>,
    pub problems: Vec<Problem>,
}

/// What a report is made from.
pub(super) struct Situation<'a> {
    pub loaded_generation: i64,
    /// What keeps a Secret from being written.
    pub obstacle: Option<&'a Problem>,
    pub progress: Progress,
    /// The name of such a pod.
    pub refusing: Option<&'a str>,
    pub unreachable: Option<&'a str>,
    pub replicas: Vec<Replica>,
    pub monitors_in_config: usize,
    pub faults: Vec<Faulty<'a>>,
    pub remote_write_faults: &'a Faults,
}

/// An entry whose current version is not in the config.
pub(super) struct Faulty<'a> {
    pub id: &'a EntryId,
    pub why: &'a str,
    pub has_last_good: bool,
}

impl Report {
    pub(super) fn of(situation: Situation) -> Self {
        let mut problems = Vec::from_iter(situation.obstacle.cloned());
        problems.extend(situation.faults.iter().filter_map(Faulty::problem));
        if !situation.remote_write_faults.is_empty() {
            problems.push(Problem::stalled("remote-write", "Rejected", situation.remote_write_faults.to_string()));
        }
        Self {
            loaded_generation: situation.loaded_generation,
            conditions: vec![loading(&situation), validity(&situation.faults)],
            monitors: counts(&situation),
            replicas: situation.replicas,
            problems,
        }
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
                let message = format!("prometheus.additionalScrapeConfigsSecret: {why}{meanwhile}");
                Some(Problem::stalled("additional-scrape-configs", "Rejected", message))
            }
        }
    }
}

fn loading(situation: &Situation) -> Condition {
    let condition = |truth, reason, message: &str| Condition::new(CONFIG_LOADED, truth, reason, message);
    if let Some(pod) = situation.refusing {
        condition(Truth::False, "Refused", &format!("pod {pod} refused the config. Its log says why"))
    } else if situation.progress != Progress::Current || situation.obstacle.is_some() {
        condition(Truth::False, "Loading", "not every replica has loaded the current config")
    } else if let Some(pod) = situation.unreachable {
        let message = format!("pod {pod} answers neither at its address nor through the API server");
        condition(Truth::Unknown, "Unreachable", &message)
    } else {
        condition(Truth::True, "Loaded", "every ready replica has loaded the current config")
    }
}

fn counts(situation: &Situation) -> MonitorCounts {
    let faulty = || situation.faults.iter().filter(|faulty| faulty.id.monitor().is_some());
    let stale = faulty().filter(|faulty| faulty.has_last_good).count();
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    MonitorCounts {
        active: count(situation.monitors_in_config - stale),
        stale: count(stale),
        rejected: count(faulty().count() - stale),
    }
}

fn validity(faults: &[Faulty]) -> Condition {
    let describe = |faulty: &Faulty| Some(format!("{}: {}", faulty.id.monitor()?, clip(faulty.why, 400)));
    match digest(faults.iter().filter_map(describe)).as_str() {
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
    use crate::mirror::monitors::MonitorId;
    use crate::monitors::MonitorKind;

    fn well(no_faults: &Faults) -> Situation<'_> {
        Situation {
            loaded_generation: 1,
            obstacle: None,
            progress: Progress::Current,
            refusing: None,
            unreachable: None,
            replicas: vec![Replica { pod: "pod".into(), config_loaded: Truth::True }],
            monitors_in_config: 5,
            faults: Vec::new(),
            remote_write_faults: no_faults,
        }
    }

    #[test]
    fn loaded_is_true_only_when_the_wanted_config_was_seen_everywhere() {
        let (none, obstacle) = (Faults::default(), Problem::stalled("prometheus", "NameTaken", ""));
        let reason = |situation| loading(&situation).reason;
        assert_eq!(reason(well(&none)), "Loaded");
        assert_eq!(reason(Situation { progress: Progress::Through(1), ..well(&none) }), "Loading");
        assert_eq!(reason(Situation { obstacle: Some(&obstacle), ..well(&none) }), "Loading");
        assert_eq!(reason(Situation { unreachable: Some("pod"), ..well(&none) }), "Unreachable");
        assert_eq!(reason(Situation { refusing: Some("pod"), ..well(&none) }), "Refused");
    }

    #[test]
    fn a_bad_monitor_is_counted_and_only_the_clusters_own_faults_are_problems() {
        let monitor = |name| EntryId::Monitor(MonitorId::new(MonitorKind::Probe, "ns", name));
        let entries = [(EntryId::Additional, true), (monitor("stale"), true), (monitor("new"), false)];
        let faults = entries.iter().map(|(id, has_last_good)| Faulty { id, why: "why", has_last_good: *has_last_good });
        let report = Report::of(Situation { faults: faults.collect(), ..well(&Faults::default()) });
        assert_eq!(report.monitors, MonitorCounts { active: 4, stale: 1, rejected: 1 });
        assert_eq!(report.conditions[1].message, "Probe/ns/stale: why; Probe/ns/new: why");
        assert!(matches!(&report.problems[..], [only] if only.component == "additional-scrape-configs"));
    }

    #[test]
    fn a_replica_that_is_a_moment_behind_is_no_news() {
        let told = Report::of(well(&Faults::default()));
        let mut report = told.clone();
        report.replicas[0].config_loaded = Truth::False;
        assert!(!report.is_news_after(&told, true) && report.is_news_after(&told, false));
        report.monitors.active += 1;
        assert!(report.is_news_after(&told, true));
    }
}
