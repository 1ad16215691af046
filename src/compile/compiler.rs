//! Compiles each object alone, with the credentials that it names, and offers the result to `Versions`.

use std::collections::HashMap;
use std::sync::Arc;

use super::entry::{EntryId, Version};
use super::remarks::{Remarks, if_it_stops_no_job};
use super::versions::{Versions, Wanted};
use super::{policy, sources};
use crate::fault::Faults;
use crate::k8s::Result;
use crate::mirror::monitors::{CatalogChange, Monitor};
use crate::mirror::references::ReferenceGuards;
use crate::mirror::{Mirror, store};
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::spec::Spec;
use crate::monitors::{
    Candidate, Connections, Context, MonitorId, Policy, Resolver, Source, Surroundings, Unchecked, Unselected,
    is_of_exporter, select,
};
use crate::render::Stack;

/// A larger source is compiled off the async workers, which also answer `/healthz`.
const QUICK_TO_COMPILE: usize = 16 << 10;

pub struct Compiler {
    mirror: Arc<Mirror>,
    id: ClusterId,
    uid: String,
    spec: Arc<Spec>,
    policy: Policy,
    remarks: Remarks,
    references: HashMap<EntryId, ReferenceGuards>,
}

/// The source that an entry should have in the config.
enum Current {
    Source(Arc<Source>),
    Nothing,
    Unreadable(String),
}

impl Compiler {
    pub fn new(mirror: Arc<Mirror>, id: ClusterId, uid: String, spec: Arc<Spec>) -> Self {
        let stack = Stack { id: &id, uid: &uid, spec: &spec, environment: &mirror.environment };
        let policy = policy_now(&mirror, &stack, &Surroundings::default());
        Self { mirror, id, uid, spec, policy, remarks: Remarks::default(), references: HashMap::new() }
    }

    pub(super) fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    pub fn stack(&self) -> Stack<'_> {
        Stack { id: &self.id, uid: &self.uid, spec: &self.spec, environment: &self.mirror.environment }
    }

    /// An exporter's monitor comes from the spec, so like a built-in job it has no limits and no default class.
    pub(super) fn context<'a>(&'a self, id: &EntryId, references: &'a dyn Resolver) -> Context<'a> {
        let is_of_spec = |id: &MonitorId| {
            *id.namespace == self.id.namespace
                && self.mirror.catalog.get(id).is_some_and(|it| is_of_exporter(&it.labels()))
        };
        match id.monitor() {
            Some(monitor) if !is_of_spec(monitor) => self.policy.context_of(monitor, references),
            _ => Context { scrape_classes: Some(&[]), ..self.policy.context(&self.id.namespace, references) },
        }
    }

    pub fn remarks(&self) -> &Remarks {
        &self.remarks
    }

    pub fn set_spec(&mut self, spec: Arc<Spec>, versions: &mut Versions) {
        self.spec = spec;
        versions.due.extend([EntryId::Main, EntryId::Additional]);
        self.review_policy(versions);
    }

    /// For when the spec or the pods have changed.
    pub fn review_policy(&mut self, versions: &mut Versions) {
        let policy = policy_now(&self.mirror, &self.stack(), &self.policy.surroundings);
        if policy != self.policy {
            self.policy = policy;
            self.make_all_due(versions);
        }
    }

    /// The oldest come first, so that it is the newest that finds no room.
    pub fn make_all_due(&self, versions: &mut Versions) {
        let catalog = &self.mirror.catalog;
        let mut monitors = catalog.ids();
        monitors.sort_by_cached_key(|id| catalog.get(id).map(|monitor| monitor.created));
        let known: Vec<_> = versions.ids().cloned().collect();
        versions.due.extend([EntryId::Main, EntryId::Additional]);
        versions.due.extend(monitors.into_iter().map(EntryId::Monitor).chain(known));
    }

    /// The entries that must be compiled again after a change.
    pub fn affected_by(&self, change: CatalogChange) -> Vec<EntryId> {
        match change {
            CatalogChange::Monitor(id) => vec![EntryId::Monitor(id)],
            CatalogChange::Namespace(_) if !self.spec.monitors.heeds_namespaces() => Vec::new(),
            CatalogChange::Namespace(namespace) => {
                let inside = self.mirror.catalog.ids().into_iter().filter(|id| *id.namespace == namespace);
                inside.map(EntryId::Monitor).collect()
            }
            CatalogChange::Reference(reference) => {
                let users = self.references.iter().filter(|(_, used)| used.contains(&reference));
                users.map(|(id, _)| id.clone()).collect()
            }
        }
    }

    pub(super) fn selects(&self, id: &MonitorId, monitor: &Monitor) -> std::result::Result<(), Unselected> {
        let namespace_labels = self.mirror.catalog.namespace_labels(&id.namespace);
        let candidate = Candidate {
            kind: id.kind,
            namespace: &id.namespace,
            name: &id.name,
            namespace_labels: namespace_labels.as_deref(),
            labels: &monitor.labels(),
        };
        select(&self.id, &self.spec, &candidate)
    }

    /// Compiles one entry and offers it. After an error, what runs of it is unchanged.
    pub async fn settle(&mut self, id: &EntryId, versions: &mut Versions) -> Result<()> {
        let mut used = ReferenceGuards::default();
        let (wanted, waived) = match self.current(id, &mut used).await? {
            Current::Nothing => (Wanted::Nothing, None),
            Current::Unreadable(why) => (Wanted::Unreadable(why), None),
            Current::Source(source) => self.judge(id, source, versions.get(id), &mut used).await?,
        };
        let output = if let Wanted::Version(version) = &wanted { Some(&*version.output) } else { None };
        self.remarks.note(id, output, waived.as_ref());
        if let Some(last_good) = versions.offer(id, wanted) {
            versions.offer_last_good(id, self.compile(id, last_good, true, &mut used).await?.ok());
        }
        if self.is_past_limits(id, versions) {
            versions.offer_last_good(id, None);
        }
        self.keep(id, used);
        Ok(())
    }

    /// What an entry compiles to now, whatever runs of it. None if it is absent, not selected or invalid.
    pub(super) async fn afresh(&mut self, id: &EntryId) -> Result<Option<Version>> {
        let mut used = ReferenceGuards::default();
        let Current::Source(source) = self.current(id, &mut used).await? else { return Ok(None) };
        let version = self.compile(id, source, false, &mut used).await?.ok();
        self.remarks.note(id, version.as_ref().map(|version| &*version.output), None);
        self.keep(id, used);
        Ok(version)
    }

    fn keep(&mut self, id: &EntryId, used: ReferenceGuards) {
        if used.is_empty() {
            self.references.remove(id);
        } else {
            self.references.insert(id.clone(), used);
        }
    }

    /// A version that stays for lack of room for the next one may be from before a limit.
    fn is_past_limits(&self, id: &EntryId, versions: &Versions) -> bool {
        let stale = versions.get(id).filter(|_| versions.faults().contains_key(id));
        let (Some(monitor), Some(version)) = (id.monitor(), stale) else { return false };
        let context = self.context(id, &Unchecked);
        let holds = || version.output.parts.iter().all(|part| context.limits_hold_for(part, &monitor.namespace));
        !if version.output.size() > QUICK_TO_COMPILE { tokio::task::block_in_place(holds) } else { holds() }
    }

    /// A check that Prometheus doesn't make never takes out a source that runs. Also returns the faults so waived.
    async fn judge(
        &self,
        id: &EntryId,
        source: Arc<Source>,
        running: Option<&Version>,
        used: &mut ReferenceGuards,
    ) -> Result<(Wanted, Option<Faults>)> {
        let admit = |version| if_it_stops_no_job(version, running);
        let faults = match self.compile(id, Arc::clone(&source), false, used).await?.and_then(admit) {
            Ok(version) => return Ok((Wanted::Version(version), None)),
            Err(faults) => faults,
        };
        if running.is_some_and(|running| running.source.spec == source.spec)
            && let Ok(version) = self.compile(id, Arc::clone(&source), true, used).await?.and_then(admit)
        {
            return Ok((Wanted::Version(version), Some(faults)));
        }
        Ok((Wanted::Invalid { source, why: faults.to_string() }, None))
    }

    pub(super) async fn compile(
        &self,
        id: &EntryId,
        source: Arc<Source>,
        is_lenient: bool,
        used: &mut ReferenceGuards,
    ) -> Result<std::result::Result<Version, Faults>> {
        let namespace = id.monitor().map_or(&*self.id.namespace, |monitor| &monitor.namespace);
        let compile = |references: &dyn Resolver| {
            let context = Context { is_lenient, ..self.context(id, references) };
            let work = || Ok(Version::new(Arc::clone(&source), sources::compile(id, &source, namespace, &context)?));
            // Hand-written jobs can grow through YAML's aliases.
            let may_be_slow = source.spec.len() > QUICK_TO_COMPILE || *id == EntryId::Additional;
            if may_be_slow { tokio::task::block_in_place(work) } else { work() }
        };
        tokio::task::yield_now().await;
        self.mirror.references.resolve(used, compile).await
    }

    async fn current(&mut self, id: &EntryId, used: &mut ReferenceGuards) -> Result<Current> {
        match id {
            EntryId::Main => self.current_main(used).await,
            EntryId::Additional => self.current_additional(used).await,
            EntryId::Monitor(id) => Ok(match self.mirror.catalog.get(id) {
                Some(monitor) if self.selects(id, &monitor).is_ok() => Current::Source(monitor.source),
                _ => Current::Nothing,
            }),
        }
    }

    async fn current_main(&mut self, used: &mut ReferenceGuards) -> Result<Current> {
        let (home, entries) = (&self.id.namespace, &self.spec.prometheus.remote_write);
        let compile = |references: &dyn Resolver| {
            let context = self.policy.context(home, references);
            (sources::remote_write(entries, home, &context), Connections::of(&self.spec, home, &context))
        };
        let (remote_write, connections) = self.mirror.references.resolve(used, compile).await?;
        self.remarks.connections = connections.faults.clone();
        self.remarks.remote_writes = remote_write.faults;
        self.remarks.warn(&EntryId::Main, remote_write.warnings.iter().map(ToString::to_string));
        Ok(Current::Source(Arc::new(sources::of_main(&self.stack(), remote_write.entries, &connections))))
    }

    async fn current_additional(&self, used: &mut ReferenceGuards) -> Result<Current> {
        let (home, name) = (&self.id.namespace, &self.spec.prometheus.additional_scrape_configs_secret);
        if name.is_empty() {
            return Ok(Current::Nothing);
        }
        Ok(match self.mirror.references.secret(home, name, used).await? {
            Some(data) => Current::Source(Arc::new(sources::of_additional(name, &data))),
            None => Current::Unreadable(format!("Secret {home}/{name} does not exist")),
        })
    }
}

fn policy_now(mirror: &Mirror, stack: &Stack, known: &Surroundings) -> Policy {
    policy::of(stack, &store::objects(&mirror.store.list(kinds::POD, stack.id)), known)
}
