//! Small changes to an input, and a few that make it long or deep.

use std::ops::Range;

use fastrand::Rng;

pub(super) fn mutated(parent: &[u8], samples: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut input = parent.to_vec();
    for _ in 0..[1, 1, 1, 2, 2, 5][rng.usize(..6)] {
        let place = some_of(&input, rng);
        let (at, piece) = (place.start..place.start, input[place.clone()].to_vec());
        let token = TOKENS[rng.usize(..TOKENS.len())].as_bytes();
        let (place, replacement) = match rng.u8(..100) {
            0..12 => (place, Vec::new()),
            12..14 => (place.start..input.len(), Vec::new()),
            14..28 => {
                let byte = piece.first().map_or(0, |byte| byte ^ (1 << rng.u8(..8)));
                (place.start..place.end.min(place.start + 1), vec![byte])
            }
            // The length stays, and with it the length prefixes of protobuf.
            28..38 => (place, piece.iter().map(|_| EDGES[rng.usize(..EDGES.len())]).collect()),
            38..54 => (at, token.to_vec()),
            54..76 => (place, token.to_vec()),
            76..84 => (at, piece),
            84..99 => {
                let other = &samples[rng.usize(..samples.len())];
                (if rng.bool() { at } else { place }, other[some_of(other, rng)].to_vec())
            }
            _ => {
                let piece = if rng.bool() || piece.is_empty() { token } else { &piece };
                (at, piece.repeat((MAX_BYTES >> rng.u8(..8)) / piece.len()))
            }
        };
        input.splice(place, replacement);
    }
    input.truncate(MAX_BYTES + parent.len());
    input
}

/// A few bytes, a word, a quoted string or a line.
fn some_of(bytes: &[u8], rng: &mut Rng) -> Range<usize> {
    let at = rng.usize(..=bytes.len());
    let (is_edge, with_edges): (fn(&u8) -> bool, bool) = match rng.u8(..5) {
        0 | 1 => return at..bytes.len().min(at + rng.usize(1..8)),
        2 => (|byte| byte.is_ascii_punctuation() || byte.is_ascii_whitespace(), false),
        3 => (|byte| *byte == b'"', rng.bool()),
        _ => (|byte| *byte == b'\n', false),
    };
    let start = bytes[..at].iter().rposition(is_edge).map(|edge| edge + usize::from(!with_edges));
    let end = bytes[at..].iter().position(is_edge).map(|edge| at + edge + usize::from(with_edges));
    start.unwrap_or(at)..end.unwrap_or(at)
}

const MAX_BYTES: usize = 128 << 10;
const EDGES: [u8; 10] = [0, 1, 0x0a, 0x12, 0x2a, 0x32, 0x7f, 0x80, 0xf0, 0xff];
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "null", "true", "[]", "{}", "\"\"", "[", "]", "{", "}", "(", ")", "\"", "'", ",", ":", ".", "=",
    "{\"a\":", "[null]", "0", "-1", "-0", "1.5", "1e999", "1e-999", "2147483648", "4294967296",
    "9223372036854775807", "-9223372036854775808", "18446744073709551616", ".inf", ".nan", "0x10",
    "\\", "\\u0000", "\\ud800", "\\n", "\n", "\r", "\r\n", "\n\n", "\t", " ", "\0", "%", "%ff", "/",
    "é", "任务", "İ", "ß", "😀", "\u{feff}", "\u{3000}", "\u{2028}", "\u{85}", "：", "（", "- ", "? ",
    "&a ", "*a", "<<: ", "!!binary ", "|\n", ">-\n", "---\n", "#", "\n## ", "1. ", "<!--", "{{", "}}",
    "{% ", " %}", "!", "-", " + ", " * ", "data: ", "Bearer ", "password=", "://", "@", "end", "*",
    "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:60.999999999Z",
];
