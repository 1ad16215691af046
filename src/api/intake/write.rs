//! One remote write: read, decompressed, checked, and passed on as it came.

use std::cell::RefCell;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, header};
use hyper::body::Incoming;
use tokio::sync::Semaphore;

use super::body;
use super::store::Store;
use crate::model::fleet::protocol::{Reason, Refusal};
use crate::ops::intake::{Write, limits};
use crate::syntax::write_request::{self, Contents, Flaw};

/// A request that decompresses to more is checked off the threads that serve the other members, one at a time.
const QUICK_BYTES: usize = 2 << 20;

thread_local! {
    static DECOMPRESSED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub struct Writes {
    store: Store,
    large: Arc<Semaphore>,
}

impl Default for Writes {
    fn default() -> Self {
        Self { store: Store::default(), large: Arc::new(Semaphore::new(1)) }
    }
}

impl Writes {
    pub async fn pass_on(&self, mut write: Write<'_>, headers: &HeaderMap, body: &mut Incoming) -> Result<(), Refusal> {
        require_first_version(headers)?;
        let body = Bytes::from(body::read(body, limits::MEMBER_BYTES, |bytes| write.hold(bytes)).await?);
        let size = decompressed_size(&body)?;
        write.expand(size)?;
        let contents = if size <= QUICK_BYTES {
            DECOMPRESSED.with_borrow_mut(|buffer| {
                buffer.resize(size.max(buffer.len()), 0);
                check(&body, buffer, write.member())
            })
        } else {
            self.check_aside(body.clone(), size, write.member().to_owned()).await
        }?;
        if contents.elements > limits::ELEMENTS {
            return Err(
                Reason::TooLarge.because(format!("a request has more than {} labels and samples", limits::ELEMENTS))
            );
        }
        write.expand((contents.elements * limits::ELEMENT_BYTES).saturating_sub(size))?;
        let address = write.clear(contents)?;
        let outcome = self.store.send(address, write.member(), body).await;
        write.end(contents, &outcome);
        outcome
    }

    async fn check_aside(&self, body: Bytes, size: usize, member: String) -> Result<Contents, Refusal> {
        // The turn goes with the work, which outlasts a client that hangs up.
        let turn = Arc::clone(&self.large).acquire_owned().await;
        let checked = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            check(&body, &mut vec![0; size], &member)
        });
        checked.await.map_err(|_| Reason::Unavailable.because("the intake is stopping"))?
    }
}

/// In version 2.0 labels are references into a table, which the check doesn't follow.
fn require_first_version(headers: &HeaderMap) -> Result<(), Refusal> {
    let value = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).replace(' ', ""));
    let types = ["application/x-protobuf", "application/x-protobuf;proto=prometheus.WriteRequest"];
    let is_first = value(header::CONTENT_TYPE).is_none_or(|given| types.contains(&&*given));
    if is_first && value(header::CONTENT_ENCODING).is_none_or(|given| given == "snappy") {
        return Ok(());
    }
    Err(Reason::Unsupported.because("a request is not remote write 1.0, which is protobuf compressed with snappy"))
}

fn not_snappy(_: snap::Error) -> Refusal {
    Reason::Malformed.because("a request is not compressed with snappy")
}

/// As the first bytes announce it.
fn decompressed_size(body: &[u8]) -> Result<usize, Refusal> {
    match snap::raw::decompress_len(body).map_err(not_snappy)? {
        size if size > limits::DECOMPRESSED_BYTES => Err(body::too_large(" decompressed", limits::DECOMPRESSED_BYTES)),
        size => Ok(size),
    }
}

/// No refusal quotes the request.
fn check(body: &[u8], buffer: &mut [u8], member: &str) -> Result<Contents, Refusal> {
    let length = snap::raw::Decoder::new().decompress(body, buffer).map_err(not_snappy)?;
    write_request::check(&buffer[..length], member).map_err(|flaw| {
        let has =
            |what| Reason::WrongLabel.because(format!("a series has {what}; each must have cluster=\"{member}\""));
        match flaw {
            Flaw::Malformed => Reason::Malformed.because("a request is not the protobuf of a remote write"),
            Flaw::NoCluster => has("no label cluster"),
            Flaw::SeveralClusters => has("the label cluster twice"),
            Flaw::OtherCluster => has("another cluster's name"),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_is_judged_before_anything_is_decompressed() {
        let announcing = |size: u64| {
            let mut body = Vec::new();
            prost::encoding::encode_varint(size, &mut body);
            decompressed_size(&body).map_err(|refusal| refusal.reason)
        };
        assert_eq!([announcing(32 << 20), announcing((32 << 20) + 1)], [Ok(32 << 20), Err(Reason::TooLarge)]);
    }

    #[test]
    fn what_an_earlier_request_left_in_the_buffer_is_not_read() {
        let east = b"\x0a\x11\x0a\x0f\x0a\x07cluster\x12\x04east";
        let mut buffer = [&east[..], b"\xff\xff"].concat();
        let compressed = snap::raw::Encoder::new().compress_vec(east).unwrap();
        assert!(check(&compressed, &mut buffer, "east").is_ok());
        assert_eq!(check(&compressed[..5], &mut buffer, "east").unwrap_err().reason, Reason::Malformed);
    }
}
