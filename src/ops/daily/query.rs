//! PromQL, at the cluster's one address for queries.

use std::time::Duration;

use http::{Method, StatusCode};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use url::form_urlencoded::Serializer;

use super::read_time;
use crate::fault::Faults;
use crate::k8s::pod_client::{PodError, Question};
use crate::model::cluster::ClusterId;
use crate::model::component::{Component, Port};
use crate::model::{StringMap, clip};
use crate::ops::audience::Audience;
use crate::ops::{Error, Ops, Result};
use crate::syntax::duration;

pub const QUERIES_AT_ONCE: usize = 4;
const TIMEOUT: Duration = Duration::from_secs(30);
/// Lets the program's own word on a timeout arrive.
const GRACE: Duration = Duration::from_secs(5);
const LONGEST_QUERY: usize = 16 << 10;
const LARGEST_ANSWER: usize = 8 << 20;
const DEFAULT_POINTS: u32 = 120;
/// Prometheus's own limit for one series.
const MOST_POINTS: f64 = 11_000.0;
const NARROW: &str = "Aggregate, use topk, or take a longer step";

#[derive(Debug, PartialEq)]
pub struct Query {
    promql: String,
    /// In seconds since the epoch.
    end: f64,
    range: Option<Range>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Range {
    pub start: f64,
    pub end: f64,
    pub step: f64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub kind: String,
    pub series: Vec<Series>,
    pub text: String,
    pub warnings: Vec<String>,
    pub range: Option<Range>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Series {
    pub labels: StringMap,
    pub points: Vec<(f64, f64)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reply<'a> {
    error: String,
    error_type: String,
    warnings: Vec<String>,
    #[serde(borrow)]
    data: Option<Outcome<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outcome<'a> {
    result_type: String,
    #[serde(borrow)]
    result: &'a RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row<'a> {
    metric: StringMap,
    #[serde(borrow)]
    value: Option<(f64, &'a str)>,
    values: Vec<(f64, &'a str)>,
    #[serde(alias = "histograms")]
    histogram: Option<IgnoredAny>,
}

impl Query {
    pub fn read(
        promql: &str,
        time: &str,
        range: &str,
        step: &str,
        now: Timestamp,
    ) -> std::result::Result<Self, Faults> {
        let mut faults = Faults::default();
        if promql.trim().is_empty() || promql.len() > LONGEST_QUERY {
            faults.add("query", format!("must be PromQL of up to {} KiB, such as up", LONGEST_QUERY >> 10));
        }
        let end = faults.check("time", read_time(time, now)).unwrap_or(now).as_millisecond() as f64 / 1000.0;
        let mut length = |field: &str, text: &str| {
            let at_least = |length: Duration| match length.as_secs() {
                0 => Err("must be at least 1s".to_owned()),
                _ => Ok(length.as_secs_f64()),
            };
            (!text.is_empty()).then(|| faults.check(field, duration::parse_lenient(text).and_then(at_least))).flatten()
        };
        let (seconds, given_step) = (length("range", range), length("step", step));
        if range.is_empty() && !step.is_empty() {
            faults.add("step", "needs a range");
        }
        let range = seconds.map(|seconds| {
            let step = given_step.unwrap_or((seconds / f64::from(DEFAULT_POINTS)).ceil());
            Range { start: end - seconds, end, step }
        });
        if range.is_some_and(|range| (range.end - range.start) / range.step > MOST_POINTS) {
            faults.add("step", format!("gives more than {MOST_POINTS} points; take a longer one"));
        }
        faults.or(Self { promql: promql.to_owned(), end, range })
    }

    /// A POST, so that the query stays out of the API server's audit log.
    fn question(&self, prefix: &str) -> Question {
        let mut form = Serializer::new(String::new());
        form.append_pair("query", &self.promql).append_pair("timeout", &duration::format(TIMEOUT));
        let (path, times) = match self.range {
            Some(Range { start, end, step }) => ("query_range", vec![("start", start), ("end", end), ("step", step)]),
            None => ("query", vec![("time", self.end)]),
        };
        form.extend_pairs(times.into_iter().map(|(name, seconds)| (name, format!("{seconds:.3}"))));
        Question {
            method: Method::POST,
            path: format!("{prefix}/api/v1/{path}"),
            content_type: "application/x-www-form-urlencoded",
            body: form.finish().into(),
            deadline: TIMEOUT + GRACE,
            largest_reply: LARGEST_ANSWER,
        }
    }
}

impl Ops {
    pub async fn query(&self, id: &ClusterId, query: &Query) -> Result<Answer> {
        let spec = self.running_with(Component::Prometheus, id, &Audience::Platform).await?.spec;
        // A Prometheus pod has its path in an annotation, which every request to it heeds.
        let (component, port, prefix) = if Component::ThanosQuery.runs(&spec) {
            (Component::ThanosQuery, Port::THANOS_HTTP, Component::ThanosQuery.path_prefix(&spec))
        } else {
            (Component::Prometheus, Port::PROMETHEUS, String::new())
        };
        let busy = |_| Error::Busy(format!("this replica already runs {QUERIES_AT_ONCE} queries. Try again later"));
        let _turn = tokio::time::timeout(GRACE, self.queries.acquire()).await.map_err(busy)?;
        let (question, mut failure) = (query.question(&prefix), format!("{} has no ready pod", component.name()));
        for pod in self.serving_pods(id, component) {
            match self.mirror.pods.relay(&pod, port.number, &question).await {
                Ok(reply) => {
                    let answer = tokio::task::block_in_place(|| answer_of(reply.status(), reply.body()))?;
                    return Ok(Answer { range: query.range, ..answer });
                }
                Err(PodError::Failed(why)) => return Err(Faults::one("query", format!("{why}. {NARROW}")).into()),
                Err(why) => failure = format!("pod {} can't be asked: {why}", pod.name()),
            }
        }
        Err(Error::Unavailable(format!("cluster {id} can't be queried: {failure}")))
    }
}

fn answer_of(status: StatusCode, body: &[u8]) -> Result<Answer> {
    let unreadable = || Error::Unavailable(format!("the query's answer can't be read; its status is {status}"));
    let Reply { error, error_type, warnings, data } = serde_json::from_slice(body).map_err(|_| unreadable())?;
    match &*error_type {
        "" => {}
        "bad_data" | "execution" => {
            let error = error.trim_start_matches("invalid parameter \"query\": ");
            return Err(Faults::one("query", clip(error, 1000)).into());
        }
        "timeout" => return Err(Faults::one("query", format!("took too long: {error}. {NARROW}")).into()),
        _ => return Err(Error::Unavailable(format!("the query failed: {error}"))),
    }
    let Outcome { result_type, result } = data.ok_or_else(unreadable)?;
    let mut answer = Answer { kind: result_type, warnings, ..Answer::default() };
    let number = |(time, value): (f64, &str)| (time, value.parse().unwrap_or(f64::NAN));
    if let "scalar" | "string" = &*answer.kind {
        let (time, text): (f64, String) = serde_json::from_str(result.get()).map_err(|_| unreadable())?;
        match &*answer.kind {
            "scalar" => answer.series.push(Series { points: vec![number((time, &text))], ..Series::default() }),
            _ => answer.text = text,
        }
        return Ok(answer);
    }
    let rows: Option<Vec<Row>> = serde_json::from_str(result.get()).map_err(|_| unreadable())?;
    if rows.iter().flatten().any(|row| row.histogram.is_some()) {
        answer.warnings.push("native histograms are left out; use histogram_count or histogram_quantile".into());
    }
    for row in rows.unwrap_or_default() {
        let points = row.value.into_iter().chain(row.values).map(number).collect();
        answer.series.push(Series { labels: row.metric, points });
    }
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn answer(kind: &str, result: Value) -> Answer {
        let body = json!({"data": {"resultType": kind, "result": result}});
        answer_of(StatusCode::OK, body.to_string().as_bytes()).unwrap()
    }

    #[test]
    fn a_range_ends_at_its_time_and_has_a_step() {
        let now = Timestamp::from_second(10_000).unwrap();
        let range = |time, range, step| Query::read("up", time, range, step, now).map(|query| query.range);
        assert_eq!(range("", "", ""), Ok(None));
        assert_eq!(range("", "1h", ""), Ok(Some(Range { start: 6400.0, end: 10_000.0, step: 30.0 })));
        assert_eq!(range("1970-01-01T01:00:00Z", "1m", ""), Ok(Some(Range { start: 3540.0, end: 3600.0, step: 1.0 })));
        for (given, field) in [
            (("yesterday", "", ""), "time"),
            (("", "0", ""), "range"),
            (("", "", "1m"), "step"),
            (("", "30d", "1s"), "step"),
        ] {
            assert!(range(given.0, given.1, given.2).unwrap_err().to_string().starts_with(field), "{given:?}");
        }
    }

    #[test]
    fn the_query_stays_one_parameter() {
        let query = Query::read("a&timeout=1h#", "", "", "", Timestamp::UNIX_EPOCH).unwrap();
        assert_eq!(query.question("/q").body, "query=a%26timeout%3D1h%23&timeout=30s&time=0.000");
    }

    #[test]
    fn every_type_of_result_is_read() {
        assert_eq!(answer("scalar", json!([1.5, "+Inf"])).series[0].points, [(1.5, f64::INFINITY)]);
        assert_eq!(answer("string", json!([1, "a\"b"])).text, "a\"b");
        assert_eq!(
            answer("matrix", json!([{"values": [[1, "2"], [3, "4"]]}])).series[0].points,
            [(1.0, 2.0), (3.0, 4.0)]
        );
        assert_eq!(answer("vector", Value::Null).series, []);
        assert_eq!(answer("vector", json!([{"histogram": [1, {}]}])).warnings.len(), 1);
    }

    #[test]
    fn only_the_querys_own_fault_is_the_callers() {
        let error = |kind| answer_of(StatusCode::BAD_REQUEST, json!({"errorType": kind}).to_string().as_bytes());
        assert!(matches!(error("bad_data"), Err(Error::Invalid(_))));
        assert!(matches!(error("internal"), Err(Error::Unavailable(_))));
        assert!(matches!(answer_of(StatusCode::BAD_GATEWAY, b"no"), Err(Error::Unavailable(_))));
    }
}
