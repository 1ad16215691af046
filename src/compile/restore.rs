//! Reads the stored config back, as it is. Credentials may have changed since, so compiling its sources again would
//! not give what runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use tracing::warn;

use super::compiler::Compiler;
use super::contents::Contents;
use super::entry::{EntryId, Output, Version};
use super::layout::{job_file_name, rule_file_of};
use super::stored::{Record, Records, StoredChange, record_key};
use super::versions::{Change, Snapshot, Versions};
use crate::k8s::Result;
use crate::mirror::references::ReferenceGuards;
use crate::model::component::Component;
use crate::model::object::Key;
use crate::model::{Data, kinds};
use crate::monitors::{Compiled, MonitorId, Outline, merging};
use crate::render::prometheus_config::{CONFIG_SECRETS, MAIN_FILE, secret_suffix};

impl Compiler {
    /// The stored config, with every entry due.
    pub async fn restore(&self) -> Result<Versions> {
        let (mut versions, mut is_exact) = (Versions::default(), true);
        for slot in 0..CONFIG_SECRETS {
            if let Some(snapshot) = self.read_slot(slot, &mut is_exact).await? {
                versions.restore(slot, snapshot);
            }
        }
        if !is_exact {
            // A replica may have loaded edited files under our markers.
            versions.nudge();
        }
        self.make_all_due(&mut versions);
        Ok(versions)
    }

    /// Only what it takes to judge these objects, with those due that are not stored as they compile now. None if the
    /// Secrets don't say what they hold.
    pub(super) async fn restore_some(&mut self, monitors: &[MonitorId]) -> Result<Option<Versions>> {
        let Some(contents) = self.contents() else { return Ok(None) };
        let (mut versions, mut slots) = (Versions::default(), BTreeSet::new());
        for monitor in monitors {
            let id = EntryId::Monitor(monitor.clone());
            match self.afresh(&id).await?.map(|version| (contents.slot_with(monitor, version.hash), version)) {
                Some((Some(slot), version)) => {
                    versions.restore(slot, Snapshot { entries: vec![(id, version, Vec::new())], ..Snapshot::default() })
                }
                unstored => {
                    slots.extend(contents.slots_of(monitor));
                    // The first Secret has the refusals.
                    slots.extend((unstored.is_some() || !slots.is_empty()).then_some(0));
                    versions.due.extend([id]);
                }
            }
        }
        for slot in slots {
            versions.restore(slot, self.read_slot(slot, &mut true).await?.unwrap_or_default());
        }
        Ok(Some(versions))
    }

    fn contents(&self) -> Option<Contents> {
        let secret = |slot| Some((slot, self.mirror().store.get(&self.secret_key(Component::Prometheus, slot))?));
        let secrets = Vec::from_iter((0..CONFIG_SECRETS).filter_map(secret));
        let own = secrets.iter().filter(|(_, secret)| secret.is_owned_by(self.stack().uid));
        Contents::of(own.map(|(slot, secret)| (*slot, &***secret)))
    }

    async fn read_slot(&self, slot: usize, is_exact: &mut bool) -> Result<Option<Snapshot>> {
        let Some(mut files) = self.read_secret(Component::Prometheus, slot).await? else { return Ok(None) };
        files.extend(self.read_secret(Component::ThanosRuler, slot).await?.unwrap_or_default());
        let secret = self.mirror().store.get(&self.secret_key(Component::Prometheus, slot));
        let version = secret.and_then(|secret| secret.resource_version().parse().ok()).unwrap_or_default();
        let Some(mut records) = files.get(&record_key(slot)).and_then(|bytes| Records::decode(bytes, version)) else {
            warn!(slot, "a config Secret's record of last good versions is unreadable and will be rebuilt");
            return Ok(Some(Snapshot::default()));
        };
        let outputs = read_back(&mut records.entries, &files, slot);
        *is_exact &= outputs.iter().all(Option::is_some);
        let mut entries = Vec::new();
        for (record, output) in records.entries.into_iter().zip(outputs) {
            let Record { id, source, changes, .. } = record;
            let version = match output {
                Some(output) => Ok(Version::new(source, output)),
                None => self.compile(&id, source, true, &mut ReferenceGuards::default()).await?,
            };
            let Ok(version) = version else { continue };
            let mut way_back = Vec::with_capacity(changes.len());
            for change in changes {
                way_back.push(self.read_change(&id, slot, change).await?);
            }
            entries.push((id, version, way_back));
        }
        Ok(Some(Snapshot { entries, notes: records.notes, refusals: records.refused, nudges: records.nudges }))
    }

    async fn read_change(&self, id: &EntryId, slot: usize, change: StoredChange) -> Result<Change> {
        let replaced = match (change.source, change.output.and_then(Arc::into_inner)) {
            (Some(source), Some(output)) => Some(Version::new(source, output)),
            (Some(source), None) => self.compile(id, source, true, &mut ReferenceGuards::default()).await?.ok(),
            (None, _) => None,
        };
        Ok(Change { publication: change.publication, replaced, slot: Some(slot) })
    }

    fn secret_key(&self, component: Component, slot: usize) -> Key {
        self.stack().id.child(kinds::SECRET, &secret_suffix(component.name(), slot))
    }

    async fn read_secret(&self, component: Component, slot: usize) -> Result<Option<Data>> {
        let (mirror, stack, key) = (self.mirror(), self.stack(), self.secret_key(component, slot));
        if !mirror.store.get(&key).is_some_and(|secret| secret.is_owned_by(stack.uid)) {
            return Ok(None);
        }
        Ok(Some(mirror.reader.get(&key).await?.map(|secret| secret.data()).unwrap_or_default()))
    }
}

/// Each record's output. None where the files were edited, or the record is of format 1.
fn read_back(records: &mut [Record], files: &Data, slot: usize) -> Vec<Option<Output>> {
    let file = |name: &str| files.get(name).and_then(|content| str::from_utf8(content).ok());
    let names = records.iter().flat_map(|record| &record.outlines).flat_map(Outline::job_names);
    let lines = merging::split(file(&job_file_name(slot)).unwrap_or_default().lines().skip(1), names);
    let mut jobs = lines.iter().map(AsRef::as_ref);
    let read = |record: &mut Record| {
        let rule_file = file(&rule_file_of(&record.id));
        let outlines = std::mem::take(&mut record.outlines).into_iter();
        let output = Output {
            main_file: file(MAIN_FILE).filter(|_| record.id == EntryId::Main).map(String::from),
            parts: outlines.map(|outline| Compiled::read_back(outline, &mut jobs, rule_file)).collect(),
        };
        (output.stored_hash() == record.hash).then_some(output)
    };
    records.iter_mut().map(read).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::compile::layout::{self, Destination};
    use crate::compile::testing::{compiled, id, rule};
    use crate::compile::versions::Wanted;
    use crate::render::testing::with_stack;

    #[test]
    fn outputs_are_read_back_from_the_files_of_any_layout_unless_they_were_edited() {
        let mut versions = Versions::default();
        let rules = json!({"groups": [{"name": "g", "rules": [{"record": "r", "expr": "up"}]}]});
        let jobs = |path: &str| json!({"selector": {"matchLabels": {"app": &path[1..2]}}, "endpoints": [{"path": path}, {"path": "/é\n"}]});
        for (id, spec) in [(id(0), jobs("/first")), (id(1), jobs("/second")), (rule("a", 0), rules)] {
            versions.offer(&id, Wanted::Version(compiled(&id, &spec)));
        }
        for (shards, is_merged) in [(1, false), (3, false), (1, true), (3, true)] {
            let spec = json!({"prometheus": {"shards": shards}, "monitors": {"mergeJobs": is_merged}});
            let mut files: Data = with_stack(spec, |stack| {
                let all = Destination::all(stack.spec);
                let secret = |destination| layout::secret(stack, destination, 1, &versions).unwrap().object.data();
                [&all[0], &all[all.len() - 1]].into_iter().flat_map(secret).collect()
            });
            let found = |files: &Data| {
                let mut records = Records::decode(&files[&record_key(1)], 1).unwrap().entries;
                Vec::from_iter(read_back(&mut records, files, 1).iter().map(Option::is_some))
            };
            assert_eq!(found(&files), [true; 3]);
            let edited = str::from_utf8(&files[&job_file_name(1)]).unwrap().replace("/first", "/wrong");
            files.insert(job_file_name(1), edited.into_bytes());
            assert_eq!(found(&files), [false, true, true]);
        }
    }
}
