//! How delivery stands: the facts that a report is made from.

use std::time::Duration;

use super::group::Group;
use super::member::{Answer, Member, Restart};
use super::{Machine, Time};
use crate::model::status::{Problem, Replica, Truth};

/// A replica that lags for longer than this, plus twice its usual time to load, is worth a word in the status.
const LAG: Duration = Duration::from_secs(20);
const USUAL_DELIVERY: Duration = Duration::from_secs(4);

#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub loaded_generation: i64,
    pub delivered_generation: i64,
    /// What keeps changes from being written.
    pub obstacle: Option<Problem>,
    /// Whether everything is written, and every serving replica that can be asked has loaded it.
    pub is_delivered: bool,
    /// The worst trouble, with the name of a pod that has it.
    pub trouble: Option<(Trouble, String)>,
    pub replicas: Vec<Replica>,
}

/// Worse is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Unreachable,
    Lagging,
    Refusing,
    Hung,
    /// It refuses, and taking changes back doesn't help.
    RefusingForGood,
}

impl Machine {
    /// Whether it knows enough to replace what an earlier process has reported.
    pub fn has_looked(&self, now: Time) -> bool {
        let members = self.groups.iter().flat_map(|group| &group.members);
        let has_answered =
            |member: &Member| member.is_unreachable() || (member.answer.is_some() && !member.answers(Answer::Silent));
        let is_surveyed = members.filter(|member| member.pod.is_serving()).all(has_answered);
        (self.generations.has_compiled_all() && is_surveyed) || self.obstacles.worst(now).is_some()
    }

    /// Whether a write is on its way to the replicas, and not yet overdue.
    pub fn has_just_written(&self, now: Time) -> bool {
        self.in_flight.is_some_and(|(_, written)| now < written + USUAL_DELIVERY)
    }

    pub fn standing(&self, now: Time) -> Standing {
        let members = || self.groups.iter().flat_map(|group| group.members.iter().map(move |member| (group, member)));
        let trouble =
            |(group, member): (&Group, &Member)| Some((trouble(group, member, now)?, member.pod.name.clone()));
        let replica = |(group, member): (&Group, &Member)| Replica {
            pod: member.pod.name.clone(),
            config_loaded: if self.turn.is_some() { Truth::False } else { truth(group, member) },
        };
        let mut replicas: Vec<_> = members().map(replica).collect();
        replicas.sort_by(|one, other| one.pod.cmp(&other.pod));
        let is_delivered = |group: &Group| {
            let mut serving = group.members.iter().filter(|member| member.pod.is_serving()).peekable();
            serving.peek().is_some() && serving.all(|member| truth(group, member) != Truth::False)
        };
        Standing {
            loaded_generation: self.generations.loaded,
            delivered_generation: self.generations.delivered,
            obstacle: self.obstacles.worst(now).cloned(),
            is_delivered: self.turn.is_none() && self.obstacles.is_clear() && self.groups.iter().all(is_delivered),
            trouble: members().filter_map(trouble).min_by_key(|(trouble, _)| std::cmp::Reverse(*trouble)),
            replicas,
        }
    }
}

fn truth(group: &Group, member: &Member) -> Truth {
    if !member.pod.is_serving() {
        Truth::False
    } else if member.is_unreachable() {
        Truth::Unknown
    } else {
        (!member.is_behind(&group.history) && member.loaded.proven >= group.latest()).into()
    }
}

fn trouble(group: &Group, member: &Member, now: Time) -> Option<Trouble> {
    let is_lagging = member.behind_since.is_some_and(|since| now > since + LAG + group.load_time * 2);
    if member.restart == Some(Restart::Hung) || group.hung_since(member, now).is_some() {
        Some(Trouble::Hung)
    } else if !member.pod.is_serving() {
        None
    } else if group.keeps_refusing(member) {
        Some(if group.is_excused(member, now) { Trouble::RefusingForGood } else { Trouble::Refusing })
    } else if member.is_unreachable() {
        Some(Trouble::Unreachable)
    } else {
        is_lagging.then_some(Trouble::Lagging)
    }
}
