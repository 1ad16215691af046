//! Go's regular expressions. Rust's dialect differs in both directions, so this reads Go's grammar itself.

mod matcher;
mod nesting;
mod parser;
mod program;
mod tree;

use std::ops::RangeInclusive;

use super::cost::Cost;
use super::shown;
use tree::Tree;

const MAX_BYTES: usize = 64 << 10;
/// Bounds the program that Go compiles, well below Go's own limit.
const MAX_SIZE: u64 = 200_000;
/// Go's limit on the height of a parse tree.
const MAX_HEIGHT: u64 = 1000;
const MAX_FOLDED_CHARACTERS: u64 = 1_000_000;

const NANOS_PER_FOLDED_CHARACTER: u64 = 100;
/// At each level that it makes of alternatives, Go moves what is left of them.
const NANOS_PER_BYTE_AND_LEVEL: u64 = 12;

const SPECIAL: &str = r"\.+*?()|[]{}^$";
/// From the first to the last character that has another case.
const CASED: RangeInclusive<u32> = 0x41..=0x1_e943;

pub(super) struct Matcher {
    pub matches_empty: bool,
    pub cost: Cost,
}

/// Checks a pattern that Prometheus will wrap in anchors, as it does for relabeling, whatever it costs.
pub fn check(pattern: &str) -> Result<(), String> {
    check_height(pattern, height(&read(pattern, true)?))
}

/// Like [`check`], but with the cost. Nesting past Go's limit is an excess here, as its estimate can be too high.
pub fn measure(pattern: &str) -> Result<Cost, String> {
    read(pattern, true).map(|tree| cost(pattern, &tree))
}

/// The cost of a pattern of our own making, which may have any length but has no counted repeats.
pub fn cost_of_generated(pattern: &str) -> Cost {
    parser::parse(pattern, true).map(|tree| cost(pattern, &tree)).unwrap_or_default()
}

/// The cost of a pattern that needn't be valid for Prometheus to load it. Go may still compile one that we can't read.
pub(super) fn cost_of_unchecked(pattern: &str) -> Cost {
    measure(pattern).unwrap_or_else(|_| {
        // The worst that one byte can cost is its share of `x{0,1000}`, of `\pL`, and of a wide range under `(?i)`.
        let bytes_each = if pattern.contains('{') { 300_000 } else { 6000 };
        let length = pattern.len() as u64;
        Cost { regex_bytes: length * bytes_each, regex_nanos: length * 2_000_000, ..Cost::default() }
    })
}

/// Checks a PromQL matcher's pattern.
pub(super) fn matcher(pattern: &str) -> Result<Matcher, String> {
    let tree = read(pattern, false)?;
    let cost = matcher::cost_of_words(pattern).unwrap_or_else(|| {
        let mut cost = cost(pattern, &tree);
        cost.add(matcher::cost(&tree.branches));
        cost
    });
    Ok(Matcher { matches_empty: tree::matches_empty(&tree.branches), cost })
}

/// A pattern that matches exactly `text`.
pub fn escape(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        if SPECIAL.contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

fn read(pattern: &str, is_wrapped: bool) -> Result<Tree<'_>, String> {
    let invalid = |problem: String| format!("{} is not a valid Go (RE2) regex: {problem}", shown(pattern));
    if pattern.len() > MAX_BYTES {
        return Err(invalid(format!("it is longer than {} KiB; split it", MAX_BYTES >> 10)));
    }
    let tree = parser::parse(pattern, is_wrapped).map_err(invalid)?;
    if tree::size(&tree.branches).map_err(invalid)? > MAX_SIZE {
        return Err(invalid("it is too large once its repeats are expanded; simplify it".into()));
    }
    Ok(tree)
}

/// Prometheus's anchors add a level.
fn height(tree: &Tree) -> u64 {
    nesting::height(&tree.branches) + 1
}

fn cost(pattern: &str, tree: &Tree) -> Cost {
    let height = height(tree);
    let mut cost = program::cost(&tree.branches);
    cost.regex_nanos += tree.folded_characters * NANOS_PER_FOLDED_CHARACTER
        + pattern.len() as u64 * height * NANOS_PER_BYTE_AND_LEVEL
        + tree.searched_bytes;
    cost.excess = check_height(pattern, height).and_then(|()| check_folding(pattern, tree)).err();
    cost
}

fn check_height(pattern: &str, height: u64) -> Result<(), String> {
    if height <= MAX_HEIGHT {
        return Ok(());
    }
    Err(format!(
        "the alternatives of {} start alike for so long that Go may nest them past its {MAX_HEIGHT} levels; \
         write their common start once, or split the regex",
        shown(pattern)
    ))
}

fn check_folding(pattern: &str, tree: &Tree) -> Result<(), String> {
    if tree.folded_characters <= MAX_FOLDED_CHARACTERS {
        return Ok(());
    }
    Err(format!(
        "the ranges of {} span more than {MAX_FOLDED_CHARACTERS} characters under (?i), which is slow to compile; \
         narrow them, or put them in (?-i:...)",
        shown(pattern)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::testing::{metric_names, tall_regex};

    const MIB: u64 = 1 << 20;
    const MILLISECOND: u64 = 1_000_000;

    fn matches_empty(pattern: &str) -> Result<bool, String> {
        matcher(pattern).map(|matcher| matcher.matches_empty)
    }

    #[test]
    fn accepts_what_only_go_accepts() {
        for pattern in [r"\Qa(b\E+", "a{", "{x}", "a{,5}", "a{01}", "[]a]", "[a&&b[]", r"[\d-z]", r"\_\0", "(?P<1>a)"] {
            assert_eq!(check(pattern), Ok(()));
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        let refused =
            r"(?x)a a{2000} (a{50}){50} a** a*+ * (?=a) (a)\1 \u0041 a{2,1} [z-a] [[:x:]] \p{Grek} \Qa a) ( [ \";
        for pattern in refused.split(' ') {
            assert!(check(pattern).is_err(), "{pattern}");
        }
    }

    #[test]
    fn refuses_what_is_too_large_or_deep() {
        for pattern in ["(".repeat(60_000), "a".repeat(70_000), "a{1000}".repeat(500)] {
            assert!(check(&pattern).unwrap_err().len() < 300);
        }
    }

    #[test]
    fn knows_what_matches_the_empty_string() {
        assert_eq!(matches_empty(r"\Qa("), Ok(false));
        for (pattern, expected) in [(".*", true), ("a|", true), ("^(a?)+$", true), (".+", false), (r"\Qab\E*", false)] {
            assert_eq!(matches_empty(pattern), Ok(expected), "{pattern}");
        }
    }

    #[test]
    fn a_posix_class_needs_its_end() {
        assert_eq!(check("[[:alpha:]][[:a]"), Ok(()));
        assert_eq!(check("[[:]"), Ok(()));
        assert!(check("[[:a][[:alpha:]]").unwrap_err().contains("not a POSIX class"));
        assert_eq!(check(&format!("[{}]", "[:a".repeat(21_000))), Ok(()));
    }

    #[test]
    fn refuses_alternatives_that_go_nests_too_deep() {
        let twice = |start: &str| format!("{0}x|{0}yz", start.repeat(1100));
        let through_groups = format!("(?:{0}x|b)|(?:{0}yz|c)", ".".repeat(1100));
        for pattern in [tall_regex(30, 25), twice("."), twice("[ab]"), twice("a{2}"), through_groups] {
            assert!(check(&pattern).unwrap_err().contains("1000 levels"), "{pattern}");
            assert_eq!(measure(&pattern).unwrap().excess, check(&pattern).err());
            assert_eq!(matcher(&pattern).unwrap().cost.excess, check(&pattern).err());
        }
    }

    #[test]
    fn accepts_long_lists() {
        let names = metric_names(2000);
        let long = "a".repeat(2000);
        for pattern in [
            names.clone(),
            format!("(?i)({names})_(sum|count)"),
            names.replace('_', "."),
            format!("{names}|{long}"),
            format!("x{long}|y{long}|.*{long}"),
            tall_regex(15, 25),
        ] {
            let cost = measure(&pattern).unwrap();
            assert_eq!(cost.excess, None);
            assert!(cost.regex_bytes < 4 * MIB && cost.regex_nanos < 200 * MILLISECOND, "{cost:?}");
        }
    }

    #[test]
    fn memory_is_near_what_prometheus_takes() {
        let wide_class: String = (0..5000).filter_map(|n| char::from_u32(0x4e00 + 2 * n)).collect();
        for (pattern, measured_kib) in [
            ("(.+)".into(), 1.3),
            ("a".repeat(900), 113.0),
            (r"\w{900}".into(), 155.0),
            ("x{1000}".repeat(99), 4530.0),
            ("x{0,1000}".repeat(99), 26_600.0),
            (r"\pL{900}".into(), 8230.0),
            (format!(r"{}\pL", "()".repeat(300)), 5550.0),
            (format!("[{wide_class}]{{900}}"), 54_200.0),
        ] {
            let ratio = measure(&pattern).unwrap().regex_bytes as f64 / 1024.0 / measured_kib;
            assert!((0.9..1.7).contains(&ratio), "{}: {ratio}", shown(&pattern));
        }
    }

    #[test]
    fn only_ranges_that_ignore_case_are_folded() {
        let ranges = r"[B-\x{1e942}]".repeat(70);
        let excess = |pattern: String| measure(&pattern).unwrap().excess;
        for pattern in [format!("(?i){ranges}"), format!("(?si:a|({ranges}))")] {
            assert!(excess(pattern).unwrap().contains("under (?i)"));
        }
        for start in ["", "(?i:a)", "((?i)a)", "(?i)(?s-i)"] {
            assert_eq!(excess(format!("{start}{ranges}")), None, "{start}");
        }
        assert_eq!(excess(format!("(?i){}", r"[\x00-\x{10ffff}][^a]".repeat(70))), None);
    }

    #[test]
    fn a_chain_of_optional_characters_is_slow_to_compile() {
        let letters = || (0..480).filter_map(|n| char::from_u32(0x4e00 + 2 * n));
        let nanos = |pattern: String| measure(&pattern).unwrap().regex_nanos;
        assert!(nanos(letters().flat_map(|c| [c, '?']).collect()) > 1000 * MILLISECOND);
        assert!(nanos(letters().flat_map(|c| [c, '|']).collect()) < 50 * MILLISECOND);
    }

    #[test]
    fn a_matcher_has_costs_of_its_own() {
        let cost = |pattern: &str| matcher(pattern).unwrap().cost;
        assert_eq!(cost(&metric_names(2000)).regex_bytes, 160_000);
        assert!(cost(&format!("[a-p][a-p]{}", "x".repeat(60_000))).regex_bytes > 30 * MIB);
        assert!(cost(&format!("[a-p][a-p]{}", "[x](y)".repeat(5000))).regex_nanos > 40_000 * MILLISECOND);
        assert!(cost("[^/]+").regex_nanos > 5 * MILLISECOND);
        assert!(measure("[^/]+").unwrap().regex_nanos < MILLISECOND / 100);
    }

    #[test]
    fn what_cannot_be_read_is_taken_at_its_worst() {
        assert_eq!(cost_of_unchecked("(.*)"), measure("(.*)").unwrap());
        assert!(cost_of_unchecked("(?=a)b{2}").regex_bytes < 4 * MIB);
        assert!(cost_of_unchecked(&"x{0,1000}".repeat(1000)).regex_bytes > 260 * MIB);
    }
}
