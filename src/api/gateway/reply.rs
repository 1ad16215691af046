//! Replies as JSON, and streams as server-sent events.

use std::convert::Infallible;
use std::io::Write;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures::{StreamExt, stream};
use http::header;
use prost::Name;
use prost_reflect::{DynamicMessage, ReflectMessage, SerializeOptions};
use serde_json::ser::{CompactFormatter, Formatter};
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};

use crate::api::convert::whole_number;
use crate::api::proto::v1::GetClusterConfigurationResponse;
use crate::api::rest::status_json;

/// Keeps proxies from closing a quiet stream, and lets a client notice a dead one.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// A `google.protobuf.Struct` holds every number as a double, and a port of 8080.0 is no port.
struct WholeNumbers;

impl Formatter for WholeNumbers {
    fn write_f64<W: ?Sized + Write>(&mut self, writer: &mut W, value: f64) -> std::io::Result<()> {
        match whole_number(value) {
            Some(whole) => CompactFormatter.write_i64(writer, whole),
            None => CompactFormatter.write_f64(writer, value),
        }
    }
}

/// Empty lists, zeros and false are written too, except in a configuration, which then reads like a spec.
fn json(message: &DynamicMessage) -> Result<String, Status> {
    let is_configuration = message.descriptor().name() == GetClusterConfigurationResponse::NAME;
    let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), WholeNumbers);
    let options = SerializeOptions::new().skip_default_fields(is_configuration);
    message.serialize_with_options(&mut serializer, &options).map_err(|error| Status::internal(error.to_string()))?;
    String::from_utf8(serializer.into_inner()).map_err(|error| Status::internal(error.to_string()))
}

pub fn single(message: &DynamicMessage) -> Result<Response, Status> {
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, json(message)?).into_response())
}

/// The last event is always named `error`, and says why the stream ends.
pub fn events(first: DynamicMessage, rest: Streaming<DynamicMessage>, closing: CancellationToken) -> Response {
    let farewell = stream::iter([Err(Status::unavailable("this server is stopping; call again"))]);
    let replies = stream::iter([Ok(first)]).chain(rest).take_until(closing.cancelled_owned()).chain(farewell).boxed();
    let events = stream::unfold(Some(replies), async |replies| {
        let mut replies = replies?;
        let (event, more) = match replies.next().await?.and_then(|message| json(&message)) {
            Ok(data) => (Event::default().data(data), Some(replies)),
            Err(status) => (Event::default().event("error").data(status_json(&status).to_string()), None),
        };
        Some((Ok::<_, Infallible>(event), more))
    });
    // nginx would otherwise hold the events back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new().interval(HEARTBEAT))).into_response()
}
