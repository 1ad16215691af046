//! The files in each config Secret.

use std::collections::BTreeMap;

use super::entry::EntryId;
use super::stored::record_key;
use super::versions::Versions;
use crate::mirror::monitors::MonitorId;
use crate::model::cluster::ClusterId;
use crate::model::component::{Component, Port};
use crate::model::object::{Key, Object, encode_data};
use crate::model::spec::Spec;
use crate::model::{Data, kinds, labels, short_hash};
use crate::monitors::{MonitorKind, Shard};
use crate::render::prometheus_config::{JOB_FILE_PREFIX, MAIN_FILE, RULE_FILE_PREFIX, secret_suffix};
use crate::render::{Stack, shard_suffix};

/// Each Secret has a rule group named after its content, so a replica's rules tell which Secrets it has loaded.
pub const MARKER_RULE: &str = "narthex_config_marker";
const MARKER_GROUP: &str = "narthex-config-";
const SECRET_LIMIT: usize = 1 << 20;

/// The content hash of each slot.
pub type Markers = BTreeMap<usize, String>;

/// A StatefulSet that mounts its own set of config Secrets. A shard's number is in its jobs, so sets can't be shared.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    /// The StatefulSet's name after `<cluster>-`.
    pub workload: String,
    /// None for Thanos Ruler, which scrapes nothing.
    shard: Option<Shard>,
    evaluates_rules: bool,
}

pub struct ConfigSecret {
    pub object: Object,
    pub marker: String,
}

impl Destination {
    pub fn all(spec: &Spec) -> Vec<Self> {
        let count = spec.prometheus.shards;
        let shard = |index| Self {
            workload: shard_suffix(index),
            shard: Some(Shard { index, count }),
            evaluates_rules: !spec.uses_ruler(),
        };
        let mut all: Vec<_> = (0..count).map(shard).collect();
        if spec.uses_ruler() {
            all.push(Self { workload: Component::ThanosRuler.name().into(), shard: None, evaluates_rules: true });
        }
        all
    }

    pub fn is_ruler(&self) -> bool {
        self.shard.is_none()
    }

    pub fn loads(&self, kind: MonitorKind) -> bool {
        match kind {
            MonitorKind::PrometheusRule => self.evaluates_rules,
            _ => !self.is_ruler(),
        }
    }

    pub fn port(&self) -> u16 {
        let port = if self.is_ruler() { Port::THANOS_HTTP } else { Port::PROMETHEUS };
        port.number
    }

    pub fn stateful_set(&self, cluster: &ClusterId) -> Key {
        cluster.child(kinds::STATEFUL_SET, &self.workload)
    }

    pub fn secret_key(&self, cluster: &ClusterId, slot: usize) -> Key {
        cluster.child(kinds::SECRET, &secret_suffix(&self.workload, slot))
    }

    fn component(&self) -> Component {
        if self.is_ruler() { Component::ThanosRuler } else { Component::Prometheus }
    }

    /// The first shard is the one destination that always exists.
    fn keeps_records(&self) -> bool {
        self.shard.is_some_and(|shard| shard.index == 0)
    }
}

/// None when the destination needs nothing of that slot.
pub fn secret(stack: &Stack, destination: &Destination, slot: usize, versions: &Versions) -> Option<ConfigSecret> {
    let mut files = config_files(destination, slot, versions);
    let has_records = destination.keeps_records() && versions.slot(slot).next().is_some();
    if slot > 0 && files.is_empty() && !has_records {
        return None;
    }
    let marker = marker(&files, slot, versions);
    files.insert(format!("{RULE_FILE_PREFIX}-marker-{slot:02}.yaml"), marker_file(slot, &marker).into_bytes());
    if destination.keeps_records() {
        let room = SECRET_LIMIT.saturating_sub(files.values().map(Vec::len).sum());
        files.insert(record_key(slot), records(slot, versions, room));
    }
    let mut body = serde_json::json!({"type": "Opaque"});
    body["data"] = encode_data(&files);
    let suffix = secret_suffix(&destination.workload, slot);
    let object = stack.id.object(stack.uid, kinds::SECRET, destination.component().name(), &suffix, body);
    let object = object.with_label(labels::ROLE, labels::ROLE_CONFIG).with_annotation(labels::MARKER, &marker);
    Some(ConfigSecret { object, marker })
}

fn config_files(destination: &Destination, slot: usize, versions: &Versions) -> Data {
    let mut files = Data::new();
    let mut jobs = String::new();
    for (id, entry) in versions.slot(slot) {
        let Some(output) = &entry.output else { continue };
        if let Some(shard) = destination.shard {
            if let Some(main_file) = &output.main_file {
                files.insert(MAIN_FILE.to_owned(), main_file.clone().into_bytes());
            }
            for job in output.parts.iter().flat_map(|part| part.jobs()) {
                job.write(shard, &mut jobs);
            }
        }
        if destination.evaluates_rules
            && let Some(rules) = output.parts.iter().find_map(|part| part.rule_file())
        {
            let name = match id {
                EntryId::Monitor(id) => rule_file_name(id),
                EntryId::Main | EntryId::Additional => format!("{RULE_FILE_PREFIX}-narthex.yaml"),
            };
            files.insert(name, rules.into());
        }
    }
    if !jobs.is_empty() {
        files.insert(format!("{JOB_FILE_PREFIX}{slot:02}.yaml"), format!("scrape_configs:\n{jobs}").into_bytes());
    }
    files
}

fn marker(files: &Data, slot: usize, versions: &Versions) -> String {
    let mut digests: Vec<_> =
        files.iter().map(|(name, content)| format!("{name} {}", short_hash(content, 32))).collect();
    if slot == 0 {
        digests.push(versions.restores().to_string());
    }
    short_hash(digests.join("\n"), 16)
}

fn marker_file(slot: usize, marker: &str) -> String {
    // The expression has no result, so the marker stores no series.
    let rule = format!("{{record: {MARKER_RULE}, expr: vector(0) > 0}}");
    format!("groups:\n- {{name: {MARKER_GROUP}{slot:02}-{marker}, interval: 1h, rules: [{rule}]}}\n")
}

/// Where room is short, the versions that were last loaded are left out.
fn records(slot: usize, versions: &Versions, room: usize) -> Vec<u8> {
    let mut records = versions.records(slot);
    let encoded = records.encode();
    if encoded.len() <= room {
        return encoded;
    }
    records.entries.iter_mut().for_each(|record| record.loaded = None);
    records.encode()
}

/// The StatefulSet that a config Secret is for.
pub fn mounted_by(secret: &Key) -> Key {
    let set = secret.name.rsplit_once("-config-").map_or("", |(set, _)| set);
    Key::new(kinds::STATEFUL_SET, &secret.namespace, set)
}

/// An alert's state is tied to its file's name, so this depends on the object's name alone.
pub fn rule_file_name(id: &MonitorId) -> String {
    let name = format!("{}_{}", id.namespace, id.name);
    match name.split_at_checked(200) {
        Some((start, _)) => format!("{RULE_FILE_PREFIX}{start}_{}.yaml", short_hash(&name, 16)),
        None => format!("{RULE_FILE_PREFIX}{name}.yaml"),
    }
}

/// Reads a marker back from a loaded rule group. A user's group can't pass for one: its file is named otherwise.
pub(super) fn marker_of(file: &str, group: &str) -> Option<(usize, String)> {
    let (slot, hash) = group.strip_prefix(MARKER_GROUP)?.split_once('-')?;
    let in_marker_file = file.ends_with(&format!("/{RULE_FILE_PREFIX}-marker-{slot}.yaml"));
    in_marker_file.then_some((slot.parse().ok()?, hash.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_file_holds_a_marker() {
        let group = "narthex-config-07-abc";
        assert!(marker_file(7, "abc").contains(group));
        assert_eq!(marker_of("/etc/narthex/rules--marker-07.yaml", group), Some((7, "abc".into())));
        let lookalike = rule_file_name(&MonitorId::new(MonitorKind::PrometheusRule, "ns", "rules--marker-07"));
        assert_eq!(marker_of(&format!("/etc/narthex/{lookalike}"), group), None);
    }

    #[test]
    fn long_names_give_distinct_files_that_fit_a_secrets_key() {
        let file = |end| {
            let name = format!("{}{end}", "n".repeat(252));
            rule_file_name(&MonitorId::new(MonitorKind::PrometheusRule, "ns", &name))
        };
        assert!(file("a") != file("b") && file("a").len() <= 253);
    }

    #[test]
    fn rules_go_to_ruler_alone_once_there_are_shards() {
        let loaders = |shards: u32, kind| {
            let spec = serde_json::from_value(serde_json::json!({"prometheus": {"shards": shards}})).unwrap();
            let destinations = Destination::all(&spec).into_iter().filter(|destination| destination.loads(kind));
            destinations.map(|destination| destination.workload).collect::<Vec<_>>()
        };
        assert_eq!(loaders(1, MonitorKind::PrometheusRule), ["prometheus"]);
        assert_eq!(loaders(2, MonitorKind::PrometheusRule), ["thanos-ruler"]);
        assert_eq!(loaders(2, MonitorKind::Probe), ["prometheus", "prometheus-shard-1"]);
    }
}
