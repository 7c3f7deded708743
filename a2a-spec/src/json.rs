//! Users' JSON, kept as it was written.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

/// How deeply arrays and objects may nest inside one [`Json`].
pub const MAX_JSON_DEPTH: usize = 100;

/// One valid JSON value on one line, with its key order and number spelling intact.
///
/// Clones share the text. Two values are equal when their texts are.
#[derive(Clone)]
pub struct Json(Arc<RawValue>);

impl Json {
    /// Checks `text` and drops the whitespace between its tokens.
    pub fn from_text(text: &str) -> Result<Self, JsonError> {
        Self::from_raw(serde_json::from_str(text)?)
    }

    /// Serialises `value`.
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self, JsonError> {
        Self::from_raw(serde_json::value::to_raw_value(value)?)
    }

    /// A JSON string.
    pub fn string(text: &str) -> Self {
        Self(serde_json::value::to_raw_value(text).expect("every string has a JSON form").into())
    }

    /// JSON's `null`.
    pub fn null() -> Self {
        Self(RawValue::NULL.to_owned().into())
    }

    /// Reads the value as a `T`.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        serde_json::from_str(self.get())
    }

    /// The JSON text.
    pub fn get(&self) -> &str {
        self.0.get()
    }

    /// The string that the value holds, if it is one.
    pub fn as_string(&self) -> Option<Cow<'_, str>> {
        let inner = self.get().strip_prefix('"')?.strip_suffix('"')?;
        if inner.contains('\\') { self.decode().ok().map(Cow::Owned) } else { Some(inner.into()) }
    }

    /// Whether the value is `null`.
    pub fn is_null(&self) -> bool {
        self.get() == "null"
    }

    /// Whether the value is an object.
    pub fn is_object(&self) -> bool {
        self.get().starts_with('{')
    }

    fn from_raw(raw: Box<RawValue>) -> Result<Self, JsonError> {
        Ok(Self(match compact(raw.get())? {
            Some(compacted) => RawValue::from_string(compacted)?.into(),
            None => raw.into(),
        }))
    }
}

impl Default for Json {
    fn default() -> Self {
        Self::null()
    }
}

impl FromStr for Json {
    type Err = JsonError;

    fn from_str(text: &str) -> Result<Self, JsonError> {
        Self::from_text(text)
    }
}

impl TryFrom<serde_json::Value> for Json {
    type Error = JsonError;

    fn try_from(value: serde_json::Value) -> Result<Self, JsonError> {
        Self::encode(&value)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Eq for Json {}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.get())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.get())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_raw(Deserialize::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl JsonSchema for Json {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Json".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        true.into()
    }
}

/// Why a text or value is not a [`Json`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JsonError {
    /// It is not JSON, or has no JSON form.
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    /// It nests deeper than [`MAX_JSON_DEPTH`].
    #[error("JSON nests deeper than {MAX_JSON_DEPTH} levels")]
    TooDeep,
}

/// Enforces the depth limit on valid JSON, and returns it without whitespace if it had any.
fn compact(text: &str) -> Result<Option<String>, JsonError> {
    let bytes = text.as_bytes();
    let mut compacted: Option<String> = None;
    let (mut at, mut kept_from, mut depth) = (0, 0, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(bytes, at + 1),
            b'[' | b'{' if depth == MAX_JSON_DEPTH => return Err(JsonError::TooDeep),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b' ' | b'\t' | b'\n' | b'\r' => {
                let out = compacted.get_or_insert_with(|| String::with_capacity(text.len()));
                out.push_str(&text[kept_from..at]);
                kept_from = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    Ok(compacted.map(|out| out + &text[kept_from..]))
}

fn closing_quote(bytes: &[u8], mut at: usize) -> usize {
    // Keys and most values end before a vectorised search has paid for its start.
    let next_special = |rest: &[u8]| {
        let near = rest.iter().take(SHORT_STRING).position(|byte| matches!(byte, b'"' | b'\\'));
        near.or_else(|| memchr::memchr2(b'"', b'\\', rest))
    };
    while let Some(offset) = bytes.get(at..).and_then(next_special) {
        at += offset;
        if bytes[at] == b'"' {
            return at;
        }
        at += 2;
    }
    bytes.len()
}

const SHORT_STRING: usize = 16;
