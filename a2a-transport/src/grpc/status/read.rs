//! The error that a peer's status reports.

use a2a_spec::{A2aError, Delivery, ErrorKind, FieldViolation, Json, Operation, PeerReport};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode;
use prost::Message;
use serde_json::json;
use tonic::Code;
use tonic_types::{ErrorDetails, RpcStatusExt};

use crate::failure::Reported;

/// How the call ended, if `headers` say so.
///
/// tonic's own reader is not used because it panics on details that are not base64.
pub(in crate::grpc) fn outcome(
    headers: &HeaderMap,
    operation: Operation,
) -> Option<Result<(), A2aError>> {
    Some(match Code::from_bytes(headers.get("grpc-status")?.as_bytes()) {
        Code::Ok => Ok(()),
        code => Err(error(code, headers, operation)),
    })
}

fn error(code: Code, headers: &HeaderMap, operation: Operation) -> A2aError {
    let (status, fallback) = meaning(code, operation);
    let details = details(headers).unwrap_or_default();
    let info = details.error_info();
    let message = headers.get("grpc-message").map_or(&[][..], HeaderValue::as_bytes);
    let violations = details.bad_request().into_iter().flat_map(|it| &it.field_violations);
    let violations: Vec<_> = violations
        .map(|it| FieldViolation { field: it.field.clone(), description: it.description.clone() })
        .collect();
    let kind = info.and_then(|info| ErrorKind::from_reason(&info.reason));
    let report = PeerReport {
        http_status: Some(kind.unwrap_or(fallback).http_status()),
        code: Some(code.into()),
        status: Some(status.into()),
        reason: info.map(|info| info.reason.clone()),
        domain: info.map(|info| info.domain.clone()),
        details: as_json(&details, &violations),
    };
    let reported = Reported {
        message: percent_decode(message).decode_utf8_lossy().into_owned(),
        report,
        metadata: info.into_iter().flat_map(|info| info.metadata.clone()).collect(),
        violations,
        retry_after: details.retry_info().and_then(|info| info.retry_delay),
    };
    let error = reported.into_error(fallback);
    // gRPC libraries raise this code themselves for a reply that is too large, after the work.
    if kind.is_none() && code == Code::ResourceExhausted {
        return error.with_delivery(Delivery::Unknown);
    }
    error
}

/// `None` when the details are missing or garbled, which leaves the code to go by.
fn details(headers: &HeaderMap) -> Option<ErrorDetails> {
    let encoded = headers.get("grpc-status-details-bin")?.to_str().ok()?;
    let bytes = STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?;
    Some(tonic_types::Status::decode(bytes.as_slice()).ok()?.get_error_details())
}

/// The details as the JSON bindings would have carried them.
fn as_json(details: &ErrorDetails, violations: &[FieldViolation]) -> Vec<Json> {
    let info = details.error_info().map(|info| {
        json!({
            "@type": tonic_types::ErrorInfo::TYPE_URL,
            "reason": info.reason,
            "domain": info.domain,
            "metadata": info.metadata,
        })
    });
    let bad_request = details.bad_request().map(
        |_| json!({ "@type": tonic_types::BadRequest::TYPE_URL, "fieldViolations": violations }),
    );
    [info, bad_request].into_iter().flatten().filter_map(|it| it.try_into().ok()).collect()
}

/// The code's name, and the error that it stands for when no `ErrorInfo` says better.
fn meaning(code: Code, operation: Operation) -> (&'static str, ErrorKind) {
    let unsupported = operation.unsupported().kind();
    match code {
        Code::Ok => ("OK", ErrorKind::Unknown),
        Code::Cancelled => ("CANCELLED", ErrorKind::Connection),
        Code::Unknown => ("UNKNOWN", ErrorKind::Unknown),
        Code::InvalidArgument => ("INVALID_ARGUMENT", ErrorKind::InvalidParams),
        Code::DeadlineExceeded => ("DEADLINE_EXCEEDED", ErrorKind::DeadlineExceeded),
        Code::NotFound => ("NOT_FOUND", ErrorKind::TaskNotFound),
        Code::AlreadyExists => ("ALREADY_EXISTS", ErrorKind::Unknown),
        Code::PermissionDenied => ("PERMISSION_DENIED", ErrorKind::PermissionDenied),
        Code::ResourceExhausted => ("RESOURCE_EXHAUSTED", ErrorKind::ResourceExhausted),
        Code::FailedPrecondition if operation == Operation::CancelTask => {
            ("FAILED_PRECONDITION", ErrorKind::TaskNotCancelable)
        }
        Code::FailedPrecondition => ("FAILED_PRECONDITION", unsupported),
        Code::Aborted => ("ABORTED", ErrorKind::Unknown),
        Code::OutOfRange => ("OUT_OF_RANGE", ErrorKind::Unknown),
        Code::Unimplemented => ("UNIMPLEMENTED", unsupported),
        Code::Internal => ("INTERNAL", ErrorKind::Internal),
        Code::Unavailable => ("UNAVAILABLE", ErrorKind::Unavailable),
        Code::DataLoss => ("DATA_LOSS", ErrorKind::Internal),
        Code::Unauthenticated => ("UNAUTHENTICATED", ErrorKind::Unauthenticated),
    }
}
