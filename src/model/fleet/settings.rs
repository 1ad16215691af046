//! All that a hub can ask of a member.

use crate::model::is_default;
use crate::model::workload::section;

section! {
    /// All but keep and drop apply only to a member with upstream.managed.
    MemberSettings {
        /// Regexes, of up to 16 KiB. If there are any, only the metrics whose whole name matches one are sent.
        #[serde(skip_serializing_if = "is_default")]
        keep: Vec<String>,
        /// Regexes, of up to 16 KiB. The metrics whose whole name matches one are not sent, even if they are kept.
        #[serde(skip_serializing_if = "is_default")]
        drop: Vec<String>,
        /// Replaces the member's prometheus.enabled.
        #[serde(skip_serializing_if = "is_default")]
        monitoring: Option<bool>,
        /// Replaces the member's alerting.enabled.
        #[serde(skip_serializing_if = "is_default")]
        alerting: Option<bool>,
        /// Replaces the member's nodeExporter.enabled.
        #[serde(skip_serializing_if = "is_default")]
        node_exporter: Option<bool>,
        /// Replaces the member's kubeStateMetrics.enabled.
        #[serde(skip_serializing_if = "is_default")]
        kube_state_metrics: Option<bool>,
        /// Replaces the member's prometheus.scrapeInterval.
        #[serde(skip_serializing_if = "is_default")]
        scrape_interval: String,
    }
}

impl MemberSettings {
    /// Field by field.
    pub fn or(&self, defaults: &Self) -> Self {
        fn either<T: Clone + Default + PartialEq>(own: &T, default: &T) -> T {
            if is_default(own) { default } else { own }.clone()
        }
        Self {
            keep: either(&self.keep, &defaults.keep),
            drop: either(&self.drop, &defaults.drop),
            monitoring: self.monitoring.or(defaults.monitoring),
            alerting: self.alerting.or(defaults.alerting),
            node_exporter: self.node_exporter.or(defaults.node_exporter),
            kube_state_metrics: self.kube_state_metrics.or(defaults.kube_state_metrics),
            scrape_interval: either(&self.scrape_interval, &defaults.scrape_interval),
        }
    }

    /// Those that apply to every member.
    pub fn filters(&self) -> Self {
        Self { keep: self.keep.clone(), drop: self.drop.clone(), ..Self::default() }
    }
}

/// One regex for a list. The groups keep one's flags from reaching the next.
pub fn any_of(patterns: &[String]) -> String {
    Vec::from_iter(patterns.iter().map(|pattern| format!("(?:{pattern})"))).join("|")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_fills_only_what_the_member_leaves_out() {
        let defaults = MemberSettings {
            keep: vec!["a".into()],
            alerting: Some(true),
            monitoring: Some(true),
            ..Default::default()
        };
        let own = MemberSettings { drop: vec!["b".into()], alerting: Some(false), ..Default::default() };
        assert_eq!(own.or(&defaults), MemberSettings { keep: vec!["a".into()], monitoring: Some(true), ..own });
    }
}
