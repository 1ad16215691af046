//! An upper bound on the height of Go's parse tree.
//!
//! Go rewrites `ab|ac` as `a(?:b|c)`, again and again, so a flat list can nest past its limit. Which alternatives it
//! joins depends on their order and on the release, so this takes any two that could start alike.

use super::tree::{Branch, Node};

/// A sequence and a choice, for each character or class that Go takes out.
const LEVELS_PER_SHARED_NODE: u64 = 2;

pub fn height(branches: &[Branch]) -> u64 {
    of_choice(branches).height
}

#[derive(Clone, Copy)]
struct Shape {
    height: u64,
    /// How many characters and classes at its start Go could take out.
    lead: u64,
    /// Whether that could be all of it, so that Go goes on with what follows.
    is_all_lead: bool,
}

fn of_node(node: &Node) -> Shape {
    let closed = |height| Shape { height, lead: 0, is_all_lead: false };
    match node {
        Node::Literal(_) | Node::Dot | Node::Class(_) => Shape { height: 1, lead: 1, is_all_lead: true },
        Node::Anchor { .. } => closed(1),
        Node::Group { captures: true, branches } => closed(height(branches) + 1),
        Node::Group { captures: false, branches } => of_choice(branches),
        Node::Repeat { inner, min, max } => {
            let is_fixed = *max == Some(*min);
            Shape { height: of_node(inner).height + 1, lead: is_fixed.into(), is_all_lead: is_fixed }
        }
    }
}

fn of_branch(branch: &Branch) -> Shape {
    let empty = Shape { height: 1, lead: 0, is_all_lead: true };
    branch.iter().map(of_node).fold(empty, |all, next| Shape {
        height: all.height.max(next.height + 1),
        lead: if all.is_all_lead { all.lead + next.lead } else { all.lead },
        is_all_lead: all.is_all_lead && next.is_all_lead,
    })
}

fn of_choice(branches: &[Branch]) -> Shape {
    let shapes: Vec<_> = branches.iter().map(of_branch).collect();
    // The last level holds what is left of each alternative.
    let levels = if shapes.len() > 1 { LEVELS_PER_SHARED_NODE * (most_shared(branches, &shapes) + 1) } else { 0 };
    Shape {
        height: shapes.iter().map(|shape| shape.height).max().unwrap_or(0) + levels,
        lead: shapes.iter().map(|shape| shape.lead).max().unwrap_or(0),
        is_all_lead: shapes.iter().any(|shape| shape.is_all_lead),
    }
}

/// The longest start that two of the alternatives could have in common.
fn most_shared(branches: &[Branch], shapes: &[Shape]) -> u64 {
    let mut leads: Vec<_> = shapes.iter().map(|shape| shape.lead).collect();
    let mut starts: Vec<_> = branches.iter().map(plain_start).zip(leads.iter().copied()).collect();
    starts.sort_unstable();
    let neighbours = starts.iter().zip(&starts[1..]);
    let shared = neighbours.map(|((text, lead), (next, _))| {
        let first_difference = text.iter().zip(next).position(|(a, b)| a != b);
        first_difference.map_or(*lead, |at| at as u64)
    });
    leads.sort_unstable();
    let second_longest = leads.iter().rev().nth(1).copied();
    shared.max().min(second_longest).unwrap_or(0)
}

/// The leading ASCII characters in one case. Where two of these differ, no flag makes them equal.
fn plain_start(branch: &Branch) -> Vec<u8> {
    let plain = |node: &Node| match node {
        Node::Literal(code) => u8::try_from(*code).ok().filter(u8::is_ascii),
        _ => None,
    };
    branch.iter().map_while(plain).map(|byte| byte.to_ascii_lowercase()).collect()
}
