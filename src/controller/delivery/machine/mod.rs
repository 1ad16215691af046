//! Every decision of delivery, as a state machine without I/O or a clock.
//!
//! Its driver tells it what has happened, and then carries out `Machine::next` until there is none. A compile and a
//! write are answered before the next action is asked for. The other actions run in the background.

mod crashes;
mod evaluations;
mod evidence;
mod generations;
mod group;
mod history;
mod loops;
mod member;
mod obstacles;
mod pod;
mod progress;
mod restarts;
mod search;
mod standing;
mod suspects;
mod symptom;
mod trials;
mod turn;

use std::collections::BTreeSet;
use std::time::Duration;

#[cfg(test)]
pub use self::evaluations::Counters;
pub use self::evaluations::Inspection;
use self::generations::Generations;
use self::group::Group;
use self::history::Published;
use self::member::Member;
pub use self::member::Restart;
use self::obstacles::Obstacles;
pub use self::pod::{Crash, Pod, Run};
use self::search::{ARRIVAL, Search};
pub use self::standing::{Standing, Trouble};
use self::trials::{Batch, Trials};
use self::turn::Turn;
pub use self::turn::Written;
use crate::compile::EntryId;
use crate::compile::layout::{Destination, Markers};
use crate::compile::loaded::Observation;
use crate::compile::versions::{Confirmed, Publication, Versions};

/// Since the epoch.
pub type Time = Duration;

/// How often it looks at its deadlines while something is under way, and otherwise.
const BUSY_TICK: Duration = Duration::from_secs(1);
const IDLE_TICK: Duration = Duration::from_secs(30);
/// An earlier process has ended a publication within this time of beginning it.
const LONGEST_TURN: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Offer an entry to `Machine::versions`, and then call `compiled`.
    Compile(EntryId),
    /// Make one Secret as `Machine::versions` has it, and then call `wrote`.
    Write {
        destination: Destination,
        slot: usize,
    },
    /// Make the kubelet refresh a pod's volume. Call `refresh_failed` if that fails.
    Refresh(Run),
    /// Ask a replica what it has loaded, and call `observed`. Other markers than the `expected` are no news.
    Probe {
        run: Run,
        destination: Destination,
        expected: Option<Markers>,
    },
    /// Read a replica's own metrics, and call `inspected`. Ask one that `is_lagging` whether it is reloading, too.
    Inspect {
        run: Run,
        destination: Destination,
        is_lagging: bool,
    },
    Restart {
        run: Run,
        why: Restart,
    },
}

/// What a turn publishes.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Whatever is due.
    Common,
    /// Held entries alone.
    Trial,
    /// Changes that were taken back.
    Restore,
    /// The stored config, after a start.
    Resume,
    /// What a verdict has changed.
    Verdict,
    /// One more reload, as proof of the last.
    Seal,
}

pub struct Machine {
    pub versions: Versions,
    groups: Vec<Group>,
    generations: Generations,
    obstacles: Obstacles,

    turn: Option<Turn>,
    /// The last that was begun.
    publication: Publication,
    /// Whether a trial or a recovery has come after the last common turn.
    has_work_waited: bool,
    next_turn: Time,
    /// The first publication that is not loaded yet, and when it was written.
    in_flight: Option<(Publication, Time)>,
    /// How long the last publication took to load, until it is taken.
    delivery_time: Option<Duration>,

    search: Search,
    trials: Trials,
    /// Entries that were found to loop, with the last publication that their replica had loaded.
    looped: Vec<(EntryId, Publication)>,
    crashes_count_from: Time,
    /// The images and memory limits of the replicas, when all last agreed.
    runtime: String,
}

impl Machine {
    /// It begins by writing the stored config as it is, which changes nothing unless its format or a Secret has.
    pub fn new(versions: Versions, now: Time) -> Self {
        let publication = versions.latest_notes().publication.max(1);
        let mut trials = Trials::default();
        trials.add(Batch { entries: versions.held().iter().cloned().collect(), watch: None });
        let mut machine = Self {
            versions,
            groups: Vec::new(),
            generations: Generations::default(),
            obstacles: Obstacles::default(),
            turn: None,
            publication,
            has_work_waited: false,
            next_turn: now,
            in_flight: None,
            delivery_time: None,
            search: Search::Idle,
            trials,
            looped: Vec::new(),
            crashes_count_from: Time::from_millis(publication).min(now) + ARRIVAL,
            runtime: String::new(),
        };
        machine.begin_turn(Purpose::Resume, now);
        machine
    }

    /// Takes in a generation of the spec, once the entries that it concerns are due.
    pub fn configure(
        &mut self,
        generation: i64,
        destinations: Vec<Destination>,
        stored_markers: impl Fn(&Destination) -> Markers,
        now: Time,
    ) {
        self.generations.expect(generation, &self.versions.due);
        if self.destinations().eq(&destinations) {
            return;
        }
        self.write_everything();
        let notes = self.versions.latest_notes();
        let mut known = std::mem::take(&mut self.groups);
        for destination in destinations {
            let index = known.iter().position(|group| group.destination.workload == destination.workload);
            let mut group = index.map(|index| known.swap_remove(index)).unwrap_or_else(|| {
                let stored = Published {
                    publication: notes.publication.max(1),
                    markers: stored_markers(&destination),
                    written: now.min(Time::from_millis(notes.publication) + LONGEST_TURN),
                    is_conclusive: notes.is_conclusive,
                    changes: 0,
                    is_empty: false,
                    is_restored: true,
                };
                // An earlier process may have removed a slot's Secret for one shard and not for the next.
                self.versions.make_dirty(stored.markers.keys().copied());
                let mut group = Group::new(destination.clone(), stored, now);
                group.progress.had_reached(notes.confirmed.jobs.min(notes.confirmed.rules));
                group
            });
            if group.destination != destination {
                self.versions.change_everything();
            }
            group.destination = destination;
            self.groups.push(group);
        }
    }

    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.groups.iter().map(|group| &group.destination)
    }

    /// Each destination, with the markers of the Secrets that it has.
    pub fn published(&self) -> impl Iterator<Item = (&Destination, &Markers)> {
        self.groups.iter().map(|group| (&group.destination, &group.markers))
    }

    /// Whether the Secrets hold all that there is to write.
    pub fn is_written(&self) -> bool {
        self.turn.is_none() && !self.has_work() && self.obstacles.is_clear()
    }

    /// Takes in each destination's pods, and how many it should have.
    pub fn set_pods(&mut self, pods_of: impl Fn(&Destination) -> (usize, Vec<Pod>), now: Time) {
        for group in &mut self.groups {
            let (size, pods) = pods_of(&group.destination);
            group.set_pods(size, pods, now);
        }
        let Some(runtime) = self.runtime().filter(|runtime| *runtime != self.runtime) else { return };
        self.versions.pardon_for(&runtime);
        if !std::mem::replace(&mut self.runtime, runtime).is_empty() {
            // What fails now fails because of the new image or limit, and not because of a change that ran before.
            self.versions.trust_through(Publication::MAX);
            self.search = Search::Idle;
            self.trials = Trials::default();
        }
    }

    /// None during a rollout.
    fn runtime(&self) -> Option<String> {
        let mut all = BTreeSet::new();
        for group in &self.groups {
            let runtime = &group.members.first()?.pod.runtime;
            if group.members.iter().any(|member| member.pod.runtime != *runtime) {
                return None;
            }
            all.insert(runtime.as_str());
        }
        Some(Vec::from_iter(all).join(" "))
    }

    pub fn observed(&mut self, run: &Run, observation: Observation, now: Time) {
        let has_it = |group: &&mut Group| group.members.iter().any(|member| member.pod.run == *run);
        if let Some(group) = self.groups.iter_mut().find(has_it) {
            group.observed(run, observation, now);
            group.restart_unreachable_rulers(now);
            if let Some(publication) = self.search.trial_for_a_crash() {
                group.restart_one_to_try(publication, now);
            }
        }
    }

    pub fn refresh_failed(&mut self, run: &Run, now: Time) {
        self.groups.iter_mut().filter_map(|group| group.member_mut(run)).for_each(|member| member.refresh_failed(now));
    }

    pub fn next(&mut self, now: Time) -> Option<Action> {
        if let Some(action) = self.continue_turn(now) {
            return Some(action);
        }
        // Each of these may begin a turn. It ends before the next is asked.
        let decisions: [fn(&mut Self, Time); 4] = [Self::confirm, Self::refuse_loops, Self::search, Self::choose_turn];
        for decide in decisions {
            if self.turn.is_none() {
                decide(self, now);
            }
        }
        if self.turn.as_ref().is_some_and(|turn| turn.retry_at <= now) {
            return self.next(now);
        }
        // A pod is replaced only once the config that it will start on is written.
        let (may_restart, has_loops) = (self.turn.is_none(), !self.versions.looping().is_empty());
        self.groups.iter_mut().find_map(|group| {
            group.next_errand(has_loops, now).or_else(|| may_restart.then(|| group.next_restart(now)).flatten())
        })
    }

    /// When to ask for the next action, if nothing happens before.
    pub fn wake(&self, now: Time) -> Time {
        let has_loops = !self.versions.looping().is_empty();
        let is_at_ease =
            |member: &Member| member.behind_since.or(member.replayed_since).is_none() && member.restart.is_none();
        let is_idle = self.is_written()
            && matches!(self.search, Search::Idle)
            && self.versions.held().is_empty()
            && self.groups.iter().all(|group| !group.lacks_proof(now) && group.members.iter().all(is_at_ease));
        let turns = [self.turn.as_ref().map(|turn| turn.retry_at), Some(self.next_turn), self.obstacles.retry_at()];
        let errands = self.groups.iter().filter_map(|group| group.next_errand_at(has_loops));
        let tick = now + if is_idle { IDLE_TICK } else { BUSY_TICK };
        turns.into_iter().flatten().filter(|time| *time > now).chain(errands).fold(tick, Time::min)
    }

    #[cfg(test)]
    pub fn is_trying(&self) -> bool {
        matches!(self.search, Search::Trying(_))
    }

    pub fn take_delivery_time(&mut self) -> Option<Duration> {
        self.delivery_time.take()
    }

    /// Takes in how far the replicas have come, and gives up the way back from what has run for a while.
    fn confirm(&mut self, now: Time) {
        let least = |of_group: &dyn Fn(&Group) -> Option<Publication>| {
            self.groups.iter().filter_map(of_group).min().unwrap_or_default().min(self.publication)
        };
        let proven = |group: &Group| group.proven_on(group.in_service(now));
        let confirmed = Confirmed {
            jobs: least(&|group| (!group.destination.is_ruler()).then(|| proven(group))),
            rules: least(&|group| group.destination.evaluates_rules().then(|| proven(group))),
        };
        let reach = |group: &Group, if_unreachable| {
            let serving = group.members.iter().filter(|member| member.pod.is_serving());
            let proven = |member: &Member| group.history.through(member.loaded.proven);
            Some(
                serving
                    .map(|member| if member.is_unreachable() { if_unreachable } else { proven(member) })
                    .min()
                    .unwrap_or(0),
            )
        };
        let (loaded, delivered) = (least(&|group| reach(group, 0)), least(&|group| reach(group, Publication::MAX)));
        self.generations.reached(loaded, delivered);
        if let Some((_, written)) = self.in_flight.take_if(|(publication, _)| delivered >= *publication) {
            self.delivery_time = (loaded >= delivered).then(|| now.saturating_sub(written));
        }
        self.versions.confirm(confirmed);
        let trusted = self.groups.iter_mut().map(|group| group.note_progress(self.publication, now)).min();
        self.versions.trust_through(trusted.unwrap_or_default());
    }
}
