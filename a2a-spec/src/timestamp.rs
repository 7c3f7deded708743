//! Points in time, as protobuf defines them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiff::fmt::StdFmtWrite;
use jiff::fmt::temporal::DateTimePrinter;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Text;

/// An instant in the years 1 to 9999. Read in any RFC 3339 form and written in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(jiff::Timestamp);

impl Timestamp {
    /// The current time in whole microseconds, the finest that common peers keep.
    pub fn now() -> Self {
        let now = jiff::Timestamp::now();
        Self(jiff::Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now))
    }

    /// The instant `seconds` and `nanos` after the Unix epoch.
    pub fn from_unix(seconds: i64, nanos: i32) -> Result<Self, InvalidTimestamp> {
        jiff::Timestamp::new(seconds, nanos).map_err(|_| InvalidTimestamp)?.try_into()
    }

    /// Seconds since the Unix epoch, and the nanoseconds after that second.
    pub fn to_unix(self) -> (i64, i32) {
        match (self.0.as_second(), self.0.subsec_nanosecond()) {
            (seconds, nanos @ ..0) => (seconds - 1, nanos + 1_000_000_000),
            forward => forward,
        }
    }

    fn printer(self) -> DateTimePrinter {
        DateTimePrinter::new().precision(Some(match self.0.subsec_nanosecond() {
            nanos if nanos % 1_000_000 == 0 => 3,
            nanos if nanos % 1_000 == 0 => 6,
            _ => 9,
        }))
    }
}

impl TryFrom<jiff::Timestamp> for Timestamp {
    type Error = InvalidTimestamp;

    fn try_from(instant: jiff::Timestamp) -> Result<Self, InvalidTimestamp> {
        let timestamp = Self(instant);
        if timestamp.to_unix().0 < START_OF_YEAR_ONE {
            Err(InvalidTimestamp)
        } else {
            Ok(timestamp)
        }
    }
}

impl From<Timestamp> for jiff::Timestamp {
    fn from(timestamp: Timestamp) -> Self {
        timestamp.0
    }
}

impl FromStr for Timestamp {
    type Err = InvalidTimestamp;

    fn from_str(text: &str) -> Result<Self, InvalidTimestamp> {
        text.parse::<jiff::Timestamp>().map_err(|_| InvalidTimestamp)?.try_into()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.printer().print_timestamp(&self.0, StdFmtWrite(f)).map_err(|_| fmt::Error)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.printer().timestamp_to_string(&self.0))
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Text::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Timestamp {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "date-time" })
    }
}

/// A text or number that is no [`Timestamp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected an RFC 3339 time in the years 1 to 9999, such as 2027-01-31T08:00:00Z")]
pub struct InvalidTimestamp;

const START_OF_YEAR_ONE: i64 = -62_135_596_800;
