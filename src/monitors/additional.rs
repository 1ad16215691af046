//! Scrape jobs that the user writes by hand, in Prometheus's own format.

use std::collections::BTreeSet;

use serde_json::Value;

use super::compiled::{Builder, Compiled, ShardBy};
use super::fields::{Config, Dialect, Fields, Section};
use super::references::Scope;
use super::{Context, MAX_INPUT_BYTES, scrape_config};
use crate::fault::Faults;
use crate::syntax::{shown, yaml};

const ROOT: &str = "scrape_configs";
const RESERVED_NAMES: [&str; 4] = ["prometheus", "apiserver", "kubelet", "kubelet-cadvisor"];
const RESERVED_PREFIXES: [&str; 5] = ["narthex/", "serviceMonitor/", "podMonitor/", "probe/", "scrapeConfig/"];

/// Compiles a list of scrape configs, or a map that holds one under `scrape_configs`.
pub fn compile_additional(yaml: &[u8], context: &Context) -> Result<Compiled, Faults> {
    let (typed, written) = read(yaml).map_err(|problem| Faults::one(ROOT, problem))?;
    let scope = Scope::new(context, "");
    let (mut faults, mut out, mut names) = (Faults::default(), Builder::default(), BTreeSet::new());
    for (index, (typed, written)) in jobs(&typed)?.iter().zip(jobs(&written)?).enumerate() {
        Fields::read(written, &format!("{ROOT}[{index}]"), Dialect::Native, &mut faults, |job| {
            job.require("job_name");
            let name = job.text("job_name").unwrap_or_default();
            if RESERVED_NAMES.contains(&name) || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                job.fault("job_name", format!("{} is reserved for Narthex's jobs; choose another", shown(name)));
            } else if !name.is_empty() && !names.insert(name) {
                job.fault("job_name", format!("{} appears twice; rename one", shown(name)));
            }
            let mut config = scrape_config::job(job, None, &scope);
            config.put("scrape_failure_log_file", scope.file(job, "scrape_failure_log_file"));
            pass_other_discovery(job, typed, &mut config);
            out.add_job(name, ShardBy::Address, || config);
        });
    }
    out.finish(ROOT, faults)
}

/// The document twice: with typed scalars, and with each as the text that was written.
fn read(bytes: &[u8]) -> Result<(Value, Value), String> {
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(format!("is larger than {} MiB; move some jobs to ScrapeConfigs", MAX_INPUT_BYTES >> 20));
    }
    let mut documents = yaml::documents(bytes)?;
    match documents.pop() {
        None => Ok((Value::Null, Value::Null)),
        Some(typed) if documents.is_empty() => yaml::as_written(bytes, &typed).map(|written| (typed, written)),
        Some(_) => Err("holds several YAML documents; merge them into one list".into()),
    }
}

fn jobs(document: &Value) -> Result<&[Value], Faults> {
    let list = match document.as_object() {
        Some(fields) if fields.len() == 1 => fields.get(ROOT).unwrap_or(document),
        _ => document,
    };
    match list {
        Value::Array(jobs) => Ok(jobs),
        Value::Null => Ok(&[]),
        _ => Err(Faults::one(ROOT, "must be a list of jobs, or a map whose only key is scrape_configs")),
    }
}

/// We don't know these kinds' fields, so they keep the types that YAML gives them, and Prometheus has the last word.
fn pass_other_discovery(job: &mut Fields, typed: &Value, config: &mut Config) {
    for key in job.unread().into_iter().filter(|key| key.ends_with("_sd_configs") && !key.contains(char::is_uppercase))
    {
        job.raw(key);
        match &typed[key] {
            Value::Array(entries) if entries.iter().all(Value::is_object) => config.put(key, entries.clone()),
            _ => job.fault(key, "must be a list of maps"),
        }
    }
}
