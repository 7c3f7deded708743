//! A stream as a response body.

use std::fmt::Display;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Response};
use http_body::Frame;
use pin_project_lite::pin_project;
use serde::Serialize;
use tokio::time::{Sleep, sleep};

use crate::{Body, media};

/// A `200 text/event-stream` response in which `encode` writes each of `items`.
///
/// Items that are ready together share one write. A comment is sent whenever the stream has been
/// quiet for `keep_alive`.
pub fn response<S, F>(items: S, keep_alive: Duration, encode: F) -> Response<Body>
where
    S: Stream + Send + 'static,
    F: FnMut(S::Item, &mut Writer) + Send + 'static,
{
    let writer = Writer::default();
    let body = EventBody { items, encode, writer, keep_alive, quiet: None };
    let mut response = Response::new(Body::stream(body));
    // hyper keeps this map for as long as the stream lasts, and the default has room for six.
    let headers = response.headers_mut();
    *headers = HeaderMap::with_capacity(3);
    headers.insert(CONTENT_TYPE, const { HeaderValue::from_static(media::EVENT_STREAM) });
    headers.insert(CACHE_CONTROL, const { HeaderValue::from_static("no-store") });
    // Without this, nginx holds events back until its buffer is full.
    let proxy_buffering = const { HeaderName::from_static("x-accel-buffering") };
    headers.insert(proxy_buffering, const { HeaderValue::from_static("no") });
    response
}

/// Writes events. [`Self::json`] and [`Self::text`] each end one; a name or id comes before.
#[derive(Debug, Default)]
pub struct Writer {
    buffer: Vec<u8>,
    closed: bool,
    failure: Option<serde_json::Error>,
}

impl Writer {
    /// Names the event. Line breaks are left out.
    pub fn name(&mut self, name: &str) -> &mut Self {
        self.field("event: ", name)
    }

    /// Gives the event an id. Line breaks are left out.
    pub fn id(&mut self, id: impl Display) -> &mut Self {
        self.field("id: ", &id.to_string())
    }

    /// Writes `data` as JSON on one line. A value without a JSON form breaks the response off.
    pub fn json(&mut self, data: &impl Serialize) {
        let event_at = self.buffer.len();
        self.buffer.reserve(TYPICAL_EVENT_BYTES);
        self.buffer.extend_from_slice(b"data: ");
        if let Err(error) = serde_json::to_writer(&mut self.buffer, data) {
            self.buffer.truncate(event_at);
            self.failure = Some(error);
            return self.close();
        }
        // Only whitespace inside a raw value can be a line break.
        let line = &mut self.buffer[event_at..];
        if memchr::memchr2(b'\n', b'\r', line).is_some() {
            line.iter_mut().filter(|byte| is_line_break(**byte)).for_each(|byte| *byte = b' ');
        }
        self.buffer.extend_from_slice(b"\n\n");
    }

    /// Writes `data`, a field for each of its lines.
    pub fn text(&mut self, data: &str) {
        for line in data.replace("\r\n", "\n").split(['\n', '\r']) {
            self.field("data: ", line);
        }
        self.buffer.push(b'\n');
    }

    /// Ends the response after what has been written.
    pub fn close(&mut self) {
        self.closed = true;
    }

    fn field(&mut self, label: &str, value: &str) -> &mut Self {
        self.buffer.extend_from_slice(label.as_bytes());
        self.buffer.extend(value.bytes().filter(|byte| !is_line_break(*byte)));
        self.buffer.push(b'\n');
        self
    }
}

fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pin_project! {
    struct EventBody<S, F> {
        #[pin]
        items: S,
        encode: F,
        writer: Writer,
        keep_alive: Duration,
        // Runs from the moment the stream falls silent.
        #[pin]
        quiet: Option<Sleep>,
    }
}

impl<S, F> http_body::Body for EventBody<S, F>
where
    S: Stream,
    F: FnMut(S::Item, &mut Writer),
{
    type Data = Bytes;
    type Error = serde_json::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let mut this = self.project();
        let writer = this.writer;
        while !writer.closed && writer.buffer.len() < MAX_BATCH_BYTES {
            match this.items.as_mut().poll_next(cx) {
                Poll::Ready(Some(item)) => (this.encode)(item, writer),
                Poll::Ready(None) => writer.close(),
                Poll::Pending => break,
            }
        }

        let bytes = if !writer.buffer.is_empty() {
            // The buffer is given away, so that an idle stream holds none.
            Bytes::from(mem::take(&mut writer.buffer))
        } else if writer.closed {
            return Poll::Ready(writer.failure.take().map(Err));
        } else {
            if this.quiet.is_none() {
                this.quiet.set(Some(sleep(*this.keep_alive)));
            }
            if let Some(quiet) = this.quiet.as_mut().as_pin_mut() {
                ready!(quiet.poll(cx));
            }
            Bytes::from_static(b": keep-alive\n\n")
        };
        this.quiet.set(None);
        Poll::Ready(Some(Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.writer.closed && self.writer.failure.is_none()
    }
}

const TYPICAL_EVENT_BYTES: usize = 1024;
const MAX_BATCH_BYTES: usize = 60 << 10;
