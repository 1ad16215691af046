//! Short ways to build and inspect JSON and text.

use std::fmt::Display;

use serde_json::Value;

/// Accessors that give an empty value where the JSON has none.
pub trait Json {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    /// `metadata.name`.
    fn name(&self) -> &str;
    /// The entry of `status.conditions` with this type, or null.
    fn condition(&self, kind: &str) -> &Value;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map(Vec::as_slice).unwrap_or_default()
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn condition(&self, kind: &str) -> &Value {
        self["status"]["conditions"].items().iter().find(|entry| entry["type"] == kind).unwrap_or(&Value::Null)
    }
}

/// The objects' names, sorted.
pub fn names(objects: &[Value]) -> Vec<String> {
    let mut names: Vec<String> = objects.iter().map(|object| object.name().to_owned()).collect();
    names.sort();
    names
}

/// Parses JSON, or YAML documents that may be indented as a whole.
#[track_caller]
pub fn documents(text: &str) -> Vec<Value> {
    if let Ok(document) = serde_json::from_str(text) {
        return vec![document];
    }
    let indents = text.lines().filter(|line| !line.trim().is_empty()).map(|line| line.len() - line.trim_start().len());
    let indent = indents.min().unwrap_or(0);
    let flush: String = text.lines().flat_map(|line| [line.get(indent..).unwrap_or(""), "\n"]).collect();
    match serde_saphyr::from_multiple::<Value>(&flush) {
        Ok(documents) => documents.into_iter().filter(|document| !document.is_null()).collect(),
        Err(error) => panic!("bad YAML: {error}"),
    }
}

#[track_caller]
pub fn yaml(text: &str) -> Value {
    let [document] = documents(text).try_into().expect("exactly one YAML document");
    document
}

#[track_caller]
pub fn assert_contains(text: impl Display, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl Display, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
