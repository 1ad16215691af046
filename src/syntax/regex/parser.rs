//! Go's grammar of regexes.

use super::CASED;
use super::tree::{Branch, Class, Node, Tree};
use crate::syntax::shown;

const MAX_DEPTH: usize = 50;

const ALL_CHARACTERS: u64 = 0x11_0000;
/// Of `\pL`, the widest.
const UNICODE_CLASS_RANGES: u64 = 750;

/// Each with its number of ranges and of characters.
const PERL_CLASSES: [(&str, u64, u64); 6] = [
    (r"\d", 1, 10),
    (r"\s", 3, 5),
    (r"\w", 4, 63),
    (r"\D", 2, ALL_CHARACTERS),
    (r"\S", 4, ALL_CHARACTERS),
    (r"\W", 5, ALL_CHARACTERS),
];
const POSIX_CLASSES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
const UNICODE_CLASSES: &str = "Any C Cc Cf Co Cs L Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi Po Ps \
    S Sc Sk Sm So Z Zl Zp Zs Arabic Armenian Bengali Bopomofo Braille Cherokee Common Coptic Cyrillic Devanagari \
    Ethiopic Georgian Greek Gujarati Gurmukhi Han Hangul Hebrew Hiragana Inherited Kannada Katakana Khmer Lao Latin \
    Malayalam Mongolian Myanmar Oriya Sinhala Syriac Tamil Telugu Thaana Thai Tibetan Tifinagh Yi";

/// `is_wrapped` says whether more follows the pattern, which a `\Q` with no end would swallow.
pub fn parse(pattern: &str, is_wrapped: bool) -> Result<Tree<'_>, String> {
    let mut parser = Parser {
        rest: pattern,
        is_wrapped,
        ignores_case: false,
        after_last_posix_end: pattern.rfind(":]").map_or(usize::MAX, |at| pattern.len() - at),
        folded_characters: 0,
        searched_bytes: 0,
    };
    let branches = parser.alternatives(0)?;
    if !parser.rest.is_empty() {
        return Err(r"a ) closes nothing; write \) for the character".into());
    }
    Ok(Tree { branches, folded_characters: parser.folded_characters, searched_bytes: parser.searched_bytes })
}

struct Parser<'a> {
    rest: &'a str,
    is_wrapped: bool,
    ignores_case: bool,
    /// The length of the text from the last `:]` on. A shorter rest has none, which saves a search at each `[:`.
    after_last_posix_end: usize,
    folded_characters: u64,
    searched_bytes: u64,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// What has been read since the rest was `start`.
    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    fn alternatives(&mut self, depth: usize) -> Result<Vec<Branch<'a>>, String> {
        if depth > MAX_DEPTH {
            return Err(format!("groups are nested more than {MAX_DEPTH} deep"));
        }
        let mut branches = vec![self.sequence(depth)?];
        while self.eat("|") {
            branches.push(self.sequence(depth)?);
        }
        Ok(branches)
    }

    fn sequence(&mut self, depth: usize) -> Result<Branch<'a>, String> {
        let mut nodes = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            if self.repeat().is_some() {
                return Err("a repeat has nothing before it, or follows another; write .* for any text".into());
            }
            if self.eat(r"\Q") {
                let to_the_end = (!self.is_wrapped).then_some((self.rest, ""));
                let (quoted, rest) = self.rest.split_once(r"\E").or(to_the_end).ok_or(r"\Q has no \E")?;
                self.rest = rest;
                // A repeat after \E binds to the last character alone.
                let mut literals = quoted.chars().map(|c| Node::Literal(c.into()));
                let Some(last) = literals.next_back() else { continue };
                nodes.extend(literals);
                nodes.push(self.with_repeat(last));
            } else if let Some(atom) = self.atom(depth)? {
                nodes.push(self.with_repeat(atom));
            }
        }
        Ok(nodes)
    }

    fn with_repeat(&mut self, atom: Node<'a>) -> Node<'a> {
        match self.repeat() {
            Some((min, max)) => Node::Repeat { inner: atom.into(), min, max },
            None => atom,
        }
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
    fn atom(&mut self, depth: usize) -> Result<Option<Node<'a>>, String> {
        if let Some(class) = self.escaped_class()? {
            return Ok(Some(Node::Class(class)));
        }
        Ok(Some(match self.next() {
            Some('(') => return self.group(depth),
            Some('[') => Node::Class(self.class()?),
            Some('^' | '$') => Node::Anchor { matches_empty: true },
            Some('\\') if self.eat("A") || self.eat("z") || self.eat("B") => Node::Anchor { matches_empty: true },
            Some('\\') if self.eat("b") => Node::Anchor { matches_empty: false },
            Some('\\') => Node::Literal(self.escape()?),
            Some('.') | None => Node::Dot,
            Some(c) => Node::Literal(c.into()),
        }))
    }

    fn group(&mut self, depth: usize) -> Result<Option<Node<'a>>, String> {
        if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.rest.starts_with(start)) {
            return Err("lookahead and lookbehind are not supported; negate with a drop rule or !~".into());
        }
        let (ignored_case, mut captures) = (self.ignores_case, true);
        if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            let named = self.rest.split_once('>').filter(|(name, _)| is_name(name));
            self.rest = named.ok_or("a group's name must be letters, digits and _")?.1;
        } else if self.eat("?") {
            let rest = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
            let flags = &self.rest[..self.rest.len() - rest.len()];
            self.rest = rest;
            let are_flags = flags.matches('-').count() < 2 && !flags.ends_with('-');
            if let Some(at) = flags.rfind('i') {
                self.ignores_case = !flags[..at].contains('-');
            }
            match self.next() {
                Some(')') if are_flags => return Ok(None),
                Some(':') if are_flags => captures = false,
                _ => return Err("the only flags are i, m, s and U".into()),
            }
        }
        let branches = self.alternatives(depth + 1)?;
        self.ignores_case = ignored_case;
        if self.eat(")") {
            Ok(Some(Node::Group { captures, branches }))
        } else {
            Err(r"a ( is not closed; write \( for the character".into())
        }
    }

    fn class(&mut self) -> Result<Class<'a>, String> {
        let (start, mut class) = (self.rest, Class::default());
        if self.eat("^") {
            class = Class { ranges: 1, characters: ALL_CHARACTERS, ..class };
        }
        loop {
            let item = match self.posix_class()? {
                Some(item) => item,
                None => self.escaped_class()?.map_or_else(|| self.range(), Ok)?,
            };
            class.ranges += item.ranges;
            class.characters += item.characters;
            class.unicode_classes += item.unicode_classes;
            if self.eat("]") {
                return Ok(Class { text: self.since(start), ..class });
            }
        }
    }

    fn posix_class(&mut self) -> Result<Option<Class<'a>>, String> {
        let Some(inside) = self.rest.strip_prefix("[:") else { return Ok(None) };
        let split = if inside.len() < self.after_last_posix_end { None } else { inside.split_once(":]") };
        let Some((name, rest)) = split else {
            self.searched_bytes += inside.len() as u64;
            return Ok(None);
        };
        if !POSIX_CLASSES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
            return Err(format!("{} is not a POSIX class", shown(name)));
        }
        self.rest = rest;
        let characters = if name.starts_with('^') { ALL_CHARACTERS } else { 128 };
        Ok(Some(Class { ranges: 4, characters, ..Class::default() }))
    }

    fn range(&mut self) -> Result<Class<'a>, String> {
        let low = self.class_character()?;
        let high = if !self.rest.starts_with("-]") && self.eat("-") { self.class_character()? } else { low };
        if high < low {
            return Err("a range in [] runs backwards; put a literal - last".into());
        }
        let cased = (low.max(*CASED.start()), high.min(*CASED.end()));
        // Go has a shortcut for a range that holds every letter.
        if self.ignores_case && cased != CASED.into_inner() {
            self.folded_characters += u64::from((cased.1 + 1).saturating_sub(cased.0));
        }
        let cases = if self.ignores_case { 2 } else { 1 };
        Ok(Class { ranges: cases, characters: cases * u64::from(high - low + 1), ..Class::default() })
    }

    fn class_character(&mut self) -> Result<u32, String> {
        match self.next() {
            Some('\\') => self.escape(),
            Some(c) => Ok(c.into()),
            None => Err(r"a [ is not closed; write \[ for the character".into()),
        }
    }

    fn escaped_class(&mut self) -> Result<Option<Class<'a>>, String> {
        let start = self.rest;
        if !start.starts_with('\\') {
            return Ok(None);
        }
        if let Some((text, ranges, characters)) = PERL_CLASSES.into_iter().find(|(text, ..)| self.eat(text)) {
            return Ok(Some(Class { text, ranges, characters, unicode_classes: 0 }));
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
        let text = self.since(start);
        Ok(Some(Class { text, ranges: UNICODE_CLASS_RANGES, characters: ALL_CHARACTERS, unicode_classes: 1 }))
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
