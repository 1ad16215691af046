//! The files in each config Secret.

use std::collections::BTreeMap;

use serde_json::Value;

use super::contents;
use super::entry::{EntryId, Owner};
use super::stored::{Records, record_key};
use super::versions::Versions;
use crate::model::cluster::ClusterId;
use crate::model::component::{Component, Port};
use crate::model::object::{Key, Object, encode_data};
use crate::model::spec::Spec;
use crate::model::{Data, kinds, labels, short_hash};
use crate::monitors::{MonitorId, Shard, merging};
use crate::render::prometheus_config::{JOB_FILE_PREFIX, MAIN_FILE, RULE_FILE_PREFIX, secret_suffix};
use crate::render::{Stack, shard_suffix};

/// Each Secret has a rule that is labelled with its content, so a replica's rules tell which Secrets it has read.
pub const MARKER_RULE: &str = "narthex_config_marker";
const MARKER_LABEL: &str = "narthex_content";
const MERGED: &str = "merged";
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
    merges_jobs: bool,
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
            merges_jobs: spec.monitors.merge_jobs,
        };
        let mut all: Vec<_> = (0..count).map(shard).collect();
        if spec.uses_ruler() {
            let workload = Component::ThanosRuler.name().into();
            all.push(Self { workload, shard: None, evaluates_rules: true, merges_jobs: false });
        }
        all
    }

    pub fn is_ruler(&self) -> bool {
        self.shard.is_none()
    }

    pub fn evaluates_rules(&self) -> bool {
        self.evaluates_rules
    }

    pub fn loads(&self, id: &EntryId) -> bool {
        (id.has_jobs() && !self.is_ruler()) || (id.has_rules() && self.evaluates_rules)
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

    pub fn component(&self) -> Component {
        if self.is_ruler() { Component::ThanosRuler } else { Component::Prometheus }
    }

    /// All but the versions that decides what its Secrets hold.
    pub(super) fn layout(&self) -> String {
        let jobs = self.shard.map(|Shard { index, count }| format!("shard-{index}-of-{count}"));
        let parts = [jobs.as_deref(), self.evaluates_rules.then_some("rules"), self.merges_jobs.then_some(MERGED)];
        Vec::from_iter(parts.into_iter().flatten()).join(",")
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
        files.insert(record_key(slot), Records::of(versions.snapshot(slot)).encode_within(room));
    }
    let mut body = serde_json::json!({"type": "Opaque"});
    body["data"] = encode_data(&files);
    let suffix = secret_suffix(&destination.workload, slot);
    let object = stack.id.object(stack.uid, kinds::SECRET, destination.component().name(), &suffix, body);
    let object = object.with_label(labels::ROLE, labels::ROLE_CONFIG).with_annotation(labels::MARKER, &marker);
    let object = (object.with_annotation(labels::CONTENTS, &contents::annotation(slot, versions)))
        .with_annotation(labels::LAYOUT, &destination.layout());
    Some(ConfigSecret { object, marker })
}

/// As a config Secret is stored, which may differ from what the spec asks.
pub fn has_merged_jobs(secret: &Object) -> bool {
    secret.annotation(labels::LAYOUT).split(',').any(|part| part == MERGED)
}

fn config_files(destination: &Destination, slot: usize, versions: &Versions) -> Data {
    let mut files = Data::new();
    let mut jobs = Vec::new();
    for (id, version) in versions.slot(slot) {
        let output = &version.output;
        jobs.extend(output.parts.iter().flat_map(|part| part.jobs()));
        if let Some(main_file) = output.main_file.as_ref().filter(|_| !destination.is_ruler()) {
            files.insert(MAIN_FILE.to_owned(), main_file.clone().into_bytes());
        }
        if destination.evaluates_rules
            && let Some(rules) = output.parts.iter().find_map(|part| part.rule_file())
        {
            files.insert(rule_file_of(id), rules.into());
        }
    }
    if let Some(shard) = destination.shard.filter(|_| !jobs.is_empty()) {
        let mut file = String::from("scrape_configs:\n");
        if destination.merges_jobs {
            merging::write(&jobs, slot, shard, &mut file);
        } else {
            jobs.iter().for_each(|job| job.write(shard, &mut file));
        }
        files.insert(job_file_name(slot), file.into_bytes());
    }
    files
}

fn marker(files: &Data, slot: usize, versions: &Versions) -> String {
    let mut digests: Vec<_> =
        files.iter().map(|(name, content)| format!("{name} {}", short_hash(content, 32))).collect();
    if slot == 0 {
        digests.push(versions.nudges().to_string());
    }
    // So that a change in how markers are written counts as new content.
    digests.push(marker_file(slot, ""));
    short_hash(digests.join("\n"), 16)
}

/// The expression has no result, so the marker stores no series. The group keeps its name, because Prometheus keeps
/// some metrics of a group for ever.
fn marker_file(slot: usize, marker: &str) -> String {
    let rule = format!("{{record: {MARKER_RULE}, expr: vector(0) > 0, labels: {{{MARKER_LABEL}: \"{marker}\"}}}}");
    format!("groups:\n- {{name: narthex-config-{slot:02}, interval: 1h, rules: [{rule}]}}\n")
}

pub(super) fn job_file_name(slot: usize) -> String {
    format!("{JOB_FILE_PREFIX}{slot:02}.yaml")
}

pub fn rule_file_of(id: &EntryId) -> String {
    id.monitor().map_or_else(|| format!("{RULE_FILE_PREFIX}-narthex.yaml"), rule_file_name)
}

/// None for a file of Narthex's own.
pub fn owner_of_rule_file(file: &str) -> Option<Owner> {
    let (namespace, _) = file.strip_prefix(RULE_FILE_PREFIX)?.split_once('_')?;
    Some(Owner::Namespace(namespace.into()))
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

/// Reads a marker back from a loaded rule. A user's rule can't pass for one: its file is named otherwise.
pub(super) fn marker_of(file: &str, labels: &Value) -> Option<(usize, String)> {
    let (_, name) = file.rsplit_once('/')?;
    let slot = name.strip_prefix(RULE_FILE_PREFIX)?.strip_prefix("-marker-")?.strip_suffix(".yaml")?;
    Some((slot.parse().ok()?, labels[MARKER_LABEL].as_str()?.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::testing::{job, rule};
    use crate::monitors::MonitorKind;
    use crate::syntax::yaml;

    #[test]
    fn a_rule_file_names_its_owner() {
        assert_eq!(owner_of_rule_file(&rule_file_of(&rule("a-b", 1))), Some(rule("a-b", 1).owner()));
        assert_eq!(owner_of_rule_file(&rule_file_of(&EntryId::Main)), None);
    }

    #[test]
    fn a_marker_is_read_back_and_its_group_keeps_its_name() {
        let group = |marker| yaml::documents(marker_file(7, marker).as_bytes()).unwrap()[0]["groups"][0].take();
        let labels = &group("123")["rules"][0]["labels"];
        assert_eq!(marker_of("/etc/narthex/rules--marker-07.yaml", labels), Some((7, "123".into())));
        assert_eq!(group("123")["name"], group("abc")["name"]);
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
        let loaders = |shards: u32, id| {
            let spec = serde_json::from_value(serde_json::json!({"prometheus": {"shards": shards}})).unwrap();
            let destinations = Destination::all(&spec).into_iter().filter(|destination| destination.loads(&id));
            destinations.map(|destination| destination.workload).collect::<Vec<_>>()
        };
        assert_eq!(loaders(1, rule("a", 0)), ["prometheus"]);
        assert_eq!(loaders(2, rule("a", 0)), ["thanos-ruler"]);
        assert_eq!(loaders(2, job("a", 0)), ["prometheus", "prometheus-shard-1"]);
    }
}
