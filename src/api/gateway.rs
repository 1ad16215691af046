//! `narthex.v1` over REST. Each request becomes a gRPC call, so rights and errors can't differ between the two.

mod codec;
pub mod openapi;
mod reply;
mod request;
pub mod routes;

use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use futures::future::BoxFuture;
use http::{StatusCode, header};
use prost_reflect::{DynamicMessage, MethodDescriptor};
use tokio_util::sync::CancellationToken;
use tonic::body::Body;
use tonic::client::GrpcService;
use tonic::{Status, Streaming};

use self::codec::Codec;
use self::routes::Missing;
use super::rest::failure;
use super::{console, limits};

/// Where the calls go: the server's own service, or the CLI's connection to one.
pub trait Backend: Send + Sync + 'static {
    fn call(
        &self,
        method: &MethodDescriptor,
        request: tonic::Request<DynamicMessage>,
    ) -> impl Future<Output = Result<Streaming<DynamicMessage>, Status>> + Send;
}

struct Gateway<B> {
    backend: B,
    /// Ends the streams.
    closing: CancellationToken,
}

/// The routes under `/v1`, their description, and the console.
pub fn router(backend: impl Backend, closing: CancellationToken) -> Router {
    let description = async || ([(header::CONTENT_TYPE, "application/json")], openapi::text());
    Router::new()
        .route("/v1/{*rest}", any(answer))
        .with_state(Arc::new(Gateway { backend, closing }))
        .route("/openapi.json", get(description))
        .merge(console::router())
}

/// On the wire, a single reply is a stream of one.
pub fn call<S>(
    service: S,
    method: &MethodDescriptor,
    request: tonic::Request<DynamicMessage>,
) -> BoxFuture<'static, Result<Streaming<DynamicMessage>, Status>>
where
    S: GrpcService<Body, ResponseBody = Body, Future: Send> + Send + 'static,
{
    let (path, codec) = (format!("/{}", routes::grpc_name(method)), Codec(method.output()));
    Box::pin(async move {
        let mut client = tonic::client::Grpc::new(service).max_decoding_message_size(limits::REPLY_BYTES);
        client.ready().await.map_err(|error| Status::from_error(error.into()))?;
        let path = path.parse().map_err(|_| Status::internal("a method has no path"))?;
        Ok(client.server_streaming(request, path, codec).await?.into_inner())
    })
}

async fn answer<B: Backend>(State(gateway): State<Arc<Gateway<B>>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let route = match routes::find(&head.method, head.uri.path()) {
        Ok(route) => route,
        Err(Missing::Path) => return failure(&Status::not_found("no such route; /openapi.json lists them")),
        Err(Missing::Method { allowed }) => {
            let refusal = failure(&Status::unimplemented(format!("this route takes {allowed}")));
            return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, allowed)], refusal).into_response();
        }
    };
    let outcome = async {
        let body = to_bytes(body, limits::MESSAGE_BYTES).await.map_err(|_| limits::too_large())?;
        let message = request::read(route, &head.uri, &body)?;
        let request = tonic::Request::from_parts(Default::default(), head.extensions, message);
        let mut replies = gateway.backend.call(&route.rpc, request).await?;
        let first = replies.message().await?.ok_or_else(|| Status::internal("the call ended without a reply"))?;
        if route.rpc.is_server_streaming() {
            return Ok(reply::events(first, replies, gateway.closing.clone()));
        }
        reply::single(&first)
    };
    outcome.await.unwrap_or_else(|status| failure(&status))
}
