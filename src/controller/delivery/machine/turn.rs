//! One publication: compiles what is due, and writes the Secrets that it changes.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::history::Published;
use super::search::{ARRIVAL, Search};
use super::{Action, Machine, Purpose, Time};
use crate::compile::EntryId;
use crate::compile::layout::Destination;
use crate::compile::versions::Publication;
use crate::model::status::Problem;

/// Edits within this time of a write share the next one. The first edit after a quiet spell waits for nothing.
const BATCH: Duration = Duration::from_millis(400);
/// A turn compiles for this long, and the rest waits for the next.
const SLICE: Duration = Duration::from_secs(1);
/// After this many failed compiles, Kubernetes is taken to be down.
const MOST_FAILURES: usize = 3;

pub struct Turn {
    purpose: Purpose,
    publication: Publication,
    pub to_compile: VecDeque<EntryId>,
    /// None when all must be compiled.
    compile_until: Option<Time>,
    failures: usize,
    to_write: VecDeque<(usize, Destination)>,
    /// None until the writing begins.
    is_conclusive: Option<bool>,
    /// Someone else had changed a Secret, and a replica may have loaded that under our markers.
    must_nudge: bool,
    has_nudged: bool,
    pub retry_at: Time,
}

/// How a write ended.
pub enum Written {
    /// No marker means that there is no such Secret. `was_altered` means that it had not been as we left it.
    Stored { marker: Option<String>, was_altered: bool },
    /// Trying again at once would not help.
    Blocked(Problem),
    /// It may or may not have happened.
    Failed(Problem),
}

impl Machine {
    /// Begins the turn that is due, if one is. Trials and common turns alternate, so that neither starves the other.
    pub(super) fn choose_turn(&mut self, now: Time) {
        let is_on_trial = self.search.awaits_loading();
        let is_open = self.groups.iter().all(|group| group.is_ready_for_more(is_on_trial, now));
        if now < self.next_turn || self.search.stops_changes(now) || !is_open {
            return;
        }
        self.obstacles.retry(&mut self.versions, now);
        let mut guarded = self.trials.guarded(now);
        guarded.extend(self.search.subjects().into_iter().map(EntryId::owner));
        let cleared: Vec<_> =
            self.versions.held().iter().filter(|id| !guarded.contains(&id.owner())).cloned().collect();
        self.versions.due.extend(cleared.into_iter().filter(|id| !self.obstacles.is_postponed(id)));

        let is_calm = matches!(self.search, Search::Idle)
            && self.groups.iter().all(|group| group.has_caught_up(now))
            && self.groups.iter().any(|group| group.in_service(now).next().is_some());
        let may_try = is_calm && !(self.has_work_waited && self.has_work());
        if may_try && let Some(batch) = self.trials.next(self.versions.held(), now) {
            self.versions.guard(BTreeSet::new());
            self.begin_turn(Purpose::Trial, now).to_compile = batch.entries.iter().cloned().collect();
            let is_well = self.groups.iter().all(|group| group.fresh_crashes(now).next().is_none());
            self.search = Search::trial(batch, is_well);
        } else if self.has_work() {
            self.versions.guard(guarded);
            let due = self.versions.due.in_turns();
            self.begin_turn(Purpose::Common, now).to_compile = due.into();
        } else if self.needs_seal(now) {
            self.begin_turn(Purpose::Seal, now);
            self.versions.nudge();
        }
    }

    /// A search waits for the proof, so it gets it at once.
    fn needs_seal(&self, now: Time) -> bool {
        let is_urgent = !matches!(self.search, Search::Idle);
        let mut unproven = self.groups.iter().filter(|group| group.lacks_proof(now));
        unproven.any(|group| is_urgent || group.has_waited_for_proof(now)) && !self.versions.is_closed(0)
    }

    /// There is no config without a main file.
    pub(super) fn has_work(&self) -> bool {
        !self.versions.due.is_empty() || (self.versions.has_dirty() && self.versions.get(&EntryId::Main).is_some())
    }

    pub(super) fn begin_turn(&mut self, purpose: Purpose, now: Time) -> &mut Turn {
        self.publication = (now.as_millis() as Publication).max(self.publication + 2);
        self.versions.begin(self.publication);
        if matches!(purpose, Purpose::Common | Purpose::Trial | Purpose::Restore) {
            self.has_work_waited = purpose != Purpose::Common;
        }
        self.turn.insert(Turn {
            purpose,
            publication: self.publication,
            to_compile: VecDeque::new(),
            compile_until: (purpose == Purpose::Common).then_some(now + SLICE),
            failures: 0,
            to_write: VecDeque::new(),
            is_conclusive: None,
            must_nudge: false,
            has_nudged: false,
            retry_at: now,
        })
    }

    /// The turn's next action. None when it has ended, or waits to try a write again.
    pub(super) fn continue_turn(&mut self, now: Time) -> Option<Action> {
        loop {
            let turn = self.turn.as_mut().filter(|turn| turn.retry_at <= now)?;
            if turn.compile_until.is_some_and(|until| now >= until) || turn.failures >= MOST_FAILURES {
                self.versions.due.extend(turn.to_compile.drain(..));
            }
            if let Some(id) = turn.to_compile.pop_front() {
                return Some(Action::Compile(id));
            } else if let Some((slot, destination)) = turn.to_write.front().cloned() {
                return Some(Action::Write { destination, slot });
            } else if self.versions.has_dirty() && self.versions.get(&EntryId::Main).is_some() {
                self.plan_writes(now);
            } else if !turn.has_nudged && (turn.must_nudge || self.groups.iter().any(|group| group.repeats_itself())) {
                turn.has_nudged = true;
                self.versions.nudge();
            } else {
                self.end_turn(now);
            }
        }
    }

    /// Takes in the end of an `Action::Compile`. An entry that could not be compiled waits, and the others go on.
    pub fn compiled(&mut self, id: &EntryId, failure: Option<Problem>, now: Time) {
        let Some(turn) = &mut self.turn else { return };
        if *id == EntryId::Main && self.versions.changed().contains(&0) {
            // The other entries are compiled to suit the main file, so they go out with it.
            turn.compile_until = None;
        }
        turn.failures += usize::from(failure.is_some());
        self.versions.due.remove(id);
        self.obstacles.compiled(id, failure, now);
    }

    fn plan_writes(&mut self, now: Time) {
        let Some(turn) = &mut self.turn else { return };
        let groups = || self.groups.iter();
        let is_conclusive = if groups().all(|group| !group.history.latest().markers.contains_key(&0)) {
            // No pod starts before the first Secret is there.
            true
        } else if turn.is_conclusive.is_some() {
            false
        } else if turn.purpose == Purpose::Seal {
            groups().all(|group| group.members.iter().all(|member| member.loaded.shown >= group.latest()))
        } else {
            // Two Secrets can arrive apart, and the first would begin a reload.
            self.versions.changed().len() == 1 && groups().all(|group| group.is_at_rest(now))
        };
        turn.is_conclusive = Some(is_conclusive);
        self.versions.stamp(is_conclusive);
        for slot in self.versions.take_dirty() {
            let writable = groups().filter(|group| !self.obstacles.is_blocked(slot, &group.destination));
            turn.to_write.extend(writable.map(|group| (slot, group.destination.clone())));
        }
    }

    /// Takes in the end of an `Action::Write`.
    pub fn wrote(&mut self, written: Written, now: Time) {
        let Some(turn) = &mut self.turn else { return };
        let Some((slot, destination)) = turn.to_write.pop_front() else { return };
        match written {
            Written::Stored { marker, was_altered } => {
                self.obstacles.wrote();
                turn.must_nudge |= was_altered;
                for group in self.groups.iter_mut().filter(|group| group.destination == destination) {
                    group.markers.remove(&slot);
                    group.markers.extend(marker.clone().map(|marker| (slot, marker)));
                }
                return;
            }
            Written::Blocked(problem) => {
                turn.to_compile.extend(self.versions.close(slot, &problem.message));
                turn.compile_until = None;
                self.obstacles.block(slot, &destination, problem, now);
            }
            Written::Failed(problem) => turn.retry_at = self.obstacles.write_failed(problem, now),
        }
        self.versions.make_dirty(turn.to_write.drain(..).map(|(slot, _)| slot).chain([slot]));
    }

    /// For when the destinations change.
    pub(super) fn write_everything(&mut self) {
        let planned = self.turn.iter_mut().flat_map(|turn| turn.to_write.drain(..)).map(|(slot, _)| slot);
        let slots: Vec<_> = self.versions.slots().chain(planned).collect();
        self.versions.make_dirty(slots);
    }

    fn end_turn(&mut self, now: Time) {
        let Some(Turn { purpose, publication, is_conclusive, has_nudged, .. }) = self.turn.take() else { return };
        self.versions.written();
        let changed = self.versions.take_published();
        for group in self.groups.iter_mut().filter(|group| group.has_news()) {
            if purpose == Purpose::Resume {
                group.disown_stored();
            }
            group.publish(Published {
                changes: changed.iter().filter(|id| group.destination.loads(id)).count(),
                publication,
                markers: group.markers.clone(),
                written: now,
                is_conclusive: is_conclusive.unwrap_or_default(),
                is_empty: purpose == Purpose::Seal && !has_nudged,
                is_restored: false,
            });
            self.next_turn = self.next_turn.max(Time::from_millis(publication).min(now) + BATCH);
            self.in_flight.get_or_insert((publication, now));
        }
        if matches!(purpose, Purpose::Trial | Purpose::Restore) {
            self.search.written(publication, now);
        }
        if purpose == Purpose::Restore {
            self.crashes_count_from = now + ARRIVAL;
        }
        let is_main_in = !self.versions.faults().contains_key(&EntryId::Main) && !self.obstacles.holds_up_the_spec();
        self.generations.published(publication, &self.versions.due, is_main_in);
    }
}
