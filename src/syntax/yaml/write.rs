//! The writer. It quotes every string that is not plainly a word, so no parser can take text for something else.

use std::fmt::Write;

use serde_json::Value;

/// YAML limits a key without a `?` to 1024 characters.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// Block style, for files that people read.
pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    block(value, 0, &mut out);
    out
}

/// One terse line, with no newline at its end.
pub fn to_flow(value: &Value) -> String {
    let mut out = String::new();
    flow(value, &Value::Null, &mut out);
    out
}

/// Like [`to_flow`], but a number or a boolean is spelt as in `written`, which has the same shape. Go gives a string
/// field that very text, and any other field its value.
pub fn to_flow_as_written(typed: &Value, written: &Value) -> String {
    let mut out = String::new();
    flow(typed, written, &mut out);
    out
}

/// Continues the current line, which has reached column `indent`.
fn block(value: &Value, indent: usize, out: &mut String) {
    let pad = |out: &mut String, width| out.extend(std::iter::repeat_n(' ', width));
    match value {
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                block(item, indent + 2, out);
            }
        }
        Value::Object(map) if !map.is_empty() => {
            for (index, (name, value)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                if key(name, out) {
                    out.push('\n');
                    pad(out, indent);
                }
                out.push(':');
                let inner = match value {
                    Value::Array(items) if !items.is_empty() => Some(indent),
                    Value::Object(map) if !map.is_empty() => Some(indent + 2),
                    _ => None,
                };
                out.push(if inner.is_some() { '\n' } else { ' ' });
                pad(out, inner.unwrap_or(0));
                block(value, inner.unwrap_or(0), out);
            }
        }
        _ => {
            flow(value, &Value::Null, out);
            out.push('\n');
        }
    }
}

fn flow(value: &Value, written: &Value, out: &mut String) {
    match value {
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                flow(item, &written[index], out);
            }
            out.push(']');
        }
        Value::Object(map) => {
            out.push('{');
            for (index, (name, value)) in map.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                let explicit = key(name, out);
                out.push_str(if explicit { " : " } else { ": " });
                flow(value, &written[name], out);
            }
            out.push('}');
        }
        Value::String(text) => string(text, out),
        scalar => match written {
            Value::String(text) => out.push_str(text),
            _ => drop(write!(out, "{scalar}")),
        },
    }
}

/// Returns whether the key needed the explicit form.
fn key(name: &str, out: &mut String) -> bool {
    let start = out.len();
    string(name, out);
    let explicit = out.len() - start > LONGEST_SIMPLE_KEY;
    if explicit {
        out.insert_str(start, "? ");
    }
    explicit
}

fn string(text: &str, out: &mut String) {
    if is_word(text) {
        return out.push_str(text);
    }
    // Go's parser skips a type's own decoder for these two even in quotes, which breaks `regex: "null"`.
    if matches!(text, "null" | "~") {
        out.push_str("!!str ");
    }
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '\0'..='\u{1f}' | '\u{7f}'..='\u{a0}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                let _ = write!(out, "\\u{:04x}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
    out.push('"');
}

fn is_word(text: &str) -> bool {
    const TYPED: [&str; 12] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    let starts_as_word = text.trim_start_matches('_').starts_with(|c: char| c.is_ascii_alphabetic() || c == '/');
    let is_duration = text.starts_with(|c: char| c.is_ascii_digit()) && text.ends_with(['s', 'm', 'h']);
    (starts_as_word || is_duration)
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-./".contains(&b))
        && !TYPED.iter().any(|word| word.eq_ignore_ascii_case(text))
}
