//! Single requests that change nothing, each with a deadline.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, header};
use http_body_util::BodyExt;
use k8s_openapi::jiff::Timestamp;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until};

use super::absence::{Absence, crd_query, is_built_in, lacks, serves};
use super::query::{Query, path};
use super::restores::Restores;
use super::throttle::{Throttle, retry_after};
use super::{Error, Result};
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object};

const DEADLINE: Duration = Duration::from_secs(10);
/// How long a request waits out `Retry-After`. Asked for longer, it fails without being sent, and its caller retries.
const THROTTLED: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Reader {
    client: kube::Client,
    throttle: Arc<Throttle>,
    restores: Arc<Restores>,
}

pub(super) enum Listing {
    /// The list's resourceVersion.
    At(String),
    Absent(Absence),
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Value,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

pub(super) fn decode(kind: Kind, body: &[u8]) -> Result<Object> {
    serde_json::from_slice(body).map(|json| Object::of(kind, json)).map_err(|error| Error::undecodable(&error))
}

impl Reader {
    pub fn new(client: kube::Client) -> Self {
        Self { client, throttle: Arc::default(), restores: Arc::default() }
    }

    pub fn restores(&self) -> &Restores {
        &self.restores
    }

    /// Sends a request and waits for the head of a successful reply.
    pub(super) async fn open(&self, request: http::request::Builder) -> Result<Response<Body>> {
        within(DEADLINE, self.send(request, Vec::new())).await
    }

    pub(super) async fn exchange(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Bytes> {
        self.exchange_within(DEADLINE, request, body).await
    }

    pub(super) async fn exchange_within(
        &self,
        deadline: Duration,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<Bytes> {
        within(deadline, async { read(self.send(request, body).await?).await }).await
    }

    /// For the pod proxy, whose refusals may be the pod's own. It has no deadline, and is never repeated.
    pub(super) async fn pass_on(&self, request: Request<Bytes>) -> Result<Response<Body>> {
        self.client.send(request.map(Body::from)).await.map_err(Error::no_answer)
    }

    async fn send(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Response<Body>> {
        let request = request.body(Bytes::from(body)).map_err(Error::no_answer)?;
        let (path, latest) = (request.uri().path(), Instant::now() + THROTTLED);
        loop {
            while let Some((until, refusal)) = self.throttle.holds(path, Instant::now()) {
                if until > latest {
                    return Err(refusal);
                }
                sleep_until(until).await;
            }
            let reply = self.client.send(request.clone().map(Body::from)).await.map_err(Error::no_answer)?;
            if reply.status().is_success() {
                return Ok(reply);
            }
            let (code, delay) = (reply.status().as_u16(), reply.headers().get(header::RETRY_AFTER).cloned());
            let refusal = Error::from_reply(code, &read(reply).await?);
            let is_held = self.hold_back(path, &refusal, delay.as_ref().and_then(|delay| delay.to_str().ok()));
            // Only a 429 is sure to have had no effect.
            if !is_held || code != 429 {
                return Err(refusal);
            }
        }
    }

    /// Takes in a refusal's `Retry-After`, and returns whether it had one.
    pub(super) fn hold_back(&self, path: &str, refusal: &Error, header: Option<&str>) -> bool {
        let header = header.filter(|_| matches!(refusal.code(), Some(429 | 503)));
        let Some(delay) = header.and_then(|header| retry_after(header, Timestamp::now())) else { return false };
        self.throttle.hold(path, Instant::now() + delay, refusal.clone());
        true
    }

    /// Reads what is not an object, such as the version or a pod's log.
    pub async fn get_path(&self, path: &str) -> Result<Bytes> {
        self.exchange(Request::get(path), Vec::new()).await
    }

    pub async fn get(&self, key: &Key) -> Result<Option<Object>> {
        if ["", ".", ".."].contains(&&*key.name) {
            return Ok(None);
        }
        match self.confirm(key.kind, self.get_path(&path(key)).await).await {
            Ok(body) => decode(key.kind, &body).map(Some),
            Err(error) if error.is_not_found() || self.left_with_namespace(&error, &key.namespace).await => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Our Role goes with its namespace, so a missing namespace answers 403.
    async fn left_with_namespace(&self, error: &Error, namespace: &str) -> bool {
        if error.code() != Some(403) || namespace.is_empty() {
            return false;
        }
        let reply = self.get_path(&path(&Key::new(kinds::NAMESPACE, "", namespace))).await;
        reply.is_err_and(|error| error.is_not_found())
    }

    pub async fn list(&self, query: &Query) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        self.visit(query, &mut |item| objects.extend(decode(query.kind, item.get().as_bytes()))).await?;
        Ok(objects)
    }

    /// A list is empty only if it succeeds, or if its kind or namespace is shown not to exist.
    pub(super) async fn visit(&self, query: &Query, each: &mut (dyn FnMut(&RawValue) + Send)) -> Result<Listing> {
        match self.pages(query, each).await {
            Ok(version) => Ok(Listing::At(version)),
            Err(Error::Unrouted(message) | Error::Refused { code: 404, message, .. }) => {
                self.absence(query.kind).await?.map(Listing::Absent).ok_or(Error::Unrouted(message))
            }
            Err(error) if self.left_with_namespace(&error, &query.namespace).await => {
                Ok(Listing::Absent(Absence::Unwatchable))
            }
            Err(error) => Err(error),
        }
    }

    /// None when the kind is served.
    async fn absence(&self, kind: Kind) -> Result<Option<Absence>> {
        if is_built_in(kind) {
            return Ok(None);
        }
        let mut definitions = Vec::new();
        let mut keep = |item: &RawValue| definitions.push(decode(kinds::CRD, item.get().as_bytes()));
        match self.pages(&crd_query(kind), &mut keep).await {
            Ok(version) => {
                let definitions = definitions.into_iter().collect::<Result<Vec<_>>>()?;
                Ok((!definitions.iter().any(|definition| serves(definition, kind))).then_some(Absence::Crd(version)))
            }
            // A program that links the node gate needs no right to read CRDs.
            Err(error) if error.code() == Some(403) => {
                let groups = serde_json::from_slice(&self.get_path("/apis").await?);
                let groups = groups.map_err(|error| Error::undecodable(&error))?;
                Ok(lacks(&groups, kind).then_some(Absence::Unwatchable))
            }
            Err(error) => Err(error),
        }
    }

    /// Turns a doubtful 404 into "not found", if its kind is really absent.
    pub(super) async fn confirm<T>(&self, kind: Kind, outcome: Result<T>) -> Result<T> {
        if matches!(outcome, Err(Error::Unrouted(_))) && self.absence(kind).await?.is_some() {
            let message = format!("{} is not served in {}. Install its CRD", kind.name, kind.api_version);
            return Err(Error::Refused { code: 404, reason: "NotFound".into(), message });
        }
        outcome
    }

    /// The resourceVersion that a list would have now.
    pub(super) async fn version_now(&self, query: &Query) -> Result<String> {
        // With a selector, the API server would search on for its one item.
        let any = Query::within(query.kind, &query.namespace).metadata_only();
        let body = self.exchange(any.request(&[("limit", "1")], "PartialObjectMetadataList"), Vec::new()).await?;
        Ok(Page::decode(&body)?.version())
    }

    /// Lists page by page, and returns the list's resourceVersion.
    async fn pages(&self, query: &Query, each: &mut (dyn FnMut(&RawValue) + Send)) -> Result<String> {
        let mut token = String::new();
        // A page is held whole, and a Secret can be a megabyte.
        let page_size = if query.kind == kinds::SECRET && !query.metadata_only { "8" } else { "250" };
        loop {
            let request = query.request(&[("limit", page_size), ("continue", &token)], "PartialObjectMetadataList");
            let body = self.exchange(request, Vec::new()).await?;
            let page = Page::decode(&body)?;
            page.items.iter().flatten().for_each(|item| each(item));
            token = page.metadata["continue"].as_str().unwrap_or_default().to_owned();
            if token.is_empty() {
                return Ok(page.version());
            }
        }
    }
}

impl<'a> Page<'a> {
    fn decode(body: &'a [u8]) -> Result<Self> {
        serde_json::from_slice(body).map_err(|error| Error::undecodable(&error))
    }

    fn version(&self) -> String {
        self.metadata["resourceVersion"].as_str().unwrap_or_default().to_owned()
    }
}

async fn read(reply: Response<Body>) -> Result<Bytes> {
    Ok(reply.into_body().collect().await.map_err(Error::no_answer)?.to_bytes())
}

async fn within<T>(deadline: Duration, request: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::NoAnswer(format!("no reply within {} s", deadline.as_secs()));
    tokio::time::timeout(deadline, request).await.map_err(late)?
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use serde_json::json;

    use super::*;

    /// Answers these paths, and any other with a bare 404.
    fn answering(replies: &[(&'static str, u16, Value)]) -> Reader {
        let replies = replies.to_vec();
        let service = tower::service_fn(move |request: Request<Body>| {
            let reply = replies.iter().find(|(path, ..)| *path == request.uri().path());
            let (code, body) = reply.map_or((404, String::new()), |(_, code, body)| (*code, body.to_string()));
            let reply = Response::builder().status(code).body(Body::from(body.into_bytes())).unwrap();
            std::future::ready(Ok::<_, Infallible>(reply))
        });
        Reader::new(kube::Client::new(service, "default"))
    }

    #[tokio::test]
    async fn a_404_is_an_empty_list_only_when_another_reply_shows_the_kind_absent() {
        const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
        let is_empty = async |kind, replies: &[_]| answering(replies).list(&Query::all(kind)).await.is_ok();
        let no_crds = [(CRDS, 200, json!({"metadata": {}, "items": []}))];
        assert!(is_empty(kinds::SCALED_OBJECT, &no_crds).await);
        assert!(!is_empty(kinds::SCALED_OBJECT, &[]).await && !is_empty(kinds::SECRET, &no_crds).await);

        // Without the right to read CRDs, discovery decides.
        let groups = json!({"kind": "APIGroupList", "groups": [{"versions": [{"groupVersion": "keda.sh/v1alpha1"}]}]});
        let discovery = [(CRDS, 403, json!({})), ("/apis", 200, groups)];
        assert!(is_empty(kinds::GATEWAY, &discovery).await && !is_empty(kinds::SCALED_OBJECT, &discovery).await);
        assert!(!is_empty(kinds::GATEWAY, &discovery[..1]).await);
    }
}
