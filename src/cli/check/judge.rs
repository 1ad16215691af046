//! Judges one object of a file.

use serde_json::Value;

use crate::cli::files;
use crate::compile::check_additional;
use crate::fault::Faults;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::credentials::take_inline;
use crate::model::environment::Environment;
use crate::model::kinds;
use crate::model::object::{Object, text};
use crate::model::spec::Spec;
use crate::model::workload::secrets_directory;
use crate::monitors::{self, Context, MonitorId, MonitorKind, Policy, REMOTE_WRITE, Reader, Unchecked, routing};
use crate::render::{alertmanager, alerts};
use crate::syntax::{names, spelling};
use crate::validate;

/// The other kinds of the two groups.
const UNJUDGED: [&str; 6] = ["Alertmanager", "FleetMember", "Gateway", "Prometheus", "PrometheusAgent", "ThanosRuler"];

/// What there is to say of a valid object.
type Notes = Vec<String>;

/// The cluster that other objects are checked for.
pub struct Cluster {
    namespace: String,
    spec: Spec,
    policy: Policy,
    of_alertmanager: Policy,
}

impl Cluster {
    pub fn read(object: &Value) -> Option<Self> {
        let (namespace, environment) = (text(&object["metadata"]["namespace"]).to_owned(), Environment::default());
        let spec = validate::parse(&object["spec"], &environment).ok()?;
        let mut policy = Policy::new(&namespace, &spec, &environment);
        policy.surroundings.default_alerts = alerts::enabled_names(&spec);
        Some(Self {
            policy,
            of_alertmanager: Policy::of_alertmanager(&namespace, &spec, &environment),
            namespace,
            spec,
        })
    }

    /// None for a Secret that the cluster doesn't name.
    fn judge_secret(&self, secret: &Value) -> Option<Result<Notes, Faults>> {
        let (name, namespace) = (text(&secret["metadata"]["name"]), text(&secret["metadata"]["namespace"]));
        if name.is_empty() || (namespace != self.namespace && !namespace.is_empty() && !self.namespace.is_empty()) {
            return None;
        }
        let mut data = Object::of(kinds::SECRET, secret.clone()).data();
        let written = secret["stringData"].as_object().into_iter().flatten();
        data.extend(written.map(|(key, value)| (key.clone(), text(value).into())));
        if name == self.spec.prometheus.additional_scrape_configs_secret {
            return Some(
                check_additional(&data, &self.policy.context(&self.namespace, &Unchecked)).map(|it| noted(&it)),
            );
        }
        let (settings, program) = (&self.spec.alerting, Component::Alertmanager.name());
        let mut mounts = settings.workload().mount_paths(program);
        mounts.extend(settings.secrets.iter().map(|secret| format!("{}/{secret}", secrets_directory(program))));
        let missing =
            || alertmanager::files::missing(&data, &mounts).into_iter().map(|missing| missing.message).collect();
        (name == self.spec.alerting.config_secret).then(|| Ok(missing()))
    }
}

fn noted(warnings: &Faults) -> Notes {
    warnings.iter().map(ToString::to_string).collect()
}

/// None for an object that is not ours to judge.
pub fn judge(object: &mut Value, cluster: Option<&Cluster>) -> Option<Result<Notes, Faults>> {
    let (name, group) = (text(&object["kind"]), text(&object["apiVersion"]).split('/').next().unwrap_or_default());
    let monitor = MonitorKind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
    let kind = match monitor {
        // Other projects have a Probe too.
        Some(_) if name == "Probe" && group.contains('.') && group != monitors::GROUP => return None,
        Some(monitor) => monitor.api_kind(),
        None if name.eq_ignore_ascii_case(kinds::MONITORING_CLUSTER.name) => kinds::MONITORING_CLUSTER,
        None if name.is_empty() && group.is_empty() && object.is_object() && object["spec"].is_null() => {
            // A bare spec, as `configure -f` takes. That may hold secrets.
            take_inline(object);
            return Some(judge_spec(object));
        }
        None if name == kinds::SECRET.name && group == "v1" => return cluster?.judge_secret(object),
        None if name.is_empty() => return Some(Err(Faults::one("kind", "is required"))),
        // A misspelt kind must not pass as somebody else's.
        None if [monitors::GROUP, kinds::GATEWAY.group()].contains(&group) && !UNJUDGED.contains(&name) => {
            let known = MonitorKind::ALL.map(MonitorKind::name).into_iter().chain([kinds::MONITORING_CLUSTER.name]);
            let advice = spelling::nearest(name, known).map(|nearest| format!(". Did you mean {nearest}?"));
            let message = format!("is not a kind of {group}; check its spelling{}", advice.unwrap_or_default());
            return Some(Err(Faults::one("kind", message)));
        }
        None => return None,
    };
    let mut faults = files::envelope(object);
    let api_versions = monitor.map_or(&[kinds::MONITORING_CLUSTER.api_version][..], MonitorKind::api_versions);
    for (field, expected) in [("kind", &[kind.name][..]), ("apiVersion", api_versions)] {
        if !expected.contains(&text(&object[field])) {
            faults.add(field, format!("must be {}", expected.join(" or ")));
        }
    }
    let outcome = match monitor {
        Some(kind) => judge_monitor(kind, object, cluster, &mut faults),
        None => judge_cluster(object),
    };
    let notes = outcome.map_err(|found| faults.extend(found)).unwrap_or_default();
    Some(faults.or(notes))
}

fn judge_monitor(
    kind: MonitorKind,
    object: &Value,
    cluster: Option<&Cluster>,
    faults: &mut Faults,
) -> Result<Notes, Faults> {
    let (name, namespace) = (text(&object["metadata"]["name"]), text(&object["metadata"]["namespace"]));
    faults.check("metadata.name", names::dns_subdomain(name));
    let (id, spec) = (
        MonitorId::new(kind, if namespace.is_empty() { "default" } else { namespace }, name),
        object["spec"].to_string(),
    );
    let settings = cluster.map(|cluster| cluster.spec.alerting.alertmanager_configs.clone()).unwrap_or_default();
    let compile = |context: Context| match kind.reader() {
        Reader::Alertmanager => routing::compile(&id, &spec, &settings, &context).map(|(_, warnings)| noted(&warnings)),
        Reader::Prometheus => {
            let compiled = monitors::compile(kind, &id.namespace, name, &spec, &context);
            compiled.map(|compiled| compiled.warnings().map(noted).unwrap_or_default())
        }
    };
    let is_routing = kind.reader() == Reader::Alertmanager;
    if let Some(cluster) = cluster {
        let policy = if is_routing { &cluster.of_alertmanager } else { &cluster.policy };
        return compile(Context { limits: policy.limits_of(&id), ..policy.context(namespace, &Unchecked) });
    }
    let at_home = if is_routing { Policy::of_alertmanager } else { Policy::new };
    let at_home = at_home(namespace, &Spec::default(), &Environment::default());
    let context = |file_access| Context { file_access, scrape_classes: None, ..at_home.context(namespace, &Unchecked) };
    compile(context(false)).or_else(|_| {
        let note = "it names files, or uses the pod's identity, so it must be in the cluster's namespace or in monitors.fileAccessNamespaces";
        Ok([vec![note.into()], compile(context(true))?].concat())
    })
}

fn judge_cluster(object: &mut Value) -> Result<Notes, Faults> {
    let mut faults = Faults::default();
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
    let id = validate::cluster_id(&ClusterId::new(namespace, text(&object["metadata"]["name"])));
    faults.extend(id.err().unwrap_or_default().under("metadata"));
    let mut spec = object["spec"].take();
    for field in take_inline(&mut spec).into_keys() {
        faults
            .add(format!("spec.{field}"), "is a secret, which Kubernetes refuses here; use storage.credentialsSecret");
    }
    let notes = judge_spec(&spec).map_err(|found| faults.extend(found.under("spec"))).unwrap_or_default();
    faults.or(notes)
}

fn judge_spec(json: &Value) -> Result<Notes, Faults> {
    let environment = Environment::default();
    let spec = validate::parse(json, &environment)?;
    let policy = Policy::new("", &spec, &environment);
    let writes =
        monitors::remote_write(&spec.prometheus.remote_write, REMOTE_WRITE, "", &policy.context("", &Unchecked));
    validate::stricter(&spec, &environment).or(noted(&writes?.warnings))
}
