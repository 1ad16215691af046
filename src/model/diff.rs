//! Dotted paths into a configuration, and the differences between two.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

pub fn get_path<'a>(root: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(root, |value, key| value.get(key))
}

/// Sets a field, making its parents, or removes it.
pub fn set_path(root: &mut Value, path: &str, value: Option<Value>) {
    if !root.is_object() && value.is_some() {
        *root = Value::Object(Map::new());
    }
    let Some(fields) = root.as_object_mut() else { return };
    match (path.split_once('.'), value) {
        (None, Some(value)) => {
            fields.insert(path.to_owned(), value);
        }
        (None, None) => {
            fields.remove(path);
        }
        (Some((head, _)), None) if !fields.contains_key(head) => {}
        (Some((head, rest)), value) => set_path(fields.entry(head).or_insert(Value::Null), rest, value),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    pub path: String,
    /// Null when the field was absent.
    pub before: Value,
    pub after: Value,
}

/// The leaves that differ, in path order. A list is one leaf.
pub fn changes(before: &Value, after: &Value) -> Vec<FieldChange> {
    let mut found = Vec::new();
    walk("", before, after, &mut found);
    found
}

fn walk(path: &str, before: &Value, after: &Value, found: &mut Vec<FieldChange>) {
    if before == after {
        return;
    }
    if ![before, after].iter().all(|side| side.is_object() || side.is_null()) {
        return found.push(FieldChange { path: path.to_owned(), before: before.clone(), after: after.clone() });
    }
    let keys: BTreeSet<_> = [before, after].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
    for key in keys {
        let child = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        // In a pod template a null says something.
        let removal = Value::from("(removed)");
        let [old, new] = [before, after].map(|side| side.get(key).map(|it| if it.is_null() { &removal } else { it }));
        walk(&child, old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null), found);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn changes_name_each_leaf() {
        let found =
            changes(&json!({"a": {"b": 1, "c": [1]}, "same": 1}), &json!({"a": {"c": [2]}, "d": {"e": 3}, "same": 1}));
        assert_eq!(found.iter().map(|change| change.path.as_str()).collect::<Vec<_>>(), ["a.b", "a.c", "d.e"]);
    }

    #[test]
    fn removing_an_absent_path_adds_nothing() {
        let mut root = json!({"a": 1});
        set_path(&mut root, "b.c", None);
        set_path(&mut root, "d.e", Some(json!(2)));
        assert_eq!(root, json!({"a": 1, "d": {"e": 2}}));
    }
}
