//! The silences of the cluster's own Alertmanager. Its replicas tell each other of a change, which takes a moment.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Response, StatusCode};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::info;

use super::{Found, Gaps, read_matchers, read_time, shown_time};
use crate::fault::Faults;
use crate::k8s::pod_client::Question;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::object::text;
use crate::model::{StringMap, clip};
use crate::monitors::routing::matchers::{self, Matcher};
use crate::ops::audience::Audience;
use crate::ops::page::{Paging, Search};
use crate::ops::{Error, Ops, Result};
use crate::syntax::duration;

const SILENCES: &str = "/api/v2/silences";
const STATES: [&str; 3] = ["active", "pending", "expired"];
const DEFAULT_DURATION: &str = "2h";
const LONGEST_COMMENT: usize = 2000;

/// In Alertmanager's own form.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Silence {
    #[serde(skip_serializing)]
    pub id: String,
    matchers: Vec<Condition>,
    starts_at: String,
    ends_at: String,
    pub created_by: String,
    pub comment: String,
    #[serde(skip_serializing)]
    status: Value,
    #[serde(skip_serializing)]
    updated_at: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    name: String,
    value: String,
    is_regex: bool,
    is_equal: Option<bool>,
}

pub struct Wanted<'a> {
    pub matchers: &'a [String],
    pub comment: &'a str,
    pub duration: &'a str,
    pub starts: &'a str,
    pub author: &'a str,
}

impl Ops {
    pub async fn list_silences(
        &self,
        id: &ClusterId,
        with_expired: bool,
        search: &Search,
        paging: &Paging,
    ) -> Result<Found<Silence>> {
        let pods = self.alertmanagers(id).await?;
        let _turn = self.surveys.take(&Audience::Platform).await;
        let (mut newest, mut notes) = (HashMap::new(), Vec::new());
        for pod in &pods {
            match self.read_from(pod, pod.alertmanager_port(), SILENCES).await {
                Ok(silences) => merge(&mut newest, silences),
                Err(why) => notes.push(why),
            }
        }
        if notes.len() == pods.len() {
            return Err(Error::Unavailable(notes.join("; ")));
        }
        let passes = |silence: &Silence| {
            let words = || format!("{} {} {}", silence.matchers().join(" "), silence.created_by, silence.comment);
            (with_expired || silence.state() != "expired") && search.finds(words)
        };
        let page = paging.cut(newest.into_values().filter(passes), Silence::key);
        Ok(Found { page, gaps: Gaps { notes, is_partial: false } })
    }

    pub async fn add_silence(&self, id: &ClusterId, wanted: &Wanted<'_>) -> Result<Silence> {
        let mut silence = wanted.silence(Timestamp::now())?;
        let pod = self.answering_alertmanager(id).await?;
        let question =
            Question { method: Method::POST, body: json!(silence).to_string().into(), ..Question::get(SILENCES) };
        let reply = self.mirror.pods.relay(&pod, pod.alertmanager_port(), &question).await.map_err(|why| {
            Error::Unavailable(format!("pod {} may or may not have the silence: {why}. List them to see", pod.name()))
        })?;
        if !reply.status().is_success() {
            return Err(refusal(&reply));
        }
        silence.id = text(&serde_json::from_slice::<Value>(reply.body()).unwrap_or_default()["silenceID"]).to_owned();
        info!(cluster = %id, caller = wanted.author, silence = silence.id, until = silence.ends(), "silenced");
        Ok(silence)
    }

    pub async fn expire_silence(&self, id: &ClusterId, silence: &str, caller: &str) -> Result<()> {
        let is_id = silence.len() == 36 && silence.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        if !is_id {
            return Err(Faults::one("id", "must be a silence's whole id, as the list has it").into());
        }
        let question = Question { method: Method::DELETE, ..Question::get(format!("/api/v2/silence/{silence}")) };
        let mut failure = Error::NotFound(format!("cluster {id} has no silence {silence}"));
        for pod in self.alertmanagers(id).await? {
            match self.mirror.pods.relay(&pod, pod.alertmanager_port(), &question).await {
                Ok(reply) if reply.status().is_success() => {
                    info!(cluster = %id, caller, silence, "expired a silence");
                    return Ok(());
                }
                // This replica may not have heard of it yet.
                Ok(reply) if reply.status() == StatusCode::NOT_FOUND => {}
                Ok(reply) => failure = refusal(&reply),
                Err(why) => failure = Error::Unavailable(format!("pod {} can't be asked: {why}", pod.name())),
            }
        }
        Err(failure)
    }

    /// Never empty.
    async fn alertmanagers(&self, id: &ClusterId) -> Result<Vec<Arc<Live>>> {
        self.running_with(Component::Alertmanager, id, &Audience::Platform).await?;
        let pods = Some(self.serving_pods(id, Component::Alertmanager)).filter(|pods| !pods.is_empty());
        pods.ok_or_else(|| Error::Unavailable(format!("the Alertmanager of cluster {id} has no ready pod")))
    }

    /// A silence that is sent to a second replica may come to exist twice, so the replica is tried out first.
    async fn answering_alertmanager(&self, id: &ClusterId) -> Result<Arc<Live>> {
        let mut failure = String::new();
        for pod in self.alertmanagers(id).await? {
            match self.mirror.pods.get(&pod, pod.alertmanager_port(), "/-/ready").await {
                Ok(_) => return Ok(pod),
                Err(why) => failure = format!("pod {} can't be asked: {why}", pod.name()),
            }
        }
        Err(Error::Unavailable(failure))
    }
}

fn refusal(reply: &Response<Bytes>) -> Error {
    let body = String::from_utf8_lossy(reply.body());
    let message = format!("Alertmanager refuses: {}", clip(body.trim().trim_matches('"'), 500));
    if reply.status().is_client_error() { Error::Precondition(message) } else { Error::Unavailable(message) }
}

fn merge(newest: &mut HashMap<String, Silence>, silences: Vec<Silence>) {
    let updated = |silence: &Silence| silence.updated_at.parse::<Timestamp>().ok();
    for silence in silences {
        if newest.get(&silence.id).is_none_or(|known| updated(known) < updated(&silence)) {
            newest.insert(silence.id.clone(), silence);
        }
    }
}

impl Wanted<'_> {
    fn silence(&self, now: Timestamp) -> std::result::Result<Silence, Faults> {
        let mut faults = Faults::default();
        let matchers = read_matchers(self.matchers).map_err(|found| faults.extend(found)).ok();
        let takes_nothing = |matcher: &Matcher| matcher.matches(&StringMap::new()) != Some(true);
        if matchers.as_ref().is_some_and(|matchers| !matchers.iter().any(takes_nothing)) {
            faults.add("matchers", "needs one that an alert without labels fails, such as alertname=Watchdog");
        }
        if self.comment.trim().is_empty() || self.comment.len() > LONGEST_COMMENT {
            faults.add("comment", format!("must say why, in up to {LONGEST_COMMENT} bytes"));
        }
        let starts = faults.check("starts", read_time(self.starts, now)).unwrap_or(now).max(now);
        let length = duration::parse_lenient(if self.duration.is_empty() { DEFAULT_DURATION } else { self.duration });
        let ends = length.and_then(|length| {
            let ends = starts.checked_add(length).ok().filter(|_| length.as_secs() > 0);
            ends.ok_or_else(|| "must be at least 1s, and end before the year 9999".to_owned())
        });
        let ends = faults.check("duration", ends).unwrap_or(now);
        let condition = |matcher: Matcher| Condition {
            is_regex: matcher.is_regex(),
            is_equal: Some(!matcher.operator.starts_with('!')),
            name: matcher.name,
            value: matcher.value,
        };
        faults.or(Silence {
            matchers: matchers.into_iter().flatten().map(condition).collect(),
            starts_at: format!("{starts:.3}"),
            ends_at: format!("{ends:.3}"),
            created_by: self.author.to_owned(),
            comment: self.comment.to_owned(),
            status: json!({"state": if starts > now { "pending" } else { "active" }}),
            ..Silence::default()
        })
    }
}

impl Silence {
    pub fn matchers(&self) -> Vec<String> {
        let written = |Condition { name, value, is_regex, is_equal }: &Condition| {
            let operator = match (is_equal.unwrap_or(true), is_regex) {
                (true, false) => "=",
                (true, true) => "=~",
                (false, false) => "!=",
                (false, true) => "!~",
            };
            matchers::written(name, operator, value)
        };
        self.matchers.iter().map(written).collect()
    }

    pub fn state(&self) -> &str {
        text(&self.status["state"])
    }

    pub fn starts(&self) -> String {
        shown_time(&self.starts_at)
    }

    pub fn ends(&self) -> String {
        shown_time(&self.ends_at)
    }

    fn key(&self) -> String {
        let rank = STATES.iter().position(|state| *state == self.state()).unwrap_or_default();
        format!("{rank} {} {}", self.ends(), self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn silence(matchers: &[&str], comment: &str, duration: &str) -> std::result::Result<Silence, Faults> {
        let matchers = Vec::from_iter(matchers.iter().map(|text| (*text).to_owned()));
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        Wanted { matchers: &matchers, comment, duration, starts: "", author: "me" }.silence(now)
    }

    #[test]
    fn matchers_come_back_as_they_were_meant() {
        let made = silence(&["a=b c", r#"d!~"e,\"f""#], "why", "").unwrap();
        assert_eq!(made.matchers(), [r#"a="b c""#, r#"d!~"e,\"f""#]);
        assert_eq!((made.state(), &*made.ends()), ("active", "2026-01-01T02:00:00Z"));
    }

    #[test]
    fn a_silence_of_everything_or_without_a_reason_is_refused() {
        let fields = |faults: Faults| Vec::from_iter(faults.iter().map(|fault| fault.path.clone()));
        for matchers in [&[][..], &["a=~.*"], &["a!=b", "c="]] {
            assert_eq!(fields(silence(matchers, " ", "0").unwrap_err()), ["matchers", "comment", "duration"]);
        }
    }

    #[test]
    fn the_replica_that_has_heard_of_an_expiry_is_believed() {
        let version = |state: &str, second: u8| {
            let updated_at = format!("2026-01-01T00:00:0{second}Z");
            Silence { status: json!({"state": state}), updated_at, ..Silence::default() }
        };
        let mut newest = HashMap::new();
        merge(&mut newest, vec![version("active", 1), version("expired", 2), version("active", 1)]);
        assert_eq!(newest[""].state(), "expired");
    }
}
