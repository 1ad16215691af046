//! Durations, in Prometheus's grammar and in Go's.

use std::fmt::Write;
use std::time::Duration;

use super::amount::{scale, sum};
use super::shown;

const MILLISECOND: u128 = 1_000_000;
const SECOND: u128 = 1_000 * MILLISECOND;
const HOUR: u128 = 3_600 * SECOND;
const DAY: u128 = 24 * HOUR;

/// Prometheus's units in nanoseconds, in the order in which they must appear.
const UNITS: [(&str, u128); 7] =
    [("y", 365 * DAY), ("w", 7 * DAY), ("d", DAY), ("h", HOUR), ("m", 60 * SECOND), ("s", SECOND), ("ms", MILLISECOND)];
const GO_ONLY_UNITS: [(&str, u128); 4] = [("us", 1_000), ("\u{b5}s", 1_000), ("\u{3bc}s", 1_000), ("ns", 1)];

/// Reads exactly what Prometheus reads: whole numbers, with units from largest to smallest.
pub fn parse(text: &str) -> Result<Duration, String> {
    let mut units = UNITS.iter();
    let nanos = sum(text, |number, unit| {
        let (_, size) = units.find(|(name, _)| *name == unit)?;
        Some(number.parse::<u128>().ok()?.saturating_mul(*size))
    });
    let fix = "use whole numbers with y, w, d, h, m, s or ms, largest first, such as 30s or 1h30m";
    bounded(text, nanos, fix)
}

/// Also reads what Go writes: fractions, units in any order and units below a millisecond.
pub fn parse_lenient(text: &str) -> Result<Duration, String> {
    if text.starts_with('-') {
        return Err(format!("{} is negative; use a duration such as 30s or 15d", shown(text)));
    }
    let nanos = sum(text, |number, unit| {
        let (_, size) = UNITS.iter().chain(&GO_ONLY_UNITS).find(|(name, _)| *name == unit)?;
        scale(number, *size)
    });
    bounded(text, nanos, "use a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d")
}

fn bounded(text: &str, nanos: Option<u128>, fix: &str) -> Result<Duration, String> {
    let nanos = nanos.ok_or_else(|| format!("{} is not a duration; {fix}", shown(text)))?;
    match i64::try_from(nanos) {
        Ok(nanos) => Ok(Duration::from_nanos(nanos.unsigned_abs())),
        Err(_) => Err(format!("{} is too long; use at most 292y", shown(text))),
    }
}

/// Writes Prometheus's grammar, from days down to milliseconds. Anything finer is dropped.
pub fn format(duration: Duration) -> String {
    spell(duration, &UNITS[2..])
}

/// Writes what both Go and Prometheus read, so with no unit above hours.
pub fn format_go(duration: Duration) -> String {
    spell(duration, &UNITS[3..])
}

fn spell(duration: Duration, units: &[(&str, u128)]) -> String {
    let (mut rest, mut text) = (duration.as_nanos(), String::new());
    for (unit, size) in units {
        if rest >= *size {
            let _ = write!(text, "{}{unit}", rest / size);
            rest %= size;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strict_grammar_is_prometheuss() {
        assert_eq!(parse("1h30m"), Ok(Duration::from_secs(5400)));
        assert_eq!(parse("1m5ms"), Ok(Duration::from_millis(60_005)));
        assert_eq!(parse("0"), Ok(Duration::ZERO));
        for text in ["", "1.5s", "30s1m", "1s1s", "999y", "30", "s", "-1s", "+1s", "1 s", "1us", "1S", "1s "] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_lenient_grammar_reads_what_people_and_go_write() {
        let cases = [("720h", "30d"), ("1.5s", "1s500ms"), ("1h30m0s", "1h30m"), ("2592000s", "30d"), ("1w", "7d")];
        for (text, normal) in cases.into_iter().chain([("0", "0s"), (".5h", "30m"), ("2000us", "2ms")]) {
            assert_eq!(format(parse_lenient(text).unwrap()), normal);
        }
        for text in ["", "-1s", "30", ".s", "1..5s", "293y", "30 days", &format!("{}s", "9".repeat(60))] {
            assert!(parse_lenient(text).is_err(), "{text}");
        }
        assert_eq!(format_go(parse("3d").unwrap()), "72h");
    }
}
