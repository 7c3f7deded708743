//! Masks credentials in text that is about to be logged, stored or shown.

use std::borrow::Cow;
use std::ops::Range;

/// Replaces the credentials in `text` with `***` and leaves every other byte as it is.
///
/// It masks the value of each JSON member with a [sensitive name](is_sensitive_name), even in
/// truncated JSON or JSON inside a string; the value in `password=…`, `…token=…` and the like; the
/// word after `Bearer` or `Basic`; and the user information in a URL.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut redacted = String::new();
    let (mut copied, mut at) = (0, 0);
    while let Some(byte) = text.as_bytes().get(at) {
        let found = match byte {
            b':' => json_value(text, at).or_else(|| user_information(text, at)),
            b'=' => assigned_value(text, at),
            b' ' => word_after_scheme(text, at),
            _ => None,
        };
        at += 1;
        if let Some(Secret { place, quote }) = found.filter(|secret| !secret.place.is_empty()) {
            redacted.extend([&text[copied..place.start], quote, MASK, quote]);
            (copied, at) = (place.end, place.end);
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(redacted + &text[copied..]) }
}

/// Whether a header or JSON member of this name holds a credential. URIs never do.
pub fn is_sensitive_name(name: &str) -> bool {
    let letters = name.chars().filter(|c| !matches!(c, '-' | '_'));
    let folded: String = letters.map(|c| c.to_ascii_lowercase()).collect();
    !name.contains("://")
        && (SENSITIVE_PARTS.iter().any(|part| folded.contains(part))
            || SENSITIVE_NAMES.contains(&folded.as_str()))
}

struct Secret<'a> {
    place: Range<usize>,
    /// What goes around the mask, so that JSON stays JSON.
    quote: &'a str,
}

fn json_value(text: &str, colon: usize) -> Option<Secret<'_>> {
    let key = text[..colon].trim_ascii_end().strip_suffix('"')?;
    let nesting = quote_nesting(key.as_bytes());
    let name_end = key.len() - backslashes_at(nesting);
    let name = &key[key.rfind('"')? + 1..name_end];
    let unescaped =
        name.contains("\\u").then(|| serde_json::from_str::<String>(&format!("\"{name}\"")).ok());
    if !is_sensitive_name(unescaped.flatten().as_deref().unwrap_or(name)) {
        return None;
    }
    let value = text[colon + 1..].trim_ascii_start();
    let start = text.len() - value.len();
    let place = start..start + json_value_length(value.as_bytes(), nesting);
    Some(Secret { place, quote: &text[name_end..=key.len()] })
}

fn json_value_length(value: &[u8], nesting: u32) -> usize {
    let (mut depth, mut in_string) = (0_usize, false);
    for (at, byte) in value.iter().enumerate() {
        match byte {
            b'"' => match quote_nesting(&value[..at]) {
                outer if outer < nesting => return at - backslashes_at(outer),
                inner if inner > nesting => {}
                _ if in_string && depth == 0 => return at + 1,
                _ => in_string = !in_string,
            },
            _ if in_string => {}
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' if depth > 1 => depth -= 1,
            b'}' | b']' | b',' | b'\r' | b'\n' if depth == 0 => return at,
            _ => {}
        }
    }
    value.len()
}

/// How many JSON strings enclose the quote that follows `before`: `"` none, `\"` one, `\\\"` two.
fn quote_nesting(before: &[u8]) -> u32 {
    before.iter().rev().take_while(|byte| **byte == b'\\').count().trailing_ones()
}

fn backslashes_at(nesting: u32) -> usize {
    (1 << nesting) - 1
}

fn user_information(text: &str, colon: usize) -> Option<Secret<'_>> {
    let rest = text[colon..].strip_prefix("://")?;
    let authority = rest.split(|c: char| "/?#\"".contains(c) || c.is_whitespace()).next()?;
    Some(Secret { place: colon + 3..colon + 3 + authority.rfind('@')?, quote: "" })
}

fn assigned_value(text: &str, equals: usize) -> Option<Secret<'_>> {
    let sensitive = ASSIGNED_NAMES.iter().any(|name| ends_with(&text[..equals], name));
    sensitive.then(|| word(text, equals + 1))
}

fn word_after_scheme(text: &str, space: usize) -> Option<Secret<'_>> {
    let follows_scheme = ["bearer", "basic"].iter().any(|name| ends_with(&text[..space], name));
    follows_scheme.then(|| word(text, text.len() - text[space..].trim_start_matches(' ').len()))
}

/// Up to `&`, white space, or the quote that closes an enclosing JSON string.
fn word(text: &str, start: usize) -> Secret<'_> {
    let bytes = text.as_bytes();
    let ends_at = |at: &usize| match bytes[*at] {
        b'"' if quote_nesting(&bytes[..*at]) == 0 => {
            bytes.get(at + 1).is_none_or(|next| b",:]}\r\n".contains(next))
        }
        byte => byte == b'&' || byte.is_ascii_whitespace(),
    };
    Secret { place: start..(start..bytes.len()).find(ends_at).unwrap_or(bytes.len()), quote: "" }
}

fn ends_with(text: &str, suffix: &str) -> bool {
    let start = text.len().checked_sub(suffix.len());
    start.is_some_and(|start| text.as_bytes()[start..].eq_ignore_ascii_case(suffix.as_bytes()))
}

/// What stands in for a credential.
pub const MASK: &str = "***";

const SENSITIVE_PARTS: [&str; 5] = ["authorization", "cookie", "token", "secret", "password"];
const SENSITIVE_NAMES: [&str; 5] = ["pwd", "passwd", "accesssession", "apikey", "xapikey"];
const ASSIGNED_NAMES: [&str; 9] = [
    "password",
    "passwd",
    "pwd",
    "token",
    "secret",
    "accesssession",
    "api_key",
    "api-key",
    "apikey",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_credentials_and_nothing_else() {
        for (text, expected) in [
            (r#"{"a": 1.50, "Pass_Word" : "x\"y"}"#, r#"{"a": 1.50, "Pass_Word" : "***"}"#),
            (r#"{"token":{"a":["}",1]},"b":2}"#, r#"{"token":"***","b":2}"#),
            (r#"[{"pwd":1234},{"pwd":"x\\"}]"#, r#"[{"pwd":"***"},{"pwd":"***"}]"#),
            (r#"{"secret":"cut sho"#, r#"{"secret":"***""#),
            (r#"{"\u0070wd":"x"}"#, r#"{"\u0070wd":"***"}"#),
            (r#"{"m":"{\"token\":\"x\",\"a\":1}"}"#, r#"{"m":"{\"token\":\"***\",\"a\":1}"}"#),
            (r#"{"m":"{\"token\":\"cut","a":1}"#, r#"{"m":"{\"token\":\"***\"","a":1}"#),
            (r#"a 5" pipe: {"apiKey":"口令"}"#, r#"a 5" pipe: {"apiKey":"***"}"#),
            ("/a?Access_Token=x&page=2 pwd=y z", "/a?Access_Token=***&page=2 pwd=*** z"),
            (r#"{"m":"bad Bearer a.b","n":1}"#, r#"{"m":"bad Bearer ***","n":1}"#),
            ("BASIC  dTpw rest", "BASIC  *** rest"),
            ("redis://me:p@ss@host/0 a@b", "redis://***@host/0 a@b"),
        ] {
            assert_eq!(redact(text), expected);
        }
        let uri_key = r#"{"https://example.org/Authorization-T/v1":"keep","token=":"#;
        assert!(matches!(redact(uri_key), Cow::Borrowed(_)));
    }

    #[test]
    fn takes_any_text() {
        let pieces = ["\"", "\\", ":", "token", "=", " ", "{", "}", "口", "://", "@", "Bearer"];
        for mut number in 0..pieces.len().pow(5) {
            let mut text = String::from("\"pwd");
            for _ in 0..5 {
                text += pieces[number % pieces.len()];
                number /= pieces.len();
            }
            assert!(redact(&text).starts_with("\"pwd"));
        }
    }
}
