//! Reads YAML as people save it, and writes YAML that Go's parser reads back unchanged.

mod write;

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::Error;

pub use self::write::{to_flow, to_string};
use super::text;

const MAX_BYTES: usize = 32 << 20;
const MAX_DEPTH: usize = 48;

/// The documents of a YAML or JSON file, without the empty ones. An error never quotes the file, which may hold
/// secrets.
pub fn documents(bytes: &[u8]) -> Result<Vec<Value>, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("the file is larger than {} MiB; split it", MAX_BYTES >> 20));
    }
    let text = text::decode(bytes)?;
    let json = text
        .trim_start()
        .starts_with(['{', '['])
        .then(|| serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Value>, _>>().ok());
    let mut documents = match json.flatten() {
        Some(documents) => documents,
        None => serde_saphyr::from_multiple_with_options(&text, options()).map_err(|error| describe(&error))?,
    };
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

/// Reads again a file whose one document is `typed`, with every scalar but null as the text that was written.
/// That is how Prometheus reads a string field, where `1.10` and `no` are neither 1.1 nor false.
pub fn as_written(bytes: &[u8], typed: &Value) -> Result<Value, String> {
    let text = text::decode(bytes)?;
    let json = serde_json::from_str::<Value>(&text).map(|json| to_flow(&json));
    let text = json.as_deref().unwrap_or(&text);
    let mut written = None;
    let outcome = serde_saphyr::with_deserializer_from_str_with_options(text, options(), |input| {
        AsWritten(typed).deserialize(input).map(|document| written = Some(document))
    });
    // Once the document is read, an error is only about an empty one after it.
    written.ok_or_else(|| outcome.err().as_ref().map(describe).unwrap_or_default())
}

/// Follows the shape of the typed document, to know when to ask for a string.
struct AsWritten<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for AsWritten<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        match self.0 {
            Value::Array(_) => input.deserialize_seq(self),
            Value::Object(_) => input.deserialize_map(self),
            Value::Null => Value::deserialize(input),
            _ => String::deserialize(input).map(Value::String),
        }
    }
}

impl<'de> Visitor<'de> for AsWritten<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(AsWritten(&self.0[items.len()]))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = input.next_key::<String>()? {
            let typed = self.0.get(&key).ok_or_else(|| de::Error::custom("the key changed between readings"))?;
            map.insert(key, input.next_value_seed(AsWritten(typed))?);
        }
        Ok(map.into())
    }
}

fn options() -> serde_saphyr::Options {
    let mut budget = serde_saphyr::Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.max_documents = 100_000;
    budget.max_nodes = 2_000_000;
    budget.max_events = 4_000_000;
    budget.max_recorded_anchor_events = 250_000;
    budget.enforce_alias_anchor_ratio = false;
    let mut options = serde_saphyr::Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = 250_000;
    options.legacy_octal_numbers = true;
    options.with_snippet = false;
    options
}

/// The parser's own messages quote the input, so only the kind of error and its place are used.
fn describe(error: &Error) -> String {
    let problem = match error.without_snippet() {
        Error::DuplicateMappingKey { .. } => "a key appears twice in one map; remove one".into(),
        Error::UnknownAnchor { .. } => "an alias names no anchor; quote a value that starts with *".into(),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } | Error::AliasExpansionLimitExceeded { .. } => {
            format!("too many values or aliases, or more than {MAX_DEPTH} levels of nesting; simplify the file")
        }
        _ => "not valid YAML; check the indentation, quotes and brackets".to_owned(),
    };
    match error.location() {
        Some(at) => format!("line {}, column {}: {problem}", at.line(), at.column()),
        None => problem,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_files_as_people_save_them() {
        let text = "\u{feff}---\r\n# nothing\r\n---\r\nbase: &b {a: 1}\r\nuse:\r\n  <<: *b\r\n---\r\n- z\r\n---\r\n";
        let expected = vec![json!({"base": {"a": 1}, "use": {"a": 1}}), json!(["z"])];
        assert_eq!(documents(text.as_bytes()).unwrap(), expected);
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(documents(&text.encode_utf16().flat_map(unit).collect::<Vec<_>>()).unwrap(), expected);
        }
        assert_eq!(documents(b"{\n\t\"a\": \"\\ud83d\\ude00\"\n}").unwrap(), [json!({"a": "😀"})]);
        assert_eq!(documents(b""), Ok(vec![]));
    }

    #[test]
    fn types_scalars_as_kubectl_does() {
        let read = documents(b"[yes, off, 'no', 0644, 0x10, 1.5, 30s, ~, 2024-01-01, {80: a}]").unwrap();
        assert_eq!(read, [json!([true, false, "no", 420, 16, 1.5, "30s", null, "2024-01-01", {"80": "a"}])]);
    }

    #[test]
    fn can_keep_scalars_as_written() {
        let file = b"---\na: &a {n: [1.10, no, 0644, True, ~, '']}\nb: {<<: *a}\n";
        let scalars = json!({"n": ["1.10", "no", "0644", "True", null, ""]});
        assert_eq!(as_written(file, &documents(file).unwrap()[0]), Ok(json!({"a": scalars, "b": scalars})));
    }

    #[test]
    fn errors_give_the_place_but_not_the_content() {
        for text in ["a: 1\nb: \"hunter2", "hunter2: 1\nhunter2: 2", "a: 1\nb: *hunter2", "a: 1\nb: hunter2: c"] {
            let error = documents(text.as_bytes()).unwrap_err();
            assert!(error.starts_with("line 2") && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn refuses_deep_nesting_and_alias_bombs() {
        assert!(documents("[".repeat(100_000).as_bytes()).is_err());
        assert!(documents("- ".repeat(100_000).as_bytes()).is_err());
        let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1));
        assert!(documents(format!("a0: &a0 [x]\n{}", levels.collect::<String>()).as_bytes()).is_err());
    }

    #[test]
    fn text_survives_a_round_trip() {
        let long = "k".repeat(2000);
        let texts = ["", "on", "No", "1_000", "null", "~", "a: b", "a #b", "\t\n", "\u{7f}\u{85}\u{2028}", "é", &long];
        for text in texts {
            let value = json!({"list": [text, [text], {text: {"a": text, "b": []}}], text: [1, true, null, {}]});
            for yaml in [to_string(&value), to_flow(&value)] {
                assert_eq!(documents(yaml.as_bytes()).unwrap(), std::slice::from_ref(&value), "{yaml}");
            }
        }
        assert_eq!(to_string(&json!({"a": [{"b": "30s", "c": "y"}]})), "a:\n- b: 30s\n  c: \"y\"\n");
    }
}
