//! Encodes a `Value` while its JSON is being parsed.

use std::fmt;

use a2a_spec::Json;
use prost::encoding::{self, WireType, encode_key, encode_varint, encoded_len_varint};
use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};

use super::{BOOL, ELEMENT, KEY, LIST, NULL, NUMBER, STRING, STRUCT, VALUE};

/// Appends the fields of a `Value`. It fails on what only JSON can hold: a number beyond the range
/// of a double, an integer that a double would round, or half of a surrogate pair.
pub(super) fn write_value(json: &Json, out: &mut Vec<u8>) -> serde_json::Result<()> {
    if literals(json.get()).any(is_rounded_integer) {
        return Err(Error::custom("gRPC would round an integer past 2^53; send it as a string"));
    }
    serde_json::Deserializer::from_str(json.get()).deserialize_any(Value(out))
}

/// Appends one entry of a `Struct`.
pub(super) fn write_entry(key: &str, json: &Json, out: &mut Vec<u8>) -> serde_json::Result<()> {
    embed(ELEMENT, out, |out| {
        write_string(KEY, key, out);
        embed(VALUE, out, |out| write_value(json, out))
    })
}

/// The numbers and keywords as they are spelled, among empty pieces. The parser cannot tell an
/// integer past 64 bits from a float.
fn literals(json: &str) -> impl Iterator<Item = &[u8]> {
    let (mut quoted, mut escaped) = (false, false);
    json.as_bytes().split(move |&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        quoted || !(byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.'))
    })
}

fn is_rounded_integer(literal: &[u8]) -> bool {
    literal.len() > f64::DIGITS as usize
        && literal.iter().all(|&byte| byte.is_ascii_digit() || byte == b'-')
        && str::from_utf8(literal)
            .is_ok_and(|text| text.parse::<f64>().is_ok_and(|it| format!("{it:.0}") != text))
}

struct Value<'a>(&'a mut Vec<u8>);

impl<'de> Visitor<'de> for Value<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        encoding::int32::encode(NULL, &0, self.0);
        Ok(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        encoding::bool::encode(BOOL, &value, self.0);
        Ok(())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        encoding::double::encode(NUMBER, &number, self.0);
        Ok(())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        write_string(STRING, text, self.0);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        embed(LIST, self.0, |out| {
            while items.next_element_seed(Embedded(ELEMENT, out))?.is_some() {}
            Ok(())
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        embed(STRUCT, self.0, |out| {
            while let Some(entry) = members.next_key_seed(Key(out))? {
                members.next_value_seed(Embedded(VALUE, out))?;
                close(entry, out);
            }
            Ok(())
        })
    }
}

/// A `Value` as the field with this tag.
struct Embedded<'a>(u32, &'a mut Vec<u8>);

impl<'de> DeserializeSeed<'de> for Embedded<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        embed(self.0, self.1, |out| deserializer.deserialize_any(Value(out)))
    }
}

/// Opens an entry and writes its key.
struct Key<'a>(&'a mut Vec<u8>);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = Opened;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Opened, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = Opened;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<Opened, E> {
        let entry = open(ELEMENT, self.0);
        write_string(KEY, key, self.0);
        Ok(entry)
    }
}

fn write_string(tag: u32, text: &str, out: &mut Vec<u8>) {
    encode_key(tag, WireType::LengthDelimited, out);
    encode_varint(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

fn embed<E>(
    tag: u32,
    out: &mut Vec<u8>,
    write_fields: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    let message = open(tag, out);
    write_fields(out).map(|()| close(message, out))
}

/// Where the length of an unfinished message goes.
struct Opened(usize);

/// Starts a message, leaving the one byte that the length of most will need.
fn open(tag: u32, out: &mut Vec<u8>) -> Opened {
    encode_key(tag, WireType::LengthDelimited, out);
    out.push(0);
    Opened(out.len() - 1)
}

/// Fills in the length. A message of 128 bytes or more is moved up to make room for it.
fn close(Opened(at): Opened, out: &mut Vec<u8>) {
    let end = out.len();
    let length = (end - at - 1) as u64;
    let width = encoded_len_varint(length);
    if width > 1 {
        out.resize(end + width - 1, 0);
        out.copy_within(at + 1..end, at + width);
    }
    encode_varint(length, &mut &mut out[at..]);
}
