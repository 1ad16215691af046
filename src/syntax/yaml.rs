//! Reads YAML as people save it, and writes YAML that Go's parser reads back unchanged.

mod census;
mod flow;
mod limits;
mod write;

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::Error;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::localizer::ExternalMessageSource;

pub use self::flow::{first_item, flow_string};
use self::limits::options;
pub use self::limits::{MAX_BYTES, MAX_DOCUMENTS, check_size, too_many};
pub use self::write::{to_flow, to_flow_as_written, to_string};
use super::text;

/// The documents of a YAML or JSON file, without the empty ones. An error never quotes the file, which may hold
/// secrets.
pub fn documents(bytes: &[u8]) -> Result<Vec<Value>, String> {
    check_size(bytes)?;
    let text = text::decode(bytes)?;
    let mut documents = match json_documents(&text)? {
        Some(documents) => documents,
        None => {
            limits::check(&census::of_yaml(&text, limits::MAX_MAPS, limits::MAX_EVENTS))?;
            serde_saphyr::from_multiple_with_options(&text, options()).map_err(|error| describe(&error))?
        }
    };
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

/// None for a text that is not JSON, and may still be YAML.
fn json_documents(text: &str) -> Result<Option<Vec<Value>>, String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(None);
    }
    limits::check(&census::of_json(text))?;
    let documents = serde_json::Deserializer::from_str(text).into_iter().take(MAX_DOCUMENTS + 1);
    match documents.collect::<Result<Vec<Value>, _>>() {
        Ok(documents) if documents.len() > MAX_DOCUMENTS => Err(too_many(MAX_DOCUMENTS, "documents")),
        documents => Ok(documents.ok()),
    }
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

/// The parser's own messages quote the input, so only the kind of error and its place are used.
fn describe(error: &Error) -> String {
    match error.location() {
        Some(at) => format!("line {}, column {}: {}", at.line(), at.column(), problem(error)),
        None => problem(error),
    }
}

fn problem(error: &Error) -> String {
    match error.without_snippet() {
        Error::AliasError { error, .. } => problem(error),
        Error::DuplicateMappingKey { .. } => "a key appears twice in one map; remove one".into(),
        Error::UnknownAnchor { .. } => "an alias names no anchor; quote a value that starts with *".into(),
        Error::Budget { breach, .. } => limits::breached(breach),
        Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => limits::too_aliased(),
        Error::ExternalMessage { source, .. } if is_too_deep(source) => limits::too_deep(),
        _ => "not valid YAML; check the indentation, quotes and brackets".to_owned(),
    }
}

/// The scanner looks ahead, and so meets its own limit on brackets before ours is reached.
fn is_too_deep(source: &ExternalMessageSource) -> bool {
    matches!(source, ExternalMessageSource::Parser(error) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded))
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
    fn a_refusal_names_its_limit() {
        let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1));
        for (text, limit) in [
            ("[".repeat(100_000), "nested more than 48 deep"),
            ("- ".repeat(100_000), "nested more than 48 deep"),
            (format!("a0: &a0 [x]\n{}", levels.collect::<String>()), "aliases expand to more than 250000 values"),
            (format!("- &a {}\n{}", "x".repeat(1 << 20), "- *a\n".repeat(40)), "aliases expand to more than 32 MiB"),
            (format!("[{}0]", r#"{"":0},"#.repeat(500_001)), "more than 500000 maps"),
            (format!("[{}0]", "[0],".repeat(500_000)), "more than 500000 lists"),
            (format!("[{}0]", "0,".repeat(3_000_000)), "more than 3000000 keys and values"),
            ("[]".repeat(100_001), "more than 100000 documents"),
        ] {
            let error = documents(text.as_bytes()).unwrap_err();
            assert!(error.contains(limit), "{error}");
        }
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
