//! The three calls that a member can make. There is no other, so it can read nothing.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{Method, Request, StatusCode, header};
use hyper::body::Incoming;
use serde::de::DeserializeOwned;
use tracing::warn;

use super::body;
use super::connections::Connection;
use super::write::Writes;
use crate::model::fleet::protocol::{JOIN_PATH, MAX_REQUEST_BYTES, Reason, Refusal, SYNC_PATH, WRITE_PATH};
use crate::ops::intake::{Claim, Intake, Sender};
use crate::ops::members::read_authorities;

pub struct Routes {
    intake: Arc<Intake>,
    writes: Writes,
    ca_file: Option<PathBuf>,
}

impl Routes {
    pub fn new(intake: Arc<Intake>, ca_file: Option<PathBuf>) -> Self {
        Self { intake, writes: Writes::default(), ca_file }
    }

    pub async fn answer(&self, request: Request<Incoming>, connection: &Connection) -> Response {
        let (head, mut body) = request.into_parts();
        let outcome = match head.uri.path() {
            // Unboxed, the largest of these would be part of every connection, also while it is idle.
            JOIN_PATH if head.method == Method::POST => Box::pin(self.join(&head, &mut body)).await,
            SYNC_PATH if head.method == Method::POST => Box::pin(self.sync(&head, &mut body, connection)).await,
            WRITE_PATH if head.method == Method::POST => Box::pin(self.write(&head, &mut body, connection)).await,
            _ => {
                let known =
                    format!("this is a Narthex intake; it takes POST {JOIN_PATH}, {SYNC_PATH} and {WRITE_PATH}\n");
                return (StatusCode::NOT_FOUND, known).into_response();
            }
        };
        let refusal = match outcome {
            Ok(reply) => return reply,
            Err(refusal) => refusal,
        };
        body::discard(body).await;
        let status = StatusCode::from_u16(refusal.reason.http_status()).unwrap_or(StatusCode::SERVICE_UNAVAILABLE);
        (status, Json(refusal)).into_response()
    }

    async fn join(&self, head: &Parts, body: &mut Incoming) -> Result<Response, Refusal> {
        Ok(Json(self.intake.join(&claim(head)?, &json(body).await?).await?).into_response())
    }

    async fn sync(&self, head: &Parts, body: &mut Incoming, connection: &Connection) -> Result<Response, Refusal> {
        let sender = self.sender(head, connection).await?;
        let ca = read_authorities(self.ca_file.as_deref());
        let ca = ca.inspect_err(|error| warn!(error, "members keep the authorities that they have")).ok();
        Ok(Json(self.intake.sync(&sender, &json(body).await?, ca).await?).into_response())
    }

    async fn write(&self, head: &Parts, body: &mut Incoming, connection: &Connection) -> Result<Response, Refusal> {
        let sender = self.sender(head, connection).await?;
        let outcome = async { self.writes.pass_on(self.intake.begin_write(&sender)?, &head.headers, body).await };
        outcome.await.inspect_err(|refusal| sender.refused(refusal))?;
        Ok(StatusCode::NO_CONTENT.into_response())
    }

    /// For each request anew, so that a revocation takes effect on open connections.
    async fn sender(&self, head: &Parts, connection: &Connection) -> Result<Sender, Refusal> {
        let sender = self.intake.authenticate(&claim(head)?).await?;
        connection.used_by(&sender.name);
        Ok(sender)
    }
}

fn claim(head: &Parts) -> Result<Claim, Refusal> {
    Claim::of(head.headers.get(header::AUTHORIZATION).map(|value| value.as_bytes()))
}

async fn json<T: DeserializeOwned>(body: &mut Incoming) -> Result<T, Refusal> {
    let bytes = body::read(body, MAX_REQUEST_BYTES, |_| Ok(())).await?;
    let malformed = |error: serde_json::Error| format!("the body is not the call's JSON, at byte {}", error.column());
    serde_json::from_slice(&bytes).map_err(|error| Reason::Malformed.because(malformed(error)))
}
