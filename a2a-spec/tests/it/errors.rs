//! The error table, and what stays out of errors and `Debug`.

use std::error::Error;

use a2a_spec::{A2aError, CallContext, Delivery, ErrorKind, Operation, TaskPushNotificationConfig};
use serde_json::json;

use crate::read;

#[test]
fn the_protocols_errors_have_their_codes() {
    for (reason, jsonrpc, http, grpc) in [
        ("TASK_NOT_FOUND", -32001, 404, 5),
        ("TASK_NOT_CANCELABLE", -32002, 400, 9),
        ("PUSH_NOTIFICATION_NOT_SUPPORTED", -32003, 400, 9),
        ("UNSUPPORTED_OPERATION", -32004, 400, 9),
        ("CONTENT_TYPE_NOT_SUPPORTED", -32005, 400, 3),
        ("INVALID_AGENT_RESPONSE", -32006, 500, 13),
        ("EXTENDED_AGENT_CARD_NOT_CONFIGURED", -32007, 400, 9),
        ("EXTENSION_SUPPORT_REQUIRED", -32008, 400, 9),
        ("VERSION_NOT_SUPPORTED", -32009, 400, 9),
        ("INVALID_REQUEST", -32600, 400, 3),
        ("METHOD_NOT_FOUND", -32601, 404, 12),
        ("INVALID_PARAMS", -32602, 400, 3),
        ("INTERNAL_ERROR", -32603, 500, 13),
    ] {
        let kind = ErrorKind::from_reason(reason).unwrap();
        assert_eq!(
            (kind.jsonrpc_code(), kind.http_status(), kind.grpc_code()),
            (jsonrpc, http, grpc)
        );
        assert_eq!(ErrorKind::from_jsonrpc_code(jsonrpc), Some(kind));
    }
    assert_eq!(ErrorKind::from_jsonrpc_code(-32000), None);
}

#[test]
fn only_a_refusal_proves_that_nothing_was_done() {
    let delivery = |kind| A2aError::new(kind, "").delivery();
    assert_eq!(delivery(ErrorKind::InvalidParams), Delivery::Refused);
    assert_eq!(delivery(ErrorKind::Unauthenticated), Delivery::Refused);
    for kind in [ErrorKind::Internal, ErrorKind::DeadlineExceeded, ErrorKind::Connection] {
        assert_eq!(delivery(kind), Delivery::Unknown);
    }
}

#[test]
fn the_cause_of_an_internal_error_is_neither_shown_nor_stored() {
    let error = A2aError::internal("/var/db is full");
    assert_eq!(error.to_string(), "internal error");
    assert_eq!(error.source().unwrap().to_string(), "/var/db is full");
    let stored: A2aError = read(&json!(error));
    assert_eq!((stored.kind(), stored.delivery()), (ErrorKind::Internal, Delivery::Unknown));
    assert!(stored.source().is_none());
}

#[test]
fn a_missing_capability_has_its_own_error() {
    assert_eq!(
        Operation::GetPushConfig.unsupported().kind(),
        ErrorKind::PushNotificationNotSupported
    );
    assert_eq!(Operation::SubscribeToTask.unsupported().kind(), ErrorKind::UnsupportedOperation);
}

#[test]
fn debug_output_holds_no_secret() {
    let config: TaskPushNotificationConfig = read(&json!({
        "url": "https://hooks.example/hush", "token": "hush",
        "authentication": { "scheme": "Bearer", "credentials": "hush" },
    }));
    let call = CallContext::new().with_header(http::header::AUTHORIZATION, "hush".parse().unwrap());
    let shown = format!("{config:?} {call:?}");
    assert!(shown.contains("Bearer") && shown.contains("authorization") && !shown.contains("hush"));
}
