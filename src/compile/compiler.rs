//! Compiles each object alone, and falls back to its last good version.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use tracing::warn;

use super::entry::EntryId;
use super::selection::{Candidate, Unselected, select};
use super::sources;
use super::stored::{Records, record_key};
use super::versions::Versions;
use crate::fault::Faults;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::mirror::monitors::{CatalogChange, Monitor, MonitorId, Source};
use crate::mirror::references::ReferenceGuards;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::kinds;
use crate::model::spec::Spec;
use crate::monitors::{Policy, Resolver};
use crate::render::Stack;
use crate::render::prometheus_config::{CONFIG_SECRETS, secret_suffix};

pub struct Compiler {
    mirror: Arc<Mirror>,
    id: ClusterId,
    uid: String,
    spec: Arc<Spec>,
    policy: Policy,
    versions: Versions,
    /// Why an entry's current version is not in the config.
    faults: BTreeMap<EntryId, String>,
    /// Entries whose fault is new since they were last taken.
    newly_faulty: BTreeSet<EntryId>,
    /// Remote-write entries that are left out of the main file.
    remote_write_faults: Faults,
    /// Entries to compile.
    due: HashSet<EntryId>,
    references: HashMap<EntryId, ReferenceGuards>,
}

/// What should be in the config for one entry.
enum Wanted {
    Version(Arc<Source>),
    Nothing,
    Unreadable(String),
}

/// What a change of the spec calls into question.
#[derive(Debug, PartialEq)]
enum Reach {
    /// The main file and the hand-written jobs.
    OwnEntries,
    Everything,
    EvenRefusals,
}

impl Compiler {
    /// Picks up from the stored config, with every entry due.
    pub async fn restore(mirror: Arc<Mirror>, id: ClusterId, uid: String, spec: Arc<Spec>) -> Result<Self> {
        let mut compiler = Self {
            versions: stored_versions(&mirror, &id, &uid).await?,
            policy: Policy::new(&id.namespace, &spec, &mirror.environment),
            mirror,
            id,
            uid,
            spec,
            faults: BTreeMap::new(),
            newly_faulty: BTreeSet::new(),
            remote_write_faults: Faults::default(),
            due: HashSet::new(),
            references: HashMap::new(),
        };
        compiler.all_due();
        Ok(compiler)
    }

    pub(super) fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    pub fn stack(&self) -> Stack<'_> {
        Stack { id: &self.id, uid: &self.uid, spec: &self.spec, environment: &self.mirror.environment }
    }

    pub fn versions(&self) -> &Versions {
        &self.versions
    }

    /// For what delivery learns: that a config was written, loaded or refused.
    pub fn versions_mut(&mut self) -> &mut Versions {
        &mut self.versions
    }

    pub fn faults(&self) -> &BTreeMap<EntryId, String> {
        &self.faults
    }

    pub fn remote_write_faults(&self) -> &Faults {
        &self.remote_write_faults
    }

    pub fn take_newly_faulty(&mut self) -> BTreeSet<EntryId> {
        std::mem::take(&mut self.newly_faulty)
    }

    pub fn set_spec(&mut self, spec: Arc<Spec>) {
        let policy = Policy::new(&self.id.namespace, &spec, &self.mirror.environment);
        match reach(&self.spec, &spec, policy != self.policy) {
            Reach::OwnEntries => {}
            Reach::Everything => self.all_due(),
            Reach::EvenRefusals => {
                self.versions.pardon_all();
                self.all_due();
            }
        }
        self.due.extend([EntryId::Main, EntryId::Additional]);
        self.policy = policy;
        self.spec = spec;
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn make_due(&mut self, entries: impl IntoIterator<Item = EntryId>) {
        self.due.extend(entries);
    }

    pub fn all_due(&mut self) {
        self.due.extend([EntryId::Main, EntryId::Additional]);
        self.due.extend(self.versions.ids().chain(self.faults.keys()).cloned());
        self.due.extend(self.mirror.catalog.ids().into_iter().map(EntryId::Monitor));
    }

    pub fn note(&mut self, change: CatalogChange) {
        match change {
            CatalogChange::Monitor(id) => self.due.extend([EntryId::Monitor(id)]),
            CatalogChange::Namespace(_) if self.spec.monitors.namespace_selector.is_empty() => {}
            CatalogChange::Namespace(namespace) => {
                let inside = self.mirror.catalog.ids().into_iter().filter(|id| *id.namespace == namespace);
                self.due.extend(inside.map(EntryId::Monitor));
            }
            CatalogChange::Reference(reference) => {
                let users = self.references.iter().filter(|(_, used)| used.contains(&reference));
                self.due.extend(users.map(|(id, _)| id.clone()));
            }
        }
    }

    /// Compiles what is due. After an error the rest is still due, and nothing may be published.
    pub async fn catch_up(&mut self) -> Result<()> {
        while self.has_due() {
            let mut order: Vec<_> = self.due.iter().cloned().collect();
            // Those that have a place come first and the oldest next, so that it is the newest that finds no room.
            order.sort_by_cached_key(|id| {
                let monitor = id.monitor().and_then(|id| self.mirror.catalog.get(id));
                (self.versions.get(id).is_none(), monitor.map(|monitor| monitor.created), id.clone())
            });
            for id in order {
                self.settle(&id).await?;
                self.due.remove(&id);
                tokio::task::coop::consume_budget().await;
            }
            self.due = self.versions.take_crowded().into_iter().collect();
        }
        Ok(())
    }

    pub(super) fn selects(&self, id: &MonitorId, monitor: &Monitor) -> std::result::Result<(), Unselected> {
        let namespace_labels = self.mirror.catalog.namespace_labels(&id.namespace);
        let candidate = Candidate {
            namespace: &id.namespace,
            namespace_labels: namespace_labels.as_deref(),
            labels: &monitor.labels(),
        };
        select(&self.id, &self.spec.monitors, &candidate)
    }

    async fn settle(&mut self, id: &EntryId) -> Result<()> {
        let mut used = ReferenceGuards::default();
        let fault = match self.wanted(id, &mut used).await? {
            Wanted::Version(current) => self.admit_best(id, &current, &mut used).await?,
            Wanted::Nothing => {
                self.versions.remove(id);
                None
            }
            Wanted::Unreadable(why) => {
                self.versions.remove(id);
                Some(why)
            }
        };
        if used.is_empty() {
            self.references.remove(id);
        } else {
            self.references.insert(id.clone(), used);
        }
        self.set_fault(id, fault);
        Ok(())
    }

    fn set_fault(&mut self, id: &EntryId, fault: Option<String>) {
        let Some(fault) = fault else {
            self.faults.remove(id);
            return;
        };
        if self.faults.get(id) != Some(&fault) {
            self.faults.insert(id.clone(), fault);
            self.newly_faulty.insert(id.clone());
        }
    }

    /// Returns why the current version was not admitted. An older one is compiled afresh, so it follows rotations,
    /// and goes when its credentials do.
    async fn admit_best(
        &mut self,
        id: &EntryId,
        current: &Arc<Source>,
        used: &mut ReferenceGuards,
    ) -> Result<Option<String>> {
        let namespace = id.monitor().map_or(&*self.id.namespace, |monitor| &monitor.namespace);
        let mut fault = None;
        for source in self.versions.candidates(id, current) {
            let compile = |references: &dyn Resolver| {
                sources::compile(id, &source, namespace, &self.policy.context(namespace, references))
            };
            let admitted = match self.mirror.references.resolve(used, compile).await? {
                Ok(output) => self.versions.admit(id, source, output, fault.is_none()),
                Err(faults) => Err(faults.to_string()),
            };
            match admitted {
                Ok(()) => return Ok(fault),
                Err(why) => fault = fault.or(Some(why)),
            }
        }
        if *id != EntryId::Main {
            self.versions.withdraw(id);
        }
        Ok(fault)
    }

    async fn wanted(&mut self, id: &EntryId, used: &mut ReferenceGuards) -> Result<Wanted> {
        match id {
            EntryId::Main => self.wanted_main(used).await,
            EntryId::Additional => self.wanted_additional(used).await,
            EntryId::Monitor(id) => Ok(match self.mirror.catalog.get(id) {
                Some(monitor) if self.selects(id, &monitor).is_ok() => Wanted::Version(monitor.source),
                _ => Wanted::Nothing,
            }),
        }
    }

    async fn wanted_main(&mut self, used: &mut ReferenceGuards) -> Result<Wanted> {
        let (home, entries) = (&self.id.namespace, &self.spec.prometheus.remote_write);
        let compile =
            |references: &dyn Resolver| sources::remote_write(entries, home, &self.policy.context(home, references));
        let remote_write = self.mirror.references.resolve(used, compile).await?;
        self.remote_write_faults = remote_write.faults;
        Ok(Wanted::Version(Arc::new(sources::of_main(&self.stack(), remote_write.entries))))
    }

    async fn wanted_additional(&self, used: &mut ReferenceGuards) -> Result<Wanted> {
        let (home, name) = (&self.id.namespace, &self.spec.prometheus.additional_scrape_configs_secret);
        if name.is_empty() {
            return Ok(Wanted::Nothing);
        }
        Ok(match self.mirror.references.secret(home, name, used).await? {
            Some(data) => Wanted::Version(Arc::new(sources::of_additional(name, &data))),
            None => Wanted::Unreadable(format!("Secret {home}/{name} does not exist")),
        })
    }
}

fn reach(old: &Spec, new: &Spec, has_other_policy: bool) -> Reach {
    // By the tag, because two builds of one version can differ in what they accept.
    if old.prometheus.version != new.prometheus.version {
        Reach::EvenRefusals
    } else if has_other_policy {
        Reach::Everything
    } else {
        Reach::OwnEntries
    }
}

async fn stored_versions(mirror: &Mirror, id: &ClusterId, uid: &str) -> Result<Versions> {
    let mut versions = Versions::default();
    for slot in 0..CONFIG_SECRETS {
        let key = id.child(kinds::SECRET, &secret_suffix(Component::Prometheus.name(), slot));
        if !mirror.store.get(&key).is_some_and(|secret| secret.is_owned_by(uid)) {
            continue;
        }
        let data = mirror.reader.get(&key).await?.map(|secret| secret.data()).unwrap_or_default();
        let records = data.get(&record_key(slot)).and_then(|bytes| Records::decode(bytes));
        if records.is_none() {
            warn!(secret = key.name, "its record of last good versions is unreadable and will be rebuilt");
        }
        versions.restore(slot, records.unwrap_or_default());
    }
    Ok(versions)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_what_a_compile_depends_on_has_every_monitor_compiled_again() {
        let of = |new: Value| {
            let (old, new) = (Spec::default(), serde_json::from_value(new).unwrap());
            let policy = |spec| Policy::new("ns", spec, &Default::default());
            reach(&old, &new, policy(&old) != policy(&new))
        };
        assert_eq!(of(json!({"prometheus": {"shards": 2}, "alerting": {"enabled": true}})), Reach::OwnEntries);
        assert_eq!(of(json!({"prometheus": {"scrapeInterval": "1m"}})), Reach::Everything);
        assert_eq!(of(json!({"monitors": {"fileAccessNamespaces": ["shop"]}})), Reach::Everything);
        assert_eq!(of(json!({"prometheus": {"version": "v3.6.0"}})), Reach::EvenRefusals);
    }
}
