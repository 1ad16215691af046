//! `narthex check`: the server's validation, on files.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use bytes::BufMut;
use serde_json::Value;

use super::{files, output};
use crate::fault::Faults;
use crate::model::cluster::ClusterId;
use crate::model::credentials::take_inline;
use crate::model::environment::Environment;
use crate::model::object::text;
use crate::model::spec::Spec;
use crate::model::{clip, kinds};
use crate::monitors::{self, Context, MonitorKind, Policy, Unchecked};
use crate::syntax::names;
use crate::validate;

#[derive(clap::Args)]
pub struct Args {
    /// YAML or JSON. "-" reads standard input. With one MonitoringCluster among them, monitors are checked for it
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

/// The other kinds of the two groups.
const UNJUDGED: [&str; 6] =
    ["Alertmanager", "AlertmanagerConfig", "Gateway", "Prometheus", "PrometheusAgent", "ThanosRuler"];

/// For all files together, as JSON.
const MAX_BYTES: usize = 128 << 20;
/// The longest name in Kubernetes. Each fault repeats it.
const MAX_NAME: usize = 253;

/// The objects of all files. None is judged before the last is read, because a cluster may come after its monitors.
#[derive(Default)]
struct Inputs<'a> {
    /// For each file a line of JSON for each object, which takes a small part of what the values take.
    files: Vec<(&'a Path, String)>,
    clusters: usize,
    /// That of the one MonitoringCluster among the objects, if it is valid.
    policy: Option<Policy>,
}

pub fn run(args: &Args) -> ExitCode {
    let (mut inputs, mut failures) = (Inputs::default(), 0);
    for path in &args.files {
        if let Err(error) = inputs.read(path) {
            output::print(&output::error(&error));
            failures += 1;
        }
    }
    let (mut valid, mut skipped) = (0, 0);
    for (path, line) in inputs.files.iter().flat_map(|(path, lines)| lines.lines().map(move |line| (path, line))) {
        // It was written from a value. Null would be reported as invalid.
        let mut object: Value = serde_json::from_str(line).unwrap_or_default();
        let name = name_of(&object);
        let say = |text: &str| {
            output::print(&output::plain(&format!("{}: {name}: {text}", path.display()).replace(": : ", ": ")))
        };
        match judge(&mut object, inputs.policy.as_ref()) {
            None => skipped += 1,
            Some(Ok(note)) => {
                note.inspect(|note| say(note));
                valid += 1;
            }
            Some(Err(faults)) => {
                faults.iter().for_each(|fault| say(&fault.to_string()));
                if faults.omitted() > 0 {
                    say(&format!("and {} more", faults.omitted()));
                }
                failures += 1;
            }
        }
    }
    output::print(&format!("{valid} valid, {failures} invalid, {skipped} of other kinds"));
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl<'a> Inputs<'a> {
    fn read(&mut self, path: &'a Path) -> anyhow::Result<()> {
        let mut objects = files::objects(path)?.peekable();
        if objects.peek().is_none() {
            output::print(&format!("{}: note: it is empty", path.display()));
        }
        let room = MAX_BYTES - self.files.iter().map(|(_, lines)| lines.len()).sum::<usize>();
        // Escapes can make one object six times its size, so the writing itself must stop.
        let mut lines = Vec::new().limit(room).writer();
        for object in objects {
            if object["kind"] == kinds::MONITORING_CLUSTER.name {
                self.clusters += 1;
                self.policy = (self.clusters == 1).then(|| policy_of(&object)).flatten();
            }
            ensure!(
                writeln!(lines, "{object}").is_ok(),
                "{}: the files hold more than {} MiB together; check fewer at once",
                path.display(),
                MAX_BYTES >> 20
            );
        }
        let mut lines = lines.into_inner().into_inner();
        lines.shrink_to_fit();
        self.files.push((path, String::from_utf8(lines)?));
        Ok(())
    }
}

fn policy_of(cluster: &Value) -> Option<Policy> {
    let environment = Environment::default();
    let spec = validate::parse(&cluster["spec"], &environment).ok()?;
    Some(Policy::new(text(&cluster["metadata"]["namespace"]), &spec, &environment))
}

fn name_of(object: &Value) -> String {
    let parts = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]].map(text);
    parts.into_iter().filter(|part| !part.is_empty()).map(|part| clip(part, MAX_NAME)).collect::<Vec<_>>().join("/")
}

/// None for an object that is not ours to judge. A valid one may come with a note.
fn judge(object: &mut Value, policy: Option<&Policy>) -> Option<Result<Option<&'static str>, Faults>> {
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
            return Some(validate::parse(object, &Environment::default()).map(|_| None));
        }
        None if name.is_empty() => return Some(Err(Faults::one("kind", "is required"))),
        // A misspelt kind must not pass as somebody else's.
        None if [monitors::GROUP, kinds::GATEWAY.group()].contains(&group) && !UNJUDGED.contains(&name) => {
            return Some(Err(Faults::one("kind", format!("is not a kind of {group}; check its spelling"))));
        }
        None => return None,
    };
    let mut faults = files::envelope(object);
    for (field, expected) in [("kind", kind.name), ("apiVersion", kind.api_version)] {
        if object[field] != expected {
            faults.add(field, format!("must be {expected}"));
        }
    }
    let outcome = match monitor {
        Some(kind) => judge_monitor(kind, object, policy, &mut faults),
        None => judge_cluster(object).map(|()| None),
    };
    let note = outcome.unwrap_or_else(|found| {
        faults.extend(found);
        None
    });
    Some(faults.or(note))
}

fn judge_monitor(
    kind: MonitorKind,
    object: &Value,
    policy: Option<&Policy>,
    faults: &mut Faults,
) -> Result<Option<&'static str>, Faults> {
    let (name, namespace) = (text(&object["metadata"]["name"]), text(&object["metadata"]["namespace"]));
    faults.check("metadata.name", names::dns_subdomain(name));
    let compile = |context: Context| {
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        monitors::compile(kind, namespace, name, &object["spec"].to_string(), &context)
    };
    if let Some(policy) = policy {
        return compile(policy.context(namespace, &Unchecked)).map(|_| None);
    }
    let at_home = Policy::new(namespace, &Spec::default(), &Environment::default());
    if compile(Context { file_access: false, ..at_home.context(namespace, &Unchecked) }).is_ok() {
        return Ok(None);
    }
    compile(at_home.context(namespace, &Unchecked))?;
    Ok(Some("note: it names files, so it must be in the cluster's namespace or in monitors.fileAccessNamespaces"))
}

fn judge_cluster(object: &mut Value) -> Result<(), Faults> {
    let mut faults = Faults::default();
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
    let id = validate::cluster_id(&ClusterId::new(namespace, text(&object["metadata"]["name"])));
    faults.extend(id.err().unwrap_or_default().under("metadata"));
    let mut spec = object["spec"].take();
    for field in take_inline(&mut spec).into_keys() {
        faults
            .add(format!("spec.{field}"), "is a secret, which Kubernetes refuses here; use storage.credentialsSecret");
    }
    faults.extend(validate::parse(&spec, &Environment::default()).err().unwrap_or_default().under("spec"));
    faults.or(())
}
