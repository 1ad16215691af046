//! Reads a request's body, within a size and a time.

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::timeout;

use crate::model::fleet::protocol::{Reason, Refusal};
use crate::ops::intake::limits;

const DISCARDED_BYTES: usize = 1 << 20;
const DISCARDING: Duration = Duration::from_secs(1);

pub fn too_large(what: &str, limit: usize) -> Refusal {
    let limit = if limit >> 20 > 0 { format!("{} MiB", limit >> 20) } else { format!("{} KiB", limit >> 10) };
    Reason::TooLarge.because(format!("a request is larger than {limit}{what}"))
}

/// `hold` is asked for room for each part, so a length that is only announced takes none.
pub async fn read(
    body: &mut Incoming,
    limit: usize,
    mut hold: impl FnMut(usize) -> Result<(), Refusal>,
) -> Result<Vec<u8>, Refusal> {
    let announced = usize::try_from(body.size_hint().lower()).ok().filter(|announced| *announced <= limit);
    let announced = announced.ok_or_else(|| too_large("", limit))?;
    let reading = async {
        let mut bytes = Vec::with_capacity(announced.min(limits::MODEST_BYTES));
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Reason::TooSlow.because("a request broke off"))?;
            let part = frame.into_data().unwrap_or_default();
            if bytes.len() + part.len() > limit {
                return Err(too_large("", limit));
            }
            hold(part.len())?;
            bytes.extend_from_slice(&part);
        }
        Ok(bytes)
    };
    let late =
        |_| Reason::TooSlow.because(format!("a request took more than {} s to arrive", limits::SENDING.as_secs()));
    timeout(limits::SENDING, reading).await.map_err(late)?
}

/// Before a refusal. An unread body would cost the client its connection, and perhaps the reply.
pub async fn discard(mut body: Incoming) {
    let mut left = DISCARDED_BYTES;
    let discarding = async {
        while body.size_hint().lower() <= left as u64
            && let Some(Ok(frame)) = body.frame().await
            && let Some(rest) = left.checked_sub(frame.data_ref().map_or(0, |part| part.len()))
        {
            left = rest;
        }
    };
    let _ = timeout(DISCARDING, discarding).await;
}
