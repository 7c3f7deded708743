//! What all logins share: the request, its errors, and the token's lifetime.

use std::time::Duration;

use a2a_spec::{A2aError, ErrorKind};
use a2a_transport::net::{HttpClient, LoggedBody};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, StatusCode, Uri};
use secrecy::SecretString;
use serde_json::Value;
use tokio::time::Instant;

use crate::cache::{Cache, Lease};

/// Why a login failed. It never quotes the request or the reply.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoginError {
    /// The URL is unusable, or has no TLS where that is needed.
    #[error("the login was not sent: {0}")]
    NotSent(A2aError),
    /// There was no complete answer.
    #[error("the login got no answer: {0}")]
    Unanswered(A2aError),
    /// The answer was not a success. Redirects are not followed.
    #[error("the login was answered with HTTP {0}")]
    Status(StatusCode),
    /// An OAuth 2.0 server refused, with one of the standard's error codes.
    #[error("the login was refused as `{0}`")]
    OAuth(&'static str),
    /// The answer holds no usable token.
    #[error("the reply to the login {0}")]
    BadReply(&'static str),
}

impl LoginError {
    /// Whether the server was out of reach or busy.
    pub(crate) fn is_transient(&self) -> bool {
        match self {
            Self::Unanswered(_) => true,
            Self::Status(status) => status.is_server_error() || status.as_u16() == 429,
            Self::NotSent(_) | Self::OAuth(_) | Self::BadReply(_) => false,
        }
    }

    /// Whether trying again at once would do harm.
    fn is_rejection(&self) -> bool {
        match self {
            Self::Status(status) => matches!(status.as_u16(), 400 | 401 | 403 | 429),
            Self::OAuth(_) => true,
            Self::NotSent(_) | Self::Unanswered(_) | Self::BadReply(_) => false,
        }
    }
}

/// The header value that carries a token, once there is one.
pub(crate) type TokenCache = Cache<Result<HeaderValue, LoginError>>;

/// Runs `login`, which gives a header value and how long after its start to use it.
pub(crate) async fn lease(
    login: impl Future<Output = Result<(HeaderValue, Duration), LoginError>>,
) -> Lease<Result<HeaderValue, LoginError>> {
    let start = Instant::now();
    match login.await {
        Ok((value, usable)) => Lease { value: Ok(value), until: start + usable.min(MAX_LIFETIME) },
        Err(error) => {
            let pause = if error.is_rejection() { PAUSE_AFTER_REJECTION } else { Duration::ZERO };
            Lease { value: Err(error), until: Instant::now() + pause }
        }
    }
}

/// Nine tenths of a lifetime, or all but its last 30 s.
pub(crate) fn usable_part(lifetime: Duration) -> Duration {
    lifetime - (lifetime / 10).min(Duration::from_secs(30))
}

/// A request whose body stays out of the protocol log, as does the reply's.
pub(crate) fn request(
    method: Method,
    url: Uri,
    content_type: HeaderValue,
    body: &str,
) -> Request<Bytes> {
    let mut request = Request::new(Bytes::copy_from_slice(body.as_bytes()));
    (*request.method_mut(), *request.uri_mut()) = (method, url);
    request.headers_mut().insert(CONTENT_TYPE, content_type);
    request.extensions_mut().insert(LoggedBody::Secret);
    request
}

/// A POST to a standard token endpoint.
pub(crate) fn post(url: Uri, content_type: &'static str, body: &str) -> Request<Bytes> {
    let mut request = request(Method::POST, url, HeaderValue::from_static(content_type), body);
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static(JSON));
    request
}

/// Sends a login and returns the JSON object, of at most `limit` bytes, that answers it.
pub(crate) async fn send(
    http: &HttpClient,
    request: Request<Bytes>,
    limit: usize,
) -> Result<Value, LoginError> {
    let deadline = (Instant::now() + TIMEOUT).into_std();
    let reply = http.fetch(request, limit, Some(deadline)).await;
    let reply = reply.map_err(|error| match error.kind() {
        ErrorKind::InvalidRequest => LoginError::NotSent(error),
        _ => LoginError::Unanswered(error),
    })?;
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    match (reply.status(), OAUTH_ERRORS.into_iter().find(|code| body["error"] == *code)) {
        // The standard says 400 or 401. Servers also use 403, and some refuse with 200.
        (status, Some(code)) if matches!(status.as_u16(), 200 | 400 | 401 | 403) => {
            Err(LoginError::OAuth(code))
        }
        (status, _) if !status.is_success() => Err(LoginError::Status(status)),
        _ if !body.is_object() => Err(LoginError::BadReply("is not a JSON object")),
        _ => Ok(body),
    }
}

/// `prefix` and `token` as a header value that logs and `Debug` do not show.
pub(crate) fn secret_header(prefix: &str, token: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{prefix}{token}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The text of a JSON object. It takes each value as JSON text.
pub(crate) fn json_object<'a, V: AsRef<str>>(
    members: impl IntoIterator<Item = (&'a str, V)>,
) -> SecretString {
    let member = |(name, value): (&str, V)| format!("{}:{}", Value::from(name), value.as_ref());
    format!("{{{}}}", Vec::from_iter(members.into_iter().map(member)).join(",")).into()
}

pub(crate) const JSON: &str = "application/json";
pub(crate) const FORM: &str = "application/x-www-form-urlencoded";
pub(crate) const BEARER: &str = "Bearer ";

/// From RFC 6749 and 8707. Nothing else of a refusal is passed on, since it may quote a secret.
const OAUTH_ERRORS: [&str; 8] = [
    "access_denied",
    "invalid_target",
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LIFETIME: Duration = Duration::from_hours(24 * 365);

/// Servers lock an account after a few wrong passwords, which a busy run would send at once.
const PAUSE_AFTER_REJECTION: Duration = Duration::from_secs(5);
