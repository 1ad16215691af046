//! A socket that reports its traffic, and reads only a little in each turn of its task.

use std::io::{IoSlice, Result};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::peer::Peer;

/// HTTP/2 decodes all that it can read before it shows a single request, and heads grow a hundredfold as it does.
const TURN_BYTES: usize = 16 << 10;

pub struct Socket {
    stream: TcpStream,
    peer: Arc<Peer>,
    read_in_turn: Arc<AtomicUsize>,
}

/// Runs `talk` on the stream.
pub async fn metered<F: Future>(stream: TcpStream, peer: Arc<Peer>, talk: impl FnOnce(Socket) -> F) -> F::Output {
    let read_in_turn = Arc::new(AtomicUsize::new(0));
    let mut talk = pin!(talk(Socket { stream, peer, read_in_turn: Arc::clone(&read_in_turn) }));
    let turn = |context: &mut Context| {
        read_in_turn.store(0, Ordering::Relaxed);
        talk.as_mut().poll(context)
    };
    std::future::poll_fn(turn).await
}

impl Socket {
    /// It stays to be read. Zero when the peer has sent nothing and left.
    pub async fn first_byte(&self) -> Result<u8> {
        let mut first = [0];
        self.stream.peek(&mut first).await.map(|_| first[0])
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<Result<()>> {
        if self.read_in_turn.load(Ordering::Relaxed) >= TURN_BYTES {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        let bytes = buffer.filled().len() - before;
        self.read_in_turn.fetch_add(bytes, Ordering::Relaxed);
        self.peer.read(bytes);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, context: &mut Context, parts: &[IoSlice]) -> Poll<Result<usize>> {
        let written = ready!(Pin::new(&mut self.stream).poll_write_vectored(context, parts));
        self.peer.wrote();
        Poll::Ready(written)
    }

    /// Otherwise HTTP/1 would copy a reply into a buffer of its own, where it would pass for sent.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
