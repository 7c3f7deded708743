//! How the API says no.

use a2a_spec::SecurityScheme;
use axum::Json;
use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use workflow_engine::journal::JournalError;
use workflow_engine::{Refusal, RunError};

use crate::LiveError;

/// Why the console's API refused a request.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// The kind of refusal, such as `not_found`.
    pub code: &'static str,
    /// Its cause, in words.
    pub message: String,
    /// With `unauthenticated`, the ways to authenticate. Any one is enough.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schemes: Vec<SecurityScheme>,
}

impl ApiError {
    pub(super) fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        let message = a2a_spec::redact(&message.to_string()).into_owned();
        Self { status, code, message, schemes: Vec::new() }
    }

    pub(super) fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub(super) fn unavailable(message: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }
}

impl From<LiveError> for ApiError {
    fn from(error: LiveError) -> Self {
        let (status, code) = match &error {
            LiveError::Run(RunError::Journal(JournalError::NotFound(_))) => {
                (StatusCode::NOT_FOUND, "not_found")
            }
            LiveError::Run(RunError::Refused(Refusal::Unfit(_))) => {
                (StatusCode::BAD_REQUEST, "bad_request")
            }
            LiveError::Run(RunError::Refused(_)) | LiveError::Elsewhere(_) => {
                (StatusCode::CONFLICT, "refused")
            }
            LiveError::NoHost(_) => (StatusCode::CONFLICT, "no_host"),
            LiveError::Stopping => return Self::unavailable(error),
            LiveError::Run(_) => {
                tracing::warn!(%error, "the console cannot serve a request");
                (StatusCode::INTERNAL_SERVER_ERROR, "internal")
            }
        };
        Self::new(status, code, error)
    }
}

impl From<JournalError> for ApiError {
    fn from(error: JournalError) -> Self {
        LiveError::from(error).into()
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        LiveError::Run(refusal.into()).into()
    }
}

macro_rules! from_rejections {
    ($($rejection:ty),*) => {$(
        impl From<$rejection> for ApiError {
            fn from(rejection: $rejection) -> Self {
                Self::new(rejection.status(), "bad_request", rejection.body_text())
            }
        }
    )*};
}

from_rejections!(JsonRejection, PathRejection, QueryRejection);

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
