//! Between JSON text and encoded `google.protobuf.Value` and `Struct`, in one pass each way.
//!
//! Protobuf holds every number as a double. So number spelling is lost, an integer that would be
//! rounded is refused, and a whole double is read as an integer.

mod from_json;
mod to_json;

use a2a_spec::{Json, Metadata};
use bytes::Bytes;

use super::convert::{Proto, Unfit};

impl Proto<Json> for Bytes {
    fn of(json: &Json) -> Result<Self, Unfit> {
        let mut encoded = Vec::with_capacity(json.get().len() + 16);
        from_json::write_value(json, &mut encoded).map_err(Unfit::new)?;
        Ok(encoded.into())
    }

    fn read(self) -> Result<Json, Unfit> {
        to_json::read_value(&self)
    }
}

impl Proto<Metadata> for Bytes {
    fn of(metadata: &Metadata) -> Result<Self, Unfit> {
        let mut encoded = Vec::new();
        for (key, json) in metadata.iter() {
            from_json::write_entry(key, json, &mut encoded).map_err(Unfit::new)?;
        }
        Ok(encoded.into())
    }

    fn read(self) -> Result<Metadata, Unfit> {
        let entry = |(key, value)| Ok((key, to_json::read_value(value)?));
        to_json::entries(&self).map(|it| it.and_then(entry)).collect()
    }
}

// The members of `Value`.
const NULL: u32 = 1;
const NUMBER: u32 = 2;
const STRING: u32 = 3;
const BOOL: u32 = 4;
const STRUCT: u32 = 5;
const LIST: u32 = 6;

/// An entry of a `Struct`, or an item of a `ListValue`.
const ELEMENT: u32 = 1;

// The fields of a map's entry.
const KEY: u32 = 1;
const VALUE: u32 = 2;
