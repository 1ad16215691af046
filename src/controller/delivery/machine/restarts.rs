//! Which pod to replace next. Of those that serve, one of a StatefulSet goes at a time.

use std::time::Duration;

use super::group::Group;
use super::member::{Answer, Member, Restart};
use super::{Action, Time};
use crate::compile::versions::Publication;

/// A deletion that has had no effect by then is asked for again.
const REPEAT: Duration = Duration::from_secs(15);
/// A pod that has not started by then is not waited for.
const START: Duration = Duration::from_secs(120);
/// Longer than a passing fault in the network.
const LONG_SILENCE: Duration = Duration::from_secs(60);

impl Group {
    pub fn next_restart(&mut self, now: Time) -> Option<Action> {
        let index = (0..self.members.len()).find(|index| self.may_restart(&self.members[*index], now))?;
        let member = &mut self.members[index];
        member.restart_asked = Some(now);
        Some(Action::Restart { run: member.pod.run.clone(), why: member.restart? })
    }

    fn may_restart(&self, member: &Member, now: Time) -> bool {
        let is_asked = member.restart_asked.is_some_and(|asked| now < asked + REPEAT);
        if member.restart.is_none() || member.pod.is_terminating || is_asked {
            return false;
        }
        let mut peers = self.members.iter().filter(|peer| peer.pod.run != member.pod.run);
        !member.pod.is_ready || (self.members.len() >= self.size && !peers.any(|peer| is_coming_back(peer, now)))
    }

    /// Thanos Ruler reloads only when it is told to. Where it can't be told, a new pod reads the new rules.
    pub fn restart_unreachable_rulers(&mut self, now: Time) {
        if !self.destination.is_ruler() {
            return;
        }
        let latest = self.history.latest();
        for member in &mut self.members {
            let is_outdated =
                member.loaded.proven < latest.publication && (!latest.is_restored || member.pod.was_refreshed);
            if is_outdated && is_silent_for_long(member, now) {
                member.restart = Some(Restart::Unreachable);
            }
        }
    }

    /// Where no pod can be asked, only a new one shows whether a config stops Prometheus from starting.
    pub fn restart_one_to_try(&mut self, publication: Publication, now: Time) {
        let has_tried =
            |member: &Member| self.history.through(self.history.written_by(member.pod.created)) >= publication;
        let is_needed = self.members.len() >= self.size
            && self
                .members
                .iter()
                .all(|member| member.restart.is_none() && member.is_unreachable() && !has_tried(member));
        if is_needed && let Some(member) = self.members.iter_mut().find(|member| is_silent_for_long(member, now)) {
            member.restart = Some(Restart::Unreachable);
        }
    }
}

/// Only a probe that has just failed counts. An older one may be from an outage that is over.
fn is_silent_for_long(member: &Member, now: Time) -> bool {
    member.answered == now && member.has_answered_for(Answer::Silent).is_some_and(|silence| silence >= LONG_SILENCE)
}

fn is_coming_back(member: &Member, now: Time) -> bool {
    let pod = &member.pod;
    let is_going = pod.is_terminating || member.restart_asked.is_some();
    let is_starting = pod.started.is_some() || (pod.crash.is_none() && now < pod.created + START);
    is_going || (!pod.is_ready && is_starting && member.restart.is_none())
}
