//! Go's regular expressions. Rust's dialect differs in both directions, so this reads Go's grammar itself.

use super::shown;

const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 50;
/// Go's limit on a counted repeat, and on the product of nested ones.
const MAX_REPEAT: u64 = 1000;
/// Bounds the program that Go compiles, well below Go's own limit.
const MAX_SIZE: u64 = 200_000;
const UNICODE_CLASS_SIZE: u64 = 100;

const POSIX_CLASSES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
const UNICODE_CLASSES: &str = "Any C Cc Cf Co Cs L Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi Po Ps \
    S Sc Sk Sm So Z Zl Zp Zs Arabic Armenian Bengali Bopomofo Braille Cherokee Common Coptic Cyrillic Devanagari \
    Ethiopic Georgian Greek Gujarati Gurmukhi Han Hangul Hebrew Hiragana Inherited Kannada Katakana Khmer Lao Latin \
    Malayalam Mongolian Myanmar Oriya Sinhala Syriac Tamil Telugu Thaana Thai Tibetan Tifinagh Yi";

/// Checks a pattern that Prometheus will wrap in anchors, as it does for relabeling.
pub fn check(pattern: &str) -> Result<(), String> {
    parse(Parser { rest: pattern, is_wrapped: true }).map(drop)
}

/// A pattern that matches exactly `text`.
pub fn escape(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        if r"\.+*?()|[]{}^$".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

/// Checks a PromQL matcher's pattern, and tells whether it matches the empty string.
pub(super) fn matches_empty(pattern: &str) -> Result<bool, String> {
    parse(Parser { rest: pattern, is_wrapped: false }).map(|piece| piece.matches_empty)
}

fn parse(mut parser: Parser) -> Result<Piece, String> {
    let pattern = parser.rest;
    let parsed = if pattern.len() > MAX_BYTES {
        Err(format!("it is longer than {} KiB; split it", MAX_BYTES >> 10))
    } else {
        parser.alternatives(0)
    };
    let problem = match parsed {
        Ok(_) if !parser.rest.is_empty() => r"a ) closes nothing; write \) for the character".into(),
        Ok(piece) if piece.size > MAX_SIZE => "it is too large once its repeats are expanded; simplify it".into(),
        Ok(piece) => return Ok(piece),
        Err(problem) => problem,
    };
    Err(format!("{} is not a valid Go (RE2) regex: {problem}", shown(pattern)))
}

#[derive(Clone, Copy)]
struct Piece {
    matches_empty: bool,
    /// The largest product of nested counted repeats.
    repeats: u64,
    size: u64,
}

const CHARACTER: Piece = Piece { matches_empty: false, repeats: 1, size: 1 };
const EMPTY: Piece = Piece { matches_empty: true, ..CHARACTER };

impl Piece {
    fn then(self, next: Piece) -> Piece {
        Piece {
            matches_empty: self.matches_empty && next.matches_empty,
            repeats: self.repeats.max(next.repeats),
            size: self.size.saturating_add(next.size),
        }
    }

    fn repeated(self, min: u64, max: Option<u64>) -> Result<Piece, String> {
        let times = max.unwrap_or(min).max(1);
        if max.is_some_and(|max| max < min) {
            return Err("a repeat's minimum is above its maximum".into());
        }
        if self.repeats.saturating_mul(times) > MAX_REPEAT {
            return Err(format!("a repeat is above {MAX_REPEAT} (nested repeats multiply)"));
        }
        let size = self.size.saturating_add(1).saturating_mul(times);
        Ok(Piece { matches_empty: self.matches_empty || min == 0, repeats: self.repeats * times, size })
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// Whether more follows the pattern, which a `\Q` with no end would swallow.
    is_wrapped: bool,
}

impl Parser<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn alternatives(&mut self, depth: usize) -> Result<Piece, String> {
        if depth > MAX_DEPTH {
            return Err(format!("groups are nested more than {MAX_DEPTH} deep"));
        }
        let mut all = self.sequence(depth)?;
        while self.eat("|") {
            let next = self.sequence(depth)?;
            all = Piece { matches_empty: all.matches_empty || next.matches_empty, ..all.then(next) };
        }
        Ok(all)
    }

    fn sequence(&mut self, depth: usize) -> Result<Piece, String> {
        let mut all = EMPTY;
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            if self.repeat().is_some() {
                return Err("a repeat has nothing before it, or follows another; write .* for any text".into());
            }
            if self.eat(r"\Q") {
                let to_the_end = (!self.is_wrapped).then_some((self.rest, ""));
                let (quoted, rest) = self.rest.split_once(r"\E").or(to_the_end).ok_or(r"\Q has no \E")?;
                self.rest = rest;
                // A repeat after \E binds to the last character alone.
                let Some((last, _)) = quoted.char_indices().next_back() else { continue };
                all = all.then(Piece { matches_empty: last == 0, repeats: 1, size: last as u64 });
                all = all.then(self.with_repeat(CHARACTER)?);
            } else if let Some(atom) = self.atom(depth)? {
                all = all.then(self.with_repeat(atom)?);
            }
        }
        Ok(all)
    }

    fn with_repeat(&mut self, atom: Piece) -> Result<Piece, String> {
        self.repeat().map_or(Ok(atom), |(min, max)| atom.repeated(min, max))
    }

    fn repeat(&mut self) -> Option<(u64, Option<u64>)> {
        let (bounds, length) = match self.rest.bytes().next()? {
            b'*' => ((0, None), 1),
            b'+' => ((1, None), 1),
            b'?' => ((0, Some(1)), 1),
            b'{' => counted_repeat(&self.rest[1..])?,
            _ => return None,
        };
        self.rest = &self.rest[length..];
        self.eat("?");
        Some(bounds)
    }

    /// None stands for a group that only sets flags.
    fn atom(&mut self, depth: usize) -> Result<Option<Piece>, String> {
        if let Some(class) = self.escaped_class()? {
            return Ok(Some(class));
        }
        Ok(Some(match self.next() {
            Some('(') => return self.group(depth),
            Some('[') => self.class()?,
            Some('^' | '$') => EMPTY,
            Some('\\') if self.eat("A") || self.eat("z") || self.eat("B") => EMPTY,
            Some('\\') if self.eat("b") => CHARACTER,
            Some('\\') => self.escape().map(|_| CHARACTER)?,
            _ => CHARACTER,
        }))
    }

    fn group(&mut self, depth: usize) -> Result<Option<Piece>, String> {
        if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.rest.starts_with(start)) {
            return Err("lookahead and lookbehind are not supported; negate with a drop rule or !~".into());
        }
        if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            let named = self.rest.split_once('>').filter(|(name, _)| is_name(name));
            self.rest = named.ok_or("a group's name must be letters, digits and _")?.1;
        } else if self.eat("?") {
            let rest = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
            let flags = &self.rest[..self.rest.len() - rest.len()];
            self.rest = rest;
            let are_flags = flags.matches('-').count() < 2 && !flags.ends_with('-');
            match self.next() {
                Some(')') if are_flags => return Ok(None),
                Some(':') if are_flags => {}
                _ => return Err("the only flags are i, m, s and U".into()),
            }
        }
        let inner = self.alternatives(depth + 1)?;
        if self.eat(")") {
            Ok(Some(inner.then(EMPTY)))
        } else {
            Err(r"a ( is not closed; write \( for the character".into())
        }
    }

    fn class(&mut self) -> Result<Piece, String> {
        self.eat("^");
        let mut class = CHARACTER;
        loop {
            if let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                if !POSIX_CLASSES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                    return Err(format!("{} is not a POSIX class", shown(name)));
                }
                self.rest = rest;
            } else if let Some(inner) = self.escaped_class()? {
                class.size += inner.size - 1;
            } else {
                let low = self.class_character()?;
                if !self.rest.starts_with("-]") && self.eat("-") && self.class_character()? < low {
                    return Err("a range in [] runs backwards; put a literal - last".into());
                }
            }
            if self.eat("]") {
                return Ok(class);
            }
        }
    }

    fn class_character(&mut self) -> Result<u32, String> {
        match self.next() {
            Some('\\') => self.escape(),
            Some(c) => Ok(c.into()),
            None => Err(r"a [ is not closed; write \[ for the character".into()),
        }
    }

    fn escaped_class(&mut self) -> Result<Option<Piece>, String> {
        if [r"\d", r"\D", r"\s", r"\S", r"\w", r"\W"].iter().any(|class| self.eat(class)) {
            return Ok(Some(CHARACTER));
        }
        if !self.eat(r"\p") && !self.eat(r"\P") {
            return Ok(None);
        }
        let split = if self.eat("{") { self.rest.split_once('}') } else { self.rest.split_at_checked(1) };
        let (name, rest) = split.ok_or(r"\p needs a class, such as \pL or \p{Greek}")?;
        if !UNICODE_CLASSES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
            return Err(format!("{} is not a supported Unicode category or script", shown(name)));
        }
        self.rest = rest;
        Ok(Some(Piece { size: UNICODE_CLASS_SIZE, ..CHARACTER }))
    }

    /// The character that the escape after a backslash stands for.
    fn escape(&mut self) -> Result<u32, String> {
        let octal_digits = self.rest.bytes().take(3).take_while(|b| (b'0'..=b'7').contains(b)).count();
        if octal_digits > 1 || self.rest.starts_with('0') {
            let (digits, rest) = self.rest.split_at(octal_digits);
            self.rest = rest;
            return Ok(digits.bytes().fold(0, |sum, digit| sum * 8 + u32::from(digit - b'0')));
        }
        match self.next().ok_or("it ends with a backslash")? {
            'x' => self.hexadecimal().ok_or_else(|| r"\x needs two hexadecimal digits, or a code point in {}".into()),
            'a' => Ok(7),
            't' => Ok(9),
            'n' => Ok(10),
            'v' => Ok(11),
            'f' => Ok(12),
            'r' => Ok(13),
            '1'..='9' => Err("backreferences are not supported".into()),
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => Ok(c.into()),
            c => Err(format!(r"\{} is not an escape that Go knows", c.escape_debug())),
        }
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        let (digits, rest) = if self.eat("{") { self.rest.split_once('}') } else { self.rest.split_at_checked(2) }?;
        self.rest = rest;
        u32::from_str_radix(digits, 16).ok().filter(|code| *code <= 0x10_ffff && !digits.starts_with('+'))
    }
}

/// The bounds and length of `{n}`, `{n,}` or `{n,m}`, given the text after the brace. Any other brace is a literal.
fn counted_repeat(text: &str) -> Option<((u64, Option<u64>), usize)> {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != ',').filter(|end| text[*end..].starts_with('}'))?;
    let count = |digits: &str| {
        let is_count = digits == "0" || (digits.starts_with(|c| ('1'..='9').contains(&c)) && !digits.contains(','));
        is_count.then(|| digits.parse().unwrap_or(u64::MAX))
    };
    let bounds = match text[..end].split_once(',') {
        None => (count(&text[..end])?, count(&text[..end])),
        Some((min, "")) => (count(min)?, None),
        Some((min, max)) => (count(min)?, Some(count(max)?)),
    };
    Some((bounds, end + 2))
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
