//! The hub's store: its Prometheus, or the routers of Thanos Receive.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::k8s::root_cause;
use crate::model::clip;
use crate::model::fleet::protocol::{Reason, Refusal};
use crate::ops::intake::limits::{MEMBER_REQUESTS, STORING};

/// Requests take turns, and no member can fill all places.
const AT_ONCE: usize = 4 * MEMBER_REQUESTS;
/// To a pod that has gone, a connection neither opens nor fails.
const CONNECTING: Duration = Duration::from_secs(3);
const REPLY_BYTES: usize = 64 << 10;

pub struct Store {
    client: Client<HttpConnector, Full<Bytes>>,
    places: Semaphore,
}

impl Default for Store {
    fn default() -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECTING));
        let client = Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
        Self { client, places: Semaphore::new(AT_ONCE) }
    }
}

impl Store {
    /// The headers are our own, because the store trusts them.
    pub async fn send(&self, address: Uri, member: &str, body: Bytes) -> Result<(), Refusal> {
        let down = |error: &dyn std::error::Error| {
            Reason::StoreDown.because(format!("the hub's store can't be reached: {}", root_cause(error)))
        };
        let request = Request::post(address)
            .header(header::CONTENT_TYPE, "application/x-protobuf")
            .header(header::CONTENT_ENCODING, "snappy")
            .header("x-prometheus-remote-write-version", "0.1.0")
            .header("thanos-tenant", member)
            .body(Full::new(body));
        let exchange = async {
            let _place = self.places.acquire().await;
            let reply = self.client.request(request.map_err(|error| down(&error))?).await;
            let (head, body) = reply.map_err(|error| down(&error))?.into_parts();
            let text = Limited::new(body, REPLY_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
            judge(head.status, &String::from_utf8_lossy(&text))
        };
        let late = |_| Reason::StoreDown.because(format!("the hub's store gave no answer in {} s", STORING.as_secs()));
        timeout(STORING, exchange).await.map_err(late)?
    }
}

/// Only a reply about the samples themselves may make the member drop them. A Prometheus that doesn't receive yet
/// answers 404.
fn judge(status: StatusCode, text: &str) -> Result<(), Refusal> {
    match status.as_u16() {
        200..300 => Ok(()),
        400 | 409 | 413 | 422 => {
            let first_line = clip(text.lines().next().unwrap_or_default(), 300);
            Err(Reason::StoreRefused.because(format!("the hub's store refuses them: {first_line}")))
        }
        429 => Err(Reason::Busy.because("the hub's store is at one of its limits")),
        _ => Err(Reason::StoreDown.because(format!("the hub's store answers HTTP {status}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_dropped_only_for_a_fault_of_their_own() {
        let keeps = |code| judge(StatusCode::from_u16(code).unwrap(), "").unwrap_err().reason.keeps_samples();
        assert_eq!([400, 409].map(keeps), [false; 2]);
        assert_eq!([302, 401, 404, 429, 500, 503].map(keeps), [true; 6]);
    }
}
