//! The error bodies of the custom entry.

use std::error::Error;

use a2a_spec::{A2aError, ErrorKind};
use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::Serialize;

use crate::conversations::Refusal;

#[derive(Debug, Serialize)]
pub(super) struct Failure {
    #[serde(skip)]
    status: StatusCode,
    success: bool,
    error: String,
    message: String,
}

impl Failure {
    pub(super) fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, success: false, error: code.into(), message: message.into() }
    }

    pub(super) fn bad_request(code: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }
}

impl From<A2aError> for Failure {
    fn from(error: A2aError) -> Self {
        let (kind, message) = (error.kind(), error.message());
        if matches!(Refusal::of(&error), Some(Refusal::Busy)) {
            return Self::new(StatusCode::CONFLICT, "conversation_busy", message);
        }
        if kind == ErrorKind::InvalidParams {
            return Self::bad_request("invalid_request", message);
        }
        let status =
            StatusCode::from_u16(kind.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        if status.is_server_error() {
            tracing::warn!(error = &error as &dyn Error, "cannot serve a request");
        }
        Self::new(status, &kind.reason().to_ascii_lowercase(), message)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
