//! One thing in the config: its name, and what it compiled to.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::mirror::monitors::MonitorId;
use crate::monitors::{Compiled, ShardBy};

/// Its serde names are a stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum EntryId {
    /// The main file, with the built-in jobs and alerts. It has the first Secret to itself.
    Main,
    /// The user's hand-written scrape configs.
    Additional,
    Monitor(MonitorId),
}

impl EntryId {
    pub fn monitor(&self) -> Option<&MonitorId> {
        match self {
            Self::Monitor(id) => Some(id),
            Self::Main | Self::Additional => None,
        }
    }
}

#[derive(Default)]
pub struct Output {
    pub main_file: Option<String>,
    pub parts: Vec<Compiled>,
}

impl Output {
    pub fn size(&self) -> usize {
        self.main_file.as_ref().map_or(0, String::len) + self.parts.iter().map(Compiled::size).sum::<usize>()
    }

    /// This is a stored format. A refusal keeps only this hash, so with other bytes or another algorithm, every
    /// version that Prometheus has refused would be tried again.
    pub fn stored_hash(&self) -> u64 {
        let mut hash = StoredHash(SipHasher13::new_with_keys(0, 0));
        hash.optional_text(self.main_file.as_deref());
        hash.number(self.parts.len());
        for part in &self.parts {
            hash.number(part.jobs().len());
            for job in part.jobs() {
                hash.text(job.name());
                hash.text(job.open_text());
                hash.number(match job.shard_by() {
                    ShardBy::Address => 0,
                    ShardBy::ProbedTarget => 1,
                });
            }
            hash.optional_text(part.rule_file());
            hash.number(part.rule_count());
        }
        hash.0.finish()
    }
}

/// Spells out each byte, because what `std::hash::Hash` writes depends on the platform and may change with Rust.
struct StoredHash(SipHasher13);

impl StoredHash {
    fn number(&mut self, number: usize) {
        self.0.write(&(number as u64).to_le_bytes());
    }

    fn text(&mut self, text: &str) {
        self.0.write(text.as_bytes());
        self.0.write(&[0xff]);
    }

    fn optional_text(&mut self, text: Option<&str>) {
        self.number(usize::from(text.is_some()));
        if let Some(text) = text {
            self.text(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users' Secrets hold such numbers, so these never change.
    #[test]
    fn the_hash_is_that_of_the_first_release() {
        let hash = |main_file: Option<&str>| {
            let jobs = Compiled::literal(&[("a", "{é", ShardBy::Address), ("b", "{é", ShardBy::ProbedTarget)], None, 0);
            let rules = Compiled::literal(&[], Some("rules"), 3);
            Output { main_file: main_file.map(String::from), parts: vec![jobs, rules] }.stored_hash()
        };
        assert_eq!([hash(Some("main")), hash(None)], [739360572202391439, 11002210100906344970]);
    }
}
