//! Counts what is costly in an expression while it is read.

use super::{Measured, Metric, Selector};
use crate::syntax::cost::Cost;

const MAX_OPERATORS: u64 = 2000;

/// Prometheus finds the type and position of each part of an expression by walking all that is inside it.
const NANOS_PER_WALKED_OPERAND: u64 = 25;
/// It compares each label of `on` or `ignoring` with each of `group_left` or `group_right`.
const NANOS_PER_LABEL_PAIR: u64 = 12;

#[derive(Default)]
pub struct Tally {
    pub operands: u64,
    pub operators: u64,
    pub metrics: Vec<Metric>,
    pub selectors: Vec<Selector>,
    pub calls_info: bool,
    pub cost: Cost,
}

impl Tally {
    /// Notes the end of a part that began when `first` operands had been read.
    pub fn end_part(&mut self, first: u64) {
        self.cost.rule_nanos += (self.operands - first) * NANOS_PER_WALKED_OPERAND;
    }

    pub fn compare_labels(&mut self, matching: usize, included: usize) {
        self.cost.rule_nanos += matching as u64 * included as u64 * NANOS_PER_LABEL_PAIR;
    }

    pub fn finish(mut self) -> Measured {
        if self.operators > MAX_OPERATORS {
            let fix = "use an aggregation, or split it with recording rules";
            self.cost.excess = Some(format!("the expression has more than {MAX_OPERATORS} binary operators; {fix}"));
        }
        Measured { cost: self.cost, metrics: self.metrics, selectors: self.selectors, calls_info: self.calls_info }
    }
}
