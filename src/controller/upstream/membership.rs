//! All that a member stores about its hub, and how each reply changes it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fault::Faults;
use crate::model::cluster::ClusterId;
use crate::model::fleet::invitation::{Invitation, hash};
use crate::model::fleet::link::{AUTHORITY, KEY, Link, SECRET_SUFFIX};
use crate::model::fleet::protocol::SyncReply;
use crate::model::fleet::{Time, Upstream};
use crate::model::object::{Object, encode_data};
use crate::model::status::UPSTREAM;
use crate::model::{Data, kinds, labels, revision};
use crate::validate;

const PROGRESS: &str = "progress-v1.json";
const KEY_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// No Debug: it holds keys.
#[derive(Clone, Default, PartialEq)]
pub struct Membership {
    /// None before the first join.
    pub link: Option<Link>,
    pub key: String,
    pub ca: String,
    pub progress: Progress,
}

/// A stored format. Each key is stored here before the hub hears of it, so a lost reply loses nothing.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    /// The hashes of the last invitations that were spent on this link. A rollback may name any of them.
    pub invitations: Vec<String>,
    pub joining: Option<Joining>,
    pub key_made: Time,
    pub next_key: Option<String>,
    /// The hub takes the previous key too.
    pub has_old_key: bool,
}

/// Kept apart, so that an invitation which fails leaves the last membership whole.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Joining {
    pub invitation: String,
    pub key: String,
}

impl Membership {
    pub fn stored_in(secret: &Object) -> Self {
        let data = secret.data();
        let text = |key| data.get(key).map(|bytes| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default();
        let progress = serde_json::from_str(&text(PROGRESS)).unwrap_or_default();
        Self { link: Link::stored_in(secret), key: text(KEY), ca: text(AUTHORITY), progress }
    }

    /// As credentials, it stays while the spec or a kept revision has an upstream.
    pub fn secret(&self, cluster: &ClusterId, uid: &str) -> Object {
        let entries =
            [(KEY, self.key.clone()), (AUTHORITY, self.ca.clone()), (PROGRESS, json!(self.progress).to_string())];
        let data = Data::from(entries.map(|(key, value)| (key.to_owned(), value.into_bytes())));
        let body = json!({"type": "Opaque", "data": encode_data(&data)});
        let secret = cluster.object(uid, kinds::SECRET, UPSTREAM, SECRET_SUFFIX, body);
        let secret = secret.with_label(labels::ROLE, labels::ROLE_CREDENTIALS);
        secret.with_annotation(labels::LINK, &json!(self.link).to_string())
    }

    /// Nothing is sent before the first sync says so. Under the same name at the same hub, all stays but the key.
    pub fn joined(&self, invitation: &Invitation, key: String, now: Time) -> Self {
        let same = self.link.clone().filter(|link| link.url == invitation.url && link.member == invitation.member);
        let earlier = self.progress.invitations.iter().filter(|_| same.is_some()).take(revision::KEPT).cloned();
        let invitations = [invitation.hash()].into_iter().chain(earlier).collect();
        let progress = Progress { invitations, key_made: now, ..Progress::default() };
        let new = || Link { url: invitation.url.clone(), member: invitation.member.clone(), ..Link::default() };
        Self { link: Some(same.unwrap_or_else(new)), key, ca: String::new(), progress }.trusting(&invitation.ca)
    }

    pub fn has_spent(&self, invitation: &Invitation) -> bool {
        self.link.is_some() && self.progress.invitations.contains(&invitation.hash())
    }

    /// For an `upstream` whose invitation leads to this very link.
    pub fn named_by(mut self, upstream: &Upstream) -> Self {
        if let Some(link) = &mut self.link {
            (link.token_secret, link.is_managed) = (upstream.token_secret.clone(), upstream.managed);
            link.has_left = false;
        }
        self
    }

    pub fn trusting(mut self, ca: &str) -> Self {
        ca.clone_into(&mut self.ca);
        self.link.iter_mut().for_each(|link| link.has_authority = !ca.is_empty());
        self
    }

    pub fn needs_new_key(&self, now: Time) -> bool {
        let Progress { key_made, next_key, has_old_key, .. } = &self.progress;
        next_key.is_none() && !has_old_key && now.since(*key_made) >= KEY_LIFETIME
    }

    /// Also returns the faults of settings that were not taken. The earlier ones then stay, and a member that was not
    /// sending doesn't start, since it may have been told to send less.
    pub fn after_sync(&self, reply: &SyncReply, now: Time) -> (Self, Faults) {
        let mut next = self.clone();
        let faults = reply.settings.as_ref().map(validate::member_settings).unwrap_or_default();
        if let Some(link) = &mut next.link {
            let is_told_all = faults.is_empty() && reply.merges_replicas.is_some();
            link.send = reply.send && (link.send || is_told_all);
            link.merges_replicas = reply.merges_replicas.unwrap_or(link.merges_replicas);
            if let Some(settings) = reply.settings.as_ref().filter(|_| faults.is_empty()) {
                link.settings.clone_from(settings);
            }
        }
        if let Some(key) = next.progress.next_key.take_if(|key| reply.key_hashes.contains(&hash(key))) {
            (next.key, next.progress.key_made) = (key, now);
        }
        next.progress.has_old_key = reply.key_hashes.len() > 1;
        (next, faults)
    }

    /// The reply without the changes that would make Prometheus discard its backlog.
    pub fn sparing_backlog(&self, mut reply: SyncReply) -> SyncReply {
        if let Some((settings, link)) = reply.settings.as_mut().zip(self.link.as_ref().filter(|link| link.send)) {
            (settings.keep, settings.drop) = (link.settings.keep.clone(), link.settings.drop.clone());
            reply.ca = None;
        }
        reply
    }

    pub fn stopped(mut self) -> Self {
        self.link.iter_mut().for_each(|link| link.send = false);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fleet::settings::MemberSettings;
    use crate::model::testing::cluster;

    fn invitation(member: &str) -> Invitation {
        Invitation { url: "https://hub.test".into(), ca: "PEM".into(), member: member.into(), secret: "s".into() }
    }

    fn reply(keys: &[&str], keep: &str) -> SyncReply {
        SyncReply {
            send: true,
            merges_replicas: Some(false),
            settings: Some(MemberSettings { keep: vec![keep.into()], ..Default::default() }),
            key_hashes: keys.iter().copied().map(hash).collect(),
            ..SyncReply::default()
        }
    }

    fn joined() -> Membership {
        Membership::default().joined(&invitation("east"), "a".into(), Time(0))
    }

    fn sending() -> Membership {
        joined().after_sync(&reply(&["a"], "up"), Time(0)).0
    }

    #[test]
    fn it_is_read_as_it_was_stored() {
        for membership in [Membership::default(), sending()] {
            assert!(Membership::stored_in(&membership.secret(&cluster(), "uid")) == membership);
        }
    }

    #[test]
    fn the_key_changes_only_once_the_hub_takes_the_new_one() {
        let (mut membership, due) = (sending(), Time(0).plus(KEY_LIFETIME));
        assert!(!membership.needs_new_key(Time(due.0 - 1)) && membership.needs_new_key(due));
        membership.progress.next_key = Some("b".into());
        assert_eq!(membership.after_sync(&reply(&["a"], "up"), due).0.key, "a");
        let (switched, _) = membership.after_sync(&reply(&["a", "b"], "up"), due);
        assert!(
            switched.key == "b" && switched.progress.has_old_key && !switched.needs_new_key(due.plus(KEY_LIFETIME))
        );
        assert!(!switched.after_sync(&reply(&["b"], "up"), due).0.progress.has_old_key);
    }

    #[test]
    fn bad_settings_change_nothing_and_start_nothing() {
        let (kept, faults) = sending().after_sync(&reply(&["a"], "("), Time(0));
        assert!(kept == sending() && !faults.is_empty());
        assert!(!joined().after_sync(&reply(&["a"], "("), Time(0)).0.link.unwrap().send);
        let closed = SyncReply { key_hashes: vec![hash("a")], ..SyncReply::default() };
        assert!(sending().after_sync(&closed, Time(0)).0 == sending().stopped());
    }

    #[test]
    fn a_new_invitation_keeps_the_link_only_under_the_same_name() {
        let again = |member| sending().joined(&invitation(member), "b".into(), Time(0)).link.unwrap();
        assert_eq!(Some(again("east")), sending().link);
        assert!(!again("west").send && again("west").settings.keep.is_empty());
    }

    #[test]
    fn an_earlier_invitation_stays_spent_as_long_as_the_link_does() {
        let after = |member| {
            let second = Invitation { secret: "second".into(), ..invitation(member) };
            sending().joined(&second, "b".into(), Time(0)).has_spent(&invitation("east"))
        };
        assert_eq!(["east", "west"].map(after), [true, false]);
    }

    #[test]
    fn filters_and_authorities_can_wait_for_the_backlog() {
        let changed = SyncReply { ca: Some("new".into()), ..reply(&["a"], "other") };
        assert_eq!(sending().sparing_backlog(changed.clone()), reply(&["a"], "up"));
        assert_eq!(joined().sparing_backlog(changed.clone()), changed);
    }
}
