//! Whether any replica reconciles, as far as this one can tell, and why none does.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// A handover, or a restart of the API server, leaves a gap that is shorter than this.
const GAP: Duration = Duration::from_secs(10);

pub struct Leadership {
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The end of the last term that was seen, of any replica.
    led_until: Option<Instant>,
    /// Why the last attempt at the Lease failed.
    obstacle: Option<Obstacle>,
}

pub struct Obstacle {
    pub cause: String,
    /// Waiting won't mend it.
    pub is_permanent: bool,
}

impl Default for Leadership {
    fn default() -> Self {
        Self { started: Instant::now(), state: Mutex::default() }
    }
}

impl Leadership {
    /// Some replica holds the Lease until then, unless it renews it.
    pub fn led_until(&self, end: Instant) {
        *self.state.lock() = State { led_until: Some(end), obstacle: None };
    }

    pub fn obstructed(&self, obstacle: Obstacle) {
        self.state.lock().obstacle = Some(obstacle);
    }

    pub fn has_had_a_leader(&self) -> bool {
        self.state.lock().led_until.is_some()
    }

    /// Why nobody leads, once that is more than a gap between two terms.
    pub fn vacancy(&self, now: Instant) -> Option<String> {
        let state = self.state.lock();
        let is_permanent = state.obstacle.as_ref().is_some_and(|obstacle| obstacle.is_permanent);
        let patience = if is_permanent { Duration::ZERO } else { GAP };
        if now < state.led_until.unwrap_or(self.started) + patience {
            return None;
        }
        let waiting = "this one is still waiting for Kubernetes. Narthex's log says for what";
        let cause = state.obstacle.as_ref().map_or(waiting, |obstacle| &obstacle.cause);
        Some(format!("no replica is known to lead, so changes are not carried out: {cause}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_obstacle_counts_only_while_nobody_leads_and_a_passing_one_only_once_it_lasts() {
        let leadership = Leadership::default();
        let at = |second| leadership.started + Duration::from_secs(second);
        let is_vacant = |second| leadership.vacancy(at(second)).is_some();
        let obstruct = |is_permanent| leadership.obstructed(Obstacle { cause: "the cause".into(), is_permanent });
        assert_eq!([0, 10].map(is_vacant), [false, true]);
        leadership.led_until(at(30));
        obstruct(false);
        assert_eq!([29, 39, 40].map(is_vacant), [false, false, true]);
        obstruct(true);
        assert_eq!([29, 30].map(is_vacant), [false, true]);
        assert!(leadership.vacancy(at(30)).unwrap().ends_with(": the cause"));
    }
}
