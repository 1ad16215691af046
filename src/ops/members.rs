//! A hub's members: invite, list, configure, revoke and remove.

mod edit;

use std::path::Path;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tracing::info;

pub use self::edit::MemberEdit;
use super::{Error, Ops, Result};
use crate::fault::Faults;
use crate::k8s::{Propagation, Query, random};
use crate::model::diff::{self, FieldChange};
use crate::model::fleet::Time;
use crate::model::fleet::identity::Identity;
use crate::model::fleet::invitation::{Invitation, MAX_TOKEN_BYTES};
use crate::model::fleet::member::Member;
use crate::model::kinds;
use crate::model::object::{Key, Object};
use crate::monitors::check_authorities;
use crate::syntax::{duration, names, text};

const DEFAULT_TTL: Duration = Duration::from_secs(24 * 3600);
const LONGEST_TTL: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Invite<'a> {
    /// Empty for the default.
    pub ttl: &'a str,
    pub caller: &'a str,
    pub may_create: bool,
    pub may_update: bool,
}

/// No Debug: it holds a secret.
pub struct Invited {
    pub token: String,
    pub expires: Time,
    pub notes: Vec<String>,
}

pub struct MemberOutcome {
    pub changes: Vec<FieldChange>,
    pub warnings: Vec<String>,
}

/// The PEM that members are to trust, or "" for their system's. The fault follows the name of the setting.
pub fn read_authorities(file: Option<&Path>) -> std::result::Result<String, String> {
    let Some(file) = file else { return Ok(String::new()) };
    let named = |why: String| format!("{}: {why}", file.display());
    let size = std::fs::metadata(file).map_err(|error| named(error.to_string()))?.len();
    if size > MAX_TOKEN_BYTES as u64 / 2 {
        return Err(named(format!("is larger than {} KiB; keep only the intake's CAs in it", MAX_TOKEN_BYTES >> 11)));
    }
    let pem = text::decode(&std::fs::read(file).map_err(|error| named(error.to_string()))?).map_err(named)?;
    if pem.contains("PRIVATE KEY") {
        return Err(named("holds a private key, which every member would get; keep only certificates in it".into()));
    }
    check_authorities(&pem).map_err(named)?;
    Ok(pem)
}

fn ttl(text: &str) -> std::result::Result<Duration, String> {
    let ttl = if text.is_empty() { DEFAULT_TTL } else { duration::parse_lenient(text)? };
    let is_fit = (Duration::from_secs(1)..=LONGEST_TTL).contains(&ttl);
    is_fit.then_some(ttl).ok_or(format!("must be between 1s and {}", duration::format(LONGEST_TTL)))
}

fn absent(key: &Key) -> Error {
    Error::NotFound(format!("namespace {} has no member {}. `narthex members` lists them", key.namespace, key.name))
}

/// The intake writes the status at any moment.
async fn retrying<T, F: Future<Output = Result<T>>>(attempt: impl FnMut() -> F) -> Result<T> {
    let delays = ConstantBuilder::new().with_delay(Duration::from_millis(20)).with_jitter().with_max_times(20);
    attempt.retry(delays).when(Error::is_worth_retrying).await
}

impl Ops {
    /// The member that a request names. An empty namespace is the server's first.
    pub fn member_key(&self, namespace: &str, member: &str) -> Result<Key> {
        let namespace = self.cluster(namespace, "")?.namespace;
        names::dns_label(member).map_err(|why| Faults::one("member", why))?;
        Ok(Key::new(kinds::FLEET_MEMBER, &namespace, member))
    }

    pub async fn members(&self, namespace: &str) -> Result<Vec<Member>> {
        self.require_namespace(namespace)?;
        Ok(self.kube.list(&Query::within(kinds::FLEET_MEMBER, namespace)).await?.iter().map(Member::of).collect())
    }

    pub async fn member(&self, key: &Key) -> Result<Member> {
        Ok(Member::of(&self.member_resource(key).await?))
    }

    async fn member_resource(&self, key: &Key) -> Result<Object> {
        self.require_namespace(&key.namespace)?;
        self.kube.get(key).await?.ok_or_else(|| absent(key))
    }

    /// An earlier invitation of that member stops working.
    pub async fn invite(&self, key: &Key, invite: &Invite<'_>) -> Result<Invited> {
        let expires = Time::from(Timestamp::now()).plus(ttl(invite.ttl).map_err(|why| Faults::one("ttl", why))?);
        let environment = &self.mirror.environment;
        let intake = environment.intake.as_ref().filter(|_| key.namespace == environment.home()).ok_or_else(|| {
            let fix = "Install the chart there with intake.enabled=true, or start the server with --intake-url";
            Error::Precondition(format!("this server knows of no intake in namespace {}. {fix}", key.namespace))
        })?;
        let ca = read_authorities(intake.ca_file.as_deref())
            .map_err(|why| Error::Precondition(format!("the intake's CA can't be used: {why}")))?;
        let invitation = Invitation { url: intake.url.clone(), ca, member: key.name.clone(), secret: random::hex(64)? };
        let before = retrying(|| self.record_invitation(key, invite, invitation.hash(), expires)).await?;
        info!(member = key.name, caller = invite.caller, %expires, "invited");
        let hub = environment.hub().and_then(|hub| self.mirror.store.get(&hub.key()));
        let notes = [
            (
                !before.spec.identity.keys.is_empty(),
                "it is a member already; its key works until this invitation is used".into(),
            ),
            (before.spec.suspend, "it is suspended, and sends nothing until it is resumed".into()),
            (
                hub.is_none_or(|hub| hub.spec()["hub"]["enabled"] != true),
                format!("members send nothing until cluster {} is installed with hub.enabled=true", intake.hub),
            ),
        ];
        let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        Ok(Invited { token: invitation.token(), expires, notes })
    }

    /// Returns the member as it was.
    async fn record_invitation(&self, key: &Key, invite: &Invite<'_>, hash: String, expires: Time) -> Result<Member> {
        let stored = self.kube.get(key).await?;
        let (verb, allowed) =
            if stored.is_some() { ("update", invite.may_update) } else { ("create", invite.may_create) };
        if !allowed {
            return Err(Error::Denied(format!("{} may not {verb} {key}", invite.caller)));
        }
        let mut resource = stored.clone().unwrap_or_else(|| Object::new(key, json!({})));
        let before = Member::of(&resource);
        resource.json["spec"]["identity"] = json!(before.spec.identity.invited(hash, expires));
        if stored.is_some() {
            self.kube.replace(&resource).await?
        } else {
            self.kube.create(&resource).await?
        };
        Ok(before)
    }

    pub async fn configure_member(
        &self,
        key: &Key,
        edit: &MemberEdit,
        dry_run: bool,
        caller: &str,
    ) -> Result<MemberOutcome> {
        let attempt = || async {
            let mut resource = self.member_resource(key).await?;
            let before = Member::of(&resource);
            let spec = edit.applied_to(&before.spec)?;
            let changes = diff::changes(&json!(before.spec), &json!(spec));
            if !dry_run {
                if changes.is_empty() {
                    return Err(Error::NoChanges);
                }
                resource.json["spec"] = json!(spec);
                self.kube.replace(&resource).await?;
                let fields = Vec::from_iter(changes.iter().map(|change| &change.path));
                info!(member = key.name, caller, ?fields, "configured");
            }
            Ok(MemberOutcome { changes, warnings: edit::warnings(&before, &spec) })
        };
        retrying(attempt).await
    }

    /// Erases its keys and its invitation.
    pub async fn revoke(&self, key: &Key, caller: &str) -> Result<()> {
        let attempt = || async {
            let mut resource = self.member_resource(key).await?;
            resource.json["spec"]["identity"] = json!(Identity::default());
            Ok(self.kube.replace(&resource).await?)
        };
        retrying(attempt).await?;
        info!(member = key.name, caller, "revoked");
        Ok(())
    }

    pub async fn remove_member(&self, key: &Key, caller: &str) -> Result<()> {
        // Somebody's finalizer would otherwise keep its keys working.
        if self.kube.delete(&self.member_resource(key).await?, Propagation::Background).await?.is_some() {
            self.revoke(key, caller)
                .await
                .or_else(|error| if let Error::NotFound(_) = error { Ok(()) } else { Err(error) })?;
        }
        info!(member = key.name, caller, "removed");
        Ok(())
    }
}
