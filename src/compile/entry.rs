//! One thing in the config: its name, and what it compiled to.

use std::hash::Hasher;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::packing;
use crate::monitors::{Compiled, MonitorId, MonitorKind, ShardBy, Source};

/// Its serde names are a stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum EntryId {
    /// The main file, with the built-in jobs and alerts. It has the first Secret to itself.
    Main,
    /// The user's hand-written scrape configs.
    Additional,
    Monitor(MonitorId),
}

/// Whoever can change an entry. One owner's entries must not harm another's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Main,
    Additional,
    Namespace(Arc<str>),
}

impl EntryId {
    pub fn owner(&self) -> Owner {
        match self {
            Self::Main => Owner::Main,
            Self::Additional => Owner::Additional,
            Self::Monitor(id) => Owner::Namespace(Arc::clone(&id.namespace)),
        }
    }

    pub fn has_jobs(&self) -> bool {
        self.monitor().is_none_or(|id| id.kind != MonitorKind::PrometheusRule)
    }

    pub fn has_rules(&self) -> bool {
        *self == Self::Main || !self.has_jobs()
    }

    pub fn monitor(&self) -> Option<&MonitorId> {
        match self {
            Self::Monitor(id) => Some(id),
            Self::Main | Self::Additional => None,
        }
    }
}

/// One source, as it compiled with the credentials of its time.
#[derive(Clone)]
pub struct Version {
    pub source: Arc<Source>,
    pub output: Arc<Output>,
    /// The `Output::stored_hash`.
    pub hash: u64,
    /// The most room that it takes in a Secret.
    pub weight: usize,
    /// Whether an alert's template could go on for ever.
    pub may_loop: bool,
}

impl Version {
    pub fn new(source: Arc<Source>, output: Output) -> Self {
        Self {
            hash: output.stored_hash(),
            weight: output.size() + packing::weight(&source),
            may_loop: output.parts.iter().filter_map(Compiled::rule_file).any(may_loop),
            source,
            output: Arc::new(output),
        }
    }
}

/// Go's templates repeat only by these actions. A wrong yes costs no more than a look at Prometheus's metrics.
fn may_loop(rule_file: &str) -> bool {
    let mut actions = rule_file.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
    actions.any(|action| ["range", "template", "block"].iter().any(|keyword| action.contains(keyword)))
}

/// Its serde names are a stored format.
#[derive(Default, Serialize, Deserialize)]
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
                hash.text(&job.open_text());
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

    #[test]
    fn only_an_action_can_loop() {
        assert!(may_loop(r#"summary: "{{-\nrange query \"up\" }}x{{ end }}""#));
        assert!(!may_loop(r#"summary: "{{ $value }} is out of range""#));
    }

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
