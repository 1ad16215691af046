//! PromQL's tokens.

use crate::syntax::{duration, literal, shown};

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    /// A number, or a duration in seconds.
    Number(f64),
    Text(String),
    Symbol(&'static str),
    End,
}

/// A byte offset, and what is wrong there.
pub type Error = (usize, String);

const SYMBOLS: [&str; 26] = [
    "==", "=~", "!=", "!~", "<=", ">=", "</", ">/", "(", ")", "{", "}", "[", "]", ",", ":", "@", "=", "<", ">", "+",
    "-", "*", "/", "%", "^",
];

/// The tokens with their offsets. The last is always `End`.
pub fn tokens(expr: &str) -> Result<Vec<(usize, Token<'_>)>, Error> {
    let (mut rest, mut tokens, mut in_brackets) = (expr, Vec::new(), false);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r']);
        let offset = expr.len() - rest.len();
        if rest.is_empty() {
            tokens.push((offset, Token::End));
            return Ok(tokens);
        }
        if rest.starts_with('#') && !in_brackets {
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r');
            continue;
        }
        let (token, tail) = token(rest, in_brackets).map_err(|problem| (offset, problem))?;
        in_brackets = token == Token::Symbol("[") || (in_brackets && token != Token::Symbol("]"));
        tokens.push((offset, token));
        rest = tail;
    }
}

fn token(text: &str, in_brackets: bool) -> Result<(Token<'_>, &str), String> {
    if text.starts_with(['"', '\'', '`']) {
        let (value, rest) = literal::string(text)?;
        if text[..text.len() - rest.len()].contains(char::REPLACEMENT_CHARACTER) {
            return Err(r"a string holds U+FFFD; write it as \ufffd".into());
        }
        return Ok((Token::Text(value), rest));
    }
    if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        let (number, rest) = literal::split_number(text);
        let value = if number.ends_with(['s', 'm', 'h', 'd', 'w', 'y']) && !number.contains(['x', 'X']) {
            duration::parse(number)?.as_secs_f64()
        } else {
            literal::number(number).ok_or_else(|| format!("{} is not a number or a duration", shown(number)))?
        };
        return Ok((Token::Number(value), rest));
    }
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || (c == ':' && !in_brackets));
    if rest.len() < text.len() {
        return Ok((Token::Word(&text[..text.len() - rest.len()]), rest));
    }
    let symbol = SYMBOLS.iter().find_map(|symbol| Some((Token::Symbol(symbol), text.strip_prefix(symbol)?)));
    symbol.ok_or_else(|| format!("unexpected character {:?}", text.chars().next().unwrap_or_default()))
}
