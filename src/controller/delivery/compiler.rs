//! Compiles each object alone into the ledger, and falls back to its last good version.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tracing::warn;

use super::ledger::{EntryId, Output, Versions};
use super::record::{Records, record_key};
use crate::controller::Mirror;
use crate::controller::catalog::{CatalogChange, Source};
use crate::controller::references::ReferenceGuards;
use crate::fault::Faults;
use crate::k8s::Result;
use crate::model::cluster::ClusterId;
use crate::model::kinds;
use crate::model::spec::Spec;
use crate::monitors::{self, Context, MonitorKind, Resolver};
use crate::render::prometheus_config::{self, CONFIG_SECRETS, secret_suffix};
use crate::render::{Stack, alerts, jobs};

pub const REMOTE_WRITE: &str = "prometheus.remoteWrite";

pub struct Compiler {
    pub mirror: Arc<Mirror>,
    pub id: ClusterId,
    pub uid: String,
    pub spec: Arc<Spec>,
    pub ledger: Versions,
    /// Why an object's current version is not in the config.
    pub faults: BTreeMap<EntryId, String>,
    /// Remote-write entries that are left out of the main file.
    pub remote_write_faults: Faults,
    /// Objects to compile.
    pub due: HashSet<EntryId>,
    /// Objects whose fault is new since this was last emptied.
    pub newly_faulty: BTreeSet<EntryId>,
    held: HashMap<EntryId, ReferenceGuards>,
}

/// The source of `EntryId::Main`. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
struct MainSource {
    file: String,
    jobs: Vec<Value>,
    alerts: Option<Value>,
}

impl Compiler {
    /// Picks up from the stored config, with every object due.
    pub async fn restore(mirror: Arc<Mirror>, id: ClusterId, uid: String, spec: Arc<Spec>) -> Result<Self> {
        let mut ledger = Versions::default();
        for bucket in 0..CONFIG_SECRETS {
            let key =
                id.child(kinds::SECRET, &secret_suffix(crate::model::component::Component::Prometheus.name(), bucket));
            if !mirror.store.get(&key).is_some_and(|secret| secret.is_owned_by(&uid)) {
                continue;
            }
            let data = mirror.kube.get(&key).await?.map(|secret| secret.data()).unwrap_or_default();
            let records = data.get(&record_key(bucket)).and_then(|bytes| Records::decode(bytes));
            if records.is_none() {
                warn!(secret = key.name, "its record of last good versions is unreadable and will be rebuilt");
            }
            ledger.restore(bucket, records.unwrap_or_default());
        }
        let mut compiler = Self {
            mirror,
            id,
            uid,
            spec,
            ledger,
            faults: BTreeMap::new(),
            remote_write_faults: Faults::default(),
            due: HashSet::new(),
            newly_faulty: BTreeSet::new(),
            held: HashMap::new(),
        };
        compiler.all_due();
        Ok(compiler)
    }

    pub fn stack(&self) -> Stack<'_> {
        Stack { id: &self.id, uid: &self.uid, spec: &self.spec, environment: &self.mirror.environment }
    }

    pub fn set_spec(&mut self, spec: Arc<Spec>) {
        let before = std::mem::replace(&mut self.spec, spec);
        let (old, new) = (&before.prometheus, &self.spec.prometheus);
        if old.version != new.version {
            self.ledger.pardon_all();
        }
        if before.monitors != self.spec.monitors
            || (&old.version, &old.scrape_interval) != (&new.version, &new.scrape_interval)
        {
            self.all_due();
        }
        self.due.extend([EntryId::Main, EntryId::Additional]);
    }

    pub fn all_due(&mut self) {
        self.due.extend([EntryId::Main, EntryId::Additional]);
        self.due.extend(self.ledger.ids().chain(self.faults.keys()).cloned());
        self.due.extend(self.mirror.catalog.ids().into_iter().map(EntryId::Monitor));
    }

    pub fn note(&mut self, change: CatalogChange) {
        match change {
            CatalogChange::Monitor(id) => drop(self.due.insert(EntryId::Monitor(id))),
            CatalogChange::Namespace(_) if self.spec.monitors.namespace_selector.is_empty() => {}
            CatalogChange::Namespace(namespace) => {
                let inside = self.mirror.catalog.ids().into_iter().filter(|id| *id.namespace == namespace);
                self.due.extend(inside.map(EntryId::Monitor));
            }
            CatalogChange::Reference(reference) => {
                self.due
                    .extend(self.held.iter().filter(|(_, held)| held.contains(&reference)).map(|(id, _)| id.clone()));
            }
        }
    }

    /// Compiles what is due. After an error the rest is still due, and nothing may be published.
    pub async fn catch_up(&mut self) -> Result<()> {
        while !self.due.is_empty() {
            let mut order: Vec<_> = self.due.iter().cloned().collect();
            // Those that have a place come first and the oldest next, so that it is the newest that finds no room.
            order.sort_by_cached_key(|id| {
                let monitor = if let EntryId::Monitor(id) = id { self.mirror.catalog.get(id) } else { None };
                (self.ledger.get(id).is_none(), monitor.map(|monitor| monitor.created), id.clone())
            });
            for id in order {
                self.settle(&id).await?;
                self.due.remove(&id);
                tokio::task::coop::consume_budget().await;
            }
            self.due = self.ledger.take_crowded().into_iter().collect();
        }
        Ok(())
    }

    async fn settle(&mut self, id: &EntryId) -> Result<()> {
        let mut held = ReferenceGuards::default();
        let fault = match self.current(id, &mut held).await? {
            Ok(Some(current)) => self.admit_best(id, &current, &mut held).await?,
            unavailable => {
                self.ledger.remove(id);
                unavailable.err()
            }
        };
        if held.is_empty() {
            self.held.remove(id)
        } else {
            self.held.insert(id.clone(), held)
        };
        match fault {
            None => drop(self.faults.remove(id)),
            Some(fault) if self.faults.get(id) == Some(&fault) => {}
            Some(fault) => {
                self.faults.insert(id.clone(), fault);
                self.newly_faulty.insert(id.clone());
            }
        }
        Ok(())
    }

    /// An older version is compiled afresh, so it follows rotations, and goes when its credentials do.
    async fn admit_best(
        &mut self,
        id: &EntryId,
        current: &Arc<Source>,
        held: &mut ReferenceGuards,
    ) -> Result<Option<String>> {
        let mut fault = None;
        for source in self.ledger.candidates(id, current) {
            let compiled =
                self.mirror.references.resolve(held, |references| self.compile(id, &source, references)).await?;
            match compiled
                .map_err(|faults| faults.to_string())
                .and_then(|output| self.ledger.admit(id, source, output, fault.is_none()))
            {
                Ok(()) => return Ok(fault),
                Err(why) => fault = fault.or(Some(why)),
            }
        }
        if *id != EntryId::Main {
            self.ledger.withdraw(id);
        }
        Ok(fault)
    }

    /// The version that should be in the config, None if there should be none, or why it can't be read.
    async fn current(
        &mut self,
        id: &EntryId,
        held: &mut ReferenceGuards,
    ) -> Result<std::result::Result<Option<Arc<Source>>, String>> {
        let source = |uid: &str, spec: Value| {
            Some(Arc::new(Source { uid: uid.into(), generation: 0, spec: spec.to_string().into() }))
        };
        Ok(match id {
            EntryId::Monitor(id) => {
                let catalog = &self.mirror.catalog;
                let selected =
                    catalog.get(id).filter(|monitor| catalog.selection(&self.id, &self.spec, id, monitor).is_ok());
                Ok(selected.map(|monitor| monitor.source))
            }
            EntryId::Main => {
                let remote_write = self.remote_write(held).await?;
                let stack = self.stack();
                let file = prometheus_config::main_file(&stack, remote_write);
                let (jobs, alerts) = (jobs::built_in(&stack), alerts::default_alerts(&stack));
                Ok(source("", serde_json::json!(MainSource { file, jobs, alerts })))
            }
            EntryId::Additional => match &*self.spec.prometheus.additional_scrape_configs_secret {
                "" => Ok(None),
                name => match self.mirror.references.secret(&self.id.namespace, name, held).await? {
                    Some(data) => Ok(source(name, crate::model::object::encode_data(&data))),
                    None => Err(format!("Secret {}/{name} does not exist", self.id.namespace)),
                },
            },
        })
    }

    /// An entry whose credentials are missing is left out, and the others keep sending.
    async fn remote_write(&mut self, held: &mut ReferenceGuards) -> Result<Vec<Value>> {
        let compile = |references: &dyn Resolver| {
            let context = self.context(&self.id.namespace, references);
            let all = |entries: &[Value]| monitors::remote_write(entries, REMOTE_WRITE, &self.id.namespace, &context);
            let entries = &self.spec.prometheus.remote_write;
            all(entries).map(|compiled| (compiled, Faults::default())).unwrap_or_else(|faults| {
                (entries.chunks(1).filter_map(|entry| all(entry).ok()).flatten().collect(), faults)
            })
        };
        let (entries, faults) = self.mirror.references.resolve(held, compile).await?;
        self.remote_write_faults = faults;
        Ok(entries)
    }

    fn context<'a>(&self, namespace: &str, references: &'a dyn Resolver) -> Context<'a> {
        let allowed = &self.spec.monitors.file_access_namespaces;
        Context {
            version: self.mirror.environment.prometheus_version(&self.spec),
            scrape_interval: self.spec.scrape_interval(),
            file_access: namespace == self.id.namespace || allowed.iter().any(|allowed| allowed == namespace),
            references,
        }
    }

    fn compile(&self, id: &EntryId, source: &Source, references: &dyn Resolver) -> std::result::Result<Output, Faults> {
        let namespace = if let EntryId::Monitor(id) = id { &*id.namespace } else { &*self.id.namespace };
        let context = self.context(namespace, references);
        let parts = match id {
            EntryId::Monitor(id) => vec![monitors::compile(id.kind, namespace, &id.name, &source.spec, &context)?],
            EntryId::Additional => additional(&source.spec, &context)?,
            EntryId::Main => {
                let main: MainSource = serde_json::from_str(&source.spec).unwrap_or_default();
                let mut parts = vec![monitors::jobs_from(main.jobs)];
                if let Some(alerts) = main.alerts {
                    parts.push(monitors::compile(
                        MonitorKind::PrometheusRule,
                        namespace,
                        "narthex",
                        &alerts.to_string(),
                        &context,
                    )?);
                }
                return Ok(Output { main_file: Some(main.file), parts });
            }
        };
        Ok(Output { main_file: None, parts })
    }
}

/// Compiles every key of the user's Secret. `data` is that Secret's `data` field.
fn additional(data: &str, context: &Context) -> std::result::Result<Vec<monitors::Compiled>, Faults> {
    let secret = serde_json::json!({"data": serde_json::from_str::<Value>(data).unwrap_or_default()});
    let (mut parts, mut faults, mut names) = (Vec::new(), Faults::default(), HashSet::new());
    for (key, content) in crate::model::object::Object::of(kinds::SECRET, secret).data() {
        let Some(part) =
            faults.check(&key, monitors::compile_additional(&content, context).map_err(|found| found.to_string()))
        else {
            continue;
        };
        for job in part.jobs().iter().filter(|job| !names.insert(job.name().to_owned())) {
            faults.add(&key, format!("another key also has a job named {:?}", job.name()));
        }
        parts.push(part);
    }
    faults.or(parts)
}
