//! A member's calls to its hub's intake. They share the transport to Kubernetes, with its proxies.

use std::time::Duration;

use http::{HeaderValue, Request, header};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::access::proxy::{self, Proxy};
use super::root_cause;
use crate::model::fleet::protocol::{MAX_REPLY_BYTES, Refusal};

const DEADLINE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub struct HubClient<'a> {
    pub url: &'a str,
    /// As PEM. Empty for the system's.
    pub ca: &'a str,
    /// Empty for none.
    pub proxy_url: &'a str,
}

#[derive(Debug)]
pub enum Failure {
    Refused(Refusal),
    /// Also a reply that is not the intake's. The call may or may not have taken effect.
    NoAnswer(String),
}

impl HubClient<'_> {
    /// Each call has a connection of its own, which costs the intake less than keeping a thousand open.
    pub async fn call<R: DeserializeOwned>(
        self,
        path: &str,
        bearer: &str,
        body: &impl Serialize,
    ) -> Result<R, Failure> {
        let late = |_| Failure::NoAnswer(format!("no reply within {} s", DEADLINE.as_secs()));
        let outcome = tokio::time::timeout(DEADLINE, self.exchange(path, bearer, body)).await.map_err(late)?;
        let (status, reply) = outcome.map_err(|error| Failure::NoAnswer(root_cause(&*error)))?;
        let foreign = || Failure::NoAnswer(format!("something other than an intake answers, with HTTP {status}"));
        if status.is_success() {
            return serde_json::from_slice(&reply).map_err(|_| foreign());
        }
        Err(serde_json::from_slice(&reply).map_or_else(|_| foreign(), Failure::Refused))
    }

    async fn exchange(
        self,
        path: &str,
        bearer: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<(http::StatusCode, bytes::Bytes)> {
        let mut config = kube::Config::new(self.url.parse()?);
        if !self.ca.is_empty() {
            let roots = CertificateDer::pem_slice_iter(self.ca.as_bytes()).map_while(Result::ok);
            config.root_cert = Some(roots.map(|root| root.to_vec()).collect());
        }
        let proxy = (!self.proxy_url.is_empty()).then(|| Proxy::parse("upstream.proxyUrl", self.proxy_url));
        let client = proxy::client(config, proxy.transpose()?.as_ref())?;
        let mut bearer = HeaderValue::try_from(format!("Bearer {bearer}"))?;
        bearer.set_sensitive(true);
        let request = Request::post(path)
            .header(header::AUTHORIZATION, bearer)
            .header(header::CONTENT_TYPE, "application/json")
            .body(Body::from(serde_json::to_vec(body)?))?;
        let (head, reply) = client.send(request).await?.into_parts();
        let reply = Limited::new(reply, MAX_REPLY_BYTES).collect().await.map_err(anyhow::Error::from_boxed)?;
        Ok((head.status, reply.to_bytes()))
    }
}
