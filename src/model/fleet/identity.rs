//! What a hub knows of a member's invitation and keys, and how each call changes that.

use super::Time;
use super::protocol::{JoinRequest, Reason, Refusal, SyncRequest};
use crate::model::is_default;
use crate::model::workload::section;

const MAX_UID_BYTES: usize = 64;

section! {
    /// Written by Narthex. It is not in the status, which restores tend to drop.
    Identity {
        /// The SHA-256 of the last invitation.
        #[serde(skip_serializing_if = "is_default")]
        invitation: String,
        /// Absent once the invitation is spent.
        #[serde(skip_serializing_if = "is_default")]
        invitation_expires: Option<Time>,
        /// The SHA-256 of up to two keys.
        #[serde(skip_serializing_if = "is_default")]
        keys: Vec<String>,
        /// The UID of the member's namespace kube-system.
        #[serde(skip_serializing_if = "is_default")]
        cluster_uid: String,
        #[serde(skip_serializing_if = "is_default")]
        joined: Option<Time>,
    }
}

/// It doesn't say whether the member exists.
pub fn wrong_key() -> Refusal {
    let causes = "the member was revoked, removed or invited anew";
    Reason::WrongKey
        .because(format!("the hub doesn't know this key or invitation: {causes}. Join with a new invitation"))
}

fn check_hash(field: &str, hash: &str) -> Result<(), Refusal> {
    let is_hash = hash.len() == 64 && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    is_hash
        .then_some(())
        .ok_or_else(|| Reason::Malformed.because(format!("{field} must be a SHA-256 in lower-case hex")))
}

/// Secrets are compared as hashes, so the time that a comparison takes gives nothing away.
impl Identity {
    pub fn has_key(&self, hash: &str) -> bool {
        self.keys.iter().any(|key| key == hash)
    }

    /// The keys work until the join, so a cluster that is invited anew sends meanwhile.
    pub fn invited(&self, invitation: String, expires: Time) -> Self {
        Self { invitation, invitation_expires: Some(expires), ..self.clone() }
    }

    /// The same call again succeeds, for a member whose reply was lost.
    pub fn after_join(&self, invitation: &str, request: &JoinRequest, now: Time) -> Result<Self, Refusal> {
        const AGAIN: &str = "ask the hub for another with `narthex members invite`";
        if self.invitation != invitation {
            return Err(wrong_key());
        }
        check_hash("keyHash", &request.key_hash)?;
        if !(1..=MAX_UID_BYTES).contains(&request.cluster_uid.len()) {
            return Err(Reason::Malformed.because("clusterUid must be the UID of the namespace kube-system"));
        }
        match self.invitation_expires {
            None if self.has_key(&request.key_hash) => Ok(self.clone()),
            None => Err(Reason::InvitationUsed.because(format!("the invitation has been used; {AGAIN}"))),
            Some(end) if end < now => {
                Err(Reason::InvitationExpired.because(format!("the invitation expired at {end}; {AGAIN}")))
            }
            Some(_) => Ok(Self {
                invitation: self.invitation.clone(),
                invitation_expires: None,
                keys: vec![request.key_hash.clone()],
                cluster_uid: request.cluster_uid.clone(),
                joined: Some(now),
            }),
        }
    }

    /// `key` is that of the call. The other is retired only if `is_in_use`: the last write came with `key`.
    pub fn after_sync(&self, key: &str, request: &SyncRequest, is_in_use: bool) -> Result<Self, Refusal> {
        if !self.has_key(key) {
            return Err(wrong_key());
        }
        if request.cluster_uid != self.cluster_uid {
            let fix = "if this one is a copy, invite it under another name; if it replaces that, under the same";
            return Err(Reason::Conflict.because(format!("this key belongs to another Kubernetes cluster: {fix}")));
        }
        let keys = match &request.next_key_hash {
            Some(next) if !self.has_key(next) => {
                check_hash("nextKeyHash", next).map(|()| vec![key.into(), next.clone()])?
            }
            None if request.retire_other_key && is_in_use => vec![key.into()],
            _ => self.keys.clone(),
        };
        Ok(Self { keys, ..self.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fleet::invitation::hash;

    fn join(identity: &Identity, invitation: &str, key: &str, now: i64) -> Result<Identity, Reason> {
        let request = JoinRequest { key_hash: hash(key), cluster_uid: "uid".into() };
        identity.after_join(&hash(invitation), &request, Time(now)).map_err(|refusal| refusal.reason)
    }

    fn joined() -> Identity {
        join(&Identity::default().invited(hash("token"), Time(100)), "token", "a", 100).unwrap()
    }

    #[test]
    fn an_invitation_works_once_and_until_it_expires() {
        let invited = Identity::default().invited(hash("token"), Time(100));
        assert_eq!(join(&invited, "token", "a", 101), Err(Reason::InvitationExpired));
        assert_eq!(join(&invited, "other", "a", 0), Err(Reason::WrongKey));
        assert_eq!(join(&Identity::default(), "", "a", 0), Err(Reason::WrongKey));
        assert_eq!(join(&joined(), "token", "a", 999), Ok(joined()));
        assert_eq!(join(&joined(), "token", "b", 0), Err(Reason::InvitationUsed));
    }

    #[test]
    fn a_new_invitation_replaces_the_keys_only_at_the_join() {
        let invited = joined().invited(hash("second"), Time(200));
        assert!(invited.has_key(&hash("a")));
        assert_eq!(join(&invited, "second", "b", 150).unwrap().keys, [hash("b")]);
    }

    #[test]
    fn the_old_key_goes_only_once_samples_come_with_the_new() {
        let plain = || SyncRequest { cluster_uid: "uid".into(), ..SyncRequest::default() };
        let announce = SyncRequest { next_key_hash: Some(hash("b")), ..plain() };
        let both = joined().after_sync(&hash("a"), &announce, true).unwrap();
        assert_eq!(both.keys, [hash("a"), hash("b")]);
        assert_eq!(both.after_sync(&hash("a"), &announce, true), Ok(both.clone()));
        let retire = SyncRequest { retire_other_key: true, ..plain() };
        assert_eq!(both.after_sync(&hash("b"), &retire, false), Ok(both.clone()));
        assert_eq!(both.after_sync(&hash("b"), &retire, true).unwrap().keys, [hash("b")]);
    }

    #[test]
    fn a_copy_of_the_cluster_changes_no_key() {
        let request = SyncRequest { cluster_uid: "copy".into(), next_key_hash: Some(hash("b")), ..Default::default() };
        assert_eq!(joined().after_sync(&hash("a"), &request, true).unwrap_err().reason, Reason::Conflict);
    }
}
