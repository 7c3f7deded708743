//! Media types.

use http::HeaderMap;
use http::header::CONTENT_TYPE;

pub(crate) const EVENT_STREAM: &str = "text/event-stream";

pub(crate) fn is(headers: &HeaderMap, media_type: &str) -> bool {
    content_type(headers).is_some_and(|name| name.eq_ignore_ascii_case(media_type))
}

/// The `Content-Type` without its parameters.
pub(crate) fn content_type(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get(CONTENT_TYPE)?.to_str().unwrap_or_default();
    Some(value[..memchr::memchr(b';', value.as_bytes()).unwrap_or(value.len())].trim_ascii())
}
