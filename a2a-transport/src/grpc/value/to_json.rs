//! Writes JSON while a `Value` is being decoded.

use a2a_spec::{Json, JsonError, MAX_JSON_DEPTH};
use bytes::Buf;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use serde::ser::{Error, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use super::{BOOL, ELEMENT, KEY, LIST, NULL, NUMBER, STRING, STRUCT, VALUE};
use crate::grpc::convert::Unfit;

pub(super) fn read_value(encoded: &[u8]) -> Result<Json, Unfit> {
    Json::encode(&Value { encoded, depth: 0 }).map_err(Unfit::new)
}

/// The keys of a `Struct`, each with its encoded `Value`.
pub(super) fn entries(encoded: &[u8]) -> impl Iterator<Item = Result<(&str, &[u8]), Unfit>> {
    elements(encoded).map(|entry| {
        let (mut key, mut value) = ("", [].as_slice());
        for field in Fields(entry?) {
            match field? {
                (KEY, Field::Bytes(bytes)) => key = utf8(bytes)?,
                (VALUE, Field::Bytes(bytes)) => value = bytes,
                (KEY | VALUE, _) => return Err(wrong_type()),
                _ => {}
            }
        }
        Ok((key, value))
    })
}

struct Value<'a> {
    encoded: &'a [u8],
    /// How many objects and arrays are around it.
    depth: usize,
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = |encoded| Value { encoded, depth: self.depth + 1 };
        match Kind::of(self.encoded).map_err(S::Error::custom)? {
            Kind::Null => serializer.serialize_unit(),
            Kind::Bool(value) => serializer.serialize_bool(value),
            Kind::String(text) => serializer.serialize_str(text),
            Kind::Number(number) if !number.is_finite() => {
                Err(S::Error::custom(format_args!("{number} is not a JSON number")))
            }
            Kind::Number(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
                serializer.serialize_i64(number as i64)
            }
            Kind::Number(number) => serializer.serialize_f64(number),
            Kind::Struct(_) | Kind::List(_) if self.depth == MAX_JSON_DEPTH => {
                Err(S::Error::custom(JsonError::TooDeep))
            }
            Kind::Struct(encoded) => {
                let mut members = serializer.serialize_map(None)?;
                for entry in entries(encoded) {
                    let (key, value) = entry.map_err(S::Error::custom)?;
                    members.serialize_entry(key, &inner(value))?;
                }
                members.end()
            }
            Kind::List(encoded) => {
                let mut items = serializer.serialize_seq(None)?;
                for item in elements(encoded) {
                    items.serialize_element(&inner(item.map_err(S::Error::custom)?))?;
                }
                items.end()
            }
        }
    }
}

enum Kind<'a> {
    Null,
    Number(f64),
    String(&'a str),
    Bool(bool),
    Struct(&'a [u8]),
    List(&'a [u8]),
}

impl<'a> Kind<'a> {
    /// As in any `oneof`, the last member wins. A value with none is `null`.
    fn of(encoded: &'a [u8]) -> Result<Self, Unfit> {
        Fields(encoded).try_fold(Self::Null, |kind, field| {
            Ok(match field? {
                (NULL, Field::Varint(_)) => Self::Null,
                (NUMBER, Field::Double(number)) => Self::Number(number),
                (STRING, Field::Bytes(bytes)) => Self::String(utf8(bytes)?),
                (BOOL, Field::Varint(value)) => Self::Bool(value != 0),
                (STRUCT, Field::Bytes(encoded)) => Self::Struct(encoded),
                (LIST, Field::Bytes(encoded)) => Self::List(encoded),
                (NULL..=LIST, _) => return Err(wrong_type()),
                _ => kind,
            })
        })
    }
}

fn elements(encoded: &[u8]) -> impl Iterator<Item = Result<&[u8], Unfit>> {
    Fields(encoded).filter_map(|field| match field {
        Ok((ELEMENT, Field::Bytes(element))) => Some(Ok(element)),
        Ok((ELEMENT, _)) => Some(Err(wrong_type())),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    })
}

/// The fields of a message by tag, borrowed from its encoding.
struct Fields<'a>(&'a [u8]);

enum Field<'a> {
    Varint(u64),
    Double(f64),
    Bytes(&'a [u8]),
    Other,
}

impl<'a> Fields<'a> {
    fn take_field(&mut self) -> Result<(u32, Field<'a>), Unfit> {
        let truncated = || Unfit::new("a protobuf field is cut short");
        let rest = &mut self.0;
        let (tag, wire_type) = decode_key(rest)?;
        let field = match wire_type {
            WireType::Varint => Field::Varint(decode_varint(rest)?),
            WireType::SixtyFourBit => {
                Field::Double(rest.try_get_f64_le().map_err(|_| truncated())?)
            }
            WireType::LengthDelimited => {
                let length = prost::decode_length_delimiter(&mut *rest)?;
                Field::Bytes(rest.split_off(..length).ok_or_else(truncated)?)
            }
            _ => {
                skip_field(wire_type, tag, rest, DecodeContext::default()).map(|()| Field::Other)?
            }
        };
        Ok((tag, field))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(u32, Field<'a>), Unfit>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| self.take_field())
    }
}

fn utf8(bytes: &[u8]) -> Result<&str, Unfit> {
    str::from_utf8(bytes).map_err(|_| Unfit::new("a string is not UTF-8"))
}

fn wrong_type() -> Unfit {
    Unfit::new("a field of a protobuf Value has the wrong wire type")
}
