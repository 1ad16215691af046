//! HTTP to our own pods: by address inside the cluster, and through the API server's pod proxy otherwise.

mod relay;

use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;

pub use self::relay::Question;
use super::{Error, Reader};
use crate::model::labels;
use crate::model::object::{Object, text};

const CONNECT: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(10);
const LARGEST_REPLY: usize = 64 << 20;

pub struct PodClient {
    reader: Reader,
    direct: Option<Client<HttpConnector, Full<Bytes>>>,
    /// The proxy worked where the address didn't, so it is tried first.
    prefer_proxy: AtomicBool,
}

#[derive(Debug, thiserror::Error)]
pub enum PodError {
    /// The pod itself answered with an error.
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Unreachable(String),
}

impl PodClient {
    pub fn new(reader: Reader, in_cluster: bool) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_connect_timeout(Some(CONNECT));
        connector.set_nodelay(true);
        // Outside the cluster a pod's address may belong to some other machine.
        let direct = in_cluster.then(|| Client::builder(TokioExecutor::new()).build(connector));
        Self { reader, direct, prefer_proxy: AtomicBool::new(!in_cluster) }
    }

    /// The `data` of a reply from Prometheus's HTTP API.
    pub async fn api(&self, pod: &Object, port: u16, path: &str) -> Result<Value, PodError> {
        let body = self.get(pod, port, path).await?;
        let mut reply: Value =
            serde_json::from_slice(&body).map_err(|_| PodError::Failed("the reply is not JSON".into()))?;
        Ok(reply.get_mut("data").map(Value::take).unwrap_or_default())
    }

    pub async fn get(&self, pod: &Object, port: u16, path: &str) -> Result<Bytes, PodError> {
        self.request(Method::GET, pod, port, path).await
    }

    /// Makes a program read its files again. `PodError::Failed` means that it refused them.
    pub async fn reload(&self, pod: &Object, port: u16) -> Result<(), PodError> {
        self.request(Method::POST, pod, port, "/-/reload").await.map(drop)
    }

    async fn request(&self, method: Method, pod: &Object, port: u16, path: &str) -> Result<Bytes, PodError> {
        let path = &format!("{}{path}", pod.annotation(labels::PATH_PREFIX));
        let proxy_first = self.prefer_proxy.load(Ordering::Relaxed);
        let first = self.by(proxy_first, &method, pod, port, path).await;
        if self.direct.is_none() || !matches!(first, Err(PodError::Unreachable(_))) {
            return first;
        }
        let second = self.by(!proxy_first, &method, pod, port, path).await;
        if second.is_ok() {
            self.prefer_proxy.store(!proxy_first, Ordering::Relaxed);
        }
        second
    }

    async fn by(&self, proxy: bool, method: &Method, pod: &Object, port: u16, path: &str) -> Result<Bytes, PodError> {
        match &self.direct {
            Some(client) if !proxy => {
                let exchange = tokio::time::timeout(DEADLINE, directly(client, method, pod, port, path));
                exchange.await.map_err(unreachable)?
            }
            _ => {
                let path = proxy_path(pod, port, path);
                self.reader.exchange(Request::builder().method(method).uri(path), Vec::new()).await.map_err(|error| {
                    match error {
                        // The proxy's own failures are Status objects with a reason, or about reaching the service.
                        Error::Refused { reason, message, code: 400 | 500 }
                            if reason.is_empty() && !message.contains("trying to reach") =>
                        {
                            PodError::Failed(message)
                        }
                        error => unreachable(error),
                    }
                })
            }
        }
    }
}

async fn directly(
    client: &Client<HttpConnector, Full<Bytes>>,
    method: &Method,
    pod: &Object,
    port: u16,
    path: &str,
) -> Result<Bytes, PodError> {
    let request = Request::builder().method(method).uri(direct_url(pod, port, path)?);
    let reply = client.request(request.body(Full::default()).map_err(unreachable)?).await.map_err(unreachable)?;
    let status = reply.status();
    let body = Limited::new(reply.into_body(), LARGEST_REPLY).collect().await.map_err(unreachable)?.to_bytes();
    match status.as_u16() {
        200..300 => Ok(body),
        400 | 500 => Err(PodError::Failed(String::from_utf8_lossy(&body).trim().to_owned())),
        _ => Err(unreachable(status)),
    }
}

fn direct_url(pod: &Object, port: u16, path: &str) -> Result<String, PodError> {
    let ip: IpAddr = text(&pod.status()["podIP"]).parse().map_err(|_| unreachable("the pod has no address"))?;
    Ok(format!("http://{}{path}", SocketAddr::new(ip, port)))
}

fn proxy_path(pod: &Object, port: u16, path: &str) -> String {
    format!("/api/v1/namespaces/{}/pods/{}:{port}/proxy{path}", pod.namespace(), pod.name())
}

fn unreachable(cause: impl ToString) -> PodError {
    PodError::Unreachable(cause.to_string())
}
