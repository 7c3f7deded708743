//! One authenticated exchange with a center.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_spec::redact;
use a2a_transport::net::{HttpClient, MAX_BODY_BYTES, SentSecrets};
use bytes::Bytes;
use http::header::{self, ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{BaseUrl, CenterAuth, CenterError, NoAuth};

#[derive(Clone)]
pub(super) struct Endpoint {
    center: &'static str,
    base: BaseUrl,
    http: HttpClient,
    pub(super) auth: Arc<dyn CenterAuth>,
}

pub(super) enum Call {
    Get,
    /// A POST that changes nothing.
    Query(Bytes),
    /// A POST that is never sent twice.
    Create(Bytes),
}

impl Endpoint {
    pub(super) fn new(center: &'static str, base: BaseUrl, http: HttpClient) -> Self {
        Self { center, base, http, auth: Arc::new(NoAuth) }
    }

    /// The body of a successful answer. A read is tried once more if the provider asks after a 401.
    pub(super) async fn call(
        &self,
        path: &str,
        call: Call,
        timeout: Duration,
    ) -> Result<Bytes, CenterError> {
        let url =
            self.base.join(path).map_err(|rule| CenterError::InvalidInput(rule.to_string()))?;
        let is_write = matches!(call, Call::Create(_));
        let mut may_retry = !is_write;
        loop {
            let credentials = self.credentials(&url).await?;
            let reply = self.send(&url, &call, &credentials, timeout).await?;
            let status = reply.status();
            if status == StatusCode::OK || (is_write && status == StatusCode::CREATED) {
                return Ok(reply.into_body());
            }
            let renewed = status == StatusCode::UNAUTHORIZED
                && self.auth.on_unauthorized(&url, &credentials).await;
            if !(renewed && std::mem::take(&mut may_retry)) {
                let message = SentSecrets::of(&credentials).mask(&explanation(&reply));
                let message = redact(&message).chars().take(MAX_MESSAGE_CHARS).collect();
                return Err(CenterError::Status { center: self.center, status, message });
            }
        }
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T, CenterError> {
        serde_json::from_slice(json).map_err(|error| self.bad_reply(&error.to_string()))
    }

    pub(super) fn bad_reply(&self, reason: &str) -> CenterError {
        let reason = redact(reason).chars().take(MAX_MESSAGE_CHARS).collect();
        CenterError::BadReply { center: self.center, reason }
    }

    async fn credentials(&self, url: &Uri) -> Result<HeaderMap, CenterError> {
        let failure = |reason| CenterError::Authentication { center: self.center, reason };
        let provided = self.auth.headers(url).await;
        let mut headers = provided.map_err(|error| failure(redact(&error.to_string()).into()))?;
        for name in headers.keys() {
            if let Some(fault) = header_fault(name, &headers) {
                return Err(failure(format!("the provider's header `{name}` {fault}")));
            }
        }
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        Ok(headers)
    }

    async fn send(
        &self,
        url: &Uri,
        call: &Call,
        credentials: &HeaderMap,
        timeout: Duration,
    ) -> Result<Response<Bytes>, CenterError> {
        let mut request = Request::new(Bytes::new());
        (*request.uri_mut(), *request.headers_mut()) = (url.clone(), credentials.clone());
        request.headers_mut().entry(ACCEPT).or_insert(JSON);
        // The registry closes a connection after each answer without saying so, and a request
        // that meets such a close is lost.
        request.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        if let Call::Query(body) | Call::Create(body) = call {
            (*request.method_mut(), *request.body_mut()) = (Method::POST, body.clone());
            request.headers_mut().insert(CONTENT_TYPE, JSON);
        }
        let reply = self.http.fetch(request, MAX_BODY_BYTES, Instant::now().checked_add(timeout));
        reply.await.map_err(|error| CenterError::Unanswered { center: self.center, error })
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.base.fmt(f)
    }
}

pub(super) fn json(body: &impl Serialize) -> Result<Bytes, CenterError> {
    serde_json::to_vec(body).map(Bytes::from).map_err(|e| CenterError::InvalidInput(e.to_string()))
}

/// `text` as one path segment or query value.
pub(super) fn escaped(text: &str) -> impl fmt::Display {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED)
}

fn header_fault(name: &HeaderName, headers: &HeaderMap) -> Option<&'static str> {
    let is_printable = |value: &HeaderValue| {
        value.to_str().is_ok_and(|text| !text.trim().is_empty() && !text.contains('\t'))
    };
    if RESERVED_HEADERS.contains(name) {
        Some("is not one that it may set")
    } else if headers.get_all(name).iter().count() > 1 {
        Some("is given twice")
    } else {
        headers.get(name).filter(|it| !is_printable(it)).map(|_| "is blank or not printable ASCII")
    }
}

/// What a center says of a failure, in any of the shapes that the two use.
fn explanation(reply: &Response<Bytes>) -> String {
    if reply.status().is_redirection() {
        return "redirects are not followed".into();
    }
    let text = String::from_utf8_lossy(reply.body());
    let Ok(json) = serde_json::from_str::<Value>(&text) else {
        return if text.trim_start().starts_with('<') { String::new() } else { text.trim().into() };
    };
    let listed = json["errors"]["error"].as_array().into_iter().flatten();
    let places =
        listed.map(|error| &error["errorMessage"]).chain([&json["message"], &json["detail"]]);
    Vec::from_iter(places.filter_map(Value::as_str)).join("; ")
}

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const MAX_MESSAGE_CHARS: usize = 1000;

static RESERVED_HEADERS: [HeaderName; 8] = [
    header::HOST,
    header::CONNECTION,
    header::CONTENT_LENGTH,
    header::CONTENT_TYPE,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
    header::EXPECT,
    header::PROXY_AUTHORIZATION,
];
