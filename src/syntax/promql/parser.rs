//! A recursive-descent reader that yields only an expression's type and cost.

use std::collections::BTreeSet;

use super::lexer::{self, Error, Token};
use super::tally::Tally;
use super::{Measured, Metric, Selector, Type, functions};
use crate::syntax::version::{PAST_KNOWN, Version};
use crate::syntax::{regex, shown};

const MAX_DEPTH: usize = 128;
/// The operators that trim a histogram, and the release that brought them.
const TRIMS: [&str; 2] = ["</", ">/"];
const TRIMS_SINCE: Version = Version::new(3, 11, 0);

/// The binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 6] = [
    &["or"],
    &["and", "unless"],
    &["==", "!=", "<=", "<", ">=", ">", "</", ">/"],
    &["+", "-"],
    &["*", "/", "%", "atan2"],
    &["^"],
];
const COMPARISON: usize = 2;
const POWER: usize = 5;

/// Keywords that can't name a metric.
const RESERVED: [&str; 6] = ["atan2", "bool", "group_left", "group_right", "ignoring", "on"];

pub fn parse(expr: &str, version: Version) -> Result<(Type, Measured), Error> {
    let tokens = lexer::tokens(expr)?;
    let mut parser = Parser { tokens, next: 0, depth: 0, version, last_text: String::new(), tally: Tally::default() };
    let result = parser.expression(0)?;
    if *parser.peek() == Token::End { Ok((result, parser.tally.finish())) } else { parser.expected("an operator") }
}

pub(super) struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    pub next: usize,
    depth: usize,
    pub version: Version,
    /// The last string that was read as an operand.
    last_text: String,
    tally: Tally,
}

impl<'a> Parser<'a> {
    pub fn peek(&self) -> &Token<'a> {
        self.tokens.get(self.next).map_or(&Token::End, |(_, token)| token)
    }

    pub fn offset(&self) -> usize {
        self.tokens.get(self.next).map_or(0, |(offset, _)| *offset)
    }

    /// Whether this symbol or keyword is next. Keywords ignore case.
    pub fn at(&self, text: &str) -> bool {
        matches!(*self.peek(), Token::Symbol(found) | Token::Word(found) if found.eq_ignore_ascii_case(text))
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, symbol: &str) -> Result<(), Error> {
        if self.eat(symbol) { Ok(()) } else { self.expected(symbol) }
    }

    pub fn expected<T>(&self, wanted: &str) -> Result<T, Error> {
        let found = match *self.peek() {
            Token::Word(text) | Token::Symbol(text) => shown(text),
            Token::Number(_) => "a number".into(),
            Token::Text(_) => "a string".into(),
            Token::End => "the end".into(),
        };
        Err((self.offset(), format!("expected {wanted}, found {found}")))
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err((self.offset(), format!("nested more than {MAX_DEPTH} deep; split it with recording rules")));
        }
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn count_operator(&mut self) {
        self.tally.operators += 1;
    }

    /// Reads operands joined by operators at least as tight as `loosest`.
    fn expression(&mut self, loosest: usize) -> Result<Type, Error> {
        self.nested(|parser| parser.operands(loosest))
    }

    fn operands(&mut self, loosest: usize) -> Result<Type, Error> {
        let first = self.tally.operands;
        let mut left = self.operand()?;
        self.tally.end_part(first);
        while let Some(level) = (loosest..OPERATORS.len()).find(|level| OPERATORS[*level].iter().any(|op| self.at(op)))
        {
            left = self.binary(left, level)?;
            self.tally.end_part(first);
        }
        Ok(left)
    }

    fn binary(&mut self, left: Type, level: usize) -> Result<Type, Error> {
        let offset = self.offset();
        let trim = TRIMS.into_iter().find(|trim| self.at(trim));
        if let Some(trim) = trim.filter(|_| self.version < TRIMS_SINCE) {
            return Err((offset, functions::too_new(trim, TRIMS_SINCE, self.version)));
        }
        let is_comparison = level == COMPARISON && trim.is_none();
        self.next += 1;
        self.count_operator();
        let returns_bool = self.eat("bool");
        let (mut matching, mut grouped, mut repeats_label) = (Vec::new(), false, false);
        let on = self.eat("on");
        if on || self.eat("ignoring") {
            matching = self.labels()?;
            grouped = self.eat("group_left") || self.eat("group_right");
            if grouped && self.at("(") {
                let included = self.labels()?;
                self.tally.compare_labels(matching.len(), included.len());
                repeats_label = on && !BTreeSet::from_iter(&included).is_disjoint(&BTreeSet::from_iter(&matching));
            }
        }
        let right = self.expression((level + 1).min(POWER))?;
        let vectors = [left, right].iter().filter(|side| matches!(side, Type::Vector | Type::Unknown)).count();
        let problem = if [left, right].iter().any(|side| matches!(side, Type::Range | Type::Text)) {
            "an operator takes only scalars and instant vectors"
        } else if returns_bool && !is_comparison {
            "bool goes only with a comparison"
        } else if !returns_bool && is_comparison && vectors == 0 {
            "a comparison of two scalars needs bool"
        } else if vectors < 2 && (level < COMPARISON || !matching.is_empty()) {
            "and, or, unless, on and ignoring need an instant vector on both sides"
        } else if grouped && level < COMPARISON {
            "and, or and unless take no group_left or group_right"
        } else if repeats_label {
            "a label can't be in both on() and group_left() or group_right()"
        } else {
            let widest = [Type::Vector, Type::Unknown].into_iter().find(|wide| [left, right].contains(wide));
            return Ok(widest.unwrap_or(Type::Scalar));
        };
        Err((offset, problem.into()))
    }

    fn operand(&mut self) -> Result<Type, Error> {
        let offset = self.offset();
        self.tally.operands += 1;
        if self.eat("-") || self.eat("+") {
            return match self.expression(POWER)? {
                signed @ (Type::Scalar | Type::Vector | Type::Unknown) => Ok(signed),
                other => Err((offset, format!("{other} can't have a sign"))),
            };
        }
        let token = self.peek().clone();
        if self.at("{") {
            return self.selector(None);
        }
        if matches!(token, Token::End | Token::Symbol(_)) && !self.at("(") || RESERVED.iter().any(|word| self.at(word))
        {
            return self.expected("an expression");
        }
        self.next += 1;
        let result = match token {
            Token::Number(_) => Type::Scalar,
            Token::Text(text) => {
                self.last_text = text;
                Type::Text
            }
            Token::Word(word) if is_number_word(word) => Type::Scalar,
            Token::Word(word) => match self.call(word, offset)? {
                Some(result) => result,
                None => {
                    self.tally.metrics.push(Metric::Named(word.into()));
                    return self.selector(Some(offset + word.len()));
                }
            },
            Token::Symbol(_) | Token::End => {
                let inner = self.expression(0)?;
                self.expect(")")?;
                inner
            }
        };
        self.suffixes(result, false)
    }

    /// Reads the rest of a function call or an aggregation, if `name` starts one.
    fn call(&mut self, name: &str, offset: usize) -> Result<Option<Type>, Error> {
        let aggregation = functions::aggregation(&name.to_ascii_lowercase());
        let may_be_new = || functions::function(name, self.version).is_ok_and(|found| found.result == Type::Unknown);
        let mut may_group = aggregation.is_some() || (self.version >= PAST_KNOWN && may_be_new());
        if may_group && self.grouping()? {
            may_group = false;
        } else if !self.at("(") {
            return Ok(None);
        }
        let signature = aggregation.map_or_else(|| functions::function(name, self.version), Ok);
        let signature = signature.map_err(|problem| (offset, problem))?;
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return self.expected("a comma or )");
            }
            arguments.push(self.expression(0)?);
        }
        if may_group {
            self.grouping()?;
        }
        signature.check(name, &arguments).map_err(|problem| (offset, problem))?;
        self.tally.calls_info |= name == "info";
        if name == "label_replace" {
            self.tally.cost.add(regex::cost_of_unchecked(&self.last_text));
        }
        Ok(Some(signature.result))
    }

    fn grouping(&mut self) -> Result<bool, Error> {
        if self.eat("by") || self.eat("without") { self.labels().map(|_| true) } else { Ok(false) }
    }

    fn labels(&mut self) -> Result<Vec<String>, Error> {
        self.expect("(")?;
        let mut labels = Vec::new();
        while !self.eat(")") {
            labels.push(match self.peek() {
                Token::Word(word) if !is_number_word(word) && !self.at("without") => (*word).to_owned(),
                Token::Text(text) if !text.is_empty() => text.clone(),
                _ => return self.expected("a label name"),
            });
            self.next += 1;
            if !self.eat(",") && !self.at(")") {
                return self.expected("a comma or )");
            }
        }
        Ok(labels)
    }

    /// Reads what follows a metric's name, or a whole selector that has none.
    fn selector(&mut self, end_of_name: Option<usize>) -> Result<Type, Error> {
        let (offset, named, has_braces) = (self.offset(), end_of_name.is_some(), self.at("{"));
        let place = end_of_name.filter(|_| !has_braces).unwrap_or(offset + 1);
        self.tally.selectors.push(Selector { offset: place, has_braces, equalities: Vec::new() });
        let mut narrows = named;
        if self.eat("{") {
            while !self.eat("}") {
                narrows |= self.matcher(named)?;
                if !self.eat(",") && !self.at("}") {
                    return self.expected("a comma or }");
                }
            }
        }
        if !narrows {
            return Err((offset, "a selector needs a metric name or at least one matcher that rules out \"\"".into()));
        }
        self.suffixes(Type::Vector, true)
    }

    /// Returns whether the matcher rules out the empty value.
    fn matcher(&mut self, named: bool) -> Result<bool, Error> {
        let offset = self.offset();
        let (label, quoted) = match self.peek() {
            Token::Word(word) if !word.contains(':') => ((*word).to_owned(), false),
            Token::Text(text) if !text.is_empty() => (text.clone(), true),
            _ => return self.expected("a label name"),
        };
        let is_name = label == "__name__";
        self.next += 1;
        let operator = ["=", "!=", "=~", "!~"].into_iter().find(|operator| self.eat(operator));
        if named && (is_name || (quoted && operator.is_none())) {
            return Err((offset, "the metric's name is given twice".into()));
        }
        let Some(operator) = operator else {
            self.tally.metrics.push(Metric::Named(label));
            return if quoted { Ok(true) } else { self.expected("=, !=, =~ or !~") };
        };
        let Token::Text(value) = self.peek().clone() else { return self.expected("a quoted string") };
        let matches_empty = if operator.ends_with('~') {
            let matcher = regex::matcher(&value).map_err(|problem| (self.offset(), problem))?;
            self.tally.cost.add(matcher.cost);
            matcher.matches_empty
        } else {
            value.is_empty()
        };
        if let Some(selector) = self.tally.selectors.last_mut().filter(|_| operator == "=") {
            selector.equalities.push((label, value.clone()));
        }
        if is_name {
            self.tally.metrics.push(if operator == "=" { Metric::Named(value) } else { Metric::Matched });
        }
        self.next += 1;
        Ok(matches_empty == operator.starts_with('!'))
    }

    /// Reads ranges, subqueries, `offset` and `@`.
    fn suffixes(&mut self, mut result: Type, is_selector: bool) -> Result<Type, Error> {
        let (mut takes_range, mut takes_offset, mut takes_at) = (is_selector, is_selector, is_selector);
        loop {
            let offset = self.offset();
            let require =
                |allowed: bool, problem: &str| if allowed { Ok(()) } else { Err((offset, problem.to_owned())) };
            if self.eat("[") {
                let has_number = self.window()?;
                if self.eat(":") {
                    require(has_number, "a subquery's range needs a number in it")?;
                    require(matches!(result, Type::Vector | Type::Unknown), "a subquery needs an instant vector")?;
                    if !self.at("]") {
                        self.window()?;
                    }
                } else {
                    require(takes_range, "a range must directly follow a selector; for a subquery write [5m:]")?;
                }
                self.expect("]")?;
                (result, takes_offset, takes_at) = (Type::Range, true, true);
            } else if self.eat("offset") {
                require(std::mem::take(&mut takes_offset), "offset goes once, after a selector or a subquery")?;
                self.offset_duration()?;
            } else if self.eat("@") {
                require(std::mem::take(&mut takes_at), "@ goes once, after a selector or a subquery")?;
                self.timestamp()?;
            } else {
                return Ok(result);
            }
            takes_range = false;
        }
    }

    fn timestamp(&mut self) -> Result<(), Error> {
        if self.eat("start") || self.eat("end") {
            self.expect("(")?;
            return self.expect(")");
        }
        let _ = self.eat("-") || self.eat("+");
        self.number("a timestamp, start() or end()", 9e15).map(drop)
    }

    pub fn number(&mut self, wanted: &str, max: f64) -> Result<f64, Error> {
        match *self.peek() {
            Token::Number(value) if value <= max => {
                self.next += 1;
                Ok(value)
            }
            _ => self.expected(wanted),
        }
    }

    /// Whether there is a number among the tokens from this one up to the next.
    pub fn has_number_from(&self, first: usize) -> bool {
        self.tokens[first..self.next].iter().any(|(_, token)| matches!(token, Token::Number(_)))
    }
}

fn is_number_word(word: &str) -> bool {
    word.eq_ignore_ascii_case("inf") || word.eq_ignore_ascii_case("nan")
}
