//! Compiles each AlertmanagerConfig alone, and finds the version of it that should run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::room::Room;
use crate::fault::Faults;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::mirror::alertmanager_configs::AlertmanagerConfig;
use crate::mirror::references::ReferenceGuards;
use crate::model::StringMap;
use crate::monitors::routing::{self, Platform};
use crate::monitors::{
    Context, Lookup, MonitorId, MonitorReport, MonitorState, Policy, Reference, Resolver, Source, Unchecked,
};
use crate::plan::draft::Routed;
use crate::render::Stack;
use crate::render::alertmanager::bundle::{Parts, Version, main_file};
use crate::render::alertmanager::copy::{ConfigCopy, attempt};

const MOST_WARNINGS: usize = 10;
/// For one namespace. Each takes a trial, and a place in an annotation.
const MOST_REFUSALS: usize = 10;

type Compiled = std::result::Result<(Version, Faults), Faults>;

pub struct Teams<'a> {
    mirror: &'a Mirror,
    stack: &'a Stack<'a>,
    policy: Policy,
    guards: &'a mut ReferenceGuards,
    gate: Gate<'a>,
}

/// What a version that compiles must still pass.
struct Gate<'a> {
    stack: &'a Stack<'a>,
    platform: std::result::Result<Platform, String>,
    platform_attempt: String,
    room: Room,
    /// What runs. Weighing takes time, and matters only when something is new.
    unweighed: Vec<(Arc<str>, Version)>,
    refused: StringMap,
    /// Those of `refused` that are still asked for.
    refused_again: StringMap,
}

/// Notes what a compile reads.
struct Metered<'a>(&'a dyn Resolver, &'a RefCell<BTreeMap<Reference, usize>>);

impl Resolver for Metered<'_> {
    fn get(&self, reference: &Reference) -> Lookup {
        let found = self.0.get(reference);
        self.1.borrow_mut().insert(reference.clone(), found.size());
        found
    }
}

impl<'a> Teams<'a> {
    pub fn new(
        mirror: &'a Mirror,
        stack: &'a Stack<'a>,
        policy: Policy,
        config: &ConfigCopy,
        guards: &'a mut ReferenceGuards,
    ) -> Self {
        Self { mirror, stack, policy, guards, gate: Gate::new(stack, config) }
    }

    /// Sets the parts of `config`, and reports on each of the `selected` objects.
    pub async fn settle(mut self, mut selected: Vec<AlertmanagerConfig>, config: &mut ConfigCopy) -> Vec<Routed> {
        let last_good = config.fallback().parts;
        // An object that was deleted and made again inherits nothing.
        let running =
            |object: &AlertmanagerConfig| last_good.get(&object.id).filter(|it| it.source.uid == object.source.uid);
        let with_namespace =
            |object: &AlertmanagerConfig| Some((Arc::clone(&object.id.namespace), running(object)?.clone()));
        self.gate.unweighed = selected.iter().filter_map(with_namespace).collect();
        selected.sort_by_key(|object| running(object).is_none());
        let (mut parts, mut reports) = (Parts::new(), Vec::new());
        for object in &selected {
            let mut report = MonitorReport::new(object.id.clone(), MonitorState::Active, "");
            let judged = self.judge(object, running(object), &mut report.warnings).await;
            let unread =
                |error| (self.keep(&object.id, running(object)), Some(format!("what it names can't be read: {error}")));
            let (version, fault) = judged.unwrap_or_else(unread);
            report.state = MonitorState::of(fault.is_some(), version.is_some());
            report.message = fault.unwrap_or_default();
            report.warnings.truncate(MOST_WARNINGS);
            parts.extend(version.map(|version| (object.id.clone(), version)));
            reports.push(Routed { report, source: Arc::clone(&object.source) });
        }
        (config.parts, config.refused_parts) = (parts, self.gate.refused_again);
        reports
    }

    /// The version that should run, and why that is not the current one.
    async fn judge(
        &mut self,
        object: &AlertmanagerConfig,
        running: Option<&Version>,
        warnings: &mut Vec<String>,
    ) -> Result<(Option<Version>, Option<String>)> {
        let AlertmanagerConfig { id, source, .. } = object;
        if let Err(why) = self.gate.room.begin_compile(&id.namespace, source.spec.len()) {
            return Ok((self.keep(id, running), Some(why)));
        }
        let mut compiled = self.compile(id, source, false).await?;
        // A check that Alertmanager doesn't make never takes out a source that runs.
        if let Err(faults) = &compiled
            && running.is_some_and(|running| running.source.spec == source.spec)
            && let Ok(lenient) = self.compile(id, source, true).await?
        {
            warnings.push(format!("it keeps running, but would now be rejected: {faults}"));
            compiled = Ok(lenient);
        }
        let why = match compiled {
            Ok((version, found)) => match self.gate.admit(id, &version, running) {
                Ok(()) => {
                    warnings.extend(found.iter().map(ToString::to_string));
                    return Ok((Some(version), None));
                }
                Err(why) => why,
            },
            Err(faults) => faults.to_string(),
        };
        let Some(running) = running else { return Ok((None, Some(why))) };
        // A last good version is compiled afresh, so that it follows rotations and goes with its credentials.
        let last_good = match self.compile(id, &running.source, true).await? {
            Ok((version, _)) if self.gate.admit(id, &version, Some(running)).is_ok() => Some(version),
            Ok(_) => self.keep(id, Some(running)),
            Err(_) => None,
        };
        Ok((last_good, Some(why)))
    }

    /// A version that runs stays as it is, unless it no longer may.
    fn keep(&self, id: &MonitorId, running: Option<&Version>) -> Option<Version> {
        let (settings, context) =
            (&self.stack.spec.alerting.alertmanager_configs, self.policy.context(&id.namespace, &Unchecked));
        running.filter(|it| it.part.is_allowed(id, settings, &context) && self.gate.suits(id, it).is_ok()).cloned()
    }

    async fn compile(&mut self, id: &MonitorId, source: &Arc<Source>, is_lenient: bool) -> Result<Compiled> {
        let (policy, settings) = (&self.policy, &self.stack.spec.alerting.alertmanager_configs);
        let compile = |references: &dyn Resolver| {
            let read = RefCell::default();
            let metered = Metered(references, &read);
            let context = Context { is_lenient, ..policy.context(&id.namespace, &metered) };
            (routing::compile(id, &source.spec, settings, &context), read.take())
        };
        tokio::task::yield_now().await;
        let (compiled, read) = self.mirror.references.resolve(self.guards, compile).await?;
        self.gate.room.has_read(&id.namespace, read);
        Ok(compiled.map(|(part, warnings)| (Version { source: Arc::clone(source), part: Arc::new(part) }, warnings)))
    }
}

impl<'a> Gate<'a> {
    fn new(stack: &'a Stack<'a>, config: &ConfigCopy) -> Self {
        let platform = Platform::read(main_file(&config.platform));
        // The main file is there both as it is and merged.
        let files: usize = config.platform.iter().map(|(name, content)| name.len() + content.len()).sum();
        Self {
            stack,
            platform_attempt: attempt(stack, &config.platform),
            room: Room::beside(files + platform.as_ref().map_or(0, |platform| platform.merged(&[]).len())),
            unweighed: Vec::new(),
            refused: config.refused_parts.clone(),
            refused_again: StringMap::new(),
            platform,
        }
    }

    fn suits(&self, id: &MonitorId, version: &Version) -> std::result::Result<(), String> {
        let unreadable = |why: &String| format!("the cluster's own config can't be merged with it: {why}");
        let platform = self.platform.as_ref().map_err(unreadable)?;
        platform.check(&routing::prefix(id), &version.part).map_err(|faults| faults.to_string())
    }

    fn admit(
        &mut self,
        id: &MonitorId,
        version: &Version,
        running: Option<&Version>,
    ) -> std::result::Result<(), String> {
        self.suits(id, version)?;
        if running == Some(version) {
            return Ok(());
        }
        let attempt = ConfigCopy::attempt_of(self.stack, &self.platform_attempt, id, version);
        if let Some(why) = self.refused.get(&attempt) {
            self.refused_again.insert(attempt, why.clone());
            return Err(format!("Alertmanager refused it: {why}"));
        }
        let own = format!("{}/", id.namespace);
        if self.refused.keys().filter(|attempt| attempt.starts_with(&own)).count() >= MOST_REFUSALS {
            return Err(format!(
                "Alertmanager has refused {MOST_REFUSALS} objects of this namespace; correct those first"
            ));
        }
        let weigh = |version: &Version| self.platform.as_ref().map_or(0, |platform| version.weight(platform));
        self.unweighed.drain(..).for_each(|(namespace, version)| self.room.reserve(&namespace, weigh(&version)));
        self.room.replace(&id.namespace, running.map_or(0, weigh), weigh(version))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::alertmanager::bundle::testing::{id, platform, version};
    use crate::render::testing::with_stack;

    #[test]
    fn a_refusal_holds_for_one_version_beside_one_platform_and_is_kept_only_while_it_is_asked_for() {
        with_stack(json!({}), |stack| {
            let (id, mut config) = (id("shop", "web"), ConfigCopy::default());
            let refused = ConfigCopy::attempt_of(stack, &attempt(stack, &config.platform), &id, &version(&id, "bad"));
            config.refused_parts = [(refused, "why".into()), ("forgotten".into(), "why".into())].into();
            let mut gate = Gate::new(stack, &config);
            assert_eq!(gate.admit(&id, &version(&id, "bad"), None), Err("Alertmanager refused it: why".into()));
            assert_eq!((gate.admit(&id, &version(&id, "good"), None), gate.refused_again.len()), (Ok(()), 1));
            config.platform = platform("other");
            assert_eq!(Gate::new(stack, &config).admit(&id, &version(&id, "bad"), None), Ok(()));
        });
    }
}
