//! A stuck evaluation names its rule file, so finding a template that never ends takes no search.

use std::collections::BTreeSet;

use tracing::warn;

use super::member::Answer;
use super::{Inspection, Machine, Purpose, Restart, Run, Time};
use crate::compile::layout::{owner_of_rule_file, rule_file_of};
use crate::compile::versions::{Harm, Publication, Versions};
use crate::compile::{EntryId, Owner};

impl Machine {
    /// No inspection means that it failed.
    pub fn inspected(&mut self, run: &Run, mut inspection: Option<Inspection>, now: Time) {
        for group in &mut self.groups {
            let Some(member) = group.members.iter_mut().find(|member| member.pod.run == *run) else { continue };
            let files = member.inspected(inspection.take(), now);
            if files.is_empty() || member.restart.is_some() {
                continue;
            }
            let loaded = group.history.through(member.loaded.shown);
            let looped = with_loops(&files, loaded, &self.versions);
            // Without a loop it is a slow query, which only matters if a reload is stuck behind it.
            if looped.is_empty() && !member.answers(Answer::Busy) {
                continue;
            }
            warn!(pod = member.pod.name, ?files, "the evaluation of a rule group doesn't end");
            member.restart = Some(Restart::Hung);
            if looped.is_empty() {
                // Deleting the object doesn't end its evaluation, and must not spare its owner the pause.
                let owners: BTreeSet<Owner> = files.iter().filter_map(|file| owner_of_rule_file(file)).collect();
                owners.into_iter().for_each(|owner| self.trials.offended(owner, Harm::Looped, None, now));
            }
            self.looped.extend(looped.into_iter().map(|id| (id, loaded)));
        }
    }

    /// A version that has been replaced is refused too, so that no recovery goes back to it.
    pub(super) fn refuse_loops(&mut self, now: Time) {
        for (id, loaded) in std::mem::take(&mut self.looped) {
            let is_known = loaded > 0 && !self.versions.was_undone_after(&id, loaded);
            match self.versions.as_of(&id, loaded).map(|version| version.hash).filter(|_| is_known) {
                Some(hash) => {
                    // What a verdict restores must belong to the publication that is written.
                    if self.turn.is_none() {
                        self.begin_turn(Purpose::Verdict, now);
                    }
                    self.convict(&id, hash, Harm::Looped, None, now);
                }
                None if self.versions.refuses(&id) => {}
                None => self.trials.offended(id.owner(), Harm::Looped, None, now),
            }
        }
    }
}

/// The entries of these rule files that had a loop in the publication that was `loaded`.
fn with_loops(files: &[String], loaded: Publication, versions: &Versions) -> BTreeSet<EntryId> {
    let candidates = versions.looping().iter().chain(versions.last_changes().map(|(id, _)| id));
    let had_a_loop = |id: &&EntryId| versions.as_of(id, loaded).is_some_and(|version| version.may_loop);
    candidates.filter(had_a_loop).filter(|id| files.contains(&rule_file_of(id))).cloned().collect()
}
