//! Names and labels for the objects of one entry of `exporters` or `autoscalers`.

use serde_json::{Value, json};

use super::stack::Stack;
use crate::model::component::Component;
use crate::model::kinds::Kind;
use crate::model::object::Object;
use crate::model::{StringMap, labels, short_hash};

const HASH_DIGITS: usize = 10;

/// ASCII text of at most `limit` characters. Text that is cut ends in a hash, so that it stays distinct.
pub fn fit(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.to_owned() } else { with_hash(text, text, limit) }
}

/// As much of `text` as fits before a hash of `identity`.
pub fn with_hash(text: &str, identity: &str, limit: usize) -> String {
    let start: String = text.chars().take(limit - HASH_DIGITS - 1).collect();
    format!("{}-{}", start.trim_end_matches(['-', '.']), short_hash(identity, HASH_DIGITS))
}

impl Stack<'_> {
    pub(super) fn entry_labels(&self, component: Component, entry: &str) -> StringMap {
        let mut labels = self.labels(component);
        labels.insert(labels::ENTRY.into(), entry.into());
        labels
    }

    /// An owned child with exactly this name and these labels.
    pub(super) fn named_object(&self, kind: Kind, name: &str, labels: &StringMap, body: Value) -> Object {
        let mut object = self.id.object(self.uid, kind, "", "", body);
        object.json["metadata"]["name"] = json!(name);
        object.json["metadata"]["labels"] = json!(labels);
        object
    }
}
