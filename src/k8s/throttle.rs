//! `Retry-After`. A refusal holds back every request for the same resource, whichever task makes it. It holds back no
//! other, because one resource can be limited alone, and the Lease must not wait for that.

use std::collections::HashMap;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::fmt::rfc2822::DateTimeParser;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::Error;

const SHORTEST_SECONDS: i64 = 1;
const LONGEST_SECONDS: i64 = 60;

/// By resource: until when, and the refusal that said so.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<String, (Instant, Error)>>);

impl Throttle {
    pub fn hold(&self, path: &str, until: Instant, refusal: Error) {
        let mut held = self.0.lock();
        let known = held.entry(resource(path)).or_insert_with(|| (until, refusal.clone()));
        if known.0 < until {
            *known = (until, refusal);
        }
    }

    pub fn holds(&self, path: &str, now: Instant) -> Option<(Instant, Error)> {
        self.0.lock().get(&resource(path)).filter(|(until, _)| *until > now).cloned()
    }
}

/// The header has seconds or a date.
pub fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    let from_date = || Some(DateTimeParser::new().parse_timestamp(header).ok()?.duration_since(now).as_secs());
    let from_number = || header.trim().parse::<f64>().ok().map(|seconds| seconds as i64);
    let seconds = from_number().or_else(from_date)?.clamp(SHORTEST_SECONDS, LONGEST_SECONDS);
    Some(Duration::from_secs(seconds.unsigned_abs()))
}

/// Such as `secrets` or `pods/proxy`.
fn resource(path: &str) -> String {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    let within_group = match &segments[..] {
        ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => rest,
        other => other,
    };
    let within_namespace = match within_group {
        ["namespaces", _, rest @ ..] if !rest.is_empty() => rest,
        other => other,
    };
    match within_namespace {
        [plural, _, subresource, ..] => format!("{plural}/{subresource}"),
        [plural, ..] => (*plural).to_owned(),
        [] => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silly_delay_is_bounded() {
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        let seconds = |header| retry_after(header, now).map(|delay| delay.as_secs());
        assert_eq!(["30", "0", "-5", "99999999999999999999999"].map(seconds), [30, 1, 1, 60].map(Some));
        assert_eq!(["Tue, 01 Jan 2030 00:00:20 GMT", "soon"].map(seconds), [Some(20), None]);
    }

    #[test]
    fn a_refusal_holds_back_its_own_resource_for_the_longest_time_asked() {
        let (throttle, start) = (Throttle::default(), Instant::now());
        let at = |second| start + Duration::from_secs(second);
        throttle.hold("/api/v1/namespaces/a/pods/one", at(30), Error::NoAnswer(String::new()));
        throttle.hold("/api/v1/pods", at(1), Error::NoAnswer(String::new()));
        let is_held = |path, second| throttle.holds(path, at(second)).is_some();
        assert!(is_held("/api/v1/namespaces/b/pods", 29) && !is_held("/api/v1/pods", 30));
        for other in ["/api/v1/namespaces/a", "/api/v1/namespaces/a/pods/one/proxy/x", "/apis/a/v1/leases", "/version"]
        {
            assert!(!is_held(other, 0), "{other}");
        }
    }
}
