//! The source of each kind of entry, and what a source compiles to.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::entry::{EntryId, Output};
use crate::fault::Faults;
use crate::model::object::{Object, encode_data};
use crate::model::{Data, kinds};
use crate::monitors::{self, Connections, Context, MonitorKind, REMOTE_WRITE, RemoteWrites, Source};
use crate::render::{Stack, alerts, jobs, prometheus_config};

/// The source of `EntryId::Main`. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
struct MainSource {
    file: String,
    jobs: Vec<Value>,
    alerts: Option<Value>,
}

pub struct RemoteWrite {
    pub entries: Vec<Value>,
    /// Of the entries that are left out.
    pub faults: Faults,
    pub warnings: Faults,
}

/// An entry whose credentials are missing is left out, and the others keep sending.
pub fn remote_write(entries: &[Value], namespace: &str, context: &Context) -> RemoteWrite {
    let compile = |entries| monitors::remote_write(entries, REMOTE_WRITE, namespace, context);
    match compile(entries) {
        Ok(RemoteWrites { entries, warnings }) => RemoteWrite { entries, faults: Faults::default(), warnings },
        Err(faults) => {
            let entries = entries.chunks(1).filter_map(|entry| compile(entry).ok()).flat_map(|one| one.entries);
            RemoteWrite { entries: entries.collect(), faults, warnings: Faults::default() }
        }
    }
}

pub fn of_main(stack: &Stack, remote_write: Vec<Value>, connections: &Connections) -> Source {
    let main = MainSource {
        file: prometheus_config::main_file(stack, remote_write, connections),
        jobs: jobs::built_in(stack, connections),
        alerts: alerts::default_alerts(stack),
    };
    Source { uid: "".into(), generation: 0, spec: json!(main).to_string().into() }
}

/// The Secret's name stands for its uid, so another Secret inherits no last good version.
pub fn of_additional(secret: &str, data: &Data) -> Source {
    Source { uid: secret.into(), generation: 0, spec: encode_data(data).to_string().into() }
}

/// `namespace` is the object's, or the cluster's for an entry that is no object.
pub fn compile(id: &EntryId, source: &Source, namespace: &str, context: &Context) -> Result<Output, Faults> {
    match id {
        EntryId::Main => compile_main(source, namespace, context),
        EntryId::Additional => compile_additional(source, context),
        EntryId::Monitor(id) => {
            let part = monitors::compile(id.kind, namespace, &id.name, &source.spec, context)?;
            Ok(Output { main_file: None, parts: vec![part] })
        }
    }
}

fn compile_main(source: &Source, namespace: &str, context: &Context) -> Result<Output, Faults> {
    let main: MainSource = serde_json::from_str(&source.spec).unwrap_or_default();
    let mut parts = vec![monitors::jobs_from(main.jobs)];
    if let Some(alerts) = main.alerts {
        parts.push(monitors::compile(MonitorKind::PrometheusRule, namespace, "narthex", &alerts.to_string(), context)?);
    }
    Ok(Output { main_file: Some(main.file), parts })
}

/// For a Secret of hand-written jobs that is not in a cluster. Returns its warnings, or all its faults.
pub fn check_additional(data: &Data, context: &Context) -> Result<Faults, Faults> {
    let (mut faults, mut warnings) = (Faults::default(), Faults::default());
    for part in compile_keys(data, context)?.parts {
        part.left_out().into_iter().for_each(|(_, found)| faults.extend(found.clone()));
        warnings.extend(part.warnings().cloned().unwrap_or_default());
    }
    faults.or(warnings)
}

fn compile_additional(source: &Source, context: &Context) -> Result<Output, Faults> {
    let data: Value = serde_json::from_str(&source.spec).unwrap_or_default();
    compile_keys(&Object::of(kinds::SECRET, json!({"data": data})).data(), context)
}

fn compile_keys(data: &Data, context: &Context) -> Result<Output, Faults> {
    let mut output = Output::default();
    let mut faults = Faults::default();
    let mut names = HashSet::new();
    for (key, content) in data {
        let compiled = monitors::compile_additional(content, context).map_err(|found| found.to_string());
        let Some(part) = faults.check(key, compiled) else { continue };
        for job in part.jobs() {
            if !names.insert(job.name().to_owned()) {
                faults.add(key, format!("another key also has a job named {:?}", job.name()));
            }
        }
        output.parts.push(part.in_file(key));
    }
    faults.or(output)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitors::{Lookup, Policy, Reference, Resolver};

    struct Nothing;

    impl Resolver for Nothing {
        fn get(&self, _: &Reference) -> Lookup {
            Lookup::Missing
        }
    }

    fn context() -> Context<'static> {
        Box::leak(Box::new(Policy::new("ns", &Default::default(), &Default::default()))).context("ns", &Nothing)
    }

    #[test]
    fn a_remote_write_without_its_secret_stops_no_other() {
        let login = json!({"credentials": {"name": "absent", "key": "token"}});
        let entries = [json!({"url": "http://a.test", "authorization": login}), json!({"url": "http://b.test"})];
        let RemoteWrite { entries, faults, .. } = remote_write(&entries, "ns", &context());
        assert_eq!(entries.iter().map(|entry| &entry["url"]).collect::<Vec<_>>(), ["http://b.test"]);
        assert!(faults.to_string().starts_with("prometheus.remoteWrite[0]"), "{faults}");
    }

    #[test]
    fn two_keys_of_hand_written_jobs_may_not_share_a_name() {
        let compiled = |second: &str| {
            let file = |job: &str| format!("[{{job_name: {job}}}]").into_bytes();
            let source = of_additional("mine", &[("a".into(), file("one")), ("b".into(), file(second))].into());
            let output = compile(&EntryId::Additional, &source, "ns", &context());
            output.map(|output| output.parts.len()).map_err(|faults| faults.to_string())
        };
        assert_eq!(compiled("two"), Ok(2));
        assert!(compiled("one").unwrap_err().starts_with("b: another key also has a job named"));
    }
}
