//! One piece of content in a message or an artifact.

use std::borrow::Cow;

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::display::Base64Display;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::proto_json::{exactly_one, present, unless_default};
use crate::{Json, Metadata, Text};

/// One piece of content. Cloning it shares the payload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The payload.
    pub content: Content,
    /// Data of extensions and applications.
    pub metadata: Metadata,
    /// The file name, for content that is a file.
    pub filename: Option<Text>,
    /// The media type, such as `image/png`.
    pub media_type: Option<Text>,
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<Text>) -> Self {
        Content::Text(text.into()).into()
    }

    /// A part that holds any JSON value.
    pub fn data(data: Json) -> Self {
        Content::Data(data).into()
    }

    /// A file given by its bytes.
    pub fn raw(bytes: impl Into<Bytes>) -> Self {
        Content::Raw(bytes.into()).into()
    }

    /// A file given by its address.
    pub fn url(url: impl Into<Text>) -> Self {
        Content::Url(url.into()).into()
    }

    /// Sets the file name.
    #[must_use]
    pub fn with_filename(self, filename: impl Into<Text>) -> Self {
        Self { filename: Some(filename.into()), ..self }
    }

    /// Sets the media type.
    #[must_use]
    pub fn with_media_type(self, media_type: impl Into<Text>) -> Self {
        Self { media_type: Some(media_type.into()), ..self }
    }

    /// Sets the metadata.
    #[must_use]
    pub fn with_metadata(self, metadata: Metadata) -> Self {
        Self { metadata, ..self }
    }

    /// The text of a text part.
    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value of a data part.
    pub fn as_data(&self) -> Option<&Json> {
        match &self.content {
            Content::Data(data) => Some(data),
            _ => None,
        }
    }
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, metadata: Metadata::new(), filename: None, media_type: None }
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_map(None)?;
        match &self.content {
            Content::Text(text) => members.serialize_entry("text", text)?,
            Content::Raw(bytes) => members.serialize_entry("raw", &Base64(bytes.clone()))?,
            Content::Url(url) => members.serialize_entry("url", url)?,
            Content::Data(data) => members.serialize_entry("data", data)?,
        }
        if !self.metadata.is_empty() {
            members.serialize_entry("metadata", &self.metadata)?;
        }
        if let Some(filename) = &self.filename {
            members.serialize_entry("filename", filename)?;
        }
        if let Some(media_type) = &self.media_type {
            members.serialize_entry("mediaType", media_type)?;
        }
        members.end()
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename = "Part", rename_all = "camelCase")]
        struct Members {
            text: Option<Text>,
            raw: Option<Base64>,
            url: Option<Text>,
            #[serde(deserialize_with = "present")]
            data: Option<Json>,
            metadata: Metadata,
            #[serde(deserialize_with = "unless_default")]
            filename: Option<Text>,
            #[serde(alias = "media_type", deserialize_with = "unless_default")]
            media_type: Option<Text>,
        }

        let Members { text, raw, url, data, metadata, filename, media_type } =
            Members::deserialize(deserializer)?;
        // Beside other content, `"data": null` is a writer spelling out its unset members.
        let has_other = text.is_some() || raw.is_some() || url.is_some();
        let content = exactly_one(
            [
                text.map(Content::Text),
                raw.map(|raw| Content::Raw(raw.0)),
                url.map(Content::Url),
                data.filter(|data| !(has_other && data.is_null())).map(Content::Data),
            ],
            &["text", "raw", "url", "data"],
        )?;
        Ok(Self { content, metadata, filename, media_type })
    }
}

impl JsonSchema for Part {
    fn schema_name() -> Cow<'static, str> {
        "Part".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "One piece of content.",
            "type": "object",
            "properties": {
                "text": { "type": "string" },
                "raw": { "type": "string", "contentEncoding": "base64" },
                "url": { "type": "string" },
                "data": true,
                "metadata": { "type": "object" },
                "filename": { "type": "string" },
                "mediaType": { "type": "string" },
            },
            "oneOf": [
                { "required": ["text"] },
                { "required": ["raw"] },
                { "required": ["url"] },
                { "required": ["data"] },
            ],
        })
    }
}

/// The payload of a [`Part`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// Plain text.
    Text(Text),
    /// The bytes of a file.
    Raw(Bytes),
    /// The address of a file.
    Url(Text),
    /// Any JSON value.
    Data(Json),
}

/// Bytes in JSON: written as padded standard base64, read in either alphabet, padded or not.
pub(crate) struct Base64(pub(crate) Bytes);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(&self.0, &STANDARD_BASE64))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Text::deserialize(deserializer)?;
        let url_safe = memchr::memchr2(b'-', b'_', text.as_bytes()).is_some();
        let engine = if url_safe { &URL_SAFE_BASE64 } else { &STANDARD_BASE64 };
        let bytes = engine.decode(text.as_bytes());
        bytes
            .map(|bytes| Self(bytes.into()))
            .map_err(|error| de::Error::custom(format_args!("file bytes are not base64: {error}")))
    }
}

const ANY_PADDING: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
static STANDARD_BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, ANY_PADDING);
static URL_SAFE_BASE64: GeneralPurpose = GeneralPurpose::new(&URL_SAFE, ANY_PADDING);
