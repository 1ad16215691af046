//! The gRPC code of each way in which an operation fails.

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, FieldViolation, StatusExt};

use crate::model::clip;
use crate::ops::Error;

/// A status travels in trailers, and clients refuse those above 8 or 16 KiB.
const LONGEST_MESSAGE: usize = 2000;
const DETAIL_BYTES: usize = 3000;

/// From CheckNode, UNAVAILABLE tells a gateway to disable its nodes. A failed review must not say that.
pub fn not_a_verdict(status: Status) -> Status {
    if status.code() == Code::Unavailable { Status::internal(status.message()) } else { status }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let message = clip(&error.to_string(), LONGEST_MESSAGE);
        match error {
            Error::Invalid(faults) => {
                let mut bytes = 0;
                let violations =
                    faults.iter().map(|fault| FieldViolation::new(clip(&fault.path, 200), clip(&fault.message, 200)));
                let fits = |violation: &FieldViolation| {
                    bytes += violation.field.len() + violation.description.len();
                    bytes <= DETAIL_BYTES
                };
                let details = ErrorDetails::with_bad_request(violations.take_while(fits).collect::<Vec<_>>());
                Status::with_error_details(Code::InvalidArgument, message, details)
            }
            Error::NotFound(_) => Status::not_found(message),
            Error::Precondition(_) | Error::NoChanges => Status::failed_precondition(message),
            Error::Aborted(_) => Status::aborted(message),
            Error::Denied(_) => Status::permission_denied(message),
            Error::Unavailable(_) => Status::unavailable(message),
            Error::Busy(_) => Status::resource_exhausted(message),
            Error::Kubernetes(error) => match error.code() {
                Some(400 | 413 | 422) => Status::invalid_argument(message),
                // The server's own permissions, a quota or an admission policy. The caller's rights are not at fault.
                Some(403 | 404) => Status::failed_precondition(format!("Kubernetes refused: {message}")),
                Some(409) => Status::aborted(message),
                _ => Status::unavailable(message),
            },
        }
    }
}
