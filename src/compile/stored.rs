//! What each config Secret remembers beside its config. That is how last good versions, the way back and refusals
//! outlive a restart. This is a stored format: gzipped JSON under `record_key`. Fields are only ever added.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::entry::{EntryId, Output, Version};
use super::versions::{Change, Notes, Publication, Refusal, Snapshot};
use crate::monitors::{Compiled, Outline, Source};
use crate::syntax::gzip::{compress, decompress};

/// Earlier than any publication.
const LONG_AGO: Publication = 1 << 40;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Records {
    pub entries: Vec<Record>,
    pub refused: Vec<(EntryId, Refusal)>,
    #[serde(rename = "restores")]
    pub nudges: u64,
    pub notes: Notes,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub id: EntryId,
    pub source: Arc<Source>,
    /// The `Output::stored_hash` of what it compiled to.
    pub hash: u64,
    /// Format 1 has this and `loaded` in place of `changes`: whether the version was unconfirmed, and the one before.
    /// The release that writes that format can't read a record without this field.
    pub pending: bool,
    #[serde(skip_serializing)]
    pub loaded: Option<(Arc<Source>, u64)>,
    /// One for each part of the output. Format 1 has none.
    #[serde(default)]
    pub outlines: Vec<Outline>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<StoredChange>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredChange {
    pub publication: Publication,
    /// None when the entry was new.
    pub source: Option<Arc<Source>>,
    /// What that source compiled to, with the credentials of its time. Left out where room is short.
    pub output: Option<Arc<Output>>,
}

/// Keys differ between Secrets, because all are projected into one directory.
pub fn record_key(slot: usize) -> String {
    format!("sources-v1-{slot:02}.json.gz")
}

impl Record {
    fn of((id, version, changes): (EntryId, Version, Vec<Change>)) -> Self {
        let change = |change: Change| {
            let (source, output) = change.replaced.map(|version| (version.source, version.output)).unzip();
            StoredChange { publication: change.publication, source, output }
        };
        Self {
            id,
            source: version.source,
            hash: version.hash,
            pending: false,
            loaded: None,
            outlines: version.output.parts.iter().map(Compiled::outline).collect(),
            changes: changes.into_iter().map(change).collect(),
        }
    }
}

impl Records {
    pub fn of(snapshot: Snapshot) -> Self {
        let entries = snapshot.entries.into_iter().map(Record::of).collect();
        Self { entries, refused: snapshot.refusals, nudges: snapshot.nudges, notes: snapshot.notes }
    }

    /// Where room is short the way back gives way: first its outputs, which can be compiled again, then its sources.
    pub fn encode_within(mut self, room: usize) -> Vec<u8> {
        let savings: [fn(&mut StoredChange); 2] = [|change| change.output = None, |change| change.source = None];
        let mut encoded = self.encode();
        for save in savings {
            if encoded.len() > room {
                self.entries.iter_mut().flat_map(|record| &mut record.changes).for_each(save);
                encoded = self.encode();
            }
        }
        encoded
    }

    fn encode(&self) -> Vec<u8> {
        compress(&serde_json::to_vec(self).unwrap_or_default())
    }

    /// Format 1 has no times, and leaves a change `pending` until its Secret's next write. The Secret's
    /// `resource_version` stands in for the time, so that a search begins with the Secret that was written last.
    pub fn decode(bytes: &[u8], resource_version: u64) -> Option<Self> {
        let mut records: Self = serde_json::from_slice(&decompress(bytes)?).ok()?;
        for record in records.entries.iter_mut().filter(|record| record.pending) {
            let source = record.loaded.take().map(|(source, _)| source);
            record.changes =
                vec![StoredChange { publication: resource_version.clamp(1, LONG_AGO), source, output: None }];
        }
        Some(records)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::versions::Harm;

    const SOURCE: &str = r#"{"uid":"u","generation":2,"spec":"{}"}"#;
    const ID: &str = r#"{"Monitor":{"kind":"Probe","namespace":"n","name":"p"}}"#;

    #[test]
    fn format_1_opens_whole() {
        let entry = format!(r#"{{"id":{ID},"source":{SOURCE},"hash":7,"pending":true,"loaded":[{SOURCE},6]}}"#);
        let refused = r#"["Main",{"hash":1,"certain":true}],["Additional",{"hash":2,"certain":false}]"#;
        let stored = compress(format!(r#"{{"entries":[{entry}],"refused":[{refused}],"restores":3}}"#).as_bytes());
        let Records { entries, refused, nudges, notes } = Records::decode(&stored, 42).unwrap();
        let [Record { hash: 7, changes, .. }] = &entries[..] else { panic!() };
        let [StoredChange { publication, source: Some(source), output: None }] = &changes[..] else { panic!() };
        assert!(*publication == 42 && notes.confirmed.jobs == 0 && source.generation == 2 && nudges == 3);
        assert_eq!(refused[0].1, Refusal { hash: 1, certain: true, harm: Harm::Refused, runtime: String::new() });
        assert!(!refused[1].1.certain);
    }

    /// Users' Secrets hold such text, so it keeps opening.
    #[test]
    fn the_current_format_reads_and_writes_unchanged() {
        let job = r#"{"name":"j","open_text":"{","shard_by":"ProbedTarget"}"#;
        let output = format!(r#"{{"main_file":null,"parts":[{{"jobs":[{job}],"rule_file":"r","rule_count":1}}]}}"#);
        let added = format!(
            r#""outlines":[[[["j",9,"Address"]],null]],"changes":[{{"publication":5,"source":{SOURCE},"output":{output}}}]"#
        );
        let entry = format!(r#"{{"id":{ID},"source":{SOURCE},"hash":7,"pending":false,{added}}}"#);
        let refused = r#"["Main",{"hash":1,"certain":true,"harm":"OutOfMemory","runtime":"abc"}]"#;
        let notes = r#"{"publication":5,"confirmed":{"jobs":4,"rules":3},"is_conclusive":true}"#;
        let text = format!(r#"{{"entries":[{entry}],"refused":[{refused}],"restores":3,"notes":{notes}}}"#);
        let stored = compress(text.as_bytes());
        let within = |room| Records::decode(&stored, 1).unwrap().encode_within(room);
        assert_eq!(within(stored.len()), stored);

        let way_back = |room| {
            let change = Records::decode(&within(room), 1).unwrap().entries.remove(0).changes.remove(0);
            (change.source.is_some(), change.output.is_some())
        };
        assert_eq!([way_back(stored.len() - 1), way_back(0)], [(true, false), (false, false)]);
    }
}
