//! The credentials that a change leaves in force, and the Secrets that hold them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{CREDENTIALS_SECRET, Error, Ops, Result, Stored};
use crate::controller::random;
use crate::fault::Faults;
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
        let sent = |field| get_path(requested.carried, field);
        refuse_other_backends(requested.carried, &storage.backend)?;
        let named = sent(CREDENTIALS_SECRET).map_or("", text);
        let names_one = !named.is_empty() && (requested.restoring || !id.wrote_credentials(named));
        let sends_values = SECRET_FIELDS.into_iter().filter_map(sent).any(|value| value != MASK);
        let is_stored = stored.is_some_and(|stored| stored.spec.storage.credentials_secret == named);
        if names_one && sends_values && !is_stored {
            return Err(Faults::one(CREDENTIALS_SECRET, "name a Secret or give the secret fields, not both").into());
        }
        if names_one && !sends_values {
            if is_stored && SECRET_FIELDS.into_iter().any(|field| sent(field).is_some()) {
                keep_or_set(&requested.inline, storage, stored)?;
            }
            let credentials = self.read_credentials(id, storage).await?;
            if requested.restoring && credentials.is_none() {
                return Err(Error::Precondition(format!(
                    "that revision's credentials are gone: Secret {named} doesn't exist"
                )));
            }
            return Ok(Resolved { credentials, is_new: false });
        }
        let credentials = keep_or_set(&requested.inline, storage, stored)?;
        let unchanged =
            stored.filter(|stored| stored.credentials == credentials && stored.spec.storage.backend == storage.backend);
        // A Secret that the user has named but not made yet reads as empty, and must survive an unrelated edit.
        let unchanged = unchanged.filter(|_| !credentials.is_empty() || !storage.credentials_secret.is_empty());
        storage.credentials_secret =
            unchanged.map(|stored| stored.spec.storage.credentials_secret.clone()).unwrap_or_default();
        let is_new = unchanged.is_none() && !credentials.is_empty();
        let is_awaited = credentials.is_empty() && !storage.credentials_secret.is_empty();
        Ok(Resolved { credentials: (!is_awaited).then_some(credentials), is_new })
    }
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
