//! The durations of ranges, subqueries and offsets, which may be arithmetic.

use super::functions::too_new;
use super::lexer::{Error, Token};
use super::parser::Parser;
use crate::syntax::version::Version;

const ARITHMETIC_SINCE: Version = Version::new(3, 14, 0);
/// What Go's int64 of nanoseconds holds.
const MAX_SECONDS: f64 = 9_223_372_036.0;
const SHORTEST_WINDOW: f64 = 0.001;
const OPERATORS: [&str; 6] = ["+", "-", "*", "/", "%", "^"];
const FUNCTIONS: [(&str, usize); 4] = [("step", 0), ("range", 0), ("min_of", 2), ("max_of", 2)];

/// Each reader gives the value of a plain number. Prometheus computes the others only when it runs the query.
impl Parser<'_> {
    /// A range or a step. Returns whether it has a number in it.
    pub fn window(&mut self) -> Result<bool, Error> {
        let (offset, first) = (self.offset(), self.next);
        if self.arithmetic()?.is_some_and(|seconds| seconds < SHORTEST_WINDOW) {
            return Err((offset, "expected a duration above zero".into()));
        }
        Ok(self.has_number_from(first))
    }

    /// An operator after it belongs to the surrounding expression.
    pub fn offset_duration(&mut self) -> Result<(), Error> {
        let is_signed = self.eat("-") || self.eat("+");
        if self.at("(") && !is_signed {
            return self.arithmetic().map(drop);
        }
        self.unsigned().map(drop)
    }

    fn arithmetic(&mut self) -> Result<Option<f64>, Error> {
        let mut value = self.signed()?;
        while let Some(operator) = OPERATORS.into_iter().find(|operator| self.at(operator)) {
            self.require_arithmetic()?;
            let offset = self.offset();
            self.next += 1;
            self.count_operator();
            if self.signed()? == Some(0.0) && ["/", "%"].contains(&operator) && !self.at("^") {
                return Err((offset, "a duration is divided by zero".into()));
            }
            value = None;
        }
        Ok(value)
    }

    fn signed(&mut self) -> Result<Option<f64>, Error> {
        let mut sign = 1.0;
        while self.at("-") || self.at("+") {
            sign *= if self.at("-") { -1.0 } else { 1.0 };
            self.next += 1;
        }
        Ok(self.unsigned()?.map(|value| value * sign))
    }

    fn unsigned(&mut self) -> Result<Option<f64>, Error> {
        let function = FUNCTIONS.into_iter().find(|(name, _)| self.at(name));
        if function.is_none() && *self.peek() != Token::Symbol("(") {
            return self.number("a duration", MAX_SECONDS).map(Some);
        }
        self.require_arithmetic()?;
        self.next += usize::from(function.is_some());
        self.expect("(")?;
        let mut value = None;
        for index in 0..function.map_or(1, |(_, arguments)| arguments) {
            if index > 0 {
                self.expect(",")?;
            }
            value = self.nested(Self::arithmetic)?;
        }
        self.expect(")")?;
        Ok(value.filter(|_| function.is_none()))
    }

    fn require_arithmetic(&self) -> Result<(), Error> {
        if self.version >= ARITHMETIC_SINCE {
            return Ok(());
        }
        Err((self.offset(), too_new("arithmetic in a duration", ARITHMETIC_SINCE, self.version)))
    }
}
