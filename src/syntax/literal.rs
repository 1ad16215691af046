//! Go's string and number literals, which PromQL and templates share.

/// Reads the string that `text` starts with. Returns its value and what follows it.
pub fn string(text: &str) -> Result<(String, &str), String> {
    const UNCLOSED: &str = "a string has no closing quote";
    let mut chars = text.chars();
    let quote = chars.next().ok_or(UNCLOSED)?;
    let mut bytes = Vec::new();
    loop {
        let c = match chars.next().ok_or(UNCLOSED)? {
            c if c == quote => break,
            c if quote == '`' => c,
            '\n' => return Err(UNCLOSED.into()),
            '\\' => match escape(&mut chars, quote) {
                Some(Escape::Char(c)) => c,
                Some(Escape::Byte(byte)) => {
                    bytes.push(byte);
                    continue;
                }
                None => return Err("a string has an unknown escape; double the backslash, or use `backticks`".into()),
            },
            c => c,
        };
        bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
    }
    let value = String::from_utf8(bytes).map_err(|_| "a string's escapes are not valid UTF-8")?;
    Ok((value, chars.as_str()))
}

enum Escape {
    Char(char),
    Byte(u8),
}

fn escape(chars: &mut std::str::Chars, quote: char) -> Option<Escape> {
    let first = chars.next()?;
    let mut digits = |start: u32, count: usize, radix: u32| {
        (0..count).try_fold(start, |sum, _| Some(sum * radix + chars.next()?.to_digit(radix)?))
    };
    Some(match first {
        'a' => Escape::Byte(7),
        'b' => Escape::Byte(8),
        't' => Escape::Byte(9),
        'n' => Escape::Byte(10),
        'v' => Escape::Byte(11),
        'f' => Escape::Byte(12),
        'r' => Escape::Byte(13),
        '0'..='7' => Escape::Byte(digits(first.to_digit(8)?, 2, 8)?.try_into().ok()?),
        'x' => Escape::Byte(digits(0, 2, 16)?.try_into().ok()?),
        'u' => Escape::Char(char::from_u32(digits(0, 4, 16)?)?),
        'U' => Escape::Char(char::from_u32(digits(0, 8, 16)?)?),
        c if c == '\\' || c == quote => Escape::Char(c),
        _ => return None,
    })
}

/// Splits off all that could belong to the number that `text` starts with, units included.
pub fn split_number(text: &str) -> (&str, &str) {
    let mut previous = ' ';
    let end = text.find(|c: char| {
        let is_exponent_sign = matches!((previous, c), ('e' | 'E', '+' | '-')) && !is_hex(text);
        previous = c;
        !(c.is_ascii_alphanumeric() || c == '.' || c == '_' || is_exponent_sign)
    });
    text.split_at(end.unwrap_or(text.len()))
}

/// The value of an unsigned, finite number: decimal or hexadecimal, with `_` allowed between digits.
pub fn number(text: &str) -> Option<f64> {
    let (digits, radix) = if is_hex(text) { (&text[2..], 16) } else { (text, 10) };
    let is_digit = |c: char| c.is_digit(radix);
    let separated = |(at, _)| digits[..at].ends_with(is_digit) && digits[at + 1..].starts_with(is_digit);
    if !digits.starts_with(|c| is_digit(c) || c == '.') || !digits.match_indices('_').all(separated) {
        return None;
    }
    let digits = digits.replace('_', "");
    match radix {
        16 => i64::from_str_radix(&digits, 16).ok().map(|value| value as f64),
        _ => digits.parse().ok().filter(|value: &f64| value.is_finite()),
    }
}

fn is_hex(text: &str) -> bool {
    text.starts_with("0x") || text.starts_with("0X")
}
