//! Accepts connections, and ends those that are slow, idle or too many.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::Response;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;
use tracing::{debug, warn};

use super::access::ClientCertificate;
use super::limits;
use super::tls::Tls;

/// How long a client has to notice that its idle connection is being closed.
const FAREWELL: Duration = Duration::from_secs(1);

struct Listener {
    routes: Router,
    tls: Option<Arc<Tls>>,
    closing: CancellationToken,
    /// Tells idle connections to make room.
    crowded: Notify,
}

/// The calls of one connection. Each holds a receiver until its reply has been sent.
#[derive(Default)]
struct Activity {
    open: watch::Sender<()>,
    started: AtomicUsize,
}

/// Serves until `closing`, and then lets the calls in flight finish.
pub async fn serve(socket: TcpListener, routes: Router, tls: Option<Arc<Tls>>, closing: CancellationToken) {
    let listener = Arc::new(Listener { routes, tls, closing, crowded: Notify::new() });
    let (places, connections) = (Arc::new(Semaphore::new(limits::CONNECTIONS)), TaskTracker::new());
    while let Some(accepted) = listener.closing.run_until_cancelled(socket.accept()).await {
        if accepted.is_err() || places.available_permits() == 0 {
            listener.crowded.notify_waiters();
        }
        match accepted {
            Ok((stream, _)) => {
                let Ok(Ok(place)) = timeout(FAREWELL * 2, Arc::clone(&places).acquire_owned()).await else { continue };
                let listener = Arc::clone(&listener);
                connections.spawn(async move {
                    listener.greet(stream).await;
                    drop(place);
                });
            }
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

/// Keeps `guard` until the reply has been sent or abandoned.
pub fn holding(reply: Response, guard: impl Send + 'static) -> Response {
    // Of the ways to wrap a body, this one keeps its length.
    reply.map(|body| {
        Body::new(body.map_err(move |error| {
            let _ = &guard;
            error
        }))
    })
}

impl Listener {
    async fn greet(&self, stream: TcpStream) {
        // It fails only for a peer that has already left.
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.converse(stream, None).await };
        let handshake = tokio::select! {
            handshake = timeout(limits::SENDING, tls.acceptor().accept(stream)) => handshake,
            () = self.crowded.notified() => return,
        };
        match handshake.unwrap_or_else(|late| Err(late.into())) {
            Ok(stream) => {
                let leaf = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
                let certificate = leaf.and_then(|leaf| ClientCertificate::read(leaf));
                self.converse(stream, certificate).await;
            }
            Err(error) => debug!(%error, "a TLS handshake failed"),
        }
    }

    async fn converse<S>(&self, stream: S, certificate: Option<ClientCertificate>)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let activity = Activity::default();
        let service = hyper::service::service_fn(|mut request: http::Request<Incoming>| {
            activity.started.fetch_add(1, Ordering::Relaxed);
            let open = activity.open.subscribe();
            if let Some(certificate) = &certificate {
                request.extensions_mut().insert(certificate.clone());
            }
            let reply = self.routes.clone().oneshot(request);
            async move { Ok::<_, Infallible>(holding(reply.await?, open)) }
        });
        let protocols = protocols();
        let mut connection = pin!(protocols.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut connection => return,
            () = self.idle(&activity) => {}
            () = self.closing.cancelled() => {}
        }
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            _ = connection => {}
            () = activity.quiet_during(|| sleep(FAREWELL)) => {}
        }
    }

    async fn idle(&self, activity: &Activity) {
        let patience = || if activity.started.load(Ordering::Relaxed) == 0 { limits::SENDING } else { limits::IDLE };
        activity.quiet_during(|| timeout(patience(), self.crowded.notified())).await;
    }
}

impl Activity {
    /// Returns once a whole `spell` has passed without a call.
    async fn quiet_during<F: Future>(&self, spell: impl Fn() -> F) {
        loop {
            self.open.closed().await;
            let before = self.started.load(Ordering::Relaxed);
            spell().await;
            if self.started.load(Ordering::Relaxed) == before {
                return;
            }
        }
    }
}

fn protocols() -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(limits::SENDING).max_buf_size(limits::HEADER_BYTES);
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(limits::IDLE)
        .max_concurrent_streams(limits::STREAMS_PER_CONNECTION)
        .max_header_list_size(limits::HEADER_BYTES as u32)
        .max_send_buf_size(limits::UNSENT_BYTES);
    builder
}
