//! Settings that are checked as they are read.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use a2a_files::Period;
use schemars::JsonSchema;
use serde::Deserialize;

/// A positive length of time: a number of seconds, or text such as `30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "Period")]
pub struct Seconds(Duration);

impl Seconds {
    /// The length of time.
    pub const fn get(self) -> Duration {
        self.0
    }

    pub(super) const fn whole(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl TryFrom<Period> for Seconds {
    type Error = InvalidValue;

    fn try_from(period: Period) -> Result<Self, InvalidValue> {
        if period.get().as_millis() == 0 { Err(NOT_SECONDS) } else { Ok(Self(period.get())) }
    }
}

impl FromStr for Seconds {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        text.parse::<Period>().map_err(|_| NOT_SECONDS)?.try_into()
    }
}

const NOT_SECONDS: InvalidValue = InvalidValue("a number of seconds from 0.001 to ten years");

/// An absolute `http` or `https` URL without a password, kept as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct HttpUrl(String);

impl HttpUrl {
    /// The URL.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for HttpUrl {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        let uri = text.parse::<http::Uri>().unwrap_or_default();
        match (uri.scheme_str(), uri.authority()) {
            (_, Some(authority)) if authority.as_str().contains('@') => {
                Err(InvalidValue("a URL without a user name or password"))
            }
            (Some("http" | "https"), Some(_)) => Ok(Self(text)),
            _ => Err(InvalidValue("a URL that starts with http:// or https://")),
        }
    }
}

impl FromStr for HttpUrl {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A setting of the wrong form. It does not quote the value, which may be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct InvalidValue(&'static str);
