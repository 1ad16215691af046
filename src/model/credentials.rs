//! The six secret storage fields. They travel in API requests and live in a Secret, but `Spec` can't hold them.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::Data;
use super::diff::{get_path, set_path};
use super::storage::Backend;
use crate::syntax::text;

/// What a stored secret reads back as. Writing it keeps the stored value.
pub const MASK: &str = "***";

/// Paths in the configuration. The last part of each is its key in the Secret.
pub const SECRET_FIELDS: [&str; 6] = [
    "storage.s3.secretAccessKey",
    "storage.s3.sse.kmsEncryptionContext",
    "storage.gcs.serviceAccount",
    "storage.azure.storageAccountKey",
    "storage.azure.msiResource",
    "storage.swift.password",
];

pub fn key_of(field: &str) -> &str {
    field.rsplit('.').next().unwrap_or(field)
}

pub fn fields_of(backend: &Backend) -> impl Iterator<Item = &'static str> + '_ {
    SECRET_FIELDS.into_iter().filter(|field| field.split('.').nth(1) == Some(backend.name()))
}

/// What opens the bucket.
#[derive(Clone, Default, PartialEq)]
pub struct Credentials {
    /// The secret fields, by key. None is empty.
    values: BTreeMap<&'static str, String>,
    /// The text of the user's own bucket file.
    pub file: Option<String>,
    /// The values in that file that no message may show.
    pub secrets_in_file: Vec<String>,
    /// The endpoint's authority, as PEM.
    pub authority: Option<String>,
}

impl Credentials {
    /// Picks the backend's keys from a Secret.
    pub fn from_secret(data: &Data, backend: &Backend) -> Self {
        let mut credentials = Self::default();
        for key in fields_of(backend).map(key_of) {
            if let Some(value) = data.get(key) {
                credentials.set(key, value);
            }
        }
        credentials
    }

    pub fn set(&mut self, key: &'static str, value: impl AsRef<[u8]>) {
        let value = text::value(value.as_ref());
        if !value.is_empty() {
            self.values.insert(key, value);
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn to_data(&self) -> Data {
        self.values.iter().map(|(key, value)| ((*key).to_owned(), value.clone().into_bytes())).collect()
    }

    /// Hides the secrets in text that a component wrote, such as its last log line.
    pub fn redact(&self, text: &str) -> String {
        // Replacing a very short value would garble the text, and so give the value away.
        self.values
            .values()
            .chain(&self.secrets_in_file)
            .filter(|secret| secret.len() >= 4)
            .fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    /// Writes `***` into a configuration for each secret that is set.
    pub fn mask_into(&self, configuration: &mut Value) {
        for field in SECRET_FIELDS.into_iter().filter(|field| self.values.contains_key(key_of(field))) {
            set_path(configuration, field, Some(MASK.into()));
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}

/// Takes the inline secrets out of a configuration, by field path. Empty ones are dropped.
pub fn take_inline(configuration: &mut Value) -> BTreeMap<&'static str, String> {
    let mut inline = BTreeMap::new();
    for field in SECRET_FIELDS {
        let text = match get_path(configuration, field) {
            None => continue,
            Some(Value::String(text)) => text.clone(),
            Some(Value::Null) => String::new(),
            // A numeric password, or a service account pasted as YAML. A type error would quote it.
            Some(other) => other.to_string(),
        };
        set_path(configuration, field, None);
        if !text.is_empty() {
            inline.insert(field, text);
        }
    }
    inline
}
