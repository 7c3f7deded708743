//! The one error of every operation, on every binding.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Json, TaskId};

/// Why an operation failed.
///
/// Servers send the kind, message and violations to the caller. The [source](Error::source) stays
/// in this process, so put paths and library errors there.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct A2aError(Box<Inner>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Inner {
    kind: ErrorKind,
    message: String,
    delivery: Delivery,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    violations: Vec<FieldViolation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retry_after: Option<Duration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    peer: Option<PeerReport>,
    #[serde(skip)]
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl A2aError {
    /// An error with the [`Delivery`] that its kind implies.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner {
            kind,
            message: message.into(),
            delivery: if kind.is_refusal() { Delivery::Refused } else { Delivery::Unknown },
            violations: Vec::new(),
            retry_after: None,
            peer: None,
            source: None,
        }))
    }

    /// The answer for a task that is missing or is someone else's.
    pub fn task_not_found(id: &TaskId) -> Self {
        Self::new(ErrorKind::TaskNotFound, format!("task {id:?} was not found"))
    }

    /// A request whose `field` breaks a rule.
    pub fn invalid_field(field: impl Into<String>, description: impl Into<String>) -> Self {
        let violation = FieldViolation { field: field.into(), description: description.into() };
        let message = format!("{}: {}", violation.field, violation.description);
        Self::new(ErrorKind::InvalidParams, message).with_violations([violation])
    }

    /// A fault on this side, of which the caller learns no detail.
    pub fn internal(source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::new(ErrorKind::Internal, "internal error").with_source(source)
    }

    /// Attaches the underlying error, which never leaves this process.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// States what is known about whether the agent took the request.
    #[must_use]
    pub fn with_delivery(mut self, delivery: Delivery) -> Self {
        self.0.delivery = delivery;
        self
    }

    /// Names the fields at fault.
    #[must_use]
    pub fn with_violations(mut self, violations: impl IntoIterator<Item = FieldViolation>) -> Self {
        self.0.violations.extend(violations);
        self
    }

    /// Says when another attempt makes sense.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self
    }

    /// Records how a peer reported the error.
    #[must_use]
    pub fn with_peer_report(mut self, report: PeerReport) -> Self {
        self.0.peer = Some(report);
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause in words.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the agent may have acted on the request.
    pub fn delivery(&self) -> Delivery {
        self.0.delivery
    }

    /// The fields at fault.
    pub fn violations(&self) -> &[FieldViolation] {
        &self.0.violations
    }

    /// When another attempt makes sense.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// How a peer reported the error, if it came over the wire.
    pub fn peer_report(&self) -> Option<&PeerReport> {
        self.0.peer.as_ref()
    }
}

impl fmt::Display for A2aError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl Error for A2aError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

macro_rules! error_kinds {
    ($($(#[$doc:meta])* $kind:ident = ($reason:literal, $jsonrpc:literal, $http:literal, $grpc:literal),)*) => {
        /// The protocol's errors, and the ways in which a call fails around the protocol.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$doc])* #[serde(rename = $reason)] $kind,)*
        }

        impl ErrorKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The `reason` of the error's `ErrorInfo`.
            pub const fn reason(self) -> &'static str {
                match self { $(Self::$kind => $reason,)* }
            }

            /// The code on JSON-RPC.
            pub const fn jsonrpc_code(self) -> i32 {
                match self { $(Self::$kind => $jsonrpc,)* }
            }

            /// The status on REST.
            pub const fn http_status(self) -> u16 {
                match self { $(Self::$kind => $http,)* }
            }

            /// The status code on gRPC.
            pub const fn grpc_code(self) -> i32 {
                match self { $(Self::$kind => $grpc,)* }
            }
        }
    };
}

// Where kinds share a JSON-RPC code, the first is the one that the code alone stands for.
error_kinds! {
    /// No such task, or not the caller's.
    TaskNotFound = ("TASK_NOT_FOUND", -32001, 404, 5),
    /// The task has already ended.
    TaskNotCancelable = ("TASK_NOT_CANCELABLE", -32002, 400, 9),
    /// The agent has no webhooks.
    PushNotificationNotSupported = ("PUSH_NOTIFICATION_NOT_SUPPORTED", -32003, 400, 9),
    /// The agent lacks the capability, or the task's state forbids the operation.
    UnsupportedOperation = ("UNSUPPORTED_OPERATION", -32004, 400, 9),
    /// The agent does not read a part's media type.
    ContentTypeNotSupported = ("CONTENT_TYPE_NOT_SUPPORTED", -32005, 400, 3),
    /// The agent's answer breaks the protocol.
    InvalidAgentResponse = ("INVALID_AGENT_RESPONSE", -32006, 500, 13),
    /// The card declares an extended card, and there is none.
    ExtendedAgentCardNotConfigured = ("EXTENDED_AGENT_CARD_NOT_CONFIGURED", -32007, 400, 9),
    /// The request does not activate a required extension.
    ExtensionSupportRequired = ("EXTENSION_SUPPORT_REQUIRED", -32008, 400, 9),
    /// The interface does not serve the protocol version.
    VersionNotSupported = ("VERSION_NOT_SUPPORTED", -32009, 400, 9),
    /// The body is not JSON.
    Parse = ("PARSE_ERROR", -32700, 400, 3),
    /// The envelope is wrong.
    InvalidRequest = ("INVALID_REQUEST", -32600, 400, 3),
    /// No such operation.
    MethodNotFound = ("METHOD_NOT_FOUND", -32601, 404, 12),
    /// The parameters are wrong.
    InvalidParams = ("INVALID_PARAMS", -32602, 400, 3),
    /// A fault of the server.
    Internal = ("INTERNAL_ERROR", -32603, 500, 13),
    /// The server cannot serve just now.
    Unavailable = ("UNAVAILABLE", -32603, 503, 14),
    /// The caller is unknown.
    Unauthenticated = ("UNAUTHENTICATED", -32000, 401, 16),
    /// The caller is known and not allowed.
    PermissionDenied = ("PERMISSION_DENIED", -32000, 403, 7),
    /// A rate or capacity limit was reached.
    ResourceExhausted = ("RESOURCE_EXHAUSTED", -32000, 429, 8),
    /// The request is over the size limit.
    RequestTooLarge = ("REQUEST_TOO_LARGE", -32600, 413, 8),
    /// Time ran out.
    DeadlineExceeded = ("DEADLINE_EXCEEDED", -32603, 504, 4),
    /// The connection could not be made, or broke.
    Connection = ("CONNECTION_FAILED", -32603, 502, 14),
    /// A peer's error that matches none of the others.
    Unknown = ("UNKNOWN", -32603, 500, 2),
}

impl ErrorKind {
    /// The kind with this `ErrorInfo` reason.
    pub fn from_reason(reason: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.reason() == reason)
    }

    /// The kind that the protocol or JSON-RPC assigns to `code`. Servers use -32000 as they like.
    pub fn from_jsonrpc_code(code: i32) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| code != -32000 && kind.jsonrpc_code() == code)
    }

    /// Whether a server gives this error instead of acting on a request.
    const fn is_refusal(self) -> bool {
        !matches!(
            self,
            Self::InvalidAgentResponse
                | Self::Internal
                | Self::Unavailable
                | Self::DeadlineExceeded
                | Self::Connection
                | Self::Unknown
        )
    }
}

/// What a failed call proves about its effect. Only what was never taken is safe to send again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Delivery {
    /// The request never left this process.
    NotSent,
    /// The server turned the request down without acting on it.
    Refused,
    /// The agent may have acted.
    Unknown,
}

/// A field of a request that breaks a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FieldViolation {
    /// The field's path, such as `message.parts`.
    pub field: String,
    /// What is wrong with it.
    pub description: String,
}

/// An error in a peer's own terms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PeerReport {
    /// The HTTP status of the response, or its equivalent.
    pub http_status: Option<u16>,
    /// The code in the error's body: JSON-RPC, HTTP or gRPC, by binding.
    pub code: Option<i32>,
    /// The gRPC status name, such as `NOT_FOUND`.
    pub status: Option<String>,
    /// The `reason` of its `ErrorInfo`.
    pub reason: Option<String>,
    /// The `domain` of its `ErrorInfo`.
    pub domain: Option<String>,
    /// Its details, each tagged with `@type`.
    pub details: Vec<Json>,
}
