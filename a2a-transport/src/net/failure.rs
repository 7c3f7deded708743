//! Says why a request failed, and what that proves about its delivery.

use std::error::Error;
use std::{io, iter};

use a2a_spec::{A2aError, Delivery, ErrorKind};
use http::uri::Authority;
use hyper_util::client::legacy;
use rustls::AlertDescription;

use super::dial::DialError;
use super::socket::Alert;

pub(super) fn bad_url(reason: &str) -> A2aError {
    A2aError::new(ErrorKind::InvalidRequest, format!("the URL cannot be called: {reason}"))
        .with_delivery(Delivery::NotSent)
}

pub(super) fn timed_out(may_have_left: bool) -> A2aError {
    let (message, delivery) = if may_have_left {
        ("timed out waiting for the response", Delivery::Unknown)
    } else {
        ("timed out before the request was sent", Delivery::NotSent)
    };
    A2aError::new(ErrorKind::DeadlineExceeded, message).with_delivery(delivery)
}

/// The error of a request that got no response head. `anonymous_tls` is TLS without our certificate.
pub(super) fn unanswered(
    server: &Authority,
    anonymous_tls: bool,
    error: legacy::Error,
) -> A2aError {
    let mut reason = root_cause(&error);
    if anonymous_tls && !error.is_connect() {
        // Python's servers, the registry among them, hang up without saying why.
        reason.push_str(" (perhaps it requires a client certificate)");
    }
    let (kind, delivery, message) = if let Some(DialError::NotPublic) = find(&error) {
        (
            ErrorKind::PermissionDenied,
            Delivery::NotSent,
            format!("will not call {server}: {reason}"),
        )
    } else if let Some(alert) = certificate_alert(&error) {
        let message = format!("{server} requires a client certificate that it trusts: {alert:?}");
        let delivery = error.connect_info().map_or(Delivery::NotSent, |_| Delivery::Refused);
        (ErrorKind::Connection, delivery, message)
    } else if find(&error).is_some_and(was_turned_away) {
        let message = format!("{server} did not take the request: {reason}");
        (ErrorKind::Connection, Delivery::Refused, message)
    } else if error.is_connect() {
        let via = if let Some(DialError::Proxy(_)) = find(&error) { " by the proxy" } else { "" };
        let message = format!("cannot connect to {server}{via}: {reason}");
        (ErrorKind::Connection, Delivery::NotSent, message)
    } else if error.connect_info().is_none() {
        // hyper names the connection in every error that follows the hand-over of a request.
        let message = format!("{server} turned the connection down: {reason}");
        (ErrorKind::Connection, Delivery::NotSent, message)
    } else {
        let message = format!("the connection to {server} broke before it answered: {reason}");
        (ErrorKind::Connection, Delivery::Unknown, message)
    };
    A2aError::new(kind, message).with_delivery(delivery).with_source(error)
}

pub(super) fn broken_body(error: hyper::Error) -> A2aError {
    let message = format!("the response broke off: {}", root_cause(&error));
    A2aError::new(ErrorKind::Connection, message).with_source(error)
}

/// HTTP/2's two promises that a request was not processed. h2 passes a GOAWAY on only to the
/// streams after the last that the server took.
fn was_turned_away(error: &h2::Error) -> bool {
    error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
}

/// In TLS 1.3 the server's verdict on our certificate comes after the handshake, so it may arrive
/// before or after the request is handed over.
fn certificate_alert(error: &legacy::Error) -> Option<AlertDescription> {
    let alert = match (error.connect_info(), find(error)) {
        (Some(connection), _) => Alert::of(connection),
        (None, Some(rustls::Error::AlertReceived(alert))) if !error.is_connect() => Some(*alert),
        (None, _) => None,
    };
    alert.filter(is_about_certificate)
}

fn is_about_certificate(alert: &AlertDescription) -> bool {
    matches!(
        alert,
        AlertDescription::CertificateRequired
            | AlertDescription::BadCertificate
            | AlertDescription::CertificateExpired
            | AlertDescription::CertificateRevoked
            | AlertDescription::CertificateUnknown
            | AlertDescription::UnsupportedCertificate
            | AlertDescription::UnknownCA
            // A certificate whose signature does not verify.
            | AlertDescription::DecryptError
    )
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    match find::<io::Error>(error) {
        Some(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => "the server hung up".into(),
        _ => causes(error).last().unwrap_or(error).to_string(),
    }
}

fn find<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // The `source` of an I/O error skips the error that it wraps.
    iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => (*error).source(),
    })
}
