//! Matchers of alerts' labels: an object's, and Alertmanager's way to write them.

use super::NAMESPACE_LABEL;
use crate::model::StringMap;
use crate::monitors::fields::Fields;
use crate::monitors::references::Scope;
use crate::syntax::regex;

/// The longer ones first, so that the first to fit is the whole one.
const OPERATORS: [&str; 4] = ["=~", "!~", "!=", "="];

#[derive(Debug, PartialEq)]
pub struct Matcher {
    pub name: String,
    pub operator: &'static str,
    pub value: String,
}

pub fn read(fields: &mut Fields, list: &str, is_confined: bool, scope: &Scope) -> Vec<String> {
    fields.objects(list, |matcher| {
        matcher.require("name");
        let (name, value) = (matcher.text("name").unwrap_or_default(), matcher.text("value").unwrap_or_default());
        // v1alpha1's older way to ask for a regex.
        let by_flag = if matcher.flag("regex") == Some(true) { "=~" } else { "=" };
        let operator = matcher.choice("matchType", &OPERATORS).unwrap_or(by_flag);
        if operator.ends_with('~') {
            matcher.check("value", regex::measure(value).and_then(|cost| scope.budget.spend(cost)));
        }
        if is_confined && (name, operator) == (NAMESPACE_LABEL, "=") && value != scope.namespace {
            scope.warn(matcher, "", format!("matches nothing, because only alerts of {} get here", scope.namespace));
        }
        written(name, operator, value)
    })
}

/// Both of Alertmanager's parsers read these escapes alike.
pub fn written(name: &str, operator: &str, value: &str) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    let is_plain = is_plain && !name.starts_with(|first: char| first.is_ascii_digit());
    format!("{}{operator}{}", if is_plain { name.into() } else { quoted(name) }, quoted(value))
}

/// Reads one entry of a `matchers` list, which may hold several, with or without braces and quotes.
pub fn parse(text: &str) -> Option<Vec<Matcher>> {
    let text = text.trim();
    let mut rest = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text).trim_start();
    let mut matchers = Vec::new();
    while !rest.is_empty() {
        let (name, after) = word(rest, &['=', '!'])?;
        let operator = OPERATORS.into_iter().find(|operator| after.starts_with(operator))?;
        let (value, after) = word(after[operator.len()..].trim_start(), &[','])?;
        matchers.push(Matcher { name, operator, value });
        rest = if after.is_empty() { after } else { after.strip_prefix(',')?.trim_start() };
    }
    Some(matchers)
}

/// A quoted text, or else what comes before one of `ends`. Returns it unescaped, and what follows its spaces.
fn word<'a>(text: &'a str, ends: &[char]) -> Option<(String, &'a str)> {
    let is_quoted = text.starts_with('"');
    let (mut chars, mut word) = (text[usize::from(is_quoted)..].chars(), String::new());
    loop {
        let rest = chars.as_str();
        match chars.next() {
            Some('"') if is_quoted => return Some((word, chars.as_str().trim_start())),
            None if is_quoted => return None,
            Some('\\') => match chars.next() {
                Some('n') => word.push('\n'),
                Some(escaped @ ('"' | '\\')) => word.push(escaped),
                other => word.extend(['\\'].into_iter().chain(other)),
            },
            Some(next) if is_quoted || !ends.contains(&next) => word.push(next),
            _ => return Some((word.trim_end().into(), rest)),
        }
    }
}

impl Matcher {
    pub fn is_regex(&self) -> bool {
        self.operator.ends_with('~')
    }

    /// None for a regex that is Go's alone.
    pub fn matches(&self, labels: &StringMap) -> Option<bool> {
        Some(self.compile(1 << 22)?(labels))
    }

    /// The same, for many sets of labels. An absent label reads as empty.
    pub fn compile(&self, size_limit: usize) -> Option<impl Fn(&StringMap) -> bool + use<>> {
        let build = || ::regex::RegexBuilder::new(&format!("^(?:{})$", self.value)).size_limit(size_limit).build();
        let pattern = self.is_regex().then(build).transpose().ok()?;
        let (name, value, is_negated) = (self.name.clone(), self.value.clone(), self.operator.starts_with('!'));
        Some(move |labels: &StringMap| {
            let found = labels.get(&name).map_or("", String::as_str);
            pattern.as_ref().map_or(found == value, |pattern| pattern.is_match(found)) != is_negated
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::testing::HOSTILE;

    fn matcher(name: &str, operator: &'static str, value: &str) -> Matcher {
        Matcher { name: name.into(), operator, value: value.into() }
    }

    #[test]
    fn any_text_is_read_back_as_one_matcher() {
        for text in HOSTILE.into_iter().chain([r#"a",namespace=~".*"#]) {
            assert_eq!(parse(&written(text, "!=", text)), Some(vec![matcher(text, "!=", text)]));
        }
    }

    #[test]
    fn reads_the_forms_that_people_write() {
        let expected = Some(vec![matcher("a", "=~", r"b|\d"), matcher("c", "=", "d e")]);
        for text in [r#"{a=~"b|\\d", c="d e",}"#, r"a =~ b|\d , c = d e "] {
            assert_eq!(parse(text), expected);
        }
        assert_eq!([parse("a"), parse("a=\"b")], [None, None]);
    }
}
