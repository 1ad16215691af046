//! The step `targets`: whether each job has some, whether they are up, and whether another job has them too.

use std::collections::HashMap;

use super::drops::{self, Dropping};
use super::{Step, Subject, limits};
use crate::k8s::pod_client::PodError;
use crate::model::clip;
use crate::monitors::{Job, LACKS_FILE, Limits, MonitorId, MonitorReport};
use crate::ops::Ops;
use crate::ops::survey::{Target, Witnesses};

const STEP: &str = "targets";
/// Each takes a request, and a replay of its relabelings.
const MOST_JOBS_REPLAYED: usize = 20;

/// Two jobs with one target.
#[derive(Debug, PartialEq)]
struct Overlap {
    detail: String,
    /// Their series differ at most in a few labels, so no query tells them apart.
    shares_job_label: bool,
}

impl Ops {
    /// Adds to the report's warnings what doesn't fail the step.
    pub(super) async fn target_step(
        &self,
        witnesses: &Witnesses,
        subject: &Subject<'_>,
        report: &mut MonitorReport,
    ) -> Result<Step, PodError> {
        let (mut own, mut dropped) = (Vec::new(), None);
        let pools = subject.preview.pools(std::slice::from_ref(&report.id));
        for (index, job) in subject.preview.jobs_of(&report.id).enumerate() {
            let pool = pools.of(job.name());
            let mut targets = self.targets(witnesses, Some(pool), &pools, subject.audience).await?;
            targets.retain(|target| target.scrape_pool == job.name());
            let mut dropping = None;
            if targets.is_empty() || (dropped.is_none() && index < MOST_JOBS_REPLAYED) {
                let mut remembered = self.dropped_targets(witnesses, pool, subject.audience).await?;
                remembered.retain(|labels| subject.audience.sees_dropped(labels));
                let classes = &subject.preview.stack().spec.monitors.scrape_classes;
                let written = drops::written_rules(report.id.kind, subject.spec, index, classes, subject.audience);
                let find = || drops::find(&job.config(), &written, &subject.candidates, remembered, &targets);
                dropping = tokio::task::block_in_place(find);
            }
            if targets.is_empty() {
                return Ok(no_targets(job.name(), dropping, subject, &report.warnings));
            } else if let Some(failure) = unhealthy(job, &targets, subject.preview.limits_of(&report.id)) {
                return Ok(failure);
            }
            dropped = dropped.or(dropping);
            own.extend(targets);
        }
        // So that an overlap names a neighbour, and not its pool.
        let is_near = |id: &MonitorId| id.namespace == report.id.namespace && subject.audience.sees(id);
        let pools = self.pools_of(&subject.preview.stack(), is_near).await.unwrap_or(pools);
        match self.targets(witnesses, None, &pools, subject.audience).await.map(|all| overlap(&own, &all)) {
            Ok(Some(Overlap { detail, shares_job_label: true })) => {
                let fix = "Sums count it twice. Remove one of the two; prometheus.scrape switches a built-in job off";
                return Ok(Step::failed(STEP, detail, fix));
            }
            Ok(found) => report.warnings.extend(found.map(|overlap| overlap.detail)),
            Err(why) => report.warnings.push(format!("whether other jobs scrape these targets is unknown: {why}")),
        }
        let dropped = dropped.map(|dropping| format!(". {}", dropping.detail)).unwrap_or_default();
        Ok(Step::passed(STEP, format!("{0} of {0} targets are up{dropped}", own.len())))
    }
}

fn no_targets(job: &str, dropping: Option<Dropping>, subject: &Subject, warnings: &[String]) -> Step {
    let place = subject.audience.place();
    // Prometheus can't even begin a job whose CA or certificate is missing.
    let lacks_file = warnings.iter().find(|warning| warning.contains(LACKS_FILE));
    let (why, fix) = if let Some(Dropping { detail, fix }) = dropping {
        (detail, fix.to_owned())
    } else if let Some(warning) = lacks_file {
        (warning.clone(), "Correct that. Prometheus's log has its own error".into())
    } else if let Some((why, fix)) = subject.candidates.lack.clone() {
        (why, fix)
    } else {
        let fix = "Check that its discovery finds something; Prometheus's log has any error. New targets take 5 s";
        return Step::failed(STEP, format!("job {job} has no targets{place}"), fix);
    };
    Step::failed(STEP, format!("job {job} has no targets{place}. {why}"), fix)
}

fn unhealthy(compiled: &Job, targets: &[Target], enforced: &Limits) -> Option<Step> {
    let job = compiled.name();
    let down = Vec::from_iter(targets.iter().filter(|target| target.is_down()));
    if let Some(first) = down.first() {
        let (instance, error) = (&first.labels.instance, without_queries(&first.last_error));
        let counts = format!("{} of {} targets of job {job} are down", down.len(), targets.len());
        let detail = format!("{counts}. {instance}: {}", clip(&error, 500));
        return Some(match limits::hit(&error, &compiled.config(), enforced) {
            Some((limit, fix)) => Step::failed(STEP, format!("{detail}. {limit}"), fix),
            None => Step::failed(STEP, detail, scrape_fix(&error)),
        });
    }
    let detail = format!("job {job} has targets that were not scraped yet");
    (!targets.iter().all(Target::is_up)).then(|| Step::failed(STEP, detail, "Wait for one scrape interval"))
}

fn overlap(own: &[Target], all: &[Target]) -> Option<Overlap> {
    let by_url: HashMap<_, _> = own.iter().map(|target| (&target.scrape_url, target)).collect();
    let pairs = all.iter().filter_map(|other| Some((*by_url.get(&other.scrape_url)?, other)));
    let pairs = pairs.filter(|(own, other)| own.scrape_pool != other.scrape_pool);
    let (own, other) = pairs.min_by_key(|(own, other)| own.labels.job != other.labels.job)?;
    let url = clip(own.scrape_url.split('?').next().unwrap_or_default(), 200);
    Some(Overlap {
        detail: format!("jobs {} and {} both scrape {url}", own.scrape_pool, clip(&other.scrape_pool, 300)),
        shares_job_label: own.labels.job == other.labels.job,
    })
}

/// Scrape errors quote the URL, whose parameters may hold a token.
pub fn without_queries(error: &str) -> String {
    let cut = |part: &str| {
        part.split_once('?').filter(|(url, _)| url.contains("://")).map_or(part, |(url, _)| url).to_owned()
    };
    error.split('"').map(cut).collect::<Vec<_>>().join("\"")
}

pub fn scrape_fix(error: &str) -> &'static str {
    let fixes = [
        (
            "connection refused",
            "Nothing listens there. Check the port, and that the program doesn't listen on loopback only",
        ),
        ("no such file", "The monitor names a file that the pod doesn't have. Refer to a Secret instead"),
        ("HTTP response to HTTPS", "The target speaks plain HTTP. Set scheme to http"),
        ("x509", "Give the target's CA and name in tlsConfig"),
        ("status 400", "The target may expect HTTPS. Check scheme and params"),
        ("status 401", "The target wants credentials. Check basicAuth or authorization"),
        ("status 403", "The target refuses these credentials"),
        ("status 404", "Check the metrics path"),
        ("deadline exceeded", "Check NetworkPolicies, or raise scrapeTimeout"),
        ("limit", "The target exceeds one of the monitor's limits. Raise it, or drop series"),
    ];
    fixes.into_iter().find(|(sign, _)| error.contains(sign)).map_or("Check the target's own log", |(_, fix)| fix)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::survey::TargetLabels;

    fn target(pool: &str, job: &str, url: &str) -> Target {
        let labels = TargetLabels { job: job.into(), ..TargetLabels::default() };
        Target { scrape_pool: pool.into(), scrape_url: url.into(), labels, ..Target::default() }
    }

    #[test]
    fn another_job_with_the_same_url_is_named_without_its_parameters() {
        let own = || target("own", "a", "http://a/metrics?token=hunter2");
        let beside = |others: Vec<Target>| overlap(&[own()], &Vec::from_iter(others.into_iter().chain([own()])));
        assert_eq!(beside(vec![target("other", "a", "http://a/metrics")]), None);
        let twin = |pool, job| target(pool, job, &own().scrape_url);
        assert!(!beside(vec![twin("other", "b")]).unwrap().shares_job_label);
        let detail = "jobs own and worse both scrape http://a/metrics".into();
        assert_eq!(
            beside(vec![twin("other", "b"), twin("worse", "a")]),
            Some(Overlap { detail, shares_job_label: true })
        );
    }
}
