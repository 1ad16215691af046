//! Plain HTTP requests.

use std::sync::LazyLock;
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    let config = Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
    // Pods and servers come and go, so a pooled connection could be a dead one.
    let config = config.max_idle_connections(0).max_idle_connections_per_host(0);
    config.timeout_connect(Some(Duration::from_secs(5))).timeout_global(Some(Duration::from_secs(90))).build().into()
});

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.body) {
            Ok(value) => value,
            Err(error) => panic!("not JSON ({error}): {self:?}"),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body of a 2xx response.
    pub fn into_result(self) -> Result<String, String> {
        if self.status / 100 == 2 { Ok(self.body) } else { Err(format!("HTTP {}: {}", self.status, self.body)) }
    }
}

/// Fails only when there is no answer. Any status is a response.
pub fn http(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Result<Response, String> {
    let send = || -> Result<Response, ureq::Error> {
        let start = Request::builder().method(method).uri(url);
        let request = headers.iter().fold(start, |request, (name, value)| request.header(*name, *value));
        let bodiless = body.is_empty() && !matches!(method, "POST" | "PUT" | "PATCH");
        let response = if bodiless { AGENT.run(request.body(())?) } else { AGENT.run(request.body(body)?) };
        let (head, mut body) = response?.into_parts();
        let body = String::from_utf8_lossy(&body.with_config().read_to_vec()?).into_owned();
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body })
    };
    send().map_err(|error| format!("{method} {url}: {error}"))
}

pub fn encode(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
