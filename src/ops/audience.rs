//! Who asks about monitors, and so what the answer may show.

use crate::model::{StringMap, discovered};
use crate::monitors::{MonitorId, MonitorKind};

/// In place of a text from the cluster's status.
pub const FOR_THE_PLATFORM: &str = "whoever runs the cluster can see why";

#[derive(Clone, PartialEq)]
pub enum Audience {
    /// May read the MonitoringCluster, and so sees everything.
    Platform,
    /// May read these kinds in one namespace, and learns nothing of the others.
    Team { namespace: String, kinds: Vec<MonitorKind> },
}

impl Audience {
    /// None for the platform.
    pub fn team(&self) -> Option<&str> {
        match self {
            Self::Platform => None,
            Self::Team { namespace, .. } => Some(namespace),
        }
    }

    pub(super) fn sees(&self, id: &MonitorId) -> bool {
        match self {
            Self::Platform => true,
            Self::Team { namespace, kinds } => *id.namespace == *namespace && kinds.contains(&id.kind),
        }
    }

    /// A monitor may discover another namespace's pods. A target from outside Kubernetes is in none.
    fn sees_in(&self, discovered: &str) -> bool {
        discovered.is_empty() || self.team().is_none_or(|team| team == discovered)
    }

    pub(super) fn sees_target(&self, job: &str, discovered_in: &str) -> bool {
        self.sees_job(job) && self.sees_in(discovered_in)
    }

    pub(super) fn sees_dropped(&self, labels: &StringMap) -> bool {
        self.sees_in(labels.get(discovered::NAMESPACE).map_or("", String::as_str))
    }

    fn sees_job(&self, job: &str) -> bool {
        self.team().is_none() || MonitorId::of_job(job).is_some_and(|monitor| self.sees(&monitor))
    }

    /// Ends a sentence about targets, where only some are counted.
    pub(super) fn place(&self) -> &'static str {
        if self.team().is_some() { " outside other namespaces" } else { "" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_team_sees_the_targets_of_its_own_jobs_that_are_in_no_other_namespace() {
        let team =
            Audience::Team { namespace: "shop".into(), kinds: vec![MonitorKind::Probe, MonitorKind::PodMonitor] };
        let seen = |job: &str, namespace: &str| {
            assert!(Audience::Platform.sees_target(job, namespace));
            team.sees_target(job, namespace)
        };
        assert!(seen("probe/shop/web", "") && seen("podMonitor/shop/web/0", "shop"));
        assert!(!seen("podMonitor/shop/web/0", "bank") && !seen("podMonitor/bank/web/0", "shop"));
        assert!(!seen("kubelet", "") && !seen("narthex/shop", ""));
        assert!(!seen("serviceMonitor/shop/web/0", "shop"));
    }
}
