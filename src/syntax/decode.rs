//! JSON to typed values, with faults by field path.

mod shape;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::spelling;
use crate::fault::Faults;

/// A patch, in which a null removes.
const KEEPS_NULLS: &str = "podTemplate";
const MAX_TYPE_FAULTS: usize = 10;
/// Finding the nearest name takes time, and nobody reads more faults than these.
const MAX_SUGGESTIONS: usize = 100;

/// Decodes `value`, found at `path`. Null means absent. No fault quotes a value, which may be a secret.
///
/// Unknown fields go unnoticed below `#[serde(flatten)]` and untagged enums.
pub fn decode<T: DeserializeOwned>(value: &Value, path: &str) -> Result<T, Faults> {
    decode_owned(value.clone(), path)
}

fn decode_owned<T: DeserializeOwned>(mut value: Value, path: &str) -> Result<T, Faults> {
    drop_nulls(&mut value);
    if value.is_null() {
        return T::deserialize(&value).or_else(|_| decode_owned(Value::Object(Default::default()), path));
    }
    let mut faults = Faults::default();
    let mut removed = Vec::new();
    // Serde stops at a type error, so remove the field and go again to find the others.
    loop {
        let mut unknown = Faults::default();
        let mut note = |field: serde_ignored::Path| {
            let (mut steps, is_early) = (steps_to(&field), unknown.iter().nth(MAX_SUGGESTIONS).is_none());
            let name = steps.pop().flatten().unwrap_or_default();
            let known = if is_early { shape::fields_at::<T>(&steps) } else { &[] };
            unknown.add(ignored_path(path, &field), spelling::unknown_field(&name, known.iter().copied()));
        };
        let error = match serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&value, &mut note)) {
            Ok(decoded) => return with_unknown(faults, unknown).or(decoded),
            Err(error) => error,
        };
        let mut at = error.path().iter().fold(path.to_owned(), |at, segment| match segment {
            Segment::Seq { index } => format!("{at}[{index}]"),
            Segment::Map { key } | Segment::Enum { variant: key } => join(&at, key),
            Segment::Unknown => at,
        });
        let message = error.inner().to_string();
        if let Some(field) = message.strip_prefix("missing field `") {
            at = join(&at, field.trim_end_matches('`'));
            if !removed.contains(&at) {
                faults.add(at, "is required");
            }
            return Err(with_unknown(faults, unknown));
        }
        faults.add(&at, plain_words(&message));
        removed.push(at);
        if removed.len() == MAX_TYPE_FAULTS || remove(&mut value, error.path()).is_none() {
            return Err(with_unknown(faults, unknown));
        }
    }
}

/// The path of `field` inside `parent`.
pub fn join(parent: &str, field: &str) -> String {
    let field = if field.len() > 100 || field.contains(char::is_control) { &super::shown(field) } else { field };
    if parent.is_empty() { field.to_owned() } else { format!("{parent}.{field}") }
}

fn with_unknown(mut faults: Faults, unknown: Faults) -> Faults {
    faults.extend(unknown);
    faults
}

fn steps_to(path: &serde_ignored::Path) -> Vec<shape::Step> {
    use serde_ignored::Path;
    match path {
        Path::Root => Vec::new(),
        Path::Seq { parent, .. } => [steps_to(parent), vec![None]].concat(),
        Path::Map { parent, key } => [steps_to(parent), vec![Some(key.clone())]].concat(),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => steps_to(parent),
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.iter_mut().filter(|(key, _)| *key != KEEPS_NULLS).for_each(|(_, value)| drop_nulls(value));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn remove(mut value: &mut Value, path: &serde_path_to_error::Path) -> Option<Value> {
    let mut segments = path.iter();
    let Segment::Map { key: last } = segments.next_back()? else { return None };
    for segment in segments {
        value = match segment {
            Segment::Seq { index } => value.get_mut(index)?,
            Segment::Map { key } | Segment::Enum { variant: key } => value.get_mut(key)?,
            Segment::Unknown => return None,
        };
    }
    value.as_object_mut()?.remove(last)
}

fn ignored_path(root: &str, path: &serde_ignored::Path) -> String {
    use serde_ignored::Path;
    match path {
        Path::Root => root.to_owned(),
        Path::Seq { parent, index } => format!("{}[{index}]", ignored_path(root, parent)),
        Path::Map { parent, key } => join(&ignored_path(root, parent), key),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => {
            ignored_path(root, parent)
        }
    }
}

/// Rewords serde's message, leaving out the value and Rust's type names.
fn plain_words(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return if message.starts_with("data did not match") { "has the wrong type".into() } else { message.into() };
    };
    if let Some(name) = found.strip_prefix("unknown field ") {
        return spelling::unknown_field(name.trim_matches('`'), expected.split('`').skip(1).step_by(2));
    }
    let expected = match expected {
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "i32" => "a whole number from -2147483648 to 2147483647",
        "u64" | "usize" => "a whole number that is not negative",
        "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "string or map" => "a string",
        other if other.starts_with("struct ") => "a map",
        other => &other.replace('`', ""),
    };
    let found = found.strip_prefix("invalid type: ").and_then(|found| found.split(' ').next());
    let found = match found {
        Some("string") => "a string",
        Some("integer" | "floating" | "boolean") if expected == "a string" => {
            return "must be a string; put the value in quotes".into();
        }
        Some("integer") => "a number",
        Some("boolean") => "a boolean",
        Some("sequence") => "a list",
        Some("map") => "a map",
        Some("null" | "unit") => "null",
        _ => return format!("must be {expected}"),
    };
    format!("must be {expected}, not {found}")
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default)]
    struct Sample {
        count: u32,
        name: String,
        items: Vec<Sample>,
    }

    #[test]
    fn null_means_absent() {
        assert_eq!(decode(&json!({"count": null, "other": null}), ""), Ok(Sample::default()));
        assert_eq!(decode(&Value::Null, ""), Ok(Sample::default()));
    }

    #[test]
    fn reports_every_fault_by_path_and_quotes_no_value() {
        let value = json!({"count": "hunter2", "items": [{"name": 5, "nmae": 1}], "zone": {}});
        assert_eq!(
            decode::<Sample>(&value, "spec").unwrap_err().to_string(),
            "spec.count: must be a whole number from 0 to 4294967295, not a string; \
             spec.items[0].name: must be a string; put the value in quotes; \
             spec.items[0].nmae: is unknown; did you mean name?; \
             spec.zone: is unknown; check its spelling and its place, or remove it"
        );
    }
}
