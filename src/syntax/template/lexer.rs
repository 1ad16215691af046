//! The tokens of one action in a Go template.

use crate::syntax::{literal, shown};

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    Space,
    Comment,
    Word(&'a str),
    Variable(&'a str),
    /// Without its dot.
    Field(&'a str),
    Text(String),
    Dot,
    /// A number or a character, with how often `range` would loop over it.
    Number(u64),
    /// `:=` or `=`.
    Assign,
    Symbol(char),
}

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// How many bytes of the text are left before and after a token is read.
#[derive(Default)]
pub struct Left {
    pub before: usize,
    pub after: usize,
}

pub type Located<'a> = (Token<'a>, Left);

/// Reads from just after `{{`. Returns the tokens and the text after `}}`.
pub fn action(text: &str) -> Result<(Vec<Token<'_>>, &str), String> {
    located(text).map(|(tokens, after)| (tokens.into_iter().map(|(token, _)| token).collect(), after))
}

/// Like [`action`], with each token's place.
pub fn located(text: &str) -> Result<(Vec<Located<'_>>, &str), String> {
    let mut rest = text.strip_prefix('-').and_then(|rest| rest.strip_prefix(SPACE)).unwrap_or(text);
    if let Some(comment) = rest.strip_prefix("/*") {
        let after = comment.split_once("*/").and_then(|(_, rest)| closed(rest));
        return Ok((vec![(Token::Comment, Left::default())], after.ok_or("a comment must end with */}}")?));
    }
    let mut tokens = Vec::new();
    loop {
        if let Some(after) = closed(rest) {
            return Ok((tokens, after));
        }
        let (token, tail) = token(rest)?;
        if token != Token::Space || !matches!(tokens.last(), Some((Token::Space, _))) {
            tokens.push((token, Left { before: rest.len(), after: tail.len() }));
        }
        rest = tail;
    }
}

fn closed(text: &str) -> Option<&str> {
    text.strip_prefix("}}").or_else(|| text.strip_prefix(SPACE)?.strip_prefix("-}}"))
}

fn token(text: &str) -> Result<(Token<'_>, &str), String> {
    let first = text.chars().next().ok_or("there is no }}")?;
    let tail = &text[first.len_utf8()..];
    Ok(match first {
        ' ' | '\t' | '\r' | '\n' => (Token::Space, tail),
        '|' | '(' | ')' | ',' => (Token::Symbol(first), tail),
        '=' => (Token::Assign, tail),
        ':' if tail.starts_with('=') => (Token::Assign, &tail[1..]),
        '"' | '`' => literal::string(text).map(|(value, rest)| (Token::Text(value), rest))?,
        '\'' => match literal::string(text)? {
            (value, rest) if value.chars().count() == 1 && (value.is_ascii() || !tail.starts_with('\\')) => {
                (Token::Number(value.chars().map(u64::from).sum()), rest)
            }
            _ => return Err("single quotes hold one character; put a string in double quotes".into()),
        },
        '+' => number(tail)?,
        '-' => (Token::Number(0), number(tail)?.1),
        '0'..='9' => number(text)?,
        '.' if tail.starts_with(|c: char| c.is_ascii_digit()) => number(text)?,
        _ if first == '.' || first == '$' || is_name_character(first) => name(text, tail)?,
        _ => return Err(format!("unexpected {first:?}")),
    })
}

fn name<'a>(text: &'a str, tail: &'a str) -> Result<(Token<'a>, &'a str), String> {
    let rest = tail.trim_start_matches(is_name_character);
    let name = &text[..text.len() - rest.len()];
    let ends_name = |c: &char| SPACE.contains(c) || ".,|:()".contains(*c) || rest.starts_with("}}");
    if let Some(next) = rest.chars().next().filter(|c| !ends_name(c)) {
        return Err(format!("{next:?} can't follow {}; for such a label write index $labels \"name\"", shown(name)));
    }
    let token = match name {
        "." => Token::Dot,
        _ if name.starts_with('.') => Token::Field(&name[1..]),
        _ if name.starts_with('$') => Token::Variable(name),
        _ => Token::Word(name),
    };
    Ok((token, rest))
}

fn number(text: &str) -> Result<(Token<'_>, &str), String> {
    let (digits, rest) = literal::split_number(text);
    let is_integer = digits.bytes().all(|b| b.is_ascii_digit() || b == b'_');
    let radix = if digits.starts_with('0') { 8 } else { 10 };
    let fits = !is_integer || i64::from_str_radix(&digits.replace('_', ""), radix).is_ok();
    match literal::number(digits) {
        Some(value) if fits => Ok((Token::Number(value as u64), rest)),
        _ => Err(format!("{} is not a number", shown(digits))),
    }
}

/// Rust counts some marks as letters where Go does not, so this keeps to scripts on which they agree.
fn is_name_character(c: char) -> bool {
    let agreed = matches!(
        c,
        '\0'..='\u{2af}'
            | '\u{370}'..='\u{481}'
            | '\u{3041}'..='\u{30ff}'
            | '\u{4e00}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7a3}'
    );
    c == '_' || c.is_ascii_digit() || (agreed && c.is_alphabetic())
}
