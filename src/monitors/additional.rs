//! Scrape jobs that the user writes by hand, in Prometheus's own format.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::compiled::{Builder, Compiled, ShardBy};
use super::fields::{Config, Dialect, Fields, Section};
use super::references::Scope;
use super::{Context, MAX_INPUT_BYTES, scrape_config};
use crate::fault::Faults;
use crate::syntax::version::PAST_KNOWN;
use crate::syntax::{shown, yaml};

const ROOT: &str = "scrape_configs";
const BUILT_IN_NAMES: [&str; 4] = ["prometheus", "apiserver", "kubelet", "kubelet-cadvisor"];
const RESERVED_PREFIXES: [&str; 5] = ["narthex/", "serviceMonitor/", "podMonitor/", "probe/", "scrapeConfig/"];

/// Compiles a list of scrape configs, or a map that holds one under `scrape_configs`. A job with a fault is left out,
/// and the others are kept. Only a fault that no job's name goes with fails the whole.
pub fn compile_additional(yaml: &[u8], context: &Context) -> Result<Compiled, Faults> {
    let (typed, written) = read(yaml).map_err(|problem| Faults::one(ROOT, problem))?;
    let scope = Scope::new(context, "");
    let (mut faults, mut out, mut names) = (Faults::default(), Builder::default(), BTreeSet::new());
    let (mut left_out, mut is_whole_at_fault) = (Vec::new(), false);
    for (index, (typed, written)) in jobs(&typed)?.iter().zip(jobs(&written)?).enumerate() {
        let mut found = Faults::default();
        let job = Fields::read(written, &format!("{ROOT}[{index}]"), Dialect::Native, &mut found, |job| {
            let name = read_name(job, &mut names);
            let config = read_job(job, typed, &scope);
            name.map(|name| apart_from_built_in(name, config))
        });
        match job.flatten() {
            Some((name, config)) if found.is_empty() => out.add_job(&name, ShardBy::Address, || config),
            Some((name, _)) => left_out.push(name),
            None => is_whole_at_fault = true,
        }
        faults.extend(found);
    }
    if is_whole_at_fault || scope.budget.is_overdrawn() {
        return Err(faults);
    }
    Ok(out.finish(ROOT, Faults::default())?.with_warnings(scope.into_warnings()).without(left_out, faults))
}

fn read_name<'a>(job: &mut Fields<'a>, taken: &mut BTreeSet<&'a str>) -> Option<&'a str> {
    job.require("job_name");
    let name = job.text("job_name")?;
    if RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        job.fault("job_name", format!("{} is reserved for Narthex's jobs; choose another", shown(name)));
    } else if !taken.insert(name) {
        job.fault("job_name", format!("{} appears twice; rename one", shown(name)));
    }
    Some(name)
}

fn read_job(job: &mut Fields, typed: &Value, scope: &Scope) -> Config {
    let mut config = scrape_config::job(job, None, scope);
    config.put("scrape_failure_log_file", scope.file(job, "scrape_failure_log_file"));
    pass_other_discovery(job, typed, scope, &mut config);
    if scope.context.version >= PAST_KNOWN {
        for key in job.unread().into_iter().filter(|key| !key.contains(char::is_uppercase)) {
            job.raw(key);
            config.insert(key.into(), typed[key].clone());
        }
    }
    config
}

/// Prometheus refuses two jobs of one name. So one that is called like a built-in job gets another, and keeps its own
/// in the `job` label.
fn apart_from_built_in(name: &str, mut config: Config) -> (String, Config) {
    if !BUILT_IN_NAMES.contains(&name) {
        return (name.into(), config);
    }
    let own = format!("narthex/additional/{name}");
    let mut rules = vec![json!({"source_labels": ["job"], "regex": own, "target_label": "job", "replacement": name})];
    rules.extend(config.field("relabelConfigs").and_then(Value::as_array).into_iter().flatten().cloned());
    config.put("relabelConfigs", rules);
    (own, config)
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
fn pass_other_discovery(job: &mut Fields, typed: &Value, scope: &Scope, config: &mut Config) {
    for key in job.unread().into_iter().filter(|key| key.ends_with("_sd_configs") && !key.contains(char::is_uppercase))
    {
        job.raw(key);
        match &typed[key] {
            Value::Array(entries) if entries.iter().all(Value::is_object) => config.put(key, entries.clone()),
            _ => job.fault(key, "must be a list of maps"),
        }
        files_in(&typed[key]).into_iter().for_each(|path| scope.check_file(job, key, path));
    }
}

fn files_in(value: &Value) -> Vec<&str> {
    let fields = value.as_object().into_iter().flatten();
    let own = fields.clone().filter(|(key, _)| key.ends_with("_file")).filter_map(|(_, path)| path.as_str());
    let inner = fields.map(|(_, inner)| inner).chain(value.as_array().into_iter().flatten());
    own.filter(|path| !path.is_empty()).chain(inner.flat_map(files_in)).collect()
}
