//! Takes apart what `to_flow` wrote, far more quickly than a parser. It is not for anyone else's YAML.

/// The first item of a list or a map, and what follows its comma. `text` begins after the opening bracket.
pub fn first_item(text: &str) -> Option<(&str, &str)> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0usize, false, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.checked_sub(1)?,
            b',' if depth == 0 => return Some((&text[..index], &text[index + 1..])),
            _ => {}
        }
    }
    None
}

/// None for a string with an escape that JSON lacks.
pub fn flow_string(text: &str) -> Option<String> {
    let text = text.strip_prefix("!!str ").unwrap_or(text);
    if text.starts_with('"') { serde_json::from_str(text).ok() } else { Some(text.to_owned()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::syntax::testing::HOSTILE;
    use crate::syntax::yaml::to_flow;

    #[test]
    fn no_text_in_an_item_ends_it() {
        for text in HOSTILE.iter().copied().chain(["\\", "\",", "\\\",]", "null"]) {
            let item = json!({text: [text, {"b": text}]});
            let list = to_flow(&json!([item, "next"]));
            assert_eq!(first_item(&list[1..]), Some((&*to_flow(&item), "next]")), "{text:?}");
            assert!(flow_string(&to_flow(&json!(text))).is_none_or(|read| read == text), "{text:?}");
        }
        assert_eq!(first_item("last],next"), None);
        for text in ["word", "null", "1", r"a\.b|c"] {
            assert_eq!(flow_string(&to_flow(&json!(text))).unwrap(), text);
        }
    }
}
