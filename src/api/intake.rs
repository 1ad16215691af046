//! The intake's two listeners: TLS for members, and plain HTTP inside the cluster for health and metrics.

mod body;
mod connections;
mod routes;
mod store;
mod write;

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use http::{StatusCode, header};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use self::connections::{Connection, Connections};
use self::routes::Routes;
use super::limits::SENDING;
use super::tls::Tls;
use crate::k8s::Reader;
use crate::ops::intake::Intake;

/// For a request's head, and so for each connection's buffer.
const BUFFER_BYTES: usize = 16 << 10;
/// Longer than an Ingress controller keeps an idle connection.
const IDLE: Duration = Duration::from_secs(90);

pub struct Server {
    pub members: TcpListener,
    pub metrics: TcpListener,
    pub tls: Arc<Tls>,
    /// The authorities that members are told to trust.
    pub ca_file: Option<PathBuf>,
}

impl Server {
    /// Runs until it is dropped. A member sends again what that cuts off.
    pub async fn run(self, intake: Arc<Intake>, reader: Reader) -> std::io::Result<()> {
        let routes = Arc::new(Routes::new(Arc::clone(&intake), self.ca_file));
        tokio::select! {
            () = accept(self.members, &self.tls, routes) => Ok(()),
            () = self.tls.follow(&reader) => Ok(()),
            () = intake.report() => Ok(()),
            ended = axum::serve(self.metrics, probes(Arc::clone(&intake))) => ended,
        }
    }
}

fn probes(intake: Arc<Intake>) -> Router {
    let open_metrics = [(header::CONTENT_TYPE, crate::metrics::CONTENT_TYPE)];
    let watched = Arc::clone(&intake);
    let ready = async move || match watched.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the watches have not synced\n"),
    };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(async move || (open_metrics, intake.metrics())))
}

async fn accept(listener: TcpListener, tls: &Arc<Tls>, routes: Arc<Routes>) {
    let connections = Arc::new(Connections::default());
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                warn!(%error, "can't accept a connection");
                sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let (connection, tls, routes) = (connections.open(), Arc::clone(tls), Arc::clone(&routes));
        tokio::spawn(async move {
            let stays_a_stranger = async {
                sleep(SENDING).await;
                if connection.is_known() {
                    std::future::pending::<()>().await;
                }
            };
            tokio::select! {
                outcome = converse(stream, &tls, &routes, &connection) => {
                    outcome.unwrap_or_else(|error| debug!(%error, "a connection failed"));
                }
                () = connection.closed() => debug!("a connection is closed to make room"),
                () = stays_a_stranger => {}
            }
        });
    }
}

/// Only HTTP/1.1, where a connection carries one request at a time, and so holds little memory.
async fn converse(stream: TcpStream, tls: &Tls, routes: &Routes, connection: &Connection) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    let stream = Box::pin(timeout(SENDING, tls.http1_acceptor().accept(stream))).await??;
    let service =
        hyper::service::service_fn(async |request| Ok::<_, Infallible>(routes.answer(request, connection).await));
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(BUFFER_BYTES);
    Ok(protocol.serve_connection(TokioIo::new(stream), service).await?)
}
