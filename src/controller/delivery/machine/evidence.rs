//! What one run of a replica is known to have loaded.
//!
//! Prometheus reads job files before rule files, and markers are rules. So a reload that a write overtakes shows new
//! markers over old jobs, and succeeds. Markers prove a config only when no reload can have been under way as it
//! arrived, or when a later reload has succeeded too.

use std::time::Duration;

use super::Time;
use super::history::{History, Published};
use super::pod::Pod;
use crate::compile::loaded::Evidence;
use crate::compile::versions::Publication;

/// Prometheus looks for changes every second, and tells the time of a reload in whole seconds.
const TICK: Duration = Duration::from_secs(2);
/// A kubelet that is not prompted refreshes a volume within this time.
pub const SLOWEST_ARRIVAL: Duration = Duration::from_secs(150);

#[derive(Default)]
pub struct Loaded {
    /// The last publication whose markers it showed after a successful reload, or 0.
    pub shown: Publication,
    /// When it was seen to.
    pub shown_at: Time,
    /// The last publication that it has loaded whole, or 0.
    pub proven: Publication,
    /// From then on no reload is under way or pending, until the next write.
    pub at_rest_from: Time,
    reloaded_at: String,
    /// Since when it has shown new markers with the time of an old reload.
    doubted: Option<(Publication, Time)>,
}

/// A replica that shows the markers of a publication, and says that its last reload succeeded.
pub struct Sighting<'a> {
    pub pod: &'a Pod,
    pub published: &'a Published,
    pub evidence: Evidence,
    /// How long a reload takes.
    pub load_time: Duration,
    pub now: Time,
}

impl Loaded {
    pub fn take_in(&mut self, sighting: Sighting, history: &History) {
        let Sighting { pod, published, evidence, load_time, now } = sighting;
        let publication = published.publication;
        let is_exact = match evidence {
            Evidence::Reloaded => true,
            Evidence::ReloadedAt(_) if publication <= self.shown => return,
            Evidence::ReloadedAt(time) if self.is_of_an_earlier_reload(&time, publication, now) => return,
            Evidence::ReloadedAt(time) => {
                self.reloaded_at = time;
                started_on_it(pod, published) || (published.is_conclusive && had_it_whole(pod, published))
            }
        };
        // The reload that showed these markers began after the one that showed the last.
        self.proven = self.proven.max(self.shown);
        if is_exact || (published.is_empty && history.through(self.proven) >= publication - 1) {
            self.proven = self.proven.max(publication);
        }
        self.shown = self.shown.max(publication);
        self.shown_at = now;
        self.at_rest_from = if is_exact && !published.is_empty { now } else { now + TICK + load_time * 2 };
    }

    /// Markers appear a moment before their reload ends.
    fn is_of_an_earlier_reload(&mut self, time: &str, publication: Publication, now: Time) -> bool {
        if time != self.reloaded_at || time.is_empty() {
            return false;
        }
        self.doubted.take_if(|(doubted, _)| *doubted != publication);
        now < self.doubted.get_or_insert((publication, now)).1 + TICK
    }
}

/// A container that restarted as the write arrived may have read part of it.
fn had_it_whole(pod: &Pod, published: &Published) -> bool {
    let before = Time::from_millis(published.publication).saturating_sub(TICK);
    pod.run.restarts == 0 || pod.started.is_some_and(|started| started < before)
}

fn started_on_it(pod: &Pod, published: &Published) -> bool {
    pod.created >= published.written || pod.started >= Some(published.written + SLOWEST_ARRIVAL)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is proven after each sighting of a publication, a reload's time and a second.
    fn proven(published: &[Published], sightings: &[(usize, &str, u64)]) -> Vec<Publication> {
        let (mut history, mut loaded, pod) = (History::default(), Loaded::default(), Pod::default());
        published.iter().for_each(|published| history.push(published.clone()));
        let take_in = |&(index, time, second): &(usize, &str, u64)| {
            let (evidence, now) = (Evidence::ReloadedAt(time.into()), Time::from_secs(second));
            let sighting = Sighting { pod: &pod, published: &published[index], evidence, load_time: TICK, now };
            loaded.take_in(sighting, &history);
            loaded.proven
        };
        sightings.iter().map(take_in).collect()
    }

    fn write(publication: Publication) -> Published {
        Published { publication, written: Time::from_secs(1), ..Published::default() }
    }

    #[test]
    fn markers_that_may_have_overtaken_a_reload_are_proven_by_the_next() {
        let published = [write(10), write(20), Published { is_empty: true, ..write(30) }];
        assert_eq!(proven(&published, &[(0, "a", 1), (0, "a", 90), (1, "b", 91), (2, "c", 92)]), [0, 0, 10, 30]);
        assert_eq!(proven(&published, &[(0, "a", 1), (2, "c", 2)]), [0, 10]);
    }

    #[test]
    fn new_markers_with_an_old_reloads_time_are_asked_about_again() {
        let published = [10, 20].map(|publication| Published { is_conclusive: true, ..write(publication) });
        assert_eq!(proven(&published, &[(0, "a", 1), (1, "a", 2), (1, "b", 2)]), [10, 10, 20]);
        assert_eq!(proven(&published, &[(0, "a", 1), (1, "a", 2), (1, "a", 4)]), [10, 10, 20]);
    }
}
