//! Single requests that change nothing, each with a deadline.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::query::{Query, path};
use super::{Error, Result};
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object};

const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Reader {
    client: kube::Client,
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
        Self { client }
    }

    /// Sends a request and waits for the head of a successful reply.
    pub(super) async fn open(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Response<Body>> {
        let request = request.body(Body::from(body)).map_err(Error::no_answer)?;
        let reply = with_deadline(async { self.client.send(request).await.map_err(Error::no_answer) }).await?;
        if reply.status().is_success() {
            return Ok(reply);
        }
        let code = reply.status().as_u16();
        Err(Error::from_reply(code, &with_deadline(read(reply)).await?))
    }

    pub(super) async fn exchange(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Bytes> {
        with_deadline(async { read(self.open(request, body).await?).await }).await
    }

    /// Reads what is not an object, such as the version or a pod's log.
    pub async fn get_path(&self, path: &str) -> Result<Bytes> {
        self.exchange(Request::get(path), Vec::new()).await
    }

    pub async fn get(&self, key: &Key) -> Result<Option<Object>> {
        if ["", ".", ".."].contains(&&*key.name) {
            return Ok(None);
        }
        match self.get_path(&path(key)).await {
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

    /// Lists page by page. Returns the list's resourceVersion, or None when its kind or namespace doesn't exist.
    pub(super) async fn visit(
        &self,
        query: &Query,
        each: &mut (dyn FnMut(&RawValue) + Send),
    ) -> Result<Option<String>> {
        let mut token = String::new();
        // A page is held whole, and a Secret can be a megabyte.
        let page_size = if query.kind == kinds::SECRET && !query.metadata_only { "8" } else { "250" };
        loop {
            let request = query.request(&[("limit", page_size), ("continue", &token)], "PartialObjectMetadataList");
            let body = match self.exchange(request, Vec::new()).await {
                Ok(body) => body,
                Err(error) if error.is_not_found() || self.left_with_namespace(&error, &query.namespace).await => {
                    return Ok(None);
                }
                Err(error) => return Err(error),
            };
            let page: Page = serde_json::from_slice(&body).map_err(|error| Error::undecodable(&error))?;
            page.items.into_iter().flatten().for_each(&mut *each);
            token = page.metadata["continue"].as_str().unwrap_or_default().to_owned();
            if token.is_empty() {
                return Ok(Some(page.metadata["resourceVersion"].as_str().unwrap_or_default().to_owned()));
            }
        }
    }
}

async fn read(reply: Response<Body>) -> Result<Bytes> {
    Ok(reply.into_body().collect().await.map_err(Error::no_answer)?.to_bytes())
}

async fn with_deadline<T>(request: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::NoAnswer(format!("no reply within {} s", DEADLINE.as_secs()));
    tokio::time::timeout(DEADLINE, request).await.map_err(late)?
}
