//! Server-sent events, in both directions.

mod decoder;
mod reader;
#[cfg(feature = "server")]
mod writer;

use bytes::Bytes;
use http::HeaderMap;
pub use reader::Reader;
#[cfg(feature = "server")]
pub use writer::{Writer, response};

use crate::media;

/// One event of a stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// Its `event` field.
    pub name: Option<String>,
    /// Its own `id` field. Unlike a browser's, it is not carried over from an earlier event.
    pub id: Option<String>,
    /// Its `data` fields, joined by line feeds.
    pub data: Bytes,
}

/// Whether the headers announce `text/event-stream`.
pub fn is_event_stream(headers: &HeaderMap) -> bool {
    media::is(headers, media::EVENT_STREAM)
}
