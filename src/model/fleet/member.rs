//! The resource FleetMember, on the hub.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Time;
use super::identity::Identity;
use super::settings::MemberSettings;
use super::state::{MemberReport, MemberState};
use crate::model::is_default;
use crate::model::object::Object;
use crate::model::workload::section;

/// While anything arrives from a member, the intake writes its status this often.
pub const HEARTBEAT: Duration = Duration::from_secs(60);
pub const SILENCE: Duration = Duration::from_secs(180);

section! {
    MemberSpec {
        /// Stops its sending.
        #[serde(skip_serializing_if = "is_default")]
        suspend: bool,
        /// Its rate limit. Zero or absent means none.
        #[serde(skip_serializing_if = "is_default")]
        samples_per_second: u64,
        #[serde(skip_serializing_if = "is_default")]
        settings: MemberSettings,
        #[serde(skip_serializing_if = "is_default")]
        identity: Identity,
    }
}

section! {
    /// What the intake has seen.
    MemberStatus {
        state: MemberState,
        /// Why it is not Sending.
        #[serde(skip_serializing_if = "is_default")]
        cause: String,
        /// The generation that the state is about.
        observed_generation: i64,
        /// When the intake wrote this.
        #[serde(skip_serializing_if = "is_default")]
        reported: Option<Time>,
        #[serde(skip_serializing_if = "is_default")]
        last_sync: Option<Time>,
        /// When the store last accepted samples of it.
        #[serde(skip_serializing_if = "is_default")]
        last_write: Option<Time>,
        /// Samples accepted each second, over the last minute.
        rate: u64,
        #[serde(skip_serializing_if = "is_default")]
        last_refusal: Option<LastRefusal>,
        #[serde(skip_serializing_if = "is_default")]
        member: MemberReport,
    }
}

section! {
    LastRefusal {
        time: Time,
        /// One CamelCase word.
        reason: String,
        message: String,
    }
}

/// A state, and why. The cause is empty for Sending.
pub type Standing = (MemberState, String);

/// A FleetMember. The API server holds it to its schema, and what can't be read has no keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub generation: i64,
    pub spec: MemberSpec,
    pub status: MemberStatus,
}

impl Member {
    pub fn of(resource: &Object) -> Self {
        Self {
            name: resource.name().to_owned(),
            generation: resource.generation(),
            spec: MemberSpec::deserialize(resource.spec()).unwrap_or_default(),
            status: MemberStatus::deserialize(resource.status()).unwrap_or_default(),
        }
    }

    /// The states that follow from the spec, whatever arrives.
    pub fn standing_by_spec(&self, now: Time) -> Option<Standing> {
        let Identity { invitation_expires, keys, .. } = &self.spec.identity;
        let invite = format!("run `narthex members invite {}`", self.name);
        Some(match *invitation_expires {
            None if keys.is_empty() => (MemberState::Revoked, format!("it has no key; to let it in, {invite}")),
            Some(end) if keys.is_empty() && end < now => {
                (MemberState::Invited, format!("its invitation expired at {end}; {invite}"))
            }
            Some(end) if keys.is_empty() => {
                (MemberState::Invited, format!("it has not joined yet; its invitation lasts until {end}"))
            }
            _ if self.spec.suspend => (
                MemberState::Suspended,
                format!("the hub has suspended it; run `narthex members resume {}` there", self.name),
            ),
            _ => return None,
        })
    }

    /// For a reader of the resource. An intake that has stopped leaves its last word there, which must not stand.
    pub fn standing(&self, now: Time) -> Standing {
        use MemberState::{Invited, Revoked, Silent, Suspended};
        const CHECK: &str = "check that it runs";
        let MemberStatus { state, cause, reported, observed_generation, .. } = &self.status;
        let is_fresh = now.is_within(SILENCE - HEARTBEAT / 2, *reported);
        match (self.standing_by_spec(now), state, reported) {
            (Some(standing), ..) => standing,
            (_, _, None) => (Silent, format!("the intake has not reported on it; {CHECK}")),
            (_, Invited | Revoked | Suspended, _) if *observed_generation != self.generation => {
                (Silent, format!("the intake has not reported since its last change; if that lasts, {CHECK}"))
            }
            (_, _, Some(reported)) if !is_fresh && *state != Silent => {
                (Silent, format!("the intake has not reported since {reported}; {CHECK}"))
            }
            _ => (*state, cause.clone()),
        }
    }
}

section! {
    /// A hub's members, by state.
    MemberCounts {
        total: u32,
        sending: u32,
        behind: u32,
        refused: u32,
        silent: u32,
        invited: u32,
        suspended: u32,
        withdrawn: u32,
        revoked: u32,
        conflict: u32,
    }
}

impl MemberCounts {
    pub fn add(&mut self, state: MemberState) {
        self.total += 1;
        *match state {
            MemberState::Sending => &mut self.sending,
            MemberState::Behind => &mut self.behind,
            MemberState::Refused => &mut self.refused,
            MemberState::Silent => &mut self.silent,
            MemberState::Invited => &mut self.invited,
            MemberState::Suspended => &mut self.suspended,
            MemberState::Withdrawn => &mut self.withdrawn,
            MemberState::Revoked => &mut self.revoked,
            MemberState::Conflict => &mut self.conflict,
        } += 1;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn standing(spec: Value, state: MemberState, now: i64) -> String {
        let status = MemberStatus { state, reported: Some(Time(1000)), ..Default::default() };
        let member = Member { name: "east".into(), generation: 1, spec: serde_json::from_value(spec).unwrap(), status };
        let (state, cause) = member.standing(Time(now));
        format!("{state:?}: {cause}")
    }

    #[test]
    fn the_spec_outranks_the_stored_state() {
        let of = |spec| standing(spec, MemberState::Sending, 1001);
        assert!(of(json!({})).starts_with("Revoked"));
        assert!(of(json!({"identity": {"invitationExpires": Time(2000)}})).starts_with("Invited: it has not joined"));
        assert!(of(json!({"identity": {"invitationExpires": "soon"}})).starts_with("Invited: its invitation expired"));
        assert!(of(json!({"identity": {"keys": ["k"]}, "suspend": true})).starts_with("Suspended"));
        assert_eq!(of(json!({"identity": {"keys": ["k"], "invitationExpires": Time(2000)}})), "Sending: ");
    }

    #[test]
    fn the_last_word_of_an_intake_that_has_stopped_does_not_stand() {
        let joined = || json!({"identity": {"keys": ["k"]}});
        assert_eq!(standing(joined(), MemberState::Sending, 1150), "Sending: ");
        assert!(
            standing(joined(), MemberState::Sending, 1151).starts_with("Silent: the intake has not reported since")
        );
        assert!(standing(joined(), MemberState::Suspended, 1001).starts_with("Silent"), "it has been resumed since");
    }
}
