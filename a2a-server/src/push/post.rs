//! One attempt to deliver one event.

use std::time::{Duration, Instant};

use a2a_spec::{A2aError, Dialect, ErrorKind, TaskPushNotificationConfig};
use a2a_transport::net::retry_after;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use url::Url;

use super::{Push, Registration};

/// Posts `body`. The error is worth another attempt if it has a `retry_after`.
pub(super) async fn post(push: &Push, to: &Registration, body: Bytes) -> Result<(), A2aError> {
    let url = url(&to.config)?;
    let mut request = Request::post(url.as_str()).body(body).map_err(A2aError::internal)?;
    *request.headers_mut() = headers(&to.config, to.dialect)?;
    let deadline = Instant::now() + TIMEOUT;
    let response = push.client_for(&url).send(request, Some(deadline)).await.map_err(|error| {
        let may_pass = matches!(error.kind(), ErrorKind::Connection | ErrorKind::DeadlineExceeded);
        if may_pass { error.with_retry_after(Duration::ZERO) } else { error }
    })?;
    let (head, body) = response.into_parts();
    // Reading the answer frees the connection for the next event. What it says does not matter.
    let _ = tokio::time::timeout_at(deadline.into(), body.bytes(MAX_ANSWER_BYTES)).await;
    let status = head.status;
    if status.is_success() {
        return Ok(());
    }
    let error = A2aError::new(ErrorKind::Unknown, format!("the webhook answered {status}"));
    let is_busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    if !is_busy && !status.is_server_error() {
        return Err(error);
    }
    Err(error.with_retry_after(retry_after(&head.headers).unwrap_or_default()))
}

pub(super) fn url(config: &TaskPushNotificationConfig) -> Result<Url, A2aError> {
    let invalid = |problem| A2aError::invalid_field("url", problem);
    let url = Url::parse(&config.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| invalid("must be an http:// or https:// URL"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("must not hold a user name or password; use `authentication`"));
    }
    Ok(url)
}

pub(super) fn headers(
    config: &TaskPushNotificationConfig,
    dialect: Dialect,
) -> Result<HeaderMap, A2aError> {
    let media_type = match dialect {
        Dialect::V1 => "application/a2a+json",
        Dialect::V03 => "application/json",
    };
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    if let Some(token) = &config.token {
        // The protocol names no header, and the SDKs are split between these two.
        let token = secret("token", token)?;
        headers.insert("a2a-notification-token", token.clone());
        headers.insert("x-a2a-notification-token", token);
    }
    if let Some(authentication) = &config.authentication
        && let Some(credentials) = &authentication.credentials
    {
        let value = format!("{} {credentials}", authentication.scheme);
        headers.insert(AUTHORIZATION, secret("authentication", value.trim())?);
    }
    Ok(headers)
}

fn secret(field: &str, value: &str) -> Result<HeaderValue, A2aError> {
    let mut value = HeaderValue::from_str(value)
        .map_err(|_| A2aError::invalid_field(field, "cannot be sent in an HTTP header"))?;
    value.set_sensitive(true);
    Ok(value)
}

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 64 << 10;
