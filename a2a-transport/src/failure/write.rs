//! An error for the caller.

use std::collections::BTreeMap;

use a2a_spec::{A2aError, Delivery, FieldViolation};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use serde::Serialize;

use super::{DELIVERY, DOMAIN, REFUSED, UNKNOWN};
use crate::Body;

/// The error in the form of the REST binding, which also serves where no binding is known yet.
pub(crate) fn response(error: &A2aError) -> Response<Body> {
    response_with(error, status(error), &status_body(error, status(error)))
}

/// The error with a binding's own status and body.
pub(crate) fn response_with(
    error: &A2aError,
    status: StatusCode,
    body: &impl Serialize,
) -> Response<Body> {
    let mut response = Response::new(serde_json::to_vec(body).unwrap_or_default().into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if let Some(wait) = error.retry_after() {
        headers.insert(RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into());
    }
    response
}

pub(crate) fn status(error: &A2aError) -> StatusCode {
    StatusCode::from_u16(error.kind().http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

/// `{"error": google.rpc.Status}`, with the HTTP status as its code.
pub(crate) fn status_body(error: &A2aError, status: StatusCode) -> impl Serialize {
    #[derive(Serialize)]
    struct Status<'a> {
        code: u16,
        status: &'static str,
        message: &'a str,
        details: Vec<Detail<'a>>,
    }

    let status = Status {
        code: status.as_u16(),
        status: grpc_status_name(error.kind().grpc_code()),
        message: error.message(),
        details: details(error),
    };
    BTreeMap::from([("error", status)])
}

pub(crate) fn details(error: &A2aError) -> Vec<Detail<'_>> {
    let metadata = BTreeMap::from_iter(info_metadata(error));
    let mut details =
        vec![Detail::Info { reason: error.kind().reason(), domain: DOMAIN, metadata }];
    if !error.violations().is_empty() {
        details.push(Detail::BadRequest { field_violations: error.violations() });
    }
    if let Some(wait) = error.retry_after() {
        details.push(Detail::Retry { retry_delay: format!("{:.3}s", wait.as_secs_f64()) });
    }
    details
}

/// The entry of `ErrorInfo.metadata` for a [`Delivery`] other than the one that the kind implies.
pub(crate) fn info_metadata(error: &A2aError) -> Option<(&'static str, &'static str)> {
    let implied = A2aError::new(error.kind(), "").delivery();
    match error.delivery() {
        delivery if delivery == implied => None,
        Delivery::Refused => Some((DELIVERY, REFUSED)),
        Delivery::Unknown => Some((DELIVERY, UNKNOWN)),
        // That is about a call which the agent made, and proves nothing about the caller's.
        Delivery::NotSent => None,
    }
}

#[derive(Serialize)]
#[serde(tag = "@type", rename_all_fields = "camelCase")]
pub(crate) enum Detail<'a> {
    #[serde(rename = "type.googleapis.com/google.rpc.ErrorInfo")]
    Info { reason: &'a str, domain: &'a str, metadata: BTreeMap<&'a str, &'a str> },
    #[serde(rename = "type.googleapis.com/google.rpc.BadRequest")]
    BadRequest { field_violations: &'a [FieldViolation] },
    #[serde(rename = "type.googleapis.com/google.rpc.RetryInfo")]
    Retry { retry_delay: String },
}

fn grpc_status_name(code: i32) -> &'static str {
    match code {
        3 => "INVALID_ARGUMENT",
        4 => "DEADLINE_EXCEEDED",
        5 => "NOT_FOUND",
        7 => "PERMISSION_DENIED",
        8 => "RESOURCE_EXHAUSTED",
        9 => "FAILED_PRECONDITION",
        12 => "UNIMPLEMENTED",
        13 => "INTERNAL",
        14 => "UNAVAILABLE",
        16 => "UNAUTHENTICATED",
        _ => "UNKNOWN",
    }
}
