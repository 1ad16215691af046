//! The files in each config Secret. Pure.

use std::collections::BTreeMap;

use super::ledger::{EntryId, Versions};
use super::record::record_key;
use crate::model::object::{Object, encode_data};
use crate::model::spec::Spec;
use crate::model::{Data, kinds, labels, short_hash};
use crate::monitors::Shard;
use crate::render::Stack;
use crate::render::prometheus_config::{JOB_FILE_PREFIX, MAIN_FILE, RULE_FILE_PREFIX, secret_suffix};

/// Each Secret has a rule group named after its content, so a replica's rules tell which Secrets it has loaded.
pub const MARKER_RULE: &str = "narthex_config_marker";
const MARKER_GROUP: &str = "narthex-config-";
const SECRET_LIMIT: usize = 1 << 20;

/// The content hash of each bucket.
pub type Markers = BTreeMap<usize, String>;

/// A StatefulSet that mounts its own set of config Secrets. A shard's number is in its jobs, so sets can't be shared.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    /// The StatefulSet's name after `<cluster>-`.
    pub workload: String,
    /// None for Thanos Ruler, which scrapes nothing.
    pub shard: Option<(u32, u32)>,
    pub rules: bool,
}

impl Destination {
    pub fn all(spec: &Spec) -> Vec<Self> {
        let count = spec.prometheus.shards;
        let shard = |index| Self {
            workload: crate::render::shard_suffix(index),
            shard: Some((index, count)),
            rules: count == 1,
        };
        let ruler = spec.uses_ruler().then(|| Self {
            workload: crate::model::component::Component::ThanosRuler.name().into(),
            shard: None,
            rules: true,
        });
        (0..count).map(shard).chain(ruler).collect()
    }

    pub fn is_ruler(&self) -> bool {
        self.shard.is_none()
    }

    pub fn port(&self) -> u16 {
        if self.is_ruler() {
            crate::model::component::Port::THANOS_HTTP.number
        } else {
            crate::model::component::Port::PROMETHEUS.number
        }
    }

    pub fn component(&self) -> &'static str {
        if self.is_ruler() {
            crate::model::component::Component::ThanosRuler.name()
        } else {
            crate::model::component::Component::Prometheus.name()
        }
    }
}

/// A bucket's Secret and marker, or None when the destination needs nothing of that bucket.
pub fn secret(stack: &Stack, destination: &Destination, bucket: usize, ledger: &Versions) -> Option<(Object, String)> {
    let mut files = config_files(destination, bucket, ledger);
    let keeps_records = destination.workload == crate::model::component::Component::Prometheus.name();
    if bucket > 0 && files.is_empty() && !(keeps_records && ledger.bucket(bucket).next().is_some()) {
        return None;
    }
    let mut digests: Vec<_> =
        files.iter().map(|(name, content)| format!("{name} {}", short_hash(content, 32))).collect();
    digests.extend((bucket == 0).then(|| ledger.restores.to_string()));
    let marker = short_hash(digests.join("\n"), 16);
    // The expression has no result, so the marker stores no series.
    let rule = format!("{{record: {MARKER_RULE}, expr: vector(0) > 0}}");
    let group = format!("groups:\n- {{name: {MARKER_GROUP}{bucket:02}-{marker}, interval: 1h, rules: [{rule}]}}\n");
    files.insert(format!("{RULE_FILE_PREFIX}-marker-{bucket:02}.yaml"), group.into_bytes());
    if keeps_records {
        let mut records = ledger.records(bucket);
        let mut encoded = records.encode();
        if encoded.len() + files.values().map(Vec::len).sum::<usize>() > SECRET_LIMIT {
            records.entries.iter_mut().for_each(|record| record.loaded = None);
            encoded = records.encode();
        }
        files.insert(record_key(bucket), encoded);
    }
    let mut body = serde_json::json!({"type": "Opaque"});
    body["data"] = encode_data(&files);
    let suffix = secret_suffix(&destination.workload, bucket);
    let secret = stack.id.object(stack.uid, kinds::SECRET, destination.component(), &suffix, body);
    Some((secret.with_label(labels::ROLE, labels::ROLE_CONFIG).with_annotation(labels::MARKER, &marker), marker))
}

fn config_files(destination: &Destination, bucket: usize, ledger: &Versions) -> Data {
    let mut files = Data::new();
    let mut jobs = String::new();
    for (id, output) in ledger.bucket(bucket).filter_map(|(id, entry)| Some((id, entry.output.as_ref()?))) {
        if let Some((index, count)) = destination.shard {
            files.extend(output.main_file.iter().map(|text| (MAIN_FILE.to_owned(), text.clone().into_bytes())));
            output
                .parts
                .iter()
                .flat_map(|part| part.jobs())
                .for_each(|job| job.write(Shard { index, count }, &mut jobs));
        }
        let rules = output.parts.iter().find_map(|part| part.rule_file()).filter(|_| destination.rules);
        files.extend(rules.map(|text| (rule_file_name(id), text.into())));
    }
    if !jobs.is_empty() {
        files.insert(format!("{JOB_FILE_PREFIX}{bucket:02}.yaml"), format!("scrape_configs:\n{jobs}").into_bytes());
    }
    files
}

/// An alert's state is tied to its file's name, so this depends on the object's name alone.
pub fn rule_file_name(id: &EntryId) -> String {
    let EntryId::Monitor(id) = id else { return format!("{RULE_FILE_PREFIX}-narthex.yaml") };
    let name = format!("{}_{}", id.namespace, id.name);
    match name.split_at_checked(200) {
        Some((start, _)) => format!("{RULE_FILE_PREFIX}{start}_{}.yaml", short_hash(&name, 16)),
        None => format!("{RULE_FILE_PREFIX}{name}.yaml"),
    }
}

/// Reads a marker back from a loaded rule group. A user's group can't pass for one: its file is named otherwise.
pub fn marker_of(file: &str, group: &str) -> Option<(usize, String)> {
    let (bucket, hash) = group.strip_prefix(MARKER_GROUP)?.split_once('-')?;
    let in_marker_file = file.ends_with(&format!("/{RULE_FILE_PREFIX}-marker-{bucket}.yaml"));
    in_marker_file.then_some((bucket.parse().ok()?, hash.to_owned()))
}
