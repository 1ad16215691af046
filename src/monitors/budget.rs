//! How much one object may cost the Prometheus that it shares with all the others.

use std::cell::{Cell, RefCell};

use crate::syntax::cost::Cost;

const MAX_REGEX_MIB: u64 = 32;
const MAX_REGEX_SECONDS: u64 = 3;
const MAX_RULE_SECONDS: u64 = 1;
const MAX_TEMPLATE_STEPS: u64 = 1_000_000;

const SECOND: u64 = 1_000_000_000;

pub struct Budget {
    is_waived: bool,
    spent: RefCell<Cost>,
    is_overdrawn: Cell<bool>,
}

impl Budget {
    pub fn new(is_waived: bool) -> Self {
        Self { is_waived, spent: RefCell::default(), is_overdrawn: Cell::new(false) }
    }

    /// Whether the sum has passed a limit. What comes after that is no longer refused.
    pub fn is_overdrawn(&self) -> bool {
        self.is_overdrawn.get()
    }

    /// Fails for a cost that is too high by itself, and for the one that takes the object past a limit.
    pub fn spend(&self, cost: Cost) -> Result<(), String> {
        if self.is_waived {
            return Ok(());
        }
        if let Some(excess) = cost.excess {
            return Err(excess);
        }
        let mut spent = self.spent.borrow_mut();
        let before = spent.clone();
        spent.add(cost);
        let passes = |part: fn(&Cost) -> u64, limit| part(&before) <= limit && part(&spent) > limit;
        let problem = if passes(|cost| cost.regex_bytes, MAX_REGEX_MIB << 20) {
            format!(
                "regexes take more than {MAX_REGEX_MIB} MiB of Prometheus's memory; \
                 write * or + for counted repeats, use fewer or shorter regexes"
            )
        } else if passes(|cost| cost.regex_nanos, MAX_REGEX_SECONDS * SECOND) {
            format!(
                "regexes take Prometheus more than {MAX_REGEX_SECONDS} s to compile; \
                 write narrow classes such as [a-z0-9] for wide ones such as [^/], use fewer groups and optional parts"
            )
        } else if passes(|cost| cost.rule_nanos, MAX_RULE_SECONDS * SECOND) {
            format!(
                "rules take Prometheus more than {MAX_RULE_SECONDS} s to load; \
                 use shorter expressions, smaller groups, fewer labels and template variables"
            )
        } else if passes(|cost| cost.template_steps, MAX_TEMPLATE_STEPS) {
            format!("templates take more than {MAX_TEMPLATE_STEPS} steps; shorten their loops")
        } else {
            return Ok(());
        };
        self.is_overdrawn.set(true);
        Err(format!("up to here, the object's {problem}, or split the object"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mebibytes(count: u64) -> Cost {
        Cost { regex_bytes: count << 20, ..Cost::default() }
    }

    #[test]
    fn only_the_cost_that_passes_a_limit_is_blamed() {
        let budget = Budget::new(false);
        assert_eq!([31, 1, 1, 1].map(|count| budget.spend(mebibytes(count)).is_ok()), [true, true, false, true]);
        assert!(budget.spend(Cost { rule_nanos: u64::MAX, ..Cost::default() }).unwrap_err().contains("1 s to load"));
    }

    #[test]
    fn a_waived_budget_refuses_nothing() {
        let excess = Cost { excess: Some("too much".into()), ..Cost::default() };
        assert_eq!(Budget::new(false).spend(excess.clone()), Err("too much".into()));
        assert_eq!(Budget::new(true).spend(excess), Ok(()));
        assert_eq!(Budget::new(true).spend(mebibytes(1000)), Ok(()));
    }
}
