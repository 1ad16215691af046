//! What every request passes before its handler: the browser checks, the limits and authentication.

mod aside;
mod bodies;
mod weight;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use http::{Extensions, HeaderMap, StatusCode};
use http_body_util::{BodyStream, StreamBody};
use hyper::body::{Body as _, Frame};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

use self::bodies::{Bodies, too_slow};
use super::access::{Caller, Reviews};
use super::browser::{self, Browsers};
use super::gateway::routes;
use super::listener::Call;
use super::{convert, error, limits, rest};
use crate::metrics::METRICS;

const WATCH: &str = "narthex.v1.Monitoring/WatchClusterStatus";
const CHECK_NODE: &str = "narthex.v1.Monitoring/CheckNode";
const HEALTH: [&str; 2] = ["grpc.health.v1.Health/Check", "grpc.health.v1.Health/Watch"];
const REFLECTION: [&str; 2] = [
    "grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];
/// Stands for every method that doesn't exist, so that callers can't add series.
const UNKNOWN: &str = "unknown";
/// Reflection has a task of its own, which makes two replies ahead.
const REFLECTION_BYTES: usize = 64 << 10;

pub struct Admission {
    browsers: Browsers,
    reviews: Option<Arc<Reviews>>,
    closing: CancellationToken,
    calls: Share,
    watches: Share,
    bodies: Bodies,
}

struct Share {
    places: Arc<Semaphore>,
    limit: usize,
    what: &'static str,
}

impl Share {
    fn new(limit: usize, what: &'static str) -> Self {
        Self { places: Arc::new(Semaphore::new(limit)), limit, what }
    }

    fn take(&self) -> Result<OwnedSemaphorePermit, Status> {
        let Self { places, limit, what } = self;
        let full = |_| Status::resource_exhausted(format!("this replica already has {limit} {what}. Try again later"));
        Arc::clone(places).try_acquire_owned().map_err(full)
    }
}

pub async fn grpc(State(admission): State<Arc<Admission>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let method = request.uri().path().strip_prefix('/').unwrap_or_default();
    let is_public = HEALTH.contains(&method) || REFLECTION.contains(&method);
    let input = convert::input_of(method);
    let method = if is_public || input.is_some() { method } else { UNKNOWN }.to_owned();
    let weigh = |body: &[u8]| input.map_or(body.len(), |input| weight::of_grpc(body, &input));
    let reply = admission
        .grpc(&method, is_public, request, weigh, next)
        .await
        .unwrap_or_else(|status| if method == CHECK_NODE { error::not_a_verdict(status) } else { status }.into_http());
    // A call that fails before its first message has its status in the head.
    let code = reply.headers().get(Status::GRPC_STATUS).map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()));
    record(&method, code, started);
    reply
}

pub async fn http(State(admission): State<Arc<Admission>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let (head, body) = request.into_parts();
    let of_gateway = routes::find(&head.method, head.uri.path()).ok().map(|route| routes::grpc_name(&route.rpc));
    let (cors, method) = (admission.browsers.cors(&head), rest::method(head.uri.path()).or(of_gateway.as_deref()));
    let is_preflight = browser::is_preflight(&head);
    let reply = async {
        admission.browsers.check(&head, admission.reviews.is_some())?;
        let request = Request::from_parts(head, body);
        match method {
            _ if is_preflight => Ok(StatusCode::NO_CONTENT.into_response()),
            Some(WATCH) => admission.admit(&admission.watches, request, weight::of_json, next).await,
            Some(_) => admission.admit(&admission.calls, request, weight::of_json, next).await,
            None => Ok(next.run(request).await),
        }
    };
    let reply =
        reply.await.map_err(|status| if method == Some(CHECK_NODE) { error::not_a_verdict(status) } else { status });
    let mut reply = reply.unwrap_or_else(|status| rest::failure(&status));
    if !is_preflight && let Some(method) = method {
        record(method, reply.extensions().get().copied().unwrap_or(Code::Ok), started);
    }
    reply.headers_mut().extend(cors);
    reply
}

impl Admission {
    pub fn new(browsers: Browsers, reviews: Option<Reviews>, closing: CancellationToken) -> std::io::Result<Self> {
        Ok(Self {
            browsers,
            reviews: reviews.map(Arc::new),
            closing,
            calls: Share::new(limits::CALLS, "calls in flight"),
            watches: Share::new(limits::WATCHES, "watch streams"),
            bodies: Bodies::new()?,
        })
    }

    async fn grpc(
        &self,
        method: &str,
        is_public: bool,
        request: Request,
        weigh: impl FnOnce(&[u8]) -> usize,
        next: Next,
    ) -> Result<Response, Status> {
        let (head, body) = request.into_parts();
        self.browsers.check(&head, self.reviews.is_some())?;
        let request = Request::from_parts(head, body);
        match method {
            _ if is_public => self.public(method, request, next).await,
            WATCH => Ok(self.ending(self.admit(&self.watches, request, weigh, next).await?, Duration::MAX)),
            _ => self.admit(&self.calls, request, weigh, next).await,
        }
    }

    /// These take no place, which anyone could use up. The memory of their connections bounds them.
    async fn public(&self, method: &str, request: Request, next: Next) -> Result<Response, Status> {
        let mut lifetime = Duration::MAX;
        if REFLECTION.contains(&method) {
            call_of(request.extensions())?.charge(REFLECTION_BYTES);
            lifetime = limits::REFLECTION;
        }
        let reply = timeout(limits::SENDING, next.run(request)).await.map_err(|_| too_slow())?;
        Ok(self.ending(reply, lifetime))
    }

    /// A stranger takes no place, and no stranger's body is kept.
    async fn admit(
        &self,
        share: &Share,
        request: Request,
        weigh: impl FnOnce(&[u8]) -> usize,
        next: Next,
    ) -> Result<Response, Status> {
        let (mut head, body) = request.into_parts();
        let caller = Caller::authenticate(self.reviews.as_ref(), &head).await?;
        head.extensions.insert(caller);
        let call = call_of(&head.extensions)?;
        call.trust();
        call.occupy(share.take()?);
        self.bodies.run(Request::from_parts(head, body), weigh, next).await
    }

    /// Ends a stream after `lifetime`, or when it would hold a shutdown up.
    fn ending(&self, reply: Response, lifetime: Duration) -> Response {
        if reply.body().is_end_stream() {
            return reply;
        }
        let mut trailers = HeaderMap::new();
        // A fixed ASCII message always fits a header.
        let _ =
            Status::unavailable("this server is stopping, or the stream is old; call again").add_header(&mut trailers);
        let end = timeout(lifetime, self.closing.clone().cancelled_owned());
        // Nothing is read past the first trailers, so these follow only a stream that was cut short.
        let farewell = futures::stream::iter([Ok(Frame::trailers(trailers))]);
        reply.map(|body| Body::new(StreamBody::new(BodyStream::new(body).take_until(end).chain(farewell))))
    }
}

fn call_of(extensions: &Extensions) -> Result<&Arc<Call>, Status> {
    extensions.get().ok_or_else(|| Status::internal("the call did not come through a listener"))
}

fn record(method: &str, code: Code, started: Instant) {
    let method = ("method", method.to_owned());
    METRICS.call_seconds.get_or_create(&vec![method.clone()]).observe(started.elapsed().as_secs_f64());
    METRICS.calls.get_or_create(&vec![method, ("code", format!("{code:?}"))]).inc();
}
