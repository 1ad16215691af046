//! Accepts connections, and ends those that are slow, idle, too many or holding too much.

mod buffers;
mod call;
mod frames;
mod ledger;
mod peer;
mod progress;
mod socket;
mod upgrade;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::IntoResponse;
use http::{Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;
use tracing::{debug, warn};

pub use self::call::Call;
use self::call::{Calls, Reply, Streams};
use self::frames::Frames;
use self::ledger::Ledger;
pub use self::ledger::Port;
use self::peer::Peer;
use self::socket::Socket;
use super::access::ClientCertificate;
use super::limits;
use super::tls::Tls;

/// How long a client has to notice that its idle connection is being closed.
const FAREWELL: Duration = Duration::from_secs(1);
/// A header's entry in a map, besides its text.
const FIELD_BYTES: usize = 128;
/// A decoded head at most. HTTP/2 counts 32 bytes for each header towards the limit.
const LARGEST_HEAD_BYTES: usize = limits::HEADER_BYTES / 32 * FIELD_BYTES;

/// What the two ports share.
#[derive(Clone)]
pub struct Listeners {
    tls: Option<Arc<Tls>>,
    closing: CancellationToken,
    ledger: Arc<Mutex<Ledger>>,
}

struct Listener {
    shared: Listeners,
    routes: Router,
    /// Tells idle connections to make room.
    crowded: Notify,
}

impl Listeners {
    pub fn new(tls: Option<Arc<Tls>>, closing: CancellationToken) -> Self {
        Self { tls, closing, ledger: Arc::default() }
    }

    /// Serves until `closing`, and then lets the calls in flight finish. Each request carries its `Arc<Call>`.
    pub async fn serve(&self, port: Port, socket: TcpListener, routes: Router) {
        let listener = Arc::new(Listener { shared: self.clone(), routes, crowded: Notify::new() });
        let (places, connections) = (Arc::new(Semaphore::new(limits::CONNECTIONS)), TaskTracker::new());
        while let Some(accepted) = self.closing.run_until_cancelled(socket.accept()).await {
            let is_full = accepted.is_err() || places.available_permits() == 0;
            let has_made_room = is_full && self.ledger.lock().close_oldest_stranger(port);
            if is_full && !has_made_room {
                listener.crowded.notify_waiters();
            }
            match accepted {
                Ok((stream, _)) => {
                    let place = timeout(FAREWELL * 2, Arc::clone(&places).acquire_owned());
                    let Ok(Ok(place)) = place.await else { continue };
                    let (listener, peer) = (Arc::clone(&listener), Peer::new(Arc::clone(&self.ledger), port));
                    connections.spawn(async move {
                        listener.attend(stream, &peer).await;
                        peer.close();
                        drop(place);
                    });
                }
                // The process is out of file descriptors, and is about to have one more.
                Err(_) if has_made_room => tokio::task::yield_now().await,
                Err(error) => {
                    warn!(%error, "can't accept a connection");
                    sleep(FAREWELL).await;
                }
            }
        }
        drop(socket);
        connections.close();
        connections.wait().await;
    }
}

impl Listener {
    async fn attend(&self, stream: TcpStream, peer: &Arc<Peer>) {
        // It fails only for a peer that has already left.
        let _ = stream.set_nodelay(true);
        let calls = Calls::default();
        tokio::select! {
            biased;
            () = peer.cut.cancelled() => debug!("a connection is closed to make room"),
            () = socket::metered(stream, Arc::clone(peer), |socket| self.greet(socket, peer, &calls)) => {}
            () = calls.stalled() => debug!("a connection is closed, because it doesn't read a reply"),
        }
    }

    async fn greet(&self, mut socket: Socket, peer: &Arc<Peer>, calls: &Calls) {
        let Some(tls) = &self.shared.tls else { return self.converse(socket, None, peer, calls).await };
        let handshake = async {
            if socket.first_byte().await? == upgrade::FIRST_BYTE {
                upgrade::accept(&mut socket).await?;
            }
            tls.acceptor().accept(socket).await
        };
        match timeout(limits::SENDING, handshake).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(stream) => {
                let leaf = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
                let certificate = leaf.and_then(|leaf| ClientCertificate::read(leaf));
                self.converse(stream, certificate, peer, calls).await;
            }
            Err(error) => debug!(%error, "a TLS handshake failed"),
        }
    }

    async fn converse<S>(&self, stream: S, certificate: Option<ClientCertificate>, peer: &Arc<Peer>, calls: &Calls)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let service = hyper::service::service_fn(|mut request: Request<Incoming>| {
            if let Some(certificate) = &certificate {
                request.extensions_mut().insert(certificate.clone());
            }
            self.answer(request, peer, calls)
        });
        let (mut frames, reader) = (Frames::default(), Arc::clone(peer));
        let stream = InspectReader::new(stream, move |bytes| {
            if frames.finds_split_head(bytes) {
                reader.add(LARGEST_HEAD_BYTES);
            }
        });
        let protocols = protocols(Streams(peer.cut.clone()));
        let mut connection = pin!(protocols.serve_connection(TokioIo::new(stream), service));
        let patience = || if peer.has_called() { limits::IDLE } else { limits::SENDING };
        tokio::select! {
            _ = &mut connection => return,
            () = peer.quiet_during(|| timeout(patience(), self.crowded.notified())) => {}
            () = self.shared.closing.cancelled() => {}
        }
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            _ = connection => {}
            () = peer.quiet_during(|| sleep(FAREWELL)) => {}
        }
    }

    /// The call counts at once, and not only when its task gets a turn.
    fn answer(
        &self,
        mut request: Request<Incoming>,
        peer: &Arc<Peer>,
        calls: &Calls,
    ) -> impl Future<Output = Result<Response<Reply>, Infallible>> + use<> {
        let length = head_length(&request);
        let call = calls.begin(peer, length + request.headers().len() * FIELD_BYTES);
        request.extensions_mut().insert(Arc::clone(&call));
        let request = request.map(|body| holding(body, peer.open_body()));
        // HTTP/1 applies its own limit only to a head that is still incomplete after a read.
        let reply = (length <= limits::HEADER_BYTES).then(|| self.routes.clone().oneshot(request));
        async move {
            let reply = match reply {
                Some(reply) => reply.await?,
                None => {
                    let refusal = format!("the headers are larger than {} KiB\n", limits::HEADER_BYTES >> 10);
                    (StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, refusal).into_response()
                }
            };
            Ok(reply.map(|body| call.reply(body)))
        }
    }
}

fn head_length<B>(request: &Request<B>) -> usize {
    let target = request.uri().path_and_query().map_or(0, |target| target.as_str().len());
    let fields = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len() + ": \r\n".len());
    request.method().as_str().len() + target + fields.sum::<usize>()
}

/// Keeps `guard` as long as the body. Of the ways to wrap a body, this one keeps its length.
fn holding(body: Incoming, guard: impl Send + 'static) -> Body {
    Body::new(body.map_err(move |error| {
        let _ = &guard;
        error
    }))
}

fn protocols(streams: Streams) -> Builder<Streams> {
    let mut builder = Builder::new(streams);
    builder.http1().timer(TokioTimer::new()).header_read_timeout(limits::SENDING).max_buf_size(limits::HEADER_BYTES);
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(limits::IDLE)
        .max_concurrent_streams(limits::STREAMS_PER_CONNECTION)
        .max_header_list_size(limits::HEADER_BYTES as u32)
        .initial_connection_window_size(limits::CONNECTION_WINDOW_BYTES)
        .initial_stream_window_size(limits::STREAM_WINDOW_BYTES)
        .max_send_buf_size(limits::UNSENT_BYTES);
    builder
}
