//! How a refusal or a failure is answered.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::schemas;
use crate::error::{BoxError, Error, ErrorKind};

pub(super) type Answered<T> = Result<Json<T>, Problem>;

/// Why a request was not carried out.
#[derive(Serialize, ToSchema)]
pub(super) struct Problem {
    #[serde(skip)]
    status: StatusCode,
    #[schema(value_type = schemas::Error)]
    error: Error,
}

impl Problem {
    pub fn new(status: StatusCode, kind: ErrorKind, cause: impl Into<BoxError>) -> Self {
        Self { status, error: Error::new(kind, cause) }
    }

    pub fn bad_input(cause: impl Into<BoxError>) -> Self {
        Error::new(ErrorKind::BadInput, cause).into()
    }

    /// An answer that does not suit its wait is well formed, and at odds with the state of the run.
    pub fn of_answer(error: Error) -> Self {
        if error.kind() == ErrorKind::BadInput { Self { status: StatusCode::CONFLICT, error } } else { error.into() }
    }

    pub fn not_found(cause: impl Into<BoxError>) -> Self {
        Error::new(ErrorKind::NotFound, cause).into()
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::BadInput | ErrorKind::Config => StatusCode::BAD_REQUEST,
            ErrorKind::Refused => StatusCode::FORBIDDEN,
            ErrorKind::NotFound | ErrorKind::UnknownRecipient => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Limit => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::Store | ErrorKind::Shutdown => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, error }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
