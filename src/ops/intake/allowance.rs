//! A rate limit.

use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Rate {
    pub per_second: f64,
    pub burst: f64,
}

/// It may be overdrawn, so that a request larger than the burst is delayed, and not refused for ever.
#[derive(Default)]
pub struct Allowance {
    /// And when.
    spent: Option<(f64, Instant)>,
}

impl Allowance {
    fn spent(&self, rate: Rate, now: Instant) -> f64 {
        let left = |(spent, at): (f64, Instant)| spent - now.duration_since(at).as_secs_f64() * rate.per_second;
        self.spent.map_or(0.0, left).max(0.0)
    }

    pub fn is_open(&self, rate: Rate, now: Instant) -> bool {
        self.spent(rate, now) < rate.burst
    }

    /// Takes nothing, and returns false, unless it is open.
    pub fn take(&mut self, amount: f64, rate: Rate, now: Instant) -> bool {
        let is_open = self.is_open(rate, now);
        if is_open {
            self.spent = Some((self.spent(rate, now) + amount, now));
        }
        is_open
    }

    pub fn give_back(&mut self, amount: f64) {
        self.spent = self.spent.map(|(spent, at)| (spent - amount, at));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_large_request_passes_and_is_paid_off_before_the_next() {
        let (rate, start) = (Rate { per_second: 10.0, burst: 20.0 }, Instant::now());
        let mut allowance = Allowance::default();
        let mut take = |seconds| allowance.take(100.0, rate, start + Duration::from_secs(seconds));
        assert_eq!([0, 0, 8, 9, 9].map(&mut take), [true, false, false, true, false]);
        assert_eq!([1000, 1000].map(take), [true, false], "a long pause saves up no more than the burst");
    }
}
