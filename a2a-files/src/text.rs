//! From the bytes of a file to its text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::{MAX_FILE_BYTES, Position, Problem, Problems};

/// Reads a plain text file, such as a template. Every line of the result ends in `\n`.
pub fn read_text(path: impl AsRef<Path>) -> Result<String, Problems> {
    let path = path.as_ref();
    let text = read_bytes(path).and_then(decode);
    text.map_err(|problems| problems.in_file(&path.display().to_string()))
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, Problems> {
    let unreadable =
        |error: io::Error| Problem::new("unreadable", format!("cannot read the file: {error}"));
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    let size = usize::try_from(size).unwrap_or(usize::MAX);
    check_size(size)?;
    // A pipe has no size to go by, so the read is bounded too.
    let mut bytes = Vec::with_capacity(size);
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// UTF-8 is not copied, so that a large file takes no more memory than its size.
pub(crate) fn decode(mut bytes: Vec<u8>) -> Result<String, Problems> {
    check_size(bytes.len())?;
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    bytes.drain(..mark);
    let (mut text, is_whole) = if encoding == UTF_8 {
        String::from_utf8(bytes).map_or_else(|it| transcode(it.as_bytes(), UTF_8), |it| (it, true))
    } else {
        transcode(&bytes, encoding)
    };
    if text.contains('\r') {
        text = with_line_feeds(text);
    }
    match text.find('\0').or((!is_whole).then_some(text.len())) {
        None => Ok(text),
        Some(offset) => {
            let message = format!("the file is not {} text", encoding.name());
            let problem = Problem::new("encoding", message).with_fix("save the file as UTF-8");
            Err(problem.on(Lines::of(&text).position(&text, offset)).into())
        }
    }
}

/// The text up to the first malformed sequence, and whether there was none.
fn transcode(bytes: &[u8], encoding: &'static Encoding) -> (String, bool) {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    (text, result == DecoderResult::InputEmpty)
}

fn with_line_feeds(text: String) -> String {
    let mut bytes = text.into_bytes();
    let (mut read, mut written) = (0, 0);
    while let Some(length) = memchr::memchr(b'\r', &bytes[read..]) {
        bytes.copy_within(read..read + length, written);
        (read, written) = (read + length + 1, written + length);
        if bytes.get(read) != Some(&b'\n') {
            bytes[written] = b'\n';
            written += 1;
        }
    }
    bytes.drain(written..read);
    String::from_utf8(bytes).expect("only ASCII was changed")
}

fn check_size(bytes: usize) -> Result<(), Problems> {
    if bytes <= MAX_FILE_BYTES {
        return Ok(());
    }
    let message = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
    Err(Problem::new("too_large", message).into())
}

/// Where the lines of a text start.
#[derive(Debug)]
pub(crate) struct Lines(Vec<usize>);

impl Lines {
    pub(crate) fn of(text: &str) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes());
        Self(std::iter::once(0).chain(breaks.map(|at| at + 1)).collect())
    }

    pub(crate) fn position(&self, text: &str, offset: usize) -> Position {
        let line = self.0.partition_point(|&start| start <= offset);
        let before = &text[self.0[line - 1]..text.floor_char_boundary(offset)];
        Position { line, column: before.chars().count() + 1 }
    }

    /// The offset of a line and a byte within it, both counted from 1.
    #[cfg(feature = "documents")]
    pub(crate) fn offset(&self, line: usize, byte: usize) -> usize {
        self.0.get(line.saturating_sub(1)).map_or(0, |start| start + byte.saturating_sub(1))
    }
}
