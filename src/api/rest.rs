//! `cortexops.CortexOps` over REST. Each route calls the gRPC method.

pub(super) mod body;

use std::sync::Arc;

use axum::extract::{Extension, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use prost::{Message, Name};
use serde_json::{Value, json};
use tonic::{Code, Status};
use tonic_types::StatusExt;

use super::access::Caller;
use super::convert::to_full_json;
use super::cortexops::CortexOps;
use super::proto::cortexops::cortex_ops_server::CortexOps as _;

const CONFIGURATION: &str = "/CortexOps/configuration";
const CONFIGURE: &str = "/CortexOps/configure";
const STATUS: &str = "/CortexOps/status";
const UNINSTALL: &str = "/CortexOps/uninstall";

/// The gRPC method behind a path.
pub(super) fn method(path: &str) -> Option<&'static str> {
    match path {
        CONFIGURATION => Some("cortexops.CortexOps/GetClusterConfiguration"),
        CONFIGURE => Some("cortexops.CortexOps/ConfigureCluster"),
        STATUS => Some("cortexops.CortexOps/GetClusterStatus"),
        UNINSTALL => Some("cortexops.CortexOps/UninstallCluster"),
        _ => None,
    }
}

pub(super) fn routes(service: Arc<CortexOps>) -> Router {
    macro_rules! handler {
        ($method:ident) => {
            async |State(service): State<Arc<CortexOps>>, Extension(caller): Extension<Caller>, body: Bytes| {
                let reply = async { success(service.$method(request(caller, &body)?).await?.get_ref()) };
                reply.await.unwrap_or_else(|status| failure(&status))
            }
        };
    }
    let wrong_method = async || {
        let status = Status::unimplemented("use GET for configuration and status, and POST for the others");
        (StatusCode::METHOD_NOT_ALLOWED, failure(&status))
    };
    Router::new()
        .route(CONFIGURATION, get(handler!(get_cluster_configuration)))
        .route(CONFIGURE, post(handler!(configure_cluster)))
        .route(STATUS, get(handler!(get_cluster_status)))
        .route(UNINSTALL, post(handler!(uninstall_cluster)))
        .method_not_allowed_fallback(wrong_method)
        .fallback(async || failure(&Status::not_found("no such route")))
        .with_state(service)
}

fn request<M: Message + Name + Default>(caller: Caller, body: &[u8]) -> Result<tonic::Request<M>, Status> {
    let mut request = tonic::Request::new(body::read(body)?);
    request.extensions_mut().insert(caller);
    Ok(request)
}

/// Zeros and false are written too: the dashboard would fill a missing field with a default of its own.
fn success<M: Name>(message: &M) -> Result<Response, Status> {
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(to_full_json(message)?)).into_response())
}

/// A `google.rpc.Status`.
pub(super) fn status_json(status: &Status) -> Value {
    let details = status.get_details_bad_request().map(|details| {
        let violations = details.field_violations.iter();
        let violations: Vec<_> =
            violations.map(|fault| json!({"field": fault.field, "description": fault.description})).collect();
        json!({"@type": "type.googleapis.com/google.rpc.BadRequest", "fieldViolations": violations})
    });
    json!({"code": status.code() as i32, "message": status.message(), "details": details.as_slice()})
}

/// The reply's extensions carry the code.
pub fn failure(status: &Status) -> Response {
    let mut reply = (http_status(status.code()), Extension(status.code()), Json(status_json(status))).into_response();
    if status.code() == Code::Unauthenticated {
        reply.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    reply
}

fn http_status(code: Code) -> StatusCode {
    match code {
        Code::Ok => StatusCode::OK,
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Cancelled => StatusCode::from_u16(499).unwrap_or(StatusCode::BAD_REQUEST),
        Code::Unknown | Code::Internal | Code::DataLoss => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unimplemented => StatusCode::NOT_IMPLEMENTED,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
    }
}
