//! Decides which autoscalers may be written, so that a workload never has two and never loses one for nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::mirror::store::Live;
use crate::model::autoscaler::{Autoscaler, Login, ScalerKind};
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object, text};
use crate::model::status::Problem;
use crate::model::{Data, labels};
use crate::plan::adapter::Registration;
use crate::render::Stack;
use crate::render::autoscaler::{object_name, source_identity};
use crate::validate;

/// The one workload of ours whose replica count isn't given by the spec.
const SCALABLE: Component = Component::ThanosQuery;

/// What all entries are judged by.
pub struct Survey<'a> {
    pub stack: Stack<'a>,
    /// The `summary` of each HPA and ScaledObject in the namespace, whoever made it.
    pub scalers: BTreeMap<Key, Value>,
    pub has_keda: bool,
    pub registration: Registration,
    /// Of every cluster, oldest first.
    pub requests: Vec<Arc<Live>>,
    pub adapter_trouble: Option<Problem>,
}

/// What exists of the objects that one entry names. Of workloads, only our own are known.
#[derive(Default)]
pub struct Surroundings {
    pub secret: Option<Arc<Data>>,
    pub target: Option<Arc<Live>>,
    pub scaler: Option<Arc<Live>>,
}

pub enum Verdict {
    /// It can't work, so its old scaler stays.
    Frozen(Problem),
    /// Its predecessor still exists. Leaving it out of the plan has that pruned first.
    LeftOut(Vec<Problem>),
    Cleared(Login, Vec<Problem>),
}

impl Survey<'_> {
    pub fn decide(&self, entry: &Autoscaler, surroundings: &Surroundings) -> Verdict {
        self.try_clear(entry, surroundings).unwrap_or_else(Verdict::Frozen)
    }

    fn try_clear(&self, entry: &Autoscaler, surroundings: &Surroundings) -> Result<Verdict, Problem> {
        let login = self.login(entry, surroundings.secret.as_deref())?;
        self.check(entry, surroundings.target.as_deref())?;
        let mut problems = Vec::new();
        if entry.needs_adapter() {
            self.check_adapter(entry)?;
            problems.extend(self.adapter_trouble(entry));
        }
        if let Some((old, _)) = self.rivals(entry).next() {
            problems.push(waiting(entry, "Switching", &format!("waiting for {old} to go")));
            return Ok(Verdict::LeftOut(problems));
        }
        problems.extend(surroundings.scaler.as_ref().and_then(|scaler| own_report(entry, scaler)));
        Ok(Verdict::Cleared(login, problems))
    }

    pub fn scaler_key(&self, entry: &Autoscaler) -> Key {
        let kind = if entry.kind == ScalerKind::Keda { kinds::SCALED_OBJECT } else { kinds::HPA };
        Key::new(kind, &self.stack.id.namespace, &object_name(self.stack.id, &entry.name))
    }

    pub fn target_key(&self, entry: &Autoscaler) -> Key {
        let kind = Kind::named(&entry.target.kind).unwrap_or(kinds::DEPLOYMENT);
        Key::new(kind, &self.stack.id.namespace, &entry.target.name)
    }

    /// For an entry that can't be written. Without a scaler, nothing would give Thanos Query its replicas.
    pub fn leaves_query_unscaled(&self, entry: &Autoscaler) -> bool {
        let is_scaled = |facts: &Value| facts["kind"] == entry.target.kind && facts["name"] == entry.target.name;
        self.target_key(entry) == self.stack.id.child(kinds::DEPLOYMENT, SCALABLE.name())
            && !self.scalers.values().any(is_scaled)
    }

    fn login(&self, entry: &Autoscaler, secret: Option<&Data>) -> Result<Login, Problem> {
        let (namespace, name) = (&self.stack.id.namespace, &entry.source.secret);
        if name.is_empty() {
            return Ok(Login::default());
        }
        let unusable =
            |reason, why: &str| stalled(entry, reason, &format!("source.secret: Secret {namespace}/{name} {why}"));
        let login = Login::from_secret(secret.ok_or_else(|| unusable("SecretMissing", "does not exist"))?);
        validate::login(&login, &entry.kind).map_err(|why| unusable("SecretInvalid", &why))?;
        Ok(login)
    }

    fn check(&self, entry: &Autoscaler, live_target: Option<&Live>) -> Result<(), Problem> {
        let target = self.target_key(entry);
        if entry.kind == ScalerKind::Keda && !self.has_keda {
            return Err(stalled(
                entry,
                "KedaMissing",
                "KEDA's CRDs are not installed. Install KEDA, or use type hpav2",
            ));
        }
        if entry.has_query() && entry.source.url.is_empty() && !self.stack.spec.prometheus.enabled {
            return Err(stalled(entry, "NoSource", "Prometheus is switched off. Enable it, or set source.url"));
        }
        if live_target.is_some_and(|live| live.is_rendered() && live.label(labels::COMPONENT) != SCALABLE.name()) {
            let why = format!("Narthex sets the replicas of {target}. Choose another target");
            return Err(stalled(entry, "NotScalable", &why));
        }
        if let Some((other, _)) = self.rivals(entry).find(|(_, facts)| !self.is_ours(facts, entry)) {
            let why = format!("{other} also scales {target}. Delete it, or remove this entry");
            return Err(stalled(entry, "Conflict", &why));
        }
        Ok(())
    }

    fn check_adapter(&self, entry: &Autoscaler) -> Result<(), Problem> {
        match &self.registration {
            Registration::Unknown => return Err(unlisted(entry)),
            Registration::Foreign(name) => {
                let why = format!("APIService {name} belongs to something else. Use type keda, or remove that adapter");
                return Err(stalled(entry, "ApiServiceTaken", &why));
            }
            Registration::Unavailable | Registration::Available => {}
        }
        match self.adapter_source() {
            Some((source, holder)) if source != source_identity(&self.stack, entry) => {
                let why = format!(
                    "the one prometheus-adapter asks {source}, for autoscaler {holder}. Give this entry that source, \
                     or use type keda"
                );
                Err(stalled(entry, "SourceConflict", &why))
            }
            _ => Ok(()),
        }
    }

    /// Why the adapter can't answer this entry.
    fn adapter_trouble(&self, entry: &Autoscaler) -> Option<Problem> {
        if let Some(trouble) = &self.adapter_trouble {
            return Some(Problem { severity: trouble.severity, ..waiting(entry, trouble.reason, &trouble.message) });
        }
        let is_starting = self.registration != Registration::Available;
        is_starting.then(|| waiting(entry, "AdapterStarting", "waiting for prometheus-adapter to answer"))
    }

    /// The adapter's source and who holds it. That is the oldest entry that keeps its source, or else the first.
    fn adapter_source(&self) -> Option<(String, String)> {
        let (id, entries) = (self.stack.id, &self.stack.spec.autoscalers);
        for request in &self.requests {
            let Some(cluster) = &request.cluster else { continue };
            let (name, source) = (request.label(labels::ENTRY), request.annotation(labels::SOURCE));
            let keeps_it = |entry: &Autoscaler| {
                entry.name == name && (!entry.needs_adapter() || source_identity(&self.stack, entry) == source)
            };
            if cluster != id || entries.iter().any(keeps_it) {
                return Some((source.to_owned(), format!("{name} of {cluster}")));
            }
        }
        let first = entries.iter().find(|entry| entry.needs_adapter())?;
        Some((source_identity(&self.stack, first), format!("{} of {id}", first.name)))
    }

    /// The scalers that must not exist beside this entry's: those of its target, and its own of the other type.
    fn rivals(&self, entry: &Autoscaler) -> impl Iterator<Item = (&Key, &Value)> {
        let key = self.scaler_key(entry);
        self.scalers.iter().filter(move |(other, facts)| {
            let made_by_its_keda = facts["scaledObject"] == key.name;
            let is_current = **other == key || (made_by_its_keda && key.kind == kinds::SCALED_OBJECT);
            let same_target = facts["kind"] == entry.target.kind && facts["name"] == entry.target.name;
            let same_entry = made_by_its_keda || (other.name == key.name && facts["cluster"].is_string());
            !is_current && (same_target || same_entry)
        })
    }

    fn is_ours(&self, facts: &Value, entry: &Autoscaler) -> bool {
        facts["cluster"] == self.stack.id.to_string() || facts["scaledObject"] == self.scaler_key(entry).name
    }
}

/// What a scaler scales, and who made it.
pub fn summary(scaler: &Object) -> Option<Value> {
    let target = &scaler.spec()["scaleTargetRef"];
    let keda = scaler.controller().filter(|owner| owner["kind"] == kinds::SCALED_OBJECT.name);
    let cluster = if scaler.is_rendered() || keda.is_some() { ClusterId::labelled_on(scaler) } else { None };
    Some(json!({
        "kind": target["kind"].as_str().unwrap_or(kinds::DEPLOYMENT.name),
        "name": target["name"],
        "cluster": cluster.map(|cluster| cluster.to_string()),
        "scaledObject": keda.map(|owner| &owner["name"]),
    }))
}

/// What Kubernetes or KEDA says of a scaler. Without metrics it holds the count, which is as it should be.
fn own_report(entry: &Autoscaler, live: &Object) -> Option<Problem> {
    let failed = |kind: &str| live.condition(kind).filter(|condition| condition["status"] == "False");
    let not_scaling = |why| Problem::notice(Component::Autoscaler.entry(&entry.name), "NotScaling", about(entry, why));
    let misconfigured = failed("Ready").filter(|ready| ready["reason"] == "ScaledObjectCheckFailed");
    if let Some(condition) = failed("AbleToScale").or(misconfigured) {
        Some(stalled(entry, "CannotScale", text(&condition["message"])))
    } else if let Some(condition) = failed("ScalingActive").or(failed("Ready")) {
        Some(not_scaling(text(&condition["message"])))
    } else if live.kind == kinds::SCALED_OBJECT && live.condition("Ready").is_none() {
        Some(not_scaling("KEDA has not taken it up yet"))
    } else {
        None
    }
}

pub fn unlisted(entry: &Autoscaler) -> Problem {
    waiting(entry, "Listing", "it stays as it is until Kubernetes has listed what could conflict with it")
}

fn waiting(entry: &Autoscaler, reason: &'static str, why: &str) -> Problem {
    Problem::waiting(Component::Autoscaler.entry(&entry.name), reason, about(entry, why))
}

fn stalled(entry: &Autoscaler, reason: &'static str, why: &str) -> Problem {
    Problem::stalled(Component::Autoscaler.entry(&entry.name), reason, about(entry, why))
}

fn about(entry: &Autoscaler, message: &str) -> String {
    format!("{} {}: {message}", Component::Autoscaler.name(), entry.name)
}

#[cfg(test)]
mod tests;
