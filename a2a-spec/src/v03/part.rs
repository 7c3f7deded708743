//! Parts in 0.3.

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::part::Base64;
use crate::proto_json::{exactly_one, unless_default};
use crate::{Content, Json, Metadata, Text};

pub(super) struct Part(pub(super) crate::Part);

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let crate::Part { content, metadata, filename, media_type } = &self.0;
        let file =
            |bytes, uri| File { bytes, uri, name: filename.clone(), mime_type: media_type.clone() };
        let kind = match content {
            Content::Text(_) => "text",
            Content::Data(_) => "data",
            Content::Raw(_) | Content::Url(_) => "file",
        };
        let mut metadata = metadata.clone();
        let mut members = serializer.serialize_map(None)?;
        members.serialize_entry("kind", kind)?;
        match content {
            Content::Text(text) => members.serialize_entry(kind, text),
            Content::Data(data) if data.is_object() => members.serialize_entry(kind, data),
            Content::Data(value) => {
                let flag = Json::encode(&true).map_err(serde::ser::Error::custom)?;
                metadata.insert(WRAPPED, flag);
                members.serialize_entry(kind, &Wrapped { value: value.clone() })
            }
            Content::Raw(raw) => {
                members.serialize_entry(kind, &file(Some(Base64(raw.clone())), None))
            }
            Content::Url(url) => members.serialize_entry(kind, &file(None, Some(url.clone()))),
        }?;
        if !metadata.is_empty() {
            members.serialize_entry("metadata", &metadata)?;
        }
        members.end()
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, expecting = "a part")]
        struct Members {
            text: Option<Text>,
            data: Option<Json>,
            file: Option<File>,
            metadata: Metadata,
        }

        let Members { text, data, file, mut metadata } = Members::deserialize(deserializer)?;
        let File { bytes, uri, name, mime_type } = file.unwrap_or_default();
        let content = exactly_one(
            [
                text.map(Content::Text),
                data.map(|data| Content::Data(unwrap(data, &mut metadata))),
                bytes.map(|bytes| Content::Raw(bytes.0)),
                uri.map(Content::Url),
            ],
            &["text", "data", "file.bytes", "file.uri"],
        )?;
        Ok(Self(crate::Part { content, metadata, filename: name, media_type: mime_type }))
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<Base64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<Text>,
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    name: Option<Text>,
    #[serde(
        alias = "mime_type",
        deserialize_with = "unless_default",
        skip_serializing_if = "Option::is_none"
    )]
    mime_type: Option<Text>,
}

/// Data must be an object in 0.3. The official SDKs wrap any other value in this one.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapped {
    value: Json,
}

fn unwrap(data: Json, metadata: &mut Metadata) -> Json {
    if metadata.get(WRAPPED).is_some_and(|flag| flag.get() == "true")
        && let Ok(Wrapped { value }) = data.decode()
    {
        metadata.remove(WRAPPED);
        return value;
    }
    data
}

/// The metadata key that marks [`Wrapped`] data.
const WRAPPED: &str = "data_part_compat";
