//! Reads a request's body and runs its handler, within the memory that all requests share.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tonic::Status;

use super::aside::Aside;
use crate::api::limits;

/// A request of this weight is handled aside.
const HEAVY: usize = 256 << 10;

/// Each permit is a byte.
pub struct Bodies {
    arriving: Arc<Semaphore>,
    parsed: Arc<Semaphore>,
    aside: Aside,
}

/// A body, and the room that it takes.
#[derive(Default)]
struct Received {
    bytes: Vec<u8>,
    room: Vec<OwnedSemaphorePermit>,
}

impl Bodies {
    pub fn new() -> std::io::Result<Self> {
        let bytes = |limit| Arc::new(Semaphore::new(limit));
        Ok(Self { arriving: bytes(limits::BODIES_BYTES), parsed: bytes(limits::PARSED_BYTES), aside: Aside::start()? })
    }

    /// `weigh` tells what a body will take once it is parsed.
    pub async fn run(
        &self,
        request: Request,
        weigh: impl FnOnce(&[u8]) -> usize,
        next: Next,
    ) -> Result<Response, Status> {
        let (head, body) = request.into_parts();
        let Received { bytes, room } = timeout(limits::SENDING, self.read(body)).await.map_err(|_| too_slow())??;
        let weight = weigh(&bytes);
        let parsed = self.room_to_parse(weight).await?;
        drop(room);
        let handler = async move {
            let _parsed = parsed;
            next.run(Request::from_parts(head, bytes.into())).await
        };
        Ok(if weight < HEAVY { handler.await } else { self.aside.run(handler).await })
    }

    async fn read(&self, body: Body) -> Result<Received, Status> {
        let (mut chunks, mut kept, mut length) = (body.into_data_stream(), Some(Received::default()), 0);
        // Some more is read and dropped: a client that is cut off while sending may never see the reply.
        while length <= 4 * limits::MESSAGE_BYTES
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|_| Status::cancelled("the request was cut short"))?;
            length += chunk.len();
            kept = kept.filter(|_| length <= limits::MESSAGE_BYTES).and_then(|kept| self.append(kept, &chunk));
        }
        if length > limits::MESSAGE_BYTES {
            return Err(limits::too_large());
        }
        kept.ok_or_else(|| full(limits::BODIES_BYTES, "request bodies"))
    }

    /// None when there is no room. Waiting for it could leave every body half read.
    fn append(&self, mut body: Received, chunk: &[u8]) -> Option<Received> {
        let length = body.bytes.len() + chunk.len();
        if length > body.bytes.capacity().max(limits::SMALL_BYTES) {
            let capacity = length.next_power_of_two();
            let held: usize = body.room.iter().map(OwnedSemaphorePermit::num_permits).sum();
            body.room.push(Arc::clone(&self.arriving).try_acquire_many_owned((capacity - held) as u32).ok()?);
            body.bytes.reserve_exact(capacity - body.bytes.len());
        }
        body.bytes.extend_from_slice(chunk);
        Some(body)
    }

    async fn room_to_parse(&self, weight: usize) -> Result<Option<OwnedSemaphorePermit>, Status> {
        if weight <= limits::SMALL_BYTES {
            return Ok(None);
        }
        if weight > limits::PARSED_BYTES {
            return Err(Status::resource_exhausted(format!(
                "the request has too many values: parsed, it would pass the limit of {} MiB. Send fewer",
                limits::PARSED_BYTES >> 20
            )));
        }
        match timeout(limits::WAITING, Arc::clone(&self.parsed).acquire_many_owned(weight as u32)).await {
            Ok(Ok(room)) => Ok(Some(room)),
            _ => Err(full(limits::PARSED_BYTES, "parsed requests")),
        }
    }
}

fn full(limit: usize, what: &str) -> Status {
    Status::resource_exhausted(format!("this replica already holds {} MiB of {what}. Try again later", limit >> 20))
}

pub fn too_slow() -> Status {
    Status::deadline_exceeded(format!("the request did not arrive within {} s", limits::SENDING.as_secs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn large_bodies_share_their_room_and_never_keep_a_small_one_out() {
        let (bodies, half) = (Bodies::new().unwrap(), vec![0; limits::MESSAGE_BYTES / 2]);
        let large = || bodies.append(bodies.append(Received::default(), &half)?, &half);
        let mut held: Vec<_> = std::iter::from_fn(large).take(100).collect();
        assert_eq!(held.len(), limits::BODIES_BYTES / limits::MESSAGE_BYTES);
        assert!(bodies.append(Received::default(), &[0; limits::SMALL_BYTES]).is_some());
        assert!(bodies.append(Received::default(), &[0; limits::SMALL_BYTES + 1]).is_none());
        held.pop();
        assert!(large().is_some());
    }
}
