//! The cost of a rule group that grows faster than the group does.

use std::collections::BTreeMap;

use crate::syntax::cost::Cost;
use crate::syntax::promql::Metric;

/// To find what depends on what, Prometheus compares each selector with every earlier rule of the group.
const NANOS_PER_COMPARISON: u64 = 35;
/// High enough to bound their memory too.
const NANOS_PER_DEPENDENCY: u64 = 400;
/// Then it searches all the dependencies once for each rule.
const NANOS_PER_SEARCHED_DEPENDENCY: u64 = 2;
/// Each rule gets a copy of the group's labels. The price is high enough to bound their memory too.
const NANOS_PER_COPIED_BYTE: u64 = 100;
/// Its YAML reader compares each key of a map with all the others.
const NANOS_PER_KEY_PAIR: u64 = 8;

/// The series that every alert writes.
const ALERT_METRICS: [&str; 2] = ["ALERTS", "ALERTS_FOR_STATE"];

#[derive(Default)]
pub struct GroupCost {
    rules: u64,
    rules_by_name: BTreeMap<String, u64>,
    comparisons: u64,
    dependencies: u64,
}

impl GroupCost {
    pub fn add_rule(&mut self, name: &str, selected: &[Metric]) {
        for metric in selected {
            self.comparisons += self.rules;
            self.dependencies += match metric {
                Metric::Named(name) if !ALERT_METRICS.contains(&name.as_str()) => {
                    self.rules_by_name.get(name).copied().unwrap_or(0)
                }
                _ => self.rules,
            };
        }
        self.rules += 1;
        *self.rules_by_name.entry(name.into()).or_default() += 1;
    }

    /// `labels` are the group's own.
    pub fn total(&self, labels: &BTreeMap<String, String>) -> Cost {
        let label_bytes: usize = labels.iter().map(|(name, value)| name.len() + value.len()).sum();
        let per_dependency = NANOS_PER_DEPENDENCY + self.rules * NANOS_PER_SEARCHED_DEPENDENCY;
        let rule_nanos = self.comparisons * NANOS_PER_COMPARISON
            + self.dependencies * per_dependency
            + self.rules * label_bytes as u64 * NANOS_PER_COPIED_BYTE;
        Cost { rule_nanos, ..Cost::default() }
    }
}

/// The cost of reading a map of labels or annotations.
pub fn of_map(map: &BTreeMap<String, String>) -> Cost {
    Cost { rule_nanos: (map.len() as u64).pow(2) * NANOS_PER_KEY_PAIR, ..Cost::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 1,000 rules that are all called `a`.
    fn milliseconds(metric: Metric) -> u64 {
        let (mut group, selected) = (GroupCost::default(), [metric]);
        (0..1000).for_each(|_| group.add_rule("a", &selected));
        group.total(&BTreeMap::new()).rule_nanos / 1_000_000
    }

    #[test]
    fn rules_that_may_read_each_other_cost_far_more() {
        assert_eq!(milliseconds(Metric::Named("b".into())), 17);
        for metric in [Metric::Named("a".into()), Metric::Named("ALERTS".into()), Metric::Matched] {
            assert_eq!(milliseconds(metric), 1216);
        }
    }
}
