//! The cost of the program that Go compiles from a regex.

use std::collections::BTreeSet;

use super::tree::{Branch, Class, Node, copies};
use crate::syntax::cost::Cost;

const BYTES_PER_REGEX: u64 = 1200;
const BYTES_PER_STEP: u64 = 48;
/// Go expands `x{0,3}` to `(?:x(?:xx?)?)?`, and compiles that by recursion.
const BYTES_PER_OPTIONAL_COPY: u64 = 250;
const BYTES_PER_RANGE: u64 = 12;

/// Below this many steps Go also builds a one-pass program, in which each step has its own table of what may come next.
const ONE_PASS_STEPS: u64 = 1000;
const BYTES_PER_TABLE: u64 = 80;
/// Half of the steps read a character, and each of those leads to all of the others.
const MOST_REBUILT_TABLES: u64 = ONE_PASS_STEPS * ONE_PASS_STEPS / 4;
const NANOS_PER_REBUILT_RANGE: u64 = 35;

pub fn cost(branches: &[Branch]) -> Cost {
    let mut alphabet = Alphabet::default();
    // Prometheus puts an anchor at each end.
    let program = Program::PASSAGE.then(alphabet.choice(branches)).then(Program::PASSAGE);
    // Go merges alternatives, so even a long regex can come out short enough for tables.
    let tables = program.steps.min(ONE_PASS_STEPS);
    let table_ranges = program.ranges.min(ONE_PASS_STEPS * alphabet.widest_class.max(1))
        + program.passages.min(ONE_PASS_STEPS) * alphabet.distinct_ranges;
    Cost {
        regex_bytes: BYTES_PER_REGEX
            + program.steps * BYTES_PER_STEP
            + program.optional_copies * BYTES_PER_OPTIONAL_COPY
            + tables * BYTES_PER_TABLE
            + (alphabet.written_ranges + table_ranges) * BYTES_PER_RANGE,
        regex_nanos: program.rebuilt.min(MOST_REBUILT_TABLES) * alphabet.distinct_ranges * NANOS_PER_REBUILT_RANGE,
        ..Cost::default()
    }
}

/// A part of a program, with its repeats expanded.
#[derive(Clone, Copy)]
struct Program {
    steps: u64,
    /// The steps that read no character: forks, anchors and the ends of a capture.
    passages: u64,
    optional_copies: u64,
    /// The ranges of all steps that read a character.
    ranges: u64,
    can_be_skipped: bool,
    /// The passages that can be reached before a character is read.
    entries: u64,
    /// The characters that can be the last one read.
    exits: u64,
    /// Go builds a passage's table again for each character that leads to it.
    rebuilt: u64,
}

impl Program {
    const EMPTY: Self = Self {
        steps: 0,
        passages: 0,
        optional_copies: 0,
        ranges: 0,
        can_be_skipped: true,
        entries: 0,
        exits: 0,
        rebuilt: 0,
    };
    const PASSAGE: Self = Self { steps: 1, passages: 1, entries: 1, ..Self::EMPTY };

    fn character(ranges: u64) -> Self {
        Self { steps: 1, ranges, can_be_skipped: false, exits: 1, ..Self::EMPTY }
    }

    fn beside(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            passages: self.passages + other.passages,
            optional_copies: self.optional_copies + other.optional_copies,
            ranges: self.ranges + other.ranges,
            can_be_skipped: self.can_be_skipped || other.can_be_skipped,
            entries: self.entries + other.entries,
            exits: self.exits + other.exits,
            rebuilt: self.rebuilt + other.rebuilt,
        }
    }

    fn or(self, other: Self) -> Self {
        Self::PASSAGE.then(self.beside(other))
    }

    fn then(self, next: Self) -> Self {
        let both = self.beside(next);
        Self {
            can_be_skipped: self.can_be_skipped && next.can_be_skipped,
            entries: if self.can_be_skipped { both.entries } else { self.entries },
            exits: if next.can_be_skipped { both.exits } else { next.exits },
            rebuilt: both.rebuilt + self.exits * next.entries,
            ..both
        }
    }

    fn times(self, count: u64) -> Self {
        match count {
            0 => Self::EMPTY,
            _ if count % 2 == 1 => self.then(self.times(count - 1)),
            _ => self.then(self).times(count / 2),
        }
    }

    fn repeated(self, min: u64, max: Option<u64>) -> Self {
        let optional = max.map_or(1, |max| max - min);
        let all = Self::PASSAGE.then(self).times(copies(min, max));
        let forks_saved = copies(min, max) - optional;
        Self {
            steps: all.steps - forks_saved,
            passages: all.passages - forks_saved,
            optional_copies: all.optional_copies + optional.saturating_sub(1),
            can_be_skipped: min == 0 || self.can_be_skipped,
            exits: all.exits.max(self.exits * optional),
            rebuilt: all.rebuilt + if max.is_none() { self.exits * all.entries } else { 0 },
            ..all
        }
    }
}

/// The characters and classes that a regex names.
#[derive(Default)]
struct Alphabet<'a> {
    literals: BTreeSet<u32>,
    classes: BTreeSet<&'a str>,
    /// The most that one table can hold.
    distinct_ranges: u64,
    written_ranges: u64,
    widest_class: u64,
}

impl<'a> Alphabet<'a> {
    fn choice(&mut self, branches: &[Branch<'a>]) -> Program {
        let sequence = |branch: &Branch<'a>| {
            branch.iter().map(|node| self.node(node)).reduce(Program::then).unwrap_or(Program::PASSAGE)
        };
        branches.iter().map(sequence).reduce(Program::or).unwrap_or(Program::EMPTY)
    }

    fn node(&mut self, node: &Node<'a>) -> Program {
        match node {
            Node::Literal(code) => {
                self.distinct_ranges += u64::from(self.literals.insert(*code));
                Program::character(1)
            }
            Node::Dot => Program::character(1),
            Node::Class(class) => self.class(class),
            Node::Anchor { .. } => Program::PASSAGE,
            Node::Group { captures: true, branches } => {
                Program::PASSAGE.then(self.choice(branches)).then(Program::PASSAGE)
            }
            Node::Group { captures: false, branches } => self.choice(branches),
            Node::Repeat { inner, min, max } => self.node(inner).repeated(*min, *max),
        }
    }

    fn class(&mut self, class: &Class<'a>) -> Program {
        if self.classes.insert(class.text) {
            self.distinct_ranges += class.ranges;
        }
        self.written_ranges += class.ranges;
        self.widest_class = self.widest_class.max(class.ranges);
        Program::character(class.ranges)
    }
}
