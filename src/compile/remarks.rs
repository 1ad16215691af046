//! What the compiler has to say of entries that are in the config.

use std::collections::BTreeMap;

use super::entry::{EntryId, Output, Version};
use crate::fault::Faults;
use crate::monitors::Compiled;

#[derive(Default)]
pub struct Remarks {
    /// What won't do as its author expects. Those of the main entry are the remote writes'.
    pub warnings: BTreeMap<EntryId, Vec<String>>,
    /// Of the remote writes that are left out.
    pub remote_writes: Faults,
    /// Of the remote reads, existing Alertmanagers, built-in jobs and scrape classes that are left out.
    pub connections: Faults,
    /// Of the hand-written jobs that are left out.
    pub jobs: Faults,
}

/// An object can repeat one mistake in each of its rules.
const MOST_WARNINGS: usize = 10;

impl Remarks {
    /// `waived` are the faults that only don't count because the version already runs.
    pub(super) fn note(&mut self, id: &EntryId, output: Option<&Output>, waived: Option<&Faults>) {
        let parts = output.map_or(&[][..], |output| &output.parts);
        match id {
            EntryId::Main => return,
            EntryId::Additional => self.jobs = left_out(parts),
            EntryId::Monitor(_) => {}
        }
        let waived = waived.map(|faults| format!("it keeps running, but would now be rejected: {faults}"));
        let warnings = parts.iter().filter_map(Compiled::warnings).flat_map(Faults::iter).map(ToString::to_string);
        self.warn(id, waived.into_iter().chain(warnings));
    }

    pub(super) fn warn(&mut self, id: &EntryId, warnings: impl Iterator<Item = String>) {
        let warnings = Vec::from_iter(warnings.take(MOST_WARNINGS));
        if warnings.is_empty() {
            self.warnings.remove(id);
        } else {
            self.warnings.insert(id.clone(), warnings);
        }
    }
}

fn left_out(parts: &[Compiled]) -> Faults {
    let mut all = Faults::default();
    parts.iter().filter_map(Compiled::left_out).for_each(|(_, faults)| all.extend(faults.clone()));
    all
}

/// A version may leave out a faulty hand-written job, unless that job runs. Then the last good version stays.
pub(super) fn if_it_stops_no_job(version: Version, running: Option<&Version>) -> Result<Version, Faults> {
    let parts = &version.output.parts;
    let mut names = parts.iter().filter_map(Compiled::left_out).flat_map(|(names, _)| names);
    let has_job = |version: &Version, name: &str| {
        version.output.parts.iter().flat_map(Compiled::jobs).any(|job| job.name() == name)
    };
    // Of two jobs with one name, the first goes on.
    let is_stopped = |name: &String| running.is_some_and(|running| has_job(running, name)) && !has_job(&version, name);
    if names.any(is_stopped) { Err(left_out(parts)) } else { Ok(version) }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::compile::sources;
    use crate::monitors::{Policy, Unchecked};

    fn version(jobs: &str) -> Version {
        let source = sources::of_additional("mine", &[("key".into(), jobs.into())].into());
        let policy = Policy::new("ns", &Default::default(), &Default::default());
        let output = sources::compile(&EntryId::Additional, &source, "ns", &policy.context("ns", &Unchecked));
        Version::new(Arc::new(source), output.unwrap())
    }

    #[test]
    fn a_faulty_job_is_left_out_only_if_it_does_not_run() {
        let edited = || version("[{job_name: a}, {job_name: b, scheme: ftp}]");
        let kept = if_it_stops_no_job(edited(), Some(&version("[{job_name: a}]"))).ok().unwrap();
        let mut remarks = Remarks::default();
        remarks.note(&EntryId::Additional, Some(&kept.output), None);
        assert!(remarks.jobs.to_string().starts_with("key: scrape_configs[1].scheme"), "{}", remarks.jobs);
        let twice = || version("[{job_name: a}, {job_name: a}]");
        assert!(if_it_stops_no_job(twice(), Some(&twice())).is_ok());
        assert_eq!(if_it_stops_no_job(edited(), Some(&version("[{job_name: b}]"))).err(), Some(remarks.jobs));
    }
}
