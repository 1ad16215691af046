//! Requests that change something.

use std::ops::Deref;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, header};
use serde_json::{Value, json};

use super::Result;
use super::query::{JSON, collection, path};
use super::reader::{Reader, decode};
use crate::model::kinds::{self, Kind};
use crate::model::labels;
use crate::model::object::{Key, Object};

/// An admission webhook may take 30 s, and the API server gives a write 34 s.
const DEADLINE: Duration = Duration::from_secs(40);

/// A [`Reader`] that can also write.
#[derive(Clone)]
pub struct Kube {
    reader: Reader,
    manager: &'static str,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

impl Deref for Kube {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Kube {
    pub fn new(client: kube::Client) -> Self {
        Self { reader: Reader::new(client), manager: labels::CONTROLLER_MANAGER }
    }

    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }

    pub fn as_manager(&self, manager: &'static str) -> Self {
        Self { reader: self.reader(), manager }
    }

    /// Posts a review. It stores nothing, so it gets only a read's time.
    pub async fn review(&self, path: &str, review: &Value) -> Result<Bytes> {
        let request = Request::post(path).header(header::CONTENT_TYPE, JSON);
        self.exchange(request, review.to_string().into_bytes()).await
    }

    async fn delete_with(&self, object: &Object, options: &Value) -> Result<Bytes> {
        let request = Request::delete(path(&object.key())).header(header::CONTENT_TYPE, JSON);
        self.exchange_within(DEADLINE, request, options.to_string().into_bytes()).await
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
        let reply = self.exchange_within(DEADLINE, request, json_as_yaml(body)).await;
        decode(kind, &self.confirm(kind, reply).await?)
    }

    pub async fn create(&self, object: &Object) -> Result<Object> {
        self.write(object.kind, Method::POST, collection(object.kind, object.namespace()), JSON, &object.json).await
    }

    /// Has the API server and its admission judge a new object, and stores nothing.
    pub async fn rehearse(&self, object: &Object) -> Result<()> {
        let target = format!("{}?dryRun=All", collection(object.kind, object.namespace()));
        self.write(object.kind, Method::POST, target, JSON, &object.json).await.map(drop)
    }

    /// Fails unless an object may be patched, and stores nothing.
    pub async fn rehearse_merge(&self, key: &Key) -> Result<()> {
        let target = format!("{}?dryRun=All", path(key));
        self.write(key.kind, Method::PATCH, target, "application/merge-patch+json", &json!({})).await.map(drop)
    }

    /// None when the name is taken.
    pub async fn create_if_absent(&self, object: &Object) -> Result<Option<Object>> {
        match self.create(object).await {
            Ok(created) => Ok(Some(created)),
            Err(error) if error.is_conflict() => Ok(None),
            Err(error) => Err(error),
        }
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

    /// A JSON merge patch of the status subresource.
    pub async fn merge_status(&self, key: &Key, patch: &Value) -> Result<Object> {
        self.write(key.kind, Method::PATCH, format!("{}/status", path(key)), "application/merge-patch+json", patch)
            .await
    }

    /// Deletes exactly this pod, and gives it less time to shut down than its spec does.
    pub async fn delete_pod_within(&self, pod: &Object, grace: Duration) -> Result<()> {
        let options = json!({"gracePeriodSeconds": grace.as_secs(), "preconditions": {"uid": pod.uid()}});
        self.delete_with(pod, &options).await.map(drop)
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
        let reply = self.delete_with(object, &options).await;
        match self.confirm(object.kind, reply).await {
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
