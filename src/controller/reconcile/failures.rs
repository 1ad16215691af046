//! Which errors of a pass belong in the status. Retrying alone would leave it saying nothing, for ever.

use std::collections::HashMap;

use tokio::time::Instant;

use crate::k8s::Error;
use crate::k8s::retry::Outage;
use crate::model::status::Problem;

/// The parts of a pass that fail independently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// Any of the steps.
    Converging,
    History,
    Credentials,
    Status,
}

#[derive(Debug, PartialEq)]
pub enum Failure {
    /// A retry may mend it.
    Passing,
    Reported(Problem),
}

#[derive(Default)]
pub struct Failures(HashMap<Work, Outage>);

impl Failures {
    pub fn end(&mut self, work: Work) {
        self.0.remove(&work);
    }

    /// A missing permission is reported at once, and any other error when it has lasted.
    pub fn judge(&mut self, work: Work, error: &Error, now: Instant) -> Failure {
        let has_lasted = self.0.entry(work).or_default().failed(now);
        let cause = if error.code() == Some(403) {
            Problem::stalled("spec", "Forbidden", format!("Kubernetes refused Narthex: {error}"))
        } else if has_lasted {
            Problem::waiting("spec", "Retrying", format!("a request keeps failing: {error}"))
        } else {
            return Failure::Passing;
        };
        let (component, reason, effect) = match work {
            Work::Converging => return Failure::Reported(cause),
            Work::History => ("history", "HistoryFailing", "revisions are not recorded or trimmed"),
            Work::Credentials => ("credentials", "CredentialsFailing", "credentials are not adopted or collected"),
            Work::Status => ("spec", cause.reason, "the status is out of date"),
        };
        let message = format!("{effect}, because {}", cause.message);
        Failure::Reported(Problem { severity: cause.severity, component: component.into(), reason, message })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn reason(failures: &mut Failures, work: Work, code: u16, now: Instant) -> Option<&'static str> {
        let error = Error::Refused { code, reason: String::new(), message: "the cause".into() };
        let Failure::Reported(problem) = failures.judge(work, &error, now) else { return None };
        assert!(problem.message.ends_with(": the cause"), "{problem:?}");
        Some(problem.reason)
    }

    #[test]
    fn every_kind_of_work_reports_a_refusal_at_once_and_an_outage_once_it_lasts() {
        let start = Instant::now();
        for (work, refused, lasting) in [
            (Work::Converging, "Forbidden", "Retrying"),
            (Work::History, "HistoryFailing", "HistoryFailing"),
            (Work::Credentials, "CredentialsFailing", "CredentialsFailing"),
            (Work::Status, "Forbidden", "Retrying"),
        ] {
            let failures = &mut Failures::default();
            assert_eq!(reason(failures, work, 500, start), None);
            assert_eq!(reason(failures, work, 403, start), Some(refused));
            assert_eq!(reason(failures, work, 500, start + Duration::from_secs(21)), Some(lasting));
        }
    }

    #[test]
    fn the_success_of_one_does_not_hide_the_outage_of_another() {
        let (failures, start) = (&mut Failures::default(), Instant::now());
        reason(failures, Work::History, 500, start);
        reason(failures, Work::Converging, 500, start);
        failures.end(Work::Converging);
        let later = start + Duration::from_secs(21);
        assert_eq!(reason(failures, Work::History, 500, later), Some("HistoryFailing"));
        assert_eq!(reason(failures, Work::Converging, 500, later), None);
    }
}
