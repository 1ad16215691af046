//! What a PromQL matcher costs on top of its program: Prometheus prints the regex again, and lists what it can match.

use super::tree::{Branch, Node};
use super::{CASED, SPECIAL};
use crate::syntax::cost::Cost;

/// Prometheus lists no more strings than this for one part of a regex.
const MOST_STRINGS: u64 = 256;
const BYTES_PER_STRING: u64 = 80;
const NANOS_PER_COPY: u64 = 400;
const NANOS_PER_COPIED_CHARACTER: u64 = 4;
/// To print a class, Go looks up the other case of each of its characters.
const NANOS_PER_CLASS_CHARACTER: u64 = 55;

/// Prometheus compiles nothing for a list of plain words.
pub fn cost_of_words(pattern: &str) -> Option<Cost> {
    let are_words = !pattern.contains(|c| c != '|' && SPECIAL.contains(c));
    are_words.then(|| Cost { regex_bytes: pattern.split('|').count() as u64 * BYTES_PER_STRING, ..Cost::default() })
}

pub fn cost(branches: &[Branch]) -> Cost {
    let Strings { listed, length, joints, class_characters, .. } = of_choice(branches);
    let copying = listed * (joints + 1) * (NANOS_PER_COPY + length * NANOS_PER_COPIED_CHARACTER);
    Cost {
        // Each string is kept in two lists.
        regex_bytes: listed * (BYTES_PER_STRING + 2 * length),
        regex_nanos: copying + class_characters * NANOS_PER_CLASS_CHARACTER,
        ..Cost::default()
    }
}

#[derive(Clone, Copy)]
struct Strings {
    /// By how much this part multiplies the strings of the sequence that it is in.
    factor: u64,
    /// The strings in all the lists of this part.
    listed: u64,
    /// Of the longest string.
    length: u64,
    /// The classes and groups along one string. Prometheus copies the string at each.
    joints: u64,
    class_characters: u64,
}

const EMPTY: Strings = Strings { factor: 1, listed: 1, length: 0, joints: 0, class_characters: 0 };

/// `count`, unless Prometheus gives up on so many.
fn listable(count: u64) -> Option<u64> {
    (count <= MOST_STRINGS).then_some(count)
}

fn of_node(node: &Node) -> Strings {
    match node {
        Node::Literal(_) => Strings { length: 1, ..EMPTY },
        Node::Dot | Node::Anchor { .. } => EMPTY,
        Node::Class(class) => {
            let factor = listable(class.characters).unwrap_or(1);
            let class_characters = class.characters.min(u64::from(CASED.end() - CASED.start()));
            Strings { factor, listed: factor, length: 1, joints: 1, class_characters }
        }
        Node::Group { branches, .. } => {
            let inner = of_choice(branches);
            Strings { joints: inner.joints + 1, ..inner }
        }
        Node::Repeat { inner, .. } => Strings { class_characters: of_node(inner).class_characters, ..EMPTY },
    }
}

fn of_branch(branch: &Branch) -> Strings {
    branch.iter().map(of_node).fold(EMPTY, |all, next| {
        let factor = listable(all.factor * next.factor).unwrap_or(all.factor);
        Strings {
            factor,
            listed: factor.max(all.listed + next.listed - 1),
            length: all.length + next.length,
            joints: all.joints + next.joints,
            class_characters: all.class_characters + next.class_characters,
        }
    })
}

fn of_choice(branches: &[Branch]) -> Strings {
    let all = branches.iter().map(of_branch).reduce(|all, next| Strings {
        factor: all.factor + next.factor,
        listed: all.listed + next.listed,
        length: all.length.max(next.length),
        joints: all.joints.max(next.joints),
        class_characters: all.class_characters + next.class_characters,
    });
    all.map_or(EMPTY, |all| Strings { factor: listable(all.factor).unwrap_or(1), ..all })
}
