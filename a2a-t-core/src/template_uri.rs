//! The name of a template.

use std::fmt;
use std::str::FromStr;

use a2a_spec::{Metadata, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Error, Extension};

/// Names a template: `<extension>/<segment>[/<segment>...]/<version>`.
///
/// No part is blank or holds `\` or `..`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct TemplateUri(Text);

impl TemplateUri {
    /// The metadata key under which it travels.
    pub const KEY: &str = "templateUri";

    /// The template that a message's metadata names.
    pub fn from_metadata(metadata: &Metadata) -> Result<Self, Error> {
        match metadata.get(Self::KEY).and_then(|uri| uri.as_string()) {
            Some(uri) => uri.parse(),
            None => Err(Error::invalid_input("the metadata has no templateUri string")),
        }
    }

    /// The whole URI.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first part.
    pub fn extension_name(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    /// The extension that the first part names, if it is one of the four.
    pub fn extension(&self) -> Option<Extension> {
        Extension::from_name(self.extension_name())
    }

    /// The parts between the first and the last.
    pub fn path(&self) -> impl DoubleEndedIterator<Item = &str> {
        let mut parts = self.0.split('/');
        parts.next();
        parts.next_back();
        parts
    }

    /// The last part.
    pub fn version(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// For URIs that this crate spells out.
    pub(crate) fn known(uri: &str) -> Self {
        Self(uri.into())
    }
}

impl FromStr for TemplateUri {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let uri = text.trim();
        let is_sound =
            |part: &str| !part.trim().is_empty() && !part.contains('\\') && !part.contains("..");
        if uri.split('/').count() >= 3 && uri.split('/').all(is_sound) {
            Ok(Self(uri.into()))
        } else {
            Err(Error::invalid_input(format!(
                "{text:?} is not a template URI of the form <extension>/<name>/<version>"
            )))
        }
    }
}

impl fmt::Display for TemplateUri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl<'de> Deserialize<'de> for TemplateUri {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let uri = String::deserialize(deserializer)?;
        uri.parse().map_err(|error: Error| de::Error::custom(error.message()))
    }
}
