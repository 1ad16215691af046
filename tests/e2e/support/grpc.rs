//! gRPC through the real grpcurl, and so through server reflection.

use std::fmt;
use std::process::Command;

use serde_json::Value;

use super::{Json, Output, Process};

const CODES: &str = "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS \
    PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL \
    UNAVAILABLE DATA_LOSS UNAUTHENTICATED";

#[derive(Debug, PartialEq)]
pub struct GrpcError {
    /// Such as `NOT_FOUND`. It is `GRPCURL` when the call was never made: no connection, or a malformed request.
    pub code: &'static str,
    pub message: String,
    pub details: Vec<Value>,
}

impl GrpcError {
    fn from_output(output: &Output) -> Self {
        let status: Value = serde_json::from_str(&output.stderr).unwrap_or_default();
        match status["code"].as_u64().and_then(|code| CODES.split(' ').nth(code as usize)) {
            Some(code) => {
                Self { code, message: status["message"].text().to_owned(), details: status["details"].items().to_vec() }
            }
            None => Self { code: "GRPCURL", message: output.to_string(), details: Vec::new() },
        }
    }

    /// The field paths of the `google.rpc.BadRequest` detail.
    pub fn fields(&self) -> Vec<&str> {
        let violations = self.details.iter().flat_map(|detail| detail["fieldViolations"].items());
        violations.map(|violation| violation["field"].text()).collect()
    }
}

impl fmt::Display for GrpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

/// A method is `package.Service/Method`, or just `Method` of `narthex.v1.Monitoring`.
#[derive(Clone)]
pub struct Grpcurl {
    address: String,
    flags: Vec<String>,
}

impl Grpcurl {
    /// `flags` are grpcurl's, such as `-plaintext`, `-cacert` and `-H`.
    pub fn new(address: &str, flags: &[&str]) -> Self {
        Self { address: address.to_owned(), flags: flags.iter().map(|&flag| flag.to_owned()).collect() }
    }

    /// Replies leave out fields that have their default value.
    #[track_caller]
    pub fn call(&self, method: &str, request: Value) -> Result<Value, GrpcError> {
        Ok(self.stream(method, request).finish()?.pop().unwrap_or_default())
    }

    #[track_caller]
    pub fn stream(&self, method: &str, request: Value) -> GrpcStream {
        let service = if method.contains('/') { "" } else { "narthex.v1.Monitoring/" };
        let mut command = Command::new("grpcurl");
        command.args(&self.flags).args(["-format-error", "-connect-timeout", "60", "-d", "@", &self.address]);
        GrpcStream(Process::spawn(command.arg(format!("{service}{method}")), &request.to_string()))
    }
}

/// A call in flight, cancelled on drop.
pub struct GrpcStream(Process);

impl GrpcStream {
    /// The messages so far.
    pub fn messages(&self) -> Vec<Value> {
        serde_json::Deserializer::from_str(&self.0.stdout()).into_iter().map_while(Result::ok).collect()
    }

    /// Waits for the server to end the call.
    #[track_caller]
    pub fn finish(mut self) -> Result<Vec<Value>, GrpcError> {
        let output = self.0.wait();
        if output.code == 0 { Ok(self.messages()) } else { Err(GrpcError::from_output(&output)) }
    }
}
