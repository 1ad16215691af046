//! Decides which autoscalers may be written, so that a workload never has two and never loses one for nothing.
//!
//! An entry that can't work is frozen, so its old scaler stays. One whose predecessor still exists is left out of
//! the plan, so the predecessor is pruned first.

use serde_json::{Value, json};

use super::plan::Plan;
use super::{Mirror, adapter};
use crate::k8s::{Query, Result};
use crate::model::autoscaler::{Autoscaler, Login, ScalerKind};
use crate::model::cluster::ClusterId;
use crate::model::kinds::{self, Kind};
use crate::model::labels;
use crate::model::object::{Key, Object, text};
use crate::model::status::Problem;
use crate::render::Stack;
use crate::render::autoscaler::{object_name, source_identity};
const NAME: &str = crate::model::component::Component::Autoscaler.name();
use crate::validate;

/// The one workload of ours whose replica count isn't given by the spec.
const SCALABLE: &str = "thanos-query";

/// An HPA or a ScaledObject, whoever made it.
struct Scaler {
    key: Key,
    /// The `summary` of it.
    facts: Value,
}

/// Why an entry can't work: a reason and a message.
type Obstacle = (&'static str, String);

struct Survey<'a> {
    mirror: &'a Mirror,
    stack: &'a Stack<'a>,
    scalers: Vec<Scaler>,
    has_keda: bool,
}

pub async fn clear(mirror: &Mirror, stack: &Stack<'_>, plan: &mut Plan) -> Result<()> {
    if stack.spec.autoscalers.is_empty() {
        return Ok(());
    }
    let survey = Survey::take(mirror, stack, plan).await;
    for entry in &stack.spec.autoscalers {
        match &survey {
            Some(survey) => survey.decide(entry, plan).await?,
            None => plan.freeze(unlisted(entry)),
        }
    }
    Ok(())
}

impl<'a> Survey<'a> {
    async fn take(mirror: &'a Mirror, stack: &'a Stack<'a>, plan: &mut Plan) -> Option<Self> {
        let mut survey = Self { mirror, stack, scalers: Vec::new(), has_keda: false };
        for kind in [kinds::HPA, kinds::SCALED_OBJECT] {
            let query = Query::within(kind, &stack.id.namespace);
            let listed = mirror.views.read(&mirror.kube, query, summary, &mut plan.viewed).await?;
            survey.has_keda |= kind == kinds::SCALED_OBJECT && listed.is_served;
            // The mirror knows of our own writes before any watch does.
            let mut by_name = listed.by_name.clone();
            let mirrored = mirror.store.list(kind, stack.id);
            by_name.extend(mirrored.iter().filter_map(|live| Some((live.name().to_owned(), summary(live)?))));
            let key = |name: &str| Key::new(kind, &stack.id.namespace, name);
            survey.scalers.extend(by_name.into_iter().map(|(name, facts)| Scaler { key: key(&name), facts }));
        }
        Some(survey)
    }

    async fn decide(&self, entry: &Autoscaler, plan: &mut Plan) -> Result<()> {
        let stalled = |(reason, why): Obstacle| Problem::stalled(component(entry), reason, about(entry, &why));
        let login = match self.login(entry, plan).await?.and_then(|login| self.check(entry).map(|()| login)) {
            Ok(login) => login,
            Err(obstacle) => {
                plan.freeze(stalled(obstacle));
                return Ok(());
            }
        };
        if entry.needs_adapter() {
            let Some(registration) = adapter::registration(self.mirror, &mut plan.viewed).await else {
                plan.freeze(unlisted(entry));
                return Ok(());
            };
            if let Some(obstacle) = self.adapter_obstacle(entry, &registration) {
                plan.freeze(stalled(obstacle));
                return Ok(());
            }
            plan.problems.extend(adapter::trouble(self.mirror, &registration).map(|problem| Problem {
                component: component(entry),
                message: about(entry, &problem.message),
                ..problem
            }));
        }
        if let Some(old) = self.rivals(entry).next() {
            let message = about(entry, &format!("waiting for {} to go", old.key));
            plan.problems.push(Problem::waiting(component(entry), "Switching", message));
        } else {
            plan.problems.extend(self.mirror.store.get(&self.key(entry)).and_then(|live| own_report(entry, &live)));
            plan.inputs.scalers.insert(entry.name.clone(), login);
        }
        Ok(())
    }

    async fn login(&self, entry: &Autoscaler, plan: &mut Plan) -> Result<std::result::Result<Login, Obstacle>> {
        let (namespace, name) = (&self.stack.id.namespace, &entry.source.secret);
        if name.is_empty() {
            return Ok(Ok(Login::default()));
        }
        let message = |why: &str| format!("source.secret: Secret {namespace}/{name} {why}");
        let Some(data) = self.mirror.references.secret(namespace, name, &mut plan.held).await? else {
            return Ok(Err(("SecretMissing", message("does not exist"))));
        };
        let login = Login::from_secret(&data);
        Ok(validate::login(&login, &entry.kind).map(|()| login).map_err(|why| ("SecretInvalid", message(&why))))
    }

    fn check(&self, entry: &Autoscaler) -> std::result::Result<(), Obstacle> {
        let kind = Kind::named(&entry.target.kind).unwrap_or(kinds::DEPLOYMENT);
        let target = Key::new(kind, &self.stack.id.namespace, &entry.target.name);
        let is_counted = |live: &Object| live.is_rendered() && live.label(labels::COMPONENT) != SCALABLE;
        if entry.kind == ScalerKind::Keda && !self.has_keda {
            Err(("KedaMissing", "KEDA's CRDs are not installed. Install KEDA, or use type hpav2".into()))
        } else if entry.has_query() && entry.source.url.is_empty() && !self.stack.spec.prometheus.enabled {
            Err(("NoSource", "Prometheus is switched off. Enable it, or set source.url".into()))
        } else if self.mirror.store.get(&target).is_some_and(|live| is_counted(&live)) {
            Err(("NotScalable", format!("Narthex sets the replicas of {target}. Choose another target")))
        } else if let Some(other) = self.rivals(entry).find(|rival| !self.is_ours(rival, entry)) {
            Err(("Conflict", format!("{} also scales {target}. Delete it, or remove this entry", other.key)))
        } else {
            Ok(())
        }
    }

    fn adapter_obstacle(&self, entry: &Autoscaler, registration: &adapter::Registration) -> Option<Obstacle> {
        if let Some(foreign) = &registration.foreign {
            let why = format!("APIService {foreign} belongs to something else. Use type keda, or remove that adapter");
            return Some(("ApiServiceTaken", why));
        }
        let (source, holder) = self.adapter_source()?;
        let why = format!(
            "the one prometheus-adapter asks {source}, for autoscaler {holder}. Give this entry that source, or use \
             type keda"
        );
        (source != source_identity(self.stack, entry)).then_some(("SourceConflict", why))
    }

    /// The adapter's source and who holds it. That is the oldest entry that keeps its source, or else the first.
    fn adapter_source(&self) -> Option<(String, String)> {
        let (id, entries) = (self.stack.id, &self.stack.spec.autoscalers);
        let kept = adapter::requests(self.mirror).into_iter().find_map(|request| {
            let (cluster, name) = (request.cluster.as_ref()?, request.label(labels::ENTRY));
            let source = request.annotation(labels::SOURCE);
            let stays = |entry: &Autoscaler| {
                entry.name == name && (!entry.needs_adapter() || source_identity(self.stack, entry) == source)
            };
            (cluster != id || entries.iter().any(stays)).then(|| (source.to_owned(), format!("{name} of {cluster}")))
        });
        let first = entries.iter().find(|entry| entry.needs_adapter());
        kept.or(first.map(|entry| (source_identity(self.stack, entry), format!("{} of {id}", entry.name))))
    }

    fn key(&self, entry: &Autoscaler) -> Key {
        let kind = if entry.kind == ScalerKind::Keda { kinds::SCALED_OBJECT } else { kinds::HPA };
        Key::new(kind, &self.stack.id.namespace, &object_name(self.stack.id, &entry.name))
    }

    /// The scalers that must not exist beside this entry's: those of its target, and its own of the other type.
    fn rivals(&self, entry: &Autoscaler) -> impl Iterator<Item = &Scaler> {
        let key = self.key(entry);
        self.scalers.iter().filter(move |Scaler { key: other, facts }| {
            let made_by_its_keda = facts["scaledObject"] == key.name;
            let is_current = *other == key || (made_by_its_keda && key.kind == kinds::SCALED_OBJECT);
            let same_target = facts["kind"] == entry.target.kind && facts["name"] == entry.target.name;
            let same_entry = made_by_its_keda || (other.name == key.name && facts["cluster"].is_string());
            !is_current && (same_target || same_entry)
        })
    }

    fn is_ours(&self, scaler: &Scaler, entry: &Autoscaler) -> bool {
        scaler.facts["cluster"] == self.stack.id.to_string() || scaler.facts["scaledObject"] == self.key(entry).name
    }
}

/// What a scaler scales, and who made it.
fn summary(scaler: &Object) -> Option<Value> {
    let target = &scaler.json["spec"]["scaleTargetRef"];
    let keda = scaler.controller().filter(|owner| owner["kind"] == kinds::SCALED_OBJECT.name);
    let cluster = ClusterId::labelled_on(scaler).filter(|_| scaler.is_rendered() || keda.is_some());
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
    let quoted = |condition: &Value| about(entry, text(&condition["message"]));
    let misconfigured = failed("Ready").filter(|ready| ready["reason"] == "ScaledObjectCheckFailed");
    if let Some(condition) = failed("AbleToScale").or(misconfigured) {
        Some(Problem::stalled(component(entry), "CannotScale", quoted(condition)))
    } else if let Some(condition) = failed("ScalingActive").or(failed("Ready")) {
        Some(Problem::notice(component(entry), "NotScaling", quoted(condition)))
    } else if live.kind == kinds::SCALED_OBJECT && live.condition("Ready").is_none() {
        Some(Problem::notice(component(entry), "NotScaling", about(entry, "KEDA has not taken it up yet")))
    } else {
        None
    }
}

fn unlisted(entry: &Autoscaler) -> Problem {
    let message = about(entry, "it stays as it is until Kubernetes has listed what could conflict with it");
    Problem::waiting(component(entry), "Listing", message)
}

fn component(entry: &Autoscaler) -> String {
    format!("{NAME}/{}", entry.name)
}

fn about(entry: &Autoscaler, message: &str) -> String {
    format!("{NAME} {}: {message}", entry.name)
}
