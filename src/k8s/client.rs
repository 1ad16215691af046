//! Single requests, each with a deadline.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::query::{JSON, Query, collection, path};
use super::{Error, Result};
use crate::model::kinds::{self, Kind};
use crate::model::object::{Key, Object};

const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Kube {
    client: kube::Client,
    manager: &'static str,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Value,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

fn decode(kind: Kind, body: &[u8]) -> Result<Object> {
    serde_json::from_slice(body).map(|json| Object::of(kind, json)).map_err(|error| Error::undecodable(&error))
}

impl Kube {
    /// The field manager of the controller.
    pub const CONTROLLER: &str = "narthex";
    /// The field manager of changes that callers of the API ask for.
    pub const API: &str = "narthex-api";

    pub fn new(client: kube::Client) -> Self {
        Self { client, manager: Self::CONTROLLER }
    }

    pub fn as_manager(&self, manager: &'static str) -> Self {
        Self { client: self.client.clone(), manager }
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

    async fn exchange(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Bytes> {
        with_deadline(async { read(self.open(request, body).await?).await }).await
    }

    /// A request to any path, for what is not an object: the version, a review, a pod's proxy.
    pub async fn raw(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Bytes> {
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, JSON);
        self.exchange(request, body.map(|body| body.to_string().into_bytes()).unwrap_or_default()).await
    }

    async fn write(
        &self,
        kind: Kind,
        method: Method,
        target: String,
        content_type: &str,
        body: &Value,
    ) -> Result<Object> {
        let separator = if target.contains('?') { '&' } else { '?' };
        // To be strict, the API server parses the body twice. A Secret is large, and has few fields to get wrong.
        let validation = if kind == kinds::SECRET { "Ignore" } else { "Strict" };
        let uri = format!("{target}{separator}fieldManager={}&fieldValidation={validation}", self.manager);
        let request = Request::builder().method(method).uri(uri).header(header::CONTENT_TYPE, content_type);
        decode(kind, &self.exchange(request, json_as_yaml(body)).await?)
    }

    pub async fn get(&self, key: &Key) -> Result<Option<Object>> {
        if ["", ".", ".."].contains(&&*key.name) {
            return Ok(None);
        }
        match self.exchange(Request::get(path(key)), Vec::new()).await {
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
        let reply = self.raw(Method::GET, &path(&Key::new(kinds::NAMESPACE, "", namespace)), None).await;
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

    pub async fn create(&self, object: &Object) -> Result<Object> {
        self.write(object.kind, Method::POST, collection(object.kind, object.namespace()), JSON, &object.json).await
    }

    /// Fails with a conflict when the object's resourceVersion is stale.
    pub async fn replace(&self, object: &Object) -> Result<Object> {
        self.write(object.kind, Method::PUT, path(&object.key()), JSON, &object.json).await
    }

    /// A forced server-side apply.
    pub async fn apply(&self, object: &Object) -> Result<Object> {
        let target = format!("{}?force=true", path(&object.key()));
        self.write(object.kind, Method::PATCH, target, "application/apply-patch+yaml", &object.json).await
    }

    /// A JSON merge patch.
    pub async fn merge(&self, key: &Key, patch: &Value) -> Result<Object> {
        self.write(key.kind, Method::PATCH, path(key), "application/merge-patch+json", patch).await
    }

    /// Replaces the whole status, unless the name has passed to another object.
    pub async fn set_status(&self, key: &Key, uid: &str, status: Value) -> Result<Object> {
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        self.write(key.kind, Method::PATCH, format!("{}/status", path(key)), "application/json-patch+json", &patch)
            .await
    }

    /// Deletes exactly this object, never a successor with its name. Returns it while it is still terminating.
    pub async fn delete(&self, object: &Object, propagation: Propagation) -> Result<Option<Object>> {
        let mut options = json!({"propagationPolicy": propagation, "preconditions": {"uid": object.uid()}});
        // A claim that has changed since it was read may hold samples by now.
        if object.kind == kinds::CLAIM {
            options["preconditions"]["resourceVersion"] = json!(object.resource_version());
        }
        match self.raw(Method::DELETE, &path(&object.key()), Some(&options)).await {
            Ok(body) => Ok(Some(decode(object.kind, &body)?).filter(Object::is_terminating)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// An apply is read as YAML, which refuses or alters some characters that JSON leaves unescaped.
fn json_as_yaml(json: &Value) -> Vec<u8> {
    let text = json.to_string();
    let unsafe_in_yaml =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if text.is_ascii() && !text.contains('\u{7f}') {
        return text.into_bytes();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if unsafe_in_yaml(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    escaped.into_bytes()
}

async fn read(reply: Response<Body>) -> Result<Bytes> {
    Ok(reply.into_body().collect().await.map_err(Error::no_answer)?.to_bytes())
}

async fn with_deadline<T>(request: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::NoAnswer(format!("no reply within {} s", DEADLINE.as_secs()));
    tokio::time::timeout(DEADLINE, request).await.map_err(late)?
}
