//! When a refusal may be answered by restoring the last loaded config.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

/// How long a restored config has to arrive before a failing replica counts against it.
const GRACE: Duration = Duration::from_secs(30);
/// A container that starts this soon after a restore may still read the refused config.
const REFRESH: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Recovery {
    /// When the config was last restored.
    restored: Option<Timestamp>,
    /// No config has been loaded everywhere since then.
    is_under_way: bool,
}

impl Recovery {
    /// Takes in a refusal, and returns whether to restore now.
    pub fn should_restore(&mut self, now: Timestamp, has_suspects: impl FnOnce() -> bool) -> bool {
        let is_overdue = self.restored.is_some_and(|restored| now > restored + GRACE);
        let should = !self.is_under_way || (is_overdue && has_suspects());
        if should {
            *self = Self { restored: Some(now), is_under_way: true };
        }
        should
    }

    /// Every replica has loaded the current config.
    pub fn finish(&mut self) {
        self.is_under_way = false;
    }

    /// A crash before this time was not the current config's doing.
    pub fn crashes_count_from(&self) -> Timestamp {
        self.restored.map_or(Timestamp::UNIX_EPOCH, |restored| restored + REFRESH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_restore_gets_time_to_arrive_before_the_next() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut recovery = Recovery::default();
        assert!(recovery.should_restore(at(100), || false));
        assert!(!recovery.should_restore(at(130), || true));
        assert!(!recovery.should_restore(at(131), || false));
        assert!(recovery.should_restore(at(131), || true));
        recovery.finish();
        assert_eq!(recovery.crashes_count_from(), at(133));
        assert!(recovery.should_restore(at(132), || false));
    }
}
