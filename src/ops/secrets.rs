//! The credentials that a change leaves in force, and the Secrets that hold them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{CREDENTIALS_SECRET, Error, Ops, Result, Stored};
use crate::fault::Faults;
use crate::k8s::random;
use crate::model::cluster::ClusterId;
use crate::model::credentials::{Credentials, MASK, SECRET_FIELDS, fields_of, key_of};
use crate::model::diff::get_path;
use crate::model::object::{Key, Object, encode_data, text};
use crate::model::storage::{Backend, Storage};
use crate::model::{kinds, labels};

const LARGEST_SECRET: usize = 64 * 1024;

pub struct Resolved {
    /// None when the user's own Secret doesn't exist yet.
    pub credentials: Option<Credentials>,
    /// They must be written to a new Secret.
    pub is_new: bool,
}

/// What a request says about credentials.
pub struct RequestedSecrets<'a> {
    /// The request's own fields.
    pub carried: &'a Value,
    /// The secret fields after the edit, where `***` keeps the stored value.
    pub inline: BTreeMap<&'static str, String>,
    /// A rollback may name a Secret that the API wrote.
    pub restoring: bool,
}

impl Ops {
    pub(super) async fn read_credentials(&self, id: &ClusterId, storage: &Storage) -> Result<Option<Credentials>> {
        let secret = self.kube.get(&Key::new(kinds::SECRET, &id.namespace, &storage.credentials_secret)).await?;
        Ok(secret.map(|secret| Credentials::from_secret(&secret.data(), &storage.backend)))
    }

    /// Also sets `storage.credentials_secret`, unless the credentials are new.
    pub(super) async fn resolve(
        &self,
        id: &ClusterId,
        storage: &mut Storage,
        requested: RequestedSecrets<'_>,
        stored: Option<&Stored>,
    ) -> Result<Resolved> {
        refuse_other_backends(requested.carried, &storage.backend)?;
        let Some(name) = requested.named_secret(id, storage, stored)? else {
            return Ok(from_fields(keep_or_set(&requested.inline, storage, stored)?, storage, stored));
        };
        let credentials = self.read_credentials(id, storage).await?;
        if requested.restoring && credentials.is_none() {
            let message = format!("that revision's credentials are gone: Secret {name} doesn't exist");
            return Err(Error::Precondition(message));
        }
        Ok(Resolved { credentials, is_new: false })
    }
}

impl RequestedSecrets<'_> {
    /// The Secret that the credentials come from, or None when they come from the secret fields.
    fn named_secret(&self, id: &ClusterId, storage: &Storage, stored: Option<&Stored>) -> Result<Option<&str>> {
        let name = get_path(self.carried, CREDENTIALS_SECRET).map_or("", text);
        if name.is_empty() || (id.wrote_credentials(name) && !self.restoring) {
            return Ok(None);
        }
        let is_in_use = stored.is_some_and(|stored| stored.spec.storage.credentials_secret == name);
        let sent: Vec<_> = SECRET_FIELDS.into_iter().filter_map(|field| get_path(self.carried, field)).collect();
        if sent.iter().any(|value| **value != MASK) {
            // A caller that edits what it read sends the name back together with its new values.
            if is_in_use {
                return Ok(None);
            }
            return Err(Faults::one(CREDENTIALS_SECRET, "name a Secret or give the secret fields, not both").into());
        }
        if is_in_use && !sent.is_empty() {
            // A mask must not carry a stored secret to another endpoint.
            keep_or_set(&self.inline, storage, stored)?;
        }
        Ok(Some(name))
    }
}

/// Keeps the stored Secret when it holds exactly these credentials.
fn from_fields(credentials: Credentials, storage: &mut Storage, stored: Option<&Stored>) -> Resolved {
    let is_same =
        |stored: &&Stored| stored.credentials == credentials && stored.spec.storage.backend == storage.backend;
    let unchanged = stored.filter(is_same);
    let stored_name = unchanged.map(|stored| stored.spec.storage.credentials_secret.clone()).unwrap_or_default();
    if !credentials.is_empty() {
        storage.credentials_secret = stored_name;
        return Resolved { credentials: Some(credentials), is_new: unchanged.is_none() };
    }
    // A Secret that the user has named but not made yet reads as empty, and must survive an unrelated edit.
    if !storage.credentials_secret.is_empty() {
        storage.credentials_secret = stored_name;
    }
    let is_awaited = !storage.credentials_secret.is_empty();
    Resolved { credentials: (!is_awaited).then_some(credentials), is_new: false }
}

/// A secret of another backend would be dropped. An unknown backend is the validator's to report.
fn refuse_other_backends(carried: &Value, backend: &Backend) -> Result<()> {
    let mut faults = Faults::default();
    for field in SECRET_FIELDS.into_iter().filter(|field| fields_of(backend).all(|own| own != *field)) {
        let is_given = !["", MASK].contains(&get_path(carried, field).map_or("", text));
        if is_given && !matches!(backend, Backend::Unknown(_)) {
            let selected = backend.name();
            faults.add(
                field,
                format!("has no effect while storage.backend is {selected}; remove it, or set the backend"),
            );
        }
    }
    Ok(faults.or(())?)
}

fn keep_or_set(
    inline: &BTreeMap<&'static str, String>,
    storage: &Storage,
    stored: Option<&Stored>,
) -> Result<Credentials> {
    let mut credentials = Credentials::default();
    for (field, value) in fields_of(&storage.backend).filter_map(|field| inline.get_key_value(field)) {
        let key = key_of(field);
        if value.len() > LARGEST_SECRET {
            return Err(Faults::one(*field, format!("is larger than {} KiB", LARGEST_SECRET / 1024)).into());
        }
        if value != MASK {
            credentials.set(key, value);
            continue;
        }
        let Some((stored, kept)) = stored.and_then(|stored| Some((stored, stored.credentials.get(key)?))) else {
            return Err(Error::Precondition(format!(
                "{field} is {MASK}, but no value is stored. Send the secret itself"
            )));
        };
        if let Some(changed) = storage.redirected_from(&stored.spec.storage) {
            return Err(Error::Precondition(format!(
                "{changed} changed, so the stored {field} can't be kept. Send the secret again"
            )));
        }
        credentials.set(key, kept);
    }
    Ok(credentials)
}

/// A new immutable Secret. Its name is random, because a hash of the content would let names confirm a guess.
pub fn new_secret(id: &ClusterId, uid: &str, credentials: &Credentials) -> Result<Object> {
    let body = json!({"type": "Opaque", "immutable": true, "data": encode_data(&credentials.to_data())});
    let secret =
        id.object(uid, kinds::SECRET, labels::ROLE_CREDENTIALS, &format!("credentials-{}", random::hex(12)?), body);
    Ok(secret.with_label(labels::ROLE, labels::ROLE_CREDENTIALS))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::spec::Spec;
    use crate::model::testing::cluster;

    fn key(value: &str) -> Credentials {
        let mut credentials = Credentials::default();
        credentials.set("secretAccessKey", value);
        credentials
    }

    fn stored(secret: &str, value: &str) -> Stored {
        let spec = json!({"storage": {"backend": "s3", "credentialsSecret": secret}});
        let spec: Spec = serde_json::from_value(spec).unwrap();
        Stored { resource: Object::of(kinds::MONITORING_CLUSTER, json!({})), spec, credentials: key(value) }
    }

    #[test]
    fn a_request_names_a_secret_or_gives_values() {
        let stored = stored("in-use", "old");
        let named = |name: &str, value: Option<&str>, restoring| {
            let mut carried = json!({"storage": {"credentialsSecret": name}});
            if let Some(value) = value {
                carried["storage"]["s3"] = json!({"secretAccessKey": value});
            }
            let requested = RequestedSecrets { carried: &carried, inline: BTreeMap::new(), restoring };
            requested.named_secret(&cluster(), &stored.spec.storage, Some(&stored)).map(|name| name.is_some()).ok()
        };
        assert_eq!([named("other", None, false), named("other", Some(MASK), false)], [Some(true); 2]);
        assert_eq!([named("in-use", Some("new"), false), named("other", Some("new"), false)], [Some(false), None]);
        let ours = "main-credentials-0123456789ab";
        assert_eq!([named(ours, None, false), named(ours, None, true)], [Some(false), Some(true)]);
    }

    #[test]
    fn only_other_values_get_a_new_secret() {
        let resolved = |before: &str, after: &str| {
            let stored = stored("named", before);
            let mut storage = stored.spec.storage.clone();
            let Resolved { credentials, is_new } = from_fields(key(after), &mut storage, Some(&stored));
            (storage.credentials_secret, credentials, is_new)
        };
        assert_eq!(resolved("old", "old"), ("named".into(), Some(key("old")), false));
        assert_eq!(resolved("old", "new"), ("".into(), Some(key("new")), true));
        assert_eq!(resolved("old", ""), ("".into(), Some(key("")), false));
        assert_eq!(resolved("", ""), ("named".into(), None, false));
    }
}
