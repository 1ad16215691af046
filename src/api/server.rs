//! The two listeners: gRPC, and HTTP for health and metrics.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;

use super::cortexops::CortexOps;
use super::native::Monitoring;
use super::proto::DESCRIPTORS;
use super::proto::cortexops::cortex_ops_server::CortexOpsServer;
use super::proto::v1::monitoring_server::MonitoringServer;
use crate::controller::Shared;
use crate::ops::Ops;

pub struct Listeners {
    pub grpc: TcpListener,
    pub http: TcpListener,
}

/// Serves until `stopping`, and then lets the calls in flight finish.
pub async fn serve(
    listeners: Listeners,
    shared: Arc<Shared>,
    ops: Arc<Ops>,
    stopping: CancellationToken,
) -> anyhow::Result<()> {
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_serving::<MonitoringServer<Monitoring>>().await;
    reporter.set_serving::<CortexOpsServer<CortexOps>>().await;
    let reflection = || {
        let sets = [
            DESCRIPTORS,
            tonic_health::pb::FILE_DESCRIPTOR_SET,
            // Without these grpcurl can't show an error's bad fields.
            tonic_types::pb::FILE_DESCRIPTOR_SET,
            tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
            tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
        ];
        let builder = tonic_reflection::server::Builder::configure().include_reflection_service(false);
        sets.into_iter().fold(builder, tonic_reflection::server::Builder::register_encoded_file_descriptor_set)
    };
    let grpc = tonic::transport::Server::builder()
        .add_service(health)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(MonitoringServer::new(Monitoring { ops: Arc::clone(&ops), stopping: stopping.clone() }))
        .add_service(CortexOpsServer::new(CortexOps { ops }))
        .serve_with_incoming_shutdown(TcpIncoming::from(listeners.grpc).with_nodelay(Some(true)), stopping.cancelled());
    let ready = move || {
        let synced = shared.is_synced();
        async move {
            if synced {
                (StatusCode::OK, "ok\n")
            } else {
                (StatusCode::SERVICE_UNAVAILABLE, "the watches have not synced\n")
            }
        }
    };
    let open_metrics = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(move || async move { (open_metrics, crate::metrics::text()) }));
    let http = axum::serve(listeners.http, routes).with_graceful_shutdown(stopping.clone().cancelled_owned());
    tokio::try_join!(async { anyhow::Ok(grpc.await?) }, async { anyhow::Ok(http.await?) })?;
    Ok(())
}
