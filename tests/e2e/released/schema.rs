//! Compares two versions of a JSON schema, or of plain values.

use crate::support::*;

const LOWER_BOUNDS: [&str; 4] = ["minimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxLength", "maxItems", "maxProperties"];

/// What `old` holds and `new` doesn't: keys, list items and scalars.
pub fn lost_values(path: &str, old: &Value, new: &Value) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let lost = |(key, old): (&String, &Value)| match new.get(key) {
                Some(new) => lost_values(&format!("{path}.{key}"), old, new),
                None => vec![format!("{path}.{key}: is gone")],
            };
            old.iter().flat_map(lost).collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            old.iter().filter(|item| !new.contains(item)).map(|item| format!("{path}: lacks {item}")).collect()
        }
        _ if old == new || old.is_null() => Vec::new(),
        _ => vec![format!("{path}: was {old}, and is {new}")],
    }
}

/// Where `new` drops a field of `old`, or refuses a value that `old` took. CEL rules are not compared.
pub fn breaks(path: &str, old: &Value, new: &Value) -> Vec<String> {
    let mut comparison = Comparison { old_root: old, new_root: new, breaks: Vec::new() };
    comparison.compare(path, old, new);
    comparison.breaks
}

struct Comparison<'a> {
    old_root: &'a Value,
    new_root: &'a Value,
    breaks: Vec<String>,
}

impl<'a> Comparison<'a> {
    fn compare(&mut self, path: &str, old: &'a Value, new: &'a Value) {
        if new.is_null() {
            return self.breaks.push(format!("{path}: is gone"));
        }
        let (old, new) = (resolve(self.old_root, old), resolve(self.new_root, new));
        let faults = changed_keywords(old, new).into_iter().chain(narrowed_lists(old, new));
        self.breaks.extend(faults.map(|fault| format!("{path}: {fault}")));
        for (name, field) in old["properties"].as_object().into_iter().flatten() {
            self.compare(&format!("{path}.{name}"), field, &new["properties"][name]);
        }
        for (keyword, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
            if old[keyword].is_object() {
                self.compare(&format!("{path}{suffix}"), &old[keyword], &new[keyword]);
            }
        }
    }
}

fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    match schema["$ref"].as_str() {
        Some(reference) => root.pointer(reference.trim_start_matches('#')).expect("a local $ref"),
        None => schema,
    }
}

fn changed_keywords(old: &Value, new: &Value) -> Vec<String> {
    let breaks = |keyword: &&str| {
        let (old, new) = (&old[keyword], &new[keyword]);
        match *keyword {
            _ if old == new => false,
            "type" | "default" => true,
            "nullable" | "x-kubernetes-preserve-unknown-fields" | "x-kubernetes-int-or-string" => old == true,
            "additionalProperties" => new == false,
            _ if new.is_null() => false,
            _ if old.is_null() => true,
            _ if LOWER_BOUNDS.contains(keyword) => new.as_f64() > old.as_f64(),
            _ if UPPER_BOUNDS.contains(keyword) => new.as_f64() < old.as_f64(),
            _ => true,
        }
    };
    let others = [
        "type",
        "default",
        "nullable",
        "x-kubernetes-preserve-unknown-fields",
        "x-kubernetes-int-or-string",
        "additionalProperties",
        "pattern",
        "format",
    ];
    let keywords = others.into_iter().chain(LOWER_BOUNDS).chain(UPPER_BOUNDS);
    keywords.filter(breaks).map(|keyword| format!("{keyword} was {}, and is {}", old[keyword], new[keyword])).collect()
}

fn narrowed_lists(old: &Value, new: &Value) -> Vec<String> {
    let required = new["required"].items().iter().filter(|name| !old["required"].items().contains(name));
    let mut faults: Vec<_> = required.map(|name| format!("now requires {name}")).collect();
    match (old["enum"].as_array(), new["enum"].as_array()) {
        (_, None) => {}
        (None, Some(_)) => faults.push(format!("now takes only {}", new["enum"])),
        (Some(old), Some(new)) => {
            let lost = old.iter().filter(|value| !new.contains(value));
            faults.extend(lost.map(|value| format!("no longer takes {value}")));
        }
    }
    faults
}
