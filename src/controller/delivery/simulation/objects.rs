//! What the tenants have written, and what each version does to Prometheus.

use std::collections::BTreeMap;

use crate::compile::testing::version;
use crate::compile::{EntryId, Version};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    Good,
    /// Narthex's own checks refuse it.
    Invalid,
    Refused,
    /// Loading it never ends.
    Hangs,
    /// It loads, and then its evaluation never ends.
    Loops,
    /// Loading it ends the process.
    Crashes,
    /// It loads, and soon uses up the memory.
    Bloats,
}

const NATURES: [Nature; 7] =
    [Nature::Good, Nature::Invalid, Nature::Refused, Nature::Hangs, Nature::Loops, Nature::Crashes, Nature::Bloats];

/// A compiled version's hash. Its digits are the generation, the nature and three for the token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Content(pub u64);

#[derive(Clone, Copy)]
pub struct Written {
    pub content: Content,
    pub weight: usize,
}

#[derive(Default)]
pub struct Objects {
    pub current: BTreeMap<EntryId, Written>,
    edits: u64,
}

impl Nature {
    /// Whether it does more than fail a reload.
    pub fn is_grave(self) -> bool {
        !matches!(self, Self::Good | Self::Invalid | Self::Refused)
    }
}

impl Content {
    pub fn generation(self) -> u64 {
        self.0 / 10_000
    }

    pub fn nature(self) -> Nature {
        NATURES[(self.0 / 1000 % 10) as usize]
    }

    fn token(self) -> u64 {
        self.0 % 1000
    }
}

impl Written {
    pub fn compile(self) -> Version {
        let Self { content, weight } = self;
        // Some good rules have a loop in a template too.
        let may_loop = content.nature() == Nature::Loops || content.generation() % 16 == 0;
        Version { may_loop, ..version(content.generation() as i64, content.0, weight) }
    }

    /// An earlier version, with this one's token.
    pub fn recompile(self, earlier: &Version) -> Version {
        let content = Content(earlier.hash - Content(earlier.hash).token() + self.content.token());
        Self { content, weight: earlier.weight }.compile()
    }
}

impl Objects {
    pub fn write(&mut self, id: &EntryId, nature: Nature, weight: usize) {
        self.edits += 1;
        let token = self.current.get(id).map_or(0, |written| written.content.token());
        let content = Content(self.edits * 10_000 + nature as u64 * 1000 + token);
        self.current.insert(id.clone(), Written { content, weight });
    }

    pub fn rotate_token(&mut self, id: &EntryId) {
        if let Some(written) = self.current.get_mut(id) {
            written.content.0 += 1;
        }
    }
}
