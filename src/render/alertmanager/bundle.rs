//! One config for Alertmanager: the platform's files, with the AlertmanagerConfigs that are merged into them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::MAIN_FILE;
use crate::model::{Data, short_hash};
use crate::monitors::routing::{self, Part, Platform};
use crate::monitors::{MonitorId, Source};
use crate::syntax::gzip;

/// Beside a merged config, what it was made from: the platform's main file, and a list of each id with its version.
const UNMERGED: &str = "narthex-unmerged";
const RECORD: &str = "narthex-parts-v1.json.gz";
const NO_RECEIVERS: &str = "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n";

/// One source, as it compiled with the credentials of its time. Its serde names are a stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub source: Arc<Source>,
    pub part: Arc<Part>,
}

pub type Parts = BTreeMap<MonitorId, Version>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Platform,
    Part(MonitorId),
}

#[derive(Clone)]
pub struct Bundle {
    pub platform: Data,
    pub parts: Parts,
    files: Data,
}

impl Version {
    /// The most room that it takes in a Secret: in the config, and in the record.
    pub fn weight(&self, platform: &Platform) -> usize {
        const NAMES: usize = 400;
        let recorded = gzip::compress(&serde_json::to_vec(self).unwrap_or_default());
        platform.size_of(&self.part) + recorded.len() + NAMES
    }
}

impl Default for Bundle {
    fn default() -> Self {
        Self::plain(Data::from([(MAIN_FILE.to_owned(), NO_RECEIVERS.into())]))
    }
}

impl PartialEq for Bundle {
    fn eq(&self, other: &Self) -> bool {
        self.platform == other.platform && self.parts == other.parts
    }
}

impl Bundle {
    /// The platform's files, byte for byte.
    pub fn plain(platform: Data) -> Self {
        Self { files: platform.clone(), platform, parts: Parts::new() }
    }

    /// Leaves out the parts that don't suit this platform.
    pub fn new(platform: Data, mut parts: Parts) -> Self {
        let main = main_file(&platform);
        let Some(Ok(readable)) = (!parts.is_empty()).then(|| Platform::read(main)) else {
            return Self::plain(platform);
        };
        parts.retain(|id, version| readable.check(&routing::prefix(id), &version.part).is_ok());
        if parts.is_empty() {
            return Self::plain(platform);
        }
        let mut ordered = Vec::from_iter(&parts);
        ordered.sort_by_cached_key(|(id, _)| routing::order(id));
        let merged = readable.merged(&Vec::from_iter(ordered.iter().map(|(_, version)| &*version.part)));
        let mut files = platform.clone();
        // The comment stands for the other files, as the one does that the merge drops.
        files.insert(MAIN_FILE.into(), format!("{merged}# {}\n", short_hash(main, 32)).into());
        files.insert(RECORD.into(), gzip::compress(&serde_json::to_vec(&ordered).unwrap_or_default()));
        files.insert(UNMERGED.into(), main.into());
        Self { platform, parts, files }
    }

    /// From the files of one of our Secrets. None if its record can't be read.
    pub fn read(files: Data) -> Option<Self> {
        let mut platform = files.clone();
        let Some(record) = platform.remove(RECORD) else { return Some(Self::plain(files)) };
        let parts: Vec<(MonitorId, Version)> = serde_json::from_slice(&gzip::decompress(&record)?).ok()?;
        let main = platform.remove(UNMERGED)?;
        platform.insert(MAIN_FILE.into(), main);
        Some(Self { platform, parts: parts.into_iter().collect(), files })
    }

    pub fn files(&self) -> &Data {
        &self.files
    }

    /// Whether Kubernetes would store it.
    pub fn fits(&self) -> bool {
        self.files.values().map(Vec::len).sum::<usize>() <= 1 << 20
    }

    /// What is new or different in `platform` and `parts`. Removing a part is no change, since it can't be refused.
    pub fn changes_to(&self, platform: &Data, parts: &Parts) -> BTreeSet<Change> {
        let changed = parts.iter().filter(|(id, version)| self.parts.get(*id) != Some(*version));
        let changed = changed.map(|(id, _)| Change::Part(id.clone()));
        (self.platform != *platform).then_some(Change::Platform).into_iter().chain(changed).collect()
    }

    /// This one with some of those changes, and without the parts that are not in `parts`.
    pub fn with(&self, changes: &BTreeSet<Change>, platform: &Data, parts: &Parts) -> Self {
        if changes.is_empty() && self.parts.keys().all(|id| parts.contains_key(id)) {
            return self.clone();
        }
        let version = |(id, wanted): (&MonitorId, &Version)| {
            let version = if changes.contains(&Change::Part(id.clone())) { Some(wanted) } else { self.parts.get(id) };
            Some((id.clone(), version?.clone()))
        };
        let platform = if changes.contains(&Change::Platform) { platform } else { &self.platform };
        Self::new(platform.clone(), parts.iter().filter_map(version).collect())
    }
}

pub fn main_file(files: &Data) -> &[u8] {
    files.get(MAIN_FILE).map_or(&[], Vec::as_slice)
}

#[cfg(test)]
pub mod testing {
    use super::*;
    use crate::monitors::{MonitorKind, Policy, Unchecked};

    pub fn id(namespace: &str, name: &str) -> MonitorId {
        MonitorId::new(MonitorKind::AlertmanagerConfig, namespace, name)
    }

    /// A route to one receiver of this name, which notifies nobody.
    pub fn version(id: &MonitorId, receiver: &str) -> Version {
        let spec = serde_json::json!({"route": {"receiver": receiver}, "receivers": [{"name": receiver}]}).to_string();
        let policy = Policy::of_alertmanager("ns", &Default::default(), &Default::default());
        let (part, _) = routing::compile(id, &spec, &Default::default(), &policy.context_of(id, &Unchecked)).unwrap();
        Version { source: Arc::new(Source { spec: spec.into(), ..Source::default() }), part: Arc::new(part) }
    }

    /// The platform's files, with one receiver of this name.
    pub fn platform(receiver: &str) -> Data {
        let main = format!("route: {{receiver: {receiver}}}\nreceivers: [{{name: {receiver}}}]\n");
        [(MAIN_FILE.into(), main.into())].into()
    }
}

#[cfg(test)]
mod tests {
    use super::testing::*;
    use super::*;

    fn parts(all: &[(&str, &str)]) -> Parts {
        all.iter().map(|(name, receiver)| (id("shop", name), version(&id("shop", name), receiver))).collect()
    }

    #[test]
    fn without_parts_the_platforms_files_are_untouched_and_with_them_both_are_read_back() {
        assert_eq!(*Bundle::new(platform("a"), Parts::new()).files(), platform("a"));
        let merged = Bundle::new(platform("a"), parts(&[("web", "hook")]));
        assert!(str::from_utf8(main_file(merged.files())).unwrap().contains("shop/web/hook"));
        assert!(Bundle::read(merged.files().clone()).is_some_and(|read| read == merged && read.parts.len() == 1));
    }

    #[test]
    fn a_step_takes_only_the_changes_that_it_is_given_and_every_removal() {
        let running = Bundle::new(platform("a"), parts(&[("edited", "old"), ("gone", "x"), ("held", "old")]));
        let wanted = parts(&[("edited", "new"), ("held", "new"), ("later", "x")]);
        assert_eq!(running.changes_to(&platform("b"), &wanted).len(), 4);
        let next = running.with(&[Change::Part(id("shop", "edited"))].into(), &platform("b"), &wanted);
        assert!(next == Bundle::new(platform("a"), parts(&[("edited", "new"), ("held", "old")])));
    }
}
