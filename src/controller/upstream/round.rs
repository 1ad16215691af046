//! One round with the hub: a join if there is a new invitation, and then a sync.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tracing::info;

use super::membership::{Joining, Membership};
use super::standing;
use crate::controller::write::Writer;
use crate::k8s::hub_client::HubClient;
use crate::k8s::{self, random};
use crate::model::cluster::ClusterId;
use crate::model::fleet::invitation::{Invitation, TOKEN_KEY, hash, key};
use crate::model::fleet::link::{self, Link};
use crate::model::fleet::protocol::{
    JOIN_PATH, JoinReply, JoinRequest, SYNC_INTERVAL, SYNC_PATH, SyncReply, SyncRequest,
};
use crate::model::fleet::state::MemberState;
use crate::model::fleet::{Time, Upstream};
use crate::model::kinds;
use crate::model::object::Key;
use crate::model::status::{Problem, UPSTREAM, UPSTREAM_SETTINGS};
use crate::plan::fleet::carried_out;
use crate::validate;

/// While something is about to change, or may mend by itself.
const SOON: Duration = Duration::from_secs(3);

/// How long after an outage a change that would discard the backlog waits for that to be sent.
const CATCHING_UP: Duration = Duration::from_secs(600);

pub struct Rounds {
    writer: Writer,
    id: ClusterId,
    uid: String,
    upstream: Upstream,
    /// What the hub has last asked for.
    interval: Duration,
    /// When a sync last failed, unless the member has caught up since.
    cut_off: Option<Time>,
}

/// What the steps of one round hand on.
#[derive(Default)]
struct Round {
    membership: Membership,
    /// Of the Secret. None while that doesn't exist.
    version: Option<String>,
    cluster_uid: String,
    problems: Vec<Problem>,
    is_in_a_hurry: bool,
}

/// What the spec's invitation is to the stored link.
enum Invited {
    /// One that was spent on it.
    Again,
    Anew(Invitation),
    /// It can't be read.
    Not,
}

fn now() -> Time {
    Timestamp::now().into()
}

impl Rounds {
    pub fn new(writer: Writer, id: ClusterId, uid: String, upstream: Upstream) -> Self {
        Self { writer, id, uid, upstream, interval: SYNC_INTERVAL, cut_off: None }
    }

    /// Returns what is not well, and how long to wait for the next round.
    pub async fn next(&mut self) -> (Vec<Problem>, Duration) {
        let mut round = Round::default();
        if let Err(error) = self.run(&mut round).await {
            let message = format!("Kubernetes keeps this cluster from syncing with its hub: {error}");
            round.problems.push(Problem::waiting(UPSTREAM, "SyncFailing", message));
            round.is_in_a_hurry = true;
        }
        (round.problems, if round.is_in_a_hurry { self.interval.min(SOON) } else { self.interval })
    }

    async fn run(&mut self, round: &mut Round) -> k8s::Result<()> {
        let kube = &self.writer.kube;
        if let Some(secret) = kube.get(&link::secret_key(&self.id)).await? {
            if ClusterId::labelled_on(&secret).as_ref() != Some(&self.id) {
                let message = format!("{} is not Narthex's, which needs its name; delete or rename it", secret.key());
                round.problems.push(Problem::stalled(UPSTREAM, "NameTaken", message));
                return Ok(());
            }
            (round.membership, round.version) =
                (Membership::stored_in(&secret), Some(secret.resource_version().into()));
        }
        let system = kube.get(&Key::new(kinds::NAMESPACE, "", "kube-system")).await?;
        round.cluster_uid = system.map(|namespace| namespace.uid().to_owned()).unwrap_or_default();
        let is_named = match self.invitation(round).await? {
            Invited::Again => true,
            Invited::Anew(invitation) => self.join(&invitation, round).await?,
            Invited::Not => false,
        };
        if is_named {
            self.store(round.membership.clone().named_by(&self.upstream), round).await?;
        }
        match round.membership.link.clone().filter(|link| !link.has_left) {
            Some(link) => self.sync(&link, round).await,
            None => Ok(()),
        }
    }

    async fn invitation(&self, round: &mut Round) -> k8s::Result<Invited> {
        let key = Key::new(kinds::SECRET, &self.id.namespace, &self.upstream.token_secret);
        let data = self.writer.kube.get(&key).await?.map(|secret| secret.data());
        let link = &round.membership.link;
        let (reason, why) = match data.map(|data| data.get(TOKEN_KEY).map(|token| validate::invitation(token))) {
            Some(Some(Ok(invitation))) if round.membership.has_spent(&invitation) => return Ok(Invited::Again),
            Some(Some(Ok(invitation))) => return Ok(Invited::Anew(invitation)),
            // A spent invitation may be deleted.
            None if link.as_ref().is_some_and(|link| link.token_secret == key.name) => return Ok(Invited::Again),
            None => ("InvitationMissing", "does not exist".to_owned()),
            Some(None) => ("InvitationInvalid", format!("has no key {TOKEN_KEY}")),
            Some(Some(Err(why))) => ("InvitationInvalid", format!("has a {TOKEN_KEY} that {why}")),
        };
        round.problems.push(Problem::stalled(UPSTREAM, reason, format!("upstream.tokenSecret: {key} {why}")));
        round.is_in_a_hurry |= link.is_none();
        Ok(Invited::Not)
    }

    /// Returns whether it has succeeded.
    async fn join(&self, invitation: &Invitation, round: &mut Round) -> k8s::Result<bool> {
        let mut membership = round.membership.clone();
        let joining = match membership.progress.joining.take().filter(|it| it.invitation == invitation.hash()) {
            Some(joining) => joining,
            None => Joining { invitation: invitation.hash(), key: new_key(&invitation.member)? },
        };
        membership.progress.joining = Some(joining.clone());
        self.store(membership, round).await?;
        let request = JoinRequest { key_hash: hash(&joining.key), cluster_uid: round.cluster_uid.clone() };
        let hub = HubClient { url: &invitation.url, ca: &invitation.ca, proxy_url: &self.upstream.proxy_url };
        match hub.call(JOIN_PATH, &invitation.key(), &request).await {
            Ok(JoinReply { .. }) => {
                info!(member = invitation.member, hub = invitation.url, "joined");
                let joined = round.membership.joined(invitation, joining.key, now());
                self.store(joined.named_by(&self.upstream), round).await.map(|()| true)
            }
            Err(failure) => {
                round.problems.push(standing::of_failure(&invitation.url, &failure, true));
                round.is_in_a_hurry |= !standing::is_final(&failure);
                Ok(false)
            }
        }
    }

    async fn sync(&mut self, link: &Link, round: &mut Round) -> k8s::Result<()> {
        if round.membership.needs_new_key(now()) {
            let mut membership = round.membership.clone();
            membership.progress.next_key = Some(new_key(&link.member)?);
            self.store(membership, round).await?;
        }
        let (before, request) = (round.membership.clone(), self.request(round));
        let hub = HubClient { url: &link.url, ca: &before.ca, proxy_url: &self.upstream.proxy_url };
        let mut reply: SyncReply = match hub.call(SYNC_PATH, &before.key, &request).await {
            Ok(reply) => reply,
            Err(failure) => {
                self.cut_off = Some(now());
                round.problems.push(standing::of_failure(&link.url, &failure, false));
                round.is_in_a_hurry |= !standing::is_final(&failure);
                // After a join whose reply was lost, the old key is gone and the new one is about to work.
                let must_stop = standing::is_final(&failure) && !round.is_in_a_hurry;
                return if must_stop { self.store(before.stopped(), round).await } else { Ok(()) };
            }
        };
        self.cut_off.take_if(|_| reply.state == MemberState::Sending);
        if now().is_within(CATCHING_UP, self.cut_off) {
            reply = before.sparing_backlog(reply);
        }
        let (mut membership, faults) = before.after_sync(&reply, now());
        if !faults.is_empty() {
            let message = format!("the hub's settings are not taken: {}", faults.under("settings"));
            round.problems.push(Problem::stalled(UPSTREAM_SETTINGS, "SettingsRefused", message));
        }
        // Authorities that don't vouch for the intake would cut this cluster off for good.
        if let Some(ca) = reply.ca.as_deref().filter(|ca| *ca != before.ca) {
            if (HubClient { ca, ..hub }).call::<SyncReply>(SYNC_PATH, &before.key, &request).await.is_ok() {
                membership = membership.trusting(ca);
            } else {
                let message = "the hub's new authorities are not taken, because they don't vouch for its certificate";
                round.problems.push(Problem::stalled(UPSTREAM_SETTINGS, "AuthoritiesRefused", message));
            }
        }
        round.problems.extend(standing::of_reply(&link.member, &reply));
        round.is_in_a_hurry |= reply.state == MemberState::Invited;
        self.interval = Duration::from_secs(reply.interval_seconds.clamp(1, SYNC_INTERVAL.as_secs()));
        self.store(membership, round).await
    }

    fn request(&self, round: &Round) -> SyncRequest {
        let (mirror, progress) = (&self.writer.mirror, &round.membership.progress);
        let resource = mirror.store.get(&self.id.key());
        let report = resource.as_ref().map(|resource| {
            let spec = validate::read(resource.spec()).unwrap_or_default();
            standing::report(resource, &carried_out(mirror, &self.id, spec))
        });
        SyncRequest {
            cluster_uid: round.cluster_uid.clone(),
            next_key_hash: progress.next_key.as_deref().map(hash),
            retire_other_key: progress.has_old_key && resource.is_some_and(|it| standing::is_config_loaded(&it)),
            report: report.unwrap_or_default(),
        }
    }

    /// Fails if another leader has written since the read.
    async fn store(&self, membership: Membership, round: &mut Round) -> k8s::Result<()> {
        if membership == round.membership {
            return Ok(());
        }
        let mut secret = membership.secret(&self.id, &self.uid);
        let written = match &round.version {
            Some(version) => {
                secret.json["metadata"]["resourceVersion"] = json!(version);
                self.writer.kube.apply(&secret).await?
            }
            None => self.writer.kube.create(&secret).await?,
        };
        (round.membership, round.version) = (membership, Some(written.resource_version().to_owned()));
        self.writer.mirror.store.record(written);
        Ok(())
    }
}

fn new_key(member: &str) -> k8s::Result<String> {
    Ok(key(member, &random::hex(64)?))
}
