//! A request to a pod on a caller's behalf. Whatever the pod answers comes back, so that its own error can be shown.

use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use serde_json::Value;

use super::{DEADLINE, LARGEST_REPLY, PodClient, PodError, direct_url, proxy_path, unreachable};
use crate::k8s::error::root_cause;
use crate::model::labels;
use crate::model::object::{Object, text};

pub struct Question {
    pub method: Method,
    pub path: String,
    pub content_type: &'static str,
    pub body: Bytes,
    pub deadline: Duration,
    pub largest_reply: usize,
}

impl Question {
    pub fn get(path: impl Into<String>) -> Self {
        Self {
            method: Method::GET,
            path: path.into(),
            content_type: "application/json",
            body: Bytes::new(),
            deadline: DEADLINE,
            largest_reply: LARGEST_REPLY,
        }
    }

    fn to(&self, uri: String) -> Result<Request<Bytes>, PodError> {
        let head = Request::builder().method(&self.method).uri(uri).header(header::CONTENT_TYPE, self.content_type);
        head.body(self.body.clone()).map_err(unreachable)
    }
}

impl PodClient {
    /// It is never sent twice. `PodError::Failed` means that the reply is too large.
    pub async fn relay(&self, pod: &Object, port: u16, question: &Question) -> Result<Response<Bytes>, PodError> {
        let late = |_| unreachable(format!("no answer within {} s", question.deadline.as_secs()));
        tokio::time::timeout(question.deadline, self.send(pod, port, question)).await.map_err(late)?
    }

    async fn send(&self, pod: &Object, port: u16, question: &Question) -> Result<Response<Bytes>, PodError> {
        let path = format!("{}{}", pod.annotation(labels::PATH_PREFIX), question.path);
        if let Some(client) = self.direct.as_ref().filter(|_| !self.prefer_proxy.load(Ordering::Relaxed)) {
            match client.request(question.to(direct_url(pod, port, &path)?)?.map(Full::new)).await {
                Ok(reply) => return read(reply, question.largest_reply).await,
                Err(error) if error.is_connect() => {}
                Err(error) => return Err(unreachable(root_cause(&error))),
            }
        }
        let reply = self.reader.pass_on(question.to(proxy_path(pod, port, &path))?).await.map_err(unreachable)?;
        let reply = read(reply, question.largest_reply).await?;
        let refusal = (!reply.status().is_success()).then(|| serde_json::from_slice::<Value>(reply.body()).ok());
        match refusal.flatten().filter(|refusal| refusal["kind"] == "Status") {
            Some(of_proxy) => Err(unreachable(text(&of_proxy["message"]))),
            None => {
                self.prefer_proxy.store(true, Ordering::Relaxed);
                Ok(reply)
            }
        }
    }
}

async fn read<B>(reply: Response<B>, limit: usize) -> Result<Response<Bytes>, PodError>
where
    B: hyper::body::Body<Error: std::error::Error + Send + Sync + 'static>,
{
    let (head, body) = reply.into_parts();
    match Limited::new(body, limit).collect().await {
        Ok(body) => Ok(Response::from_parts(head, body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(PodError::Failed(format!("the answer is larger than {} MiB", limit >> 20)))
        }
        Err(error) => Err(unreachable(error)),
    }
}
