//! A peer's error, in whatever shape it came.

use std::collections::BTreeMap;
use std::time::Duration;

use a2a_spec::{A2aError, Delivery, ErrorKind, FieldViolation, Json, PeerReport, redact};
use http::header::LOCATION;
use http::response::Parts;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use super::{DELIVERY, DOMAIN, REFUSED, UNKNOWN, shortened};
use crate::media;
use crate::net::retry_after;

/// What a peer said about an error.
#[derive(Debug, Default)]
pub(crate) struct Reported {
    pub message: String,
    pub report: PeerReport,
    /// The `metadata` of its `ErrorInfo`.
    pub metadata: BTreeMap<String, String>,
    pub violations: Vec<FieldViolation>,
    pub retry_after: Option<Duration>,
}

impl Reported {
    /// The error that the protocol's `reason` names, or else one of kind `fallback`.
    pub(crate) fn into_error(self, fallback: ErrorKind) -> A2aError {
        let in_protocol = self.report.domain.as_deref().is_none_or(|domain| domain == DOMAIN);
        let reason = self.report.reason.as_deref().filter(|_| in_protocol);
        let kind = reason.and_then(ErrorKind::from_reason).unwrap_or(fallback);
        let message = match self.message.trim() {
            "" => format!("the agent answered {}", kind.reason()),
            _ => shortened(self.message),
        };
        let mut error = A2aError::new(kind, message)
            .with_violations(self.violations)
            .with_peer_report(self.report);
        if let Some(wait) = self.retry_after {
            error = error.with_retry_after(wait);
        }
        match self.metadata.get(DELIVERY).filter(|_| in_protocol).map(String::as_str) {
            Some(REFUSED) => error.with_delivery(Delivery::Refused),
            Some(UNKNOWN) => error.with_delivery(Delivery::Unknown),
            _ => error,
        }
    }

    /// Reads a JSON-RPC error object, a `google.rpc.Status`, or a bare text.
    fn from_json(json: &str) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Members {
            code: Json,
            status: Json,
            message: Json,
            detail: Json,
            data: Json,
            details: Json,
        }

        let Ok(members) = serde_json::from_str::<Members>(json) else {
            return Self {
                message: serde_json::from_str(json).unwrap_or_default(),
                ..Self::default()
            };
        };
        let message = members.message.as_string().or_else(|| members.detail.as_string());
        let mut reported = Self { message: message.unwrap_or_default().into(), ..Self::default() };
        reported.report.code = members.code.get().trim_matches('"').parse().ok();
        reported.report.status = members.status.as_string().map(String::from);
        for list in [members.data, members.details].into_iter().filter(|list| !list.is_null()) {
            let details: Vec<Json> = list.decode().unwrap_or_else(|_| vec![list.clone()]);
            details.into_iter().take(MAX_DETAILS).for_each(|detail| reported.add_detail(detail));
        }
        reported
    }

    fn add_detail(&mut self, json: Json) {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Detail {
            #[serde(rename = "@type")]
            type_url: String,
            reason: Option<String>,
            domain: Option<String>,
            metadata: Json,
            #[serde(alias = "field_violations")]
            field_violations: Vec<FieldViolation>,
            #[serde(alias = "retry_delay")]
            retry_delay: String,
        }

        let detail: Detail = json.decode().unwrap_or_default();
        match detail.type_url.rsplit('/').next() {
            Some("google.rpc.ErrorInfo") if self.report.reason.is_none() => {
                self.report.reason = detail.reason;
                self.report.domain = detail.domain;
                self.metadata = detail.metadata.decode().unwrap_or_default();
            }
            Some("google.rpc.BadRequest") => self.violations.extend(detail.field_violations),
            Some("google.rpc.RetryInfo") => {
                let seconds = detail.retry_delay.trim_end_matches('s').parse().ok();
                self.retry_after = seconds.and_then(|s| Duration::try_from_secs_f64(s).ok());
            }
            _ => {}
        }
        self.report.details.push(json);
    }

    /// The kind for an error without a known `reason`.
    fn kind_by_code(&self) -> ErrorKind {
        let code = self.report.code;
        if let Some(kind) = code.and_then(ErrorKind::from_jsonrpc_code) {
            return kind;
        }
        // A bare 404 may be a proxy's, and must not pass for a missing task.
        match self.report.status.as_deref() {
            Some("NOT_FOUND") => return ErrorKind::TaskNotFound,
            Some("INVALID_ARGUMENT") => return ErrorKind::InvalidParams,
            Some("FAILED_PRECONDITION" | "UNIMPLEMENTED") => {
                return ErrorKind::UnsupportedOperation;
            }
            _ => {}
        }
        match self.report.http_status.unwrap_or_default() {
            301 | 307 | 308 | 400 | 406 | 411 | 422 => ErrorKind::InvalidRequest,
            401 | 407 => ErrorKind::Unauthenticated,
            403 => ErrorKind::PermissionDenied,
            404 | 405 | 501 => ErrorKind::MethodNotFound,
            413 | 414 | 431 => ErrorKind::RequestTooLarge,
            415 => ErrorKind::ContentTypeNotSupported,
            429 => ErrorKind::ResourceExhausted,
            500 => ErrorKind::Internal,
            502 => ErrorKind::Connection,
            503 => ErrorKind::Unavailable,
            408 | 504 => ErrorKind::DeadlineExceeded,
            _ => ErrorKind::Unknown,
        }
    }
}

/// The `error` member of a successful response or of an event.
#[cfg(feature = "__json")]
pub(crate) fn from_member(json: &str) -> A2aError {
    let mut reported = Reported::from_json(json);
    let status = reported.report.code.and_then(|code| u16::try_from(code).ok());
    reported.report.http_status = status.filter(|status| (400..600).contains(status));
    let kind = reported.kind_by_code();
    reported.into_error(kind)
}

/// A response with a status other than success, from the agent or from anything on the way.
pub(crate) fn from_http(head: &Parts, body: &[u8]) -> A2aError {
    #[derive(Deserialize)]
    struct Wrapped {
        error: Json,
    }

    let text = String::from_utf8_lossy(body);
    let mut reported = match serde_json::from_str::<Wrapped>(&text) {
        Ok(wrapped) => Reported::from_json(wrapped.error.get()),
        Err(_) => Reported::from_json(&text),
    };
    if reported.report.reason.is_none() && reported.report.code.is_none() {
        let is_plain = media::is(&head.headers, "text/plain");
        let said = if is_plain && reported.message.is_empty() { &*text } else { &reported.message };
        reported.message = describe(head.status, &head.headers, said.trim());
    }
    reported.report.http_status = Some(head.status.as_u16());
    reported.retry_after = reported.retry_after.or_else(|| retry_after(&head.headers));
    let kind = reported.kind_by_code();
    reported.into_error(kind)
}

fn describe(status: StatusCode, headers: &HeaderMap, said: &str) -> String {
    let location = headers.get(LOCATION).and_then(|location| location.to_str().ok());
    let described = match location.filter(|_| status.is_redirection()) {
        Some(location) => {
            let target = location.split('?').next().unwrap_or_default();
            format!("HTTP {status}: redirects are not followed, and this one leads to {target}")
        }
        None if said.is_empty() => format!("HTTP {status}"),
        None => format!("HTTP {status}: {}", shortened(said.into())),
    };
    redact(&described).into()
}

const MAX_DETAILS: usize = 32;
