//! `narthex check`: the server's validation, on files.

mod judge;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use bytes::BufMut;
use serde_json::Value;

use self::judge::{Cluster, judge};
use super::{files, output};
use crate::model::object::text;
use crate::model::{clip, kinds};

#[derive(clap::Args)]
pub struct Args {
    /// YAML or JSON. "-" reads standard input. With one MonitoringCluster among them, monitors are checked for it
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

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
    /// The one MonitoringCluster among the objects, if it is valid.
    cluster: Option<Cluster>,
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
        match judge(&mut object, inputs.cluster.as_ref()) {
            None => skipped += 1,
            Some(Ok(notes)) => {
                notes.iter().for_each(|note| say(&format!("note: {note}")));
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
                self.cluster = (self.clusters == 1).then(|| Cluster::read(&object)).flatten();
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

fn name_of(object: &Value) -> String {
    let parts = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]].map(text);
    parts.into_iter().filter(|part| !part.is_empty()).map(|part| clip(part, MAX_NAME)).collect::<Vec<_>>().join("/")
}
