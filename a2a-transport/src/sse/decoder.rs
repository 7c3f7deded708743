//! Turns bytes into events, wherever the network split them.

use std::mem;

use a2a_spec::{A2aError, ErrorKind};
use bytes::{Buf, Bytes, BytesMut};

use super::Event;

/// Looks at each byte once, and copies only what spans chunks or lines.
#[derive(Debug, Default)]
pub(super) struct Decoder {
    max_event_bytes: usize,
    unread: Bytes,
    line_start: BytesMut,
    after_carriage_return: bool,
    past_first_line: bool,
    name: Option<String>,
    id: Option<String>,
    data: Data,
}

#[derive(Debug, Default)]
enum Data {
    #[default]
    None,
    Line(Bytes),
    Lines(BytesMut),
}

impl Decoder {
    pub(super) fn new(max_event_bytes: usize) -> Self {
        Self { max_event_bytes, ..Self::default() }
    }

    /// Takes the next chunk, once [`Self::next_event`] has used up the last.
    pub(super) fn push(&mut self, chunk: Bytes) {
        self.unread = chunk;
    }

    pub(super) fn next_event(&mut self) -> Result<Option<Event>, A2aError> {
        while let Some(line) = self.next_line()? {
            if !line.is_empty() {
                self.take_field(line)?;
            } else if let Some(event) = self.take_event() {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// Some servers leave out the last blank line, so whole lines still count as an event.
    pub(super) fn finish(&mut self) -> Result<Option<Event>, A2aError> {
        let unfinished = self.line_start.strip_prefix(BOM).unwrap_or(&self.line_start);
        if unfinished.first().is_some_and(|first| *first != b':') {
            let message = "the stream ended in the middle of an event";
            return Err(A2aError::new(ErrorKind::Connection, message));
        }
        Ok(self.take_event())
    }

    fn next_line(&mut self) -> Result<Option<Bytes>, A2aError> {
        let Some(&first) = self.unread.first() else { return Ok(None) };
        if mem::take(&mut self.after_carriage_return) && first == b'\n' {
            self.unread.advance(1);
        }
        let end = memchr::memchr2(b'\n', b'\r', &self.unread);
        let length = self.line_start.len() + end.unwrap_or(self.unread.len());
        self.check_size(length.saturating_sub(BOM.len() + "data: ".len()))?;
        let Some(end) = end else {
            self.line_start.extend_from_slice(&mem::take(&mut self.unread));
            return Ok(None);
        };

        let mut line = self.unread.split_to(end);
        self.after_carriage_return = self.unread.get_u8() == b'\r';
        if !self.line_start.is_empty() {
            self.line_start.extend_from_slice(&line);
            line = mem::take(&mut self.line_start).freeze();
        }
        if !mem::replace(&mut self.past_first_line, true) && line.starts_with(BOM) {
            line.advance(BOM.len());
        }
        Ok(Some(line))
    }

    fn take_field(&mut self, mut line: Bytes) -> Result<(), A2aError> {
        let colon = line.iter().position(|byte| *byte == b':').unwrap_or(line.len());
        let space = usize::from(line.get(colon + 1) == Some(&b' '));
        let value_at = line.len().min(colon + 1 + space);
        let text = || Some(String::from_utf8_lossy(&line[value_at..]).into_owned());
        match &line[..colon] {
            b"event" => self.name = text(),
            b"id" if !line.contains(&0) => self.id = text(),
            b"data" => {
                line.advance(value_at);
                return self.add_data(line);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_data(&mut self, line: Bytes) -> Result<(), A2aError> {
        let mut lines = match mem::take(&mut self.data) {
            Data::None => {
                self.check_size(line.len())?;
                self.data = Data::Line(line);
                return Ok(());
            }
            Data::Line(first) => BytesMut::from(first),
            Data::Lines(lines) => lines,
        };
        self.check_size(lines.len() + 1 + line.len())?;
        lines.extend_from_slice(b"\n");
        lines.extend_from_slice(&line);
        self.data = Data::Lines(lines);
        Ok(())
    }

    fn take_event(&mut self) -> Option<Event> {
        let (name, id) = (self.name.take(), self.id.take());
        let data = match mem::take(&mut self.data) {
            Data::None => return None,
            Data::Line(line) => line,
            Data::Lines(lines) => lines.freeze(),
        };
        Some(Event { name, id, data })
    }

    fn check_size(&self, bytes: usize) -> Result<(), A2aError> {
        if bytes <= self.max_event_bytes {
            return Ok(());
        }
        let message = format!("an event is over the limit of {} bytes", self.max_event_bytes);
        Err(A2aError::new(ErrorKind::InvalidAgentResponse, message))
    }
}

const BOM: &[u8] = "\u{feff}".as_bytes();
