//! The limits on a spec's size. They come first, so that nothing large is ever copied.

use serde_json::Value;

use crate::fault::Faults;
use crate::syntax::decode::join;

/// The longest list or map in a spec.
const MAX_ENTRIES: usize = 256;
/// Twenty revisions of a spec are kept, and each must fit an object.
const MAX_BYTES: usize = 256 * 1024;
/// More than a spec and a Secret hold together.
const MAX_BYTES_WITH_SECRETS: usize = 2 << 20;

/// For a spec that holds no inline secrets.
pub fn check(json: &Value) -> Result<(), Faults> {
    let mut faults = Faults::default();
    let is_huge = check_roughly(json).is_err();
    entries("", json, &mut faults);
    if is_huge || json.to_string().len() > MAX_BYTES {
        faults.extend(too_large());
    }
    faults.or(())
}

/// For a spec that may hold secrets. It refuses only what no server would take, and allocates nothing.
pub fn check_roughly(json: &Value) -> Result<(), Faults> {
    let Length { texts, rest } = length(json);
    if rest > MAX_BYTES || texts > MAX_BYTES_WITH_SECRETS { Err(too_large()) } else { Ok(()) }
}

fn too_large() -> Faults {
    Faults::one("", format!("the configuration is larger than {} KiB", MAX_BYTES / 1024))
}

/// The least that a value takes as JSON.
struct Length {
    texts: usize,
    rest: usize,
}

fn length(json: &Value) -> Length {
    let add = |sum: Length, (overhead, child): (usize, &Value)| {
        let child = length(child);
        Length { texts: sum.texts + child.texts, rest: sum.rest + overhead + child.rest }
    };
    let bracket = Length { texts: 0, rest: 1 };
    match json {
        Value::Object(map) => map.iter().map(|(key, child)| (key.len() + r#""":,"#.len(), child)).fold(bracket, add),
        Value::Array(items) => items.iter().map(|child| (",".len(), child)).fold(bracket, add),
        Value::String(text) => Length { texts: text.len(), rest: 2 },
        _ => Length { texts: 0, rest: 1 },
    }
}

fn entries(path: &str, json: &Value, faults: &mut Faults) {
    let count = |json: &Value| json.as_array().map(Vec::len).or(json.as_object().map(serde_json::Map::len));
    let length = count(json).unwrap_or_default();
    if length > MAX_ENTRIES {
        return faults.add(path, format!("has {length} entries, and the limit is {MAX_ENTRIES}"));
    }
    let has_entries = |child: &Value| count(child).is_some_and(|length| length > 0);
    for (key, child) in json.as_object().into_iter().flatten().filter(|(_, child)| has_entries(child)) {
        entries(&join(path, key), child, faults);
    }
    for (index, child) in json.as_array().into_iter().flatten().enumerate().filter(|(_, child)| has_entries(child)) {
        entries(&format!("{path}[{index}]"), child, faults);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_limit_is_on_the_json() {
        let of_length = |length: usize| json!({"a": "x".repeat(length - r#"{"a":""}"#.len())});
        assert_eq!(check(&of_length(MAX_BYTES)), Ok(()));
        assert_eq!(check(&of_length(MAX_BYTES + 1)), Err(too_large()));
    }

    #[test]
    fn the_rough_check_leaves_room_for_secrets_but_not_for_structure() {
        assert_eq!(check_roughly(&json!({"a": "x".repeat(1 << 20)})), Ok(()));
        assert_eq!(check_roughly(&json!({"a": "x".repeat(3 << 20)})), Err(too_large()));
        assert_eq!(check_roughly(&json!(vec![json!({"": 0}); 40_000])), Err(too_large()));
        let sample = json!({"a": [1, "bc", {"d": [2]}]});
        let Length { texts, rest } = length(&sample);
        assert_eq!(texts + rest, sample.to_string().len());
    }
}
