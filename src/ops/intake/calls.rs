//! Join and Sync.

use std::time::Instant;

use serde_json::json;
use tracing::info;

use super::{Claim, Intake, Sender, limits, now, unavailable, verdict};
use crate::model::fleet::identity::{Identity, wrong_key};
use crate::model::fleet::member::MemberStatus;
use crate::model::fleet::protocol::{JoinReply, JoinRequest, RECEIVE_PATH, Reason, Refusal, SyncReply, SyncRequest};

/// A write of the status can come between the read and the write.
const ATTEMPTS: usize = 5;

impl Intake {
    pub async fn join(&self, claim: &Claim, request: &JoinRequest) -> Result<JoinReply, Refusal> {
        let decide = |identity: &Identity| identity.after_join(&claim.hash, request, now());
        // Strangers can use up the live reads, and must not keep out a member that has been invited.
        let seat = self.roster.get(&claim.member);
        let is_invited = seat.is_some_and(|seat| {
            let identity = &seat.lock().member.spec.identity;
            decide(identity).is_ok_and(|joined| joined != *identity)
        });
        if !is_invited {
            self.spend_live_read()?;
        }
        self.change_identity(&claim.member, decide).await?;
        Ok(JoinReply { member: claim.member.clone() })
    }

    /// `ca` is what members are to trust.
    pub async fn sync(&self, sender: &Sender, request: &SyncRequest, ca: Option<String>) -> Result<SyncReply, Refusal> {
        let identity = self.settle_keys(sender, request).await?;
        let (closure, defaults) = (self.hub.closure(), self.hub.defaults());
        let (seat, now) = (&mut *sender.seat.lock(), now());
        seat.traffic.synced(&request.report, now);
        let MemberStatus { state, cause, .. } = verdict::status(&seat.member, &seat.traffic, closure.as_deref(), now);
        Ok(SyncReply {
            send: !seat.member.spec.suspend && closure.is_none(),
            state,
            cause,
            settings: defaults.map(|defaults| seat.member.spec.settings.or(&defaults)),
            merges_replicas: self.hub.store().map(|store| store.path().ends_with(RECEIVE_PATH)),
            ca,
            key_hashes: identity.keys,
            interval_seconds: self.sync_interval.as_secs(),
        })
    }

    async fn settle_keys(&self, sender: &Sender, request: &SyncRequest) -> Result<Identity, Refusal> {
        let too_often = || Reason::TooFast.because("this member syncs, or changes its keys, too often");
        let is_in_use = {
            let seat = &mut *sender.seat.lock();
            seat.syncs.take(1.0, limits::MEMBER_SYNCS, Instant::now()).then_some(()).ok_or_else(too_often)?;
            let (known, is_in_use) = (&seat.member.spec.identity, seat.writing_key == sender.key_hash);
            match known.after_sync(&sender.key_hash, request, is_in_use) {
                Ok(identity) if identity == *known => return Ok(identity),
                Ok(_) if seat.key_changes.take(1.0, limits::MEMBER_KEY_CHANGES, Instant::now()) => is_in_use,
                Ok(_) => return Err(too_often()),
                Err(refusal) => {
                    if refusal.reason == Reason::Conflict {
                        seat.traffic.conflict = Some(now());
                    }
                    return Err(refusal);
                }
            }
        };
        self.change_identity(&sender.name, |live| live.after_sync(&sender.key_hash, request, is_in_use)).await
    }

    /// Decides on a live read, and writes only if nothing has changed since.
    async fn change_identity(
        &self,
        member: &str,
        decide: impl Fn(&Identity) -> Result<Identity, Refusal>,
    ) -> Result<Identity, Refusal> {
        for _ in 0..ATTEMPTS {
            let (mut resource, before) = self.read(member).await?.ok_or_else(wrong_key)?;
            let identity = decide(&before)?;
            if identity == before {
                return Ok(identity);
            }
            resource.json["spec"]["identity"] = json!(identity);
            match self.kube.replace(&resource).await {
                Ok(_) => {
                    let has_joined = before.invitation_expires != identity.invitation_expires;
                    info!(member, keys = identity.keys.len(), "{}", if has_joined { "joined" } else { "keys changed" });
                    return Ok(identity);
                }
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(unavailable(error)),
            }
        }
        Err(Reason::Unavailable.because("the member is being changed; try again"))
    }
}
