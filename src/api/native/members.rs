//! The RPCs about a hub's members. Their rights are verbs on `fleetmembers`.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tonic::Status;

use super::Monitoring;
use super::daily::{paging, search};
use super::replies::count;
use crate::api::access::Caller;
use crate::api::convert::{from_json, to_json};
use crate::api::proto::v1;
use crate::fault::Faults;
use crate::model::fleet::Time;
use crate::model::fleet::member::Member;
use crate::model::fleet::state::MemberState;
use crate::model::kinds;
use crate::model::object::Key;
use crate::ops::Error;
use crate::ops::members::{Invite, Invited, MemberEdit};

impl Monitoring {
    /// The member that a request names, if the caller may `verb` it.
    pub(super) async fn member(&self, caller: &Caller, verb: &str, namespace: &str, name: &str) -> Result<Key, Status> {
        let key = self.ops.member_key(namespace, name)?;
        caller.require_on(verb, &key).await?;
        Ok(key)
    }

    pub(super) async fn invite(
        &self,
        caller: &Caller,
        request: &v1::InviteMemberRequest,
    ) -> Result<v1::InviteMemberResponse, Status> {
        let key = self.ops.member_key(&request.namespace, &request.member)?;
        let (may_create, may_update) = caller.rights_to_write(&key).await?;
        let invite = Invite { ttl: &request.ttl, caller: caller.name(), may_create, may_update };
        let Invited { token, expires, notes } = self.ops.invite(&key, &invite).await?;
        Ok(v1::InviteMemberResponse { token, expires: expires.to_string(), notes })
    }

    pub(super) async fn members(
        &self,
        caller: &Caller,
        request: &v1::ListMembersRequest,
    ) -> Result<v1::ListMembersResponse, Status> {
        let namespace = self.ops.cluster(&request.namespace, "")?.namespace;
        caller.require_on("list", &Key::new(kinds::FLEET_MEMBER, &namespace, "")).await?;
        let (search, paging) = (search(&request.search)?, paging(request.limit, &request.r#continue)?);
        let (states, now) = (BTreeSet::from_iter(request.states()), Timestamp::now().into());
        if states.contains(&v1::MemberState::Unspecified) || request.states().count() < request.states.len() {
            return Err(Error::Invalid(Faults::one("states", "has a number that is not a state")).into());
        }
        let mut members = self.ops.members(&namespace).await?;
        members.retain(|member| {
            let is_in_state = states.is_empty() || states.contains(&state_of(member.standing(now).0));
            is_in_state && search.finds(|| member.name.clone())
        });
        let page = paging.cut(members, |member| member.name.clone());
        let members = page.items.into_iter().map(|member| message(&namespace, member)).collect::<Result<_, _>>()?;
        Ok(v1::ListMembersResponse { members, total: count(page.total), r#continue: page.next })
    }

    pub(super) async fn edit_member(
        &self,
        caller: &Caller,
        request: &v1::ConfigureMemberRequest,
    ) -> Result<v1::ConfigureMemberResponse, Status> {
        let key = self.member(caller, "update", &request.namespace, &request.member).await?;
        let configuration = request.configuration.as_ref().map(to_json).transpose()?.unwrap_or_default();
        let mask = request.update_mask.as_ref().map_or(&[][..], |mask| &mask.paths);
        let edit = MemberEdit::new(&configuration, mask).map_err(Error::Invalid)?;
        let outcome = self.ops.configure_member(&key, &edit, request.dry_run, caller.name()).await?;
        let changes = outcome.changes.into_iter().map(Into::into).collect();
        Ok(v1::ConfigureMemberResponse { changes, warnings: outcome.warnings })
    }
}

pub(super) fn message(namespace: &str, member: Member) -> Result<v1::Member, Status> {
    let (state, cause) = member.standing(Timestamp::now().into());
    let Member { name, spec, status, .. } = member;
    let time = |time: Option<Time>| time.map(String::from).unwrap_or_default();
    let is_flowing =
        matches!(state, MemberState::Sending | MemberState::Behind | MemberState::Refused | MemberState::Conflict);
    Ok(v1::Member {
        namespace: namespace.to_owned(),
        name,
        state: state_of(state).into(),
        cause,
        rate: if is_flowing { status.rate } else { 0 },
        last_sync: time(status.last_sync),
        last_write: time(status.last_write),
        last_refusal: status.last_refusal.map(|refusal| from_json(&json!(refusal))).transpose()?,
        report: status.last_sync.map(|_| from_json(&json!(status.member))).transpose()?,
        invitation_expires: time(spec.identity.invitation_expires),
        configuration: Some(from_json(&json!(spec))?),
    })
}

fn state_of(state: MemberState) -> v1::MemberState {
    match state {
        MemberState::Invited => v1::MemberState::Invited,
        MemberState::Sending => v1::MemberState::Sending,
        MemberState::Behind => v1::MemberState::Behind,
        MemberState::Refused => v1::MemberState::Refused,
        MemberState::Silent => v1::MemberState::Silent,
        MemberState::Suspended => v1::MemberState::Suspended,
        MemberState::Withdrawn => v1::MemberState::Withdrawn,
        MemberState::Revoked => v1::MemberState::Revoked,
        MemberState::Conflict => v1::MemberState::Conflict,
    }
}
