//! Printing for people and for scripts.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::process::ExitCode;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use tonic_types::StatusExt;

use crate::api::convert::to_full_json;
use crate::api::proto::v1::{ClusterStatus, InstallState};
use crate::monitors::routing::matchers;
use crate::syntax::yaml;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

/// Ends the text with one newline. A closed pipe, as after `| head`, is no error.
pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text.trim_end_matches('\n'));
}

/// The same on standard error.
pub fn print_aside(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text.trim_end_matches('\n'));
}

pub fn data(format: Format, json: &Value) {
    print(&match format {
        Format::Json => format!("{json:#}"),
        Format::Yaml => yaml::to_string(json),
    });
}

/// Prints a reply in the chosen format, or else as `for_people` puts it.
pub fn reply<M: prost::Name>(
    format: Option<Format>,
    message: &M,
    for_people: impl FnOnce(&M) -> String,
) -> anyhow::Result<()> {
    match format {
        Some(format) => data(format, &to_full_json(message)?),
        None => print(&for_people(message)),
    }
    Ok(())
}

/// Monitors' authors write some of what is shown, and must not be able to drive the terminal.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> =
        [header.map(String::from)].into_iter().chain(rows).map(|row| row.map(|cell| plain(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default());
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:0$}", width.min(1000))).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn ago(time: &str) -> String {
    let Ok(time) = time.parse::<Timestamp>() else { return "never".into() };
    match Timestamp::now().duration_since(time).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s ago"),
        seconds @ ..7200 => format!("{}m ago", seconds / 60),
        seconds @ ..172_800 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

/// As in a selector, by name.
pub fn labels(labels: &HashMap<String, String>) -> String {
    let sorted = BTreeMap::from_iter(labels).into_iter();
    Vec::from_iter(sorted.map(|(name, value)| matchers::written(name, "=", value))).join(", ")
}

/// Prints what a list leaves out. A script must not take a list without some shard for the whole.
pub fn gaps(notes: &[String], is_partial: bool) -> ExitCode {
    notes.iter().for_each(|note| print_aside(&format!("note: {}", plain(note))));
    if is_partial { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// An error as a sentence, with one line for each bad field.
pub fn error(error: &anyhow::Error) -> String {
    let fields: Vec<String> =
        match (error.downcast_ref::<tonic::Status>(), error.downcast_ref::<crate::fault::Faults>()) {
            (Some(status), _) => match status.get_details_bad_request() {
                Some(details) if details.field_violations.len() > 1 => details
                    .field_violations
                    .iter()
                    .map(|violation| format!("{}: {}", violation.field, violation.description))
                    .collect(),
                _ => return plain(status.message()),
            },
            (_, Some(faults)) => faults.iter().map(ToString::to_string).collect(),
            _ => {
                let mut causes: Vec<_> = error.chain().map(ToString::to_string).collect();
                causes.dedup();
                return causes.join(": ");
            }
        };
    fields.iter().fold("these fields are invalid".into(), |text, field| format!("{text}\n  {}", plain(field)))
}

pub fn state_name(status: &ClusterStatus) -> &'static str {
    match status.state() {
        InstallState::Unspecified => "Unknown",
        InstallState::NotInstalled => "NotInstalled",
        InstallState::Updating => "Updating",
        InstallState::Installed => "Installed",
        InstallState::Uninstalling => "Uninstalling",
    }
}

/// The problems that no component's own line shows.
pub fn other_problems(status: &ClusterStatus) -> impl Iterator<Item = &String> {
    let is_shown = |problem: &str| {
        status.components.iter().any(|component| problem == format!("{}: {}", component.name, component.message))
    };
    status.problems.iter().filter(move |problem| !is_shown(problem))
}
