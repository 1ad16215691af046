//! Counts what a text holds before any of it is built. Once built, a map of six bytes takes more than six hundred.

use serde_saphyr::granit_parser::{Event, Parser};

#[derive(Debug, Default, PartialEq)]
pub struct Census {
    /// Those that are not empty.
    pub maps: usize,
    /// Likewise. For YAML this stays 0, because its lower limit on values is enough.
    pub lists: usize,
    /// Keys count too. For YAML this stays 0, because its parser counts them.
    pub values: usize,
}

/// For a text that is not JSON, the result is a guess.
pub fn of_json(text: &str) -> Census {
    let mut census = Census::default();
    let (mut in_string, mut is_escaped, mut previous) = (false, false, b' ');
    for &byte in text.as_bytes() {
        if in_string {
            in_string = is_escaped || byte != b'"';
            is_escaped = !is_escaped && byte == b'\\';
        } else if !byte.is_ascii_whitespace() {
            in_string = byte == b'"';
            census.maps += usize::from(previous == b'{' && byte != b'}');
            // At its end, so that a run of opening brackets is refused for its depth.
            census.lists += usize::from(byte == b']' && previous != b'[');
            census.values += usize::from(matches!(previous, b'{' | b'[' | b',' | b':') && !matches!(byte, b'}' | b']'));
            previous = byte;
        }
    }
    census
}

/// Stops at the first error, and past `most` maps or `most_events`. A text too short for that many maps is not counted.
pub fn of_yaml(text: &str, most: usize, most_events: usize) -> Census {
    let mut census = Census::default();
    if text.bytes().filter(|byte| matches!(byte, b':' | b'{' | b'?')).count() <= most {
        return census;
    }
    let mut has_begun = false;
    for (event, _) in Parser::new_from_str(text).map_while(Result::ok).take(most_events) {
        census.maps += usize::from(has_begun && !matches!(event, Event::MappingEnd { .. }));
        has_begun = matches!(event, Event::MappingStart { .. });
        if census.maps > most {
            break;
        }
    }
    census
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_counted_without_what_its_strings_hold() {
        assert_eq!(of_json(r#"{"a": [{ }, {"\"{,": "\\"}, [], 1]}"#), Census { maps: 2, lists: 1, values: 8 });
    }

    #[test]
    fn yaml_is_counted_in_every_style() {
        let text = "- a: {}\n- {b}\n- ? c\n- [d: 1]\n- 'e: f'\n";
        assert_eq!([1, 4, 100].map(|most| of_yaml(text, most, 1000).maps), [2, 4, 0]);
    }
}
