//! Numbers with units, which durations and sizes are made of.

/// Adds up the terms of `text`, each a number and a unit.
pub fn sum(text: &str, mut term: impl FnMut(&str, &str) -> Option<u128>) -> Option<u128> {
    if text == "0" {
        return Some(0);
    }
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut total) = (text, 0u128);
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !in_number(c))?);
        let (unit, tail) = tail.split_at(tail.find(in_number).unwrap_or(tail.len()));
        total = total.saturating_add(term(number, unit)?);
        if tail.is_empty() {
            return Some(total);
        }
        rest = tail;
    }
}

/// A decimal number times `unit`, rounded down. It saturates instead of overflowing.
pub fn scale(number: &str, unit: u128) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 || !whole.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit()) {
        return None;
    }
    let digit = |byte: u8| u128::from(byte - b'0');
    let whole = whole.bytes().fold(0u128, |sum, byte| sum.saturating_mul(10).saturating_add(digit(byte)));
    let fraction = fraction.bytes().rfold(0u128, |sum, byte| digit(byte).saturating_mul(unit).saturating_add(sum) / 10);
    Some(whole.saturating_mul(unit).saturating_add(fraction))
}
