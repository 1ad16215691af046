//! One call, from its head until the last byte of its reply has left.

use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Context, Poll};

use axum::body::Body;
use bytes::{Buf, Bytes};
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio_util::sync::CancellationToken;

use super::peer::{Charge, Peer};
use super::progress::{self, Progress, Verdict};
use crate::api::limits;

/// A call's task, and gRPC's buffers.
const CALL_BYTES: usize = 16 << 10;

tokio::task_local! {
    /// Ends the task of the current HTTP/2 stream, which resets the stream.
    static RESET: CancellationToken;
}

pub struct Call {
    peer: Arc<Peer>,
    charges: Mutex<Vec<Charge>>,
    place: OnceLock<OwnedSemaphorePermit>,
    progress: Mutex<Progress>,
    reset: OnceLock<CancellationToken>,
    _open: watch::Receiver<()>,
}

/// The calls of one connection.
#[derive(Default)]
pub struct Calls(Mutex<Vec<Weak<Call>>>);

/// Runs each HTTP/2 stream until it is reset, or until this token cuts its connection.
#[derive(Clone)]
pub struct Streams(pub CancellationToken);

pub struct Reply {
    body: Body,
    call: Arc<Call>,
}

/// A part of a reply. The protocols queue these, and drop the body long before the client has them.
pub struct Unsent {
    bytes: Bytes,
    call: Arc<Call>,
    _charge: Charge,
}

impl Calls {
    pub fn begin(&self, peer: &Arc<Peer>, head_bytes: usize) -> Arc<Call> {
        let call = Arc::new(Call {
            peer: Arc::clone(peer),
            charges: Mutex::new(vec![peer.charge(CALL_BYTES + head_bytes)]),
            place: OnceLock::new(),
            progress: Mutex::default(),
            reset: OnceLock::new(),
            _open: peer.open_call(),
        });
        let mut calls = self.0.lock();
        if calls.len() == calls.capacity() {
            calls.retain(|call| call.strong_count() > 0);
        }
        calls.push(Arc::downgrade(&call));
        call
    }

    /// Gives up the replies that nobody reads, and returns when that takes closing the connection.
    pub async fn stalled(&self) {
        loop {
            tokio::time::sleep(progress::INTERVAL).await;
            for call in self.0.lock().iter().filter_map(Weak::upgrade) {
                match (call.progress.lock().after_interval(), call.reset.get()) {
                    (Verdict::Wait, _) => {}
                    (Verdict::ResetStream, Some(reset)) => reset.cancel(),
                    _ => return,
                }
            }
        }
    }
}

impl Call {
    /// Its caller has been authenticated.
    pub fn trust(&self) {
        self.peer.trust();
    }

    /// Keeps a place under a limit on calls until the reply is gone.
    pub fn occupy(&self, place: OwnedSemaphorePermit) {
        self.place.get_or_init(|| place);
    }

    /// Counts further memory against the connection.
    pub fn charge(&self, bytes: usize) {
        self.charges.lock().push(self.peer.charge(bytes));
    }

    /// To be called in the task that made the reply.
    pub(super) fn reply(self: Arc<Self>, body: Body) -> Reply {
        if let Ok(reset) = RESET.try_with(Clone::clone) {
            self.reset.get_or_init(|| reset);
        }
        // The place bounds such a call from here on. So watches that are read never make their connection give way.
        if self.place.get().is_some() {
            self.charges.lock().clear();
        }
        Reply { body, call: self }
    }

    fn queue(self: &Arc<Self>, bytes: Bytes) -> Unsent {
        self.progress.lock().queued(bytes.len());
        // One reply always fits, however many monitors it lists.
        let charge = self.peer.charge(bytes.len().min(limits::CALLERS_BYTES / 2));
        Unsent { bytes, call: Arc::clone(self), _charge: charge }
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Streams {
    fn execute(&self, stream: F) {
        let reset = self.0.child_token();
        tokio::spawn(RESET.scope(reset.clone(), reset.run_until_cancelled_owned(stream)));
    }
}

impl hyper::body::Body for Reply {
    type Data = Unsent;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Unsent>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(context).map_ok(|frame| frame.map_data(|bytes| self.call.queue(bytes)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Buf for Unsent {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
        if count > 0 {
            self.call.progress.lock().sent(count);
        }
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.call.progress.lock().dropped(self.bytes.len());
    }
}
