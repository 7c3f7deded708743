//! Logs a response as it arrives.

use bytes::Bytes;
use http::response::Parts;
use http_body::Frame;
use tracing::Level;

use super::{Exchange, has_content_type, is_grpc, pretty};

/// Logs a plain body once it is dropped, and a stream event by event.
pub(in crate::net) struct ResponseLog {
    exchange: Exchange,
    kind: Kind,
    /// What has not been logged yet, cut one byte past the limit.
    pending: Vec<u8>,
}

enum Kind {
    Whole { head: String },
    Events { at_line_start: bool, after_cr: bool },
    Binary,
}

impl ResponseLog {
    pub(super) fn start(exchange: Exchange, head: &Parts) -> Self {
        let text = format!(" status={}{}", head.status.as_u16(), exchange.headers(&head.headers));
        let kind = if is_grpc(&head.headers) {
            exchange.write(Level::DEBUG, "response", &text);
            Kind::Binary
        } else if has_content_type(&head.headers, "text/event-stream") {
            exchange.write(Level::DEBUG, "response", &text);
            Kind::Events { at_line_start: true, after_cr: false }
        } else {
            Kind::Whole { head: text }
        };
        Self { exchange, kind, pending: Vec::new() }
    }

    pub(in crate::net) fn frame(&mut self, frame: &Frame<Bytes>) {
        if let Some(trailers) = frame.trailers_ref() {
            self.exchange.write(Level::DEBUG, "trailers", &self.exchange.headers(trailers));
        }
        let Some(bytes) = frame.data_ref() else { return };
        match self.kind {
            Kind::Whole { .. } => self.keep(bytes),
            Kind::Events { .. } => bytes.iter().for_each(|byte| self.event_byte(*byte)),
            Kind::Binary => {}
        }
    }

    pub(in crate::net) fn message(&self, json: &[u8]) {
        self.exchange.write(Level::DEBUG, "message", &self.exchange.body(json, pretty::json));
    }

    /// Lines may end in CR, LF or both; an empty one ends the event.
    fn event_byte(&mut self, byte: u8) {
        let Kind::Events { at_line_start, after_cr } = &mut self.kind else { return };
        if std::mem::replace(after_cr, byte == b'\r') && byte == b'\n' {
            return;
        }
        let ends_line = matches!(byte, b'\r' | b'\n');
        match (std::mem::replace(at_line_start, ends_line), ends_line) {
            (true, true) => self.write_event(),
            (false, true) => self.keep(b"\n"),
            (_, false) => self.keep(&[byte]),
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = self.exchange.settings.limit().saturating_add(1) - self.pending.len();
        self.pending.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn write_event(&mut self) {
        let event = std::mem::take(&mut self.pending);
        if event.is_empty() {
            return;
        }
        let mut lines = event.split_inclusive(|byte| *byte == b'\n');
        let level =
            if lines.all(|line| line.starts_with(b":")) { Level::TRACE } else { Level::DEBUG };
        self.exchange.write(level, "event", &self.exchange.body(&event, pretty::event));
    }
}

impl Drop for ResponseLog {
    fn drop(&mut self) {
        if let Kind::Whole { head } = &self.kind {
            let body = self.exchange.body(&self.pending, pretty::json);
            self.exchange.write(Level::DEBUG, "response", &format!("{head}{body}"));
        } else {
            self.write_event();
        }
    }
}
