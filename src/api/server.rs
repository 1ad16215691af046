//! The two listeners: gRPC, and HTTP for REST, the console, health and metrics.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use prost_reflect::{DynamicMessage, MethodDescriptor};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic::{Request, Status, Streaming};
use tonic_health::ServingStatus;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};

use super::access::Reviews;
use super::admission::{self, Admission};
use super::browser::Browsers;
use super::cortexops::CortexOps;
use super::listener::{Listeners, Port};
use super::native::Monitoring;
use super::proto::COMMENTED_DESCRIPTORS;
use super::proto::cortexops::cortex_ops_server::CortexOpsServer;
use super::proto::v1::monitoring_server::MonitoringServer;
use super::tls::Tls;
use super::{gateway, limits, rest};
use crate::k8s::Kube;
use crate::mirror::Mirror;
use crate::ops::Ops;

pub struct Server {
    pub grpc: TcpListener,
    pub http: TcpListener,
    pub tls: Option<Arc<Tls>>,
    pub authenticate: bool,
    pub browsers: Browsers,
    /// How long new calls are still taken after readiness has gone, while load balancers catch up.
    pub shutdown_delay: Duration,
}

impl Server {
    /// Serves until `stopping`, and then lets the calls in flight finish.
    pub async fn run(
        self,
        kube: Kube,
        mirror: Arc<Mirror>,
        ops: Arc<Ops>,
        stopping: CancellationToken,
    ) -> anyhow::Result<()> {
        let closing = CancellationToken::new();
        let reviews = self.authenticate.then(|| Reviews::new(kube));
        let admission = Arc::new(Admission::new(self.browsers, reviews, closing.clone())?);
        let cortexops = Arc::new(CortexOps { ops: Arc::clone(&ops) });
        let health = HealthReporter::new();
        report(&health, ServingStatus::NotServing).await;
        let native = MonitoringServer::new(Monitoring::new(ops, Arc::clone(&mirror)));
        let grpc = grpc_routes(native.clone(), Arc::clone(&cortexops), &health)?
            .layer(from_fn_with_state(Arc::clone(&admission), admission::grpc));
        let http = rest::routes(cortexops)
            .merge(gateway::router(native, closing.clone()))
            .merge(probes(Arc::clone(&mirror), stopping.clone()))
            .layer(from_fn_with_state(admission, admission::http));

        let lifecycle = async {
            if stopping.run_until_cancelled(mirror.watches.synced()).await.is_some() {
                report(&health, ServingStatus::Serving).await;
            }
            stopping.cancelled().await;
            report(&health, ServingStatus::NotServing).await;
            tokio::time::sleep(self.shutdown_delay).await;
            closing.cancel();
        };
        if let Some(tls) = &self.tls {
            stopping.run_until_cancelled(tls.read_cluster_ca(&mirror.reader)).await;
        }
        let reloads = async {
            if let Some(tls) = &self.tls {
                closing.run_until_cancelled(tls.follow(&mirror.reader)).await;
            }
        };
        let listeners = Listeners::new(self.tls.clone(), closing.clone());
        let (grpc, http) = (listeners.serve(Port::Grpc, self.grpc, grpc), listeners.serve(Port::Http, self.http, http));
        tokio::join!(lifecycle, reloads, grpc, http);
        Ok(())
    }
}

impl gateway::Backend for MonitoringServer<Monitoring> {
    async fn call(
        &self,
        method: &MethodDescriptor,
        request: Request<DynamicMessage>,
    ) -> Result<Streaming<DynamicMessage>, Status> {
        gateway::call(self.clone(), method, request).await
    }
}

fn grpc_routes(
    native: MonitoringServer<Monitoring>,
    cortexops: Arc<CortexOps>,
    health: &HealthReporter,
) -> anyhow::Result<Router> {
    let reflection = || {
        let sets = [
            COMMENTED_DESCRIPTORS,
            tonic_health::pb::FILE_DESCRIPTOR_SET,
            // Without these grpcurl can't show an error's bad fields.
            tonic_types::pb::FILE_DESCRIPTOR_SET,
            tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
            tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
        ];
        let builder = tonic_reflection::server::Builder::configure().include_reflection_service(false);
        sets.into_iter().fold(builder, tonic_reflection::server::Builder::register_encoded_file_descriptor_set)
    };
    let health = HealthServer::new(HealthService::from_health_reporter(health.clone()));
    let routes = Routes::new(health.max_decoding_message_size(limits::PUBLIC_MESSAGE_BYTES))
        .add_service(reflection().build_v1()?.max_decoding_message_size(limits::PUBLIC_MESSAGE_BYTES))
        .add_service(reflection().build_v1alpha()?.max_decoding_message_size(limits::PUBLIC_MESSAGE_BYTES))
        .add_service(native)
        .add_service(CortexOpsServer::from_arc(cortexops));
    Ok(routes.into_axum_router())
}

async fn report(health: &HealthReporter, status: ServingStatus) {
    for service in ["", MonitoringServer::<Monitoring>::NAME, CortexOpsServer::<CortexOps>::NAME] {
        health.set_service_status(service, status).await;
    }
}

fn probes(mirror: Arc<Mirror>, stopping: CancellationToken) -> Router {
    let ready = move |uri: axum::http::Uri| {
        let obstacle = if stopping.is_cancelled() {
            Some("stopping".to_owned())
        } else {
            mirror.unready(uri.query() == Some("leader=once"))
        };
        std::future::ready(match obstacle {
            Some(obstacle) => (StatusCode::SERVICE_UNAVAILABLE, obstacle + "\n"),
            None => (StatusCode::OK, "ok\n".to_owned()),
        })
    };
    let open_metrics = [(header::CONTENT_TYPE, crate::metrics::CONTENT_TYPE)];
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(move || async move { (open_metrics, crate::metrics::text()) }))
}
