//! When a destination's foremost replica loaded what. A change's time to do harm runs from then, and not from its write.

use std::collections::VecDeque;

use super::Time;
use crate::compile::versions::Publication;

#[derive(Default)]
pub struct Progress {
    /// The last publication that any replica has loaded.
    pub furthest: Publication,
    /// Each time that it rose, with what it had been.
    steps: VecDeque<(Time, Publication)>,
}

impl Progress {
    pub fn reach(&mut self, publication: Publication, now: Time) {
        if publication > self.furthest {
            self.steps.push_back((now, std::mem::replace(&mut self.furthest, publication)));
        }
    }

    /// For what an earlier process wrote, which may have run for weeks.
    pub fn had_reached(&mut self, publication: Publication) {
        self.furthest = self.furthest.max(publication);
    }

    /// The last publication that was loaded by this time.
    pub fn loaded_by(&self, time: Time) -> Publication {
        let next_step = self.steps.iter().find(|(at, _)| *at > time);
        next_step.map_or(self.furthest, |(_, before)| *before).min(time.as_millis() as Publication)
    }

    pub fn forget_before(&mut self, time: Time) {
        self.steps.retain(|(at, _)| *at >= time);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_publication_counts_from_its_load_unless_an_earlier_process_wrote_it() {
        let (mut progress, at) = (Progress::default(), Time::from_secs);
        progress.had_reached(5_000);
        progress.reach(10_000, at(300));
        assert_eq!([4, 299, 300].map(|second| progress.loaded_by(at(second))), [4_000, 5_000, 10_000]);
    }
}
