//! The two languages of prompts.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Code, Error};

/// The language of a prompt. It is not on the wire; the headings reveal it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema,
)]
pub enum Language {
    /// English.
    #[default]
    #[serde(rename = "en-US")]
    EnUs,
    /// Simplified Chinese.
    #[serde(rename = "zh-CN")]
    ZhCn,
}

impl Language {
    /// Both.
    pub const ALL: [Self; 2] = [Self::EnUs, Self::ZhCn];

    /// `en-US` or `zh-CN`.
    pub const fn tag(self) -> &'static str {
        self.pick("en-US", "zh-CN")
    }

    /// The one of two texts that is in this language.
    pub const fn pick<'a>(self, english: &'a str, chinese: &'a str) -> &'a str {
        match self {
            Self::EnUs => english,
            Self::ZhCn => chinese,
        }
    }
}

/// Reads a tag or its first part (`zh`), in any letter case.
impl FromStr for Language {
    type Err = Error;

    fn from_str(tag: &str) -> Result<Self, Error> {
        match tag.trim().to_ascii_lowercase().as_str() {
            "en" | "en-us" | "en_us" => Ok(Self::EnUs),
            "zh" | "zh-cn" | "zh_cn" => Ok(Self::ZhCn),
            _ => Err(Error::because(
                Code::InfraConfigInvalid,
                format!("the language {tag:?} is neither en-US nor zh-CN"),
            )),
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.tag())
    }
}

impl<'de> Deserialize<'de> for Language {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tag = String::deserialize(deserializer)?;
        tag.parse().map_err(|error: Error| de::Error::custom(error.message()))
    }
}
