//! The result of a compile: text that is ready to deliver.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::Config;
use super::job_text::JobText;
use crate::fault::Faults;
use crate::syntax::yaml;

pub const MAX_BYTES: usize = 512 << 10;
/// At least what [`Job::write`] adds to a job's own text.
const MOST_ADDED_BYTES: usize = 320;
pub(super) const ITEM: &str = "- ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

/// The label whose hash decides a target's shard. Its serde names are a stored format.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShardBy {
    Address,
    /// All of a Probe's targets have the prober's address.
    ProbedTarget,
}

/// One scrape job. Its text holds credentials. Its serde names are a stored format.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    name: Box<str>,
    /// Flow YAML that stops inside its last field, `relabel_configs`, where the sharding steps go.
    open_text: JobText,
    shard_by: ShardBy,
}

impl Job {
    fn new(name: &str, mut config: Config, shard_by: ShardBy) -> Self {
        let relabelings = config.remove("relabel_configs").filter(Value::is_array);
        config.insert("job_name".into(), name.into());
        let mut text = yaml::to_flow(&config.into());
        text.pop();
        text.push_str(",relabel_configs: ");
        text.push_str(&yaml::to_flow(&relabelings.unwrap_or(Value::Array(Vec::new()))));
        text.pop();
        Self { name: name.into(), open_text: JobText::new(&text), shard_by }
    }

    /// Another job that is sharded like this one.
    pub(super) fn with_text(&self, name: &str, open_text: &str) -> Self {
        Self { name: name.into(), open_text: JobText::new(open_text), shard_by: self.shard_by }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn open_text(&self) -> String {
        self.open_text.to_string()
    }

    pub fn shard_by(&self) -> ShardBy {
        self.shard_by
    }

    /// The job as Prometheus reads it, without the sharding steps. It holds credentials.
    pub fn config(&self) -> Value {
        let documents = yaml::documents(format!("{}]}}", self.open_text).as_bytes());
        documents.ok().and_then(|mut documents| documents.pop()).unwrap_or_default()
    }

    /// Appends the job as one item of a `scrape_configs` list, on one line.
    pub fn write(&self, shard: Shard, out: &mut String) {
        let _ = write!(out, "{ITEM}{}", self.open_text);
        if shard.count > 1 {
            let Shard { index, count } = shard;
            let comma = if out.ends_with('[') { "" } else { "," };
            let label = match self.shard_by {
                ShardBy::Address => "__address__",
                ShardBy::ProbedTarget => "__param_target",
            };
            let _ = write!(
                out,
                "{comma}{{source_labels: [{label},__tmp_hash],regex: \"(.+);\",target_label: __tmp_hash}},\
                 {{action: hashmod,source_labels: [__tmp_hash],modulus: {count},target_label: __tmp_hash}},\
                 {{action: keep,source_labels: [__tmp_hash,__tmp_disable_sharding],regex: \"{index};|.+;.+\"}}"
            );
        }
        out.push_str("]}\n");
    }

    fn size(&self) -> usize {
        self.open_text.len() + MOST_ADDED_BYTES
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Its serde names are a stored format.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compiled {
    jobs: Box<[Job]>,
    rule_file: Option<Box<str>>,
    rule_count: usize,
    /// Known only just after a compile. Most objects have none.
    #[serde(skip)]
    notes: Option<Box<Notes>>,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Notes {
    warnings: Faults,
    /// The hand-written jobs that are left out for their faults.
    left_out: Vec<String>,
    faults_of_left_out: Faults,
}

/// What it takes to read a [`Compiled`] back from the files that it was written to. This is a stored format: each
/// job's name, the length of its open text and how it is sharded, and then the number of rules in the rule file.
#[derive(Serialize, Deserialize)]
pub struct Outline(Vec<(Box<str>, usize, ShardBy)>, Option<usize>);

impl Outline {
    pub fn job_names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, ..)| &**name)
    }
}

impl Compiled {
    pub fn outline(&self) -> Outline {
        let jobs = self.jobs.iter().map(|job| (job.name.clone(), job.open_text.len(), job.shard_by));
        Outline(jobs.collect(), self.rule_file.as_ref().map(|_| self.rule_count))
    }

    /// Takes one of the `lines` for each job. The caller must check the result, since the files may have been edited.
    pub fn read_back<'a>(outline: Outline, lines: impl Iterator<Item = &'a str>, rule_file: Option<&str>) -> Self {
        let Outline(jobs, rule_count) = outline;
        let job = |((name, length, shard_by), line): ((Box<str>, usize, ShardBy), &str)| {
            let open_text = line.strip_prefix(ITEM).and_then(|item| item.get(..length));
            Job { name, open_text: JobText::new(open_text.unwrap_or_default()), shard_by }
        };
        Self {
            jobs: jobs.into_iter().zip(lines).map(job).collect(),
            rule_file: rule_count.and(rule_file).map(Into::into),
            rule_count: rule_count.unwrap_or_default(),
            notes: None,
        }
    }

    /// Each job is its name, its open text and how it is sharded.
    #[cfg(test)]
    pub fn literal(jobs: &[(&str, &str, ShardBy)], rule_file: Option<&str>, rule_count: usize) -> Self {
        let jobs = jobs.iter().map(|&(name, text, shard_by)| Job {
            name: name.into(),
            open_text: JobText::new(text),
            shard_by,
        });
        Self { jobs: jobs.collect(), rule_file: rule_file.map(Into::into), rule_count, notes: None }
    }

    pub(super) fn with_warnings(mut self, warnings: Faults) -> Self {
        if !warnings.is_empty() {
            self.notes.get_or_insert_default().warnings = warnings;
        }
        self
    }

    pub(super) fn without(mut self, jobs: Vec<String>, faults: Faults) -> Self {
        if !faults.is_empty() {
            let notes = self.notes.get_or_insert_default();
            (notes.left_out, notes.faults_of_left_out) = (jobs, faults);
        }
        self
    }

    /// Makes its notes say which of several files they are about.
    pub fn in_file(mut self, name: &str) -> Self {
        for faults in self.notes.iter_mut().flat_map(|notes| [&mut notes.warnings, &mut notes.faults_of_left_out]) {
            let mut named = Faults::default();
            faults.iter().for_each(|fault| named.add(name, fault.to_string()));
            *faults = named;
        }
        self
    }

    /// What runs, and won't do what its author expects.
    pub fn warnings(&self) -> Option<&Faults> {
        self.notes.as_ref().map(|notes| &notes.warnings).filter(|warnings| !warnings.is_empty())
    }

    /// The names of the jobs that are left out, and why.
    pub fn left_out(&self) -> Option<(&[String], &Faults)> {
        let notes = self.notes.as_ref().filter(|notes| !notes.left_out.is_empty())?;
        Some((&notes.left_out, &notes.faults_of_left_out))
    }

    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// A whole rule file, if the object has any rule groups.
    pub fn rule_file(&self) -> Option<&str> {
        self.rule_file.as_deref()
    }

    pub fn rule_count(&self) -> usize {
        self.rule_count
    }

    /// An upper bound on the bytes that one shard's copy takes.
    pub fn size(&self) -> usize {
        self.jobs.iter().map(Job::size).sum::<usize>() + self.rule_file().map_or(0, str::len)
    }
}

/// Wraps scrape configs of our own, unchecked, so that they shard like the rest.
pub fn jobs_from(configs: Vec<Value>) -> Compiled {
    let jobs = configs.into_iter().filter_map(|config| {
        let Value::Object(config) = config else { return None };
        let name = config.get("job_name")?.as_str()?.to_owned();
        Some(Job::new(&name, config, ShardBy::Address))
    });
    Compiled { jobs: jobs.collect(), ..Compiled::default() }
}

/// Collects one object's output, and stops growing at the size limit.
#[derive(Default)]
pub struct Builder {
    jobs: Vec<Job>,
    rule_file: Option<Box<str>>,
    rule_count: usize,
    size: usize,
}

impl Builder {
    /// `config` is not called past the limit, since it may copy large parts that the object's jobs share.
    pub fn add_job(&mut self, name: &str, shard_by: ShardBy, config: impl FnOnce() -> Config) {
        if self.size <= MAX_BYTES {
            let job = Job::new(name, config(), shard_by);
            self.size += job.size();
            self.jobs.push(job);
        }
    }

    pub fn set_rules(&mut self, file: String, count: usize) {
        self.size += file.len();
        (self.rule_file, self.rule_count) = (Some(file.into()), count);
    }

    pub fn finish(self, path: &str, mut faults: Faults) -> Result<Compiled, Faults> {
        if self.size > MAX_BYTES {
            faults.add(path, too_large());
        }
        faults.or(Compiled {
            jobs: self.jobs.into(),
            rule_file: self.rule_file,
            rule_count: self.rule_count,
            notes: None,
        })
    }
}

pub fn too_large() -> String {
    format!("compiles to more than {} KiB; split it", MAX_BYTES >> 10)
}
