//! Whether the bucket works. Thanos stays ready without it, and its metrics don't tell a wrong key from a missing
//! bucket. The Compactor lists the bucket every minute, so the end of its log does.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use crate::mirror::Mirror;
use crate::mirror::store::Live;
use crate::model::component::Component;
use crate::model::credentials::Credentials;
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::model::{clip, kinds};
use crate::render::Stack;

const COMPACTOR: &str = Component::ThanosCompactor.name();
const STORE: &str = Component::ThanosStore.name();

const WHILE_SETTLED: Duration = Duration::from_secs(30);
const WHILE_UNSETTLED: Duration = Duration::from_secs(3);
const DEADLINE: Duration = Duration::from_secs(3);

const LISTED: &str = "successfully synchronized block metadata";
/// A listing failed, or the client did, which for Azure and Swift signs in at start.
const FAILED: [&str; 2] = ["iter bucket", "client.NewBucket"];
/// In lower case, as S3, GCS, Azure and Swift word them.
const MISSING: [&str; 5] =
    ["bucket does not exist", "bucket doesn't exist", "nosuchbucket", "containernotfound", "container not found"];
const DENIED: [&str; 12] = [
    "signature we calculated",
    "access key id",
    "access denied",
    "accessdenied",
    "token has expired",
    "invalid_grant",
    "error 401",
    "error 403",
    "authenticationfailed",
    "authorizationpermissionmismatch",
    "authorization failed",
    "operation forbidden",
];

#[derive(Default)]
pub struct BucketWatch {
    /// The uid of the pod whose log was read, and when.
    read: Option<(String, Instant)>,
    problem: Option<Problem>,
}

impl BucketWatch {
    /// Adds what is wrong with the bucket, in place of its symptoms. Returns when to come back.
    pub async fn check(
        &mut self,
        mirror: &Mirror,
        stack: &Stack<'_>,
        credentials: &Credentials,
        problems: &mut Vec<Problem>,
    ) -> Option<Duration> {
        let (Some(pod), Some(bucket)) = (current_compactor(mirror, stack), stack.spec.storage.bucket()) else {
            *self = Self::default();
            return None;
        };
        let pause = if problems.iter().any(is_symptom) { WHILE_UNSETTLED } else { WHILE_SETTLED };
        // Where the log can't be read, the pods' own state is all that is reported.
        if self.begin_read(pod.uid(), pause, Instant::now())
            && let Some(log) = log_tail(mirror, &pod).await
        {
            self.problem = diagnose(&credentials.redact(&log), &bucket);
        }
        if let Some(cause) = &self.problem {
            replace_symptoms(problems, cause);
        }
        Some(pause)
    }

    /// Whether it is time to read this pod's log. What another pod said no longer holds.
    fn begin_read(&mut self, pod: &str, pause: Duration, now: Instant) -> bool {
        match &self.read {
            Some((uid, _)) if uid != pod => self.problem = None,
            Some((_, read)) if now - *read < pause => return false,
            _ => {}
        }
        self.read = Some((pod.to_owned(), now));
        true
    }
}

/// An outdated pod has the old bucket or the old key.
fn current_compactor(mirror: &Mirror, stack: &Stack) -> Option<Arc<Live>> {
    let key = stack.id.child(kinds::STATEFUL_SET, COMPACTOR);
    let set = mirror.store.get(&key).filter(|set| set.is_observed())?;
    mirror.store.pods_of(stack.id, &key).pop().filter(|pod| !pod.is_outdated(&set))
}

async fn log_tail(mirror: &Mirror, pod: &Object) -> Option<String> {
    let (namespace, name) = (pod.namespace(), pod.name());
    let path =
        format!("/api/v1/namespaces/{namespace}/pods/{name}/log?container={COMPACTOR}&tailLines=40&limitBytes=262144");
    let log = timeout(DEADLINE, mirror.reader.get_path(&path)).await.ok()?.ok()?;
    Some(String::from_utf8_lossy(&log).into_owned())
}

fn is_symptom(problem: &Problem) -> bool {
    [STORE, COMPACTOR].contains(&&*problem.component) && ["Progressing", "CrashLoop"].contains(&problem.reason)
}

fn replace_symptoms(problems: &mut Vec<Problem>, cause: &Problem) {
    for symptom in problems.iter_mut().filter(|problem| is_symptom(problem)) {
        *symptom = Problem::waiting(&*symptom.component, cause.reason, "waiting for the bucket");
    }
    problems.push(cause.clone());
}

fn diagnose(log: &str, bucket: &str) -> Option<Problem> {
    let has_failed = |line: &str| line.contains("level=error") && FAILED.iter().any(|phrase| line.contains(phrase));
    let line =
        log.lines().rev().find(|line| line.contains(LISTED) || has_failed(line)).filter(|line| has_failed(line))?;
    let lower = line.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let (reason, message) = if says(&MISSING) {
        ("BucketMissing", format!("{bucket} does not exist. Create it, or correct its name"))
    } else if says(&DENIED) {
        ("BucketAccessDenied", format!("{bucket} refuses the credentials. Correct the key, or grant it access"))
    } else {
        let error = line.split_once("err=\"").map_or(line, |(_, error)| error);
        let error = error.rsplit("iter bucket: ").next().unwrap_or(error);
        // A stack trace may follow the first line.
        let error = error.split("\\n").next().unwrap_or(error).trim_end_matches('"').replace("\\\"", "\"");
        ("BucketUnusable", format!("{bucket} can't be used: {}", clip(&error, 400)))
    };
    Some(Problem::stalled(STORE, reason, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_pod_is_read_at_once_and_inherits_no_verdict() {
        let (mut watch, start) = (BucketWatch::default(), Instant::now());
        assert!(watch.begin_read("old", WHILE_SETTLED, start));
        watch.problem = Some(Problem::stalled(STORE, "BucketMissing", ""));
        assert!(!watch.begin_read("old", WHILE_SETTLED, start + WHILE_UNSETTLED));
        assert!(watch.begin_read("old", WHILE_SETTLED, start + WHILE_SETTLED) && watch.problem.is_some());
        assert!(watch.begin_read("new", WHILE_SETTLED, start + WHILE_SETTLED) && watch.problem.is_none());
    }

    #[test]
    fn the_cause_replaces_only_what_follows_from_it() {
        let mut problems = Vec::from(
            [(COMPACTOR, "CrashLoop"), (STORE, "ImagePullFailed"), ("grafana", "CrashLoop")]
                .map(|(component, reason)| Problem::stalled(component, reason, "")),
        );
        replace_symptoms(&mut problems, &Problem::stalled(STORE, "BucketMissing", ""));
        let reasons: Vec<_> = problems.iter().map(|problem| problem.reason).collect();
        assert_eq!(reasons, ["BucketMissing", "ImagePullFailed", "CrashLoop", "BucketMissing"]);
    }

    #[test]
    fn the_latest_listing_decides() {
        let failed = |cause| format!("level=error msg=\"retriable error\" err=\"BaseFetcher: iter bucket: {cause}\"\n");
        let reason = |log: &str| diagnose(log, "b").map(|problem| problem.reason);
        let (missing, listed) = (failed("The specified bucket does not exist"), format!("level=info msg={LISTED:?}\n"));
        assert_eq!(reason(&format!("{listed}{missing}level=info msg=other")), Some("BucketMissing"));
        assert_eq!(reason(&format!("{missing}{listed}")), None);
        let unknown_key = failed("The Access Key Id you provided does not exist in our records.");
        assert_eq!(reason(&unknown_key), Some("BucketAccessDenied"));
        let down = diagnose(&failed("dial tcp: connection refused"), "b").unwrap();
        assert_eq!(down.message, "b can't be used: dial tcp: connection refused");
    }
}
