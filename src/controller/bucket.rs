//! Whether the bucket works. Thanos stays ready without it, and its metrics don't tell a wrong key from a missing
//! bucket. The Compactor lists the bucket every minute, so the end of its log does.

use std::time::Duration;

use http::Method;
use tokio::time::{Instant, timeout};

use super::{Mirror, rollout};
use crate::model::credentials::Credentials;
use crate::model::status::Problem;
use crate::model::{clip, kinds};
use crate::render::Stack;
const COMPACTOR: &str = crate::model::component::Component::ThanosCompactor.name();
const STORE: &str = crate::model::component::Component::ThanosStore.name();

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
        let key = stack.id.child(kinds::STATEFUL_SET, COMPACTOR);
        let set = mirror.store.get(&key).filter(|set| set.is_observed());
        let pod = rollout::pods_of(mirror, stack.id, &key).pop();
        let pod = pod.filter(|pod| set.is_some_and(|set| !rollout::is_outdated(pod, &set)));
        let (Some(pod), Some(bucket)) = (pod, stack.spec.storage.bucket()) else {
            *self = Self::default();
            return None;
        };
        if self.read.as_ref().is_some_and(|(uid, _)| uid != pod.uid()) {
            *self = Self::default();
        }
        let is_symptom = |problem: &Problem| {
            [STORE, COMPACTOR].contains(&&*problem.component) && ["Progressing", "CrashLoop"].contains(&problem.reason)
        };
        let pause = if problems.iter().any(is_symptom) { WHILE_UNSETTLED } else { WHILE_SETTLED };
        if self.read.as_ref().is_none_or(|(_, read)| read.elapsed() >= pause) {
            self.read = Some((pod.uid().to_owned(), Instant::now()));
            let path = format!(
                "/api/v1/namespaces/{}/pods/{}/log?container={COMPACTOR}&tailLines=40&limitBytes=262144",
                pod.namespace(),
                pod.name()
            );
            // Where the log can't be read, the pods' own state is all that is reported.
            if let Ok(Ok(log)) = timeout(DEADLINE, mirror.kube.raw(Method::GET, &path, None)).await {
                self.problem = diagnose(&credentials.redact(&String::from_utf8_lossy(&log)), &bucket);
            }
        }
        if let Some(cause) = &self.problem {
            problems.iter_mut().filter(|problem| is_symptom(problem)).for_each(|symptom| {
                *symptom = Problem::waiting(&*symptom.component, cause.reason, "waiting for the bucket");
            });
            problems.push(cause.clone());
        }
        Some(pause)
    }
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
